rule bias_variance:
    """Split a model's loss into bias and variance over resampled training rows."""
    input:
        bridge.needs("bias_variance"),
    output:
        bridge.output("bias_variance"),
    log:
        bridge.log("bias_variance"),
    priority: bridge.priority("bias_variance")
    group:
        bridge.group("bias_variance")
    resources:
        mem_mb=bridge.megabytes("bias_variance"),
        runtime=bridge.minutes("bias_variance"),
    run:
        bridge.dispatch(output, threads, log)


rule learning_curve:
    """Score a model on more and more training rows."""
    input:
        bridge.needs("learning_curve"),
    output:
        bridge.output("learning_curve"),
    log:
        bridge.log("learning_curve"),
    priority: bridge.priority("learning_curve")
    group:
        bridge.group("learning_curve")
    resources:
        mem_mb=bridge.megabytes("learning_curve"),
        runtime=bridge.minutes("learning_curve"),
    run:
        bridge.dispatch(output, threads, log)


rule importance:
    """Shuffle each column of the test rows, and see how much worse a model gets."""
    input:
        bridge.needs("importance"),
    output:
        bridge.output("importance"),
    log:
        bridge.log("importance"),
    priority: bridge.priority("importance")
    group:
        bridge.group("importance")
    resources:
        mem_mb=bridge.megabytes("importance"),
        runtime=bridge.minutes("importance"),
    run:
        bridge.dispatch(output, threads, log)
