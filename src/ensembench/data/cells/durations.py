"""Lengths of time and times of day, as seconds: 2 days 03:10:00, 24:35, 1h 30min, PT90M."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ensembench.data.cells.arrays import Cells, folded, matches
from ensembench.store.arrays import Array

SECONDS = "seconds"
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", SECONDS), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("day", "days"), 86_400),
}
_TWO_PARTS = r"^(-?)(\d+):([0-5]\d)$"
_THREE_PARTS = r"\d+:[0-5]\d:[0-5]\d(\.\d+)?"
_AMOUNT = r"\d+(\.\d+)? ?"
_DURATION = (
    rf"^-?((\d+ days?,? \+?)?{_THREE_PARTS}|({_AMOUNT}(days?|hours?|hr|minutes?|min|seconds?|sec) ?)+"
    rf"|({_AMOUNT}(D|h|min|m|s) ?){{2,}}|P(\d+D)?T(\d+[HMS])+)$"
)


def parse(text: Cells, minutes_first: bool = False) -> Array:
    """Seconds, NaN for other cells. 24:35 is hours and minutes, as in a spreadsheet, or `minutes_first`."""
    text = folded(text)
    for pattern, replacement in (
        (_TWO_PARTS, r"\10:\2:\3" if minutes_first else r"\1\2:\3:00"),
        (r"^([0-5]?\d:[0-5]\d)[.,](\d+)$", r"0:\1.\2"),
        (r"^(\d+) ?d ?(\d)", r"\1D \2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    fits = matches(text, _DURATION)
    seconds = np.full(len(text), np.nan)
    lengths = pd.to_timedelta(text.filter(fits).to_numpy(zero_copy_only=False), errors="coerce")
    seconds[fits] = lengths.total_seconds()
    return seconds


def has_minutes_first(text: Cells) -> bool:
    """Whether the hours are left out where they are 0, as in 59:30 beside 1:02:03."""
    short, full = (parse(text.filter(matches(text, form))) for form in (_TWO_PARTS, f"^{_THREE_PARTS}$"))
    return bool(len(short) and len(full) and full.max() < short.max() < 60 * 3600)
