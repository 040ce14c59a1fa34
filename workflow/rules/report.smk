rule evaluate:
    """Score one dataset's models, compare them, and reach a verdict."""
    input:
        bridge.needs("evaluate"),
    output:
        bridge.output("evaluate"),
    log:
        bridge.log("evaluate"),
    priority: bridge.priority("evaluate")
    group:
        bridge.group("evaluate")
    resources:
        mem_mb=bridge.megabytes("evaluate"),
        runtime=bridge.minutes("evaluate"),
    run:
        bridge.dispatch(output, threads, log)


rule draw:
    """Draw one dataset's figures."""
    input:
        bridge.needs("draw"),
    output:
        bridge.output("draw"),
    log:
        bridge.log("draw"),
    priority: bridge.priority("draw")
    group:
        bridge.group("draw")
    resources:
        mem_mb=bridge.megabytes("draw"),
        runtime=bridge.minutes("draw"),
    run:
        bridge.dispatch(output, threads, log)


rule report:
    """Write the report, whether or not every model ran."""
    input:
        bridge.needs("report"),
    output:
        bridge.output("report"),
    log:
        bridge.log("report"),
    localrule: True
    run:
        bridge.dispatch(output, threads, log)
