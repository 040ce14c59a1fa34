"""Where one model is right and wrong: its confusions, curves, threshold, calibration and intervals."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.decisions.learn import learn_decision
from ensembench.metrics.compute import needs, or_ones, score, score_thresholds
from ensembench.scoring.by_column import column_effects, worst_segments
from ensembench.scoring.evaluation import (
    ClassCurve,
    Coverage,
    Inspection,
    Matrix,
    ReliabilityCurve,
    RocCurve,
    Threshold,
    ThresholdCurve,
)
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction, join_predictions

MAX_CLASSES = 20
MAX_CURVES = 10
CURVE_POINTS = 200
CALIBRATION_BINS = 10
INTERVAL_LEVEL = 0.9
COVERAGE_BINS = 5
ENOUGH_COVERAGE_ROWS = 2000
"""Intervals take a fit on each split, so no more splits are used than it takes to test this many rows."""


def first_pass(splits: Sequence[Split]) -> Sequence[Split]:
    """The first splits, until a row would be tested twice."""
    seen = np.zeros(1 + max(split.test.max() for split in splits), dtype=bool)
    for count, split in enumerate(splits):
        if seen[split.test].any():
            return splits[:count]
        seen[split.test] = True
    return splits


def inspect(results: DatasetResults, raw: ModelResults, model: ModelResults) -> Inspection:
    """`model` is `raw` with its decisions applied."""
    table, metric, splits = results.table, results.metric, first_pass(results.splits[: len(model.outcomes)])
    rows = np.concatenate([split.test for split in splits])
    truth, weights = table.target[rows], or_ones(table.weights_of(rows), len(rows))
    prediction = join_predictions(model.predictions("test")[: len(splits)])
    decisions = [
        learn_decision(table, split, outcome.predictions.get("validation"), metric, results.calibrate)
        for split, outcome in zip(splits, raw.outcomes, strict=False)
    ]
    if table.classes:
        inspection = _of_classes(table, metric, truth, prediction, weights)
        errors, measure = (prediction.point != truth).astype(float), "error rate"
        if metric.positive is not None and len(table.classes) == 2:
            value = float(np.median([0.5 if own.threshold is None else own.threshold for own in decisions]))
            inspection = replace(inspection, threshold=_threshold(metric, truth, prediction, weights, value))
            if decisions[0].threshold is not None:
                decisions[0] = replace(decisions[0], threshold=value)
    else:
        shown = plotted.sample(np.arange(len(rows)))
        coverage = _coverage(table, splits, model, [decision.floor for decision in decisions])
        inspection = Inspection(
            actual_and_predicted=np.array([truth[shown], prediction.point[shown]]), coverage=coverage
        )
        errors, measure = np.abs(prediction.point - truth), "mean absolute error"
    if varied := model.outcomes[0].predictions.get("varied"):
        effects, effects_of = column_effects(table, splits[0], varied, metric)
        inspection = replace(inspection, effects=effects, effects_of=effects_of)
    return replace(
        inspection,
        splits=len(splits),
        decision=(
            *decisions[0].describe(table.classes),
            *_precision_and_recall(inspection.threshold, metric),
        ),
        segments=worst_segments(table, rows, errors, weights),
        segment_measure=measure,
    )


def _of_classes(
    table: Table, metric: Metric, truth: Array, prediction: Prediction, weights: Array
) -> Inspection:
    totals = np.bincount(truth, weights, len(table.classes))
    commonest = np.argsort(-totals, kind="stable")
    confusion = _confusion(table, truth, prediction.point, weights, np.sort(commonest[:MAX_CLASSES]))
    if (scores := prediction.scores) is None:
        return Inspection(confusion)
    judged = sorted(commonest[:MAX_CURVES]) if metric.positive is None else [metric.positive]
    curves = [
        _curves(table.classes[label], truth == label, scores[:, label], weights)
        for label in judged
        if totals[label] > 0 and np.count_nonzero(totals) > 1
    ]
    inspection = Inspection(
        confusion, tuple(own[0] for own in curves), precision_recall=tuple(own[1] for own in curves)
    )
    if not prediction.probabilistic:
        return inspection
    if len(totals) == 2 and metric.positive is not None:
        inspection = replace(
            inspection, threshold_curve=_threshold_curve(metric, truth, scores[:, metric.positive], weights)
        )
    return replace(inspection, calibration=_calibration(truth, scores, weights, metric.positive))


def _threshold(
    metric: Metric, truth: Array, prediction: Prediction, weights: Array, value: float
) -> Threshold:
    precision, recall = (
        score(metric.named(name), truth, prediction, weights) for name in ("precision", "recall")
    )
    flagged = float(np.average(prediction.point == metric.positive, weights=weights))
    return Threshold(value if prediction.probabilistic else math.nan, precision, recall, flagged)


def _precision_and_recall(threshold: Threshold | None, metric: Metric) -> list[str]:
    if threshold is None or metric.positive is None or math.isnan(threshold.recall):
        return []
    label = metric.classes[metric.positive]
    if not threshold.flagged:
        return [f"It calls no test row “{label}”."]
    return [
        f"It finds {threshold.recall:.0%} of the rows that are “{label}” (recall), "
        f"and {threshold.precision:.0%} of those that it flags are right (precision)."
    ]


def _threshold_curve(metric: Metric, truth: Array, probabilities: Array, weights: Array) -> ThresholdCurve:
    """Of the ranking metric or, where a threshold does not change that, of F1."""
    metric = metric if needs(metric) == "point" else metric.named("f1")
    thresholds, values = score_thresholds(
        metric, truth, probabilities, None if (weights == 1).all() else weights
    )
    shown = np.linspace(0, 1, CURVE_POINTS + 1)
    return ThresholdCurve(metric.title, shown, values[np.searchsorted(thresholds, shown)])


def _coverage(
    table: Table, splits: Sequence[Split], model: ModelResults, floors: Sequence[bool]
) -> Coverage | None:
    # Imported here because it loads scikit-learn, which no other scoring needs.
    from ensembench.decisions.intervals import learn_intervals

    parts: list[Array] = []
    for split, outcome, floor in zip(splits, model.outcomes, floors, strict=False):
        if sum(part.shape[1] for part in parts) >= ENOUGH_COVERAGE_ROWS:
            break
        if "validation" not in outcome.predictions:
            return None
        intervals = learn_intervals(
            table, split.validation, outcome.predictions["validation"], split.seed, floor
        )
        if intervals.highest_level < INTERVAL_LEVEL:
            return None
        point, truth = outcome.predictions["test"].point, table.target[split.test]
        low, high = intervals.bounds(table.columns[split.test], point, INTERVAL_LEVEL)
        parts.append(np.array([point, (low <= truth) & (truth <= high), high - low]))
    rows = np.hstack(parts)
    bins = np.array_split(
        rows[:, np.argsort(rows[0], kind="stable")], np.clip(rows.shape[1] // 30, 1, COVERAGE_BINS), axis=1
    )
    return Coverage(
        INTERVAL_LEVEL, float(rows[1].mean()), *np.array([own.mean(axis=1) for own in bins]).T.copy()
    )


def _confusion(table: Table, truth: Array, predicted: Array, weights: Array, shown: Array) -> Matrix:
    labels = tuple(table.classes[label] for label in shown)
    if len(shown) < len(table.classes):
        labels += ("(others)",)
    position = np.full(len(table.classes), len(shown))
    position[shown] = np.arange(len(shown))
    cells = np.bincount(position[truth] * len(labels) + position[predicted], weights, len(labels) ** 2)
    return Matrix(labels, labels, cells.reshape(len(labels), -1))


def _curves(label: str, positive: Array, scores: Array, weights: Array) -> tuple[RocCurve, ClassCurve]:
    levels = np.unique(-scores.astype(float), return_inverse=True)[1]
    wrong, right = (
        np.append(0, np.cumsum(np.bincount(levels, weights * side))) for side in (~positive, positive)
    )
    false_rate, recall = wrong / wrong[-1], right / right[-1]
    # Evenly spaced along the curve, so that its steep start keeps its shape.
    kept = np.unique(np.searchsorted(false_rate + recall, np.linspace(0, 2, CURVE_POINTS)))
    calling = kept[(wrong + right)[kept] > 0]
    precision = right[calling] / (wrong + right)[calling]
    return RocCurve(label, false_rate[kept], recall[kept]), ClassCurve(label, recall[calling], precision)


def _calibration(
    truth: Array, probabilities: Array, weights: Array, positive: int | None
) -> ReliabilityCurve:
    """Of the positive class where there is one, otherwise of the likeliest; in bins of equally many rows."""
    called = probabilities.argmax(axis=1) if positive is None else np.full_like(truth, positive)
    given = probabilities[np.arange(len(truth)), called].astype(float)
    count = int(np.clip(len(truth) // 20, 2, CALIBRATION_BINS))
    # An edge on either side of 0.5 keeps apart the 0s and 1s of a model that says nothing else.
    edges = np.unique([0.5, *np.quantile(given, np.arange(1, count) / count)])
    bins = np.searchsorted(edges, given)
    sums = np.array([np.bincount(bins, weights * v) for v in (1, given, truth == called, weights)])
    total, predicted, observed, squares = sums[:, sums[0] > 0]
    predicted, observed = predicted / total, observed / total
    noise = np.sqrt(2 / np.pi * np.maximum(predicted * (1 - predicted), 0) * squares) / total
    return ReliabilityCurve(
        predicted,
        observed,
        float(np.average(np.abs(predicted - observed), weights=total)),
        float(np.average(noise, weights=total)),
        float(
            np.average(
                (predicted - observed) * np.sign(predicted - 1 / probabilities.shape[1]), weights=total
            )
        ),
    )
