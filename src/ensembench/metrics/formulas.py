"""The metrics, weighted and in plain NumPy: they are computed many thousands of times in a study.

Each is written in terms of sums over rows, so that one formula gives a score or all its bootstrap draws.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ensembench.config.base import TASK_METRICS, Task
from ensembench.data.table import Table
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

SMALLEST_PROBABILITY = 1e-15


def or_ones(weights: Array | None, rows: int) -> Array:
    return np.ones(rows) if weights is None else np.asarray(weights, dtype=float)


@dataclass(frozen=True)
class Tally:
    """Weighted sums over rows: one, or with `draws` one for each resample."""

    weights: Array
    units: Array | None = None
    """Each row's column in `draws`."""
    draws: Array | None = None
    """How often each unit counts, resamples by units."""

    def total(self, values: Array | float = 1.0) -> Array:
        if self.units is None or self.draws is None:
            return (self.weights * values).sum()
        return self.draws @ np.bincount(self.units, self.weights * values, self.draws.shape[1])

    def mean(self, values: Array) -> Array:
        return self.total(values) / self.total()

    def by_class(self, labels: Array, classes: int, values: Array | float = 1.0) -> Array:
        """Totals with the classes along the last axis."""
        if self.units is None or self.draws is None:
            return np.bincount(labels, self.weights * values, classes)
        cells = np.bincount(
            self.units * classes + labels, self.weights * values, self.draws.shape[1] * classes
        )
        return self.draws @ cells.reshape(-1, classes)


def _mean_over_classes(parts: Array, wholes: Array) -> Array:
    """The mean of each class's ratio, over the classes that have one."""
    seen = wholes > 0
    return (parts / np.where(seen, wholes, 1)).sum(axis=-1) / seen.sum(axis=-1)


def _accuracy(truth: Array, predicted: Array, tally: Tally) -> Array:
    return tally.mean(truth == predicted)


def _balanced_accuracy(truth: Array, predicted: Array, tally: Tally) -> Array:
    classes = int(truth.max()) + 1
    return _mean_over_classes(
        tally.by_class(truth, classes, truth == predicted), tally.by_class(truth, classes)
    )


def _f1_macro(truth: Array, predicted: Array, tally: Tally) -> Array:
    classes = max(int(truth.max()), int(predicted.max())) + 1
    hits = tally.by_class(truth, classes, truth == predicted)
    return _mean_over_classes(2 * hits, tally.by_class(truth, classes) + tally.by_class(predicted, classes))


def _binary_auc(positive: Array, scores: Array, tally: Tally) -> Array:
    order = np.argsort(scores)
    ordered = scores[order]
    levels = np.empty(len(scores), dtype=np.intp)
    levels[order[0]] = 0
    levels[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    positives = np.bincount(levels, tally.weights * positive)
    negatives = np.bincount(levels, tally.weights * ~positive)
    outranked = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    area = (positives * outranked).sum() / positives.sum()
    if tally.draws is None:
        return area
    # Sorting every resample would be slow. To first order the area moves with each row's
    # share of correctly ordered pairs (DeLong, DeLong and Clarke-Pearson, 1988).
    outranking = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    shares = np.where(positive, outranked[levels], outranking[levels])
    sides = positive.astype(np.intp)
    return 2 * _mean_over_classes(tally.by_class(sides, 2, shares), tally.by_class(sides, 2)) - area


def _roc_auc(truth: Array, scores: Array, tally: Tally) -> Array:
    """One class against the rest, averaged over the classes that these rows hold."""
    present = np.flatnonzero(np.bincount(truth, tally.weights))
    if len(present) < 2:
        return tally.total() * np.nan
    judged = [1] if scores.shape[1] == 2 else present.tolist()
    return np.mean([_binary_auc(truth == label, scores[:, label], tally) for label in judged], axis=0)


def _log_loss(truth: Array, probabilities: Array, tally: Tally) -> Array:
    given = probabilities[np.arange(len(truth)), truth].astype(float)
    return tally.mean(-np.log(np.maximum(given, SMALLEST_PROBABILITY)))


def _brier(truth: Array, probabilities: Array, tally: Tally) -> Array:
    errors = probabilities.astype(float)
    errors[np.arange(len(truth)), truth] -= 1
    # Two classes count one error twice; scikit-learn halves it too.
    half = 0.5 if probabilities.shape[1] == 2 else 1.0
    return half * tally.mean(np.einsum("ij,ij->i", errors, errors))


def _rmse(truth: Array, predicted: Array, tally: Tally) -> Array:
    return np.sqrt(tally.mean((truth - predicted) ** 2))


def _mae(truth: Array, predicted: Array, tally: Tally) -> Array:
    return tally.mean(np.abs(truth - predicted))


def _r2(truth: Array, predicted: Array, tally: Tally) -> Array:
    # Measured from a row's own value, so that a constant target has a variance of exactly 0.
    shifted = truth - truth[np.argmax(tally.weights)]
    square = tally.mean(shifted**2)
    variance = square - tally.mean(shifted) ** 2
    return 1 - tally.mean((truth - predicted) ** 2) / np.where(variance > 1e-12 * square, variance, np.nan)


@dataclass(frozen=True)
class Metric:
    title: str
    formula: Callable[[Array, Array, Tally], Array]
    needs: Literal["point", "scores", "probabilities"]
    sign: int
    """1 where higher is better, -1 where lower is."""
    bounds: tuple[float, float]
    classes_count_alike: bool = False
    """Whether a rare class counts as much as a common one, so that its few rows set the uncertainty."""

    def compute(self, truth: Array, given: Array, weights: Array | None) -> float:
        return float(self.formula(truth, given, Tally(or_ones(weights, len(truth)))))

    def read(self, prediction: Prediction) -> Array | None:
        """The part of a prediction that this metric judges, if the prediction has it."""
        if self.needs == "probabilities" and not prediction.probabilistic:
            return None
        return prediction.point if self.needs == "point" else prediction.scores


METRICS = {
    "accuracy": Metric("accuracy", _accuracy, "point", 1, (0, 1)),
    "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy, "point", 1, (0, 1), True),
    "f1_macro": Metric("macro F1", _f1_macro, "point", 1, (0, 1), True),
    "roc_auc": Metric("ROC AUC", _roc_auc, "scores", 1, (0, 1), True),
    "log_loss": Metric("log loss", _log_loss, "probabilities", -1, (0, np.inf)),
    "brier": Metric("Brier score", _brier, "probabilities", -1, (0, 2)),
    "rmse": Metric("RMSE", _rmse, "point", -1, (0, np.inf)),
    "mae": Metric("MAE", _mae, "point", -1, (0, np.inf)),
    "r2": Metric("R²", _r2, "point", 1, (-np.inf, 1)),
}


def score(name: str, truth: Array, prediction: Prediction, weights: Array | None = None) -> float:
    """One metric, or NaN where it is not defined for this prediction or these rows."""
    metric = METRICS[name]
    given = metric.read(prediction)
    weights = or_ones(weights, len(truth))
    return metric.compute(truth, given, weights) if given is not None and weights.any() else np.nan


def score_rows(table: Table, name: str, rows: Array, prediction: Prediction) -> float:
    return score(name, table.target[rows], prediction, table.weights_of(rows))


def score_all(
    task: Task, truth: Array, prediction: Prediction, weights: Array | None = None
) -> dict[str, float]:
    """Every metric that is defined."""
    scores = {name: score(name, truth, prediction, weights) for name in TASK_METRICS[task]}
    return {name: value for name, value in scores.items() if not np.isnan(value)}
