"""From the training file's cells to an audited table: everything that is learnt is learnt here."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ensembench.config.table import TableSettings
from ensembench.config.wording import counted, quoted
from ensembench.data.audit import copies, leaks, useless
from ensembench.data.cells import dates, labels, spelling
from ensembench.data.cells.spelling import Spelling
from ensembench.data.cells.text import Cells, filled, tally
from ensembench.data.columns import Column, convert, described
from ensembench.data.download import Origin
from ensembench.data.reading.whole import RawTable
from ensembench.data.roles import Roles, group_codes
from ensembench.data.rows import UsableRows, usable_rows
from ensembench.data.table import Finding
from ensembench.data.target import check_target, learn_target, without_empty_classes
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

Parsed = dict[Column, Array]


@dataclass(frozen=True)
class Training:
    columns: tuple[Column, ...]
    features: list[Array]
    rows: UsableRows
    groups: Array | None
    steering: dict[str, Column]
    """The target, time and weight columns."""
    findings: list[Finding]


def learn(raw: RawTable, roles: Roles, settings: TableSettings, origin: Origin) -> Training:
    """Takes the columns out of `raw` as it goes."""
    columns = _described(raw, roles, settings)
    task = settings.task or (origin.task if roles.target == origin.target else None)
    target, stated_task = learn_target(columns[roles.target], raw.columns[roles.target], task)
    rows = usable_rows(target, roles, columns, raw.columns, settings.min_class_rows)
    values, target = without_empty_classes(target, rows.values)
    rows = replace(rows, target=target, values=values)
    findings = [stated_task, *raw.findings, *rows.findings, *check_target(target, values)]
    if ignored := sorted(roles.drop.intersection(origin.ignored, raw.columns)):
        message = f"Left out {quoted(ignored)}, which the source marks as no features. `keep` overrules this."
        findings.append(Finding(ignored[0], "identifier", message))

    parsed: Parsed = {}
    for name in filter(roles.is_feature, columns):
        parsed |= _feature(columns[name], rows.of(raw.columns.pop(name)), name in roles.as_given, findings)
    hashes = copies.fingerprints(parsed.values(), len(values))
    distinct_rows = len(pd.unique(copies.with_column(hashes, values)))
    if _remove_identifiers(parsed, roles, distinct_rows, findings):
        hashes = copies.fingerprints(parsed.values(), len(values))
    if not parsed:
        reasons = " ".join(f.message for f in useless.summarised(findings) if f.kind in useless.KINDS)
        raise SettingError("source", f"no usable feature is left beside the target. {reasons}".strip())
    copy_codes = _copies(list(parsed.values()), hashes, rows)
    if not origin.generated:  # A generator's features are known to come before its target.
        findings += _leaks(parsed, rows, copy_codes, roles)
    groups = _groups(rows, roles, copy_codes, findings)
    features = [feature for column, own in parsed.items() for feature in column.expand(own)]
    if roles.time is not None:
        message = (
            f"Models learn only from rows that are earlier, by {roles.time!r}, than those they are judged on."
        )
        findings.append(Finding(roles.time, "time", message))
    steering = {name: columns[name] for name in (roles.time, roles.weight) if name is not None}
    steering[roles.target] = target.column
    return Training(tuple(parsed), features, rows, groups, steering, useless.summarised(findings))


def _described(raw: RawTable, roles: Roles, settings: TableSettings) -> dict[str, Column]:
    """Each needed column's kind and spelling."""
    measures = {roles.time, roles.weight, roles.target if settings.task == "regression" else None}
    columns = {}
    for name, cells in raw.columns.items():
        if roles.is_feature(name) or name in measures or name == roles.target:
            if name in roles.categorical and name not in measures:
                columns[name] = Column(name, "category")
            else:
                columns[name] = described(name, cells, may_be_date=name != roles.target)
    votes = {name: spelling.votes(raw.columns[name], own.kind, own.unit) for name, own in columns.items()}
    in_file = raw.spelling.otherwise(spelling.shown_by(np.sum(list(votes.values()), axis=0)))
    in_file = in_file.otherwise(spelling.customary(raw.separator))
    stated = Spelling(settings.decimal, settings.day_first)
    return {
        name: replace(column, spelling=stated.otherwise(spelling.shown_by(votes[name])).otherwise(in_file))
        for name, column in columns.items()
    }


