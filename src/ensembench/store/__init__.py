"""Keyed, atomic storage of results as plain data."""
