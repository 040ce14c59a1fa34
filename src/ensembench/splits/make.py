"""The splits of a table, and smaller or resampled versions of one."""

import itertools
from dataclasses import replace

import numpy as np

from ensembench.config.table import SplitSettings
from ensembench.data import limits
from ensembench.data.table import Table
from ensembench.errors import SettingError
from ensembench.splits import chronological, shuffled
from ensembench.splits.split import Fold, Split
from ensembench.store.arrays import Array

REPEATED_UP_TO_ROWS = 700
SMALL_TABLE_REPEATS = 3
FEWER_INNER_FOLDS_FROM_ROWS = 10_000
STOPPING_SHARE = 0.125
FEWEST_STOPPING_ROWS = 5
FEWEST_TRAINING_ROWS = 4
STOPPING_TIMES = 2
"""Training rows need two distinct times, so that the later can stop a learner fitted on the earlier."""
MOST_REDRAWS = 20
NO_ROWS = np.empty(0, np.int32)

# Each use of the study's seed has its own stream, so that none shifts another.
_OUTER, _INNER, _MODEL, _SUBSAMPLE = range(4)


def make_splits(table: Table, settings: SplitSettings, seed: int) -> tuple[Split, ...]:
    """Every split of the table. Raising `repeats` adds splits and changes none."""
    outer = _outer_folds(table, settings, seed)
    return tuple(
        replace(divide(table, fold, settings, seed, number), repeat=repeat)
        for number, (repeat, fold) in enumerate(outer)
    )


def unseen_identifier_splits(
    table: Table, settings: SplitSettings, seed: int
) -> tuple[Table, tuple[Split, ...]]:
    """The table grouped by its recurring identifier, and one round of its splits, if it has such."""
    if table.identifier_codes is None:
        return table, ()
    grouped = replace(table, groups=table.identifier_codes, published_splits=())
    try:
        return grouped, make_splits(grouped, settings.model_copy(update={"repeats": 1}), seed)
    except SettingError:  # Too few identifiers for these settings, which suit the study's own splits.
        return table, ()


def subsample(table: Table, split: Split, rows: int | None, seed: int) -> Split:
    """The split with about `rows` training rows, or a bootstrap resample of them, and no validation rows."""
    rng = np.random.default_rng(_stream(seed, _SUBSAMPLE, split.seed))
    if rows is None:
        stopping = Fold(_resample(table, split.stopping.fit, rng), _resample(table, split.stopping.held, rng))
        train = np.sort(np.concatenate([stopping.fit, stopping.held]))
    else:
        train, stopping = _reduced(table, split, max(rows, FEWEST_TRAINING_ROWS), rng)
    return Split(split.seed, train, NO_ROWS, split.test, stopping)


def _reduced(table: Table, split: Split, rows: int, rng: np.random.Generator) -> tuple[Array, Fold]:
    while rows < len(split.train):
        if table.times is None:
            train = shuffled.hold_out(table, split.train, 1 - rows / len(split.train), rng, "split").fit
        else:
            train = chronological.latest(table, split.train, rows, STOPPING_TIMES)
        try:
            return train, stopping_rows(table, train, rng)
        except SettingError:  # So few rows can be a single group, which cannot be divided.
            rows *= 2
    return split.train, split.stopping


def _resample(table: Table, rows: Array, rng: np.random.Generator) -> Array:
    """Draw with replacement, class by class so that none is lost."""
    if table.task == "regression":
        return np.sort(rng.choice(rows, len(rows)))
    labels = table.target[rows]
    counts = np.bincount(labels)
    starts = np.cumsum(counts) - counts
    return np.sort(rows[np.argsort(labels, kind="stable")][starts[labels] + rng.integers(counts[labels])])


def _stream(seed: int, use: int, number: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed % 2**64, spawn_key=(use, number))


