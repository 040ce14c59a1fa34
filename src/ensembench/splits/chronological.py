"""Division of rows in time: what is held is strictly later than what is fitted."""

import numpy as np

from ensembench.data.table import Table
from ensembench.errors import SettingError
from ensembench.splits.split import Fold
from ensembench.store.arrays import Array

STRADDLING_GROUPS_HELD = 0.25


def hold_out(
    table: Table, rows: Array, share: float, rng: np.random.Generator, place: str, earlier_times: int
) -> Fold:
    """Hold the latest `share` of the rows, leaving `earlier_times` distinct times for further division."""
    times = _times(table, rows)
    (start,) = _cuts(times, np.array([1 - share]), earlier_times, place)
    return _with_groups_apart(table, Fold(rows[times < start], rows[times >= start]), rng)


def folds(
    table: Table, rows: Array, count: int, rng: np.random.Generator, place: str, earlier_times: int
) -> tuple[Fold, ...]:
    """Forward chaining: of `count + 1` blocks, each but the first is held against all before it."""
    times = _times(table, rows)
    starts = _cuts(times, np.arange(1, count + 1) / (count + 1), earlier_times, place)
    block = np.searchsorted(starts, times, side="right")
    return tuple(
        _with_groups_apart(table, Fold(rows[block < number], rows[block == number]), rng)
        for number in range(1, count + 1)
    )


def latest(table: Table, rows: Array, count: int, distinct_times: int) -> Array:
    """About the `count` most recent rows. A group counts as recent as its last row."""
    times = _times(table, rows)
    latest_start = np.unique(times)[-distinct_times:][0]
    if table.groups is not None:
        ends = np.full(table.groups[rows].max() + 1, -np.inf)
        np.maximum.at(ends, table.groups[rows], times)
        times = ends[table.groups[rows]]
    return rows[times >= min(np.sort(times)[-count], latest_start)]


def _times(table: Table, rows: Array) -> Array:
    assert table.times is not None
    return table.times[rows]


def _cuts(times: Array, shares: Array, earlier_times: int, place: str) -> Array:
    """Distinct times that have about each of `shares` of the rows before them."""
    distinct, counts = np.unique(times, return_counts=True)
    needed = earlier_times + len(shares)
    if len(distinct) < needed:
        raise SettingError(
            place,
            f"training on the past only needs at least {needed} distinct times here, but there are "
            f"{len(distinct)}. Use fewer `folds`, a `test` share, `validation: 0`, or `time: false`.",
        )
    before = np.cumsum(counts) - counts
    cuts: list[int] = []
    for number, share in enumerate(shares):
        nearest = int(np.argmin(np.abs(before - share * len(times))))
        earliest = cuts[-1] + 1 if cuts else earlier_times
        cuts.append(min(max(nearest, earliest), len(distinct) - len(shares) + number))
    return distinct[cuts]


def _with_groups_apart(table: Table, fold: Fold, rng: np.random.Generator) -> Fold:
    """Give each group that spans the cut to one side, and leave out its rows on the other."""
    if table.groups is None:
        return fold
    fit_groups, held_groups = table.groups[fold.fit], table.groups[fold.held]
    straddling = rng.permutation(np.intersect1d(fit_groups, held_groups))
    to_held = int(len(straddling) * STRADDLING_GROUPS_HELD)
    if np.isin(held_groups, straddling).all():
        to_held = max(to_held, 1)
    fit = fold.fit[~np.isin(fit_groups, straddling[:to_held])]
    if not len(fit):
        raise SettingError(
            "split",
            "too few groups are left to keep groups apart while training on the past only. "
            "Use fewer `folds` or `validation: 0`, or set only one of `group` and `time`.",
        )
    return Fold(fit, fold.held[~np.isin(held_groups, straddling[to_held:])])
