"""Failures, and all that is built on one, last only until the next run.

Results are `results/<study>/<rule>/<key>/<file>`. A provisional one has an empty twin under
`results/<study>/retry/`, written before it, so that no crash can leave a failure looking like a result.
"""

import shutil
from pathlib import Path

FOLDER = "retry"


def _twin(folder: Path) -> Path:
    return folder.parents[1] / FOLDER / folder.parent.name / folder.name


def mark(result: Path) -> None:
    twin = _twin(result.parent)
    twin.mkdir(parents=True, exist_ok=True)
    (twin / result.name).touch()


def unmark(result: Path) -> None:
    (_twin(result.parent) / result.name).unlink(missing_ok=True)


def files_in(folder: Path) -> list[str]:
    """The names of a folder's provisional results."""
    return sorted(twin.name for twin in _twin(folder).glob("*"))


def marked(results: Path) -> list[Path]:
    return [results / twin.relative_to(results / FOLDER) for twin in (results / FOLDER).glob("*/*/*")]


def clear(results: Path) -> None:
    for result in marked(results):
        result.unlink(missing_ok=True)
    shutil.rmtree(results / FOLDER, ignore_errors=True)
