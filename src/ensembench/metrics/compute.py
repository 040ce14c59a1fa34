"""Scores from predictions, weighted and in plain NumPy: a study computes many thousands."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ensembench.config.metrics import METRICS, Metric, Needs, TargetSummary
from ensembench.data.table import Table
from ensembench.metrics import scorer
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

SCORER_THRESHOLDS = 25


def score(metric: Metric, truth: Array, prediction: Prediction, weights: Array | None = None) -> float:
    """NaN where the metric is not defined for this prediction or these rows."""
    predicted, row_weights = judged_part(metric, prediction), or_ones(weights, len(truth))
    if predicted is None or not row_weights.any():
        return np.nan
    if metric.is_scorer:
        return scorer.call(metric, truth, prediction, weights)
    return float(_Sums(metric, truth, predicted, row_weights).compute())


def score_rows(table: Table, metric: Metric, rows: Array, prediction: Prediction) -> float:
    return score(metric, table.target[rows], prediction, table.weights_of(rows))


def score_many(metric: Metric, truth: Array, values: Array, weights: Array | None = None) -> Array:
    """A regression metric for each of several predictions, given as predictions by rows."""
    if metric.is_scorer:
        return np.array([score(metric, truth, Prediction(own), weights) for own in values])
    return _Sums(metric, truth, values, or_ones(weights, len(truth))).compute()


def score_confusions(metric: Metric, confusions: Array) -> Array:
    """A built-in metric of labels for each of several confusion matrices, actual by predicted."""
    classes = confusions.shape[-1]
    # One row for each cell stands for all of its rows.
    cells, counts = np.arange(classes**2), confusions.reshape(*confusions.shape[:-2], -1).astype(float)
    actual, called = np.divmod(cells, classes)
    return _Sums(metric, actual, called, np.ones(len(cells)), cells, lambda own: counts @ own).compute()


def score_without_each(
    metric: Metric, truth: Array, prediction: Prediction, weights: Array | None, units: Array
) -> Array:
    """The score without each unit in turn, given each row's unit, counted from 0."""
    if metric.is_scorer:
        kept = (units != unit for unit in range(units.max() + 1))
        return np.array(
            [
                score(metric, truth[own], prediction.take(own), None if weights is None else weights[own])
                for own in kept
            ]
        )
    predicted = np.asarray(judged_part(metric, prediction))
    sums = _Sums(
        metric, truth, predicted, or_ones(weights, len(truth)), units, lambda own: own.sum(axis=0) - own
    )
    return sums.compute()


def score_thresholds(
    metric: Metric, truth: Array, scores: Array, weights: Array | None = None
) -> tuple[Array, Array]:
    """Rising thresholds, and a metric of two classes' labels at each.

    A row is called positive when its score, of the positive class, is at least the threshold.
    The last threshold is infinite, and calls no row.
    """
    positive = 1 if metric.positive is None else metric.positive
    thresholds, levels = np.unique(scores, return_inverse=True)
    thresholds = np.append(thresholds, np.inf)
    if metric.is_scorer:
        # A threshold gains nothing by going lower than the last positive row that it calls.
        useful = np.unique(scores[truth == positive])
        useful = useful[np.linspace(0, len(useful) - 1, min(len(useful), SCORER_THRESHOLDS)).astype(int)]
        thresholds = np.unique([thresholds[0], *useful, np.inf])
        calls = (Prediction(np.where(scores >= at, positive, 1 - positive)) for at in thresholds)
        return thresholds, np.array([score(metric, truth, call, weights) for call in calls])
    below = np.bincount(2 * (levels + 1) + truth, weights, 2 * len(thresholds)).reshape(-1, 2).cumsum(axis=0)
    cells = [below, below[-1] - below] if positive else [below[-1] - below, below]
    return thresholds, score_confusions(metric, np.stack(cells, axis=-1))


def needs(metric: Metric) -> Needs:
    """What a metric judges. A scorer is imported and tried, to find out."""
    return scorer.needs(metric) if metric.is_scorer else METRICS[metric.name].needs


def judged_part(metric: Metric, prediction: Prediction) -> Array | None:
    """The part of a prediction that a metric judges, if the prediction has it."""
    if needs(metric) == "probabilities" and not prediction.probabilistic:
        return None
    return prediction.point if needs(metric) == "point" else prediction.scores


def summarise_target(table: Table) -> TargetSummary:
    if table.task == "regression":
        return TargetSummary(table.task, (), (), bool((table.target < 0).any()), not table.target.all())
    labels = table.target[: len(table.target) - table.fixed_test_rows]
    counts = np.bincount(labels, minlength=len(table.classes))
    return TargetSummary(table.task, table.classes, tuple(counts.tolist()), label_type=table.label_type)


def or_ones(weights: Array | None, rows: int) -> Array:
    return np.ones(rows) if weights is None else np.asarray(weights, dtype=float)


