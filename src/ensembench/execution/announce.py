"""What a run says before it fits: the audit's findings, why it fits what it fits, and for how long."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ensembench.config.wording import first_few
from ensembench.pipeline import steps
from ensembench.pipeline.jobs import Job
from ensembench.pipeline.plan import StudyPlan
from ensembench.store.provenance import RunRecord, StoredModel, read_provenance

FINDINGS_SHOWN = 6
NAMES_SHOWN = 8
CLOSING_SECONDS = 3.0


def announcements(
    plan: StudyPlan,
    missing: Mapping[Job, list[str]],
    failed: Collection[str],
    said: Collection[str],
    cores: int,
) -> Iterator[str]:
    """For the jobs that are new to the plan, after those `said`. `cores` is 0 on a cluster."""
    last = read_provenance(plan.layout.report)
    is_first = not any("/fit/" in path for path in said)
    if not said:
        yield from _findings(plan)
        if last and last.config != plan.config.as_posix() and Path(last.config).exists():
            yield f"{last.config} has the same `name`. This report takes the place of its report."
    fits = [job for job in missing if job.step is steps.fit]
    if plan.budget_round:
        yield f"Within the budget: {_listed(job.label.rpartition(' on ')[0] for job in fits)}"
    if plan.study.budget:
        return
    yield from _reasons(plan, {job: missing[job] for job in fits}, last, failed, is_first)
    if is_first and fits and cores:
        work = sum(job.total_seconds * len(own) / len(job.arguments) for job, own in missing.items())
        work += sum(dataset.later_seconds for dataset in plan.datasets.values())
        yield f"This should take about {_roughly(CLOSING_SECONDS + work / cores)}."


def _findings(plan: StudyPlan) -> Iterator[str]:
    for name, dataset in plan.datasets.items():
        if not (dataset.figures and dataset.evaluation.exists()):
            findings = sorted(dataset.manifest.findings, key=lambda finding: not finding[0])
            shown = max(FINDINGS_SHOWN * (len(plan.datasets) == 1), sum(serious for serious, _ in findings))
            yield from (f"{'! ' * serious}{name}: {message}" for serious, message in findings[:shown])
            if len(findings) > shown and len(plan.datasets) == 1:
                yield f"{name}: {len(findings) - shown} more findings will be in findings.csv."


def _reasons(
    plan: StudyPlan,
    fits: Mapping[Job, list[str]],
    last: RunRecord | None,
    failed: Collection[str],
    is_first: bool,
) -> Iterator[str]:
    """A line for each reason, found by comparing with what the last report was made from."""
    failed_folders = {path.rpartition("/")[0] for path in failed}
    missing = {job.path: paths for job, paths in fits.items()}
    by_reason: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for name, dataset in plan.datasets.items():
        before = last.datasets[name].models if last and name in last.datasets else {}
        for model in dataset.models.values():
            own_jobs = dataset.jobs_of([model]) if model.splits else []
            for path in (path for job in own_jobs for path in missing.pop(job.path, ())):
                reason = _purpose(Path(path).name, len(dataset.manifest.splits), is_first)
                reason = "forced or damaged" if Path(path).exists() else reason
                reason = reason or _change(before.get(model.name), model)
                by_reason["failed last time" if model.folder in failed_folders else reason].append(
                    (model.name, name)
                )
    for reason, own in by_reason.items():
        models, datasets = map(Counter, zip(*own, strict=True))
        yield f"{len(own):,} to fit, {reason}: {_listed(models)} on {_listed(datasets)}"


def _purpose(file: str, planned_splits: int, is_first: bool) -> str:
    number = file.partition("-")[0]
    if not number.isdigit():
        return "to score on unseen identifiers"
    if int(number) >= planned_splits:
        return "since the verdict is still open"
    return "" if is_first else "after a first split"


def _change(before: StoredModel | None, now: StoredModel) -> str:
    if before is None:
        return "new"
    if not before.role:  # Format 1.
        return "ensembench was upgraded"
    changes = [
        f"the {part} changed"
        if part in ("data", "splits", "parameters", "code")
        else f"{part} is now {value}"
        for part, value in now.ingredients.items()
        if before.ingredients.get(part) != value
    ]
    return " and ".join(changes) or ("not stored here" if before.folder == now.folder else "the code changed")


def _roughly(seconds: float) -> str:
    if seconds < 55:
        return f"{5 * max(1, round(seconds / 5))} seconds"
    minutes = round(seconds / 60)
    return (
        "a minute" if minutes == 1 else f"{minutes} minutes" if minutes < 100 else f"{minutes / 60:.1f} hours"
    )


def _listed(names: Iterable[str]) -> str:
    return first_few(list(dict.fromkeys(names)), NAMES_SHOWN)
