"""Fitting one model on one split."""
