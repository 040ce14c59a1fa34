rule bias_variance:
    """Split a model's loss into bias and variance over resampled training rows."""
    input:
        session.needs("bias_variance"),
    output:
        session.output("bias_variance"),
    log:
        session.log("bias_variance"),
    priority: session.priority("bias_variance")
    group:
        session.group("bias_variance")
    resources:
        mem_mb=session.megabytes("bias_variance"),
        runtime=session.minutes("bias_variance"),
    run:
        session.dispatch(output, threads, log)


rule learning_curve:
    """Score a model on more and more training rows."""
    input:
        session.needs("learning_curve"),
    output:
        session.output("learning_curve"),
    log:
        session.log("learning_curve"),
    priority: session.priority("learning_curve")
    group:
        session.group("learning_curve")
    resources:
        mem_mb=session.megabytes("learning_curve"),
        runtime=session.minutes("learning_curve"),
    run:
        session.dispatch(output, threads, log)


rule importance:
    """Shuffle each column of the test rows, and see how much worse a model gets."""
    input:
        session.needs("importance"),
    output:
        session.output("importance"),
    log:
        session.log("importance"),
    priority: session.priority("importance")
    group:
        session.group("importance")
    resources:
        mem_mb=session.megabytes("importance"),
        runtime=session.minutes("importance"),
    run:
        session.dispatch(output, threads, log)
