"""Models' scores on the same test rows, and the uncertainty of each score and each difference.

A difference varies with the test rows, which the jackknife measures (Bayle et al., 2020), and from fit to
fit, which shows as a spread between splits beyond what their rows explain.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special
from scipy.spatial.distance import pdist, squareform

from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.metrics.compute import score
from ensembench.scoring.inference import ALPHA, Estimate, corrected_t, mcnemar, student, unskewed, wilson
from ensembench.scoring.jackknife import Units, plan_units
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

ROUNDING = 1e-12
"""Relative differences below this come from the order of a sum."""
DRAWS = 4000
FEWEST_FOR_CORRECTED_T = 5
"""The spread of fewer splits is known so roughly that an interval from it alone says nothing."""
BOOTSTRAP_TAIL = 0.028
"""The rest of the 5% is left for the second look after added repeats, for a model that is called worse with
one above it, and for what the bootstrap misses."""
PAIR_LEAD = -float(special.ndtri(ALPHA / 2))
"""The lead at which the interval of one pair's difference leaves out 0."""
HOPELESS_LEAD = -3.0
"""A rival that trails by more standard errors cannot have the largest lead by chance, and does not count."""
BOOTSTRAP_UP_TO = 200
"""With more rivals, Bonferroni's bound stands in for the bootstrap."""
CLEAR_LEANING = 3.5
"""In standard errors of a sign test. It is strict because a model has many rivals to lean away from."""


@dataclass(frozen=True)
class SplitScores:
    """One model's, on the first so many splits."""

    predictions: Sequence[Prediction]
    values: Array
    influence: Array
    """For each split in turn, that of each of its units."""


