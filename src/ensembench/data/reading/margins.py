"""Finding the table among what people put around it: titles, units, gaps and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.config.wording import counted
from ensembench.data.cells.arrays import TEXT, Cells, as_text, filled, flags, is_number, without_markers
from ensembench.data.cells.labels import loose_key
from ensembench.data.reading.stream import Batch, ReadOptions, batch_rows
from ensembench.data.table import Finding
from ensembench.errors import UserError
from ensembench.store.arrays import Array

HEAD_ROWS = 100
LONGEST_FOOTER = 10
_NUMERIC = re.compile(r"(?i)[\W_]*(\d[\d\W_]*(e[-+]?\d+)?|inf|infinity)")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale|totaal|итого|合計|合计|总计):?")
_UNIT = re.compile(
    r"(?i)[(\[].+[)\]]|[-%$€£¥]|°[CF]?|([kcmµ]?[mgl]|k?Wh?|h|s|min|years?|days?|pieces|pcs|EUR|USD|GBP)[²³23]?(/\w+)?"
)


@dataclass(frozen=True)
class Header:
    names: list[str]
    body: int
    """The position of the first row below the header and its units."""
    known: int
    """How many of the expected names it has."""
    findings: list[Finding]


def find_header(head: Sequence[Sequence[str]], options: ReadOptions) -> Header:
    """The first full row with the most expected names, else the first row as full as the table's rows."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(head) if any(map(str.strip, row))}
    if not rows:
        raise UserError("it is empty.")
    sizes = {at: sum(map(bool, row)) for at, row in rows.items()}
    usual = max(Counter(sizes.values()).items(), key=lambda item: (item[1], item[0]))[0]
    keys = set(map(loose_key, options.names))
    # A header may leave an index column unnamed; a line of prose is never one for several columns.
    full = [at for at in rows if sizes[at] >= max(usual - 1, min(usual, 2))]
    known = {at: _count_names(rows, at, keys, is_first=at == full[0]) for at in _wordy(rows, full)}
    if any(known.values()):
        position = max(known, key=lambda at: (known[at], sizes[at] >= usual, rows[at][0][:2] != "# "))
    else:
        position = next(at for at in full if sizes[at] >= usual or not rows[at][0])
    findings = []
    if above := sum(at < position for at in rows):
        findings.append(_skipped(f"{counted(above, 'line')} above the header"))
    body = position + 1
    below = [at for at in rows if at > position]
    if below and _is_units(rows[below[0]], [rows[at] for at in below[1:21]], options.keeps_every_record):
        body = below[0] + 1
        findings.append(_skipped("the row of units below the header"))
    return Header(rows[position], body, known.get(position, 0), findings)


def _wordy(rows: dict[int, list[str]], positions: list[int]) -> list[int]:
    """Rows that can be the header: the first few, and later ones that have no number."""
    return positions[:3] + [at for at in positions[3:] if not any(map(_NUMERIC.fullmatch, rows[at]))]


def _count_names(rows: dict[int, list[str]], position: int, keys: set[str], is_first: bool) -> int:
    """How many expected names a row has. A word that recurs in its column is a label, not a name."""
    row = rows[position]
    found = {key: at for at, cell in enumerate(row) if cell and (key := loose_key(cell)) in keys}
    if is_first:
        return len(found)
    # Once above is allowed for, as a title or an export's details may name the column.
    above = [other for at, other in rows.items() if at < position]
    below = [other for at, other in rows.items() if at > position]
    return sum(
        _occurrences(row[at], at, above) <= 1 and not _occurrences(row[at], at, below)
        for at in found.values()
    )


def _occurrences(cell: str, column: int, rows: list[list[str]]) -> int:
    return sum(row[column : column + 1] == [cell] for row in rows)


def _is_units(row: list[str], later: list[list[str]], must_be_sure: bool) -> bool:
    """Whether the row has no number, and words of its own where the rows below have numbers."""
    if not later or any(map(_NUMERIC.fullmatch, row)):
        return False
    if must_be_sure and not all(map(_UNIT.fullmatch, filter(None, row))):
        return False
    over_numbers = []
    for at, cell in enumerate(row):
        column = [other[at] for other in later if at < len(other) and other[at]]
        if sum(bool(_NUMERIC.fullmatch(other)) for other in column) > len(column) / 2:
            over_numbers.append(cell)
        elif cell in column or (cell and must_be_sure):
            return False
    return bool(filled(without_markers(pa.array(over_numbers, TEXT))).any())


def _skipped(what: str) -> Finding:
    return Finding("", "layout", f"Skipped {what}.")


def records(batches: Iterable[Batch], names: list[str]) -> Iterator[Batch]:
    """Without repeats of the header, and without the empty rows at the very end."""
    empty = 0
    for batch in batches:
        if (is_header := _rows_equal_to(batch, names)).any():
            batch = [cells.filter(~is_header) for cells in batch]
        rows = len(batch[0])
        end = rows - int(np.argmin(np.append(are_empty(batch)[::-1], False)))
        while end and empty:
            count = min(empty, batch_rows(len(batch)))
            yield [pa.nulls(count, cells.type) for cells in batch]
            empty -= count
        empty += rows - end
        if end:
            yield [cells[:end] for cells in batch] if end < rows else batch


def are_empty(batch: Batch) -> Array:
    return _rows_equal_to(batch, [None] * len(batch))


def without_footer(batches: Iterable[Batch], findings: list[Finding]) -> Iterator[Batch]:
    """Without the totals and notes at the end."""
    last: Batch | None = None
    for batch in batches:
        if last is not None and len(batch[0]) <= LONGEST_FOOTER:
            batch = [pa.concat_arrays(pair) for pair in zip(last, batch, strict=True)]
        elif last is not None:
            yield last
        last = batch
    if last is not None:
        for _ in range(min(LONGEST_FOOTER, len(last[0]) - 2)):
            if not (what := last_row_remark(last)):
                break
            findings.append(_skipped(f"{what} below the table"))
            last = [cells[:-1] for cells in last]
        yield last


def _rows_equal_to(batch: Batch, row: Sequence[str | None]) -> Array:
    equal = np.ones(len(batch[0]), bool)
    for cells, wanted in zip(batch, row, strict=True):
        text = as_text(cells.filter(equal))
        equal[equal] = flags(pc.equal(text, wanted)) if wanted else ~filled(text)
        if not equal.any():
            break
    return equal


def last_row_remark(batch: Batch) -> str | None:
    """What the last row looks like, if not like data."""
    row = [cells[-1].as_py() for cells in batch]
    row = [None if cell is None else str(cell).strip() for cell in row]
    words = [
        (cells, cell) for cells, cell in zip(batch, row, strict=True) if cell and not _NUMERIC.fullmatch(cell)
    ]
    if len(words) != 1 or not _occurs_once(*words[0]):
        return None
    if _TOTAL.fullmatch(words[0][1]):
        return "a row of totals"
    is_prose = re.search(r": |^\*|( \S+){3}", words[0][1])
    return "a note" if is_prose and len(row) > 2 and not any(row[1:]) else None


def ends_in_sums(columns: Iterable[Cells]) -> bool:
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


def _occurs_once(cells: Cells, cell: str) -> bool:
    return bool(flags(pc.equal(as_text(cells), cell)).sum() == 1)
