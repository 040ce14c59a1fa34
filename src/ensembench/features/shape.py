"""Describing a table for planning."""

import numpy as np

from ensembench.config.shape import Shape
from ensembench.data.table import Table
from ensembench.features.categories import FEW_LEVELS, MOST_ONE_HOT

SKEWED = 1.0
MOSTLY_ZERO = 0.3


def shape_of(table: Table, training_rows: int) -> Shape:
    levels = [len(own.levels) for own in table.features if own.levels is not None and not own.is_text]
    texts = sum(own.is_text for own in table.features)
    numbers = len(table.features) - len(levels) - texts
    target = table.target[: len(table.target) - table.fixed_test_rows]
    is_skewed = False
    if not table.classes and 0 <= target.min() < target.max():
        centred = (target - target.mean()) / np.ptp(target)
        is_skewed = np.mean(centred**3) > SKEWED * centred.std() ** 3 or np.mean(target == 0) > MOSTLY_ZERO
    outputs = min(len(table.classes), 10) if len(table.classes) > 2 else 1
    derived = sum(count > FEW_LEVELS for count in levels) * (outputs + 1) + texts * (outputs + 17)
    return Shape(
        table.task,
        training_rows,
        columns=numbers + len(levels) + derived,
        encoded_columns=numbers + sum(min(max(count, 1), MOST_ONE_HOT) for count in levels) + derived,
        classes=len(table.classes),
        numbers=numbers,
        categories=len(levels),
        texts=texts,
        is_skewed=bool(is_skewed),
    )
