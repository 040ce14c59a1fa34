"""A fixed test file, read by what was learnt from the training file and compared with it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.config.wording import counted, quoted
from ensembench.data.audit import copies
from ensembench.data.cells.arrays import flags
from ensembench.data.cells.labels import match_names
from ensembench.data.columns import Column
from ensembench.data.new_rows import respelt
from ensembench.data.reading import weka
from ensembench.data.reading.formats import faults_of
from ensembench.data.reading.whole import RawTable
from ensembench.data.roles import Roles, group_codes, time_values
from ensembench.data.rows import UsableRows, usable_rows
from ensembench.data.schema import converted, find_columns
from ensembench.data.table import Finding
from ensembench.data.training import Training
from ensembench.errors import UserError
from ensembench.store.arrays import Array


@dataclass(frozen=True)
class FixedTest:
    columns: list[Column]
    """The training file's, with this file's texts after their own."""
    features: list[Array]
    rows: UsableRows
    groups: Array
    """Codes from 0, among the test rows alone."""
    repeats_training: Array | None
    findings: list[Finding]


def read_test(raw: RawTable, training: Training, roles: Roles, training_separator: str | None) -> FixedTest:
    if roles.weight == weka.WEIGHT:  # A row of an ARFF file that gives no weight has a weight of 1.
        raw.columns.setdefault(weka.WEIGHT, pa.repeat(1.0, len(raw.rows)))
    present, all_cells = list(raw.columns), list(raw.columns.values())
    # The group and the time only steer splits, so a test file can do without them.
    optional = match_names(filter(None, (roles.group, roles.time)), present)
    roles = replace(
        roles,
        group=roles.group if roles.group in optional else None,
        time=roles.time if roles.time in optional else None,
    )
    role_columns = tuple(
        column
        for name, column in training.role_columns.items()
        if name in (roles.target, roles.weight, roles.time)
    )
    with faults_of(raw.path):
        positions = find_columns(role_columns + training.columns, present) | optional
        cells = {name: all_cells[position] for name, position in positions.items()}
        columns = respelt(
            role_columns + training.columns, [cells], raw.separator, training_separator, raw.spelling
        )
        by_name = {column.name: column for column in columns[: len(role_columns)]}
        target = replace(training.rows.target, column=by_name[roles.target])
        # A test row without a time can still be scored.
        rows = usable_rows(target, replace(roles, time=None), by_name, cells, raw.rows, None)
        if roles.time is not None:
            rows = replace(rows, times=time_values(by_name[roles.time], rows.of(cells[roles.time])))
        if not len(rows.values):
            raise UserError(f"no row has a value of {roles.target!r} to be scored against.")
        columns, features, findings = converted(
            columns[len(role_columns) :], {name: rows.of(own) for name, own in cells.items()}, rows.numbers
        )
        findings = [*raw.findings, *rows.findings, *findings, *_new_labels(training.rows, rows)]
    findings = [replace(finding, message=f"In the test file: {finding.message}") for finding in findings]
    repeats = _repeats_training(training, features)
    groups = np.arange(len(rows.values)) if rows.group_keys is None else group_codes(rows.group_keys)
    return FixedTest(
        columns, features, rows, groups, repeats, findings + _overlaps(training.rows, rows, roles, repeats)
    )


def _new_labels(training: UsableRows, test: UsableRows) -> list[Finding]:
    name, known = test.target.column.name, training.target.classes
    added = test.target.classes[len(known) :]
    if not added:
        return []
    affected = np.sum(test.values >= len(known))
    if affected == len(test.values):
        raise UserError(
            f"its labels of {name!r} ({quoted(added)}) are all unlike the training rows' ({quoted(known)}). "
            "Spell them alike."
        )
    message = (
        f"Column {name!r} has labels that no training row has ({quoted(added)}), so every model gets "
        f"{counted(affected, 'row')} wrong."
    )
    return [Finding(name, "unseen_class", message, serious=True)]


def _repeats_training(training: Training, features: list[Array]) -> Array | None:
    """Judged by features alone, so that the answer does not depend on the test labels."""
    rows, test_rows = np.arange(len(training.rows.values)), np.arange(len(features[0]))
    partial = pd.Index(copies.row_hashes(copies.few_columns(training.features), rows))
    rows = rows[partial.isin(copies.row_hashes(copies.few_columns(features), test_rows))]
    pattern, distinct = pd.factorize(copies.row_hashes(training.features, rows))
    match = pd.Index(distinct).get_indexer(copies.row_hashes(features, test_rows))
    repeats = match >= 0
    if repeats.any():
        example = rows[np.unique(pattern, return_index=True)[1]]
        found = match[repeats]
        are_prose = [copies.is_prose(column) for column in training.columns for _ in column.features()]
        repeats[repeats] = copies.beyond_chance(
            training.features, are_prose, example[found], np.bincount(pattern)[found]
        )
    return repeats if repeats.any() else None


def _overlaps(training: UsableRows, test: UsableRows, roles: Roles, repeats: Array | None) -> list[Finding]:
    overlaps = []
    if repeats is not None:
        overlaps.append(("", "test_overlap", repeats, "repeat a training row"))
    if roles.group and test.group_keys is not None and training.group_keys is not None:
        shared = flags(pc.is_in(test.group_keys, training.group_keys.drop_null()))
        overlaps.append(
            (roles.group, "group_overlap", shared, f"share their {roles.group!r} with training rows")
        )
    if roles.time and test.times is not None and training.times is not None:
        early = test.times <= training.times.max()
        overlaps.append((roles.time, "time_overlap", early, "are no later than the last training row"))
    return [
        Finding(
            column,
            kind,
            f"Of the {len(rows):,} test rows, {rows.sum():,} {what}, which can flatter the scores. "
            "The test file is used as it is.",
            serious=True,
        )
        for column, kind, rows, what in overlaps
        if rows.any()
    ]
