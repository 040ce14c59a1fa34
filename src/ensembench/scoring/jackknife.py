"""How much a split's score owes to each unit of test rows: a row, a group, or a block of time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensembench.config.metrics import METRICS, Metric
from ensembench.data.table import Table
from ensembench.metrics.compute import or_ones, score_without_each
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

MAX_UNITS = 1000
"""More rows or groups than this are dealt at random into as many bundles, which leaves the variance of a
sum as it was and bounds the work and the memory."""
MAX_UNITS_FOR_SCORER = 20
"""A user's scorer is called once for each unit, model and split."""


@dataclass(frozen=True)
class TestRows:
    """One split's."""

    truth: Array
    weights: Array
    units: Array
    """The units that it holds."""
    unit_of_row: Array
    """Positions in `units`."""

    def influence(self, metric: Metric, prediction: Prediction, score: float, mean: float) -> Array:
        """How far each unit moves this split's `score` from the `mean` of all splits.

        For a mean over rows, that is the unit's own distance from `mean`, times its share of the split.
        Measuring from `mean` rather than `score` lets a split of one group, or of one positive row, count.
        """
        weights = self.weights
        if not metric.is_scorer and METRICS[metric.name].classes_count_alike:
            # A class's share of the variance is the inverse of its size.
            weights = weights / np.maximum(np.bincount(self.truth, weights)[self.truth], 1e-150) ** 2
        shares = np.bincount(self.unit_of_row, weights) / weights.sum()
        # A scorer need not accept weights, so it gets none where all are 1.
        given = None if (self.weights == 1).all() else self.weights
        without = score_without_each(metric, self.truth, prediction, given, self.unit_of_row)
        return np.where(np.isfinite(without), score - without, 0) * (1 - shares) + (score - mean) * shares


@dataclass(frozen=True)
class Units:
    """The test rows of all splits, in units that can be taken as independent.

    A row is in the same unit in every split, so testing it again does not count as testing another.
    """

    tests: tuple[TestRows, ...]
    count: int
    independent: int
    """How many rows, groups or blocks there were before bundling."""
    are_rows: bool
    class_degrees: float
    """Satterthwaite's degrees of freedom for a mean over classes, were all classes equally noisy."""

    @property
    def correction(self) -> float:
        """Bessel's, for a variance that is measured from the units' own mean."""
        return self.count / max(self.count - 1, 1)

    def degrees(self, metric: Metric) -> float:
        rests_on_classes = not metric.is_scorer and METRICS[metric.name].classes_count_alike
        return min(self.count - 1, self.class_degrees if rests_on_classes else math.inf)


def plan_units(table: Table, splits: Sequence[Split], metric: Metric, seed: int) -> Units:
    rows = np.flatnonzero(np.bincount(np.concatenate([split.test for split in splits])))
    units = _independent_units(table, rows)
    independent = int(units.max()) + 1
    count = min(independent, MAX_UNITS_FOR_SCORER if metric.is_scorer else MAX_UNITS)
    if independent > count:
        units = np.random.default_rng(seed).permutation(independent)[units] % count
    unit_of = np.zeros(len(table.target), dtype=np.intp)
    unit_of[rows] = units
    tests = tuple(
        TestRows(
            table.target[split.test],
            or_ones(table.weights_of(split.test), len(split.test)),
            *np.unique(unit_of[split.test], return_inverse=True),
        )
        for split in splits
    )
    class_degrees = _class_degrees(table.target[rows], units) if table.classes else math.inf
    return Units(tests, count, independent, independent == len(rows), class_degrees)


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


def _class_degrees(labels: Array, units: Array) -> float:
    classes = int(labels.max()) + 1
    holding = np.bincount(np.unique(units * classes + labels) % classes).astype(float)
    holding = holding[holding > 1]
    if len(holding) < 2:
        return 0.0
    return float((1 / holding).sum() ** 2 / (1 / (holding**2 * (holding - 1))).sum())
