"""Divisions of rows that hold no test set."""

import numpy as np

from ensembench.config.table import SplitSettings
from ensembench.data.table import Table
from ensembench.splits.make import NO_ROWS, divide, stopping_rows
from ensembench.splits.split import Fold, Split
from ensembench.store.arrays import Array


def final_split(table: Table, settings: SplitSettings, seed: int) -> Split:
    """Every row but those of a fixed test set, for a model that is to be used rather than scored."""
    rows = np.arange(len(table.target) - table.fixed_test_rows, dtype=np.int32)
    return divide(table, Fold(rows, NO_ROWS), settings, seed, 0)


def stopping_fold(table: Table, rows: Array, seed: int) -> Fold:
    """`rows` divided for a learner that stops early, such as a boosted blender."""
    return stopping_rows(table, rows, np.random.default_rng(seed))
