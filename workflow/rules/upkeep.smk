rule verify:
    """Check every stored file, and refit one split of each model to compare."""
    input:
        session.nothing,
    log:
        session.transcript("verify"),
    localrule: True
    threads: 1024
    run:
        session.verify(log, threads, everything=False)


rule verify_all:
    """Check every stored file, and refit every result to compare."""
    input:
        session.nothing,
    log:
        session.transcript("verify_all"),
    localrule: True
    threads: 1024
    run:
        session.verify(log, threads, everything=True)


rule prune:
    """Remove the results that no study in the project refers to. A dry run only lists them."""
    input:
        session.prunable,
    log:
        session.transcript("prune"),
    localrule: True
    run:
        session.prune(log)
