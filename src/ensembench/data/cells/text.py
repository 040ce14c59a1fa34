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
"""One column: numbers, timestamps in microseconds, or text. A blank cell is null."""

TEXT = pa.large_string()
TIMESTAMP = pa.timestamp("us")
NO_TEXT = pa.scalar(None, TEXT)
_MARKERS = pa.array(
    [
        *("", "na", "n/a", "n.a.", "nan", "nat", "none", "null", "nil", "missing", "unknown", "<na>", "\\n"),
        *("?", ".", "..", "-", "--", "–", "—"),
        *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    ],
    TEXT,
)


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_number(cells: Cells) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def simplified(array: pa.Array) -> Cells:
    """Any Arrow array as numbers, timestamps or text. Times with a zone become UTC."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return simplified(array.dictionary).take(array.indices)
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        return array
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return array.cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return array.cast(TIMESTAMP, safe=False)
    if pa.types.is_duration(kind):
        return pa.array(array.to_pandas().dt.total_seconds())
    if pa.types.is_boolean(kind):
        return pc.if_else(array, "True", "False").cast(TEXT)
    if is_text(array) or pa.types.is_null(kind):
        return array.cast(TEXT)
    return from_objects(array.to_pandas())


def from_series(series: pd.Series) -> Cells:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Objects of several types.
        return from_objects(series)
    return simplified(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)


def from_objects(values: Any) -> Cells:
    return pa.array([None if pd.isna(value) is True else spelt(value) or None for value in values], TEXT)


def spelt(value: Any) -> str:
    """A typed value as text that reads back as that value under either decimal mark."""
    if not isinstance(value, float):
        return str(value)
    text = repr(float(value)).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text


def as_text(cells: Cells) -> Cells:
    """Trimmed text, null where blank."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    text = pc.utf8_trim_whitespace(cells.cast(TEXT))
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
    return truths.fill_null(False).to_numpy(zero_copy_only=False)
