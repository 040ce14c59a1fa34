from ensembench.pipeline.bridge import Bridge

bridge = Bridge(workflow)


wildcard_constraints:
    key="[^/]+",
    file="[^/]+",


onstart:
    bridge.start()


rule all:
    """Print the leaderboard. The exit status is 0 only when every model ran."""
    input:
        bridge.study(checkpoints),
    log:
        bridge.transcript("all"),
    localrule: True
    run:
        bridge.conclude(log)


include: "rules/data.smk"
include: "rules/fit.smk"
include: "rules/analyses.smk"
include: "rules/report.smk"
include: "rules/upkeep.smk"
