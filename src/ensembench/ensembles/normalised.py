"""Averages of scores that have different ranges, each put on one scale that is learnt on validation rows.

A member's scores for all classes share one normaliser. One for each class would make a rare class
look as likely as a common one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ensembench.data.table import Columns
from ensembench.ensembles.combiner import MemberPredictions, output_of
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


@dataclass(frozen=True)
class Affine:
    origin: float
    unit: float

    def __call__(self, scores: Array) -> Array:
        return (scores - self.origin) / (self.unit or 1.0)


@dataclass(frozen=True)
class Ranks:
    """The share of validation scores below a score, ties counting half, interpolated between them."""

    levels: Array
    ranks: Array

    def __call__(self, scores: Array) -> Array:
        # In order, each score is found beside the last one, rather than by a search of all levels.
        order, ranks = np.argsort(scores, axis=None), np.empty(scores.size)
        ranks[order] = np.interp(scores.ravel()[order], self.levels, self.ranks)
        return ranks.reshape(scores.shape)


@dataclass(frozen=True)
class NormalisedMean:
    normalisers: tuple[Affine | Ranks, ...]
    weights: None = None

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        parts = zip(self.normalisers, predictions, strict=True)
        scores = np.mean([normalise(output_of(prediction)) for normalise, prediction in parts], axis=0)
        return Prediction(scores.argmax(axis=1), scores)


def _learn(members: MemberPredictions, normaliser: Callable[[Array], Affine | Ranks]) -> NormalisedMean:
    return NormalisedMean(tuple(normaliser(output_of(prediction)) for prediction in members.predictions))


def _ranks(scores: Array) -> Ranks:
    levels, counts = np.unique(scores, return_counts=True)
    return Ranks(levels, (np.cumsum(counts) - counts / 2) / scores.size)


def rank_average(members: MemberPredictions) -> NormalisedMean:
    return _learn(members, _ranks)


def zscore_average(members: MemberPredictions) -> NormalisedMean:
    return _learn(members, lambda scores: Affine(scores.mean(), scores.std()))


def minmax_average(members: MemberPredictions) -> NormalisedMean:
    return _learn(members, lambda scores: Affine(scores.min(), np.ptp(scores)))
