"""Training and test scores as a model is given more rows."""

from collections.abc import Sequence

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.metrics.formulas import score_rows
from ensembench.models.analyses.refit import refit
from ensembench.splits import plotted
from ensembench.splits.make import subsample
from ensembench.splits.split import Split
from ensembench.store.outcomes import Analysis, LearningCurve

SPLITS = 3
FEWEST_ROWS = 20


def analyse(
    recipe: Recipe, table: Table, splits: Sequence[Split], metric: str, repeats: int | None
) -> list[Analysis]:
    splits = splits[-SPLITS:] if table.times is not None else splits[:SPLITS]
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


def _scores(recipe: Recipe, table: Table, split: Split, size: int, metric: str) -> list[list[float]]:
    smaller = subsample(table, split, size, 0)
    return [
        [
            score_rows(table, metric, rows, fitted.predict(table.columns[rows]))
            for rows in (plotted.sample(smaller.train), split.test)
        ]
        for fitted in refit(recipe, table, smaller, split.seed)
    ]
