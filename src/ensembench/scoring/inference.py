"""Intervals, tests and adjustments, on plain numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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


def student(value: float, error: float, degrees: float, skew: float = 0.0) -> Estimate:
    """`skew` is that of the estimate itself: the rows' skewness over the root of their count."""
    if not degrees >= 1 or not math.isfinite(error):
        return Estimate(value)
    if not error:
        return Estimate(value, value, value, float(value == 0))
    ends = np.array([1, -1]) * special.stdtrit(degrees, 1 - ALPHA / 2)
    if abs(skew) > 1e-6:
        ends = 3 / skew * (np.cbrt(1 + skew * (ends - skew / 6)) - 1)
    low, high = (value - error * ends).tolist()
    return Estimate(value, low, high, 2 * float(special.stdtr(degrees, -abs(unskewed(value / error, skew)))))


def unskewed(t: Any, skew: Any) -> Any:
    """Hall's (1992) transformation. A few huge losses inflate the error as much as the mean, and hide it."""
    return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6


def corrected_t(values: Array, test_to_train: float, most_degrees: float = math.inf) -> Estimate:
    """The mean over splits whose training rows overlap.

    The plain standard error treats splits as independent, and is too small (Nadeau and Bengio, 2003).
    """
    error = math.sqrt(values.var(ddof=1) * (1 / len(values) + test_to_train))
    return student(float(values.mean()), error, min(len(values) - 1, most_degrees))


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
    return Estimate(value, max(-1.0, min(shrunk.low, value)), min(1.0, max(shrunk.high, value)), p)


def wilson(share: float, rows: int) -> Estimate:
    """Wilson's interval for a proportion, which keeps a width at 0 and 1."""
    pull = float(special.ndtri(1 - ALPHA / 2)) ** 2 / rows
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return Estimate(share, min(share, centre - reach), max(share, centre + reach))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def mean_of_defined(values: Array) -> Array:
    """Along the first axis; NaN where nothing is defined."""
    defined = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)
