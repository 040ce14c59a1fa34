"""From the training file's cells to an audited table: everything that is learnt is learnt here."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ensembench.config.table import TableSettings
from ensembench.config.wording import counted, quoted
from ensembench.data import column_kinds, published
from ensembench.data.audit import copies, identifiers, leaks, time_order
from ensembench.data.audit.identifiers import Recurring
from ensembench.data.cells import spelling
from ensembench.data.cells.arrays import filled, is_string
from ensembench.data.cells.spelling import Spelling
from ensembench.data.columns import Column, parse
from ensembench.data.download import Origin
from ensembench.data.feature_columns import KINDS_LEFT_OUT, Parsed, parse_features, summarised, with_codes
from ensembench.data.reading.whole import RawTable
from ensembench.data.roles import Roles, group_codes
from ensembench.data.rows import UsableRows, usable_rows
from ensembench.data.table import Finding, PublishedSplit
from ensembench.data.target import check_target, learn_target, without_empty_classes
from ensembench.errors import SettingError
from ensembench.store.arrays import Array


@dataclass(frozen=True)
class Training:
    columns: tuple[Column, ...]
    features: list[Array]
    rows: UsableRows
    groups: Array | None
    role_columns: dict[str, Column]
    """The target, time and weight columns."""
    time_name: str | None
    identifiers: tuple[str, ...]
    recurring: Recurring | None
    published_splits: tuple[PublishedSplit, ...]
    findings: list[Finding]


def learn(raw: RawTable, roles: Roles, settings: TableSettings, origin: Origin, has_test: bool) -> Training:
    """Takes the columns out of `raw` as it goes."""
    names, columns = list(raw.columns), _described(raw, roles, settings)
    task = settings.task or (origin.task if roles.target == origin.target else None)
    target, stated_task = learn_target(columns[roles.target], raw.columns[roles.target], task)
    rows = usable_rows(target, roles, columns, raw.columns, raw.rows, settings.min_class_rows)
    values, target = without_empty_classes(target, rows.values)
    rows = replace(rows, target=target, values=values)
    findings = [stated_task, *raw.findings, *rows.findings, *check_target(target, values)]
    if ignored := sorted(roles.drop.intersection(origin.ignored, raw.columns)):
        message = f"Left out {quoted(ignored)}, which the source marks as no features. `keep` overrules this."
        findings.append(Finding(ignored[0], "ignored", message))
    splits = _published(raw, roles, origin, rows, has_test)
    named_ids = {
        name: rows.of(raw.columns[name])
        for name in names
        if identifiers.identifies(name, raw.columns[name], roles)
    }

    parsed = parse_features(raw.columns, columns, roles, rows, findings)
    hashes = _without_counters(parsed, roles, values, findings)
    if not parsed:
        reasons = " ".join(own.message for own in summarised(findings) if own.kind in KINDS_LEFT_OUT)
        raise SettingError("source", f"no usable feature is left beside the target. {reasons}".strip())
    parsed = with_codes(parsed, roles, findings)
    copy_codes = _copies(parsed, hashes, rows)
    if not origin.generated:  # A generator's features are known to come before its target.
        findings += _leaks(parsed, rows, copy_codes, roles)
    groups = _groups(rows, roles, copy_codes, splits, findings)
    recurring = None if roles.group else identifiers.recurring(named_ids, groups, findings)

    time_name = roles.time
    if time_name is not None:
        message = (
            f"Models learn only from rows that are earlier, by {time_name!r}, than those they are judged on."
        )
        findings.append(Finding(time_name, "time", message))
    elif settings.time is None and not has_test and not splits:
        time_name, times = _time_found(raw, parsed, rows, roles, findings)
        rows = replace(rows, times=times)
    found = {own.column for own in findings if own.kind == "identifier"} | {roles.group, *named_ids}
    return Training(
        tuple(parsed),
        [feature for column, own in parsed.items() for feature in column.expand(own)],
        rows,
        groups,
        {name: columns[name] for name in (roles.time, roles.weight) if name} | {roles.target: target.column},
        time_name,
        tuple(name for name in names if name in found),
        recurring,
        splits,
        summarised(findings),
    )


def _described(raw: RawTable, roles: Roles, settings: TableSettings) -> dict[str, Column]:
    """Each needed column's kind and spelling."""
    measures = {roles.time, roles.weight, roles.target if settings.task == "regression" else None}
    columns = {}
    for name, cells in raw.columns.items():
        is_target = name == roles.target
        is_declared_text = name in raw.types and is_string(cells) and not is_target
        if name in measures:
            columns[name] = column_kinds.described(name, cells, may_be_date=not is_target)
        elif not roles.is_feature(name) and not is_target:
            continue
        elif name in (roles.text or ()):
            columns[name] = Column(name, "text")
        elif name in roles.categorical or column_kinds.is_spelt_as_codes(cells, is_declared_text):
            columns[name] = Column(name, "category")
        else:
            columns[name] = column_kinds.described(name, cells, may_be_date=not is_target)
    votes = {name: spelling.votes(raw.columns[name], own.kind, own.unit) for name, own in columns.items()}
    in_file = raw.spelling.otherwise(spelling.shown_by(np.sum(list(votes.values()), axis=0)))
    in_file = in_file.otherwise(spelling.customary(raw.separator))
    stated = Spelling(settings.decimal, settings.day_first)
    for name, column in columns.items():
        own = stated.otherwise(spelling.shown_by(votes[name])).otherwise(in_file)
        columns[name] = column_kinds.with_conventions(replace(column, spelling=own), raw.columns[name])
    return columns


