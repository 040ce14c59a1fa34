rule evaluate:
    """Score one dataset's models, compare them, and reach a verdict."""
    input:
        session.needs("evaluate"),
    output:
        session.output("evaluate"),
    log:
        session.log("evaluate"),
    priority: session.priority("evaluate")
    group:
        session.group("evaluate")
    resources:
        mem_mb=session.megabytes("evaluate"),
        runtime=session.minutes("evaluate"),
    run:
        session.dispatch(output, threads, log)


rule draw:
    """Draw one dataset's figures."""
    input:
        session.needs("draw"),
    output:
        session.output("draw"),
    log:
        session.log("draw"),
    priority: session.priority("draw")
    group:
        session.group("draw")
    resources:
        mem_mb=session.megabytes("draw"),
        runtime=session.minutes("draw"),
    run:
        session.dispatch(output, threads, log)


rule report:
    """Write the report, whether or not every model ran."""
    input:
        session.needs("report"),
    output:
        session.output("report"),
    log:
        session.log("report"),
    localrule: True
    run:
        session.dispatch(output, threads, log)
