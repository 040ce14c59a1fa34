"""What kind each of the user's columns is, and how its cells become numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ensembench.config.wording import counted, quoted
from ensembench.data.cells import dates, labels, numbers
from ensembench.data.cells.spelling import Spelling
from ensembench.data.cells.text import (
    Cells,
    as_text,
    by_distinct,
    filled,
    folded,
    is_number,
    is_text,
    matches,
    tally,
)
from ensembench.data.table import Feature, Finding
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

Kind = Literal["number", "date", "category"]
READABLE_SHARE = 0.9
FEW_VALUES = 10
SAMPLE_CELLS = 2000


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    """A category's labels, in the order of their codes."""
    unit: str = ""
    """What follows each number, as in 12 kg."""
    parts: tuple[str, ...] = ()
    """The features that a date gives."""
    spelling: Spelling = Spelling()  # noqa: RUF009  It is frozen.

    def features(self) -> list[Feature]:
        if self.kind == "date":
            return [Feature(f"{self.name} ({part})", self.name) for part in self.parts]
        return [Feature(self.name, self.name, self.levels if self.kind == "category" else None)]

    def expand(self, values: Array) -> list[Array]:
        """The values of each feature."""
        if self.kind != "date":
            return [values]
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return [dates.part(distinct, part)[codes] for part in self.parts]


def described(name: str, cells: Cells, may_be_date: bool = True) -> Column:
    """Numbers count as dates only where both their size and the column's name say so."""
    kind, unit = kind_of(cells)
    if kind == "number" and may_be_date and not unit and dates.is_named_as_date(name):
        values = parse(Column(name, kind, spelling=Spelling(".")), cells)[0]
        known = values[~np.isnan(values)]
        if len(known) and not np.isnan(dates.from_numbers(known)).any():
            kind = "date"
    return Column(name, kind, unit=unit)


def kind_of(cells: Cells) -> tuple[Kind, str]:
    """The kind and unit. A few stray words do not make a column of numbers or dates a category."""
    if not is_text(cells):
        return "number" if is_number(cells) else "date", ""
    text = cells.drop_null()
    if len(text) > SAMPLE_CELLS:
        text = text.take(np.random.default_rng(0).integers(len(text), size=SAMPLE_CELLS))
    text = folded(text).drop_null()
    if not len(text):
        # The sample held only NA and the like. Any other cell decides; with none, several such are words.
        distinct = tally(cells)[0]
        rest = folded(distinct).drop_null()
        return kind_of(rest) if len(rest) else ("category" if len(distinct) > 1 else "number", "")
    if not matches(text, r"\d").any():
        return "category", ""
    if _mostly_read(text, numbers.parse(text, ".")):
        return "number", numbers.shared_unit(text)
    if _mostly_read(text, dates.parse(text, True)):
        return "date", ""
    unit = numbers.shared_unit(text)
    return (
        ("number", unit) if unit and _mostly_read(text, numbers.parse(text, ".", unit)) else ("category", "")
    )


def _mostly_read(text: Cells, values: Array) -> bool:
    unread = np.isnan(values)
    # Among a few distinct numbers, a word that recurs is one more level, as in 1, 2, 3, many.
    recurs = unread.sum() > len(pc.unique(text.filter(unread)))
    if recurs and len(np.unique(values[~unread])) <= FEW_VALUES:
        return False
    return bool(unread.mean() <= 1 - READABLE_SHARE + 1e-9 or (unread.sum() == 1 and len(text) >= 5))


def parse(column: Column, cells: Cells) -> tuple[Array, Array]:
    """Numbers, seconds or codes, NaN where missing; and which cells were filled but could not be read."""
    if column.kind == "category":
        codes = labels.codes(cells, column.levels)
        return np.where(codes < 0, np.nan, codes).astype(np.float32), codes == labels.UNSEEN
    if not is_text(cells):
        values = _parse_typed(column, cells)
        return values, np.isnan(values) & filled(cells)
    try:
        values = _parse_text(column, cells)
    except SettingError as error:
        raise SettingError(error.place, f"in column {column.name!r}, {error.message}") from error
    unread = np.isnan(values)
    unread[unread] = filled(folded(cells.filter(unread)))
    return values, unread


def _parse_typed(column: Column, cells: Cells) -> Array:
    if not is_number(cells):
        return dates.from_timestamps(cells) if column.kind == "date" else np.full(len(cells), np.nan)
    values = cells.to_numpy(zero_copy_only=False)
    return dates.from_numbers(values) if column.kind == "date" else values


def _parse_text(column: Column, text: Cells) -> Array:
    decimal = column.spelling.decimal
    if column.kind == "date":
        return by_distinct(text, lambda distinct: _parse_dates(distinct, column.spelling))
    plain = numbers.parse_plain(text, decimal)
    if plain is not None:
        return plain.to_numpy(zero_copy_only=False)
    return by_distinct(text, lambda distinct: numbers.parse(distinct, decimal, column.unit))


def _parse_dates(text: Cells, spelling: Spelling) -> Array:
    seconds = dates.parse(text, spelling.day_first)
    others = np.isnan(seconds)
    # 45123,125 has too many digits before the mark to be read in two ways, so any mark will do.
    seconds[others] = dates.from_numbers(numbers.parse(text.filter(others), spelling.decimal or "."))
    return seconds


def convert(column: Column, cells: Cells) -> tuple[Array, list[Finding]]:
    """The parsed column with every value finite or NaN, and what had to be made missing for that."""
    values, unread = parse(column, cells)
    findings = []
    if unread.any():
        kind = "unseen_category" if column.kind == "category" else "unreadable"
        what = "a category that the training rows lack" if column.kind == "category" else f"no {column.kind}"
        message = (
            f"Column {column.name!r} has {counted(unread.sum(), 'cell')} with {what} "
            f"({examples(cells, unread)}), treated as missing."
        )
        findings.append(Finding(column.name, kind, message, serious=kind == "unreadable"))
    if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
        message = (
            f"Column {column.name!r} has {counted(infinite.sum(), 'infinite cell')}, treated as missing."
        )
        findings.append(Finding(column.name, "infinite", message))
    return values, findings


def examples(cells: Cells, chosen: Array) -> str:
    return quoted(pc.unique(as_text(cells.filter(chosen))))
