checkpoint await_source:
    """Wait for a file that one of your own rules makes, since keys depend on its content."""
    input:
        file=dag.source,
    output:
        touch(f"{STATE}/await_source/{{key}}"),
    localrule: True


rule download:
    """Fetch or generate a dataset's files under data/raw/, and check their checksums."""
    output:
        files=temp(f"{SCRATCH}/download/{{key}}/result.npz"),
    log:
        f"{LOGS}/download/{{key}}.log",
    localrule: True
    run:
        runner.run(steps.download, wildcards, threads, log)


rule prepare:
    """Read a dataset into a typed table, and audit it."""
    input:
        source=dag.sources,
        downloaded=output_of(steps.download),
    output:
        table=f"{RESULTS}/prepare/{{key}}/result.npz",
    log:
        f"{LOGS}/prepare/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    threads: dag.threads
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.prepare, wildcards, threads, log)


rule split:
    """Assign every row to train, validation or test."""
    input:
        table=output_of(steps.prepare),
    output:
        splits=f"{RESULTS}/split/{{key}}/result.npz",
    log:
        f"{LOGS}/split/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.split, wildcards, threads, log)


checkpoint plan_jobs:
    """Wait for the results that decide which jobs come next: first the tables, whose sizes set the line-up."""
    input:
        awaited=dag.awaited,
    output:
        touch(f"{SCRATCH}/plan_jobs/{{round}}"),
    log:
        f"{LOGS}/plan_jobs/{{round}}.log",
    priority: 2 * 10**9
    localrule: True
    run:
        runner.plan_jobs(log)


rule split_all:
    """Read, audit and split every dataset, and fit nothing."""
    input:
        dag.every_split,
