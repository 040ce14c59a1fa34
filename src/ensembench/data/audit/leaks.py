"""Columns that give the target away."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensembench.config.wording import capitalised, quoted
from ensembench.data.columns import Column
from ensembench.data.table import Finding
from ensembench.data.target import Target
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

SAMPLE_ROWS = 2000
FEWEST_ROWS_TO_JUDGE = 20
LINEAR_CORRELATION = 0.999
MOST_SUMMED = 200
NEAR_PERFECT_ERROR = {"classification": 0.08, "regression": 0.02}
"""The error of predicting from the nearest value of one column, as a share of the error of guessing."""


@dataclass(frozen=True)
class Sample:
    """A sample of distinct rows to screen columns on, in random order so that ties tell nothing."""

    target: Target
    values: Array
    rows: Array
    answers: Array
    """The sample's classes, or the ranks of its values."""
    guessing_error: float


def draw_sample(target: Target, values: Array, distinct_rows: Array) -> Sample:
    rows = np.random.default_rng(0).permutation(distinct_rows)
    if target.task == "regression":
        rows = rows[:SAMPLE_ROWS]
        ranks = pd.Series(values[rows]).rank().to_numpy()
        return Sample(target, values, rows, ranks, 2 * ranks.var())
    # Equally many of each class where the table is large, or a rare class would be missed altogether.
    if len(rows) > SAMPLE_ROWS:
        labels = values[rows]
        rows = rows[np.arange(len(rows)) * np.bincount(labels)[labels] / len(rows) < _per_class(target)]
    shares = np.bincount(values[rows]) / len(rows)
    return Sample(target, values, rows, values[rows], 1 - float(shares @ shares))


def _per_class(target: Target) -> int:
    return max(20, SAMPLE_ROWS // len(target.classes))


def check_column(sample: Sample, column: Column, values: Array, may_stop: bool) -> Finding | None:
    """Stop at a column that is the target in disguise, and name one that alone all but predicts it."""
    name, target = column.name, sample.target.column.name
    sampled = values[sample.rows]
    is_measured = column.kind in ("number", "date") and sample.target.task == "regression"
    sample_then_all = ((sampled, sample.values[sample.rows]), (values, sample.values))
    if all(_repeats(own, answers, is_measured) for own, answers in sample_then_all):
        message = f"column {name!r} repeats the target {target!r} under other labels or units"
        if may_stop:
            raise SettingError(
                "drop",
                f"{message}, so every score would be perfect and mean nothing. Leave it out with "
                "`drop`, or, if it really is known before the target, use it with `keep`.",
            )
        return Finding(
            name,
            "target_copy",
            f"{capitalised(message)}. It is kept, so scores are near perfect.",
            serious=True,
        )
    if len(sampled) >= FEWEST_ROWS_TO_JUDGE and _predicts(sample, sampled):
        message = (
            f"Column {name!r} alone predicts {target!r} almost perfectly. It is used; if it is not known "
            "before the target is, the scores are inflated, and `drop` should name it."
        )
        return Finding(name, "possible_leak", message, serious=True)
    return None


def check_sums(sample: Sample, parsed: Mapping[Column, Array]) -> list[Finding]:
    """Name columns that add up to a numeric target, as casual and registered riders do to all riders."""
    samples = {column.name: own[sample.rows] for column, own in parsed.items() if column.kind == "number"}
    samples = {
        name: own for name, own in samples.items() if not np.isnan(own).any() and own.min() < own.max()
    }
    if sample.target.task != "regression" or not 2 <= len(samples) <= min(MOST_SUMMED, len(sample.rows) / 4):
        return []
    x = np.column_stack([_standardised(own) for own in samples.values()])
    y = _standardised(sample.values[sample.rows])
    weights = np.linalg.lstsq(x, y)[0]
    if not y.any() or np.mean((x @ weights - y) ** 2) > 1e-10:
        return []
    names = [name for name, weight in zip(samples, weights, strict=True) if abs(weight) > 1e-4]
    message = (
        f"The target {sample.target.column.name!r} is exactly a weighted sum of {quoted(names)}. They are "
        "used; if they are not known before the target is, scores are inflated, and `drop` should name them."
    )
    return [Finding(names[0], "possible_leak", message, serious=True)]


def _predicts(sample: Sample, sampled: Array) -> bool:
    steps = np.diff(sample.answers[np.argsort(sampled, kind="stable")])
    if sample.target.task == "regression":
        error = np.mean(steps**2)
    else:  # Even a perfect column changes class once between each two classes.
        error = (np.count_nonzero(steps) - len(sample.target.classes) + 1) / len(steps)
    return bool(error < NEAR_PERFECT_ERROR[sample.target.task] * sample.guessing_error)


def _repeats(values: Array, target: Array, is_measured: bool) -> bool:
    known = ~np.isnan(values)
    if not known.all() and np.fmin.reduce(values) == np.fmax.reduce(values):
        values, known = known, np.ones_like(known)  # A tick or a blank.
    if known.sum() < max(len(values) / 2, 4):
        return False
    x, y = values[known].astype(np.float64), target[known]
    order = np.argsort(x)
    x_changes, y_changes = (own[order[1:]] != own[order[:-1]] for own in (x, y))
    levels = np.count_nonzero(x_changes) + 1
    if levels == 1 or not y_changes.any():
        return False
    if levels <= len(x) / 3 and np.array_equal(x_changes, y_changes) and len(np.unique(y)) == levels:
        return True
    return is_measured and _is_rescaled(x, y)


def _is_rescaled(x: Array, y: Array) -> bool:
    """Linear in the other, as it is or in logarithms, up to rounding, which never swaps two rows' order."""
    correlation = max((_correlation(a, b) for a in (x, _log(x)) for b in (y, _log(y))), key=abs)
    if abs(correlation) < LINEAR_CORRELATION:
        return False
    rising = np.sign(correlation) * y
    return abs(correlation) > 1 - 1e-9 or bool(np.all(np.diff(rising[np.lexsort((rising, x))]) >= 0))


def _log(values: Array) -> Array:
    return np.log(values) if values.min() > 0 else np.log1p(values) if values.min() == 0 else values


def _correlation(x: Array, y: Array) -> float:
    return float(np.mean(_standardised(x) * _standardised(y)))


def _standardised(values: Array) -> Array:
    if values.min() == values.max():
        return np.zeros(len(values))
    # Scaled first, since the squares of very large or small units leave the range of a float.
    scaled = values / np.abs(values.astype(np.float64)).max()
    return (scaled - scaled.mean()) / scaled.std()
