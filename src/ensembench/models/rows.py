"""Rows with their targets and weights."""

from dataclasses import dataclass
from typing import Any

from ensembench.data.table import Table
from ensembench.store.arrays import Array


@dataclass(frozen=True)
class Rows:
    values: Any
    """`Columns`, or once they are encoded a matrix."""
    target: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, positions: Array) -> "Rows":
        weights = None if self.weights is None else self.weights[positions]
        return Rows(self.values[positions], self.target[positions], weights)


def rows_of(table: Table, positions: Array) -> Rows:
    return Rows(table.columns, table.target, table.weights).take(positions)
