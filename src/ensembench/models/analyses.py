"""Analyses that need fits of their own. Each gives a result for a model, or for each size of a sweep."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensembench.config.metrics import Metric
from ensembench.config.recipes import Recipe
from ensembench.data.table import Columns, Table
from ensembench.metrics.compute import score_rows
from ensembench.models.fit_split import fit_on_split
from ensembench.models.fitted import Fitted
from ensembench.splits import plotted
from ensembench.splits.make import subsample
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Analysis, BiasVariance, Importance, LearningCurve

CURVE_SPLITS = 3
FEWEST_ROWS = 20
SHUFFLES_AT_ONCE = 10
"""A call to a forest costs more than a thousand rows do."""


def _refit(recipe: Recipe, table: Table, split: Split, seed: int) -> list[Fitted]:
    return fit_on_split(recipe, table, replace(split, validation=split.validation[:0], seed=seed))


def bias_variance(
    recipe: Recipe, table: Table, splits: Sequence[Split], metric: Metric, repeats: int | None
) -> list[Analysis]:
    """Bias and variance of a model over bootstrap resamples of the first split's training rows."""
    split = splits[0]
    test = plotted.sample(split.test)
    points = [
        [
            fitted.predict(table.columns[test]).point
            for fitted in _refit(recipe, table, subsample(table, split, None, draw), split.seed + draw)
        ]
        for draw in range(repeats or 20)
    ]
    weights = table.weights_of(test)
    return [
        Analysis(bias_variance=decompose(np.array(by_draw), table.target[test], len(table.classes), weights))
        for by_draw in zip(*points, strict=True)
    ]


def decompose(points: Array, truth: Array, classes: int, weights: Array | None) -> BiasVariance:
    """Squared or 0–1 loss of `points`, draws by rows, split as in Domingos (2000)."""
    if classes:
        usual = np.array([np.bincount(column).argmax() for column in points.T])
        losses, biases = (points != truth).mean(axis=0), usual != truth
    else:
        losses, biases = ((points - truth) ** 2).mean(axis=0), (points.mean(axis=0) - truth) ** 2
    loss, bias = (float(np.average(part, weights=weights)) for part in (losses, biases))
    return BiasVariance(loss, bias, loss - bias)


def learning_curve(
    recipe: Recipe, table: Table, splits: Sequence[Split], metric: Metric, repeats: int | None
) -> list[Analysis]:
    """Training and test scores as a model is given more rows."""
    splits = splits[-CURVE_SPLITS:] if table.times is not None else splits[:CURVE_SPLITS]
    most = min(len(split.train) for split in splits)
    fewest = min(most, max(most // 10, FEWEST_ROWS, 3 * len(table.classes)))
    sizes = np.unique(np.geomspace(fewest, most, repeats or 5).round().astype(int))
    scores = np.array(
        [[_scores(recipe, table, split, int(size), metric) for size in sizes] for split in splits]
    )
    return [
        Analysis(learning_curve=LearningCurve(sizes, scores[:, :, variant, 0], scores[:, :, variant, 1]))
        for variant in range(scores.shape[2])
    ]


def _scores(recipe: Recipe, table: Table, split: Split, size: int, metric: Metric) -> list[list[float]]:
    smaller = subsample(table, split, size, 0)
    return [
        [
            score_rows(table, metric, rows, fitted.predict(table.columns[rows]))
            for rows in (plotted.sample(smaller.train), split.test)
        ]
        for fitted in _refit(recipe, table, smaller, split.seed)
    ]


def importance(
    recipe: Recipe, table: Table, splits: Sequence[Split], metric: Metric, repeats: int | None
) -> list[Analysis]:
    """Permutation importance on the first split's test rows, beside the trees' impurity importance."""
    split = splits[0]
    columns = list(dict.fromkeys(feature.column for feature in table.features))
    # The features that come from one column, such as a date's, are shuffled and counted together.
    position = {column: number for number, column in enumerate(columns)}
    owners = np.array([position[feature.column] for feature in table.features])
    return [
        Analysis(
            importance=Importance(
                tuple(columns),
                _permuted(fitted, table, split, owners, metric, repeats or 5),
                _impurity(fitted, owners),
            )
        )
        for fitted in _refit(recipe, table, split, split.seed)
    ]


def _permuted(
    fitted: Fitted, table: Table, split: Split, owners: Array, metric: Metric, repeats: int
) -> Array:
    rows = plotted.sample(split.test)
    columns = table.columns[rows]
    intact = score_rows(table, metric, rows, fitted.predict(columns))
    generator = np.random.default_rng(split.seed)

    def shuffled_scores(column: int, count: int) -> list[float]:
        shuffled, own = np.tile(columns.values, (count, 1)), owners == column
        shuffled[:, own] = np.concatenate(
            [generator.permutation(columns.values[:, own]) for _ in range(count)]
        )
        prediction = fitted.predict(Columns(shuffled, columns.features))
        parts = np.arange(len(shuffled)).reshape(count, -1)
        return [score_rows(table, metric, rows, prediction.take(part)) for part in parts]

    counts = [min(SHUFFLES_AT_ONCE, repeats - done) for done in range(0, repeats, SHUFFLES_AT_ONCE)]
    scores = np.hstack(
        [[shuffled_scores(column, count) for column in np.unique(owners)] for count in counts]
    ).T
    return metric.sign * (intact - scores)


def _impurity(fitted: Fitted, owners: Array) -> Array | None:
    if hasattr(fitted.estimator, "booster_"):
        by_encoded = fitted.estimator.booster_.feature_importance("gain")  # LightGBM's default counts splits.
    else:
        by_encoded = getattr(fitted.estimator, "feature_importances_", None)
    if by_encoded is None or len(by_encoded) != len(fitted.encoder.origins()) or not by_encoded.sum() > 0:
        return None
    return np.bincount(owners[fitted.encoder.origins()], by_encoded, owners.max() + 1) / by_encoded.sum()
