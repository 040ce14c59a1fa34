"""How the user's columns become a table's values. Exported models pickle `Schema` under this path."""

import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensembench.config.wording import quoted
from ensembench.data.cells.arrays import Cells, simplified
from ensembench.data.cells.labels import PANDAS_BLANKS, loose_key, match_names
from ensembench.data.columns import Column, convert
from ensembench.data.containers import is_one_row, is_table, named_columns, to_arrow
from ensembench.data.table import RANDOM, Columns, Feature, Finding, ValueType
from ensembench.errors import UserError
from ensembench.store.arrays import Array

BLOCK_CELLS = 1 << 16
MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    """The columns that new rows must have. A text column holds none of its texts."""
    dtype: str
    """float32 where that holds the training values exactly, else float64."""
    random_column: bool = False
    """Whether a feature of random numbers follows. New rows get its mean."""
    separator: str | None = None
    """The training file's. A new file with the same one is taken to have its decimal mark too."""
    encoding: str | None = None
    sheet: str | None = None
    identifiers: tuple[str, ...] = ()
    """The names of the columns that say whose a row is."""
    label_type: ValueType | None = None
    """The target's type, where the source declares one."""

    def features(self, columns: Sequence[Column] | None = None) -> tuple[Feature, ...]:
        """`columns` are the schema's own, with the texts of some rows."""
        own = tuple(feature for column in columns or self.columns for feature in column.features())
        return (*own, Feature(RANDOM, RANDOM)) if self.random_column else own


def typed_labels(classes: tuple[str, ...], declared: ValueType | None) -> Array:
    """In the source's type. A text file declares none, so there a label's spelling decides."""
    if declared == "text":
        return np.array(classes, dtype=object)
    if declared == "float":
        return np.array(classes, dtype=float)
    if set(classes) <= {"True", "False"}:
        return np.array(classes) == "True"
    for number in (int, float):
        with contextlib.suppress(ValueError):
            if all(str(number(label)) == label for label in classes):
                return np.array([number(label) for label in classes])
    return np.array(classes, dtype=object)


def to_values(schema: Schema, rows: Any) -> tuple[Columns, tuple[Finding, ...]]:
    """New rows in any container as the models take them, and what had to be assumed of them."""
    if isinstance(rows, pd.DataFrame) and len(rows) == 1 and rows.columns.is_unique:
        row = dict(zip(rows.columns, rows.to_numpy(object)[0], strict=True))
        # A blank category takes the long way, where pandas' own blanks are looked into.
        if all(
            own.name in row and (own.kind != "category" or pd.notna(row[own.name])) for own in schema.columns
        ):
            return _one_row(schema, row)
    if isinstance(rows, pd.Series):
        rows = rows.to_dict()
    if is_one_row(rows, [column.name for column in schema.columns]):
        return _one_row(schema, rows)
    present = named_columns(rows) if is_table(rows) else _by_position(schema, rows)
    positions = find_columns(schema.columns, [name for name, _ in present])
    cells = {name: simplified(to_arrow(present[at][1])) for name, at in positions.items()}
    columns, findings = from_cells(schema, schema.columns, cells)
    return columns, findings + (_made_blank(schema, cells) if isinstance(rows, pd.DataFrame) else ())


def _by_position(schema: Schema, rows: Any) -> list[tuple[str, Any]]:
    names = [column.name for column in schema.columns]
    matrix = rows.toarray() if hasattr(rows, "toarray") else rows
    matrix = matrix if isinstance(matrix, np.ndarray) else np.array(matrix, object)
    if matrix.ndim != 2 or matrix.shape[1] != len(names):
        raise UserError(f"Give a table, a dict, or an array with these columns: {quoted(names, 30)}.")
    return list(zip(names, np.asarray(matrix).T, strict=True))


