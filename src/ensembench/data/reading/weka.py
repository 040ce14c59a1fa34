"""ARFF, the format of Weka and OpenML."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import arff
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.config.wording import one_line
from ensembench.data import limits
from ensembench.data.cells.text import TEXT
from ensembench.data.reading.decoding import text_of
from ensembench.data.reading.delimited import parse_block
from ensembench.data.reading.stream import Batch, Stream, batch_rows
from ensembench.errors import UserError

LONGEST_PREAMBLE = 10_000
_UNREADABLE_TYPE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(date|integer)\b.*""")
_NEEDS_TOKENISING = "'\"{}% \t"
Attributes = list[tuple[str, Any]]
"""Each name with its type, or with the list of its categories."""


def is_arff(path: Path, encoding: str) -> bool:
    with text_of(path, encoding) as file:
        lines = islice(iter(lambda: file.readline(limits.LONGEST_LINE_BYTES), ""), LONGEST_PREAMBLE)
        first = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    return first.lower().startswith("@relation")


def read(path: Path, encoding: str) -> Stream:
    with text_of(path, encoding) as file:
        attributes: Attributes = arff.load(_header(file))["attributes"]
    types = [pa.float64() if kind in ("NUMERIC", "REAL") else TEXT for _, kind in attributes]

    def batches() -> Iterator[Batch]:
        with text_of(path, encoding) as file:
            header, lines_before = _header(file), 0
            while lines := list(islice(file, batch_rows(len(types)))):
                if batch := _plain("".join(lines), attributes, types):
                    yield batch
                elif rows := _tokenised(header + lines, lines_before):
                    yield list(map(pa.array, zip(*rows, strict=True), types))
                lines_before += len(lines)

    nominal = frozenset(name for name, kind in attributes if isinstance(kind, list))
    return Stream([name for name, _ in attributes], batches(), categories=nominal)


def _header(file: TextIO) -> list[str]:
    """liac-arff knows no dates, cuts the fractions off a column declared integer, and trips over tabs."""
    lines = []
    for line in file:
        lines.append(_UNREADABLE_TYPE.sub(_readable_type, line.replace("\t", " ")))
        if line.lstrip().lower().startswith("@data"):
            return lines
    raise UserError("it has no `@data` line between its attributes and its rows.")


def _readable_type(declaration: re.Match[str]) -> str:
    return declaration[1] + ("string" if declaration[2].lower() == "date" else "numeric")


def _plain(block: str, attributes: Attributes, types: list[pa.DataType]) -> Batch | None:
    """Rows that are plain CSV as well, by Arrow, which is many times faster. None for any others."""
    if any(mark in block for mark in _NEEDS_TOKENISING):
        return None
    batch = parse_block(block, types, ",", blanks=("", "?"))
    if batch is None or not len(batch[0]):
        return None
    declared = (
        set(pc.unique(cells.drop_null()).to_pylist()) <= set(kind)
        for cells, (_, kind) in zip(batch, attributes, strict=True)
        if isinstance(kind, list)
    )
    return batch if all(declared) else None


def _tokenised(lines: list[str], lines_skipped: int) -> list[list[Any]]:
    try:
        return arff.load(lines)["data"]
    except arff.ArffException as error:
        # Not `str(error)`, which takes a % in the row for a placeholder.
        cause = error.message.replace("line %d", f"line {error.line + lines_skipped}")
        raise ValueError(one_line(cause, 300)) from error
