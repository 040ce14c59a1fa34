"""What a combiner learns from, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ensembench.data.table import Columns, Table
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


@dataclass(frozen=True)
class Evidence:
    """The members' predictions on the validation rows. There are none for a vote that learns nothing."""

    table: Table
    rows: Array
    predictions: Sequence[Prediction]
    members: int
    seed: int

    @property
    def classes(self) -> int:
        return len(self.table.classes)

    @property
    def target(self) -> Array:
        return self.table.target[self.rows]

    @property
    def weights(self) -> Array | None:
        return self.table.weights_of(self.rows)


class Combiner(Protocol):
    @property
    def shares(self) -> Array | None:
        """Each member's share of the result, where that means something."""

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        """Combine the members' predictions for the rows of `columns`, each row alone."""
