"""Failures, and all that is built on one, last only until the next run.

Results are `results/<study>/<rule>/<series>/<file>`. A provisional one has an empty twin under
`results/<study>/retry/`, written before it, so that no crash can leave a failure looking like a result.
"""

import shutil
from pathlib import Path

FOLDER = "retry"


def _twin(series: Path) -> Path:
    return series.parents[1] / FOLDER / series.parent.name / series.name


def mark(result: Path) -> None:
    folder = _twin(result.parent)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / result.name).touch()


def files_in(series: Path) -> list[str]:
    """The names of a series' provisional results."""
    return sorted(twin.name for twin in _twin(series).glob("*"))


def marked(results: Path, rules: str = "*") -> list[Path]:
    return [results / twin.relative_to(results / FOLDER) for twin in (results / FOLDER).glob(f"{rules}/*/*")]


def clear(results: Path, rules: str) -> None:
    for result in marked(results, rules):
        result.unlink(missing_ok=True)
    for folder in (results / FOLDER).glob(rules):
        shutil.rmtree(folder)
