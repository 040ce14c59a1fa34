"""Combining members' stored predictions."""
