"""Rows that are copies of one another, as opposed to rows that are alike by chance."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import scipy

from ensembench.store.arrays import Array

CHANCE_PER_COPY = 0.25
MOST_CHANCE_NEEDED = 0.5
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(columns: Iterable[Array], rows: int) -> Array:
    """A 64-bit hash of each row."""
    hashes, bits = np.zeros(rows, np.uint64), np.empty(rows)
    for column in columns:
        np.add(column, 0.0, out=bits, dtype=np.float64)  # Adding zero makes -0.0 and 0.0 alike.
        if column.dtype.kind == "f":
            bits[np.isnan(bits)] = np.nan
        hashes ^= bits.view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
    return hashes


def with_column(hashes: Array, column: Array) -> Array:
    """The hashes of the same rows with one more column."""
    return hashes + fingerprints([column], len(column)) * _MIXER


def copy_codes(columns: Sequence[Array], hashes: Array) -> Array | None:
    """A code for each row that its copies share. None when no row has a copy."""
    ordered = np.sort(hashes)
    repeated = np.flatnonzero(pd.Index(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]]))
    if not len(repeated):
        return None
    _, first, pattern, counts = np.unique(
        hashes[repeated], return_index=True, return_inverse=True, return_counts=True
    )
    is_copy = beyond_chance(columns, repeated[first], counts)[pattern]
    if not is_copy.any():
        return None
    original = np.arange(len(hashes))
    original[repeated[is_copy]] = repeated[first][pattern[is_copy]]
    return (np.cumsum(original == np.arange(len(hashes))) - 1)[original]


def beyond_chance(columns: Sequence[Array], examples: Array, counts: Array) -> Array:
    """Whether each example row, which occurs `counts` times, repeats more than its values would by nature.

    With independent columns, a row is expected as often as the product of its values' frequencies says.
    """
    rows = len(columns[0])
    needed = np.minimum(CHANCE_PER_COPY * np.maximum(counts - 1, 1), MOST_CHANCE_NEEDED)
    expected = np.full(len(examples), float(rows))
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        alike = np.bincount(codes)[codes[examples]]
        # A measurement's value is frequent only through the copies themselves, which must not vouch for it.
        is_measured = len(distinct) > max(30, rows / 20) and np.any(distinct % 1 > 0)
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
