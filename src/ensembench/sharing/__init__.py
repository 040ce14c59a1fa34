"""Versioning and sharing a project with DVC."""
