rule inner_fit:
    """Fit a slow model on one inner fold, so that cores can share its work on a split."""
    input:
        bridge.needs("inner_fit"),
    output:
        bridge.output("inner_fit"),
    log:
        bridge.log("inner_fit"),
    priority: bridge.priority("inner_fit")
    group:
        bridge.group("inner_fit")
    resources:
        mem_mb=bridge.megabytes("inner_fit"),
        runtime=bridge.minutes("inner_fit"),
    run:
        bridge.dispatch(output, threads, log)


rule fit:
    """Fit a model on a batch of splits, and store its predictions."""
    input:
        bridge.needs("fit"),
    output:
        bridge.output("fit"),
    log:
        bridge.log("fit"),
    priority: bridge.priority("fit")
    group:
        bridge.group("fit")
    threads: bridge.threads("fit")
    resources:
        mem_mb=bridge.megabytes("fit"),
        runtime=bridge.minutes("fit"),
    run:
        bridge.dispatch(output, threads, log)


rule combine:
    """Learn an ensemble from its members' stored predictions."""
    input:
        bridge.needs("combine"),
    output:
        bridge.output("combine"),
    log:
        bridge.log("combine"),
    priority: bridge.priority("combine")
    group:
        bridge.group("combine")
    resources:
        mem_mb=bridge.megabytes("combine"),
        runtime=bridge.minutes("combine"),
    run:
        bridge.dispatch(output, threads, log)


rule finalise:
    """Fit a model or an ensemble on all rows, to predict with."""
    input:
        bridge.needs("finalise"),
    output:
        bridge.output("finalise"),
    log:
        bridge.log("finalise"),
    priority: bridge.priority("finalise")
    group:
        bridge.group("finalise")
    threads: bridge.threads("finalise")
    resources:
        mem_mb=bridge.megabytes("finalise"),
        runtime=bridge.minutes("finalise"),
    run:
        bridge.dispatch(output, threads, log)
