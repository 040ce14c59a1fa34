"""A fitted model: from a table's columns to checked predictions in the table's classes or units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensembench.data.table import Columns
from ensembench.features.encoder import STAND_INS, Encoder
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction, StoppingCurve

TOLERANCE = 1e-3
STAND_IN_CELLS = 2_000_000


@dataclass(frozen=True)
class TargetCoding:
    """How the estimator's target differs from the table's."""

    classes: int = 0
    seen: Array | None = None
    """The classes in the training rows, which the estimator knows as 0, 1, 2 and so on."""
    shift: float = 0.0
    scale: float = 1.0
    log_ceiling: float | None = None
    """Set where log(1 + target) is learnt: the most that is believed, as the exponential would run away."""

    def encode(self, target: Array) -> Array:
        if self.seen is not None:
            return np.searchsorted(self.seen, target)
        return ((target if self.log_ceiling is None else np.log1p(target)) - self.shift) / self.scale

    def decode(self, output: Array) -> Array:
        if self.seen is not None:
            return self.seen[output.astype(int)]
        values = output.astype(float) * self.scale + self.shift
        return values if self.log_ceiling is None else np.expm1(values.clip(0, self.log_ceiling))

    def widen(self, scores: Array, absent: float) -> Array:
        """Give every class of the table a column."""
        wide = np.full((len(scores), self.classes), absent)
        wide[:, self.seen] = scores
        return wide


@dataclass(frozen=True)
class Fitted:
    kind: str
    encoder: Encoder
    estimator: Any
    """The library's own, which takes what `encoder` gives."""
    coding: TargetCoding
    rows_learnt: int
    stopping: StoppingCurve | None = None

    def predict(self, columns: Columns) -> Prediction:
        """A row with a cell like none in training gets the mean over the values that the cell might hold."""
        prediction = self.predict_encoded(self.encoder.transform(columns))
        unknown = self.encoder.unknown_cells(columns)
        rows, step = np.flatnonzero(unknown.any(axis=1)), 1 + STAND_IN_CELLS // STAND_INS // unknown.shape[1]
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            copies = self.encoder.transform(self.encoder.with_stand_ins(columns[part], unknown[part]))
            together, positions = self.predict_encoded(copies), np.arange(copies.shape[0])
            each = [together.take(own) for own in positions.reshape(STAND_INS, -1)]
            mean = mean_prediction(each, self.coding.classes)
            prediction.point[part] = mean.point
            if prediction.scores is not None:
                prediction.scores[part] = mean.scores
        return prediction

    def predict_encoded(self, X: Any) -> Prediction:
        estimator, coding = self.estimator, self.coding
        if coding.seen is None:
            return Prediction(self._points(X))
        if hasattr(estimator, "predict_proba"):
            probabilities = self._by_class("predict_proba", X)
            if probabilities.min() < -TOLERANCE or np.abs(probabilities.sum(axis=1) - 1).max() > TOLERANCE:
                raise ValueError("predict_proba must give each row probabilities from 0 to 1 that sum to 1")
            likeliest = from_probabilities(coding.widen(probabilities.clip(0, 1), 0.0))
            # A user's estimator, named by its import path, may have a threshold of its own.
            return replace(likeliest, point=self._points(X)) if "." in self.kind else likeliest
        if not hasattr(estimator, "decision_function"):
            return Prediction(self._points(X))
        decisions = self._by_class("decision_function", X)
        scores = coding.widen(decisions, np.nan)
        lowest = decisions.min(axis=1, keepdims=True) - 1
        return Prediction(self._points(X), np.where(np.isnan(scores), lowest, scores))

    def _points(self, X: Any) -> Array:
        points, seen = self._output("predict", X), self.coding.seen
        if points.shape not in ((X.shape[0],), (X.shape[0], 1)):
            raise ValueError(f"predict gave the shape {points.shape} for {X.shape[0]} rows")
        if seen is not None and len(strays := np.setdiff1d(points, np.arange(len(seen)))):
            raise ValueError(f"predict gave the label {strays[0]:g}, but fit was given 0 to {len(seen) - 1}")
        return self.coding.decode(points.ravel())

    def _by_class(self, method: str, X: Any) -> Array:
        assert self.coding.seen is not None
        given, classes = self._output(method, X), len(self.coding.seen)
        if method == "decision_function" and given.shape in ((X.shape[0],), (X.shape[0], 1)):
            given = np.column_stack([-given, given])
        # Drawing rows by weight can lose a class, and a user's estimator may list them in its own order.
        own = np.asarray(getattr(self.estimator, "classes_", range(classes)))
        if not set(own.tolist()) <= set(range(classes)):
            raise ValueError(f"its classes_ are {own.tolist()}, but fit was given 0 to {classes - 1}")
        if given.shape != (X.shape[0], len(own)):
            raise ValueError(
                f"{method} gave the shape {given.shape} for {X.shape[0]} rows and {len(own)} classes"
            )
        ordered = np.full((len(given), classes), 0.0 if method == "predict_proba" else given.min() - 1)
        ordered[:, own.astype(int)] = given
        return ordered

    def _output(self, method: str, X: Any) -> Array:
        if self.kind == "lightgbm" and type(self.estimator).__module__.startswith("lightgbm"):
            # The wrapper's checks take several times as long as the trees do on one row.
            given = self.estimator.booster_.predict(X, num_threads=1)
            given = np.column_stack([1 - given, given]) if method != "predict" and given.ndim == 1 else given
        else:
            given = np.asarray(getattr(self.estimator, method)(X))
        if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
            raise ValueError(f"{method} gave values that are not all finite numbers")
        return given.astype(float, copy=False)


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
