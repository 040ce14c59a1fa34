"""Files of rows that come after training, which may be saved another way than the training file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from ensembench.data.cells import durations, numbers, spelling
from ensembench.data.cells.arrays import Cells, is_string, simplified
from ensembench.data.cells.labels import match_names
from ensembench.data.cells.spelling import Spelling
from ensembench.data.column_kinds import kind_of
from ensembench.data.columns import Column
from ensembench.data.reading import margins
from ensembench.data.reading.formats import faults_of, named, open_stream
from ensembench.data.reading.stream import ReadOptions
from ensembench.data.schema import Schema, find_columns, from_cells
from ensembench.data.table import Columns, Finding
from ensembench.errors import SettingError, UserError, suggest

ROW = "row"


@dataclass(frozen=True)
class Chunk:
    """Some thousand records, one row each."""

    columns: Columns
    findings: tuple[Finding, ...]
    carried: pa.Table
    """The identifier columns, or else the records' numbers from 0, then the columns asked for."""
    cells: dict[str, Cells]
    """The schema's columns as the file has them."""


def options_for(schema: Schema) -> ReadOptions:
    return ReadOptions(
        tuple(column.name for column in schema.columns),
        usual_sheet=schema.sheet,
        usual_encoding=schema.encoding,
        usual_separator=schema.separator,
    )


def read_new_rows(path: Path, schema: Schema, keep: Sequence[str] = ()) -> Iterator[Chunk]:
    """Every record of a file. Only empty lines, and empty rows at the very end, are no records."""
    options = replace(options_for(schema), keeps_every_record=True)

    def cells_of(batch: list[pa.Array]) -> dict[str, Cells]:
        return {name: simplified(batch[at]) for name, at in positions.items()}

    try:
        with faults_of(path):
            stream = open_stream(path, options)
            names = named(stream.names)
            positions, carried = find_columns(schema.columns, names), _carried(schema, names, keep)
            batches = map(cells_of, stream.batches)
            columns = respelt(schema.columns, batches, stream.separator, schema.separator)
            stream, rows = open_stream(path, options), 0
            for batch, following in pairwise(chain((own for own in stream.batches if len(own[0])), [[]])):
                cells = cells_of(batch)
                values, findings = from_cells(schema, columns, cells)
                if not following and stream.is_laid_out and (what := margins.last_row_remark(batch)):
                    message = f"The last row looks like {what}. It is predicted like any other record."
                    findings += (Finding("", "last_row", message),)
                row_ids = pa.array(np.arange(rows, rows := rows + len(values)))
                own = {
                    name: row_ids if at is None else _as_written(batch[at]) for name, at in carried.items()
                }
                yield Chunk(values, (*stream.findings, *findings), pa.table(own), cells)
            if not rows:
                raise UserError("it has a header but no rows.")
    except SettingError as error:
        raise UserError(error.message) from error


def _carried(schema: Schema, names: list[str], keep: Sequence[str]) -> dict[str, int | None]:
    """The position of each column to carry, by its name in the file. None stands for the row number."""
    kept = match_names(keep, names)
    for name in keep:
        if name not in kept:
            raise UserError(f"there is no column {name!r} to keep. {suggest(name, names)}")
    identifiers = match_names(schema.identifiers, names)
    carried: dict[str, int | None] = {} if identifiers else {ROW: None}
    return carried | {names[at]: at for at in (*identifiers.values(), *kept.values())}


def _as_written(array: pa.Array) -> pa.Array:
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    return (
        array if pa.types.is_primitive(array.type) or pa.types.is_decimal(array.type) else simplified(array)
    )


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
        is_open = {"number": not total[:2].any(), "date": not total[2:].any()}
        if not any(is_open.get(column.kind) and is_string(batch[column.name]) for column in columns):
            break

    def settled(column: Column) -> Spelling:
        usual = column.spelling if separator == training_separator else replace(column.spelling, decimal=None)
        own = spelling.shown_by(votes[column.name])
        return own.otherwise(in_file).otherwise(usual).otherwise(spelling.customary(separator))

    return [replace(column, spelling=settled(column)) for column in columns]


def _with_unit(column: Column, cells: Cells) -> Column:
    """A unit that the training file left unsaid is taken to be the same. Another unit is not read."""
    if column.kind != "number" or column.unit or not is_string(cells):
        return column
    unit = "" if numbers.parse_plain(cells, ".") is not None else kind_of(cells)[1]
    return column if unit == durations.SECONDS else replace(column, unit=unit)
