"""Why a run fits what it fits."""

from collections import defaultdict
from collections.abc import Iterable

from ensembench.config.wording import first_few
from ensembench.pipeline.stamp import ContenderStamp, read_stamp
from ensembench.pipeline.study import StudyPlan
from ensembench.pipeline.task import Task

NAMES_SHOWN = 8


def explain(plan: StudyPlan, pending: Iterable[Task], retried: Iterable[str]) -> list[str]:
    """A line for each reason, found by comparing with what the last report was made from."""
    counts: dict[str, int] = defaultdict(int)
    for task in pending:
        counts[task.series] += task.rule == "fit"
    last, failed = read_stamp(plan.layout.report), set(retried)
    by_reason: dict[str, list[tuple[str, str, int]]] = defaultdict(list)
    for name, dataset in plan.datasets.items():
        before = last.datasets[name].contenders if last and name in last.datasets else {}
        for contender, stored in dataset.stored.items():
            if count := counts.pop(stored.series, 0):
                changed = _reason(before.get(contender), dataset.ingredients(contender))
                by_reason["failed last time" if stored.series in failed else changed].append(
                    (contender, name, count)
                )
    return [
        f"{sum(count for _, _, count in fits):,} to fit, {reason}: "
        f"{_listed(model for model, _, _ in fits)} on {_listed(dataset for _, dataset, _ in fits)}"
        for reason, fits in by_reason.items()
    ]


def _reason(before: ContenderStamp | None, now: dict[str, str]) -> str:
    if before is None:
        return "new"
    changes = [
        f"the {part} changed"
        if part in ("data", "splits", "parameters", "code")
        else f"{part} is now {value}"
        for part, value in now.items()
        if before.ingredients.get(part) != value
    ]
    return " and ".join(changes) or "not stored here"


def _listed(names: Iterable[str]) -> str:
    return first_few(list(dict.fromkeys(names)), NAMES_SHOWN)
