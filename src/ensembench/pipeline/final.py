"""The tasks that fit one contender on all rows, for `predict` and `export`."""

from pathlib import Path

from ensembench.pipeline import resources
from ensembench.pipeline.dataset import DatasetPlan
from ensembench.pipeline.orders import FinalOrder, Stored
from ensembench.pipeline.task import ONLY_FILE, Task
from ensembench.store import retry

CODE = ("splits/*.py", "serving/final.py", "workflow/scripts/finalise.py")


def plan_final(plan: DatasetPlan, name: str) -> list[Task]:
    """The contender's own task comes last."""
    contenders, study, manifest = plan.roster.contenders, plan.study, plan.manifest
    contender = contenders[name]
    mix, left_out = contender.mix, failed_members(plan, name)
    names = [member for member in contender.members if member not in left_out]
    # A tuned model fits only the candidate that it picks, so it does that within its own task.
    own = [contenders[member] for member in names] if contender.is_tuned else [contender]
    recipes = tuple(candidate.recipe for candidate in own if candidate.recipe)
    tasks, members = [], []
    for member in () if recipes else names:
        tasks += plan_final(plan, member)
        members.append(Stored(member, tasks[-1].series, contenders[member].position))
    scored = tuple(plan.stored[member] for member in names) if mix and mix.learns else ()
    settings = study.split_for(study.datasets[plan.name])
    if settings.validation != "out_of_fold":
        settings = settings.model_copy(update={"validation": 0})
    made_by = plan.fingerprints.of_recipe(
        recipes[0] if recipes else mix.blender if mix else None, *CODE, *["ensembles/*.py"] * bool(mix)
    )
    key = made_by.key(
        manifest.table,
        [settings.validation, settings.inner_folds, study.seed, recipes, mix],
        [stored.identity for stored in (*members, *scored)],
        plan.files if scored else (),
        [member.name for member in members],
    )
    megabytes = [resources.fit_megabytes(recipe, manifest) for recipe in recipes]
    task = Task(
        "finalise",
        plan.layout.series("finalise", contender.folder(key)),
        ONLY_FILE,
        f"{name} on all of {plan.name}",
        FinalOrder(plan.data, settings, study.seed, recipes, mix, tuple(members), scored, plan.files),
        made_by.watch,
        tuple(dict.fromkeys(stored.series for stored in (*members, *scored))),
        seconds=max((resources.fit_seconds(recipe, manifest) for recipe in recipes), default=1),
        megabytes=max(megabytes or [task.megabytes for task in tasks]),
        threads=resources.fit_threads(recipes[0], manifest, fits=1) if recipes else 1,
        # It has more rows than any split had.
        timeout=contender.timeout and 2 * contender.timeout,
    )
    return [*tasks, task]


def failed_members(plan: DatasetPlan, name: str) -> list[str]:
    """Those that the contender was scored without, and so must be used without."""
    contender = plan.roster.contenders[name]
    if contender.mix is None or not contender.mix.lenient or _has_failed(plan, name):
        return []
    return [member for member in contender.members if _has_failed(plan, member)]


def _has_failed(plan: DatasetPlan, name: str) -> bool:
    if members := plan.roster.contenders[name].members:
        return all(_has_failed(plan, member) for member in members)
    return bool(retry.files_in(Path(plan.stored[name].series)))
