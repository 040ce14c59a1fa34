"""The tasks that fit one contender on all rows, for `predict` and `export`."""

from dataclasses import replace

from ensembench.plan import resources
from ensembench.plan.dataset import DatasetPlan
from ensembench.plan.orders import FinalOrder, Stored
from ensembench.plan.task import ONLY_FILE, Task

CODE = ("splits/*.py", "serving/final.py", "workflow/scripts/finalise.py")


def plan_final(plan: DatasetPlan, name: str, is_evidence: bool = False) -> list[Task]:
    """The contender's own task comes last. `is_evidence` when something learns from its validation rows."""
    contender, study = plan.roster.contenders[name], plan.study
    recipe, mix = contender.recipe, contender.mix
    learns = mix is not None and mix.learns
    tasks, members = [], []
    for member in contender.members:
        tasks += plan_final(plan, member, learns)
        members.append(Stored(member, tasks[-1].series, plan.roster.contenders[member].position))
    settings = study.split_for(study.datasets[plan.name])
    if not (is_evidence or learns):
        settings = settings.model_copy(update={"validation": 0})
    made_by = plan.fingerprints.of_recipe(
        mix.blender if mix else recipe, *CODE, *["ensembles/*.py"] * bool(mix)
    )
    key = made_by.key(
        plan.manifest.table,
        [settings.validation, settings.inner_folds, study.seed, recipe, mix, is_evidence],
        [replace(member, name="") for member in members],
    )
    if recipe:
        seconds, megabytes = (
            resources.fit_seconds(recipe, plan.manifest),
            resources.fit_megabytes(recipe, plan.manifest),
        )
    else:
        seconds, megabytes = max(task.seconds for task in tasks), max(task.megabytes for task in tasks)
    task = Task(
        "finalise",
        plan.layout.series("finalise", f"{contender.kind[-60:]}-{key}"),
        ONLY_FILE,
        f"{name} on all of {plan.name}",
        FinalOrder(plan.data.table, settings, study.seed, recipe, mix, tuple(members), is_evidence),
        made_by.watch,
        tuple(member.series for member in members),
        seconds=seconds,
        megabytes=megabytes,
        # It has more rows than any split had.
        timeout=contender.timeout and 2 * contender.timeout,
    )
    return [*tasks, task]
