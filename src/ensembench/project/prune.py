"""Removing the results that no study in the project refers to."""

from pathlib import Path

from ensembench.config.load import holds_a_study, load_study
from ensembench.errors import UserError
from ensembench.pipeline.layout import REPORTS, RESULTS
from ensembench.pipeline.stamp import read_stamp
from ensembench.pipeline.study import StudyPlan
from ensembench.store import retry


def prune(current: StudyPlan, remove: bool) -> str:
    """List the unused results, and with `remove` delete them. A study that cannot be planned keeps all."""
    kept, spared = _in_use(current)
    unused = [
        path
        for path in sorted(RESULTS.glob("*/*/*/*"))
        if path.is_file()
        and path.as_posix() not in kept
        and path.parts[1] not in spared
        and path.parts[2] != retry.FOLDER
    ]
    megabytes = sum(path.stat().st_size for path in unused) / 1e6
    if remove:
        for path in unused:
            path.unlink()
        for folder in sorted({folder for path in unused for folder in path.parents[:3]}, reverse=True):
            if not any(folder.iterdir()):
                folder.rmdir()
    return "\n".join(
        [
            *map(str, unused),
            *(
                f"Kept all of {RESULTS / name}: {why}"
                for name, why in spared.items()
                if (RESULTS / name).exists()
            ),
            f"{'Removed' if remove else 'Would remove'} {len(unused):,} files, {megabytes:,.1f} MB.",
        ]
    )


def _in_use(current: StudyPlan) -> tuple[set[str], dict[str, str]]:
    stamps = [stamp for folder in sorted(REPORTS.glob("*")) if (stamp := read_stamp(folder))]
    configs = {*Path("config").rglob("*.y*ml"), *(Path(stamp.config) for stamp in stamps)}
    plans, spared = [current], {}
    for config in sorted(configs):
        if holds_a_study(config):
            name = load_study([config]).name
            try:
                plans.append(StudyPlan([config]))
            except UserError as error:
                spared[name] = str(error)
    names = {plan.study.name for plan in plans}
    for stamp in stamps:
        if stamp.name not in names:
            spared.setdefault(
                stamp.name, f"its report remains. Delete {REPORTS / stamp.name} to let them go."
            )
    kept = set()
    for plan in plans:
        # Until a changed study has run, there is no telling which of its results it will take up again.
        if plan.is_prepared:
            kept |= {task.output for task in (*plan.early_tasks, *plan.late_tasks, *plan.final_tasks)}
        else:
            spared[plan.study.name] = f"{plan.config} has changed since it last ran."
    return kept, spared
