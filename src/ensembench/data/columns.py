"""One of the user's columns: how its cells become numbers, in training and ever after."""

import math
import re
import unicodedata
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.config.wording import counted, first_few, quoted
from ensembench.data.cells import dates, durations, labels, numbers
from ensembench.data.cells.arrays import (
    Cells,
    as_text,
    by_distinct,
    filled,
    folded,
    is_number,
    is_string,
    seconds_of,
    tally,
)
from ensembench.data.cells.spelling import Spelling
from ensembench.data.table import UNSEEN, Feature, Finding
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

Kind = Literal["number", "date", "category", "text"]
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-[0-3]\d([ T]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)?)?")


@dataclass(frozen=True)
class Column:
    """The defaults read cells as format 1 did, since its files have only the first six fields."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    """Labels in the order of their codes. Whole numbers that may be codes have them too."""
    unit: str = ""
    """What follows each number, as in 12 kg."""
    parts: tuple[str, ...] = ()
    """The features that a date gives."""
    spelling: Spelling = Spelling()  # noqa: RUF009  It is frozen.
    holds_fractions: bool | None = None
    """Whether 80% is 0.8, and not 80. None in format 1, which always read 80."""
    points_above: float | None = None
    """Where training had percent signs: a bare number above this can only be a percentage without one."""
    minutes_first: bool = False
    """Whether 24:35 is minutes and seconds."""
    zone: str | None = "UTC"
    """The zone of a time that names none. None where training had no zones, so that only clocks compare."""
    last_year: int = dates.POSIX_LAST_YEAR
    """The latest year that two digits stand for."""
    blank_level: int | None = None
    """Where training had no blank: the one level, such as None, that pandas would have made blank."""

    def features(self) -> list[Feature]:
        if self.kind == "date":
            return [Feature(f"{self.name} ({part})", self.name) for part in self.parts]
        if self.kind != "number":
            return [Feature(self.name, self.name, self.levels, self.kind == "text")]
        as_category = [Feature(f"{self.name} (category)", self.name, self.levels)] if self.levels else []
        return [Feature(self.name, self.name), *as_category]

    def expand(self, values: Array) -> list[Array]:
        """The values of each feature."""
        if self.kind == "date":
            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            return [dates.part(distinct, part)[codes] for part in self.parts]
        if self.kind != "number" or not self.levels:
            return [values]
        codes = np.searchsorted(self._level_values[:-1], values)
        is_seen = self._level_values[codes] == values
        return [values, np.where(np.isnan(values), np.nan, np.where(is_seen, codes, UNSEEN))]

    def with_texts(self, cells: Cells) -> "Column":
        """A text column whose levels hold these cells too."""
        if self.kind != "text":
            return self
        added = set(map(_tidied, tally(cells)[0].to_pylist())).difference(self.levels)
        return replace(self, levels=(*self.levels, *sorted(added)))

    def quickly(self, value: Any) -> tuple["Column", list[float]] | None:
        """What `with_texts`, `convert` and `expand` give for one plain Python value. None for any other."""
        if isinstance(value, np.number | np.bool_) and not isinstance(value, np.timedelta64):
            value = value.item()
        if isinstance(value, str) and (known := self.remembered.get(value)):
            return self, list(known)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            has_finding = self.blank_level is not None
            return None if has_finding else (self, [math.nan] * len(self.features()))
        if self.kind == "text":
            text = _tidied(value) if isinstance(value, str) else ""
            return (replace(self, levels=(text,)), [0]) if text else None
        if self.kind == "category":
            is_label = isinstance(value, str | int) and value != ""
            code = self.finder.label(str(value), type(value) is int) if is_label else None
            return None if code is None else (self, [code])
        if self.kind == "date":
            seconds = self._plain_seconds(value)
            if seconds is None:
                return None
            return self, [float(dates.PARTS[part](np.array(seconds))) for part in self.parts]
        if isinstance(value, str) and self.spelling.decimal == "." and _PLAIN_NUMBER.fullmatch(value):
            value = float(value)
        if not isinstance(value, int | float) or not -(2**53) < value < 2**53:
            return None
        if abs(float(value)) > (self.points_above or math.inf):
            return None
        return self, [own[0] for own in self.expand(np.array([float(value)]))]

    def _plain_seconds(self, value: Any) -> float | None:
        if type(value) is date or (isinstance(value, str) and _ISO_DATE.fullmatch(value)):
            try:
                value = datetime.fromisoformat(str(value))
            except ValueError:
                return None
        if not isinstance(value, datetime) or value is pd.NaT:
            return None
        if value.tzinfo is None:
            return value.replace(tzinfo=UTC).timestamp() if self.zone in (None, "UTC") else None
        return None if self.zone is None else value.timestamp()

    @cached_property
    def remembered(self) -> dict[str, tuple[float, ...]]:
        """The features of spellings, such as Mar-2018, that single rows have brought before."""
        return {}

    @cached_property
    def finder(self) -> labels.Finder:
        return labels.Finder(self.levels)

    @cached_property
    def _level_values(self) -> Array:
        return np.array([*self.levels, "nan"], np.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def parse(column: Column, cells: Cells) -> tuple[Array, Array]:
    """Numbers, seconds or codes, NaN where missing; and which cells were filled but could not be read."""
    if column.kind == "text":
        known = {text: code for code, text in enumerate(column.levels)}

        def text_codes(texts: Cells) -> Array:
            return np.array([known.get(_tidied(text or ""), np.nan) for text in texts.to_pylist()], float)

        return by_distinct(cells, text_codes), np.zeros(len(cells), bool)
    if column.kind == "category":
        codes = column.finder.codes(cells).astype(np.float32)
        return codes, codes == UNSEEN
    try:
        values = _parse_dates(column, cells) if column.kind == "date" else _parse_numbers(column, cells)
    except SettingError as error:
        raise SettingError(error.place, f"in column {column.name!r}, {error.message}") from error
    unread = np.isnan(values)
    if unread.any():
        rest = cells.filter(unread)
        unread[unread] = filled(folded(rest) if is_string(rest) else rest)
    return values, unread


def _parse_numbers(column: Column, cells: Cells) -> Array:
    unit_seconds = durations.SECONDS_IN.get(column.unit)
    if pa.types.is_duration(cells.type):
        return seconds_of(cells) / (unit_seconds or 1)
    if pa.types.is_timestamp(cells.type):
        return np.full(len(cells), np.nan)
    plain = cells if is_number(cells) else numbers.parse_plain(cells, column.spelling.decimal)
    if plain is not None:
        return plain.to_numpy(zero_copy_only=False)

    def parse_text(text: Cells) -> Array:
        values = numbers.parse(text, column.spelling.decimal, column.unit, bool(column.holds_fractions))
        if unit_seconds:
            others = np.isnan(values)
            values[others] = durations.parse(text.filter(others), column.minutes_first) / unit_seconds
        return values

    return by_distinct(cells, parse_text)


def _parse_dates(column: Column, cells: Cells) -> Array:
    if is_number(cells):
        return dates.from_numbers(cells.to_numpy(zero_copy_only=False))
    if not is_string(cells):
        return dates.from_timestamps(cells, column.zone)

    def parse_text(text: Cells) -> Array:
        seconds = dates.parse(text, column.spelling.day_first, column.zone, column.last_year)
        others = np.isnan(seconds) & filled(text)
        if not others.any():
            return seconds
        # 45123,125 has too many digits before the mark to be read in two ways, so any mark will do.
        as_numbers = numbers.parse(text.filter(others), column.spelling.decimal or ".")
        seconds[others] = dates.from_numbers(as_numbers)
        return seconds

    return by_distinct(cells, parse_text)


def convert(column: Column, cells: Cells, rows: Array | None = None) -> tuple[Array, list[Finding]]:
    """The parsed column with every value finite or NaN, and what had to be assumed for that.

    Findings on a study's own files reach pages that get forwarded, so they give `rows` and quote no cell.
    """
    values, unread = parse(column, cells)
    findings = []

    def note(kind: str, chosen: Array, what: str) -> None:
        if chosen.any():
            where = examples(cells, chosen) if rows is None else data_rows(rows[chosen])
            message = f"Column {column.name!r} has {counted(chosen.sum(), 'cell')} {what}"
            message += f" ({where})." if where else "."
            findings.append(Finding(column.name, kind, message, serious=kind == "unreadable"))

    if column.kind == "category":
        note("unseen_category", unread, "with a category that the training rows lack")
    else:
        note("unreadable", unread, f"with no {column.kind}, treated as missing")
    if column.blank_level is not None:
        blank, level = np.isnan(values), column.levels[column.blank_level]
        values[blank] = column.blank_level
        note("blank", blank, f"left blank, read as {level!r} since the training rows had that and no blank")
    if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
        note("infinite", infinite, "with an infinite number, treated as missing")
    if column.points_above is not None:
        points = (np.abs(values) > column.points_above) & ~numbers.has_percent_sign(cells)
        values = np.where(points, numbers.as_fraction(values), values)
        note("percent", points, "read as percentages, though they lack the sign")
    elif column.holds_fractions is not None and is_string(cells):
        reading = "0.8" if column.holds_fractions else "80"
        what = f"with a percent sign, which the training rows lack. By their size, 80% is read as {reading}"
        note("percent", numbers.has_percent_sign(cells), what)
    if column.kind == "date" and column.zone != "UTC":
        zoned = dates.has_zone(cells)
        if column.zone is None:
            note("zone", zoned, "with a time zone, which the training rows lack, read by their clock time")
        else:
            note("zone", ~zoned & ~np.isnan(values), f"without a time zone, taken to be in {column.zone}")
    return values, findings


def examples(cells: Cells, chosen: Array) -> str:
    return quoted(pc.unique(as_text(cells.filter(chosen))).drop_null())


def data_rows(rows: Array) -> str:
    return f"data row{'s' * (len(rows) > 1)} {first_few(rows + 1, 5)}"
