"""What kind each of the user's columns is, and how it is written, as its training cells show."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.data.cells import dates, durations, numbers
from ensembench.data.cells.arrays import Cells, as_text, folded, is_number, is_string, matches, tally
from ensembench.data.cells.spelling import Spelling
from ensembench.data.columns import Column, Kind, parse
from ensembench.store.arrays import Array

READABLE_SHARE = 0.9
FEW_VALUES = 10
SAMPLE_CELLS = 2000
LARGEST_TYPICAL_FRACTION = 1.5
FEWEST_DIRTY_LEVELS = 100
FEWEST_SHARED_WORDS = 5
FEWEST_RECURRING_CODES = 20
# Chinese, Japanese and Thai have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|(?<![\w@.-])[^\W\d_]{2,}(?![\w@]|[.-]\w)")
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(code|zip|plz|postcode|zipcode|fips|sku|naics|mcc)$|(?-i:[a-z]Code$)")
_THING_NAME = re.compile(
    r"(?i)(^|[\W_])(store|shop|branch|dept|department|region|district|county|city|country|zone|station|site"
    r"|product|item|brand|category|type|vendor|supplier|merchant|agent|company|school|hospital|route)"
    r"([\W_]?(no|nbr|num|number))?$"
)


def described(name: str, cells: Cells, may_be_date: bool = True) -> Column:
    """Numbers count as dates only where both their size and the column's name say so."""
    kind, unit = kind_of(cells)
    if kind == "number" and may_be_date and not unit and dates.is_named_as_date(name):
        values = parse(Column(name, kind, spelling=Spelling(".")), cells)[0]
        known = values[~np.isnan(values)]
        if len(known) and not np.isnan(dates.from_numbers(known)).any():
            return Column(name, "date")
    return Column(name, kind, unit=unit, zone=dates.zone_of(cells) if kind == "date" else "UTC")


def kind_of(cells: Cells) -> tuple[Kind, str]:
    """The kind and unit. A few stray words do not make a column of numbers or dates a category."""
    if pa.types.is_duration(cells.type):
        return "number", durations.SECONDS
    if not is_string(cells):
        return "number" if is_number(cells) else "date", ""
    text = folded(_sample(cells.drop_null())).drop_null()
    if not len(text):
        # The sample held only NA and the like. Any other cell decides; with none, several such are words.
        distinct = tally(cells)[0]
        rest = folded(distinct).drop_null()
        return kind_of(rest) if len(rest) else ("category" if len(distinct) > 1 else "number", "")
    if not matches(text, r"\d").any():
        return "category", ""
    unit = numbers.shared_unit(text)
    if _mostly_read(text, numbers.parse(text, ".")):
        return "number", unit
    has_unit = unit and _mostly_read(text, numbers.parse(text, ".", unit))
    if not has_unit and _mostly_read(text, durations.parse(text)):
        return "number", durations.SECONDS
    if _mostly_read(text, dates.parse(text, True)):
        return "date", ""
    return ("number", unit) if has_unit else ("category", "")


def _sample(cells: Cells) -> Cells:
    if len(cells) <= SAMPLE_CELLS:
        return cells
    return cells.take(np.random.default_rng(0).integers(len(cells), size=SAMPLE_CELLS))


def _mostly_read(text: Cells, values: Array) -> bool:
    unread = np.isnan(values)
    # Among a few distinct numbers, a word that recurs is one more level, as in 1, 2, 3, many.
    recurs = unread.sum() > len(pc.unique(text.filter(unread)))
    if recurs and len(np.unique(values[~unread])) <= FEW_VALUES:
        return False
    return bool(unread.mean() <= 1 - READABLE_SHARE + 1e-9 or (unread.sum() == 1 and len(text) >= 5))


