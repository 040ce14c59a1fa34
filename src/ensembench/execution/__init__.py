"""Running the plan: what the rules tell Snakemake, and the processes that do the work."""
