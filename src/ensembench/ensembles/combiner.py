"""What a combiner learns from, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from ensembench.data.table import Columns
from ensembench.decisions.held_out import HeldOut
from ensembench.models.fitted import from_probabilities
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

SMALLEST_WEIGHT = 0.04
"""A share below this, beside much larger ones, changes next to nothing and would cost a whole fit."""


@dataclass(frozen=True)
class MemberPredictions:
    """Each member's predictions for held-out rows. A plain vote is given no rows."""

    held: HeldOut
    predictions: Sequence[Prediction]
    seed: int

    def take(self, positions: Array) -> "MemberPredictions":
        predictions = [own.take(positions) for own in self.predictions]
        return replace(self, held=self.held.take(positions), predictions=predictions)


class Combiner(Protocol):
    @property
    def weights(self) -> Array | None:
        """Each member's share of the result, where that means something."""

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        """Combine the members' predictions for the rows of `columns`, each row alone."""


def output_of(prediction: Prediction) -> Array:
    """Its scores or, where it has none, its values."""
    return prediction.point if prediction.scores is None else prediction.scores


def as_prediction(output: Array) -> Prediction:
    """From values, or from probabilities."""
    return Prediction(output) if output.ndim == 1 else from_probabilities(output)


def pruned(weights: Array) -> Array:
    """As shares, without the slight ones."""
    kept = weights * (weights >= SMALLEST_WEIGHT * min(weights.sum(), 2 * weights.max()))
    return kept / kept.sum()
