"""The training file's feature columns, each read as what it turns out to be, or left out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ensembench.config.wording import quoted
from ensembench.data import column_kinds
from ensembench.data.audit import identifiers
from ensembench.data.cells import dates, durations, labels
from ensembench.data.cells.arrays import Cells, is_string, tally
from ensembench.data.columns import Column, convert
from ensembench.data.roles import Roles
from ensembench.data.rows import UsableRows
from ensembench.data.table import Finding
from ensembench.store.arrays import Array

Parsed = dict[Column, Array]
KINDS_LEFT_OUT = ("empty", "constant", "unused_text", "identifier")
NAMED_ONE_BY_ONE = 10
_SUMMARIES = {
    "empty": "are empty, so they are left out",
    "constant": "are constant, so they are left out",
    "codes": "may hold codes, so they are used as numbers and as categories",
}


def parse_features(
    cells: dict[str, Cells],
    columns: Mapping[str, Column],
    roles: Roles,
    rows: UsableRows,
    findings: list[Finding],
) -> Parsed:
    """Takes the features out of `cells` one by one, so that the table is not held twice."""
    parsed: Parsed = {}
    for name in filter(roles.is_feature, columns):
        column: Column | None = columns[name]
        own = rows.of(cells.pop(name))
        if columns[name].kind in ("category", "text"):
            own = own.dictionary_encode()  # Once here, for all that follows.
            column = _labelled(columns[name], own, roles, findings)
        if column is None:
            continue
        values, found = convert(column, own, rows.numbers)
        findings += found
        if name not in roles.as_given and (finding := _uninformative(name, values)):
            findings.append(finding)
            continue
        if column.kind == "date":
            column = replace(column, parts=_varying_parts(pd.unique(values)))
        elif column.kind == "category" and not np.isnan(values).any():
            blanks = [code for code, level in enumerate(column.levels) if level in labels.PANDAS_BLANKS]
            column = replace(column, blank_level=blanks[0] if len(blanks) == 1 else None)
        if reading := _reading(column, own, values):
            findings.append(
                Finding(name, column.kind.replace("number", "unit"), f"Column {name!r} {reading}.")
            )
        parsed[column] = values
    return parsed


def _labelled(column: Column, cells: Cells, roles: Roles, findings: list[Finding]) -> Column | None:
    """A category or a text with its levels. None for an identifier."""
    name, is_given = column.name, column.name in roles.as_given
    may_be_text = (
        column.kind == "category" and name not in roles.categorical and not identifiers.is_named(name)
    )
    has_words = may_be_text and column_kinds.is_text(cells)
    if column.kind == "text" or (has_words and roles.text is None):
        return replace(column, kind="text").with_texts(cells)
    if not is_given and (reason := identifiers.near_unique(cells)):
        message = f"Column {name!r} holds text, and is left out since `text` does not name it."
        findings.append(
            Finding(name, "unused_text", message) if has_words else identifiers.left_out(name, reason)
        )
        return None
    column = replace(column, levels=labels.levels(cells, labels.exact_key if is_given else labels.word_key))
    spellings = sorted(set(map(labels.exact_key, tally(cells)[0].to_pylist())))
    if len(spellings) > len(column.levels):
        merged = "; ".join(map(quoted, labels.alike(spellings, labels.word_key)[:5]))
        message = (
            f"In column {name!r}, words that differ only by case or a full stop count as one ({merged}). "
            "`keep` holds them apart."
        )
        findings.append(Finding(name, "category_case", message))
    return column


def _uninformative(name: str, values: Array) -> Finding | None:
    """One value beside blanks is kept: whether the cell is filled can tell something."""
    known = len(values) - np.count_nonzero(np.isnan(values)) if values.dtype.kind == "f" else len(values)
    if known <= 1:
        return Finding(
            name, "empty", f"Column {name!r} is empty{' but for one cell' * known}, so it is left out."
        )
    if known == len(values) and values.min() == values.max():
        return Finding(name, "constant", f"Column {name!r} is constant, so it is left out.")
    return None


def _varying_parts(seconds: Array) -> tuple[str, ...]:
    parts = {part: dates.part(seconds, part) for part in dates.PARTS}
    varying = tuple(part for part, own in parts.items() if np.fmin.reduce(own) < np.fmax.reduce(own))
    return varying or tuple(parts)[:1]


def _reading(column: Column, cells: Cells, values: Array) -> str:
    """How the column was read, where that is not plain."""
    if column.kind == "text":
        return "holds text, and its words are used"
    if column.kind == "date":
        reading = f"holds dates, which give the features: {', '.join(column.parts)}"
        if is_string(cells) and dates.has_short_year(cells.unique()).any():
            years = dates.years_of(values)
            reading += f". Its two-digit years are read as {years.min()} to {years.max()}"
        return reading
    if column.points_above is not None:
        return "holds percentages, which are read as fractions: 80% is 0.8"
    if column.unit == durations.SECONDS:
        return "holds durations, which are read as seconds"
    return f"is read as numbers, in units of {column.unit!r}" if column.unit else ""


def with_codes(parsed: Parsed, roles: Roles, findings: list[Finding]) -> Parsed:
    """Whole numbers named as codes become categories. Those that only behave so are used in both ways."""
    coded: Parsed = {}
    for column, values in parsed.items():
        name = column.name
        is_named = column_kinds.is_named_as_code(name) or identifiers.is_named(name)
        is_plain = column.kind == "number" and not column.unit and name not in (*roles.keep, roles.time)
        is_code = is_plain and (
            column_kinds.are_whole(values) if is_named else column_kinds.may_be_codes(name, values)
        )
        if is_code and len(pd.unique(values)) > 2:
            column = _with_levels(column, values)
            if is_named and len(column.levels) <= len(values) / 2:
                column, values = Column(name, "category", column.levels), column.expand(values)[1]
                message = f"Column {name!r} holds codes, so it is a category. `keep` makes it a number."
                findings.append(Finding(name, "named_codes", message))
            else:
                message = f"Column {name!r} may hold codes, so it is used as a number and as a category."
                findings.append(Finding(name, "codes", message))
        coded[column] = values
    return coded


def _with_levels(column: Column, values: Array) -> Column:
    distinct = np.unique(values[~np.isnan(values)].astype(np.float64))
    return replace(column, levels=tuple(f"{value:.0f}" for value in distinct))


def summarised(findings: list[Finding]) -> list[Finding]:
    """One finding in place of many of a kind, such as for an image's constant corners."""
    for kind, what in _SUMMARIES.items():
        names = [finding.column for finding in findings if finding.kind == kind]
        if len(names) > NAMED_ONE_BY_ONE:
            findings = [finding for finding in findings if finding.kind != kind]
            findings.append(Finding("", kind, f"{len(names):,} columns {what}: {quoted(names)}."))
    return findings
