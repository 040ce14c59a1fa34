"""Analyses that need fits of their own."""
