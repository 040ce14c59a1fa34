"""The bootstrap over test rows, in units that can be taken as independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensembench.data.table import Table
from ensembench.metrics.formulas import METRICS, Tally, or_ones
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

MAX_UNITS = 500
"""More rows or groups than this are dealt at random into as many bundles, which leaves the variance of a
sum as it was and makes the cost of a resample independent of the table's size."""
MAX_COPIED_UNITS = 10_000
"""A split is quicker with a copy of only its own units' draws, but very many splits must share one array."""


@dataclass(frozen=True)
class Bootstrap:
    """The same resamples for every model and split, so that differences are paired."""

    truths: tuple[Array, ...]
    tallies: tuple[Tally, ...]
    """Per split. The first half of the draws are the resamples, the second half the units each left out."""
    rows: Array
    """Every row that is tested."""
    units: Array
    """The unit of each of `rows`."""
    independent: int
    """How many rows, groups or blocks there were before bundling."""

    def scores(self, metric: str, predictions: Sequence[Prediction]) -> tuple[Array, Array]:
        """Splits by resamples: the scores in each resample, and on the rows that it left out."""
        judge = METRICS[metric]
        with np.errstate(all="ignore"):
            per_split = np.array(
                [
                    judge.formula(truth, np.asarray(judge.read(prediction)), tally)
                    for truth, prediction, tally in zip(self.truths, predictions, self.tallies, strict=True)
                ]
            )
        drawn, left_out = np.split(per_split, 2, axis=1)
        return drawn, left_out


def mean_of_defined(values: Array) -> Array:
    """Along the first axis; NaN where nothing is defined."""
    defined = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)


def plan_bootstrap(table: Table, tests: Sequence[Array], resamples: int, seed: int) -> Bootstrap:
    random = np.random.default_rng(seed % 2**63)
    tested = np.zeros(len(table.target), dtype=bool)
    for test in tests:
        tested[test] = True
    rows = np.flatnonzero(tested)
    units = _independent_units(table, rows)
    independent = int(units.max()) + 1
    count = min(independent, MAX_UNITS)
    if independent > count:
        units = random.permutation(independent)[units] % count
    picks = random.integers(count, size=(resamples, count)) + count * np.arange(resamples)[:, None]
    drawn = np.bincount(picks.ravel(), minlength=resamples * count).reshape(resamples, count)
    by_unit = np.concatenate([drawn, drawn == 0]).T.astype(float, order="C")
    unit_of = np.zeros(len(tested), dtype=np.intp)
    unit_of[rows] = units
    tallies = []
    for test in tests:
        columns, draws = unit_of[test], by_unit
        present = np.bincount(columns, minlength=count) > 0
        if present.sum() * len(tests) <= MAX_COPIED_UNITS:
            columns, draws = (np.cumsum(present) - 1)[columns], by_unit[present]
        tallies.append(Tally(table_weights(table, test), columns, draws.T))
    return Bootstrap(tuple(table.target[test] for test in tests), tuple(tallies), rows, units, independent)


def table_weights(table: Table, rows: Array) -> Array:
    return or_ones(table.weights_of(rows), len(rows))


def _independent_units(table: Table, rows: Array) -> Array:
    """Rows, or groups; with a time, runs of about √n of them that follow one another."""
    if table.groups is None:
        units = np.arange(len(rows))
    else:
        units = np.unique(table.groups[rows], return_inverse=True)[1]
    if table.times is None:
        return units
    when = np.bincount(units, table.times[rows]) / np.bincount(units)
    blocks = min(len(when), math.isqrt(len(rows) - 1) + 1)
    block_of = np.empty(len(when), dtype=np.intp)
    block_of[np.argsort(when, kind="stable")] = np.arange(len(when)) * blocks // len(when)
    return block_of[units]


def optimism(drawn: Array, left_out: Array, winner: int) -> float:
    """How much the winner's score owes to being picked, from models-by-resamples scores (higher is better).

    Each resample picks its own winner, which is judged on the rows that the resample left out
    (Tsamardinos, Greasidou and Borboudakis, 2018). Judging the real winner on the same rows cancels
    the bias that some metrics have on fewer rows.
    """
    usable = np.flatnonzero(np.isfinite(drawn).all(axis=0) & np.isfinite(left_out).all(axis=0))
    if not len(usable):
        return math.nan
    picked = drawn[:, usable].argmax(axis=0)
    return max(0.0, float((left_out[winner, usable] - left_out[picked, usable]).mean()))