def _outer_folds(table: Table, settings: SplitSettings, seed: int) -> list[tuple[int, Fold]]:
    """Each split's repeat, and its non-test and test rows."""
    if table.published_splits:
        return [(split.repeat, Fold(split.train, split.test)) for split in table.published_splits]
    rows = np.arange(len(table.target), dtype=np.int32)
    if table.fixed_test_rows:
        return [(0, Fold(rows[: -table.fixed_test_rows], rows[-table.fixed_test_rows :]))]
    repeats = _repeats(table, settings)
    limits.check_splits(repeats * (settings.folds if settings.test is None else 1), len(rows), "split")
    outer: list[tuple[int, Fold]] = []
    tested: set[int] = set()
    draws, repeat, redraws = itertools.count(), 0, 0
    # With few groups a draw can give a test set again, which would be counted as new evidence.
    while repeat < repeats and redraws < MOST_REDRAWS:
        folds = _one_repeat(table, rows, settings, _stream(seed, _OUTER, next(draws)))
        tests = {hash(fold.held.tobytes()) for fold in folds}
        if tests & tested:
            redraws += 1
            continue
        outer += [(repeat, fold) for fold in folds]
        tested |= tests
        repeat, redraws = repeat + 1, 0
    return outer


def _one_repeat(
    table: Table, rows: Array, settings: SplitSettings, stream: np.random.SeedSequence
) -> tuple[Fold, ...]:
    rng = np.random.default_rng(stream)
    if settings.validation == "out_of_fold":
        earlier_times = 1 + _inner_folds(table, settings)
    else:
        earlier_times = STOPPING_TIMES + bool(settings.validation)
    if settings.test is None:
        return _folds(table, rows, settings.folds, rng, "split.folds", earlier_times)
    share = _share(settings.test, len(rows), "split.test")
    return (_hold_out(table, rows, share, rng, "split.test", earlier_times),)


def _inner_folds(table: Table, settings: SplitSettings) -> int:
    """With many rows, a model of two thirds of them is close enough to the model of all."""
    is_large = len(table.target) - table.fixed_test_rows > FEWER_INNER_FOLDS_FROM_ROWS
    return settings.inner_folds or (3 if is_large else 5)


def _repeats(table: Table, settings: SplitSettings) -> int:
    if table.times is not None:
        return 1  # Time has one order: a repeat would count the same split twice.
    is_small = settings.test is None and len(table.target) <= REPEATED_UP_TO_ROWS
    return settings.repeats or (SMALL_TABLE_REPEATS if is_small else 1)


def divide(table: Table, outer: Fold, settings: SplitSettings, seed: int, number: int) -> Split:
    """Split number `number`, whose test rows are `outer.held`."""
    rng = np.random.default_rng(_stream(seed, _INNER, number))
    train, validation = outer.fit, NO_ROWS
    inner: tuple[Fold, ...] = ()
    if settings.validation == "out_of_fold":
        inner = _folds(table, train, _inner_folds(table, settings), rng, "split.inner_folds", 1)
        validation = np.concatenate([fold.held for fold in inner])
    elif settings.validation:
        share = _share(settings.validation, len(train), "split.validation")
        parts = _hold_out(table, train, share, rng, "split.validation", STOPPING_TIMES)
        train, validation = parts.fit, parts.held
    # Thirty bits leave room for learners that add to their seed and keep it in a signed int32.
    model_seed = int(_stream(seed, _MODEL, number).generate_state(1)[0] >> 2)
    return Split(model_seed, train, validation, outer.held, stopping_rows(table, train, rng), inner)


def stopping_rows(table: Table, train: Array, rng: np.random.Generator) -> Fold:
    share = max(STOPPING_SHARE, min(FEWEST_STOPPING_ROWS / len(train), 1 / 3))
    return _hold_out(table, train, share, rng, "split", 1)


def _share(size: float, rows: int, place: str) -> float:
    held = size if size > 1 else max(1, round(size * rows))
    if rows - held < FEWEST_TRAINING_ROWS:
        raise SettingError(
            place, f"holding out {held:,} of {rows:,} rows leaves too few to train on. Give a smaller value."
        )
    return held / rows


def _hold_out(
    table: Table, rows: Array, share: float, rng: np.random.Generator, place: str, earlier_times: int
) -> Fold:
    if table.times is None:
        return shuffled.hold_out(table, rows, share, rng, place)
    return chronological.hold_out(table, rows, share, rng, place, earlier_times)


def _folds(
    table: Table, rows: Array, count: int, rng: np.random.Generator, place: str, earlier_times: int
) -> tuple[Fold, ...]:
    if table.times is None:
        return shuffled.folds(table, rows, count, rng, place)
    return chronological.folds(table, rows, count, rng, place, earlier_times)
