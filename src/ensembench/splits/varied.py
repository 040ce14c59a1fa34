"""Test rows with one column at a time set to other values, which show how a model uses each column.

Every model predicts them on the first split, and ensembles combine those predictions. So the partial
dependence of whichever model is recommended is known with no further fit.
"""

from dataclasses import dataclass

import numpy as np

from ensembench.data.table import Columns, Table
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.arrays import Array

VALUES = 8
"""Each column is set to at most this many."""
BASE_ROWS = 40
FEWEST_BASE_ROWS = 4
MAX_ROWS = 4000
MAX_PROBABILITIES = 100_000
"""Rows times classes, which is what each model must store."""


@dataclass(frozen=True)
class VariedColumn:
    name: str
    features: tuple[int, ...]
    """The positions of the features that come from the column."""
    donors: Array
    """Training rows, whose values it takes in turn."""
    shares: Array
    """The share of the training rows that each donor stands for."""


def plan(table: Table, split: Split) -> tuple[Array, list[VariedColumn]]:
    """The test rows that are varied, and how. A table with too many columns gets none."""
    by_column: dict[str, list[int]] = {}
    for position, feature in enumerate(table.features):
        by_column.setdefault(feature.column, []).append(position)
    most = min(MAX_ROWS, MAX_PROBABILITIES // max(len(table.classes), 1))
    base_rows = min(BASE_ROWS, most // (VALUES * max(len(by_column), 1)))
    if base_rows < FEWEST_BASE_ROWS:
        return split.test[:0], []
    rng, train = np.random.default_rng(split.seed), plotted.sample(split.train, 5000)
    columns = [
        VariedColumn(name, tuple(features), *_donors(table, features[0], train))
        for name, features in by_column.items()
    ]
    return rng.permutation(split.test)[:base_rows], columns


def rows(table: Table, split: Split) -> Columns | None:
    """For each column, for each of its donors, all the base rows."""
    base, columns = plan(table, split)
    blocks = []
    for column in columns:
        block = np.tile(table.values[base], (len(column.donors), 1))
        block[:, column.features] = table.values[column.donors][:, column.features].repeat(len(base), axis=0)
        blocks.append(block)
    return Columns(np.concatenate(blocks), table.features) if blocks else None


def _donors(table: Table, feature: int, train: Array) -> tuple[Array, Array]:
    """Rows with a category's commonest levels, or evenly spaced quantiles of a number, a blank last."""
    values = table.values[train, feature]
    _, first, counts = np.unique(values, return_index=True, return_counts=True)
    if table.features[feature].levels is not None:
        kept = np.argsort(-counts, kind="stable")[:VALUES]
    elif len(counts) <= VALUES:
        kept = np.arange(len(counts))
    else:
        # The ends are drawn in, but not so far as to miss a column that matters only in its tail.
        quantiles = np.linspace(0.02, 0.98, VALUES)
        kept, counts_kept = np.unique(
            np.searchsorted(counts.cumsum(), quantiles * len(train)), return_counts=True
        )
        return train[first[kept]], counts_kept / VALUES
    return train[first[kept]], counts[kept] / counts[kept].sum()
