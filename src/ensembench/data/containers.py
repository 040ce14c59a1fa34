"""Rows that a program holds: pandas, polars, Arrow, a dict of columns, a list of dicts or one dict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ensembench.config.wording import quoted
from ensembench.data.cells.arrays import from_objects, simplified
from ensembench.errors import UserError

CATEGORICAL = {b"categorical": b"true"}
"""Marks a field that we write, since Parquet itself keeps only categories of text."""
_UNNAMED_INDEX = "__index_level_"


def is_table(rows: Any) -> bool:
    """Whether `rows` has named columns."""
    if isinstance(rows, list | tuple):
        return bool(rows) and all(isinstance(row, Mapping) for row in rows)
    if isinstance(rows, np.ndarray):
        return rows.dtype.names is not None
    return isinstance(rows, Mapping) or (
        hasattr(rows, "__arrow_c_stream__") and (hasattr(rows, "columns") or hasattr(rows, "schema"))
    )


def is_one_row(rows: Any, needed: Sequence[str] = ()) -> bool:
    """A dict of single values. Where it has all that is `needed`, its other entries may hold anything."""
    if not isinstance(rows, Mapping):
        return False
    values = (
        [rows[name] for name in needed] if needed and all(name in rows for name in needed) else rows.values()
    )
    return not any(map(pd.api.types.is_list_like, values))


def named_columns(rows: Any) -> list[tuple[str, Any]]:
    """Each name with its column, for `to_arrow`. A frame's index counts if it has a name or holds dates."""
    if isinstance(rows, np.ndarray):
        rows = pd.DataFrame(rows)
    if isinstance(rows, pd.DataFrame):
        columns = list(rows.items())
        for level in map(rows.index.get_level_values, range(rows.index.nlevels)):
            name = "index" if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) else None
            name = name if level.name is None else level.name
            if name is not None and name not in rows.columns:
                columns.append((name, level))
    elif isinstance(rows, Mapping):
        is_single = is_one_row(rows)
        columns = [(name, [value] if is_single else value) for name, value in rows.items()]
        if not all(pd.api.types.is_list_like(own) and len(own) == len(columns[0][1]) for _, own in columns):
            raise UserError("Give one value for each column, or equally many for each.")
    elif isinstance(rows, Sequence):
        names = dict.fromkeys(name for row in rows for name in row)
        columns = [(name, [row.get(name) for row in rows]) for name in names]
    else:
        table = pa.table(rows)
        columns = [(name, table[at]) for at, name in field_names(table.schema).items()]
    return [(str(name).strip(), column) for name, column in columns]


def field_names(schema: pa.Schema) -> dict[int, str]:
    """The name of each field by its position. An index that pandas wrote counts as in `named_columns`."""
    names = {}
    for at, field in enumerate(schema):
        if not field.name.startswith(_UNNAMED_INDEX):
            names[at] = field.name
        elif pa.types.is_timestamp(field.type) and "index" not in schema.names:
            names[at] = "index"
    return names


def to_arrow(column: Any) -> pa.Array:
    """A column in the type that its container declares. Objects of several types become text."""
    if isinstance(dtype := getattr(column, "dtype", None), pd.CategoricalDtype):
        codes = column.array.codes if hasattr(column, "array") else column.codes
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), to_arrow(dtype.categories))
    if isinstance(dtype, pd.SparseDtype):
        column = np.asarray(column)
    try:
        array = column if isinstance(column, pa.ChunkedArray) else pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return from_objects(column)
    # Arrow would move every moment into the first one's zone, and take those without a zone for UTC.
    if pa.types.is_timestamp(array.type) and (isinstance(column, list) or dtype == np.dtype(object)):
        return from_objects(column) if any(getattr(own, "tzinfo", None) for own in column) else array
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"the header has {quoted(repeated)} more than once. Give each column its own name.")


def write_table(rows: Any, path: Path) -> None:
    """Write a Parquet file that reads as the container does."""
    columns = named_columns(rows)
    refuse_repeats([name for name, _ in columns])
    fields, arrays = [], []
    for name, column in columns:
        array = to_arrow(column)
        is_category = pa.types.is_dictionary(array.type)
        values = array.dictionary if is_category else array
        values = values if pa.types.is_boolean(values.type) else simplified(values)
        arrays.append(values.take(array.indices) if is_category else values)
        fields.append(pa.field(name, values.type, metadata=CATEGORICAL if is_category else None))
    pyarrow.parquet.write_table(pa.table(arrays, schema=pa.schema(fields)), path)
