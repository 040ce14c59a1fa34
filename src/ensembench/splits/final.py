"""Divisions of rows that hold no test set."""

import numpy as np

from ensembench.data.table import Table
from ensembench.splits.make import stopping_rows
from ensembench.splits.split import Fold
from ensembench.store.arrays import Array


def stopping_fold(table: Table, rows: Array, seed: int) -> Fold:
    """`rows` divided for a learner that stops early, such as a boosted blender."""
    return stopping_rows(table, rows, np.random.default_rng(seed))
