rule verify:
    """Check every stored file, and refit one split of each model to compare."""
    input:
        session.nothing,
    localrule: True
    threads: 1024
    run:
        session.verify(threads, everything=False)


rule verify_all:
    """Check every stored file, and refit every result to compare."""
    input:
        session.nothing,
    localrule: True
    threads: 1024
    run:
        session.verify(threads, everything=True)


rule prune:
    """Remove the results that no study in the project refers to. A dry run only lists them."""
    input:
        session.prunable,
    localrule: True
    run:
        session.prune()
