"""Settling the decimal mark and the order of dates, from what a file's own cells show."""

from dataclasses import dataclass

import numpy as np

from ensembench.data.cells import dates, numbers
from ensembench.data.cells.arrays import Cells, is_string
from ensembench.store.arrays import Array


@dataclass(frozen=True)
class Spelling:
    """How to read 1,234 and 01/02/2024. None where it is not known."""

    decimal: str | None = None
    day_first: bool | None = None

    def otherwise(self, other: "Spelling") -> "Spelling":
        day_first = other.day_first if self.day_first is None else self.day_first
        return Spelling(self.decimal or other.decimal, day_first)


def votes(cells: Cells, kind: str, unit: str = "") -> Array:
    """Cells that show a decimal point, a decimal comma, the day first and the month first. Votes add up."""
    counts = np.zeros(4, np.int64)
    if is_string(cells) and kind == "number":
        counts[:2] = numbers.mark_votes(cells, unit)
    elif is_string(cells) and kind == "date":
        counts[2:] = dates.order_votes(cells)
    return counts


def shown_by(counts: Array) -> Spelling:
    """What the votes show. Dates in both orders show nothing, as each wrong guess is a wrong date."""
    point, comma, day_first, month_first = counts
    return Spelling(
        None if point == comma else "." if point > comma else ",",
        None if bool(day_first) == bool(month_first) else bool(day_first),
    )


def customary(separator: str | None) -> Spelling:
    """Commas between cells go with decimal points. Any other separator goes with either mark."""
    return Spelling("." if separator in (",", None) else None)
