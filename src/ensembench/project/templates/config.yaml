# yaml-language-server: $schema=schema.json
# The study that plain `snakemake --cores N` runs. Put your own table in place of the built-in one.
name: default
seed: 0

datasets:
  penguins:
    source: penguins   # or a path, such as data/sales.csv
    target: species
