"""Reading stored tables, splits and outcomes. A worker keeps the last few: a key's content is fixed."""

from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from ensembench.data.table import Table
from ensembench.splits.split import Split
from ensembench.store import archive
from ensembench.store.outcomes import Analysis, Outcome, Pickled

R = TypeVar("R", Outcome, Analysis, Pickled)


@lru_cache(maxsize=8)
def load_table(path: Path) -> Table:
    return archive.load(path, Table, "table")


@lru_cache(maxsize=8)
def load_splits(path: Path) -> tuple[Split, ...]:
    return archive.load(path, tuple[Split, ...], "splits")


def load_results(series: str, file: str, shape: type[R]) -> tuple[R, ...]:
    return archive.load(Path(series, file), tuple[shape, ...])  # type: ignore[valid-type]


def at_size(results: tuple[R, ...], position: int) -> R:
    """One size of a sweep. A fit that failed has a single record for all its sizes."""
    return results[min(position, len(results) - 1)]