@dataclass
class _Sums:
    """The `ScoredRows` of a formula. With `units`, each sum is an array with an entry for each variant."""

    metric: Metric
    truth: Array
    predicted: Array
    weights: Array
    units: Array | None = None
    variants: Callable[[Array], Array] = np.asarray
    """From each unit's sums to each variant's, along the first axis."""

    def compute(self) -> Array:
        with np.errstate(all="ignore"):
            return METRICS[self.metric.name].compute(self)

    def total(self, values: Array | float = 1.0) -> Array:
        if self.units is None:
            return (self.weights * values).sum(axis=-1)
        return self.variants(np.bincount(self.units, self.weights * values))

    def mean(self, values: Array) -> Array:
        return self.total(values) / self.total()

    def log(self, values: Array) -> Array:
        return np.log(values, dtype=float)

    def ratio(self, part: Array, whole: Array, otherwise: float = np.nan) -> Array:
        return np.where(whole > 0, part / whole, otherwise)

    def class_totals(self) -> tuple[Array, Array, Array]:
        right = self._by_class(self.truth, self.truth == self.predicted)
        return right, self._by_class(self.truth), self._by_class(self.predicted)

    def _by_class(self, labels: Array, values: Array | float = 1.0) -> Array:
        classes = max(len(self.metric.classes), 2, int(self.truth.max()) + 1, int(self.predicted.max()) + 1)
        if self.units is None:
            return np.bincount(labels, self.weights * values, classes)
        cells = np.bincount(
            self.units * classes + labels, self.weights * values, (self.units.max() + 1) * classes
        )
        return self.variants(cells.reshape(-1, classes))

    def class_mean(self, values: Array, counted: Array) -> Array:
        return np.where(counted > 0, values, 0).sum(axis=-1) / (counted > 0).sum(axis=-1)

    def of_positive(self, part: Array, whole: Array) -> Array:
        ratios, (_, actual, called) = self.ratio(part, whole, 0.0), self.class_totals()
        if self.metric.positive is None:
            return self.class_mean(ratios, actual + called)
        # Test rows that hold no positive say nothing about finding them.
        return np.where(actual[..., self.metric.positive] > 0, ratios[..., self.metric.positive], np.nan)

    def of_truth(self) -> Array:
        return self.predicted[np.arange(len(self.truth)), self.truth].astype(float)

    def costs(self) -> Array:
        return np.asarray(self.metric.costs)[self.truth, self.predicted]

    def variance(self) -> Array:
        # Measured from a row's own value, so that a constant target has a variance of exactly 0.
        shifted = self.truth - self.truth[np.argmax(self.weights)]
        square = self.mean(shifted**2)
        variance = square - self.mean(shifted) ** 2
        return np.where(variance > 1e-12 * square, variance, np.nan)

    def roc_auc(self) -> Array:
        return self._over_classes(_roc_auc)

    def average_precision(self) -> Array:
        return self._over_classes(_average_precision)

    def _over_classes(self, area_of: Callable[[Array, Array], tuple[float, Array]]) -> Array:
        """An area for the positive class against the rest, or its mean over the classes that are here."""
        present = np.flatnonzero(np.bincount(self.truth, self.weights)).tolist()
        judged = present if self.metric.positive is None else [self.metric.positive]
        if len(present) < 2 or judged[0] not in present:
            return self.total() * np.nan
        areas = []
        for label in judged:
            side = (self.truth == label).astype(np.intp)
            levels = np.unique(self.predicted[:, label], return_inverse=True)[1]
            cells = np.bincount(2 * levels + side, self.weights, 2 * levels.max() + 2).reshape(-1, 2)
            area, slopes = area_of(*cells.T)
            if self.units is not None:
                # Sorting again for each variant would be slow, so the area moves to first order, by each
                # side's mean slope. Over all rows those means cancel.
                for own in (side == 0, side == 1):
                    mean_slope = self.total(own * slopes[side, levels]) / self.total(own)
                    area = area + mean_slope * (self.weights @ own)
            areas.append(area)
        return np.mean(areas, axis=0)


def _roc_auc(negatives: Array, positives: Array) -> tuple[float, Array]:
    """From the weights at each rising score: the area, and its slope in each of those weights.

    The slopes are those of DeLong, DeLong and Clarke-Pearson (1988).
    """
    outranked = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    outranking = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    area = float(positives @ outranked / positives.sum())
    return area, np.array([(outranking - area) / negatives.sum(), (outranked - area) / positives.sum()])


def _average_precision(negatives: Array, positives: Array) -> tuple[float, Array]:
    """As `_roc_auc`. A row changes the precision at its own score and at every lower one."""
    called = np.maximum(np.cumsum((negatives + positives)[::-1])[::-1], np.finfo(float).tiny)
    precision = np.cumsum(positives[::-1])[::-1] / called
    area = float(positives @ precision / positives.sum())
    lowering = -np.cumsum(positives * precision / called)
    raising = precision - area + np.cumsum(positives * (1 - precision) / called)
    return area, np.array([lowering, raising]) / positives.sum()
