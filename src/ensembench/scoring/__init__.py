"""Scores, intervals, tests and the verdict, from stored predictions."""
