# The default scheduler solves an integer program for every choice of jobs.
scheduler: greedy
scheduler-subsample: 32
# After a killed run, make again whatever was being written, without asking.
rerun-incomplete: true
# The workflow takes a lock that the system releases, so a killed run needs no --unlock.
nolock: true
quiet: [host]