def with_conventions(column: Column, cells: Cells) -> Column:
    """The column with what percentages, short durations and two-digit years mean in it."""
    if column.kind == "date":
        distinct = cells.unique()
        short = is_string(cells) and bool(dates.has_short_year(distinct).any())
        seconds = parse(column, distinct if short else _sample(distinct))[0]
        return replace(column, last_year=dates.last_year(seconds, short, column.name))
    if column.kind != "number":
        return column
    if column.unit == durations.SECONDS and is_string(cells):
        return replace(column, minutes_first=durations.has_minutes_first(tally(cells)[0]))
    if (signed := numbers.has_percent_sign(cells)).any():
        column = replace(column, holds_fractions=True)
        sizes = np.abs(parse(column, cells.filter(signed))[0])
        return replace(column, points_above=float(np.fmax.reduce(3 * sizes, initial=1)))
    # A workbook holds 80% as 0.8, and many files hold it as 80.
    first = cells[:SAMPLE_CELLS]
    sizes = np.abs(first.to_numpy(zero_copy_only=False) if is_number(first) else parse(column, first)[0])
    is_small = 2 * np.count_nonzero(sizes > LARGEST_TYPICAL_FRACTION) < np.count_nonzero(sizes > 0)
    return replace(column, holds_fractions=bool(is_small))


def is_spelt_as_codes(cells: Cells, is_declared_text: bool) -> bool:
    """Whether reading digits as numbers would lose something: 042 is not 0042, and ids outgrow a float."""
    if pa.types.is_integer(cells.type):
        is_huge = cells.type.bit_width == 64 and (pc.max(cells).as_py() or 0) > 2**53
        return is_huge and is_spelt_as_codes(as_text(cells), False)
    if not is_string(cells):
        return False
    sample = folded(_sample(cells.drop_null())).drop_null()
    if not len(sample) or matches(sample, r"^\d+(\.\d+)?$").mean() < READABLE_SHARE:
        return False
    if is_declared_text and matches(sample, r"^\d+$").all():
        return True
    padded = sample.filter(matches(sample, r"^0\d+$"))
    is_long = matches(sample, r"^\d{16,}$").any()
    if len(padded) < len(sample) / 100 and not is_long and not is_declared_text:
        return False
    distinct = pc.unique(tally(cells)[0])
    digits = distinct.filter(matches(distinct, r"^\d+(\.\d+)?$" if is_declared_text else r"^\d+$"))
    if is_long and len(distinct) <= len(cells) / 2:
        return True
    widths = pc.count_distinct(pc.utf8_length(padded)).as_py()
    return widths > 1 or len(np.unique(digits.cast(pa.float64()))) < len(digits)


def is_named_as_code(name: str) -> bool:
    return bool(_CODE_NAME.search(name))


def are_whole(values: Array) -> bool:
    return not (np.any(values[:100] % 1 > 0) or np.any(values % 1 > 0))


def may_be_codes(name: str, values: Array) -> bool:
    """Whole numbers that recur, and are named after things or lie apart with no pattern.

    Where a quantity's value is frequent, so is the next one, unless people rounded it.
    """
    if np.fmin.reduce(values) < 0 or not are_whole(values[:100]):
        return False
    is_named = bool(_THING_NAME.search(name))
    if (not is_named and np.fmax.reduce(values) < 1000) or not are_whole(values):
        return False
    counts = pd.Series(values).value_counts().iloc[1:]  # The commonest value may well be a quantity's 0.
    recurring = counts[counts >= 5]
    if recurring.sum() < 0.7 * counts.sum() or len(recurring) < (3 if is_named else FEWEST_RECURRING_CODES):
        return False
    is_apart = counts.reindex(recurring.index + 1, fill_value=0).to_numpy() < recurring.to_numpy() / 4
    return is_named or bool(is_apart.mean() > 0.6 and np.mean(recurring.index % 5 == 0) < 0.5)


def is_text(cells: Cells) -> bool:
    """Many distinct cells of several words, which they share: free text, or job titles and the like."""
    distinct, counts = tally(cells)
    if len(distinct) < min(FEWEST_DIRTY_LEVELS, max(FEW_VALUES, counts.sum() / 2)):
        return False
    texts = pc.unique(_sample(distinct.sort())).to_pylist()
    words = [set(_WORD.findall(text[:500].casefold())) for text in texts]
    texts_with = Counter(word for own in words for word in own)
    shared = sum(2 <= count < 0.9 * len(words) for count in texts_with.values())
    return shared >= FEWEST_SHARED_WORDS and sum(len(own) > 1 for own in words) >= 0.3 * len(words)
