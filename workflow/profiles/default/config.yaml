# Jobs run as threads that hand their work to warm workers, rather than as a new Snakemake each.
force-use-threads: true
# The default scheduler solves an integer program for every choice of jobs.
scheduler: greedy
scheduler-subsample: 32
# A result's path holds a digest of all that made it, and every write is atomic, so
# Snakemake's own records of code, parameters and unfinished jobs would add nothing.
rerun-triggers: [mtime]
ignore-incomplete: true
drop-metadata: true
# The workflow takes a lock that the system releases, so a killed run needs no --unlock.
nolock: true
quiet: [host]
