"""Formats that state their columns' types: Parquet, Feather, Stata, npz and MNIST's idx."""

import math
import struct
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ensembench.data import limits
from ensembench.data.cells.arrays import TEXT
from ensembench.data.containers import CATEGORICAL, field_names, named_columns, to_arrow
from ensembench.data.reading.stream import Batch, Stream, batch_rows, open_bytes
from ensembench.data.sources import IDX_TARGET
from ensembench.errors import UserError
from ensembench.store.arrays import Array

_IDX_BYTES = b"\0\0\x08"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# pandas tells Arrow of its periods only once it has converted one. Until then they arrive as bare integers.
pa.array(pd.PeriodIndex([], freq="D"))


def read_parquet(path: Path, parts: Sequence[Path] | None = None) -> Stream:
    """A file, or the `parts` of a folder. A part under year=2024/ has that value in the column `year`."""
    if parts is not None and not parts:
        raise UserError("it is a folder, but not of Parquet parts. Name a file in it.")
    keys = {
        part: dict(unquote(name).split("=", 1) for name in part.relative_to(path).parts[:-1] if "=" in name)
        for part in parts or [path]
    }
    schemas, names, rows = [], [], 0
    for part in keys:
        with _parquet_file(part) as file:
            schemas.append(file.schema_arrow)
            names.append(frozenset([*field_names(schemas[-1]).values(), *keys[part]]))
            limits.check_shape(rows := rows + file.metadata.num_rows, len(schemas[-1]))
    if len(set(names)) > 1:
        raise UserError(
            f"its parts have different columns. For one dataset per file, write `{path}/*.parquet`."
        )
    schema = pa.unify_schemas(schemas, promote_options="permissive") if parts else schemas[0]
    fields = [schema.field(at) for at in field_names(schema)]
    partitions = [name for name in next(iter(keys.values())) if name not in schema.names]

    def batches() -> Iterator[Batch]:
        for part, key in keys.items():
            values = [
                pa.scalar(None if key[name] == _NO_PARTITION else key[name], TEXT) for name in partitions
            ]
            with _parquet_file(part) as file:
                for batch in file.iter_batches(batch_rows(len(fields)), use_threads=False):
                    at = {name: position for position, name in enumerate(batch.schema.names)}
                    own = [batch[at[field.name]].cast(field.type) for field in fields]
                    yield own + [pa.repeat(value, len(batch)) for value in values]

    return _declared(schema, batches(), partitions)


def _parquet_file(path: Path) -> pyarrow.parquet.ParquetFile:
    # Spark's timestamps would be read in nanoseconds, which end in 2262.
    return pyarrow.parquet.ParquetFile(
        path, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def read_feather(path: Path) -> Stream:
    file = pa.ipc.open_file(pa.memory_map(str(path)))
    kept, batches = field_names(file.schema), map(file.get_batch, range(file.num_record_batches))
    return _declared(file.schema, ([batch[at] for at in kept] for batch in batches))


def read_stata(path: Path) -> Stream:
    with path.open("rb") as file:
        table = pa.table({name: to_arrow(column) for name, column in named_columns(pd.read_stata(file))})
    return _declared(table.schema, (batch.columns for batch in table.to_batches()))


def _declared(schema: pa.Schema, batches: Iterator[Batch], more_names: Sequence[str] = ()) -> Stream:
    # Parquet keeps only categories of text; pandas notes the others in its own metadata.
    noted = (schema.pandas_metadata or {}).get("columns", [])
    categories = {column["field_name"] for column in noted if column["pandas_type"] == "categorical"}
    types = {}
    for field in schema:
        is_dictionary = pa.types.is_dictionary(field.type)
        types[field.name] = field.type.value_type if is_dictionary else field.type
        if is_dictionary or field.metadata == CATEGORICAL:
            categories.add(field.name)
    names = [*field_names(schema).values(), *more_names]
    return Stream(names, batches, categories=frozenset(categories), types=types)


def read_npz(path: Path) -> Stream:
    """A vector is a column. A matrix `X` gives the columns X_0, X_1 and so on."""
    _check_npz_shapes(path)
    with np.load(path, allow_pickle=False) as archive:
        arrays = {name: array for name, array in archive.items() if array.ndim}
    if len({len(array) for array in arrays.values()}) != 1:
        shapes = ", ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise UserError(f"its arrays must all have one entry per row, but {shapes or 'it has none'}.")
    return _from_arrays(arrays)


def _check_npz_shapes(path: Path) -> None:
    """From the headers alone, since a small file can unpack to any size."""
    rows = columns = size = 0
    with zipfile.ZipFile(path) as archive:
        for name in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(name) as file:
                is_first_version = np.lib.format.read_magic(file) == (1, 0)
                read = (
                    np.lib.format.read_array_header_1_0
                    if is_first_version
                    else np.lib.format.read_array_header_2_0
                )
                shape, _, dtype = read(file)
            rows, columns = max([rows, *shape[:1]]), columns + math.prod(shape[1:])
            limits.check_shape(rows, columns)
            limits.check_bytes(size := size + math.prod(shape) * dtype.itemsize)


def read_idx(images: Path, labels: Path) -> Stream:
    pixels, target = _idx_array(images), _idx_array(labels)
    if len(pixels) != len(target):
        raise UserError(f"it has {len(pixels):,} images, but {labels.name} has {len(target):,} labels.")
    return _from_arrays({"pixel": pixels, IDX_TARGET: target})


def _idx_array(path: Path) -> Array:
    with open_bytes(path) as file:
        start = file.read(4)
        if len(start) < 4 or not start.startswith(_IDX_BYTES) or not start[3]:
            raise UserError(f"{path.name} is not an idx file of bytes.")
        shape = struct.unpack(f">{start[3]}I", file.read(4 * start[3]))
        limits.check_shape(shape[0], math.prod(shape[1:]))
        return np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape)


def _from_arrays(arrays: dict[str, Array]) -> Stream:
    names: list[str] = []
    columns: list[Array] = []
    for name, array in arrays.items():
        width = math.prod(array.shape[1:])
        names += [name] if width == 1 else [f"{name}_{number}" for number in range(width)]
        matrix = array.reshape(len(array), width)
        # In blocks that fit the cache, which is several times faster than one strided copy.
        turned = np.empty(matrix.shape[::-1], str(array.dtype.newbyteorder("=")))
        for start in range(0, len(array), 256):
            turned[:, start : start + 256] = matrix[start : start + 256].T
        columns += list(turned.astype(str) if array.dtype.kind == "S" else turned)
    batch = list(map(pa.array, columns))
    return Stream(
        names, iter([batch]), types={name: own.type for name, own in zip(names, batch, strict=True)}
    )
