"""One fit of one recipe on some rows of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ensembench.config.base import BASELINE
from ensembench.config.models import LearnerSettings
from ensembench.config.named_params import as_fitted
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.data.table import Table
from ensembench.errors import NotApplicableError
from ensembench.features.base import Targets
from ensembench.models.adapters import adapter_of
from ensembench.models.adapters.contract import Encoded, FitInputs, stopping_curve
from ensembench.models.build import build, encoder_for, number_class_weights
from ensembench.models.fitted import Fitted, TargetCoding
from ensembench.models.weighting import class_weights
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Sigmoid


def fit(
    recipe: Recipe,
    table: Table,
    rows: Array,
    held: Array | None,
    seed: int,
    threads: int = 1,
    records_train: bool = False,
    sigmoids: Sequence[Sigmoid] = (),
) -> Fitted:
    """Fit on `rows`. `held` rows serve only to stop early or to calibrate."""
    estimator, rows_learnt, rows = build(recipe, seed), len(rows), weighty(table, rows)
    if (table.target[rows] == table.target[rows[0]]).all():
        # Most libraries refuse a single class, and nothing but a constant can be learnt from it.
        recipe = make_recipe(LearnerSettings(kind=BASELINE), recipe.task)
        estimator = build(recipe, seed)
    coding, encoder = _target_coding(recipe, table, rows), encoder_for(recipe, estimator)
    X = encoder.fit_transform(table.columns[rows], targets_of(table, rows, coding, seed))
    train = Encoded(X, coding.encode(table.target[rows]), _row_weights(recipe, table, rows))
    seen = [] if coding.seen is None else coding.seen.tolist()
    if (numbered := as_fitted(recipe, seen, encoder.origins().tolist())) != recipe:
        estimator = build(numbered, seed)
    number_class_weights(recipe, estimator, table.classes, seen)
    watched = None
    if held is not None and recipe.needs_held_rows and len(held := _usable(table, held, coding)):
        y, weights = coding.encode(table.target[held]), _row_weights(recipe, table, held)
        # The libraries weigh classes in training rows only, but for CatBoost, which does so in held rows too.
        if (
            seen
            and recipe.adapter != "catboost"
            and (by_class := class_weights(numbered.params, train.y)) is not None
        ):
            weights = by_class[y] * (1 if weights is None else weights)
        watched = Encoded(encoder.transform(table.columns[held]), y, weights)
    inputs = FitInputs(
        numbered, train, watched, encoder.native_categories(), seed, threads, records_train, sigmoids
    )
    np.random.seed(seed)  # noqa: NPY002 - for a user's estimator that draws from NumPy's global stream.
    try:
        estimator, curve = adapter_of(recipe).fit(estimator, inputs)
    except (AttributeError, IndexError, KeyError):
        # This is how a step of the user's own, which no inspection can read, fails to find a column by name.
        if recipe.encoding != "auto" or encoder.encoding == "original" or not isinstance(estimator, Pipeline):
            raise
        return fit(replace(recipe, encoding="original"), table, rows, held, seed)
    except ValueError as error:
        if encoder.encoding == "original" and "column" in str(error):
            given = ", ".join(encoder.get_feature_names_out()[:20])
            raise ValueError(f"{error} (It got {given}. `keep` adds a column that was left out.)") from error
        raise
    if curve and (coding.scale != 1 or coding.log_ceiling is not None):
        units = "standardised target" if coding.log_ceiling is None else "log target"
        curve = replace(curve, loss=f"{curve.loss} ({units})")
    return Fitted(recipe.kind, encoder, estimator, coding, rows_learnt, curve)


def size_of(recipe: Recipe, fitted: Fitted) -> int:
    """Its trees or rounds, or 0 where it has none."""
    return adapter_of(recipe).size(fitted.estimator) if fitted.kind == recipe.kind else 0


def first_of(recipe: Recipe, fitted: Fitted, count: int) -> Fitted:
    """The model of only its first trees or rounds."""
    if count >= size_of(recipe, fitted):
        return fitted
    return replace(fitted, estimator=adapter_of(recipe).first(fitted.estimator, count))


def by_size(recipe: Recipe, fitted: Fitted) -> list[Fitted]:
    """The model itself, or one for each size of a sweep."""
    if not recipe.sizes:
        return [fitted]
    if not (whole := fitted.stopping):
        return [first_of(recipe, fitted, size) for size in recipe.sizes]
    curves = [
        stopping_curve(whole.loss, whole.held_out[:size], None if whole.train is None else whole.train[:size])
        for size in recipe.sizes
    ]
    return [replace(first_of(recipe, fitted, curve.best_round), stopping=curve) for curve in curves]


def weighty(table: Table, rows: Array) -> Array:
    """The rows whose weight is not 0."""
    return rows if table.weights is None else rows[table.weights[rows] > 0]


def targets_of(table: Table, rows: Array, coding: TargetCoding, seed: int) -> Targets:
    """What an encoder may learn from. A resample's copies of a row count as a group."""
    target: Any = table.target[rows]
    return Targets(
        target if table.classes else coding.encode(target),
        table.classes,
        rows if table.groups is None else table.groups[rows],
        None if table.times is None else table.times[rows],
        table.weights_of(rows),
        seed,
    )


def _usable(table: Table, held: Array, coding: TargetCoding) -> Array:
    held = weighty(table, held)
    return held if coding.seen is None else held[np.isin(table.target[held], coding.seen)]


def _row_weights(recipe: Recipe, table: Table, rows: Array) -> Array | None:
    weights = table.weights_of(rows)
    if recipe.target == "relative":
        weights = (1 if weights is None else weights) / np.abs(table.target[rows])
    # At a mean of 1, weights leave penalties and leaf sizes meaning what they do without weights.
    return None if weights is None else weights / weights.mean()


def _target_coding(recipe: Recipe, table: Table, rows: Array) -> TargetCoding:
    target, ceiling = table.target[rows], None
    if recipe.task == "classification":
        return TargetCoding(len(table.classes), np.unique(target))
    if recipe.target == "log":
        if target.min() < 0:
            raise NotApplicableError("log_target needs a target that is never negative.")
        target = np.log1p(target)
        ceiling = float(target.max() + target.std())
    mean, spread = float(target.mean()), float(target.std())
    if not spread:
        return TargetCoding()
    if recipe.scale and any(part.adapter in ("svm", "mlp") for part in recipe.parts()):
        return TargetCoding(shift=mean, scale=spread, log_ceiling=ceiling)
    if not recipe.scale and recipe.encoding in ("auto", "original"):
        return TargetCoding(log_ceiling=ceiling)
    # Learners work in float32, with fixed tolerances for a gain. The shift is kept for when it is needed,
    # since it would make a positive target negative.
    shift = mean if abs(mean) > 1e4 * spread else 0.0
    return TargetCoding(shift=shift, scale=1.0 if 1e-2 < spread < 1e12 else spread, log_ceiling=ceiling)
