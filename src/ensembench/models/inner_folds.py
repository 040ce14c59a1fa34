"""Out of fold: a model's fits on the inner folds, and its own fit that they guide."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.models.family import family_of
from ensembench.models.fit import Context, fit
from ensembench.models.member import Member, by_size
from ensembench.models.rows import rows_of
from ensembench.splits.split import Split
from ensembench.store.outcomes import Outcome


def fit_fold(recipe: Recipe, table: Table, split: Split, number: int, context: Context) -> list[Member]:
    fold = split.inner[number]
    own = replace(context, seed=context.seed + 1 + number, records_train=context.records_train and not number)
    whole = fit(recipe, rows_of(table, fold.fit), rows_of(table, fold.held), own)
    return by_size(recipe, *whole, len(fold.fit))


def fit_guided(
    recipe: Recipe, table: Table, split: Split, context: Context, folds: Sequence[Sequence[Member | Outcome]]
) -> list[Member]:
    """Fit on all non-test rows, taking the round count or the calibration from `folds`, each by size."""
    counts = [0]
    if rounds := family_of(recipe).rounds:
        counts = [
            round(np.mean([fold.stopping.best_round for fold in own if fold.stopping] or [limit]))
            for own, limit in zip(
                zip(*folds, strict=True), recipe.sizes or (recipe.params[rounds],), strict=True
            )
        ]
        recipe = recipe.with_params(**{rounds: max(counts)})
    sigmoids = [fold[0].sigmoid for fold in folds if fold[0].sigmoid]
    fitted, _ = fit(recipe, rows_of(table, split.train), None, context, sigmoids)
    return [Member(fitted.first(count), len(split.train)) for count in counts]
