"""Bias and variance of a model over bootstrap resamples of the first split's training rows."""

from collections.abc import Sequence

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.models.analyses.refit import refit
from ensembench.splits import plotted
from ensembench.splits.make import subsample
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Analysis, BiasVariance


def analyse(
    recipe: Recipe, table: Table, splits: Sequence[Split], metric: str, repeats: int | None
) -> list[Analysis]:
    split = splits[0]
    test = plotted.sample(split.test)
    points = [
        [
            fitted.predict(table.columns[test]).point
            for fitted in refit(recipe, table, subsample(table, split, None, draw), split.seed + draw)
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
