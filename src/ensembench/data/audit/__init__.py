"""Checks that run before any fit, on training rows alone."""
