"""Votes: on labels, on probabilities or values, and by the median."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensembench.data.table import Columns
from ensembench.ensembles.combiner import MemberPredictions, as_prediction, output_of
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


@dataclass(frozen=True)
class HardVote:
    weights: Array
    classes: int

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        tally = np.zeros((len(predictions[0].point), self.classes))
        for weight, prediction in zip(self.weights, predictions, strict=True):
            tally[np.arange(len(tally)), prediction.point] += weight
        # Rounding makes a tie a tie, whatever the order in which the weights were added.
        tally = tally.round(9)
        return Prediction(tally.argmax(axis=1), tally)


@dataclass(frozen=True)
class SoftVote:
    weights: Array

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        parts = zip(self.weights, predictions, strict=True)
        return as_prediction(np.asarray(sum(weight * output_of(own) for weight, own in parts if weight)))


@dataclass(frozen=True)
class Median:
    weights: None = None

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        outputs = np.array([output_of(prediction) for prediction in predictions])
        middle = np.median(outputs, axis=0)
        if middle.ndim == 2:
            # Members that are each sure of a different class leave every median at 0.
            undecided = ~middle.any(axis=1)
            middle[undecided] = outputs[:, undecided].mean(axis=0)
            middle /= middle.sum(axis=1, keepdims=True)
        return as_prediction(middle)


def hard_vote(members: MemberPredictions, weights: Sequence[float] = ()) -> HardVote:
    return HardVote(soft_vote(members, weights).weights, members.held.classes)


def soft_vote(members: MemberPredictions, weights: Sequence[float] = ()) -> SoftVote:
    given = np.array(weights, dtype=float) if any(weights) else np.ones(len(members.predictions))
    return SoftVote(given / given.sum())


def median(members: MemberPredictions) -> Median:
    return Median()
