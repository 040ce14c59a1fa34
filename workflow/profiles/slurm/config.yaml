# snakemake --profile profiles/slurm, with the `slurm` extra, in a folder that the nodes share.
executor: slurm
jobs: 50
# The most cores that one cluster job asks for.
cores: 8
latency-wait: 30
# The rules put each job of under about 30 s in a group. Up to this many then share one cluster job.
group-components:
  prepare: 50
  split: 50
  inner_fit: 20
  fit: 50
  combine: 200
  bias_variance: 20
  learning_curve: 20
  importance: 20
  evaluate: 50
  draw: 100
# Add your site's settings, for example:
# default-resources:
#   slurm_account: my_project
#   slurm_partition: short
