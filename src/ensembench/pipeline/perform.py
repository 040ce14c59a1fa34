"""Computing one task and storing its result. This runs in a worker."""

from importlib import import_module
from pathlib import Path
from typing import Any

from ensembench.config.base import ANALYSES
from ensembench.errors import NotApplicableError, UserError
from ensembench.pipeline.fingerprints import require_unchanged
from ensembench.pipeline.task import Task
from ensembench.store import archive, retry
from ensembench.store.outcomes import Analysis, Outcome, Pickled, Status


def compute(task: Task, threads: int) -> Any:
    print(f"{task.rule}: {task.label} ({task.file})")
    script = "analyse" if task.rule in ANALYSES else task.rule
    try:
        return import_module(f"ensembench.workflow.scripts.{script}").run(task.order, threads)
    except NotApplicableError as error:
        return _record(task, "not_applicable", str(error))


def perform(task: Task, threads: int) -> None:
    result = compute(task, threads)
    require_unchanged(task.watch)
    # The report's marker is no result: its stamp tells of failures.
    _store(task, result, task.rule != "report" and any(retry.files_in(Path(series)) for series in task.needs))


def record_failure(task: Task, status: Status, reason: str) -> None:
    _store(task, _record(task, status, reason), provisional=True)


def _record(task: Task, status: Status, reason: str) -> tuple[Outcome | Analysis | Pickled]:
    shape = Analysis if task.rule in ANALYSES else Pickled if task.rule == "finalise" else Outcome
    return (shape(status, reason),)


def _store(task: Task, result: Any, provisional: bool) -> None:
    path = Path(task.output)
    try:
        if provisional:
            retry.mark(path)
        archive.save(path, result)
    except OSError as error:
        raise UserError(f"{path} could not be written: {error.strerror}. Finished work is kept.") from None
