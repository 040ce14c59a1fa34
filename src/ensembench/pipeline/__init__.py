"""What a study needs computed, and the steps that the Snakemake rules run. Imports stay light."""
