checkpoint source:
    """Wait for a file that one of your own rules makes, since keys depend on its content."""
    input:
        file=runner.source,
    output:
        touch(f"{STATE}/source/{{key}}"),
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
        source=runner.sources,
        downloaded=output_of(steps.download),
    output:
        table=f"{RESULTS}/prepare/{{key}}/result.npz",
    log:
        f"{LOGS}/prepare/{{key}}.log",
    priority: runner.priority
    group:
        runner.group
    threads: runner.threads
    resources:
        mem_mb=runner.megabytes,
        runtime=runner.minutes,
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
    priority: runner.priority
    group:
        runner.group
    resources:
        mem_mb=runner.megabytes,
        runtime=runner.minutes,
        workers=1,
    run:
        runner.run(steps.split, wildcards, threads, log)


checkpoint plan:
    """Wait for the results that decide which jobs come next: first the tables, whose sizes set the line-up."""
    input:
        awaited=runner.awaited,
    output:
        touch(f"{SCRATCH}/plan/{{round}}"),
    log:
        f"{LOGS}/plan/{{round}}.log",
    localrule: True
    priority: 2 * 10**9
    run:
        runner.plan_further(log)


rule tables:
    """Read, audit and split every dataset, and fit nothing."""
    input:
        runner.tables,
