"""Seeded division of a table's rows, under its group, time and duplicate constraints."""
