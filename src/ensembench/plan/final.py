"""The tasks that fit one contender on all rows, for `predict` and `export`."""

from dataclasses import replace

from ensembench.plan import resources
from ensembench.plan.dataset import DatasetPlan
from ensembench.plan.orders import FinalOrder, Stored
from ensembench.plan.task import ONLY_FILE, Task


def plan_final(plan: DatasetPlan, name: str, validates: bool | None = None) -> list[Task]:
    """The contender's own task comes last. Rows are held back only if some part of it learns from them."""
    contender, study = plan.roster.contenders[name], plan.study
    if validates is None:
        validates = _learns(plan, name)
    tasks, members = [], []
    for member in contender.members:
        tasks += plan_final(plan, member, validates)
        members.append(Stored(member, tasks[-1].series, plan.roster.contenders[member].position))
    settings = study.split_for(study.datasets[plan.name])
    settings = settings if validates else settings.model_copy(update={"validation": 0})
    order = FinalOrder(plan.data.table, settings, study.seed, contender.recipe, contender.mix, tuple(members))
    recipe = contender.mix.blender if contender.mix else contender.recipe
    code = (
        "splits/*.py",
        "serving/final.py",
        "workflow/scripts/finalise.py",
        *(["ensembles/*.py"] if members else []),
    )
    made_by = plan.fingerprints.of_recipe(recipe, *code)
    key = made_by.key(
        plan.manifest.table,
        [settings.validation, settings.inner_folds, study.seed, contender.recipe, contender.mix],
        [replace(member, name="") for member in members],
    )
    task = Task(
        "finalise",
        plan.layout.series("finalise", f"{contender.kind[-60:]}-{key}"),
        ONLY_FILE,
        f"{name} on all of {plan.name}",
        order,
        made_by.watch,
        tuple(member.series for member in members),
        seconds=resources.fit_seconds(recipe, plan.manifest) if recipe else 0.1,
        megabytes=(
            resources.fit_megabytes(contender.recipe, plan.manifest)
            if contender.recipe
            else resources.prediction_megabytes(plan.manifest, len(members))
        ),
        timeout=contender.timeout,
    )
    return [*tasks, task]


def _learns(plan: DatasetPlan, name: str) -> bool:
    contender = plan.roster.contenders[name]
    return contender.mix is not None and (
        contender.mix.learns or any(_learns(plan, own) for own in contender.members)
    )
