rule verify:
    """Check every stored file, and refit one split of each model to compare."""
    input:
        bridge.nothing,
    log:
        bridge.transcript("verify"),
    localrule: True
    threads: 1024
    run:
        bridge.verify(log, threads, everything=False)


rule verify_all:
    """Check every stored file, and refit every result to compare."""
    input:
        bridge.nothing,
    log:
        bridge.transcript("verify_all"),
    localrule: True
    threads: 1024
    run:
        bridge.verify(log, threads, everything=True)


rule prune:
    """Remove the results that no study in the project refers to. A dry run only lists them."""
    input:
        bridge.prunable,
    log:
        bridge.transcript("prune"),
    localrule: True
    run:
        bridge.prune(log)
