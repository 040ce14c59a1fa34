rule fit:
    """Fit a model on a batch of splits, and store its predictions."""
    input:
        session.needs("fit"),
    output:
        session.output("fit"),
    log:
        session.log("fit"),
    priority: session.priority("fit")
    group:
        session.group("fit")
    threads: session.threads("fit")
    resources:
        mem_mb=session.megabytes("fit"),
        runtime=session.minutes("fit"),
    run:
        session.dispatch(output, threads, log)


rule combine:
    """Learn an ensemble from its members' stored predictions."""
    input:
        session.needs("combine"),
    output:
        session.output("combine"),
    log:
        session.log("combine"),
    priority: session.priority("combine")
    group:
        session.group("combine")
    resources:
        mem_mb=session.megabytes("combine"),
        runtime=session.minutes("combine"),
    run:
        session.dispatch(output, threads, log)


rule finalise:
    """Fit a model or an ensemble on all rows, to predict with."""
    input:
        session.needs("finalise"),
    output:
        session.output("finalise"),
    log:
        session.log("finalise"),
    priority: session.priority("finalise")
    group:
        session.group("finalise")
    resources:
        mem_mb=session.megabytes("finalise"),
        runtime=session.minutes("finalise"),
    run:
        session.dispatch(output, threads, log)
