"""Dates and times as people write them, and the numeric features that they give."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.data.cells.arrays import Cells, filled, folded, is_string, matches, seconds_of
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

DAY = 86_400
SERIAL_DAY_OF_1970 = 25_569
POSIX_LAST_YEAR = 2068
LAST_BIRTH_YEAR = 2030
"""Fixed, so that what a file means does not depend on the day that it is read."""
_BIRTH_NAME = re.compile(r"(?i)birth|born|(^|[\W_])(dob|bday)($|[\W_])|geburt|naissance|nacimiento")
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|day|datum|fecha|datetime|timestamp)($|[\W_])|[_ ](at|on)$)|[a-z]Date"
)
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?))?"
_ZONE = r"(?P<clock>:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)\s*$"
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


def from_timestamps(cells: Cells, zone: str | None) -> Array:
    """Seconds as `parse` gives them."""
    if getattr(cells.type, "tz", None) is None:
        return _localised(seconds_of(cells), zone)
    return seconds_of(cells if zone else pa.array(cells.to_pandas().dt.tz_localize(None)))


def _localised(seconds: Array, zone: str | None) -> Array:
    if zone in (None, "UTC"):
        return seconds
    clock = pd.DatetimeIndex(np.rint(seconds * 1e6).astype("datetime64[us]"))
    moments = clock.tz_localize(zone, ambiguous=np.ones(len(clock), bool), nonexistent="shift_forward")
    return seconds_of(pa.array(moments))


def has_zone(cells: Cells) -> Array:
    return (
        matches(cells, _ZONE) if is_string(cells) else filled(cells) & bool(getattr(cells.type, "tz", None))
    )


def zone_of(cells: Cells) -> str | None:
    """The zone that the column declares, or the offset of its last cell that has one."""
    if not is_string(cells):
        return getattr(cells.type, "tz", None)
    zones = pc.struct_field(pc.extract_regex(cells.drop_null()[-1000:], _ZONE), "zone").drop_null()
    if not len(zones):
        return None
    digits = (zone := zones[-1].as_py())[1:].replace(":", "").ljust(4, "0")
    return f"{zone[0]}{digits[:2]}:{digits[2:]}" if digits.isdigit() and int(digits) else "UTC"


def has_short_year(text: Cells) -> Array:
    return matches(text, r"\d[-/. ]?[A-Za-z]{3}|[A-Za-z]{3}\.? \d|\d[-/.]\d+[-/.]\d") & ~matches(
        text, r"^[^:]*\d{4}"
    )


def years_of(seconds: Array) -> Array:
    return _whole(seconds[~np.isnan(seconds)], "Y").astype(int) + 1970


def last_year(seconds: Array, are_short: bool, name: str) -> int:
    """The end of the hundred years that two digits stand for: as far as can be from the column's years."""
    years = np.unique(years_of(seconds))
    latest = LAST_BIRTH_YEAR if is_named_as_birth(name) else POSIX_LAST_YEAR
    if not len(years):
        return latest
    if not are_short:
        return int(np.clip(np.median(years) + 50, 2000, latest))
    digits = np.unique(years % 100)
    gaps = np.diff(digits, append=digits[0] + 100)
    if gaps.max() < 10:
        return latest
    return int(latest - (latest - digits[gaps.argmax()]) % 100 + gaps.max() // 2)


def is_named_as_date(name: str) -> bool:
    return bool(_DATE_NAME.search(name))


def is_named_as_birth(name: str) -> bool:
    return bool(_BIRTH_NAME.search(name))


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
    if is_compact.any():
        seconds[is_compact] = _seconds(pa.array(values[is_compact].astype(np.int64)).cast(pa.string()))
    return seconds


def _within(values: Array, low: float, high: float) -> Array:
    return (low <= values) & (values <= high)


def parse(
    text: Cells, day_first: bool | None, zone: str | None = "UTC", last_year: int = POSIX_LAST_YEAR
) -> Array:
    """Seconds since 1970 in UTC, NaN for other cells. The arguments decide only what a cell leaves open.

    With no `zone`, the cells' own zones are ignored too.
    """
    if zone is None:
        text = pc.replace_substring_regex(text, _ZONE, r"\1")
    text = pc.replace_substring_regex(folded(text), rf"^({_CLOCK})$", r"1970-01-01 \1")
    if matches(text, "Q").any():
        for quarter, month in enumerate(("01", "04", "07", "10"), 1):
            text = pc.replace_substring_regex(text, rf"^(\d{{4}})[- ]?Q{quarter}$", rf"\1-{month}")
    seconds = np.full(len(text), np.nan)
    year_last = matches(text, _YEAR_LAST)
    if year_last.any():
        seconds[year_last] = _seconds(_year_first(text.filter(year_last), day_first))
    others = matches(text, f"{_YEAR_FIRST}|{_WITH_MONTH_NAME}")
    seconds[others] = _seconds(text.filter(others))
    short = has_short_year(text) & ~np.isnan(seconds)
    centuries, months = (last_year - years_of(seconds[short])) // 100, _whole(seconds[short], "M")
    seconds[short] += ((months + 1200 * centuries).astype("datetime64[s]") - months).astype(np.int64)
    return seconds if zone in (None, "UTC") else np.where(has_zone(text), seconds, _localised(seconds, zone))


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
    # Any century will do here, as `parse` moves the date to the right one.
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
        if not chosen.any():
            continue
        cells = text.filter(chosen).to_numpy(zero_copy_only=False)
        stamps = pd.to_datetime(cells, format=layout, errors="coerce", utc=True, cache=False)
        seconds[chosen] = seconds_of(pa.array(stamps.as_unit("us")))
    return seconds
