"""What a study needs computed, and the key that each result is stored under. Imports stay light."""
