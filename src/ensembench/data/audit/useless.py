"""Columns that describe nothing but the row's identity, or nothing at all."""

import re

import numpy as np
import pyarrow.compute as pc

from ensembench.config.wording import quoted
from ensembench.data.cells.text import Cells, tally
from ensembench.data.table import Finding
from ensembench.store.arrays import Array

KINDS = ("empty", "constant", "text", "identifier")
NAMED_ONE_BY_ONE = 10
FEWEST_IDENTIFIED_ROWS = 10
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|idx|nr)$|_key$|^id[\W_]|^(index|row|no\.|#|unnamed: \d+|column 1)$"
    r"|^(row|record|case|serial|order|invoice|ticket|account|customer|patient|sample)[\W_]?(id|no\.?|num|number)$)"
    r"|[a-z](Id|ID)$"
)


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name))


def near_unique_text(name: str, cells: Cells) -> Finding | None:
    text, counts = tally(cells)
    distinct, cell_count = pc.count_distinct(text).as_py(), counts.sum()
    if distinct < FEWEST_IDENTIFIED_ROWS or distinct <= cell_count * (0.5 if distinct > 50 else 0.85):
        return None
    return _left_out(
        name, "text", f"has {distinct:,} distinct texts in {cell_count:,} cells, too many to learn from"
    )


def uninformative(name: str, values: Array) -> Finding | None:
    """One value beside blanks is kept: whether the cell is filled can tell something."""
    known = len(values) - np.count_nonzero(np.isnan(values)) if values.dtype.kind == "f" else len(values)
    if known <= 1:
        return _left_out(name, "empty", "is empty but for one cell" if known else "is empty")
    if known == len(values) and values.min() == values.max():
        return _left_out(name, "constant", "is constant")
    return None


def identifier(name: str, values: Array, distinct_rows: int) -> Finding | None:
    """Whole numbers, nearly all distinct, that are named or spaced as a counter is and no measurement."""
    if (
        np.any(values[:100] % 1 > 0)
        or float(np.fmax.reduce(values)) - float(np.fmin.reduce(values)) < distinct_rows / 2
    ):
        return None
    known = values[~np.isnan(values)].astype(np.float64)
    distinct = np.unique(known)
    if len(distinct) < FEWEST_IDENTIFIED_ROWS or np.any(distinct % 1 > 0):
        return None
    is_named = is_named_as_identifier(name) and len(distinct) > distinct_rows / 2
    if is_named or (len(distinct) >= 0.95 * distinct_rows and _is_counter(known, distinct)):
        return _left_out(name, "identifier", "numbers the rows, and could give away how the file is sorted")
    return None


def _is_counter(values: Array, distinct: Array) -> bool:
    gaps = np.diff(distinct)
    if np.mean(gaps == gaps.min()) >= 0.8 or gaps.mean() <= 1.5:
        return True
    # A counter with rows removed still rises down the file. A sorted measurement thins out at its ends.
    steps = np.diff(values)
    if not (np.all(steps >= 0) or np.all(steps <= 0)):
        return False
    fifths = np.diff(np.quantile(distinct, np.linspace(0, 1, 6)))
    return bool(len(distinct) >= 50 and fifths.max() <= 1.6 * fifths.min())


def repeated_identifier(name: str, values: Array) -> Finding | None:
    if not is_named_as_identifier(name) or (distinct := len(np.unique(values))) < FEWEST_IDENTIFIED_ROWS:
        return None
    message = (
        f"Column {name!r} is named like an identifier, and its {distinct:,} values recur. It is used as a "
        "feature, so scores hold for new rows of the same ones. To score on new ones, name it in `group`."
    )
    return Finding(name, "possible_group", message, serious=True)


def _left_out(name: str, kind: str, reason: str) -> Finding:
    overrule = " `keep` overrules this." if kind in ("text", "identifier") else ""
    return Finding(name, kind, f"Column {name!r} {reason}, so it is left out.{overrule}")


def summarised(findings: list[Finding]) -> list[Finding]:
    """One finding in place of many empty or constant columns, such as an image's corners."""
    for kind in ("empty", "constant"):
        names = [finding.column for finding in findings if finding.kind == kind]
        if len(names) > NAMED_ONE_BY_ONE:
            message = f"{len(names):,} columns are {kind}, so they are left out: {quoted(names)}."
            findings = [finding for finding in findings if finding.kind != kind] + [
                Finding("", kind, message)
            ]
    return findings
