"""Divide a table's rows, and describe table and splits for the planning of the fits."""

import hashlib
from typing import Any

import numpy as np

from ensembench.config.base import IMBALANCED_SHARE
from ensembench.config.shape import Shape
from ensembench.data.table import Table
from ensembench.features.encoder import MAX_ONE_HOT
from ensembench.pipeline.manifest import Manifest
from ensembench.pipeline.orders import SplitOrder
from ensembench.pipeline.stored import load_table
from ensembench.splits.make import make_splits
from ensembench.splits.split import Split
from ensembench.store import archive
from ensembench.store.arrays import Array
from ensembench.store.files import digest


def run(order: SplitOrder, threads: int) -> dict[str, Any]:
    table = load_table(order.table)
    splits = make_splits(table, order.settings, order.seed)
    levels = table.levels
    columns, encoded = len(levels), sum(min(max(count, 1), MAX_ONE_HOT) for count in levels)
    arrays = (table.values, table.target, table.weights, table.groups, table.times)
    manifest = Manifest(
        shape=Shape(table.task, len(splits[-1].train), columns, encoded, len(table.classes)),
        total_rows=len(table.target),
        default_metric=_default_metric(table),
        classes=table.classes,
        numeric_features=tuple(feature.name if feature.levels is None else "" for feature in table.features),
        table=digest(_content(*arrays), levels, len(table.classes), table.fixed_test_rows),
        splits=tuple(map(_split_digest, splits)),
        validation_rows=len(splits[-1].validation),
        inner_folds=len(splits[-1].inner),
        findings=tuple((finding.serious, finding.message) for finding in table.findings),
        checksums=archive.load(order.table, dict[str, str], "checksums"),
    )
    return {"manifest": manifest, "splits": splits}


def _default_metric(table: Table) -> str:
    if table.task == "regression":
        return "rmse"
    labels = table.target[: len(table.target) - table.fixed_test_rows]
    return "roc_auc" if np.bincount(labels).max() > IMBALANCED_SHARE * len(labels) else "accuracy"


def _split_digest(split: Split) -> str:
    folds = [rows for fold in (split.stopping, *split.inner) for rows in (fold.fit, fold.held)]
    return digest(split.seed, _content(split.train, split.validation, split.test, *folds))


def _content(*arrays: Array | None) -> list[Any]:
    return [
        None
        if array is None
        else [array.dtype.str, array.shape, hashlib.sha256(array.ravel().data).hexdigest()]
        for array in arrays
    ]
