"""Deliberate noise, for studying how learners cope with it."""

from dataclasses import replace

import numpy as np

from ensembench.config.table import TableSettings
from ensembench.config.wording import counted
from ensembench.data.table import RANDOM, Finding, Table


def with_noise(table: Table, settings: TableSettings, seed: int) -> Table:
    """Fill the random column, which is the last, and change labels. A fixed test set keeps its own."""
    column_rng, label_rng = np.random.default_rng(seed % 2**64).spawn(2)
    if settings.random_column:
        table.values[:, -1] = column_rng.random(len(table.values), np.float32)
        message = f"Added the column {RANDOM!r}: random numbers that say nothing of the target."
        table = replace(table, findings=(*table.findings, Finding(RANDOM, "random_column", message)))
    if not settings.label_noise:
        return table
    rows = len(table.target) - table.fixed_test_rows
    changed = label_rng.choice(rows, round(settings.label_noise * rows), replace=False)
    target = table.target.copy()
    if table.task == "classification":
        classes = target[:rows].max() + 1
        target[changed] = (target[changed] + label_rng.integers(1, classes, len(changed))) % classes
    else:
        target[changed] = table.target[(changed + label_rng.integers(1, rows, len(changed))) % rows]
    message = f"Changed the target of {counted(len(changed), 'row')} at random (`label_noise`)."
    return replace(
        table, target=target, findings=(*table.findings, Finding(table.target_name, "label_noise", message))
    )
