"""The Python functions, for notebooks and scripts."""
