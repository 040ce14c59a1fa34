"""Splits that come with the data: a `fold` column, or an OpenML task's. They are followed exactly."""

from dataclasses import replace

import numpy as np

from ensembench.config.wording import counted
from ensembench.data import limits
from ensembench.data.cells import labels
from ensembench.data.cells.arrays import Cells, as_text, without_markers
from ensembench.data.table import Finding, PublishedSplit
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

NEVER_TESTED = ("-1", "train", "training")


def from_column(name: str, cells: Cells) -> tuple[PublishedSplit, ...]:
    """One split for each value. Beside `test`, other words such as `validation` are not tested."""
    text = without_markers(as_text(cells))
    limits.check_splits(len(text.drop_null().unique()), len(text), "fold")
    folds = labels.levels(text, lambda label: labels.class_key(label).casefold())
    codes, keys = labels.Finder(folds).codes(text), [labels.class_key(fold).casefold() for fold in folds]
    tested = (
        [keys.index("test")]
        if "test" in keys
        else [at for at, key in enumerate(keys) if key not in NEVER_TESTED]
    )
    if not tested or (codes == tested[0]).all():
        raise SettingError(
            "fold", f"column {name!r} must name a test fold for some rows, and leave others out of it."
        )
    rows = np.arange(len(text), dtype=np.int32)
    return tuple(
        PublishedSplit(0, fold, rows[codes != at], rows[codes == at]) for fold, at in enumerate(tested)
    )


def among_used(
    splits: tuple[PublishedSplit, ...], source_rows: Array, total: int
) -> tuple[PublishedSplit, ...]:
    """Splits of a file's `total` rows as splits of the table, which has only `source_rows` of them."""
    limits.check_splits(len(splits), total, "source")
    if any(rows.max(initial=0) >= total for split in splits for rows in (split.train, split.test)):
        raise SettingError("source", f"its splits name rows beyond the table's {total:,}.")

    def positions(rows: Array) -> Array:
        return np.flatnonzero(np.isin(source_rows, rows)).astype(np.int32)

    used = tuple(replace(own, train=positions(own.train), test=positions(own.test)) for own in splits)
    if not all(len(split.train) and len(split.test) for split in used):
        raise SettingError("source", "one of its splits has no usable row to train or to test on.")
    return used


def crossings(splits: tuple[PublishedSplit, ...], codes: Array | None, what: str) -> list[Finding]:
    """Count the test rows that share a code with a training row of their split."""
    if codes is None:
        return []
    crossing = np.zeros(len(codes), bool)
    for split in splits:
        crossing[split.test] |= np.isin(codes[split.test], codes[split.train])
    message = (
        f"Found {counted(crossing.sum(), 'test row')} with {what} among the training rows, which can flatter "
        "the scores. The published splits are followed as they are."
    )
    return [Finding("", "test_overlap", message, serious=True)] if crossing.any() else []
