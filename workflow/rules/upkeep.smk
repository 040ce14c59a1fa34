rule verify:
    """Check every stored file, and refit one split of each model to compare."""
    input:
        dag.nothing(),
    log:
        f"{LOGS}/verify.log",
    localrule: True
    threads: 1024
    run:
        runner.answer(lambda plan: verify(plan, runner.workers, threads, everything=False), log)


rule verify_all:
    """Check every stored file, and refit every result to compare."""
    input:
        dag.nothing(),
    log:
        f"{LOGS}/verify_all.log",
    localrule: True
    threads: 1024
    run:
        runner.answer(lambda plan: verify(plan, runner.workers, threads, everything=True), log)


rule prune:
    """Remove the results that no study in the project refers to. A dry run only lists them."""
    input:
        dag.nothing(listing=lambda plan: prune(plan, remove=False)),
    log:
        f"{LOGS}/prune.log",
    localrule: True
    run:
        runner.answer(lambda plan: prune(plan, remove=True), log)
