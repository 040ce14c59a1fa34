"""One Snakemake run: its lock, its workers and what it tells the user. Imports stay light."""
