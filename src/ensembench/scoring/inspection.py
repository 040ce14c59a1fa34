"""Where the winner is right and wrong: confusion, ROC, calibration, predicted against actual."""

from collections.abc import Sequence

import numpy as np

from ensembench.data.table import Table
from ensembench.scoring.evaluation import Calibration, Inspection, Matrix, RocCurve
from ensembench.scoring.resampling import table_weights
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction, join_predictions

MAX_CLASSES = 20
MAX_ROC_CURVES = 10
ROC_POINTS = 300
CALIBRATION_BINS = 10


def first_pass(table: Table, splits: Sequence[Split]) -> Array:
    """The test rows of the first splits, one after another, until a row would be tested twice."""
    seen = np.zeros(len(table.target), dtype=bool)
    tests = []
    for split in splits:
        if seen[split.test].any():
            break
        seen[split.test] = True
        tests.append(split.test)
    return np.concatenate(tests)


def joined(predictions: Sequence[Prediction], rows: int) -> Prediction:
    """The predictions for the `rows` rows of `first_pass`."""
    ends = np.cumsum([len(part.point) for part in predictions])
    return join_predictions(predictions[: int(np.searchsorted(ends, rows)) + 1])


def inspect(table: Table, rows: Array, prediction: Prediction) -> Inspection:
    truth, weights = table.target[rows], table_weights(table, rows)
    if table.task == "regression":
        shown = plotted.sample(np.arange(len(rows)))
        return Inspection(actual_and_predicted=np.array([truth[shown], prediction.point[shown]]))
    totals = np.bincount(truth, weights, len(table.classes))
    commonest = np.argsort(-totals, kind="stable")
    confusion = _confusion(table, truth, prediction.point, weights, np.sort(commonest[:MAX_CLASSES]))
    if prediction.scores is None:
        return Inspection(confusion)
    judged = [1] if len(totals) == 2 else sorted(commonest[:MAX_ROC_CURVES])
    roc = tuple(
        _roc(table.classes[label], truth == label, prediction.scores[:, label], weights)
        for label in judged
        if totals[label] > 0 and np.count_nonzero(totals) > 1
    )
    calibration = _calibration(truth, prediction.scores, weights) if prediction.probabilistic else None
    return Inspection(confusion, roc, calibration)


def _confusion(table: Table, truth: Array, predicted: Array, weights: Array, shown: Array) -> Matrix:
    labels = tuple(table.classes[label] for label in shown)
    if len(shown) < len(table.classes):
        labels += ("(others)",)
    position = np.full(len(table.classes), len(shown))
    position[shown] = np.arange(len(shown))
    cells = np.bincount(position[truth] * len(labels) + position[predicted], weights, len(labels) ** 2)
    return Matrix(labels, labels, cells.reshape(len(labels), -1))


def _roc(label: str, positive: Array, scores: Array, weights: Array) -> RocCurve:
    levels = np.unique(-scores.astype(float), return_inverse=True)[1]
    rates = []
    for side in (~positive, positive):
        passed = np.concatenate([[0], np.cumsum(np.bincount(levels, weights * side))])
        rates.append(passed / passed[-1])
    # Evenly spaced along the curve, so that its steep start keeps its shape.
    kept = np.unique(np.searchsorted(rates[0] + rates[1], np.linspace(0, 2, ROC_POINTS)))
    return RocCurve(label, rates[0][kept], rates[1][kept])


def _calibration(truth: Array, probabilities: Array, weights: Array) -> Calibration:
    """Of the second class where there are two, otherwise of the likeliest; in bins of equally many rows."""
    called = np.ones_like(truth) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    given = probabilities[np.arange(len(truth)), called].astype(float)
    count = int(np.clip(len(truth) // 20, 2, CALIBRATION_BINS))
    # An edge on either side of 0.5 keeps apart the 0s and 1s of a model that says nothing else.
    edges = np.unique([0.5, *np.quantile(given, np.arange(1, count) / count)])
    bins = np.searchsorted(edges, given)
    sums = np.array([np.bincount(bins, weights * v) for v in (1, given, truth == called, weights)])
    total, predicted, observed, squares = sums[:, sums[0] > 0]
    predicted, observed = predicted / total, observed / total
    noise = np.sqrt(2 / np.pi * np.maximum(predicted * (1 - predicted), 0) * squares) / total
    return Calibration(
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
