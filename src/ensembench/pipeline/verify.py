"""Checking stored results: every file for damage, and fits against fresh ones."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ensembench.errors import UserError
from ensembench.pipeline.run import Run
from ensembench.pipeline.task import Task
from ensembench.pipeline.workers import WorkFailedError
from ensembench.store import archive, retry


def verify(run: Run, threads: int, everything: bool) -> str:
    """Refit one split of each model and ensemble, or all. Raises with every fault that it finds."""
    plan, results = run.plan, run.plan.layout.results
    files = sorted(path for path in results.glob("*/*/*.npz"))
    faults = [
        f"{path} is damaged. Delete it and run the study again."
        for path in files
        if not archive.is_intact(path)
    ]
    if not plan.is_prepared:
        raise UserError(
            "\n".join(faults) or f"{plan.config} has no stored results as it now stands. Run it first."
        )
    failed = {path.as_posix() for path in retry.marked(results)}
    by_series = defaultdict(list)
    for task in plan.late_tasks:
        if task.rule in ("fit", "combine"):
            if not Path(task.output).exists():
                faults.append(f"{task.label}, split {task.order.split}, is not stored. Run the study.")
            elif task.output not in failed and archive.is_intact(Path(task.output)):
                by_series[task.series].append(task)
    chooser = random.Random(plan.study.seed)
    chosen = [
        task for tasks in by_series.values() for task in (tasks if everything else [chooser.choice(tasks)])
    ]

    def difference(task: Task) -> str | None:
        log = Path(plan.layout.transcript("verify_fits"))
        try:
            found = run.workers.call(
                "ensembench.pipeline.compare:difference", task, log=log, timeout=task.timeout
            )
        except (WorkFailedError, UserError) as error:
            found = f"it could not be made again: {error}"
        run.console.advance()
        return found and f"{task.label}, split {task.order.split}: {found} ({task.output})"

    run.console.expect(len(chosen))
    with ThreadPoolExecutor(threads) as pool:
        faults += filter(None, pool.map(difference, chosen))
    run.console.close()
    if faults:
        raise UserError("\n".join(faults))
    return f"All {len(files):,} files are intact, and {len(chosen):,} fresh results had the same predictions."
