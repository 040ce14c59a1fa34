"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from inspect import GEN_CLOSED, getgeneratorstate
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.csv

from ensembench.data import limits
from ensembench.data.cells.text import TEXT
from ensembench.data.reading import layout
from ensembench.data.reading.decoding import WINDOWS, text_of
from ensembench.data.reading.stream import Batch, Request, Stream, batch_rows
from ensembench.data.table import Finding
from ensembench.errors import UserError

SEPARATORS = ",;\t|"
DIALECT_SAMPLE_CHARACTERS = 20_000
BLOCK_CHARACTERS = 2 << 20
MOST_LINES_IN_CELL = 1000

csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE_BYTES))


@dataclass(frozen=True)
class _Body:
    path: Path
    encoding: str
    separator: str
    skipped_lines: int
    width: int


def read(path: Path, encoding: str, request: Request) -> Stream:
    with text_of(path, encoding) as file:
        lines = list(islice(_lines(file), layout.HEAD_ROWS))
    separator = request.separator or _separator(lines, request)
    with text_of(path, encoding) as file:
        head = list(islice(_records(file, separator), layout.HEAD_ROWS))
    header = layout.find_header([row for _, row in head], request.names)
    limits.check_shape(0, len(header.names))
    findings = header.findings
    if encoding == WINDOWS and request.encoding is None:
        message = (
            "The file is not Unicode, and was read as Windows-1252. If names look wrong, set `encoding`."
        )
        findings.append(Finding("", "encoding", message))
    body = _Body(path, encoding, separator, head[header.body - 1][0], len(header.names))
    # Arrow would keep the quotes of a cell that has a space before them.
    is_padded = separator == " " or any(f'{separator} "' in line for line in lines)
    batches = layout.data_rows(_forgiving(body, 0) if is_padded else _quick(body), header.names, findings)
    return Stream(header.names, batches, separator, is_laid_out=True, findings=findings)


def _separator(lines: list[str], request: Request) -> str:
    if lines and lines[0].lstrip('"').lower().startswith("sep="):
        return lines[0].lstrip('"')[4]
    marks = dict.fromkeys(SEPARATORS + (request.usual_separator or ""))
    candidates = [mark for mark in marks if 2 * sum(mark in line for line in lines) > _count_filled(lines)]
    if len(candidates) > 1:
        known = {mark: _known_names(lines, mark, request) for mark in candidates}
        candidates = [mark for mark in candidates if known[mark] == max(known.values())]
    if candidates == [","] and _is_one_column(lines):
        return ";"
    if not candidates:
        return max(", ", key=lambda mark: _known_names(lines, mark, request))
    if len(candidates) == 1:
        return candidates[0]
    sample = "".join(lines[: max(3, DIALECT_SAMPLE_CHARACTERS // max(map(len, lines)))])
    import clevercsv  # Here, since it is slow to import and few files leave a choice.

    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    return str(dialect.delimiter) if dialect and dialect.delimiter else candidates[0]


def _is_one_column(lines: list[str]) -> bool:
    """Whether the commas are decimal marks: a name without one, above nothing but numbers."""
    return "," not in lines[0] and all(re.fullmatch(r"[-+]?\d*(,\d+)?\s*", line) for line in lines[1:])


def _count_filled(lines: list[str]) -> int:
    return sum(bool(line.strip()) for line in lines)


def _known_names(lines: list[str], separator: str, request: Request) -> int:
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return layout.find_header(rows, request.names).known


def _lines(file: TextIO) -> Generator[str, None, None]:
    while line := file.readline(limits.LONGEST_LINE_BYTES):
        limits.check_line(len(line))
        yield line


def _records(file: TextIO, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line that it ends on."""
    lines = _lines(file)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        # The reader runs into the file's end within a row only if that row has an open quote.
        if getgeneratorstate(lines) == GEN_CLOSED:
            start = reader.line_num - max(len(row[-1].splitlines()) - 1, 0)
            raise UserError(f'the quote (") that opens on line {start:,} is never closed.')
        yield reader.line_num, row


def _quick(body: _Body) -> Iterator[Batch]:
    """Arrow's parser, for as long as quotes pair up and every row has the header's length.

    It is given one block at a time: its own streaming reader reads ahead on a thread, which aborts
    the process if Python exits before the file's end.
    """
    size = max(BLOCK_CHARACTERS, 4096 * body.width)
    rows = 0
    with text_of(body.path, body.encoding) as file:
        lines = _lines(file)
        for _ in range(body.skipped_lines):
            next(lines)
        while block := file.read(size):
            block = _completed(block, lines)
            batch = parse_block(block, [TEXT] * body.width, body.separator) if block else None
            if batch is None:
                yield from _forgiving(body, rows)
                return
            rows += len(batch[0])
            yield batch


def _completed(block: str, lines: Iterator[str]) -> str:
    """The block with the rest of its last row. Empty if a quote stays open."""
    quotes = block.count('"') if '"' in block else 0
    rest = []
    for line in islice(lines, MOST_LINES_IN_CELL):
        rest.append(line)
        quotes += line.count('"')
        if quotes % 2 == 0:
            break
    return "" if quotes % 2 else "".join([block, *rest])


def parse_block(
    block: str, types: Sequence[pa.DataType], separator: str, blanks: Sequence[str] = ("",)
) -> Batch | None:
    """None where a row does not fit the types."""
    names = [str(number) for number in range(len(types))]
    content = pa.BufferOutputStream()
    content.write(block.encode())
    try:
        table = pyarrow.csv.read_csv(
            content.getvalue(),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=4 * len(block) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in block),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)),
                null_values=blanks,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
    ]


def _forgiving(body: _Body, rows_read: int) -> Iterator[Batch]:
    """Python's parser, which can fill short rows and name the line of a fault."""
    with text_of(body.path, body.encoding) as file:
        records = (record for record in _records(file, body.separator) if record[0] > body.skipped_lines)
        unread = islice((record for record in records if record[1]), rows_read, None)
        rows = (_fitted(row, line, body) for line, row in unread)
        while chunk := list(islice(rows, batch_rows(body.width))):
            yield [pa.array([cell or None for cell in column], TEXT) for column in zip(*chunk, strict=True)]


def _fitted(row: list[str], line: int, body: _Body) -> list[str]:
    if len(row) != body.width and row[0].startswith(("# ", "```")):
        return [""] * body.width
    if any(cell.strip() for cell in row[body.width :]):
        raise UserError(
            f"line {line:,} has {len(row)} cells, but the header has {body.width}. Put quotes around a cell "
            f"that holds {body.separator!r}, name every column, or set `separator`."
        )
    return row[: body.width] + [""] * (body.width - len(row))