@dataclass(frozen=True)
class PairedScores:
    table: Table
    splits: Sequence[Split]
    """Those on which the metric is defined."""
    metric: Metric
    seed: int
    units: Units
    models: Mapping[str, SplitScores]

    @classmethod
    def of(
        cls,
        table: Table,
        splits: Sequence[Split],
        metric: Metric,
        seed: int,
        predictions: Mapping[str, Sequence[Prediction]],
    ) -> "PairedScores":
        units, models = plan_units(table, splits, metric, seed), {}
        for name, own in predictions.items():
            tested = list(zip(own, units.tests, splits, strict=False))
            values = np.array([score(metric, t.truth, p, table.weights_of(s.test)) for p, t, s in tested])
            mean = values.mean()
            influence = [
                t.influence(metric, p, value, mean) for (p, t, _), value in zip(tested, values, strict=True)
            ]
            models[name] = SplitScores(own, values, np.concatenate(influence))
        return cls(table, splits, metric, seed, units, models)

    @property
    def is_exact(self) -> bool:
        """Whether a score is a plain count of independent rows, for which there are exact methods."""
        is_plain = self.units.are_rows and self.table.weights is None and self.table.times is None
        return is_plain and len(self.splits) == 1 and self.metric.name == "accuracy"

    def level(self, name: str) -> Estimate:
        """A model's own score. With a time, the interval is for its score in one further period."""
        own, degrees = self.models[name], self.units.degrees(self.metric)
        mean, splits = float(own.values.mean()), len(own.values)
        error = self._row_error(own.influence, splits)
        varies = np.ptp(own.values) > ROUNDING * abs(mean)
        if self.table.times is not None and varies:
            spread = max(float(own.values.std(ddof=1)), error * math.sqrt(splits))
            estimate = student(mean, spread * math.sqrt(1 + 1 / splits), splits - 1)
        elif varies and splits < FEWEST_FOR_CORRECTED_T:
            sums = np.array([error**2, own.values.var() * splits, own.influence @ own.influence])
            variance, blended = self._with_fits(sums[0], sums[1], sums[2], splits)
            estimate = student(mean, math.sqrt(variance), float(blended))
        elif varies:
            estimate = corrected_t(own.values, self._test_to_train, self.units.count - 1)
        elif self.metric.name == "accuracy" and (self.is_exact or error <= ROUNDING):
            estimate = wilson(mean, self.units.independent)
        else:
            estimate = student(mean, error * math.sqrt(1 if self.table.times is None else 2), degrees)
        low, high = np.clip([estimate.low, estimate.high], *self.metric.bounds).tolist()
        return replace(estimate, low=low, high=high)

    def difference(self, first: str, second: str) -> Estimate:
        """The first model's score less the second's, on the splits that both have."""
        if self.is_exact:
            truth = self.units.tests[0].truth
            right, other = (self.models[name].predictions[0].point == truth for name in (first, second))
            return mcnemar(int((right & ~other).sum()), int((other & ~right).sum()), len(truth))
        at = self.position[first], self.position[second]
        value, error, degrees, skew = self._differences[:, *at].tolist()
        estimate = student(value, error, degrees, skew)
        return self._tempered(estimate, error)

    def skill(self, model: str, guess: str) -> Estimate:
        """The difference from a guess, as it would vary if there were nothing to learn.

        No fit is then luckier than another, so only the rows count. But two rows that happen to agree each
        help the other's score, which gives cross-validation up to twice the variance that its rows show.
        """
        if len(self.splits) == 1 or self.table.times is not None:
            return self.difference(model, guess)
        first, second = self.models[model], self.models[guess]
        splits, cells = (
            min(len(first.values), len(second.values)),
            min(len(first.influence), len(second.influence)),
        )
        value, _, _, skew = self._differences[:, self.position[model], self.position[guess]].tolist()
        error = math.sqrt(2) * self._row_error(first.influence[:cells] - second.influence[:cells], splits)
        return self._tempered(student(value, error, self.units.degrees(self.metric), skew), error)

    def _tempered(self, estimate: Estimate, error: float) -> Estimate:
        """Where every unit tells the same story, that is no more than a sign test can make of them."""
        if error > ROUNDING * abs(estimate.value):
            return estimate
        return replace(estimate, p=max(estimate.p, 2.0 ** (1 - self.units.count)))

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.models)}

    @cached_property
    def leads(self) -> Array:
        """Models by models: how far the second is ahead of the first, as a standard normal deviate."""
        if self.is_exact:
            tails = np.array([[self.difference(a, b).p / 2 for b in self.models] for a in self.models])
        else:
            value, error, degrees, skew = self._differences
            with np.errstate(all="ignore"):
                tails = np.nan_to_num(special.stdtr(degrees, -np.abs(unskewed(value / error, skew))), nan=0.5)
            tails = np.where(degrees < 1, 0.5, np.maximum(tails, np.where(error, 0, 2.0**-self.units.count)))
        return self.metric.sign * np.sign(self._differences[0]) * special.ndtri(np.maximum(tails, 1e-300))

    def clear_lead(self, name: str) -> float:
        """The lead that no rival has over this model on 95% of tables, if none is truly better."""
        # At least that of a two-sided test, so that two equal models share the 5%, and so that no model is
        # ruled out by a difference whose own interval holds 0.
        at = self.position[name]
        rivals = self.leads[at] > HOPELESS_LEAD
        if rivals.sum() > BOOTSTRAP_UP_TO:
            return -float(special.ndtri(BOOTSTRAP_TAIL / rivals.sum()))
        gaps = self.noise[rivals] - self.noise[at]
        spreads = gaps.std(axis=1, keepdims=True)
        largest = (gaps / np.where(spreads > 0, spreads, np.inf)).max(axis=0)
        return max(PAIR_LEAD, float(np.quantile(largest, 1 - BOOTSTRAP_TAIL)))

    @cached_property
    def merits(self) -> Array:
        """The means, higher for better. A model with fewer splits is placed by its difference on those."""
        return self.metric.sign * self._differences[0][:, self._anchor]

    @cached_property
    def noise(self) -> Array:
        """Models by draws: the Gaussian multiplier bootstrap of `merits`, centred on 0."""
        anchor = list(self.models.values())[self._anchor]
        parts = np.zeros((len(self.models), self.units.count + len(self.splits)))
        for at, own in enumerate(self.models.values()):
            splits = len(own.values)
            influence = own.influence - anchor.influence[: len(own.influence)]
            parts[at, : self.units.count] = self._by_unit(influence[None], splits)[0]
            # The spread between splits, scaled to the part of the variance that the rows leave unexplained.
            between = own.values - anchor.values[:splits]
            between -= between.mean()
            excess = self._differences[1][at, self._anchor] ** 2 - parts[at] @ parts[at]
            if excess > 0 and between.any():
                parts[at, self.units.count :][:splits] = between * math.sqrt(excess / (between @ between))
        # The same distribution from fewer random numbers, where there are fewer models than units.
        root = np.transpose(np.linalg.qr(parts.T, mode="r"))
        return root @ np.random.default_rng(self.seed).standard_normal((root.shape[1], DRAWS))

    @cached_property
    def _anchor(self) -> int:
        """The best of the models that have the most splits."""
        keys = [(len(own.values), self.metric.sign * own.values.mean()) for own in self.models.values()]
        return keys.index(max(keys))

    @cached_property
    def _differences(self) -> Array:
        """Four matrices of models by models: the difference, its standard error, degrees and skew."""
        models = list(self.models.values())
        value, error, degrees, skew = matrices = np.zeros((4, len(models), len(models)))
        lengths = np.array([len(own.values) for own in models])
        for splits in np.unique(lengths).tolist():
            having, cells = np.flatnonzero(lengths >= splits), len(self._unit_of_cell(splits))
            values = np.array([models[at].values[:splits] for at in having])
            influence = np.array([models[at].influence[:cells] for at in having])
            means, block = values.mean(axis=1), np.ix_(having, having)
            by_unit = self._by_unit(influence, splits)
            of_rows, between, within = (
                _squared_distances(own) for own in (by_unit, values - means[:, None], influence)
            )
            variance, degrees[block] = self._with_fits(of_rows, between, within, splits)
            gaps, rounding = (
                np.subtract.outer(means, means),
                ROUNDING * np.maximum.outer(abs(means), abs(means)),
            )
            value[block] = np.where(np.abs(gaps) > rounding, gaps, 0)
            error[block] = np.where(variance > rounding**2, np.sqrt(variance), 0)
            # A bounded score has no long tail, and the few rows on which two models differ would mimic one.
            if not self.metric.is_scorer and math.isinf(np.ptp(self.metric.bounds)):
                misses = np.array([self._misses(models[at], splits) for at in having])
                each = zip(by_unit, misses, error[block], strict=True)
                skew[block] = np.array(
                    [_skew(own - by_unit, missed - misses, errors) for own, missed, errors in each]
                )
        return matrices

    def _misses(self, model: SplitScores, splits: int) -> Array:
        """For each unit, how far its predictions fall from the truth, signed as the metric is."""
        misses = np.zeros(self.units.count)
        for test, own in zip(self.units.tests[:splits], model.predictions, strict=False):
            given = own.point if own.scores is None else own.scores[np.arange(len(test.truth)), test.truth]
            misses[test.units] += np.bincount(
                test.unit_of_row, abs(given - (1 if self.table.classes else test.truth))
            )
        return -self.metric.sign * misses

    def _unit_of_cell(self, splits: int) -> Array:
        return np.concatenate([test.units for test in self.units.tests[:splits]])

    def _row_error(self, influence: Array, splits: int) -> float:
        return float(np.linalg.norm(self._by_unit(influence[None], splits)))

    def _with_fits(self, of_rows: Array, between: Array, within: Array, splits: int) -> tuple[Array, Array]:
        """The whole variance and its degrees, from sums of squares between splits and of their units."""
        excess = between / max(splits - 1, 1) - within / splits * self.units.correction
        of_fits, most = np.maximum(excess, 0) / splits, self.units.degrees(self.metric)
        variance = of_rows + of_fits
        # Satterthwaite's degrees with the shares left unsquared, which errs towards fewer.
        with np.errstate(all="ignore"):
            return variance, np.fmin(variance / (of_rows / most + of_fits / max(splits - 1, 1)), most)

    def _by_unit(self, influence: Array, splits: int) -> Array:
        """Models by units: the influence on the mean over splits. Its squares add up to the variance."""
        units, count = self._unit_of_cell(splits), self.units.count
        summed = np.array([np.bincount(units, own, count) for own in influence])
        return summed / splits * math.sqrt(self.units.correction)

    @cached_property
    def _test_to_train(self) -> float:
        # Out of fold, the validation rows are training rows too.
        others = sum(
            len(split.train) + (0 if split.inner else len(split.validation)) for split in self.splits
        )
        return sum(len(split.test) for split in self.splits) / others


def _skew(influence: Array, misses: Array, errors: Array) -> Array:
    """Of each difference, where most units lean the way of its long tail, by a sign test; otherwise 0.

    Among equal models with long tails, one or the other always has the largest loss, and that is no skew.
    """
    scaled, units = influence / np.where(errors > 0, errors, np.inf)[:, None], influence.shape[1]
    skews = np.einsum("ij,ij,ij->i", scaled, scaled, scaled)
    leaning = np.sign(misses).sum(axis=1) / math.sqrt(units)
    return np.where(leaning * np.sign(skews) > CLEAR_LEANING, skews, 0)


def _squared_distances(points: Array) -> Array:
    return squareform(pdist(points, "sqeuclidean"))
