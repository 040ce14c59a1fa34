"""Permutation importance on the first split's test rows, beside the trees' impurity importance."""

from collections.abc import Sequence

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.metrics.formulas import METRICS, score_rows
from ensembench.models.analyses.refit import refit
from ensembench.models.fitted import Fitted
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Analysis, Importance

SHUFFLES_AT_ONCE = 10
"""A call to a forest costs more than a thousand rows do."""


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
    rows = plotted.sample(split.test)
    values = table.columns[rows]
    intact = score_rows(table, metric, rows, fitted.predict(values))
    generator = np.random.default_rng(split.seed)
    # Each row is encoded alone and each feature apart, so shuffling can come after encoding.
    encoded, encoded_owners = fitted.encoder.transform(values), owners[fitted.encoder.origins()]

    def shuffled_scores(column: int, count: int) -> list[float]:
        shuffled, own = np.tile(encoded, (count, 1)), encoded_owners == column
        shuffled[:, own] = np.concatenate([generator.permutation(encoded[:, own]) for _ in range(count)])
        prediction = fitted.predict_encoded(shuffled)
        parts = np.arange(len(shuffled)).reshape(count, -1)
        return [score_rows(table, metric, rows, prediction.take(part)) for part in parts]

    counts = [min(SHUFFLES_AT_ONCE, repeats - done) for done in range(0, repeats, SHUFFLES_AT_ONCE)]
    columns = range(owners.max() + 1)
    scores = np.hstack([[shuffled_scores(column, count) for column in columns] for count in counts]).T
    return METRICS[metric].sign * (intact - scores)


def _impurity(fitted: Fitted, owners: Array) -> Array | None:
    if hasattr(fitted.estimator, "booster_"):
        by_encoded = fitted.estimator.booster_.feature_importance("gain")  # LightGBM's default counts splits.
    else:
        by_encoded = getattr(fitted.estimator, "feature_importances_", None)
    if by_encoded is None or not by_encoded.sum() > 0:
        return None
    return np.bincount(owners[fitted.encoder.origins()], by_encoded, owners.max() + 1) / by_encoded.sum()
