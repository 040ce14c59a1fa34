"""How the user's columns become a table's values. Exported models pickle `Schema` under this path."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensembench.config.wording import quoted
from ensembench.data.cells.labels import loose_key, match_names
from ensembench.data.cells.text import Cells, from_series
from ensembench.data.columns import Column, convert
from ensembench.data.table import Columns, Feature, Finding
from ensembench.errors import UserError
from ensembench.store.arrays import Array

RANDOM = "random"
BLOCK_CELLS = 1 << 16


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    """The columns that new rows must have."""
    dtype: str
    """float32 where that holds the training values exactly, else float64."""
    random_column: bool = False
    """Whether a feature of random numbers follows. New rows get its mean."""
    separator: str | None = None
    """The training file's. A new file with the same one is taken to have its decimal mark too."""
    encoding: str | None = None
    sheet: str | None = None

    def features(self) -> tuple[Feature, ...]:
        own = tuple(feature for column in self.columns for feature in column.features())
        return (*own, Feature(RANDOM, RANDOM)) if self.random_column else own


def to_values(schema: Schema, frame: pd.DataFrame) -> tuple[Columns, tuple[Finding, ...]]:
    """New rows as the models take them, and what in them had to be treated as missing."""
    positions = find_columns(schema.columns, [str(name).strip() for name in frame.columns])
    cells = {name: from_series(frame.iloc[:, position]) for name, position in positions.items()}
    features, findings = converted(schema.columns, cells)
    if schema.random_column:
        features.append(np.full(len(frame), 0.5))
    values = np.empty((len(frame), len(features)), schema.dtype)
    fill(values, features)
    return Columns(values, schema.features()), tuple(findings)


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


def converted(columns: Sequence[Column], cells: Mapping[str, Cells]) -> tuple[list[Array], list[Finding]]:
    """The values of each feature."""
    features, findings = [], []
    for column in columns:
        values, found = convert(column, cells[column.name])
        features += column.expand(values)
        findings += found
    return features, findings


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
        list(pool.map(copy, range(0, len(values), stretch)))
