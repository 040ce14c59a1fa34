"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ensembench.data import limits
from ensembench.data.cells.arrays import TEXT
from ensembench.data.reading import margins
from ensembench.data.reading.stream import WINDOWS, Batch, ReadOptions, Stream, lines_of, open_text
from ensembench.data.table import Finding
from ensembench.errors import UserError

SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 1 << 20
BLOCK_CHARACTERS = 2 << 20
MOST_EXTENSIONS = 20
"""One brings a block to the end of a quoted cell, unless stray quotes, as in 5" pipe, mislead the count."""
_END = "\x03"
"""Fills a row after each block. If that row does not come back, the block ended within quotes."""

csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.LONGEST_LINE_BYTES))


def read(path: Path, encoding: str, options: ReadOptions) -> Stream:
    lines: list[str] = []
    with open_text(path, encoding) as file:
        for line in islice(lines_of(file), margins.HEAD_ROWS):
            lines.append(line)
            if sum(map(len, lines)) > HEAD_CHARACTERS:
                break
    separator = options.separator or _separator(lines, options)
    ends, rows = _head(lines, separator)
    header = margins.find_header(rows, options)
    if encoding == WINDOWS and options.encoding is None:
        message = (
            "The file is not Unicode, and was read as Windows-1252. If names look wrong, set `encoding`."
        )
        header.findings.append(Finding("", "encoding", message))
    is_padded = separator == " " or any(f'{separator} "' in line for line in lines)
    batches = _batches(path, encoding, separator, ends[header.body - 1], len(header.names), is_padded)
    records = margins.records(batches, header.names)
    return Stream(header.names, records, separator, is_laid_out=True, findings=header.findings)


def _head(lines: list[str], separator: str) -> tuple[list[int], list[list[str]]]:
    """The line that each row ends on, and the rows."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ends, rows = [], []
    for row in reader:
        limits.check_shape(0, 0 if separator == " " else len(row))
        ends.append(reader.line_num)
        rows.append(row[: limits.MOST_COLUMNS + 1])
    return ends, rows


def _separator(lines: list[str], options: ReadOptions) -> str:
    """The one that gives a header with the most expected names, and the most rows of its length."""
    if lines and (stated := re.match(r'(?i)"?sep=(.)', lines[0])):
        return stated[1]

    def fit(separator: str) -> tuple[int, bool, bool, int]:
        rows = _head(lines, separator)[1]
        header = margins.find_header(rows, options)
        width = len(header.names)
        return header.known, separator != " ", width > 1, sum(len(row) == width for row in rows)

    # A semicolon is tried even where there is none, for a single column with decimal commas.
    others = (mark for mark in SEPARATORS + (options.usual_separator or "") + " " if mark in "".join(lines))
    return max(dict.fromkeys([",", ";", *others]), key=fit)


def _batches(
    path: Path, encoding: str, separator: str, lines_before: int, width: int, is_padded: bool
) -> Iterator[Batch]:
    """Arrow gets a block at a time: its own streaming reader aborts the process if Python exits early."""
    size = max(BLOCK_CHARACTERS, 4096 * width)
    characters = 0
    with open_text(path, encoding) as file:
        lines = lines_of(file)
        for _ in range(lines_before):
            next(lines)
        while block := file.read(size):
            block += next(lines, "")
            limits.check_bytes(characters := characters + len(block))
            for _ in range(MOST_EXTENSIONS):
                block = _unpadded(block, separator) if is_padded else block
                batch = _parse(block, separator, width, lines_before)
                if batch is not None or not (rest := _rest_of_quote(lines)):
                    break
                block += rest
            if batch is None:
                ends = [0, *_head(block.rstrip().split("\n"), separator)[0]]
                line = lines_before + ends[-2] + 1
                raise UserError(f'the quote (") that opens on line {line:,} is never closed.')
            yield batch
            lines_before += block.count("\n")


def _unpadded(block: str, separator: str) -> str:
    """Arrow would keep the quotes of a cell that has a space before them."""
    padding = r"(?m)^ +| +(?= |$)" if separator == " " else f'(?<={re.escape(separator)}) +(?=")'
    return re.sub(padding, "", block)


def _rest_of_quote(lines: Iterator[str]) -> str:
    """The lines up to one that closes an open quote. Empty if none does within the limit."""
    rest, quotes, size = [], 0, 0
    for line in lines:
        rest.append(line)
        if (quotes := quotes + line.count('"')) % 2:
            return "".join(rest)
        if (size := size + len(line)) > limits.LONGEST_LINE_BYTES:
            break
    return ""


def _parse(block: str, separator: str, width: int, lines_before: int) -> Batch | None:
    """The block's rows, with short ones filled. None if it ends within quotes."""
    ragged: list[pyarrow.csv.InvalidRow] = []
    batch = parse_block(
        f"{block}\n{separator.join([_END] * width)}", [TEXT] * width, separator, ragged=ragged
    )
    if not len(batch[0]) or batch[0][-1].as_py() != _END:
        return None
    batch = [cells[:-1] for cells in batch]
    if not ragged:
        return batch
    rows = {}
    for row in ragged:
        limits.check_shape(0, row.actual_columns)
        if not row.text.strip() or row.text.startswith(("# ", "```")):
            continue
        cells = next(csv.reader([row.text], delimiter=separator))
        if any(map(str.strip, cells[width:])):
            line = lines_before + f"\n{block}".partition(f"\n{row.text}")[0].count("\n") + 1
            raise UserError(
                f"line {line:,} has {len(cells)} cells, but the header has {width}. Put quotes around a cell "
                f"that holds {separator!r}, name every column, or set `separator`."
            )
        rows[row.number] = [cell or None for cell in cells[:width]] + [None] * (width - len(cells))
    numbers = np.arange(1, len(batch[0]) + len(ragged) + 1)
    order = np.argsort([*np.setdiff1d(numbers, [row.number for row in ragged]), *rows])
    return [
        pa.concat_arrays([cells, pa.array([row[at] for row in rows.values()], TEXT)]).take(order)
        for at, cells in enumerate(batch)
    ]


def parse_block(
    block: str,
    types: Sequence[pa.DataType],
    separator: str,
    blanks: Sequence[str] = ("",),
    ragged: list[pyarrow.csv.InvalidRow] | None = None,
) -> Batch:
    """Rows of another length go into `ragged`, or are an error without it."""

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if ragged is None:
            return "error"
        ragged.append(row)
        return "skip"

    names = [str(number) for number in range(len(types))]
    content = pa.BufferOutputStream()
    content.write(block.encode())
    table = pyarrow.csv.read_csv(
        content.getvalue(),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=4 * len(block) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values='"' in block, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=blanks,
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return [own.chunk(0) if own.num_chunks == 1 else own.combine_chunks() for own in table.columns]
