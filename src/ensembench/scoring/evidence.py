"""Picks the interval and the test that suit the way a dataset was split."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import linalg

from ensembench.data.table import Table
from ensembench.metrics.formulas import METRICS
from ensembench.scoring.inference import Estimate, corrected_t, mcnemar, steadied_t, student, wilson
from ensembench.scoring.resampling import Bootstrap, mean_of_defined, plan_bootstrap
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

Method = Literal["corrected_t", "mcnemar", "bootstrap_rows", "bootstrap_groups", "bootstrap_blocks"]

RESAMPLES_FOR_TESTS = 1000
RESAMPLES_FOR_SELECTION = 300
MAX_STRATA = 30
ROUNDING = 1e-12
"""Relative differences below this come from the order of a sum."""


@dataclass(frozen=True)
class Sample:
    """One model's results on one metric."""

    metric: str
    predictions: tuple[Prediction, ...]
    per_split: Array
    drawn: Array
    """Splits by resamples, as is `left_out`."""
    left_out: Array


@dataclass(frozen=True)
class Evidence:
    """The splits on which the ranking metric is defined, and what can be concluded from them."""

    table: Table
    splits: tuple[Split, ...]
    bootstrap: Bootstrap

    def method(self, metric: str) -> Method:
        if len(self.splits) > 1:
            return "corrected_t"
        if self.table.times is not None:
            return "bootstrap_blocks"
        if self.bootstrap.independent < len(self.bootstrap.rows):
            return "bootstrap_groups"
        return "mcnemar" if metric == "accuracy" and self.table.weights is None else "bootstrap_rows"

    def sample(
        self, metric: str, predictions: Sequence[Prediction], per_split: Array | None = None
    ) -> Sample:
        if per_split is None:
            judge, plan = METRICS[metric], self.bootstrap
            per_split = np.array(
                [
                    judge.compute(truth, np.asarray(judge.read(prediction)), tally.weights)
                    for truth, prediction, tally in zip(plan.truths, predictions, plan.tallies, strict=True)
                ]
            )
        return Sample(metric, tuple(predictions), per_split, *self.bootstrap.scores(metric, predictions))

    def level(self, sample: Sample) -> Estimate:
        """A model's own score."""
        size = float(np.abs(sample.per_split).max())
        estimate = self._estimate(sample.metric, sample.per_split, sample.drawn, size)
        if sample.metric == "accuracy" and (self.method("accuracy") == "mcnemar" or estimate.error == 0):
            return wilson(estimate.value, self.bootstrap.independent)
        low, high = np.clip([estimate.low, estimate.high], *METRICS[sample.metric].bounds).tolist()
        return dataclasses.replace(estimate, low=low, high=high)

    def difference(self, first: Sample, second: Sample) -> Estimate:
        """The first model's score less the second's."""
        if self.method(first.metric) == "mcnemar":
            truth = self.bootstrap.truths[0]
            right, other = first.predictions[0].point == truth, second.predictions[0].point == truth
            return mcnemar(int((right & ~other).sum()), int((other & ~right).sum()), len(truth))
        size = float(np.abs([first.per_split, second.per_split]).max())
        differences = first.per_split - second.per_split
        differences[np.abs(differences) <= ROUNDING * size] = 0
        drawn = first.drawn - second.drawn
        estimate = self._estimate(first.metric, differences, drawn, size)
        degrees = self._row_degrees(first.metric) - len(self.splits) + 1
        if np.ptp(differences) <= ROUNDING * size or degrees < 1:
            return estimate
        row_variance = self._row_variance(drawn)
        steadied = steadied_t(differences, self._test_to_train, row_variance, degrees)
        return dataclasses.replace(estimate, steadied=steadied)

    def _estimate(self, metric: str, per_split: Array, drawn: Array, size: float) -> Estimate:
        if np.ptp(per_split) > ROUNDING * size:
            return corrected_t(per_split, self._test_to_train)
        # One split, or splits that agree exactly: their spread says nothing, so the rows must.
        value, means, degrees = float(per_split.mean()), mean_of_defined(drawn), self._row_degrees(metric)
        means = means[np.isfinite(means)]
        if degrees < 1 or len(means) < 2:
            return Estimate(value)
        error = float(means.std(ddof=1)) * math.sqrt(self._units / (self._units - 1))
        if error > ROUNDING * size:
            return student(value, error, degrees)
        # Every unit tells the same story, which is no more than a sign test can make of them.
        return dataclasses.replace(student(value, 0.0, degrees), p=2.0 ** (1 - self._units) if value else 1.0)

    def _row_variance(self, drawn: Array) -> float:
        """How much one split's result varies with its test rows, for the same mix of classes."""
        centred = np.nan_to_num(drawn - mean_of_defined(drawn.T)[:, None], nan=0, posinf=0, neginf=0)
        # Stratified splits hold the mix fixed and resamples do not, so its effect is regressed out.
        explained = sum(((row @ mix) ** 2).sum() for row, mix in zip(centred, self._mixes, strict=False))
        return max(0.0, float((centred**2).sum() - explained) / centred.size)

    @cached_property
    def _mixes(self) -> list[Array]:
        """For each split, an orthonormal basis of its resamples' class shares."""
        classes, bases = len(self.table.classes), []
        if not 0 < classes <= MAX_STRATA or self.table.times is not None:
            return []
        for truth, tally in zip(self.bootstrap.truths, self.bootstrap.tallies, strict=True):
            totals = np.split(tally.by_class(truth, classes), 2)[0]
            shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), np.finfo(float).tiny)
            bases.append(linalg.orth(shares - shares.mean(axis=0), rcond=1e-8))
        return bases

    @cached_property
    def _test_to_train(self) -> float:
        return sum(len(split.test) for split in self.splits) / sum(map(non_test_rows, self.splits))

    @cached_property
    def _units(self) -> int:
        return int(self.bootstrap.units.max()) + 1

    def _row_degrees(self, metric: str) -> float:
        return min(self._units - 1, self._class_degrees if METRICS[metric].classes_count_alike else math.inf)

    @cached_property
    def _class_degrees(self) -> float:
        """Satterthwaite's degrees of freedom for a mean over classes, were all classes equally noisy."""
        labels, classes = self.table.target[self.bootstrap.rows], len(self.table.classes)
        held = np.flatnonzero(np.bincount(self.bootstrap.units * classes + labels))
        units = np.bincount(held % classes).astype(float)
        units = units[units > 1]
        if len(units) < 2:
            return 0.0
        return float((1 / units).sum() ** 2 / (1 / (units**2 * (units - 1))).sum())


def non_test_rows(split: Split) -> int:
    """Out of fold, the validation rows are training rows too."""
    return len(split.train) + (0 if split.inner else len(split.validation))


def gather_evidence(table: Table, splits: Sequence[Split], seed: int) -> Evidence:
    resamples = RESAMPLES_FOR_TESTS if len(splits) == 1 else RESAMPLES_FOR_SELECTION
    bootstrap = plan_bootstrap(table, [split.test for split in splits], resamples, seed)
    return Evidence(table, tuple(splits), bootstrap)
