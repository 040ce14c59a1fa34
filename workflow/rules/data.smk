rule download:
    """Fetch or generate a dataset's files, and check their checksums."""
    input:
        session.needs("download"),
    output:
        session.output("download"),
    log:
        session.log("download"),
    localrule: True
    run:
        session.dispatch(output, threads, log)


rule prepare:
    """Read a dataset into a typed table, and audit it."""
    input:
        session.needs("prepare"),
    output:
        session.output("prepare"),
    log:
        session.log("prepare"),
    priority: session.priority("prepare")
    group:
        session.group("prepare")
    threads: session.threads("prepare")
    resources:
        mem_mb=session.megabytes("prepare"),
        runtime=session.minutes("prepare"),
    run:
        session.dispatch(output, threads, log)


rule split:
    """Assign every row to train, validation or test."""
    input:
        session.needs("split"),
    output:
        session.output("split"),
    log:
        session.log("split"),
    priority: session.priority("split")
    group:
        session.group("split")
    resources:
        mem_mb=session.megabytes("split"),
        runtime=session.minutes("split"),
    run:
        session.dispatch(output, threads, log)


checkpoint audit:
    """Wait until every table is known to be sound, and then plan the fits from their sizes."""
    input:
        session.tables,
    output:
        touch(session.audited),
    log:
        session.transcript("audit"),
    localrule: True
    run:
        session.audit(log)
