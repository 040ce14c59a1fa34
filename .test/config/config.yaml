# The small study from which the Snakemake catalogue draws the rules.
name: test
datasets:
  wine: {source: wine}
split: {folds: 3, repeats: 1}
