"""Rows that are copies of one another, as opposed to rows that are alike by chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from ensembench.data.columns import Column
from ensembench.store.arrays import Array

CHANCE_PER_COPY = 0.25
MOST_CHANCE_NEEDED = 0.5
PROSE_WORDS = 5
HASHED_ROWS = 1 << 15


def row_hashes(columns: Sequence[Array], rows: Array) -> Array:
    """A 64-bit hash of each of `rows`, whatever type holds its numbers."""
    hashes = np.zeros(len(rows), np.uint64)
    for start in range(0, len(rows) if columns else 0, HASHED_ROWS):
        block = np.array([column[rows[start : start + HASHED_ROWS]] for column in columns], np.float64)
        block += 0.0  # Makes -0.0 and 0.0 alike.
        block[np.isnan(block)] = np.nan
        frame = pd.DataFrame(block.T, copy=False)
        hashes[start : start + HASHED_ROWS] = pd.util.hash_pandas_object(frame, index=False)
    return hashes


def few_columns(columns: Sequence[Array]) -> Sequence[Array]:
    """Enough to tell most rows apart, so that only the rest need hashing whole."""
    return columns[:: max(1, min(12, len(columns) // 4))]


def row_keys(columns: Sequence[Array], count: int) -> Array:
    """A number for each row, which it shares only with equal rows."""
    keys = row_hashes(few_columns(columns), np.arange(count))
    alike = np.flatnonzero(pd.Index(keys).duplicated(keep=False))
    keys[alike] = row_hashes(columns, alike)
    return keys


def with_target(hashes: Array, target: Array) -> Array:
    return pd.util.hash_pandas_object(pd.DataFrame({0: hashes, 1: target}), index=False).to_numpy()


def is_prose(column: Column) -> bool:
    """Whether it holds texts so long that two are seldom equal by chance."""
    sample = column.levels[:: 1 + len(column.levels) // 100]
    return column.kind == "text" and sum(text.count(" ") + 1 for text in sample) > PROSE_WORDS * len(sample)


def copy_codes(columns: Sequence[Array], are_prose: Sequence[bool], hashes: Array) -> Array | None:
    """A code for each row that its copies share. None when no row has a copy."""
    ordered = np.sort(hashes)
    repeated = np.flatnonzero(pd.Index(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]]))
    if not len(repeated):
        return None
    _, first, pattern, counts = np.unique(
        hashes[repeated], return_index=True, return_inverse=True, return_counts=True
    )
    is_copy = beyond_chance(columns, are_prose, repeated[first], counts)[pattern]
    if not is_copy.any():
        return None
    original = np.arange(len(hashes))
    original[repeated[is_copy]] = repeated[first][pattern[is_copy]]
    return (np.cumsum(original == np.arange(len(hashes))) - 1)[original]


def beyond_chance(
    columns: Sequence[Array], are_prose: Sequence[bool], examples: Array, counts: Array
) -> Array:
    """Whether each example row, which occurs `counts` times, repeats more than its values would by nature.

    With independent columns, a row is expected as often as the product of its values' frequencies says.
    """
    rows = len(columns[0])
    needed = np.minimum(CHANCE_PER_COPY * np.maximum(counts - 1, 1), MOST_CHANCE_NEEDED)
    expected = np.full(len(examples), float(rows))
    for column, prose in zip(columns, are_prose, strict=True):
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        alike = np.bincount(codes)[codes[examples]]
        # A measurement's value is frequent only through the copies themselves, which must not vouch for it.
        is_measured = len(distinct) > max(30, rows / 20) and (prose or np.any(distinct % 1 > 0))
        expected *= (alike - counts * is_measured) / rows
        if np.all(expected < needed):
            break
    # A row that fills much of the table, such as one of all zeros, is a common case and not an accident.
    return (expected < needed) & (counts <= max(20, rows / 10))


def joined(first: Array | None, second: Array | None) -> Array | None:
    """Codes under which rows that share either code are together."""
    if first is None or second is None:
        return second if first is None else first
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = scipy.sparse.coo_array((np.ones(len(first), bool), (first, offset + second)), shape=(size, size))
    return pd.factorize(scipy.sparse.csgraph.connected_components(links, directed=False)[1][first])[0]
