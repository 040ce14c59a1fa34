"""The figures, each drawn from an evaluation alone."""
