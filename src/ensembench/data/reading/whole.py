"""Reading a whole file into columns, without holding numbers as text."""

from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ensembench.data import limits
from ensembench.data.cells import numbers, spelling
from ensembench.data.cells.labels import match_names
from ensembench.data.cells.spelling import Spelling
from ensembench.data.cells.text import Cells, as_text, filled, is_number, is_text
from ensembench.data.columns import kind_of
from ensembench.data.reading.files import faults_of, named, open_stream, refuse_repeats
from ensembench.data.reading.stream import Batch, Request, Stream
from ensembench.data.table import Finding
from ensembench.errors import UserError

SAMPLE_ROWS = 200
ENOUGH_VOTES = 100


@dataclass(frozen=True)
class RawTable:
    path: Path
    columns: dict[str, Cells]
    """Later steps take the columns out as they convert them, so that the table is not held twice."""
    categories: frozenset[str]
    separator: str | None
    sheet: str | None
    spelling: Spelling
    """What the first rows show of the decimal mark, as their text is not kept."""
    findings: tuple[Finding, ...]


@dataclass
class _Pile:
    """One column as it is read."""

    is_verbatim: bool
    numbers: array = field(default_factory=lambda: array("d"))
    """Grows in place, where pieces would be held twice when they are joined."""
    pieces: list[Cells] = field(default_factory=list)
    is_spoilt: bool = False
    """Whether text turned up after bare numbers, whose spelling is gone, so that it must be read again."""

    def add(self, cells: Cells, decimal: str | None) -> None:
        if self.is_spoilt:
            return
        if is_text(cells) and not self.is_verbatim:
            parsed = numbers.parse_plain(cells, decimal)
            self.is_verbatim, self.is_spoilt = parsed is None, parsed is None and bool(self.numbers)
            cells = cells if parsed is None else parsed
        if self.is_spoilt:
            self.numbers = array("d")
        elif cells.type == pa.float64():
            self.numbers.frombytes(cells.to_numpy(zero_copy_only=False).view(np.uint8))
        else:
            self.pieces.append(cells)

    def take(self) -> Cells:
        pieces, self.pieces = self.pieces, []
        if not pieces:
            return pa.array(np.frombuffer(self.numbers))
        return pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)


def read_whole(
    files: list[Path], request: Request, verbatim: Iterable[str], decimal: str | None, threads: int = 1
) -> RawTable:
    """`verbatim` columns keep their text, even where it looks like numbers."""
    with faults_of(files[0]):
        stream = open_stream(files, request)
        names = named(stream.names)
        refuse_repeats(names)
        as_spelt = set(match_names(verbatim, names).values())
        piles = [_Pile(at in as_spelt or name in stream.categories) for at, name in enumerate(names)]
        if threads > 1:
            stream = replace(stream, batches=_one_ahead(stream.batches))
        shown = _gather(stream, piles, decimal)
        if spoilt := [at for at, pile in enumerate(piles) if pile.is_spoilt]:
            for batch in open_stream(files, request).batches:
                for position in spoilt:
                    piles[position].pieces.append(batch[position])
    columns = {}
    for name, given_name, pile in zip(names, stream.names, piles, strict=True):
        cells = pile.take()
        if given_name or filled(as_text(cells) if is_text(cells) else cells).any():
            columns[name] = cells
    pa.default_memory_pool().release_unused()
    findings = list(stream.findings)
    if stream.is_laid_out and _ends_in_sums(columns.values()):
        columns = {name: cells[:-1] for name, cells in columns.items()}
        findings.append(Finding("", "layout", "Skipped the last row, which holds the sums of the others."))
    return RawTable(
        files[0], columns, stream.categories, stream.separator, stream.sheet, shown, tuple(findings)
    )


def _one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Parse the next batch on a second thread while this one is converted."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _gather(stream: Stream, piles: list[_Pile], decimal: str | None) -> Spelling:
    """Fill the piles, and return what the first rows show of the decimal mark."""
    shown = Spelling()
    rows = text_bytes = 0
    for batch in stream.batches:
        if not rows:
            shown = _mark_shown(batch)
            decimal = decimal or shown.otherwise(spelling.customary(stream.separator)).decimal
        for pile, cells in zip(piles, batch, strict=True):
            pile.add(cells, decimal)
        rows += len(batch[0])
        text_bytes += sum(cells.nbytes for pile, cells in zip(piles, batch, strict=True) if pile.is_verbatim)
        limits.check_shape(rows, len(batch))
        limits.check_bytes(text_bytes)
    if not rows:
        raise UserError("it has a header but no rows.")
    return shown


def _mark_shown(batch: Batch) -> Spelling:
    votes = np.zeros(4, np.int64)
    for cells in batch:
        sample = cells[:SAMPLE_ROWS]
        if is_text(sample) and any(numbers.mark_votes(sample)):
            votes += spelling.votes(sample, *kind_of(sample))
        if votes[:2].sum() >= ENOUGH_VOTES:
            break
    return Spelling(spelling.shown_by(votes).decimal)


def _ends_in_sums(columns: Iterable[Cells]) -> bool:
    """Whether most numbers of the last row, and at least two, add up the column above them."""
    sums = others = 0
    for cells in filter(is_number, columns):
        if (last := cells[-1].as_py()) and np.isfinite(last):
            above = cells[:-1].to_numpy(zero_copy_only=False)
            with np.errstate(invalid="ignore", over="ignore"):
                is_sum = np.count_nonzero(above) > 2 and abs(np.nansum(above) - last) <= 1e-4 * abs(last)
            sums, others = sums + bool(is_sum), others + (not is_sum)
            if others > sums + 10:
                break
    return bool(sums >= max(2, others))
