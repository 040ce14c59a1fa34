"""Columns that say whose a row is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from ensembench.data.audit import copies
from ensembench.data.cells.arrays import Cells, is_number, tally
from ensembench.data.column_kinds import are_whole, kind_of
from ensembench.data.roles import Roles, group_codes, group_keys
from ensembench.data.table import Finding
from ensembench.store.arrays import Array

RECURRING_SHARE = 0.1
FEWEST_IDENTIFIED_ROWS = 10
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|idx|nr)$|_key$|^id[\W_]|^(index|row|no\.|#|unnamed: \d+|column 1)$"
    r"|^(row|record|case|serial|order|invoice|ticket|account|customer|patient|sample)[\W_]?(id|no\.?|num|number)$)"
    r"|[a-z](Id|ID)$"
)
_PERSON_NAME = re.compile(
    r"(?i)^((patient|customer|client|user|subject|participant|person|student|employee|player|speaker|household)"
    r"([\W_]?(name|no\.?|num|number|nbr))?|(full[\W_]?)?name)$"
)


@dataclass(frozen=True)
class Recurring:
    name: str
    codes: Array
    """From 0, and joined with the copies of a row."""


def is_named(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name))


def identifies(name: str, cells: Cells, roles: Roles) -> bool:
    """By its name and its many values, whether it is used as a feature or not."""
    if name in (roles.target, roles.weight, roles.time, roles.fold):
        return False
    if not is_named(name) and not _PERSON_NAME.search(name):
        return False
    if is_number(cells) and not are_whole(cells.to_numpy(zero_copy_only=False)):
        return False
    return kind_of(cells)[0] != "date" and len(cells.unique()) >= FEWEST_IDENTIFIED_ROWS


def left_out(name: str, reason: str) -> Finding:
    return Finding(name, "identifier", f"Column {name!r} {reason}, so it is left out. `keep` overrules this.")


def near_unique(cells: Cells) -> str | None:
    """Why labels are too many to learn from, if they are."""
    text, counts = tally(cells)
    distinct, cell_count = pc.count_distinct(text).as_py(), counts.sum()
    if distinct < FEWEST_IDENTIFIED_ROWS or distinct <= cell_count * (0.5 if distinct > 50 else 0.85):
        return None
    # A long tail of rare labels does not make the frequent ones useless.
    if counts[counts >= 5].sum() > cell_count / 4:
        return None
    return f"has {distinct:,} distinct values in {cell_count:,} cells, too many to learn from"


def numbers_the_rows(name: str, values: Array, distinct_rows: int) -> bool:
    """Whole numbers, nearly all distinct, that are named or spaced as a counter is and no measurement."""
    if not are_whole(values):
        return False
    if float(np.fmax.reduce(values)) - float(np.fmin.reduce(values)) < distinct_rows / 2:
        return False
    known = values[~np.isnan(values)].astype(np.float64)
    distinct = np.unique(known)
    if len(distinct) < FEWEST_IDENTIFIED_ROWS:
        return False
    if is_named(name) and len(distinct) > distinct_rows / 2:
        return True
    return len(distinct) >= 0.95 * distinct_rows and _is_counter(known, distinct)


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


def recurring(
    columns: Mapping[str, Cells], groups: Array | None, findings: list[Finding]
) -> Recurring | None:
    """Of the identifiers that recur in rows that are no copies, the one with the most values."""
    found = []
    for name, cells in columns.items():
        if len(cells.unique()) > (1 - RECURRING_SHARE) * len(cells):
            continue
        own = group_codes(group_keys(cells))
        codes = own if groups is None else copies.joined(own, groups)
        if codes is not None and codes.max() < (1 - RECURRING_SHARE) * (
            len(own) if groups is None else groups.max()
        ):
            found.append((own.max() + 1, Recurring(name, codes)))
    if not found:
        return None
    count, finest = max(found, key=lambda own: own[0])
    message = (
        f"Column {finest.name!r} is named like an identifier, and its {count:,} values recur, so the "
        "leaderboard holds for new rows of the same ones. To rank on unseen ones, name it in `group`."
    )
    findings.append(Finding(finest.name, "possible_group", message, serious=True))
    return finest
