rule inner_fit:
    """Fit a slow model on one inner fold, so that cores can share its work on a split."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
    output:
        predictions=temp(f"{SCRATCH}/inner_fit/{{key}}/{{fold}}.npz"),
    log:
        f"{LOGS}/inner_fit/{{key}}/{{fold}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.inner_fit, wildcards, threads, log)


rule fit:
    """Fit a model and store its predictions. Quick splits before this one share the job."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
        inner_folds=output_of(steps.inner_fit),
    output:
        predictions=f"{RESULTS}/fit/{{key}}/{{split}}.npz",
    log:
        f"{LOGS}/fit/{{key}}/{{split}}.log",
    priority: dag.priority
    group:
        dag.group
    threads: dag.threads
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.fit, wildcards, threads, log)


rule import_predictions:
    """Check another system's predictions row by row, and store them as a model's."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
        source=dag.sources,
    output:
        predictions=f"{RESULTS}/import_predictions/{{key}}/{{split}}.npz",
    log:
        f"{LOGS}/import_predictions/{{key}}/{{split}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.import_predictions, wildcards, threads, log)


rule screen:
    """Find the costly default models that the first split's validation rows show to be of no use."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
        predictions=output_of(steps.fit, steps.import_predictions),
    output:
        beaten=f"{RESULTS}/screen/{{key}}/result.npz",
    log:
        f"{LOGS}/screen/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.screen, wildcards, threads, log)


rule combine:
    """Learn an ensemble from its members' stored predictions."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
        members=output_of(steps.fit, steps.import_predictions, steps.combine),
    output:
        predictions=f"{RESULTS}/combine/{{key}}/{{split}}.npz",
    log:
        f"{LOGS}/combine/{{key}}/{{split}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.combine, wildcards, threads, log)


rule finalise:
    """Fit a model or an ensemble on all rows, to predict with."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
        predictions=output_of(steps.fit, steps.import_predictions, steps.combine),
    output:
        model=f"{RESULTS}/finalise/{{key}}/result.npz",
    log:
        f"{LOGS}/finalise/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    threads: dag.threads
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.finalise, wildcards, threads, log)
