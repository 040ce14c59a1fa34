rule bias_variance:
    """Split a model's loss into bias and variance over resampled training rows."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
    output:
        analysis=f"{RESULTS}/bias_variance/{{key}}/result.npz",
    log:
        f"{LOGS}/bias_variance/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.bias_variance, wildcards, threads, log)


rule learning_curve:
    """Score a model on more and more training rows."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
    output:
        analysis=f"{RESULTS}/learning_curve/{{key}}/result.npz",
    log:
        f"{LOGS}/learning_curve/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.learning_curve, wildcards, threads, log)


rule importance:
    """Shuffle each column of the test rows, and see how much worse a model gets."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
    output:
        analysis=f"{RESULTS}/importance/{{key}}/result.npz",
    log:
        f"{LOGS}/importance/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.importance, wildcards, threads, log)
