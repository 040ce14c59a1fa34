from ensembench.running.session import Session

session = Session(workflow)


wildcard_constraints:
    key="[^/]+",
    file="[^/]+",


onstart:
    session.start()


rule all:
    """Print the leaderboard. The exit status is 0 only when every model ran."""
    input:
        session.study(checkpoints),
    log:
        session.transcript("all"),
    localrule: True
    run:
        session.conclude(log)


include: "rules/data.smk"
include: "rules/fit.smk"
include: "rules/analyses.smk"
include: "rules/report.smk"
include: "rules/upkeep.smk"
