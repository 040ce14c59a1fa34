"""The columns that the settings name, and the values of those that steer splitting and scoring."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ensembench.config.table import TableSettings
from ensembench.config.wording import counted, quoted
from ensembench.data.cells.arrays import Cells, as_text, filled
from ensembench.data.cells.labels import Finder
from ensembench.data.columns import Column, examples, parse
from ensembench.data.download import Origin
from ensembench.data.reading import weka
from ensembench.data.reading.whole import RawTable
from ensembench.errors import SettingError, suggest
from ensembench.store.arrays import Array


@dataclass(frozen=True)
class Roles:
    """Names as the file spells them."""

    target: str
    group: str | None
    time: str | None
    weight: str | None
    fold: str | None
    drop: frozenset[str]
    keep: frozenset[str]
    categorical: frozenset[str]
    text: frozenset[str] | None
    """None where text is to be detected."""
    as_given: frozenset[str]
    """What the user named in `keep`, `categorical` or `text`. Its values are taken as they are."""

    def is_feature(self, name: str) -> bool:
        if name in (self.group, self.weight, self.fold):
            return name in self.keep
        return name != self.target and name not in self.drop


def find_roles(settings: TableSettings, origin: Origin, raw: RawTable) -> Roles:
    names = list(raw.columns)
    find = Finder(names).name

    def one(place: str, name: str) -> str:
        position = find(name.strip())
        if position is None:
            hint = " It was read as one column; `separator` may be needed." * (len(names) == 1)
            raise SettingError(
                place, f"there is no column {name!r} in {raw.path}. {suggest(name, names)}{hint}"
            )
        return names[position]

    def optional(place: str) -> str | None:
        return one(place, name) if (name := getattr(settings, place)) else None

    def several(place: str) -> frozenset[str]:
        return frozenset(one(place, name) for name in getattr(settings, place) or ())

    if (target := settings.target or origin.target) is None:
        raise SettingError("target", f"name the column to predict. {raw.path} has {quoted(names, 30)}.")
    keep, own_weights = several("keep"), {weka.WEIGHT}.intersection(names)
    roles = Roles(
        one("target", target),
        optional("group"),
        optional("time"),
        optional("weight") or next(iter(own_weights - several("drop")), None),
        optional("fold"),
        drop=several("drop") | (frozenset([*origin.ignored, *own_weights]) - keep - several("text")),
        keep=keep,
        categorical=several("categorical") | raw.categories,
        text=None if settings.text is None else several("text"),
        as_given=keep | several("categorical") | several("text"),
    )
    for place in ("group", "time", "weight", "fold"):
        if getattr(roles, place) == roles.target:
            raise SettingError(place, f"{roles.target!r} is the target, so it cannot be the {place} as well.")
    if roles.target in several("drop"):
        raise SettingError("drop", f"{roles.target!r} is the target, so it cannot be left out.")
    if roles.target in several("text"):
        raise SettingError("text", f"{roles.target!r} is the target, so it cannot be a feature as well.")
    for first, second in (("keep", "drop"), ("text", "drop"), ("text", "categorical")):
        if both := sorted(several(first) & several(second)):
            raise SettingError(first, f"{quoted(both)} cannot be in both `{first}` and `{second}`.")
    return roles


def group_keys(cells: Cells) -> Cells:
    """Joining two groups is safe and parting one is not, so case and the spelling of a number are ignored."""
    return pc.replace_substring_regex(pc.utf8_lower(as_text(cells)), r"^0*(\d+?)(\.0+)?$", r"\1")


def group_codes(keys: Cells) -> Array:
    """Codes in order of appearance. A row with a blank is a group of its own."""
    codes = keys.dictionary_encode().indices.fill_null(0).to_numpy()
    return pd.factorize(np.where(filled(keys), codes, -1 - np.arange(len(keys))))[0]


def time_values(column: Column, cells: Cells) -> Array:
    if column.kind == "category":
        raise SettingError(
            "time",
            f"column {column.name!r} holds neither dates nor numbers ({examples(cells, filled(cells))}), so "
            "it cannot order the rows. Write dates like 2024-01-31.",
        )
    values, unread = parse(column, cells)
    if unread.any():
        message = f"column {column.name!r} has cells with no {column.kind} ({examples(cells, unread)})."
        raise SettingError("time", f"{message} Mend or empty them.")
    return np.where(np.isfinite(values), values, np.nan).astype(np.float64)


def weight_values(column: Column, cells: Cells) -> Array:
    if column.kind != "number":
        raise SettingError("weight", f"column {column.name!r} does not hold numbers.")
    weights = parse(column, cells)[0].astype(np.float64)
    if (invalid := ~np.isfinite(weights) | (weights < 0)).any():
        raise SettingError(
            "weight",
            f"column {column.name!r} is blank, negative or no number in {counted(invalid.sum(), 'row')}, "
            f"first in data row {np.argmax(invalid) + 1:,}. Give each row a weight of 0 or more.",
        )
    return weights
