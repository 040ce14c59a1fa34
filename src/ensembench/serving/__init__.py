"""Using a fitted model on new rows."""
