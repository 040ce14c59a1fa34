"""Rows whose predictions were made without them, and so can be learnt from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensembench.data.table import Columns, Table
from ensembench.store.arrays import Array


@dataclass(frozen=True)
class HeldOut:
    table: Table
    rows: Array
    """Positions in the table. A row stands several times where several splits predicted it."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Array) -> "HeldOut":
        return HeldOut(self.table, self.rows[positions])

    @property
    def classes(self) -> int:
        return len(self.table.classes)

    @property
    def columns(self) -> Columns:
        return self.table.columns[self.rows]

    @cached_property
    def target(self) -> Array:
        return self.table.target[self.rows]

    @property
    def given_weights(self) -> Array | None:
        """None where the table has none, since a user's function may not take any."""
        return self.table.weights_of(self.rows)

    @cached_property
    def weights(self) -> Array:
        """The rows' weights, with a mean of 1 unless all are 0."""
        given = self.given_weights
        return np.ones(len(self)) if given is None else given / ((given.mean() if len(self) else 0) or 1)

    @cached_property
    def groups(self) -> Array:
        """Codes from 0, shared by the rows of a group and by the repeats of a row."""
        given = self.rows if self.table.groups is None else self.table.groups[self.rows]
        return np.unique(given, return_inverse=True)[1]

    def effective_size(self, by_group: bool = False) -> float:
        """How many independent rows, or groups, of equal weight these are worth (Kish, 1965)."""
        totals = np.bincount(self.groups if by_group else self.rows, self.weights)
        return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 0.0

    def folds(self, count: int, stratified: bool = True) -> Array:
        """Each row's fold: a stretch of time, or else whole groups. Few groups give fewer folds."""
        if self.table.times is not None:
            order = np.unique(self.table.times[self.rows], return_inverse=True)[1]
            return np.unique(order * count // (order.max() + 1), return_inverse=True)[1]
        if not (stratified and self.classes):
            return self.groups % count
        # Dealt out in the order of their targets, so that each fold gets its share of a rare class.
        means = np.bincount(self.groups, self.target) / np.bincount(self.groups)
        return np.argsort(np.argsort(means, kind="stable"))[self.groups] % count
