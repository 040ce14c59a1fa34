"""Columns that give the target away."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from ensembench.arrays import Array
from ensembench.data.columns import Column
from ensembench.data.table import Finding
from ensembench.data.target import Target
from ensembench.errors import SettingError

SAMPLE_ROWS = 2000
FEWEST_ROWS_TO_JUDGE = 20
LINEAR_CORRELATION = 0.999
NEAR_PERFECT_ERROR = {"classification": 0.08, "regression": 0.02}
"""The error of predicting from the nearest value of one column, as a share of the error of guessing."""


@dataclass(frozen=True)
class Probe:
    """A sample of distinct rows to screen columns on, in random order so that ties tell nothing."""

    target: Target
    values: Array
    rows: Array
    answers: Array
    """The sample's classes, or the ranks of its values."""
    guessing_error: float


def make_probe(target: Target, values: Array, distinct_rows: Array) -> Probe:
    rows = np.random.default_rng(0).permutation(distinct_rows)
    if target.task == "regression":
        rows = rows[:SAMPLE_ROWS]
        ranks = rankdata(values[rows])
        return Probe(target, values, rows, ranks, 2 * ranks.var())
    # Equally many of each class where the table is large, or a rare class would be missed altogether.
    if len(rows) > SAMPLE_ROWS:
        labels = values[rows]
        rows = rows[np.arange(len(rows)) * np.bincount(labels)[labels] / len(rows) < _per_class(target)]
    shares = np.bincount(values[rows]) / len(rows)
    return Probe(target, values, rows, values[rows], 1 - float(shares @ shares))


def _per_class(target: Target) -> int:
    return max(20, SAMPLE_ROWS // len(target.classes))


def check_column(probe: Probe, column: Column, values: Array, may_stop: bool) -> Finding | None:
    """Stop at a column that is the target in disguise, and name one that alone all but predicts it."""
    name, target = column.name, probe.target.column.name
    sample = values[probe.rows]
    is_measured = column.kind != "category" and probe.target.task == "regression"
    if _repeats(sample, probe.values[probe.rows], is_measured) and _repeats(
        values, probe.values, is_measured
    ):
        message = f"Column {name!r} repeats the target {target!r} under other labels or units"
        if may_stop:
            raise SettingError(
                "drop",
                f"c{message[1:]}, so every score would be perfect and mean nothing. Leave it out with "
                "`drop`, or, if it really is known before the target, use it with `keep`.",
            )
        return Finding(
            name, "target_copy", f"{message}. It is kept, so scores are near perfect.", serious=True
        )
    if len(sample) >= FEWEST_ROWS_TO_JUDGE and _predicts(probe, sample):
        message = (
            f"Column {name!r} alone predicts {target!r} almost perfectly. It is used; if it is not known before "
            "the target is, the scores are inflated, and `drop` should name it."
        )
        return Finding(name, "possible_leak", message, serious=True)
    return None


def _predicts(probe: Probe, sample: Array) -> bool:
    steps = np.diff(probe.answers[np.argsort(sample, kind="stable")])
    if probe.target.task == "regression":
        error = np.mean(steps**2)
    else:  # Even a perfect column changes class once between each two classes.
        error = (np.count_nonzero(steps) - len(probe.target.classes) + 1) / len(steps)
    return bool(error < NEAR_PERFECT_ERROR[probe.target.task] * probe.guessing_error)


def _repeats(values: Array, target: Array, is_measured: bool) -> bool:
    known = ~np.isnan(values)
    if known.sum() < max(len(values) / 2, 4):
        return False
    x, y = values[known].astype(np.float64), target[known]
    order = np.argsort(x)
    x_changes, y_changes = np.diff(x[order]) != 0, np.diff(y[order]) != 0
    levels = np.count_nonzero(x_changes) + 1
    if levels == 1 or not y_changes.any():
        return False
    if levels <= len(x) / 3 and np.array_equal(x_changes, y_changes) and len(np.unique(y)) == levels:
        return True
    return is_measured and _is_rescaled(x, y)


def _is_rescaled(x: Array, y: Array) -> bool:
    """A linear or logarithmic function of the other, up to rounding, which never swaps two rows' order."""
    pairs = [(x, y)] + [(np.log(a - min(a.min(), 0) + (a.min() <= 0)), b) for a, b in ((x, y), (y, x))]
    correlation = max((_correlation(a, b) for a, b in pairs), key=abs)
    if abs(correlation) < LINEAR_CORRELATION:
        return False
    rising = np.sign(correlation) * y
    return abs(correlation) > 1 - 1e-9 or bool(np.all(np.diff(rising[np.lexsort((rising, x))]) >= 0))


def _correlation(x: Array, y: Array) -> float:
    if x.min() == x.max() or y.min() == y.max():
        return 0.0
    # Scaled first, since the squares of very large or small units leave the range of a float.
    return float(np.corrcoef(x / np.abs(x).max(), y / np.abs(y).max())[0, 1])
