"""Dates and times as people write them, and the numeric features that they give."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.data.cells.text import Cells, folded, matches
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

DAY = 86_400
SERIAL_DAY_OF_1970 = 25_569
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datum|fecha|datetime|timestamp)($|[\W_])|[_ ](at|on)$)|[a-z]Date"
)
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?))?"
_THEN_CLOCK = rf"((T|,? +){_CLOCK})?$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_DAY_OF_MONTH = r"\d{1,2}(st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"^[12]\d{{3}}-\d\d$|^\d{{4}}([-/.]\d{{1,2}}[-/.]\d{{1,2}}{_THEN_CLOCK})"
_YEAR_LAST = rf"^\d{{1,2}}[-/.]\d{{1,2}}[-/.](\d\d)?\d\d{_THEN_CLOCK}"
_WITH_MONTH_NAME = (
    rf"^([A-Za-z]{{3,9}},? )?(({_DAY_OF_MONTH}[- /]?{_MONTH}|{_MONTH} {_DAY_OF_MONTH}),?[- /]?(\d\d)?\d\d"
    rf"|{_MONTH}[- ]\d{{4}}){_THEN_CLOCK}"
)
_LEADING_PAIR = r"^(?P<first>\d+)(?P<mark>[-/.])(?P<second>\d+)[-/.]"


def _whole(seconds: Array, unit: str) -> Array:
    return np.floor(seconds).astype("datetime64[s]").astype(f"datetime64[{unit}]")


PARTS: dict[str, Callable[[Array], Array]] = {
    "days since 1970": lambda seconds: seconds / DAY,
    "day of year": lambda seconds: (_whole(seconds, "D") - _whole(seconds, "Y")).astype(int) + 1,
    "day of month": lambda seconds: (_whole(seconds, "D") - _whole(seconds, "M")).astype(int) + 1,
    "day of week": lambda seconds: (seconds // DAY + 3) % 7 + 1,
    "hour": lambda seconds: seconds % DAY / 3600,
}


def part(seconds: Array, name: str) -> Array:
    values = np.full(len(seconds), np.nan)
    known = ~np.isnan(seconds)
    values[known] = PARTS[name](seconds[known])
    return values


def from_timestamps(cells: Cells) -> Array:
    return cells.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6


def is_named_as_date(name: str) -> bool:
    return bool(_DATE_NAME.search(name))


def from_numbers(values: Array) -> Array:
    """Seconds for numbers that encode a date of about 1950 to 2100, NaN for others.

    A spreadsheet's serial day, 20240131, and Unix seconds and milliseconds each have their own magnitude.
    """
    values = values.astype(np.float64)
    seconds = np.select(
        [_within(values, 18_000, 73_000), _within(values, 3e8, 4.1e9), _within(values, 3e11, 4.1e12)],
        [np.round((values - SERIAL_DAY_OF_1970) * DAY, 3), values, values / 1000],
        np.nan,
    )
    is_compact = _within(values, 1900_01_01, 2100_01_01)
    seconds[is_compact] = _seconds(pa.array(values[is_compact].astype(np.int64)).cast(pa.string()))
    return seconds


def _within(values: Array, low: float, high: float) -> Array:
    return (low <= values) & (values <= high)


def parse(text: Cells, day_first: bool | None) -> Array:
    """Seconds since 1970 in UTC, NaN for other cells. `day_first` decides only what a cell leaves open."""
    text = pc.replace_substring_regex(folded(text), rf"^({_CLOCK})$", r"1970-01-01 \1")
    if matches(text, "Q").any():
        for quarter, month in enumerate(("01", "04", "07", "10"), 1):
            text = pc.replace_substring_regex(text, rf"^(\d{{4}})[- ]?Q{quarter}$", rf"\1-{month}")
    seconds = np.full(len(text), np.nan)
    year_last = matches(text, _YEAR_LAST)
    seconds[year_last] = _seconds(_year_first(text.filter(year_last), day_first))
    others = matches(text, f"{_YEAR_FIRST}|{_WITH_MONTH_NAME}")
    seconds[others] = _seconds(text.filter(others))
    return seconds


def order_votes(text: Cells) -> tuple[int, int]:
    """How many cells are dates only with the day first, and how many only with the month first."""
    text = folded(text)
    day_first, month_first, _ = _orders(text.filter(matches(text, _YEAR_LAST)))
    return int(day_first.sum()), int(month_first.sum())


def _orders(text: Cells) -> tuple[Array, Array, Array]:
    """Which cells have the day first, which the month, and which read the same either way."""
    pair = pc.extract_regex(text, _LEADING_PAIR)
    first, second = (pair.field(name).cast(pa.int64()).to_numpy() for name in ("first", "second"))
    month_first = (first <= 12) & (second > 12)
    # Nobody who writes the month first writes dots.
    dotted = matches(pair.field("mark"), r"\.")
    return ((first > 12) | dotted) & (second <= 12), month_first, (first == second) | (first > 12)


def _year_first(text: Cells, day_first: bool | None) -> Cells:
    has_day_first, has_month_first, either = _orders(text)
    undecided = ~(has_day_first | has_month_first | either)
    if day_first is None and undecided.any():
        raise SettingError(
            "day_first",
            f"{text[int(np.argmax(undecided))].as_py()} can be read with the day or the month first, and the "
            "other dates do not settle it. Set `day_first` to true or false, or write dates like 2024-01-31.",
        )
    # Two-digit years run from 1969 to 2068, as in POSIX.
    text = pc.replace_substring_regex(text, r"^(\d+\D\d+\D)(69|[7-9]\d)\b", r"\119\2")
    text = pc.replace_substring_regex(text, r"^(\d+\D\d+\D)(\d\d)\b", r"\120\2")
    return pc.if_else(
        has_day_first | (undecided & bool(day_first)),
        pc.replace_substring_regex(text, r"^(\d+)\D(\d+)\D(\d+),?", r"\3-\2-\1"),
        pc.replace_substring_regex(text, r"^(\d+)\D(\d+)\D(\d+),?", r"\3-\1-\2"),
    )


def _seconds(text: Cells) -> Array:
    seconds = np.full(len(text), np.nan)
    # pandas is quick on ISO's order. Only month names and AM or PM need its general parser.
    wordy = matches(text, "[A-SU-Ya-z]")
    for chosen, layout in ((~wordy, "ISO8601"), (wordy, "mixed")):
        cells = text.filter(chosen).to_numpy(zero_copy_only=False)
        stamps = pd.to_datetime(cells, format=layout, errors="coerce", utc=True, cache=False)
        seconds[chosen] = from_timestamps(pa.array(stamps.as_unit("us")))
    return seconds
