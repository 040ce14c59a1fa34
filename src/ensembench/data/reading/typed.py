"""Formats that state their columns' types: Parquet, npz and MNIST's idx."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas.core.arrays.arrow.extension_types  # noqa: F401  Else pandas' periods arrive as bare integers.
import pyarrow as pa
import pyarrow.parquet

from ensembench.data import limits
from ensembench.data.cells.text import simplified
from ensembench.data.reading.packed import unpacked
from ensembench.data.reading.stream import Batch, Stream, batch_rows
from ensembench.data.sources import IDX_TARGET
from ensembench.errors import UserError
from ensembench.store.arrays import Array

_IDX_BYTES = b"\0\0\x08"


def read_parquet(path: Path) -> Stream:
    with pyarrow.parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
    kept = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    # Parquet keeps only categories of text; pandas notes the others in its own metadata.
    noted = (schema.pandas_metadata or {}).get("columns", [])
    categories = {column["field_name"] for column in noted if column["pandas_type"] == "categorical"}
    categories |= {field.name for field in schema if pa.types.is_dictionary(field.type)}

    def batches() -> Iterator[Batch]:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            for batch in file.iter_batches(batch_rows(len(kept)), use_threads=False):
                yield [simplified(batch.column(at)) for at in kept]

    return Stream([schema.names[at] for at in kept], batches(), categories=frozenset(categories))


def read_npz(path: Path) -> Stream:
    """A vector is a column. A matrix `X` gives the columns X_0, X_1 and so on."""
    with np.load(path, allow_pickle=False) as archive:
        arrays = {name: array for name, array in archive.items() if array.ndim}
    if len({len(array) for array in arrays.values()}) != 1:
        shapes = ", ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise UserError(f"its arrays must all have one entry per row, but {shapes or 'it has none'}.")
    return _from_arrays(arrays)


def read_idx(images: Path, labels: Path) -> Stream:
    pixels, target = _idx_array(images), _idx_array(labels)
    if len(pixels) != len(target):
        raise UserError(f"it has {len(pixels):,} images, but {labels.name} has {len(target):,} labels.")
    return _from_arrays({"pixel": pixels, IDX_TARGET: target})


def _idx_array(path: Path) -> Array:
    with unpacked(path) as file:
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
        limits.check_shape(len(array), len(names) + width)
        names += [name] if width == 1 else [f"{name}_{number}" for number in range(width)]
        matrix = array.reshape(len(array), width)
        # In blocks that fit the cache, which is several times faster than one strided copy.
        turned = np.empty(matrix.shape[::-1], str(array.dtype.newbyteorder("=")))
        for start in range(0, len(array), 256):
            turned[:, start : start + 256] = matrix[start : start + 256].T
        columns += list(turned.astype(str) if array.dtype.kind == "S" else turned)
    return Stream(names, iter([[simplified(pa.array(column)) for column in columns]]))
