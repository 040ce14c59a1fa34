"""What kind each of the user's columns is, and how its cells become numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from ensembench.arrays import Array
from ensembench.data.cells import dates, labels, numbers
from ensembench.data.cells.spelling import Spelling
from ensembench.data.cells.text import (
    TIMESTAMP,
    Cells,
    as_text,
    by_distinct,
    counted,
    filled,
    folded,
    is_number,
    is_text,
    listed,
)
from ensembench.data.table import Feature, Finding
from ensembench.errors import SettingError, UserError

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
        return [dates.part(values, part) for part in self.parts] if self.kind == "date" else [values]


def kind_of(cells: Cells) -> tuple[Kind, str]:
    """The kind and unit. A few stray words do not make a column of numbers or dates a category."""
    if not is_text(cells):
        return "number" if is_number(cells) else "date", ""
    text = cells.drop_null()
    if len(text) > SAMPLE_CELLS:
        text = text.take(np.random.default_rng(0).integers(len(text), size=SAMPLE_CELLS))
    text = folded(text).drop_null()
    if not len(text):
        # The sample held only NA and the like: any other cell decides.
        rest = folded(pc.unique(cells)).drop_null()
        return kind_of(rest) if len(rest) else ("number", "")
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
    if is_text(cells):
        try:
            values = _parse_text(column, cells)
        except SettingError as error:
            raise SettingError(error.place, f"in column {column.name!r}, {error.message}") from error
        unread = np.isnan(values)
        unread[unread] = filled(folded(cells.filter(unread)))
        return values, unread
    nothing_unread = np.zeros(len(cells), bool)
    if column.kind == "date" and cells.type == TIMESTAMP:
        return dates.from_timestamps(cells), nothing_unread
    if column.kind == "number" and is_number(cells):
        return cells.to_numpy(zero_copy_only=False), nothing_unread
    if filled(cells).any():
        raise _other_kind(column)
    return np.full(len(cells), np.nan), nothing_unread


def _parse_text(column: Column, text: Cells) -> Array:
    decimal = column.spelling.decimal
    if column.kind == "date":
        seconds = by_distinct(text, lambda distinct: dates.parse(distinct, column.spelling.day_first))
        if np.isnan(seconds).all() and np.isfinite(numbers.parse(text, ".")).any():
            raise _other_kind(column)
        return seconds
    plain = numbers.parse_plain(text, decimal)
    if plain is not None:
        return plain.to_numpy(zero_copy_only=False)
    return by_distinct(text, lambda distinct: numbers.parse(distinct, decimal, column.unit))


def _other_kind(column: Column) -> UserError:
    if column.kind == "number":
        return UserError(f"column {column.name!r} holds dates, where the training rows had numbers.")
    return UserError(
        f"column {column.name!r} holds numbers, such as a spreadsheet's serial dates, where the training "
        "rows had dates. Write them like 2024-01-31."
    )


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
    return listed(pc.unique(as_text(cells.filter(chosen))))
