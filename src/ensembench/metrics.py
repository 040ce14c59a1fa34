"""The metrics, weighted and in plain NumPy: they are computed many thousands of times in a study."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ensembench.arrays import Array
from ensembench.config.base import TASK_METRICS, Task
from ensembench.outcomes import Prediction

SMALLEST_PROBABILITY = 1e-15


def _accuracy(truth: Array, predicted: Array, weights: Array) -> float:
    return float(np.average(truth == predicted, weights=weights))


def _class_totals(truth: Array, predicted: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each class's weight of hits, of true rows and of predicted rows."""
    classes = max(truth.max(), predicted.max()) + 1
    return (
        np.bincount(truth, weights * (truth == predicted), classes),
        np.bincount(truth, weights, classes),
        np.bincount(predicted, weights, classes),
    )


def _balanced_accuracy(truth: Array, predicted: Array, weights: Array) -> float:
    hits, actual, _ = _class_totals(truth, predicted, weights)
    return float(np.mean(hits[actual > 0] / actual[actual > 0]))


def _f1_macro(truth: Array, predicted: Array, weights: Array) -> float:
    hits, actual, called = _class_totals(truth, predicted, weights)
    seen = actual + called > 0
    return float(np.mean(2 * hits[seen] / (actual + called)[seen]))


def _binary_auc(positive: Array, scores: Array, weights: Array) -> float:
    _, levels = np.unique(scores, return_inverse=True)
    positives = np.bincount(levels, weights * positive)
    negatives = np.bincount(levels, weights * ~positive)
    outranked = np.cumsum(negatives) - negatives / 2
    return float((positives * outranked).sum() / (positives.sum() * negatives.sum()))


def _roc_auc(truth: Array, scores: Array, weights: Array) -> float:
    """One class against the rest, averaged over the classes that these rows hold."""
    present = np.flatnonzero(np.bincount(truth, weights))
    if len(present) < 2:
        return np.nan
    judged = [1] if scores.shape[1] == 2 else present.tolist()
    return float(np.mean([_binary_auc(truth == label, scores[:, label], weights) for label in judged]))


def _log_loss(truth: Array, probabilities: Array, weights: Array) -> float:
    given = probabilities[np.arange(len(truth)), truth].astype(float)
    return float(np.average(-np.log(np.maximum(given, SMALLEST_PROBABILITY)), weights=weights))


def _brier(truth: Array, probabilities: Array, weights: Array) -> float:
    errors = probabilities.astype(float)
    errors[np.arange(len(truth)), truth] -= 1
    # Two classes count one error twice; scikit-learn halves it too.
    half = 0.5 if probabilities.shape[1] == 2 else 1.0
    return half * float(np.average((errors**2).sum(axis=1), weights=weights))


def _rmse(truth: Array, predicted: Array, weights: Array) -> float:
    return float(np.sqrt(np.average((truth - predicted) ** 2, weights=weights)))


def _mae(truth: Array, predicted: Array, weights: Array) -> float:
    return float(np.average(np.abs(truth - predicted), weights=weights))


def _r2(truth: Array, predicted: Array, weights: Array) -> float:
    spread = _rmse(truth, np.average(truth, weights=weights), weights)
    return 1 - (_rmse(truth, predicted, weights) / spread) ** 2 if spread else np.nan


@dataclass(frozen=True)
class Metric:
    title: str
    compute: Callable[[Array, Array, Array], float]
    needs: Literal["point", "scores", "probabilities"]
    sign: int
    """1 where higher is better, -1 where lower is."""
    bounds: tuple[float, float]


METRICS = {
    "accuracy": Metric("accuracy", _accuracy, "point", 1, (0, 1)),
    "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy, "point", 1, (0, 1)),
    "f1_macro": Metric("macro F1", _f1_macro, "point", 1, (0, 1)),
    "roc_auc": Metric("ROC AUC", _roc_auc, "scores", 1, (0, 1)),
    "log_loss": Metric("log loss", _log_loss, "probabilities", -1, (0, np.inf)),
    "brier": Metric("Brier score", _brier, "probabilities", -1, (0, 2)),
    "rmse": Metric("RMSE", _rmse, "point", -1, (0, np.inf)),
    "mae": Metric("MAE", _mae, "point", -1, (0, np.inf)),
    "r2": Metric("R²", _r2, "point", 1, (-np.inf, 1)),
}


def score(name: str, truth: Array, prediction: Prediction, weights: Array | None = None) -> float:
    """One metric, or NaN where it is not defined for this prediction or these rows."""
    metric = METRICS[name]
    given = prediction.point if metric.needs == "point" else prediction.scores
    if given is None or (metric.needs == "probabilities" and not prediction.probabilistic):
        return np.nan
    weights = np.ones(len(truth)) if weights is None else weights
    return metric.compute(truth, given, weights) if weights.any() else np.nan


def score_all(
    task: Task, truth: Array, prediction: Prediction, weights: Array | None = None
) -> dict[str, float]:
    """Every metric that is defined."""
    scores = {name: score(name, truth, prediction, weights) for name in TASK_METRICS[task]}
    return {name: value for name, value in scores.items() if not np.isnan(value)}
