"""A fitted model: from a table's values to predictions in the table's classes or units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.recipes import Recipe
from ensembench.data.table import Columns
from ensembench.features.encoder import Encoder
from ensembench.models.family import family_of
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


@dataclass(frozen=True)
class TargetCoding:
    """How the estimator's target differs from the table's."""

    classes: int = 0
    seen: Array | None = None
    """The classes in the training rows, which the estimator knows as 0, 1, 2 and so on."""
    shift: float = 0.0
    scale: float = 1.0

    def encode(self, target: Array) -> Array:
        return (target - self.shift) / self.scale if self.seen is None else np.searchsorted(self.seen, target)

    def decode(self, output: Array) -> Array:
        output = np.asarray(output).ravel()
        return (
            output.astype(float) * self.scale + self.shift
            if self.seen is None
            else self.seen[output.astype(int)]
        )

    def widen(self, scores: Array, absent: float) -> Array:
        """Give every class of the table a column."""
        wide = np.full((len(scores), self.classes), absent)
        wide[:, self.seen] = scores
        return wide


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    encoder: Encoder
    estimator: Any
    coding: TargetCoding

    def predict(self, columns: Columns) -> Prediction:
        return self.predict_encoded(self.encoder.transform(columns))

    def predict_encoded(self, encoded: Array) -> Prediction:
        prediction = self._predict(encoded)
        if not np.isfinite(prediction.point if prediction.scores is None else prediction.scores).all():
            raise ValueError("its predictions are not all finite numbers")
        return prediction

    def _predict(self, encoded: Array) -> Prediction:
        estimator, coding = self.estimator, self.coding
        if coding.seen is None:
            return Prediction(coding.decode(estimator.predict(encoded)))
        if hasattr(estimator, "predict_proba"):
            given = np.asarray(estimator.predict_proba(encoded))
            probabilities = np.zeros((len(encoded), len(coding.seen)))
            # Drawing rows by weight can lose a class.
            known = slice(None) if given.shape == probabilities.shape else estimator.classes_
            probabilities[:, known] = given
            likeliest = from_probabilities(coding.widen(probabilities, 0.0))
            if self.recipe.kind in MODEL_KINDS:
                return likeliest
            # A user's estimator may have a threshold of its own.
            return replace(likeliest, point=coding.decode(estimator.predict(encoded)))
        labels = coding.decode(estimator.predict(encoded))
        if not hasattr(estimator, "decision_function"):
            return Prediction(labels)
        decisions = np.asarray(estimator.decision_function(encoded), dtype=float)
        if decisions.ndim == 1:
            decisions = np.column_stack([-decisions, decisions])
        scores = coding.widen(decisions, np.nan)
        return Prediction(
            labels, np.where(np.isnan(scores), decisions.min(axis=1, keepdims=True) - 1, scores)
        )

    @property
    def size(self) -> int:
        """Its trees or rounds, or 0 where it has none."""
        count = family_of(self.recipe).size
        return count(self.estimator) if count else 0

    def first(self, count: int) -> "Fitted":
        cut = family_of(self.recipe).first
        return replace(self, estimator=cut(self.estimator, count)) if cut and count < self.size else self


def from_probabilities(probabilities: Array) -> Prediction:
    return Prediction(probabilities.argmax(axis=1), probabilities, probabilistic=True)


def mean_prediction(predictions: Sequence[Prediction], classes: int) -> Prediction:
    """The mean of fits of one recipe."""
    if not classes:
        return Prediction(np.mean([prediction.point for prediction in predictions], axis=0))
    scores = np.mean([scores_or_votes(prediction, classes) for prediction in predictions], axis=0)
    first = predictions[0]
    return Prediction(scores.argmax(axis=1), None if first.scores is None else scores, first.probabilistic)


def scores_or_votes(prediction: Prediction, classes: int) -> Array:
    return np.eye(classes)[prediction.point] if prediction.scores is None else prediction.scores
