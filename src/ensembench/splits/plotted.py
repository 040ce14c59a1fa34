"""Extra rows that the first split predicts, so that figures need no fitted model."""

import numpy as np

from ensembench.data.table import Columns, Table
from ensembench.store.arrays import Array

SAMPLE_ROWS = 1000
MAX_DRAWN_ROUNDS = 6
GRID_POINTS = {1: 200, 2: 70}


def sample(rows: Array, most: int = SAMPLE_ROWS) -> Array:
    """Up to `most` of `rows`, evenly spread."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def grid_axes(table: Table) -> list[Array]:
    """Evenly spaced values along each feature of a table with one or two numeric features, else none."""
    if len(table.features) > 2 or any(feature.levels is not None for feature in table.features):
        return []
    low, high = np.nanmin(table.values, axis=0), np.nanmax(table.values, axis=0)
    pad = 0.04 * (high - low)
    return list(np.linspace(low - pad, high + pad, GRID_POINTS[len(table.features)], dtype=float).T)


def grid(table: Table) -> Columns | None:
    """Every point on `grid_axes`, the first feature varying fastest."""
    axes = grid_axes(table)
    if not axes:
        return None
    return Columns(np.column_stack([axis.ravel() for axis in np.meshgrid(*axes)]), table.features)
