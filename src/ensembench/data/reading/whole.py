"""Reading a whole file into columns, without holding numbers as text."""

from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from ensembench.data import limits
from ensembench.data.cells import numbers, spelling
from ensembench.data.cells.arrays import Cells, as_text, filled, is_string, matches, simplified
from ensembench.data.cells.labels import match_names
from ensembench.data.cells.spelling import Spelling
from ensembench.data.column_kinds import kind_of
from ensembench.data.containers import refuse_repeats
from ensembench.data.reading import margins, weka
from ensembench.data.reading.formats import faults_of, named, open_stream
from ensembench.data.reading.stream import Batch, ReadOptions, Stream
from ensembench.data.table import Finding
from ensembench.errors import UserError
from ensembench.store.arrays import Array

SAMPLE_ROWS = 200
ENOUGH_VOTES = 100


@dataclass(frozen=True)
class RawTable:
    path: Path
    columns: dict[str, Cells]
    """Later steps take the columns out as they convert them, so that the table is not held twice."""
    rows: Array
    """Each row's position among the file's records, some of which may have been empty."""
    categories: frozenset[str]
    types: dict[str, pa.DataType]
    separator: str | None
    sheet: str | None
    spelling: Spelling
    """What the first rows show of the decimal mark, as their text is not kept."""
    findings: tuple[Finding, ...]


@dataclass
class _ColumnBuilder:
    """One column as it is read."""

    is_verbatim: bool
    numbers: array = field(default_factory=lambda: array("d"))
    """Grows in place, where pieces would be held twice when they are joined."""
    pieces: list[Cells] = field(default_factory=list)
    needs_rereading: bool = False
    """Whether text turned up after bare numbers, whose spelling is gone, so that it must be read again."""

    def add(self, cells: Cells, decimal: str | None) -> None:
        if self.needs_rereading:
            return
        if is_string(cells) and not self.is_verbatim:
            parsed = numbers.parse_plain(cells, decimal)
            parsed = None if parsed is None or _may_be_codes(cells, parsed) else parsed
            self.is_verbatim, self.needs_rereading = parsed is None, parsed is None and bool(self.numbers)
            cells = cells if parsed is None else parsed
        if self.needs_rereading:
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


def _may_be_codes(text: Cells, parsed: Cells) -> bool:
    """Whether some whole numbers have leading zeros, or more digits than a float holds."""
    rows = np.arange(0, len(text), 1 + len(text) // SAMPLE_ROWS)
    values = parsed.to_numpy(zero_copy_only=False)[rows]
    whole = rows[values == np.floor(values)]
    return len(whole) > len(rows) / 20 and bool(matches(text.take(whole), r"^(0\d|\d{16,}$)").any())


def read_whole(
    source: Path | tuple[Path, Path],
    options: ReadOptions,
    verbatim: Iterable[str],
    decimal: str | None,
    threads: int = 1,
) -> RawTable:
    """`verbatim` columns keep their text, even where it looks like numbers."""
    path = source[0] if isinstance(source, tuple) else source
    with faults_of(path):
        stream = open_stream(source, options)
        names = named(stream.names)
        refuse_repeats(names)
        as_spelt = {
            *stream.types,
            *stream.categories,
            *(names[at] for at in match_names(verbatim, names).values()),
        }
        builders = [_ColumnBuilder(name in as_spelt) for name in names]
        is_empty: list[Array] = []
        batches = _data_rows(stream, is_empty)
        shown, count = _gather(_one_ahead(batches) if threads > 1 else batches, stream, builders, decimal)
        if again := [at for at, builder in enumerate(builders) if builder.needs_rereading]:
            for batch in _data_rows(open_stream(source, options), []):
                for position in again:
                    builders[position].pieces.append(batch[position])
    columns = {}
    for name, given_name, builder in zip(names, stream.names, builders, strict=True):
        cells = builder.take()
        if given_name or filled(as_text(cells) if is_string(cells) else cells).any():
            columns[name] = cells
    if weka.WEIGHT in columns and columns[weka.WEIGHT].unique().to_pylist() == [1]:
        del columns[weka.WEIGHT]
    pa.default_memory_pool().release_unused()
    findings = list(stream.findings)
    if stream.is_laid_out and margins.ends_in_sums(columns.values()):
        columns, count = {name: cells[:-1] for name, cells in columns.items()}, count - 1
        findings.append(Finding("", "layout", "Skipped the last row, which holds the sums of the others."))
    rows = np.flatnonzero(~np.concatenate(is_empty))[:count] if is_empty else np.arange(count)
    return RawTable(
        path,
        columns,
        rows,
        stream.categories,
        stream.types,
        stream.separator,
        stream.sheet,
        shown,
        tuple(findings),
    )


def _data_rows(stream: Stream, is_empty: list[Array]) -> Iterator[Batch]:
    """The stream's batches without empty rows, which are noted in `is_empty`, and without a footer."""
    if not stream.is_laid_out:
        return (list(map(simplified, batch)) for batch in stream.batches)

    def without_empty(batch: Batch) -> Batch:
        is_empty.append(empty := margins.are_empty(batch))
        return [cells.filter(~empty) for cells in batch] if empty.any() else batch

    return margins.without_footer(map(without_empty, stream.batches), stream.findings)


def _one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Parse the next batch on a second thread while this one is converted."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _gather(
    batches: Iterable[Batch], stream: Stream, builders: list[_ColumnBuilder], decimal: str | None
) -> tuple[Spelling, int]:
    """Fill the builders. Returns what the first rows show of the decimal mark, and the count of rows."""
    shown = Spelling()
    rows = text_bytes = 0
    for batch in batches:
        if not rows:
            shown = _mark_shown(batch)
            decimal = decimal or shown.otherwise(spelling.customary(stream.separator)).decimal
        for builder, cells in zip(builders, batch, strict=True):
            builder.add(cells, decimal)
        rows += len(batch[0])
        text_bytes += sum(
            cells.nbytes for builder, cells in zip(builders, batch, strict=True) if builder.is_verbatim
        )
        limits.check_shape(rows, len(batch))
        limits.check_bytes(text_bytes)
    if not rows:
        raise UserError("it has a header but no rows.")
    return shown, rows


def _mark_shown(batch: Batch) -> Spelling:
    votes = np.zeros(4, np.int64)
    for cells in batch:
        sample = cells[:SAMPLE_ROWS]
        if is_string(sample) and any(numbers.mark_votes(sample)):
            votes += spelling.votes(sample, *kind_of(sample))
        if votes[:2].sum() >= ENOUGH_VOTES:
            break
    return Spelling(spelling.shown_by(votes).decimal)
