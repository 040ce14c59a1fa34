"""The target column: its task, its classes, and the rows that it rules out."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ensembench.config.base import IMBALANCED_SHARE, Task
from ensembench.config.wording import counted, first_few, quoted
from ensembench.data import limits
from ensembench.data.cells import labels
from ensembench.data.cells.arrays import Cells, as_text, filled, without_markers
from ensembench.data.columns import Column, convert, examples, parse
from ensembench.data.table import UNSEEN, Finding
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

MOST_NUMBERED_CLASSES = 10
RARE_CLASS_ROWS = 10
FEW_ROWS = 100
_LABEL_NAME = re.compile(r"(?i)(^|[\W_])(class|label|category|type|species|cluster)([\W_]?(id|code))?$")


@dataclass(frozen=True)
class Target:
    column: Column
    """Of kind "number" where the labels are numbers, so that NA among them is missing."""
    task: Task
    classes: tuple[str, ...] = ()


def learn_target(column: Column, cells: Cells, task: Task | None) -> tuple[Target, Finding]:
    if not filled(_labels(column, cells)).any():
        raise SettingError("target", f"column {column.name!r} is empty.")
    if column.kind == "date" and task != "classification":
        raise SettingError(
            "target",
            f"column {column.name!r} holds dates. Turn them into numbers, such as days of waiting, or set "
            "`task: classification`.",
        )
    if task is None:
        task, reason = _inferred(column, cells)
        other = "regression" if task == "classification" else "classification"
        how = f", since {reason}." + f" `task: {other}` overrides this." * (column.kind == "number")
    else:
        how = "."
    if task == "regression":
        column = replace(column, kind="number")
    classes = () if task == "regression" else _classes(column, cells)
    return Target(column, task, classes), Finding(
        column.name, "task", f"Predicting {column.name!r} is {task}{how}"
    )


def _inferred(column: Column, cells: Cells) -> tuple[Task, str]:
    if column.kind != "number":
        return "classification", "it holds labels"
    values, _ = parse(column, cells)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= 2:
        return "classification", f"it holds only {counted(len(distinct), 'distinct value')}"
    if np.any(distinct != np.round(distinct)):
        return "regression", "it holds fractions"
    whole = f"it holds {len(distinct):,} distinct whole numbers"
    if _LABEL_NAME.search(column.name) and len(distinct) <= limits.MOST_CLASSES and np.median(counts) >= 3:
        return "classification", f"{whole} under the name of a label"
    # Counts thin out towards their largest values, down to single rows.
    has_tail = len(distinct) >= 5 and counts.min() == 1 and counts[-2:].sum() < counts.mean()
    if len(distinct) <= MOST_NUMBERED_CLASSES and np.median(counts) >= 3 and not has_tail:
        return "classification", f"{whole} only"
    return "regression", whole


def _labels(column: Column, cells: Cells) -> Cells:
    if column.kind != "number":
        return as_text(cells)
    return without_markers(as_text(cells))


def _classes(column: Column, cells: Cells) -> tuple[str, ...]:
    text = _labels(column, cells)
    if column.kind == "number":
        _refuse_infinite(column, parse(column, cells)[0])
    distinct = len(text.drop_null().unique())
    if distinct > limits.MOST_CLASSES:
        raise SettingError(
            "target",
            f"column {column.name!r} has {distinct:,} distinct labels, and the limit is "
            f"{limits.MOST_CLASSES:,} classes. If it is a measurement, set `task: regression`.",
        )
    return labels.levels(text, labels.class_key if column.kind == "number" else labels.exact_key)


def target_values(target: Target, cells: Cells) -> tuple[Array, Target]:
    """Values or class positions, NaN where missing. Labels not met before join the end of the classes."""
    column = target.column
    if target.task == "regression":
        values, unread = parse(column, cells)
        if unread.any():
            raise SettingError(
                "target",
                f"column {column.name!r} has {counted(unread.sum(), 'cell')} with no number "
                f"({examples(cells, unread)}). Mend or empty them, or set `task: classification`.",
            )
        _refuse_infinite(column, values)
        return convert(column, cells)[0].astype(np.float64), target
    text = _labels(column, cells)
    codes = labels.Finder(target.classes).codes(text)
    unseen = codes == UNSEEN
    if unseen.any():
        added = _classes(column, text.filter(unseen))
        codes[unseen] = len(target.classes) + labels.Finder(added).codes(text.filter(unseen))
        target = replace(target, classes=target.classes + added)
    return codes, target


def _refuse_infinite(column: Column, values: Array) -> None:
    if (infinite := np.isinf(values)).any():
        raise SettingError(
            "target",
            f"column {column.name!r} is infinite in {counted(infinite.sum(), 'row')}, first in data row "
            f"{np.argmax(infinite) + 1:,}. Mend or empty those cells.",
        )


def small_classes(target: Target, values: Array, fewest: int | None) -> tuple[Array, list[Finding]]:
    """The rows of classes that `min_class_rows` leaves out."""
    if target.task == "regression" or fewest is None:
        return np.zeros(len(values), bool), []
    counts = _counts(target, values)
    small = np.flatnonzero((counts > 0) & (counts < fewest))
    tally = _tally(target, small, counts)
    message = f"Left out the classes with fewer than {fewest} rows (`min_class_rows`): {tally}."
    return np.isin(values, small), [Finding(target.column.name, "class_left_out", message)] * bool(len(small))


def without_empty_classes(target: Target, values: Array) -> tuple[Array, Target]:
    if target.task == "regression":
        return values, target
    present, codes = np.unique(values.astype(np.int64), return_inverse=True)
    return codes, replace(target, classes=tuple(target.classes[code] for code in present))


def check_target(target: Target, values: Array) -> list[Finding]:
    """Refuse a target that nothing can be learnt from, and name what weakens one."""
    name, rows = target.column.name, len(values)
    if rows < limits.FEWEST_ROWS:
        raise SettingError(
            "source",
            f"the table has {counted(rows, 'usable row')}, and at least {limits.FEWEST_ROWS} are needed.",
        )
    if np.ptp(values) == 0:
        only = target.classes[0] if target.classes else f"{values[0]:g}"
        raise SettingError(
            "target", f"column {name!r} is {only!r} in every row, so there is nothing to predict."
        )
    findings = []
    if rows < FEW_ROWS:
        message = (
            f"With only {rows} rows, which are few, every score is uncertain and rankings can be chance."
        )
        findings.append(Finding("", "few_rows", message, serious=True))
    return findings + (_check_classes(target, _counts(target, values)) if target.classes else [])


def _check_classes(target: Target, counts: Array) -> list[Finding]:
    name = target.column.name
    findings = []
    if twins := labels.alike(target.classes, str.casefold):
        message = (
            f"Labels of {name!r} differ only by case ({'; '.join(map(quoted, twins[:5]))}). They are kept as "
            "distinct classes; if they mean the same, spell them alike in the file."
        )
        findings.append(Finding(name, "label_case", message, serious=True))
    if len(single := np.flatnonzero(counts == 1)):
        raise SettingError(
            "target",
            f"in column {name!r}, a class with 1 row cannot be both learnt and tested: "
            f"{_tally(target, single, counts)}. Set `min_class_rows: 2` to leave such classes out"
            + (", or `task: regression`." if target.column.kind == "number" else ".")
            + "".join(f" {finding.message}" for finding in findings),
        )
    if len(rare := np.flatnonzero(counts < RARE_CLASS_ROWS)):
        message = (
            f"Rare classes in {name!r}: {_tally(target, rare, counts)}. Scores say little about them; "
            "`min_class_rows` leaves such classes out."
        )
        findings.append(Finding(name, "rare_class", message, serious=True))
    if (share := counts.max() / counts.sum()) > IMBALANCED_SHARE:
        message = (
            f"Class {target.classes[np.argmax(counts)]!r} holds {share:.1%} of the rows, so always naming it "
            "is that accurate. With such imbalance, ROC AUC and balanced accuracy say more."
        )
        findings.append(Finding(name, "imbalance", message))
    return findings


def _counts(target: Target, values: Array) -> Array:
    return np.bincount(values[~np.isnan(values)].astype(np.int64), minlength=len(target.classes))


def _tally(target: Target, chosen: Array, counts: Array) -> str:
    return first_few(chosen, 8, lambda at: f"{quoted([target.classes[at]])} ({counted(counts[at], 'row')})")
