# snakemake --profile profiles/slurm, with the `slurm` extra, in a folder that the nodes share.
executor: slurm
jobs: 50
# The most cores that one cluster job asks for.
cores: 8
latency-wait: 30
# A job that runs out of memory or time is tried again, with twice the memory and four times the time.
retries: 2
# The rules put each job of under about 30 s in a group. Up to this many then share one cluster job.
group-components:
  prepare: 20
  split: 20
  inner_fit: 20
  fit: 20
  import_predictions: 20
  screen: 20
  combine: 20
  bias_variance: 20
  learning_curve: 20
  importance: 20
  evaluate: 20
  draw: 20
# A group's jobs take turns on one worker, so it asks for the most memory of any and the sum of their times.
resources:
  workers: 1
set-resource-scopes:
  workers: local
# Add your site's settings, for example:
# default-resources:
#   slurm_account: my_project
#   slurm_partition: short
