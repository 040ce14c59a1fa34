"""The metrics that score predictions."""
