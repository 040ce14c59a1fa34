"""Votes: on labels, on probabilities or values, and by the median."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.data.table import Columns
from ensembench.ensembles.contract import Evidence
from ensembench.metrics.formulas import METRICS, score
from ensembench.models.fitted import from_probabilities
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


def output_of(prediction: Prediction) -> Array:
    return prediction.point if prediction.scores is None else prediction.scores


def _as_prediction(output: Array) -> Prediction:
    return Prediction(output) if output.ndim == 1 else from_probabilities(output)


@dataclass(frozen=True)
class HardVote:
    shares: Array
    classes: int

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        tally = np.zeros((len(predictions[0].point), self.classes))
        for share, prediction in zip(self.shares, predictions, strict=True):
            tally[np.arange(len(tally)), prediction.point] += share
        # Rounding makes a tie a tie, whatever the order in which the shares were added.
        tally = tally.round(9)
        return Prediction(tally.argmax(axis=1), tally)


@dataclass(frozen=True)
class SoftVote:
    shares: Array

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        parts = zip(self.shares, predictions, strict=True)
        return _as_prediction(np.asarray(sum(share * output_of(own) for share, own in parts if share)))


@dataclass(frozen=True)
class Median:
    shares: None = None

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        outputs = np.array([output_of(prediction) for prediction in predictions])
        middle = np.median(outputs, axis=0)
        if middle.ndim == 2:
            # Members that are each sure of a different class leave every median at 0.
            undecided = ~middle.any(axis=1)
            middle[undecided] = outputs[:, undecided].mean(axis=0)
            middle /= middle.sum(axis=1, keepdims=True)
        return _as_prediction(middle)


def _shares(weights: Sequence[float] | Array | None, members: int) -> Array:
    given = np.ones(members) if weights is None or not np.any(weights) else np.array(weights, dtype=float)
    return given / given.sum()


def hard_vote(mix: EnsembleRecipe, evidence: Evidence) -> HardVote:
    return HardVote(_shares(mix.weights, evidence.members), evidence.classes)


def soft_vote(mix: EnsembleRecipe, evidence: Evidence) -> SoftVote:
    return SoftVote(_shares(mix.weights, evidence.members))


def median(mix: EnsembleRecipe, evidence: Evidence) -> Median:
    return Median()


def weighted_vote(mix: EnsembleRecipe, evidence: Evidence) -> SoftVote:
    if mix.metric is None:
        return soft_vote(mix, evidence)
    target, weights = evidence.target, evidence.weights
    outputs = np.eye(evidence.classes)[target] if evidence.classes else target
    constant = _as_prediction(np.broadcast_to(np.average(outputs, axis=0, weights=weights), outputs.shape))
    floor, *scores = (
        score(mix.metric, target, given, weights) for given in (constant, *evidence.predictions)
    )
    gains = METRICS[mix.metric].sign * (np.array(scores) - floor)
    return SoftVote(_shares(np.maximum(np.nan_to_num(gains), 0), evidence.members))
