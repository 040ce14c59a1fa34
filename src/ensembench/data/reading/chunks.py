"""Files of rows that come after training, which may be saved another way than the training file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ensembench.data.cells import spelling
from ensembench.data.cells.spelling import Spelling
from ensembench.data.cells.text import Cells, is_text
from ensembench.data.columns import Column, kind_of, parse
from ensembench.data.reading.files import faults_of, named, open_stream
from ensembench.data.reading.stream import Request
from ensembench.data.schema import Schema, find_columns
from ensembench.errors import SettingError, UserError


def read_chunks(path: Path, schema: Schema) -> Iterator[pd.DataFrame]:
    """The schema's columns of a file, some thousand rows at a time, for `to_values`."""
    names = tuple(column.name for column in schema.columns)
    request = Request(
        names, usual_sheet=schema.sheet, encoding=schema.encoding, usual_separator=schema.separator
    )

    def batches() -> Iterator[dict[str, Cells]]:
        for batch in open_stream([path], request).batches:
            yield {name: batch[position] for name, position in positions.items()}

    try:
        with faults_of(path):
            stream = open_stream([path], request)
            positions = find_columns(schema.columns, named(stream.names))
            columns = respelt(schema.columns, batches(), stream.separator, schema.separator)
            rows = 0
            for batch in stream.batches:
                chunk = {column.name: _typed(column, batch[positions[column.name]]) for column in columns}
                index = pd.RangeIndex(rows, rows := rows + len(batch[0]))
                if len(index):
                    yield pd.DataFrame(chunk).set_axis(index)
            if not rows:
                raise UserError("it has a header but no rows.")
    except SettingError as error:
        raise UserError(error.message) from error


def respelt(
    columns: tuple[Column, ...],
    batches: Iterable[Mapping[str, Cells]],
    separator: str | None,
    training_separator: str | None,
    shown: Spelling | None = None,
) -> list[Column]:
    """The columns with a new file's spelling: what its cells show, else the training file's or the custom."""
    votes = {column.name: np.zeros(4, np.int64) for column in columns}
    in_file = shown or Spelling()
    for number, batch in enumerate(batches):
        if not number:
            columns = tuple(_with_unit(column, batch[column.name]) for column in columns)
        for column in columns:
            votes[column.name] += spelling.votes(batch[column.name], column.kind, column.unit)
        total = sum(votes.values(), np.zeros(4, np.int64))
        in_file = spelling.shown_by(total).otherwise(in_file)
        is_settled = {"number": total[:2].any(), "date": total[2:].any(), "category": True}
        if all(is_settled[column.kind] or not is_text(batch[column.name]) for column in columns):
            break

    def settled(column: Column) -> Spelling:
        usual = column.spelling if separator == training_separator else replace(column.spelling, decimal=None)
        own = spelling.shown_by(votes[column.name])
        return own.otherwise(in_file).otherwise(usual).otherwise(spelling.customary(separator))

    return [replace(column, spelling=settled(column)) for column in columns]


def _with_unit(column: Column, cells: Cells) -> Column:
    """A unit that the training file left unsaid is taken to be the same. Another unit is not read."""
    if column.kind != "number" or column.unit or not is_text(cells):
        return column
    return replace(column, unit=kind_of(cells)[1])


def _typed(column: Column, cells: Cells) -> pd.Series:
    """Numbers and dates parsed in this file's spelling. Unreadable cells stay, for `to_values` to report."""
    if column.kind == "category" or not is_text(cells):
        return pd.Series(pd.arrays.ArrowExtensionArray(cells))
    values, unread = parse(column, cells)
    series = pd.Series(values)
    if column.kind == "date":
        series = pd.Series(np.rint(values * 1e6).astype("datetime64[us]"))
    return series.astype(object).mask(unread, cells.to_pandas()) if unread.any() else series
