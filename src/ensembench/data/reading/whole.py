"""Reading a whole file into columns, without holding numbers as text."""

from collections.abc import Iterable
from dataclasses import dataclass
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


def read_whole(files: list[Path], request: Request, verbatim: Iterable[str], decimal: str | None) -> RawTable:
    """`verbatim` columns keep their text, even where it looks like numbers."""
    with faults_of(files[0]):
        stream = open_stream(files, request)
        names = named(stream.names)
        refuse_repeats(names)
        kept_as_text = set(match_names(verbatim, names).values())
        kept_as_text |= {at for at, name in enumerate(names) if name in stream.categories}
        chunks, shown, late_text = _gather(stream, kept_as_text, decimal)
        if late_text:
            for batch in open_stream(files, request).batches:
                for position in late_text:
                    chunks[position].append(batch[position])
        if not chunks or not sum(map(len, chunks[0])):
            raise UserError("it has a header but no rows.")
    columns = {}
    for name, given_name, pieces in zip(names, stream.names, chunks, strict=True):
        cells = pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)
        pieces.clear()
        if given_name or filled(as_text(cells)).any():
            columns[name] = cells
    findings = list(stream.findings)
    if stream.is_laid_out and _ends_in_sums(columns.values()):
        columns = {name: cells[:-1] for name, cells in columns.items()}
        findings.append(Finding("", "layout", "Skipped the last row, which holds the sums of the others."))
    return RawTable(
        files[0], columns, stream.categories, stream.separator, stream.sheet, shown, tuple(findings)
    )


def _gather(
    stream: Stream, kept_as_text: set[int], decimal: str | None
) -> tuple[list[list[Cells]], Spelling, set[int]]:
    """Each column's pieces; the mark shown; the columns that began as bare numbers and must be read again."""
    chunks: list[list[Cells]] = [[] for _ in stream.names]
    shown, late_text = Spelling(), set()
    rows = text_bytes = 0
    for batch in stream.batches:
        if not rows:
            shown = _mark_shown(batch)
            decimal = decimal or shown.otherwise(spelling.customary(stream.separator)).decimal
        for position, cells in enumerate(batch):
            if is_text(cells) and position not in kept_as_text:
                parsed = numbers.parse_plain(cells, decimal)
                if parsed is None:
                    kept_as_text.add(position)
                    if chunks[position]:
                        late_text.add(position)
                        chunks[position].clear()
                else:
                    cells = parsed
            if position not in late_text:
                chunks[position].append(cells)
                text_bytes += cells.nbytes if is_text(cells) else 0
        rows += len(batch[0])
        limits.check_shape(rows, len(batch))
        limits.check_bytes(text_bytes)
    return chunks, shown, late_text


def _mark_shown(batch: Batch) -> Spelling:
    votes = np.zeros(4, np.int64)
    for cells in batch:
        sample = cells[:SAMPLE_ROWS]
        if is_text(sample) and sum(numbers.mark_votes(sample)):
            votes += spelling.votes(sample, *kind_of(sample))
        if votes[:2].sum() >= ENOUGH_VOTES:
            break
    return Spelling(spelling.shown_by(votes).decimal)


def _ends_in_sums(columns: Iterable[Cells]) -> bool:
    """Whether most numbers of the last row, and at least two, add up the column above them."""
    sums = others = 0
    for cells in filter(is_number, columns):
        if last := cells[-1].as_py():
            above = cells[:-1].to_numpy(zero_copy_only=False)
            with np.errstate(invalid="ignore", over="ignore"):
                is_sum = np.count_nonzero(above) > 2 and abs(np.nansum(above) - last) <= 1e-4 * abs(last)
            sums, others = sums + is_sum, others + (not is_sum)
            if others > sums + 10:
                break
    return bool(sums >= max(2, others))
