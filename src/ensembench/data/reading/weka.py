"""ARFF, the format of Weka and OpenML."""

import contextlib
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import arff
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.config.wording import one_line
from ensembench.data import limits
from ensembench.data.cells.arrays import TEXT
from ensembench.data.reading.delimited import parse_block
from ensembench.data.reading.stream import Batch, Stream, batch_rows, lines_of, open_text
from ensembench.errors import UserError

WEIGHT = "instance weight"
"""The column that holds what rows give in braces at their end."""
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_GAP_OR_COMMENT = re.compile(rf"({_QUOTED})|(\s*%.*)|[ \t]*,[ \t]*|\t[ \t]*")
_ATTRIBUTE = re.compile(rf"""(?i)(@attribute\s+(?:{_QUOTED}|\S+)\s+)(date|integer)\b\s*["']?(.*?)["']?$""")
_WEIGHT = re.compile(r"(?<=\S)[, ]\s*\{\s*([\d.eE+-]+)\s*\}$")
_NEEDS_TOKENISING = "'\"{}% \t"
_JAVA_FIELD = re.compile(r"\\?'([^']*?)\\?'|([A-Za-z])\2*")
_STRFTIME = {
    **{"yy": "%y", "y": "%Y", "MMM": "%b", "MMMM": "%B", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A"},
    **{"E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z"},
}
Attributes = list[tuple[str, Any]]
"""Each name with its type, or with the list of its categories."""


def read(path: Path, encoding: str) -> Stream:
    with open_text(path, encoding) as file:
        header, patterns = _header(lines_of(file))
    attributes: Attributes = arff.load(header)["attributes"]
    types = [pa.float64() if kind in ("NUMERIC", "REAL") else TEXT for _, kind in attributes]

    def batches() -> Iterator[Batch]:
        with open_text(path, encoding) as file:
            rest, lines_before = islice(lines_of(file), len(header), None), 0
            for lines in _blocks(rest, batch_rows(len(types))):
                batch = _plain(lines, attributes, types) or _tokenised(header, lines, lines_before, types)
                yield [_dated(own, patterns[at]) if at in patterns else own for at, own in enumerate(batch)]
                lines_before += len(lines)

    nominal = frozenset(name for name, kind in attributes if isinstance(kind, list))
    strings = {name: TEXT for name, kind in attributes if kind == "STRING"}
    return Stream([*(name for name, _ in attributes), WEIGHT], batches(), categories=nominal, types=strings)


def _blocks(lines: Iterator[str], most: int) -> Iterator[list[str]]:
    block, size, total = [], 0, 0
    for line in lines:
        block.append(line)
        if (size := size + len(line)) > limits.LONGEST_LINE_BYTES or len(block) == most:
            limits.check_bytes(total := total + size)
            yield block
            block, size = [], 0
    yield block


def _tidied(line: str, gap: str) -> str:
    """liac-arff knows neither tabs between cells nor a comment after them."""

    def replacement(found: re.Match[str]) -> str:
        return found[1] or ("" if found[2] else "," if "," in found[0] else gap)

    return _GAP_OR_COMMENT.sub(replacement, line.strip()) if "\t" in line or "%" in line else line.strip()


def _header(lines: Iterator[str]) -> tuple[list[str], dict[int, str]]:
    """The header as liac-arff can read it, and each date's pattern by the position of its column."""
    header, patterns, columns = [], {}, 0
    for line in islice(lines, 4 * limits.MOST_COLUMNS):
        line = _tidied(line, " ")
        # liac-arff knows no dates, and cuts the fractions off a column that is declared integer.
        if declared := _ATTRIBUTE.match(line):
            is_date = declared[2].lower() == "date"
            line = declared[1] + ("string" if is_date else "numeric")
            if is_date and declared[3]:
                patterns[columns] = declared[3]
        header.append(line)
        limits.check_shape(0, columns := columns + line.lower().startswith("@attribute"))
        if line.lower().startswith("@data"):
            return header, patterns
    raise UserError("it has no `@data` line between its attributes and its rows.")


def _plain(lines: list[str], attributes: Attributes, types: list[pa.DataType]) -> Batch | None:
    """Rows that are plain CSV as well, by Arrow, which is many times faster. None for any others."""
    block = "".join(lines)
    if not any(mark in block for mark in _NEEDS_TOKENISING):
        with contextlib.suppress(pa.ArrowInvalid):
            batch = parse_block(block, types, ",", blanks=("", "?"))
            if all(
                set(pc.unique(cells.drop_null()).to_pylist()) <= set(kind)
                for cells, (_, kind) in zip(batch, attributes, strict=True)
                if isinstance(kind, list)
            ):
                return [*batch, pa.repeat(1.0, len(batch[0]))]
    return None


def _tokenised(header: list[str], lines: list[str], lines_before: int, types: list[pa.DataType]) -> Batch:
    lines = [_tidied(line, " " if line.lstrip().startswith("{") else ",") for line in lines]
    found = [_WEIGHT.search(line) if line.endswith("}") else None for line in lines]
    weights = [float(own[1]) if own else 1.0 for own, line in zip(found, lines, strict=True) if line]
    lines = [line[: own.start()] if own else line for own, line in zip(found, lines, strict=True)]
    try:
        rows = arff.load(header + lines)["data"]
    except arff.ArffException as error:
        # Not `str(error)`, which takes a % in the row for a placeholder.
        cause = error.message.replace("line %d", f"line {error.line + lines_before}")
        raise ValueError(one_line(cause, 300)) from error
    columns = [pa.array([row[at] for row in rows], kind) for at, kind in enumerate(types)]
    return [*columns, pa.array(weights, pa.float64())]


def _dated(cells: pa.Array, pattern: str) -> pa.Array:
    """Dates by their declared pattern, which is in the letters of Java's SimpleDateFormat."""

    def translated(found: re.Match[str]) -> str:
        return found[1] or _STRFTIME.get(found[0]) or _STRFTIME.get(found[2], found[0])

    layout = _JAVA_FIELD.sub(translated, pattern)
    moments = pd.to_datetime(cells.to_pandas(), format=layout, errors="coerce", utc="%z" in layout)
    if len(unfit := cells.filter(moments.isna().to_numpy()).drop_null()):
        raise UserError(f"the date {unfit[0].as_py()!r} does not fit its declared pattern {pattern!r}.")
    # Two digits of a year are left for the whole column to place in a century.
    if "%y" in layout and "%z" not in layout:
        return pa.array(moments.dt.strftime("%d %b %y %H:%M:%S"), TEXT)
    return pa.array(moments.dt.as_unit("us"))
