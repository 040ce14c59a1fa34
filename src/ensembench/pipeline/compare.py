"""Comparing a stored result with a fresh one. This runs in a worker."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ensembench.pipeline.perform import compute
from ensembench.pipeline.task import Task
from ensembench.store import archive
from ensembench.store.outcomes import Outcome


def difference(task: Task) -> str | None:
    stored = archive.load(Path(task.output), tuple[Outcome, ...])
    if task.rule == "fit":
        task = replace(task, order=replace(task.order, folds=()))  # Its inner folds are fitted afresh too.
    for old, new in zip(stored, compute(task, 1), strict=True):
        if old.status != new.status:
            return f"it was {old.status} and is now {new.status}"
        for rows, before in old.predictions.items():
            after = new.predictions[rows]
            for first, second in ((before.scores, after.scores), (before.point, after.point)):
                if first is not None and not np.array_equal(first, second):
                    return f"its {rows} predictions differ, by up to {np.abs(first - second).max():.3g}"
    return None
