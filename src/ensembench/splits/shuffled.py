"""Stratified random division of rows, in which a group moves as one."""

from dataclasses import dataclass

import numpy as np

from ensembench.data.table import Table
from ensembench.errors import SettingError
from ensembench.splits.split import Fold
from ensembench.store.arrays import Array

QUANTILE_BINS = 10
DRAWS_FOR_UNEVEN_GROUPS = 8
REPAIRS = 30


@dataclass(frozen=True)
class _Units:
    """What is dealt out: groups where there are any, else single rows."""

    of_row: Array
    sizes: Array
    order: Array
    """Stratum by stratum and large before small, so that taking every nth gives a fair share of each."""


def hold_out(table: Table, rows: Array, share: float, rng: np.random.Generator, place: str) -> Fold:
    """Hold about `share` of the rows, and leave every class among the others."""
    units = _units(table, rows, rng, 2, place)
    count = len(units.order)
    taken = int(np.clip(round(share * count), 1, count - 1))
    offsets = rng.random(1 if table.groups is None else DRAWS_FOR_UNEVEN_GROUPS)
    draws = [units.order[((np.arange(taken) + offset) * count / taken).astype(int)] for offset in offsets]
    held = np.zeros(count, bool)
    held[min(draws, key=lambda draw: abs(units.sizes[draw].sum() - share * len(rows)))] = True
    if table.task == "classification":
        labels = table.target[rows]
        kept = np.bincount(labels[~held[units.of_row]], minlength=labels.max() + 1)
        for label in np.flatnonzero((kept == 0) & (np.bincount(labels) > 0)):
            if held.sum() > 1:
                held[units.of_row[np.argmax(labels == label)]] = False
    return _fold(rows, held[units.of_row])


def folds(table: Table, rows: Array, count: int, rng: np.random.Generator, place: str) -> tuple[Fold, ...]:
    """Folds whose held parts cover each row once."""
    units = _units(table, rows, rng, count, place)
    fold_of_unit = np.empty(len(units.order), np.int64)
    fold_of_unit[units.order] = rng.permutation(count)[np.arange(len(units.order)) % count]
    if table.task == "classification" and table.groups is not None:
        _spread_confined_classes(table.target[rows], units, fold_of_unit, count, rng)
    fold_of_row = fold_of_unit[units.of_row]
    return tuple(_fold(rows, fold_of_row == number) for number in range(count))


def _spread_confined_classes(
    labels: Array, units: _Units, fold_of_unit: Array, count: int, rng: np.random.Generator
) -> None:
    """A group counts under its rarest class only, so all groups of another class can land in one fold."""
    for _ in range(REPAIRS):  # Moving a group for one class can confine another.
        cells = np.bincount(labels * count + fold_of_unit[units.of_row], minlength=(labels.max() + 1) * count)
        confined = np.flatnonzero(np.count_nonzero(cells.reshape(-1, count), axis=1) == 1)
        holders = (np.unique(units.of_row[labels == label]) for label in confined)
        moved = [rng.choice(groups) for groups in holders if len(groups) > 1]
        if not moved:
            return
        for unit in moved:
            others = np.flatnonzero(fold_of_unit != fold_of_unit[unit])
            pair = [unit, rng.choice(others)]  # A swap, so that no fold is emptied.
            fold_of_unit[pair] = fold_of_unit[pair[::-1]]


def _fold(rows: Array, is_held: Array) -> Fold:
    return Fold(fit=rows[~is_held], held=rows[is_held])


def _units(table: Table, rows: Array, rng: np.random.Generator, needed: int, place: str) -> _Units:
    strata = _strata(table, rows)
    if table.groups is None:
        of_row, sizes = np.arange(len(rows)), np.ones(len(rows), np.int64)
        order = rng.permutation(len(rows))
    else:
        groups = table.groups[rows]
        of_row = (np.cumsum(np.bincount(groups) > 0) - 1)[groups]
        sizes = np.bincount(of_row)
        strata = _group_strata(table, strata, of_row, sizes)
        order = _large_before_small(sizes, rng)
    if len(order) < needed:
        what = "rows" if table.groups is None else "groups of rows"
        raise SettingError(
            place,
            f"this needs at least {needed} {what}, but only {len(order)} are left to divide. "
            "Use fewer folds, hold out fewer rows, or add data.",
        )
    return _Units(of_row, sizes, order[np.argsort(strata[order], kind="stable")])


def _large_before_small(sizes: Array, rng: np.random.Generator) -> Array:
    several = np.flatnonzero(sizes > 1)
    # Without the noise, groups of distinct sizes would be dealt alike in every repeat.
    noisy = sizes[several] * rng.lognormal(sigma=0.5, size=len(several))
    return np.concatenate([several[np.argsort(-noisy)], rng.permutation(np.flatnonzero(sizes == 1))])


def _strata(table: Table, rows: Array) -> Array:
    """Classes numbered from the rarest, or quantile bins of a numeric target."""
    target = table.target[rows]
    if table.task == "classification":
        by_rarity = np.argsort(np.bincount(target), kind="stable")
        return np.argsort(by_rarity).astype(np.int16)[target]
    bins = int(np.clip(len(rows) // 10, 1, QUANTILE_BINS))
    return np.searchsorted(np.quantile(target, np.arange(1, bins) / bins), target).astype(np.int16)


def _group_strata(table: Table, strata: Array, of_row: Array, sizes: Array) -> Array:
    if table.task == "regression":
        return np.rint(np.bincount(of_row, strata) / sizes).astype(np.int16)
    rarest = np.full(len(sizes), strata.max())
    np.minimum.at(rarest, of_row, strata)
    return rarest
