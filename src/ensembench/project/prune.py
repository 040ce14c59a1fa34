"""Removing the results that no study and no report in the project refers to."""

import re
from pathlib import Path

from ensembench.config.load import holds_a_study, load_study
from ensembench.errors import UserError
from ensembench.pipeline.plan import StudyPlan, plan_study
from ensembench.store import archive
from ensembench.store.layout import REPORTS, RESULTS
from ensembench.store.provenance import FILE, read_provenance

KEYED_FOLDER = re.compile(r"(.+-)?[0-9a-f]{16}")


def prune(current: StudyPlan, remove: bool) -> str:
    """List the unused results, and with `remove` delete them. A study that cannot be planned keeps all."""
    kept, spared = _in_use(current)
    unused = [
        path
        for path in sorted(RESULTS.glob("*/*/*/*"))
        if path.as_posix() not in kept and path.parts[1] not in spared and _is_result(path)
    ]
    megabytes = sum(path.stat().st_size for path in unused) / 1e6
    if remove:
        for path in unused:
            path.unlink()
        for folder in sorted({folder for path in unused for folder in path.parents[:3]}, reverse=True):
            if not folder.is_symlink() and not any(folder.iterdir()):
                folder.rmdir()
    return "\n".join(
        [
            *map(str, unused),
            *(
                f"Kept all of {RESULTS / name}: {why}"
                for name, why in spared.items()
                if any((RESULTS / name).glob("*"))
            ),
            f"{'Removed' if remove else 'Would remove'} {len(unused):,} files, {megabytes:,.1f} MB.",
        ]
    )


def _is_result(path: Path) -> bool:
    """By its content, and by its place, since the user may keep a copy of a result elsewhere."""
    return bool(KEYED_FOLDER.fullmatch(path.parent.name)) and path.is_file() and archive.is_ours(path)


def _in_use(current: StudyPlan) -> tuple[set[str], dict[str, str]]:
    """The results to keep, and the studies to keep whole, each with its reason."""
    records = {path.parent.name: read_provenance(path.parent) for path in sorted(REPORTS.glob(f"*/{FILE}"))}
    configs = {*Path("config").rglob("*.y*ml"), *(Path(own.config) for own in records.values() if own)}
    plans, spared, kept = [current], {}, set()
    for config in sorted(filter(holds_a_study, configs)):
        name = load_study([config]).name
        try:
            plans.append(plan_study(config))
        except UserError as error:
            spared[name] = str(error)
    for name, record in records.items():
        if record and any(plan.study.name == name for plan in plans):
            # The report may be of a run with other settings than its file's, as `--config seed=3` gives.
            kept |= record.results()
        else:
            spared.setdefault(name, f"its report remains. Delete {REPORTS / name} to let them go.")
    for plan in plans:
        # Until a changed study has run, there is no telling which of its results it will take up again.
        if plan.is_prepared:
            kept |= plan.results()
        else:
            spared[plan.study.name] = f"{plan.config} has changed since it last ran."
    return kept, spared
