"""The pages, tables and figures that a run leaves behind."""
