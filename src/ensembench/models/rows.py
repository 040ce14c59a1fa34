"""Rows with their targets and weights."""

from dataclasses import dataclass

from ensembench.arrays import Array
from ensembench.data.table import Table


@dataclass(frozen=True)
class Rows:
    values: Array
    target: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, positions: Array) -> "Rows":
        weights = None if self.weights is None else self.weights[positions]
        return Rows(self.values[positions], self.target[positions], weights)


def rows_of(table: Table, positions: Array) -> Rows:
    return Rows(table.values, table.target, table.weights).take(positions)
