# `snakemake --cores N` runs config/config.yaml; `--configfile PATH` runs another study instead.


include: "workflow/Snakefile"


workflow.default_target = "all"  # Snakemake ignores the default of an included file.
