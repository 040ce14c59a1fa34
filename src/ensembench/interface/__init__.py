"""What the command line and the Python functions share. Both only drive the Snakemake workflow."""
