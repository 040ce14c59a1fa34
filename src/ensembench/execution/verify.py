"""Checking stored results: every file for damage, and fits against fresh ones."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ensembench.errors import UserError
from ensembench.execution import worker
from ensembench.execution.workers import Workers, WorkFailedError
from ensembench.pipeline import steps
from ensembench.pipeline.jobs import Job
from ensembench.pipeline.plan import StudyPlan
from ensembench.store import archive, retry
from ensembench.store.outcomes import Outcome


def verify(plan: StudyPlan, workers: Workers, threads: int, everything: bool) -> str:
    """Refit one split of each model and ensemble, or all. Raises with every fault that it finds."""
    files = sorted(plan.layout.results.glob("*/*/*.npz"))
    damaged = {path.as_posix() for path in files if not archive.is_intact(path)}
    faults = [f"{path} is damaged. Run the study again, to make it anew." for path in sorted(damaged)]
    if not plan.is_prepared:
        raise UserError(
            "\n".join(faults) or f"{plan.config} has no stored results as it now stands. Run it first."
        )
    passed_over = damaged | {path.as_posix() for path in retry.marked(plan.layout.results)}
    by_folder = defaultdict(list)
    for job in (job for job in plan.jobs if job.step in (steps.fit, steps.combine)):
        for one in map(job.only, job.arguments):
            if not Path(one.path).exists():
                faults.append(f"{_named(one)}, is not stored. Run the study.")
            elif one.path not in passed_over:
                by_folder[job.folder].append(one)
    chooser = random.Random(plan.study.seed)
    chosen = [one for own in by_folder.values() for one in (own if everything else [chooser.choice(own)])]

    def fault(job: Job) -> str | None:
        try:
            found = workers.call(
                _difference, job, log=plan.layout.logs / "verify_fits.log", timeout=job.timeout
            )
        except (WorkFailedError, UserError) as error:
            found = f"it could not be made again: {error}"
        return found and f"{_named(job)}: {found} ({job.path})"

    with ThreadPoolExecutor(threads) as pool:
        faults += filter(None, pool.map(fault, chosen))
    if faults:
        raise UserError("\n".join(faults))
    return f"All {len(files):,} files are intact, and {len(chosen):,} fresh results had the same predictions."


def _named(job: Job) -> str:
    return f"{job.label}, split {Path(job.path).name.partition('-')[0]}"


def _difference(job: Job) -> str | None:
    """This runs in a worker."""
    import numpy as np

    if job.step is steps.fit:  # Its inner folds are fitted afresh too.
        job = replace(job, arguments={file: replace(own, folds=()) for file, own in job.arguments.items()})
    for old, new in zip(
        archive.load(Path(job.path), tuple[Outcome, ...]), worker.compute(job, 1), strict=True
    ):
        if old.status != new.status:
            return f"it was {old.status} and is now {new.status}"
        for rows, before in old.predictions.items():
            after = new.predictions[rows]
            for first, second in ((before.scores, after.scores), (before.point, after.point)):
                if first is not None and not np.array_equal(first, second):
                    return f"its {rows} predictions differ, by up to {np.abs(first - second).max():.3g}"
    return None
