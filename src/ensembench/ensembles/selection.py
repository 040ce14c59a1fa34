"""Choosing among members on the validation rows: a greedy mix, or the single best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.data.table import Columns
from ensembench.ensembles.contract import Evidence
from ensembench.ensembles.votes import SoftVote, output_of
from ensembench.metrics.formulas import METRICS, SMALLEST_PROBABILITY, or_ones, score
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


def greedy(mix: EnsembleRecipe, evidence: Evidence) -> SoftVote:
    target = evidence.target
    weights = or_ones(evidence.weights, len(target))
    outputs = [output_of(prediction) for prediction in evidence.predictions]
    counts = np.zeros(len(outputs))
    if evidence.classes:
        # Log loss looks only at the probability of the true class.
        given = (
            np.array([output[np.arange(len(target)), target] for output in outputs]) + SMALLEST_PROBABILITY
        )

        def losses(picks: int) -> Array:
            return -np.log((counts @ given + given) / picks) @ weights
    else:
        # Squared error is a quadratic in the counts, so a step does not have to visit the rows.
        errors = np.array(outputs) - target
        products = (errors * weights) @ errors.T

        def losses(picks: int) -> Array:
            return (counts @ products @ counts + 2 * counts @ products + np.diag(products)) / picks**2

    best_loss, best_counts = np.inf, counts
    for picks in range(1, mix.steps + 1):
        with_each = losses(picks)
        counts[with_each.argmin()] += 1
        if with_each.min() < best_loss:
            best_loss, best_counts = with_each.min(), counts.copy()
    return SoftVote(best_counts / best_counts.sum())


@dataclass(frozen=True)
class Choice:
    shares: Array

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        return predictions[int(self.shares.argmax())]


def best_candidate(mix: EnsembleRecipe, evidence: Evidence) -> Choice:
    """Accuracy often ties on a few validation rows, so a smooth metric breaks ties."""
    metrics = [str(mix.metric), *(("brier", "accuracy") if evidence.classes else ())]
    merits = [
        [
            np.nan_to_num(
                METRICS[name].sign * score(name, evidence.target, given, evidence.weights), nan=-np.inf
            )
            for name in metrics
        ]
        for given in evidence.predictions
    ]
    return Choice((np.arange(len(merits)) == merits.index(max(merits))).astype(float))
