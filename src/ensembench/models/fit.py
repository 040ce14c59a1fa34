"""One fit of one recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensembench.config.base import BASELINE
from ensembench.config.models import LearnerSettings
from ensembench.config.named_params import as_fitted
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.data.table import Table
from ensembench.features.encoder import learn_encoder
from ensembench.models.build import build, choose_encoding
from ensembench.models.family import Lesson, family_of
from ensembench.models.fitted import Fitted, TargetCoding
from ensembench.models.rows import Rows
from ensembench.store.outcomes import Sigmoid, StoppingCurve


@dataclass(frozen=True)
class Context:
    """What a fit needs besides its recipe and rows."""

    levels: tuple[int, ...]
    """Each feature's count of categories, or 0 for a number."""
    classes: int
    seed: int
    threads: int = 1
    records_train: bool = False


def context_for(table: Table, seed: int, threads: int = 1, records_train: bool = False) -> Context:
    return Context(table.levels, len(table.classes), seed, threads, records_train)


def wants_held_rows(recipe: Recipe) -> bool:
    return recipe.stops or (family_of(recipe).calibrates and recipe.task == "classification")


def fit(
    recipe: Recipe, rows: Rows, held: Rows | None, context: Context, sigmoids: Sequence[Sigmoid] = ()
) -> tuple[Fitted, StoppingCurve | None]:
    """Fit on `rows`. `held` serves only to stop early or to calibrate."""
    estimator = build(recipe, context.seed)
    if rows.weights is not None and not rows.weights.all():
        rows = rows.take(np.flatnonzero(rows.weights))
    if (rows.target == rows.target[0]).all():
        # Most libraries refuse a single class, and nothing but a constant can be learnt from it.
        recipe = make_recipe(LearnerSettings(kind=BASELINE), recipe.task)
        estimator = build(recipe, context.seed)
    levels = () if recipe.kind == BASELINE else context.levels  # A constant reads no column.
    encoder = learn_encoder(rows.values.values, levels, *choose_encoding(recipe, estimator))
    coding = _target_coding(recipe, rows, context.classes)
    seen = [] if coding.seen is None else coding.seen.tolist()
    if (numbered := as_fitted(recipe, seen, encoder.origins().tolist())) != recipe:
        estimator = build(numbered, context.seed)

    def encoded(part: Rows) -> Rows:
        # At a mean of 1, weights leave penalties and leaf sizes meaning what they do without weights.
        weights = None if part.weights is None else part.weights / part.weights.mean()
        return Rows(encoder.transform(part.values), coding.encode(part.target), weights)

    held = _usable(held, coding) if held is not None and wants_held_rows(recipe) else None
    lesson = Lesson(
        numbered,
        encoded(rows),
        None if held is None else encoded(held),
        encoder.native_categories(),
        context.seed,
        context.threads,
        context.records_train,
        sigmoids,
    )
    np.random.seed(context.seed)  # noqa: NPY002 - for a user's estimator that draws from NumPy's global stream.
    estimator, curve = family_of(recipe).fit(estimator, lesson)
    if curve and coding.scale != 1:
        curve = replace(curve, loss=f"{curve.loss} (standardised target)")
    return Fitted(recipe, encoder, estimator, coding), curve


def _usable(held: Rows, coding: TargetCoding) -> Rows | None:
    usable = np.ones(len(held), dtype=bool) if held.weights is None else held.weights > 0
    if coding.seen is not None:
        usable &= np.isin(held.target, coding.seen)
    return held.take(np.flatnonzero(usable)) if usable.any() else None


def _target_coding(recipe: Recipe, rows: Rows, classes: int) -> TargetCoding:
    if recipe.task == "classification":
        return TargetCoding(classes, np.unique(rows.target))
    mean, spread = float(rows.target.mean()), float(rows.target.std())
    if not spread:
        return TargetCoding()
    if recipe.scale and any(family_of(part).standardises_target for part in recipe.parts()):
        return TargetCoding(shift=mean, scale=spread)
    # Learners work in float32, with fixed tolerances for a gain. The shift is kept for when it is needed,
    # since it would make a positive target negative.
    shift = mean if abs(mean) > 1e4 * spread else 0.0
    return TargetCoding(shift=shift, scale=1.0 if 1e-2 < spread < 1e12 else spread)
