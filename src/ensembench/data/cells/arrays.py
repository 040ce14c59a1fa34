"""Cells as Arrow arrays of a few types, and as clean text."""

import unicodedata
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.store.arrays import Array

Cells: TypeAlias = pa.Array
"""One column: numbers, text, or timestamps or durations in microseconds. A blank cell is null."""

TEXT = pa.large_string()
NO_TEXT = pa.scalar(None, TEXT)
_MARKERS = pa.array(
    [
        *("", "na", "n/a", "n.a.", "nan", "nat", "none", "null", "nil", "missing", "unknown", "<na>", "\\n"),
        *("?", ".", "..", "-", "--", "–", "—"),
        *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    ],
    TEXT,
)


def is_string(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_number(cells: Cells) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def simplified(array: pa.Array) -> Cells:
    """Any Arrow array as `Cells`. A time of day is a duration since midnight."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return simplified(array.dictionary).take(array.indices)
    if kind == TEXT or pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        return array
    if pa.types.is_floating(kind):
        return array.cast(pa.float64())
    if pa.types.is_decimal(kind):  # Through text, which is exact. Databases keep long ids in this type.
        return array.cast(TEXT).cast(pa.float64() if kind.scale else pa.int64() if _fits(array) else TEXT)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return array.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
    if pa.types.is_time(kind):
        array = array.cast(pa.time64("us"), safe=False).view(pa.duration("us"))
    if pa.types.is_duration(array.type):
        return array.cast(pa.duration("us"), safe=False)
    if pa.types.is_boolean(kind):
        return pc.if_else(array, "True", "False").cast(TEXT)
    if is_string(array) or pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return array.cast(TEXT)
    values = array.to_pandas()
    if isinstance(values.dtype, pd.PeriodDtype):
        return simplified(pa.array(values.dt.start_time))
    return from_objects(values)


def _fits(whole: pa.Array) -> bool:
    return all(abs(end or 0) < 2**63 for end in pc.min_max(whole).as_py().values())


def seconds_of(cells: Cells) -> Array:
    """The length of durations, or how long after 1970 began in UTC timestamps are."""
    return cells.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6


def from_objects(values: Any) -> Cells:
    return pa.array([None if pd.isna(value) is True else spelt(value) or None for value in values], TEXT)


def spelt(value: Any) -> str:
    """A typed value as text that reads back as that value under either decimal mark."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, float):
        return str(value)
    text = repr(float(value)).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text


def as_text(cells: Cells) -> Cells:
    """Trimmed text, null where blank."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    text = pc.utf8_trim_whitespace(cells.cast(TEXT))
    if pa.types.is_timestamp(cells.type):
        text = pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "")
    is_blank = pc.equal(text, "")
    return pc.if_else(is_blank, NO_TEXT, text) if pc.any(is_blank).as_py() else text


def without_markers(text: Cells) -> Cells:
    """Null for NA, ? and the like, which stand for a missing value among numbers and dates."""
    trimmed = pc.utf8_trim_whitespace(text.cast(TEXT))
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), _MARKERS), NO_TEXT, trimmed)


def folded(text: Cells) -> Cells:
    """Without markers, and with full-width digits and special spaces made plain."""
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pa.array([cell and unicodedata.normalize("NFKC", cell) for cell in text.to_pylist()], TEXT)
    return without_markers(text)


def by_distinct(cells: Cells, convert: Callable[[Cells], Array]) -> Array:
    """Convert the trimmed text of each distinct cell once."""
    encoded = cells.dictionary_encode()
    distinct = pa.concat_arrays([as_text(encoded.dictionary), pa.nulls(1, TEXT)])
    return convert(distinct)[encoded.indices.fill_null(len(distinct) - 1).to_numpy()]


def tally(cells: Cells) -> tuple[Cells, Array]:
    """The trimmed text of each distinct filled cell, and its count. Trimming can make two texts equal."""
    encoded = cells.dictionary_encode()
    text = as_text(encoded.dictionary)
    counts = np.bincount(encoded.indices.drop_null().to_numpy(), minlength=len(text))
    return text.drop_null(), counts[filled(text)]


def matches(text: Cells, pattern: str) -> Array:
    return flags(pc.match_substring_regex(text, pattern))


def filled(cells: Cells) -> Array:
    return ~flags(cells.is_null(nan_is_null=True))


def flags(truths: pa.Array) -> Array:
    return (truths.fill_null(False) if truths.null_count else truths).to_numpy(zero_copy_only=False)
