"""The study file: its schema, the kinds that it can name, and its loading. Imports stay light."""
