rule download:
    """Fetch or generate a dataset's files, and check their checksums."""
    input:
        bridge.needs("download"),
    output:
        bridge.output("download"),
    log:
        bridge.log("download"),
    localrule: True
    run:
        bridge.dispatch(output, threads, log)


rule prepare:
    """Read a dataset into a typed table, and audit it."""
    input:
        bridge.needs("prepare"),
    output:
        bridge.output("prepare"),
    log:
        bridge.log("prepare"),
    priority: bridge.priority("prepare")
    group:
        bridge.group("prepare")
    threads: bridge.threads("prepare")
    resources:
        mem_mb=bridge.megabytes("prepare"),
        runtime=bridge.minutes("prepare"),
    run:
        bridge.dispatch(output, threads, log)


rule split:
    """Assign every row to train, validation or test."""
    input:
        bridge.needs("split"),
    output:
        bridge.output("split"),
    log:
        bridge.log("split"),
    priority: bridge.priority("split")
    group:
        bridge.group("split")
    resources:
        mem_mb=bridge.megabytes("split"),
        runtime=bridge.minutes("split"),
    run:
        bridge.dispatch(output, threads, log)


checkpoint audit:
    """Wait until every table is known to be sound, and then plan the fits from their sizes."""
    input:
        bridge.tables,
    output:
        touch(bridge.audited),
    log:
        bridge.transcript("audit"),
    localrule: True
    run:
        bridge.audit(log)
