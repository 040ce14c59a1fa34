"""What a reader is asked for, and what it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ensembench.data.cells.text import Cells
from ensembench.data.table import Finding

Batch = list[Cells]
BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class Request:
    names: tuple[str, ...] = ()
    """Columns that the table should have. They tell the header from a title, and one sheet from another."""
    sheet: str | None = None
    usual_sheet: str | None = None
    """The sheet to prefer where several would do."""
    encoding: str | None = None
    separator: str | None = None
    usual_separator: str | None = None
    """One more separator to consider."""


@dataclass(frozen=True)
class Stream:
    names: list[str]
    """The header as it stands: names can be blank or repeated."""
    batches: Iterator[Batch]
    separator: str | None = None
    sheet: str | None = None
    categories: frozenset[str] = frozenset()
    """Columns that the file itself declares to be categories."""
    is_laid_out: bool = False
    """Whether people arrange such files by eye, with titles, gaps and totals."""
    findings: list[Finding] = field(default_factory=list)
    """Grows while `batches` is read."""


def batch_rows(columns: int) -> int:
    return max(1000, BATCH_CELLS // max(columns, 1))