def _published(
    raw: RawTable, roles: Roles, origin: Origin, rows: UsableRows, has_test: bool
) -> tuple[PublishedSplit, ...]:
    if roles.fold is None:
        return (
            ()
            if has_test or not origin.splits
            else published.among_used(origin.splits, rows.numbers, len(raw.rows))
        )
    if has_test:
        raise SettingError("fold", "there is a fixed test set too, so leave out one of the two.")
    return published.from_column(roles.fold, rows.of(raw.columns[roles.fold]))


def _without_counters(parsed: Parsed, roles: Roles, target: Array, findings: list[Finding]) -> Array:
    """Take out the columns that number the rows. Returns a hash of each row's remaining features."""
    hashes = copies.row_keys(list(parsed.values()), len(target))
    distinct_rows = len(pd.unique(copies.with_target(hashes, target)))
    counters = [
        column
        for column, values in parsed.items()
        if column.kind == "number" and not column.unit and column.name not in (*roles.keep, roles.time)
        if identifiers.numbers_the_rows(column.name, values, distinct_rows)
    ]
    for column in counters:
        del parsed[column]
        reason = "numbers the rows, and could give away how the file is sorted"
        findings.append(identifiers.left_out(column.name, reason))
    return copies.row_keys(list(parsed.values()), len(target)) if counters else hashes


def _copies(parsed: Parsed, hashes: Array, rows: UsableRows) -> Array | None:
    """Rows go together by their features, whatever their labels.

    Were only equal labels kept together, a test row's twins in training would be the ones with another
    label. Models that memorise would then do worse than chance, and a stack would learn to invert them.
    """
    features, are_prose = list(parsed.values()), [copies.is_prose(column) for column in parsed]
    codes = copies.copy_codes(features, are_prose, hashes)
    if rows.target.task == "classification":
        return codes
    # Where features repeat by nature, an equal measured target still gives a copy away.
    whole_rows = copies.with_target(hashes, rows.values)
    return copies.joined(codes, copies.copy_codes([rows.values, *features], [False, *are_prose], whole_rows))


def _leaks(parsed: Parsed, rows: UsableRows, copy_codes: Array | None, roles: Roles) -> list[Finding]:
    distinct = (
        np.arange(len(rows.values)) if copy_codes is None else np.unique(copy_codes, return_index=True)[1]
    )
    sample = leaks.draw_sample(rows.target, rows.values, distinct)
    checked = (
        leaks.check_column(sample, column, values, may_stop=column.name not in roles.keep)
        for column, values in parsed.items()
    )
    findings = [finding for finding in checked if finding]
    return findings or leaks.check_sums(sample, parsed)


def _groups(
    rows: UsableRows,
    roles: Roles,
    copy_codes: Array | None,
    splits: tuple[PublishedSplit, ...],
    findings: list[Finding],
) -> Array | None:
    codes = None if rows.group_keys is None else group_codes(rows.group_keys)
    if splits:
        message = f"Followed the published splits exactly: {counted(len(splits), 'test set')}."
        findings.append(Finding(roles.fold or "", "published_splits", message))
        findings += published.crossings(splits, copy_codes, "a copy")
        findings += published.crossings(splits, codes, f"the same {roles.group!r}")
        return copies.joined(codes, copy_codes)
    if copy_codes is not None:
        repeats = len(copy_codes) - copy_codes.max() - 1
        message = (
            f"Found {counted(repeats, 'repeated row')}. Copies of a row stay on one side of every split, "
            "so that no model is tested on a row that it has seen."
        )
        findings.append(Finding("", "duplicates", message, serious=bool(repeats > len(copy_codes) / 10)))
    if roles.group is not None and codes is not None:
        count = counted(codes.max() + 1, "group")
        message = f"Rows that share {roles.group!r} stay on one side of every split: {count}."
        if blank := np.sum(~filled(rows.group_keys)):
            message += f" It is blank in {counted(blank, 'row')}, each of which is a group of its own."
        findings.append(Finding(roles.group, "group", message))
    return copies.joined(codes, copy_codes)


def _time_found(
    raw: RawTable,
    parsed: Parsed,
    rows: UsableRows,
    roles: Roles,
    findings: list[Finding],
) -> tuple[str | None, Array | None]:
    """The name and values of a date column to split by. One that is dropped still orders the rows."""
    dated = {column.name: values for column, values in parsed.items() if column.kind == "date"}
    for name in sorted(roles.drop.intersection(raw.columns)):
        if (column := column_kinds.described(name, raw.columns[name])).kind == "date":
            shown = spelling.shown_by(spelling.votes(raw.columns[name], "date"))
            column = replace(column, spelling=shown.otherwise(Spelling(".", day_first=True)))
            dated[name] = parse(column, rows.of(raw.columns[name]))[0]
    for name, seconds in dated.items():
        times = time_order.ordering_times(name, seconds)
        if times is None or not time_order.depend_on_neighbours(times, rows.values, rows.target.task, parsed):
            continue
        message = f"The rows are in order of {name!r} and depend on their neighbours, so "
        if roles.group is not None:
            message += f"scores hold for other groups in the same period. For later rows, set `time: {name}`."
            findings.append(Finding(name, "possible_time", message, serious=True))
            break
        message += (
            "models learn only from rows earlier than those they are judged on. `time: false` shuffles."
        )
        findings.append(Finding(name, "time", message, serious=True))
        return name, times
    return None, None
