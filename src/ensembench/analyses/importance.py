"""Permutation importance on the first split's test rows, beside the trees' impurity importance."""

from collections.abc import Sequence

import numpy as np

from ensembench import probes
from ensembench.analyses.refit import refit, score_rows
from ensembench.arrays import Array
from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.metrics import METRICS
from ensembench.models.fitted import Fitted
from ensembench.outcomes import Analysis, Importance
from ensembench.splits.split import Split


def analyse(
    recipe: Recipe, table: Table, splits: Sequence[Split], metric: str, repeats: int | None
) -> list[Analysis]:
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
        for fitted in refit(recipe, table, split, split.seed)
    ]


def _permuted(fitted: Fitted, table: Table, split: Split, owners: Array, metric: str, repeats: int) -> Array:
    rows = probes.sample(split.test)
    values = table.values[rows]
    intact = score_rows(fitted, table, rows, metric)
    generator = np.random.default_rng(split.seed)
    scores = np.empty((repeats, owners.max() + 1))
    for repeat, column in np.ndindex(scores.shape):
        shuffled = values.copy()
        shuffled[:, owners == column] = generator.permutation(values[:, owners == column])
        scores[repeat, column] = score_rows(fitted, table, rows, metric, shuffled)
    return METRICS[metric].sign * (intact - scores)


def _impurity(fitted: Fitted, owners: Array) -> Array | None:
    if hasattr(fitted.estimator, "booster_"):
        by_encoded = fitted.estimator.booster_.feature_importance("gain")  # LightGBM's default counts splits.
    else:
        by_encoded = getattr(fitted.estimator, "feature_importances_", None)
    if by_encoded is None or not by_encoded.sum() > 0:
        return None
    return np.bincount(owners[fitted.encoder.origins()], by_encoded, owners.max() + 1) / by_encoded.sum()
