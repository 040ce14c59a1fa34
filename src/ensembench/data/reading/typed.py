"""Formats that state their columns' types: Parquet, ARFF, npz and MNIST's idx."""

import math
import re
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import arff
import numpy as np
import pandas.core.arrays.arrow.extension_types  # noqa: F401  Else pandas' periods arrive as bare integers.
import pyarrow as pa
import pyarrow.parquet

from ensembench.arrays import Array
from ensembench.data import limits
from ensembench.data.cells.text import TEXT, simplified
from ensembench.data.reading.decoding import text_of
from ensembench.data.reading.packed import unpacked
from ensembench.data.reading.stream import Batch, Stream, batch_rows
from ensembench.data.sources import IDX_TARGET
from ensembench.errors import UserError

_ARFF_TYPE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(date|integer)\b.*""")
LONGEST_ARFF_PREAMBLE = 10_000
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


def is_arff(path: Path, encoding: str) -> bool:
    with text_of(path, encoding) as file:
        lines = iter(lambda: file.readline(limits.LONGEST_LINE_BYTES), "")
        first = next(
            (
                line
                for line in map(str.strip, islice(lines, LONGEST_ARFF_PREAMBLE))
                if line and line[0] != "%"
            ),
            "",
        )
    return first.lower().startswith("@relation")


def read_arff(path: Path, encoding: str) -> Stream:
    def lines() -> Iterator[str]:
        # liac-arff knows no dates, cuts the fractions off a column declared integer, and trips over tabs.
        with text_of(path, encoding) as file:
            for line in file:
                if line.lstrip().startswith("@"):
                    line = _ARFF_TYPE.sub(_readable_type, line.replace("\t", " "))
                yield line

    document = arff.load(lines(), return_type=arff.DENSE_GEN)
    attributes = document["attributes"]
    types = [pa.float64() if kind in ("NUMERIC", "REAL") else TEXT for _, kind in attributes]

    def batches() -> Iterator[Batch]:
        while rows := list(islice(document["data"], batch_rows(len(types)))):
            yield list(map(pa.array, zip(*rows, strict=True), types))

    nominal = frozenset(name for name, kind in attributes if isinstance(kind, list))
    return Stream([name for name, _ in attributes], batches(), categories=nominal)


def _readable_type(declaration: re.Match[str]) -> str:
    return declaration[1] + ("string" if declaration[2].lower() == "date" else "numeric")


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