def _one_row(schema: Schema, row: Mapping[Any, Any]) -> tuple[Columns, tuple[Finding, ...]]:
    """Arrow takes longer to start than plain Python takes to finish, so it gets only the unusual cells."""
    if any(column.name not in row for column in schema.columns):
        given = list(row.values())
        positions = find_columns(schema.columns, [str(name).strip() for name in row])
        row = {name: given[at] for name, at in positions.items()}
    columns, values, findings = [], [], []
    for column in schema.columns:
        value = row[column.name]
        if (quick := column.quickly(value)) is None:
            (column,), own, found = converted([column], {column.name: simplified(to_arrow([value]))})
            quick = column, [float(feature[0]) for feature in own]
            findings += found
            if isinstance(value, str) and not found and len(column.remembered) < MOST_REMEMBERED:
                column.remembered[value] = tuple(quick[1])
        columns.append(quick[0])
        values += quick[1]
    largest = np.finfo(schema.dtype).max
    matrix = np.array([values + [0.5] * schema.random_column], np.float64).clip(-largest, largest)
    return Columns(matrix.astype(schema.dtype), schema.features(columns)), tuple(findings)


def _made_blank(schema: Schema, cells: Mapping[str, Cells]) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            column.name,
            "blank",
            f"Column {column.name!r} has blanks, and the training rows had the category {quoted(lost)}, "
            "which pandas reads as blank. Read the file with `keep_default_na=False` to tell them apart.",
        )
        for column in schema.columns
        if column.kind == "category" and column.blank_level is None and cells[column.name].null_count
        if (lost := sorted(PANDAS_BLANKS.intersection(column.levels)))
        and not PANDAS_BLANKS.intersection(cells[column.name].unique().to_pylist())
    )


def find_columns(columns: Sequence[Column], present: Sequence[str]) -> dict[str, int]:
    """Where each column is among the names present."""
    positions = match_names((column.name for column in columns), present)
    if lacking := [column.name for column in columns if column.name not in positions]:
        keys = list(map(loose_key, present))
        if keys.count(loose_key(lacking[0])) > 1:
            raise UserError(f"the header has {lacking[0]!r} more than once. Give each column its own name.")
        raise UserError(
            f"the rows lack the column{'s' * (len(lacking) > 1)} {quoted(lacking, 20)}, which the training "
            f"rows had. They have {quoted(present, 10)}."
        )
    return positions


def from_cells(
    schema: Schema, columns: Sequence[Column], cells: Mapping[str, Cells]
) -> tuple[Columns, tuple[Finding, ...]]:
    """`columns` are the schema's, in the spelling of these cells."""
    columns, features, findings = converted(columns, cells)
    if schema.random_column:
        features.append(np.full(len(features[0]), 0.5))
    values = np.empty((len(features[0]), len(features)), schema.dtype)
    fill(values, features)
    return Columns(values, schema.features(columns)), tuple(findings)


def converted(
    columns: Sequence[Column], cells: Mapping[str, Cells], rows: Array | None = None
) -> tuple[list[Column], list[Array], list[Finding]]:
    """The columns with the texts of these cells, and the values of each feature."""
    columns = [column.with_texts(cells[column.name]) for column in columns]
    features, findings = [], []
    for column in columns:
        values, found = convert(column, cells[column.name], rows)
        features += column.expand(values)
        findings += found
    return columns, features, findings


def fill(values: Array, features: Sequence[Array], threads: int = 1) -> None:
    """Copy features into the columns of a matrix, in blocks of rows that fit the cache."""
    largest = np.finfo(values.dtype).max
    step = max(512, BLOCK_CELLS // len(features))
    stretch = 64 * step

    def copy(first: int) -> None:
        for start in range(first, min(first + stretch, len(values)), step):
            block = np.array([feature[start : start + step] for feature in features])
            if not np.can_cast(block.dtype, values.dtype):
                block = block.clip(-largest, largest)
            values[start : start + step] = block.T

    with ThreadPoolExecutor(threads) as pool:
        list((pool.map if threads > 1 else map)(copy, range(0, len(values), stretch)))
