"""Another system's predictions, checked row by row and stored as a model's are."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from ensembench.config.wording import quoted
from ensembench.data.table import Table
from ensembench.errors import SettingError, suggest
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Outcome, Prediction

PROBABILITY = "probability_"
SUM_TOLERANCE = 0.02
"""Leaves room for probabilities that were rounded when they were written."""


def read_outcome(path: Path, dataset: str, table: Table, split: Split, number: int, splits: int) -> Outcome:
    """A dataset of which the file says nothing is not applicable. Within one, every test row needs a line."""
    lines = _lines(path, path.stat().st_mtime_ns)
    if "dataset" in lines:
        lines = lines[lines["dataset"] == dataset]
    if lines.empty:
        return Outcome("not_applicable", f"{path} has no line for this dataset.")
    _refuse(path, lines[lines.split >= splits], f"{dataset} has splits 0 to {splits - 1} only")
    lines = lines[lines.split == number]
    names = np.arange(len(table.target)) if table.source_rows is None else table.source_rows
    if "role" in lines:
        test, others = lines[lines.role == "test"], lines[lines.role != "test"]
    else:
        # A fixed test file counts its rows from 0 again, so only `role` could tell them from the others.
        is_test = lines.row.isin(names[split.test]) | bool(table.fixed_test_rows)
        test, others = lines[is_test], lines[~is_test]
    for part, known in ((test, split.test), (others, np.union1d(split.train, split.validation))):
        _refuse(path, part[part.row.duplicated()], "this row has an earlier line for the same split")
        _refuse(path, part[~part.row.isin(names[known])], "splits.parquet has no such row in this split")
    predictions = {}
    for role, rows, part in (("test", split.test, test), ("validation", split.validation, others)):
        found = pd.Index(part.row).get_indexer(names[rows])
        if len(rows) and (found >= 0).all():
            predictions[role] = _prediction(path, part.iloc[found], table)
        elif role == "test" or (found >= 0).any():
            raise SettingError(
                "source",
                f"{path} has no line for {(found < 0).sum():,} {role} rows of {dataset}, split {number}, "
                f"such as row {names[rows][found < 0][0]}. Rows count from 0, as in splits.parquet.",
            )
    return Outcome(predictions=predictions)


@lru_cache(maxsize=2)
def _lines(path: Path, modified: int) -> pd.DataFrame:
    try:
        if path.suffix.lower() == ".parquet":
            lines = pd.read_parquet(path).reset_index(drop=True)
        else:
            lines = pd.read_csv(
                path, dtype=str, keep_default_na=False, sep=None, engine="python", encoding="utf-8-sig"
            )
    except (OSError, ValueError) as error:
        raise SettingError("source", f"{path} cannot be read as CSV or Parquet: {error}") from None
    for column in ("split", "row"):
        if column not in lines:
            raise SettingError(
                "source", f"{path} has no column {column!r}. {suggest(column, map(str, lines))}"
            )
        numbers = pd.to_numeric(lines[column], errors="coerce")
        _refuse(
            path, lines[~((numbers >= 0) & (numbers % 1 == 0))], f"`{column}` must be a whole number from 0"
        )
        lines[column] = numbers.astype("int64")
    return lines


def _prediction(path: Path, lines: pd.DataFrame, table: Table) -> Prediction:
    # In a file of several datasets, each leaves the others' classes blank.
    given = [
        str(own)
        for own in lines
        if str(own).startswith(PROBABILITY) and lines[own].replace("", None).notna().any()
    ]
    if "prediction" not in lines and not (table.classes and given):
        raise SettingError("source", f"{path} has no column 'prediction'.")
    if not table.classes:
        return Prediction(_numbers(path, lines, "prediction"))
    point = None
    if "prediction" in lines:
        point = _classes(lines["prediction"].astype(str), table.classes)
        _refuse(path, lines[point < 0], f"`prediction` must be one of {quoted(table.classes)}")
    if not given:
        return Prediction(np.asarray(point))
    order = _classes(pd.Series([column.removeprefix(PROBABILITY) for column in given]), table.classes)
    if (order < 0).any() or len(set(order)) < max(len(order), len(table.classes) - 1):
        wanted = quoted([PROBABILITY + label for label in table.classes])
        raise SettingError("source", f"{path} has the columns {quoted(given)}, and needs {wanted}.")
    scores = np.zeros((len(lines), len(table.classes)))
    scores[:, order] = np.column_stack([_numbers(path, lines, column) for column in given])
    scores[:, np.setdiff1d(np.arange(len(table.classes)), order)] = 1 - scores.sum(axis=1, keepdims=True)
    is_wrong = (scores < -1e-9).any(axis=1) | (abs(scores.sum(axis=1) - 1) > SUM_TOLERANCE)
    _refuse(path, lines[is_wrong], "probabilities must lie between 0 and 1, and add up to 1")
    scores = scores.clip(0) / scores.clip(0).sum(axis=1, keepdims=True)
    return Prediction(scores.argmax(axis=1) if point is None else point, scores, probabilistic=True)


def _classes(labels: pd.Series, classes: tuple[str, ...]) -> Array:
    """Each label's position, or -1. Another program may write 1 as 1.0, and true as True."""

    def plain(label: str) -> str:
        return label.strip().casefold().removesuffix(".0")

    positions = {plain(label): n for n, label in enumerate(classes)}
    exact = {label: n for n, label in enumerate(classes)}
    return labels.map(lambda own: exact.get(own, positions.get(plain(str(own)), -1))).to_numpy("int64")


def _numbers(path: Path, lines: pd.DataFrame, column: str) -> Array:
    # A program writes no thousands separators, so a comma is the decimal mark.
    cells = lines[column] if lines[column].dtype.kind in "fi" else lines[column].str.replace(",", ".")
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    _refuse(path, lines[~np.isfinite(numbers)], f"`{column}` must be a number")
    return numbers


def _refuse(path: Path, faulty: pd.DataFrame, rule: str) -> None:
    if len(faulty):
        more = f" {len(faulty) - 1:,} more lines have the same fault." * (len(faulty) > 1)
        raise SettingError("source", f"{path}, line {faulty.index.min() + 2:,}: {rule}.{more}")
