"""Conformal intervals, normalised by how large each row's error is expected to be.

The method is that of Papadopoulos, Gammerman and Vovk (2008). The expected errors are cross-fitted, so that
the same rows can both teach them and measure how far they must be stretched.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from ensembench.data.table import Columns, Table
from ensembench.decisions.held_out import HeldOut
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

FOLDS = 3
MOST_ROWS = 10_000
MOST_COLUMNS = 30
FEWEST_ROWS = 20
"""With fewer to learn from, every row gets the same width."""
REFIT_GAIN = 0.75
"""How much of its variance between training sets a model loses when it is fitted on all rows."""
MOST_VARIANCE = 0.25
"""A model as unstable as a deep tree stays so, whatever its rows."""


@dataclass(frozen=True)
class ErrorModel:
    """The size of a row's error, from its prediction and some of its features."""

    features: Array
    estimator: Any

    def predict(self, columns: Columns, point: Array) -> Array:
        return self.estimator.predict(np.column_stack([point, columns.values[:, self.features]]))


@dataclass(frozen=True)
class Intervals:
    error_models: tuple[ErrorModel, ...]
    ratios: Array
    """Held-out rows' errors over their expected errors, ascending."""
    floor: bool = False
    """Whether the target is never negative."""

    @property
    def highest_level(self) -> float:
        return len(self.ratios) / (len(self.ratios) + 1)

    def expected_errors(self, columns: Columns, point: Array) -> Array:
        each = [model.predict(columns, point) for model in self.error_models]
        return np.exp(np.log(each).mean(axis=0)) if each else np.ones(len(point))

    def bounds(self, columns: Columns, point: Array, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends around `point`. Above `highest_level` they are infinite."""
        rank = max(math.ceil(round((len(self.ratios) + 1) * level, 9)), 1)
        stretch = self.ratios[rank - 1] if rank <= len(self.ratios) else np.inf
        reach = stretch * self.expected_errors(columns, point)
        return np.maximum(point - reach, 0) if self.floor else point - reach, point + reach


def learn_intervals(
    table: Table, rows: Array, decided: Prediction, seed: int, floor: bool = False
) -> Intervals:
    """From the predictions for held-out `rows`. `floor` is their decision's."""
    held = HeldOut(table, rows)
    used = np.flatnonzero(held.weights)
    if len(used) > MOST_ROWS:
        used = np.sort(np.random.default_rng(seed).choice(used, MOST_ROWS, replace=False))
    held, point = held.take(used), decided.point[used]
    errors = np.abs(held.target - point)
    if len(held) < FEWEST_ROWS or not errors.any() or not (folds := held.folds(FOLDS)).any():
        return Intervals((), np.sort(errors), floor)
    # The gamma loss judges an error by its ratio to the expected one, and so needs them all above 0.
    sizes = np.maximum(errors, 0.01 * errors.mean())
    columns, models, expected = held.columns, [], np.empty(len(held))
    for fold in np.unique(folds):
        own, others = folds == fold, folds != fold
        models.append(_fit_error_model(columns[others], point[others], sizes[others], seed))
        expected[own] = models[-1].predict(columns[own], point[own])
    return Intervals(tuple(models), np.sort(errors / expected), floor)


def narrowed_for_refit(intervals: Intervals, errors: Array, disagreements: Array) -> Intervals:
    """A model fitted on all rows errs less than the splits' models did, by about their variance.

    `disagreements` are the differences between two splits' predictions for one row, each made without it.
    """
    if not len(disagreements) or not errors.any():
        return intervals
    # As a share of the squared error, from absolute values so that no one row decides it.
    variance = (np.abs(disagreements).mean() / np.abs(errors).mean()) ** 2 / 2
    factor = math.sqrt(1 - REFIT_GAIN * min(variance, MOST_VARIANCE))
    return replace(intervals, ratios=intervals.ratios * factor)


def _fit_error_model(columns: Columns, point: Array, sizes: Array, seed: int) -> ErrorModel:
    # A text's codes mean nothing in new rows, which bring their own.
    features = np.flatnonzero(
        np.array([not own.is_text for own in columns.features], dtype=bool)
        & ~np.isnan(columns.values).all(axis=0)
    )
    if len(features) > MOST_COLUMNS:
        values = columns.values[:, features].astype(float)
        values = np.nan_to_num(values - np.nanmean(values, axis=0))
        logs = np.log(sizes)
        likeness = np.abs((logs - logs.mean()) @ values) / np.maximum(np.linalg.norm(values, axis=0), 1e-300)
        features = features[np.argsort(-likeness, kind="stable")[:MOST_COLUMNS]]
    estimator = HistGradientBoostingRegressor(
        loss="gamma",
        max_iter=int(np.clip(math.sqrt(len(sizes)), 10, 40)),
        learning_rate=0.2,
        max_depth=2 if len(sizes) < 1000 else 3,
        min_samples_leaf=max(min(20, len(sizes) // 3), len(sizes) // 50),
        l2_regularization=20,
        max_bins=32,
        early_stopping=False,
        random_state=seed,
    )
    return ErrorModel(features, estimator.fit(np.column_stack([point, columns.values[:, features]]), sizes))