def _feature(column: Column, cells: Cells, is_kept: bool, findings: list[Finding]) -> Parsed:
    """The column with its values, or nothing where it is of no use."""
    if column.kind == "category":
        cells = cells.dictionary_encode()  # Once here, for all that follows.
        if not is_kept and (finding := useless.near_unique_text(column.name, cells)):
            findings.append(finding)
            return {}
        column = replace(
            column, levels=labels.levels(cells, labels.exact_key if is_kept else labels.word_key)
        )
        if not is_kept:
            findings += _merged_spellings(column, cells)
    values, found = convert(column, cells)
    findings += found
    if not is_kept and (finding := useless.uninformative(column.name, values)):
        findings.append(finding)
        return {}
    if column.kind == "date":
        distinct = pd.unique(values)
        varying = [part for part in dates.PARTS if _varies(dates.part(distinct, part))]
        column = replace(column, parts=tuple(varying or list(dates.PARTS)[:1]))
        message = f"Column {column.name!r} holds dates, which give the features: {', '.join(column.parts)}."
        findings.append(Finding(column.name, "date", message))
    elif column.unit:
        message = f"Column {column.name!r} is read as numbers, in units of {column.unit!r}."
        findings.append(Finding(column.name, "unit", message))
    return {column: values}


def _varies(values: Array) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _merged_spellings(column: Column, cells: Cells) -> list[Finding]:
    spellings = sorted(set(map(labels.exact_key, tally(cells)[0].to_pylist())))
    if len(spellings) == len(column.levels):
        return []
    merged = "; ".join(map(quoted, labels.alike(spellings, labels.word_key)[:5]))
    message = (
        f"In column {column.name!r}, words that differ only by case or a full stop count as one ({merged}). "
        "`keep` holds them apart."
    )
    return [Finding(column.name, "category_case", message)]


def _remove_identifiers(parsed: Parsed, roles: Roles, distinct_rows: int, findings: list[Finding]) -> bool:
    before = len(parsed)
    for column, values in list(parsed.items()):
        if column.name in roles.keep or column.name in (roles.time, roles.group) or column.kind == "date":
            continue
        if column.kind == "number" and (finding := useless.identifier(column.name, values, distinct_rows)):
            findings.append(finding)
            del parsed[column]
        elif roles.group is None and (finding := useless.repeated_identifier(column.name, values)):
            findings.append(finding)
    return len(parsed) < before


def _copies(features: list[Array], hashes: Array, rows: UsableRows) -> Array | None:
    """Rows go together by their features, whatever their labels.

    Were only equal labels kept together, a test row's twins in training would be the ones with another
    label. Models that memorise would then do worse than chance, and a stack would learn to invert them.
    """
    codes = copies.copy_codes(features, hashes)
    if rows.target.task == "classification":
        return codes
    # Where features repeat by nature, an equal measured target still gives a copy away.
    whole_rows = copies.with_column(hashes, rows.values)
    return copies.joined(codes, copies.copy_codes([rows.values, *features], whole_rows))


def _leaks(parsed: Parsed, rows: UsableRows, copy_codes: Array | None, roles: Roles) -> list[Finding]:
    distinct = (
        np.arange(len(rows.values)) if copy_codes is None else np.unique(copy_codes, return_index=True)[1]
    )
    probe = leaks.make_probe(rows.target, rows.values, distinct)
    checked = (
        leaks.check_column(probe, column, values, may_stop=column.name not in roles.keep)
        for column, values in parsed.items()
    )
    findings = [finding for finding in checked if finding]
    return findings or leaks.check_sums(probe, parsed)


def _groups(
    rows: UsableRows, roles: Roles, copy_codes: Array | None, findings: list[Finding]
) -> Array | None:
    if copy_codes is not None:
        repeats = len(copy_codes) - copy_codes.max() - 1
        message = (
            f"Found {counted(repeats, 'repeated row')}. Copies of a row stay on one side of every split, "
            "so that no model is tested on a row that it has seen."
        )
        findings.append(Finding("", "duplicates", message, serious=bool(repeats > len(copy_codes) / 10)))
    if roles.group is None or rows.group_keys is None:
        return copy_codes
    codes = group_codes(rows.group_keys)
    count = counted(codes.max() + 1, "group")
    message = f"Rows that share {roles.group!r} stay on one side of every split: {count}."
    if blank := np.sum(~filled(rows.group_keys)):
        message += f" It is blank in {counted(blank, 'row')}, each of which is a group of its own."
    findings.append(Finding(roles.group, "group", message))
    return copies.joined(codes, copy_codes)
