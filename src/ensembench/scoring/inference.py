"""Intervals, tests and adjustments, on plain numbers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ensembench.store.arrays import Array

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. The ends are NaN where the data allow no interval."""

    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = 1.0
    """Two-sided and unadjusted, against a true value of 0."""
    error: float = math.nan
    degrees: float = math.inf
    steadied: "Estimate | None" = None
    """See `steadied_t`."""
    from_rows: float = 1.0
    """The share of its variance that comes from sampling the test rows."""

    @property
    def far_tail(self) -> "Estimate":
        """The estimate to use where many comparisons share the 5%."""
        return self.steadied or self

    def reach(self, tail: float) -> float:
        """How far from `value` a bound lies that is passed with probability `tail`."""
        return self.error * float(special.stdtrit(self.degrees, 1 - tail))


def student(value: float, error: float, degrees: float) -> Estimate:
    if degrees < 1 or not math.isfinite(error):
        return Estimate(value)
    reach = Estimate(value, error=error, degrees=degrees).reach(ALPHA / 2)
    p = 2 * float(special.stdtr(degrees, -abs(value) / error)) if error else float(value == 0)
    return Estimate(value, value - reach, value + reach, p, error, degrees)


def corrected_t(values: Array, test_to_train: float) -> Estimate:
    """The mean over splits whose training rows overlap.

    The plain standard error treats splits as independent and finds differences
    that are not there (Nadeau and Bengio, 2003).
    """
    error = math.sqrt(values.var(ddof=1) * (1 / len(values) + test_to_train))
    return student(float(values.mean()), error, len(values) - 1)


def steadied_t(values: Array, test_to_train: float, row_variance: float, row_degrees: float) -> Estimate:
    """`corrected_t` with more degrees of freedom, to reach the far tails that Holm's steps ask for.

    A variance from a few splits is rough, but the part that sampling the test rows must cause is known
    well. That part is a floor, and only the excess over it counts as rough. This is Satterthwaite's
    formula with the shares left unsquared, which errs towards fewer degrees: squared, it just failed
    to hold its level for a very unstable learner.
    """
    variance = max(float(values.var(ddof=1)), row_variance)
    known = row_variance / variance
    degrees = 1 / (known / row_degrees + (1 - known) / (len(values) - 1))
    error = math.sqrt(variance * (1 / len(values) + test_to_train))
    return replace(student(float(values.mean()), error, degrees), from_rows=known)


def mcnemar(only_first: int, only_second: int, rows: int) -> Estimate:
    """The difference of two accuracies on the same rows, from the rows that only one model gets right.

    The test is exact. The interval is Bonett and Price's (2012), which keeps a width when few rows differ.
    """
    differing = only_first + only_second
    p = min(1.0, 2 * float(special.bdtr(min(only_first, only_second), differing, 0.5))) if differing else 1.0
    first, second = (only_first + 1) / (rows + 2), (only_second + 1) / (rows + 2)
    error = math.sqrt((first + second - (first - second) ** 2) / (rows + 2))
    shrunk = student(first - second, error, math.inf)
    value = (only_first - only_second) / rows
    return Estimate(value, max(-1.0, min(shrunk.low, value)), min(1.0, max(shrunk.high, value)), p, error)


def wilson(share: float, rows: int) -> Estimate:
    """Wilson's interval for a proportion, which keeps a width at 0 and 1."""
    pull = float(special.ndtri(1 - ALPHA / 2)) ** 2 / rows
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return Estimate(share, min(share, centre - reach), max(share, centre + reach))


def _step_down(p_values: Sequence[float], factor: Callable[[int, int], float]) -> list[float]:
    """`factor` is given a p-value's position, and how many are left including it."""
    adjusted, largest = [1.0] * len(p_values), 0.0
    for step, index in enumerate(np.argsort(p_values, kind="stable").tolist()):
        largest = adjusted[index] = max(
            largest, min(1.0, p_values[index] * factor(index, len(p_values) - step))
        )
    return adjusted


def holm(p_values: Sequence[float]) -> list[float]:
    return _step_down(p_values, lambda _, left: left)


def holm_against_best(p_values: Sequence[float], correlations: Sequence[float]) -> list[float]:
    """Holm's steps for comparisons with a winner that was picked from the same scores.

    Each of the models still in contention could have been beaten, one-sidedly, by any of the others.
    Those chances count for less the more that a model's comparisons with the others are correlated;
    where they are not, the factor is the number of pairs.
    """

    def factor(index: int, left: int) -> float:
        return max(left, (left + 1) * effective_tests(p_values[index] / 2, left, correlations[index]) / 2)

    return _step_down(p_values, factor)


def effective_tests(tail: float, tests: int, correlation: float) -> float:
    """The chance that any of some equally correlated normal tests rejects, over the chance that one does.

    This is Dunnett's integral over the part that the tests share.
    """
    bound = -special.ndtri(np.clip(tail, 1e-12, ALPHA))
    correlation = float(np.clip(correlation, 0, 0.99))
    shared = np.linspace(-8, 14, 441)
    log_passes = special.log_ndtr((bound - math.sqrt(correlation) * shared) / math.sqrt(1 - correlation))
    density = np.exp(-(shared**2) / 2)
    return float((density * np.expm1(tests * log_passes)).sum() / (density * np.expm1(log_passes)).sum())
