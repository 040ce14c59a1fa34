rule evaluate:
    """Score one dataset's models, compare them, and reach a verdict."""
    input:
        table=output_of(steps.prepare),
        splits=output_of(steps.split),
        predictions=output_of(steps.fit, steps.import_predictions, steps.combine),
        analyses=output_of(steps.bias_variance, steps.learning_curve, steps.importance),
        earlier=output_of(steps.evaluate),
    output:
        evaluation=f"{RESULTS}/evaluate/{{key}}/result.npz",
    log:
        f"{LOGS}/evaluate/{{key}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.evaluate, wildcards, threads, log)


rule draw:
    """Draw a share of one dataset's figures."""
    input:
        evaluation=output_of(steps.evaluate),
    output:
        figures=f"{RESULTS}/draw/{{key}}/{{part}}.npz",
    log:
        f"{LOGS}/draw/{{key}}/{{part}}.log",
    priority: dag.priority
    group:
        dag.group
    resources:
        mem_mb=dag.megabytes,
        runtime=dag.minutes,
        workers=1,
    run:
        runner.run(steps.draw, wildcards, threads, log)


rule report:
    """Write the report, with figures/ and paper/ beside it, whether or not every model ran."""
    input:
        scores_and_figures=dag.report_inputs,
    output:
        page=report(f"{REPORT}/index.html", category="ensembench"),
        text=f"{REPORT}/report.md",
        leaderboard=report(f"{REPORT}/leaderboard.csv", category="ensembench"),
        scores=f"{REPORT}/scores.csv",
        comparisons=f"{REPORT}/comparisons.csv",
        findings=f"{REPORT}/findings.csv",
        timings=f"{REPORT}/timings.csv",
        across=f"{REPORT}/across.csv",
        across_tests=f"{REPORT}/across_tests.csv",
        wins=f"{REPORT}/wins.csv",
        metrics=f"{REPORT}/metrics.json",
        provenance=f"{REPORT}/provenance.json",
    log:
        f"{LOGS}/report.log",
    localrule: True
    run:
        runner.write(reporting.report, log)


rule report_file:
    """Offer other rules a figure or a paper's table. `report` writes them, but cannot name them in advance."""
    input:
        provenance=f"{REPORT}/provenance.json",
    output:
        file=update(f"{REPORT}/{{file}}"),
    log:
        f"{LOGS}/report_file/{{file}}.log",
    wildcard_constraints:
        file=r"figures/.+\.svg|paper/[^/]+\.(tex|pdf)",
    localrule: True
    run:
        runner.offer(output.file, log)


rule write_predictions:
    """Gather every model's test predictions in one table."""
    input:
        predictions=dag.predictions_inputs,
    output:
        table=f"{RESULTS}/predictions.parquet",
    log:
        f"{LOGS}/predictions.log",
    localrule: True
    run:
        runner.write(reporting.predictions, log)


rule write_splits:
    """List each row's role in each split, for another system to follow."""
    input:
        splits=dag.splits_inputs,
    output:
        table=f"{RESULTS}/splits.parquet",
    log:
        f"{LOGS}/splits.log",
    localrule: True
    run:
        runner.write(reporting.splits, log)
