"""Text on a figure, fitted to its room without a measuring pass."""

import re
import unicodedata
from typing import Any

from matplotlib.figure import Figure as Sheet

from ensembench.config.wording import one_line
from ensembench.report.figures.style import FONT, WIDTH


def text_width(text: str, size: float = FONT) -> float:
    """A generous estimate, since the reader's font is unknown."""
    return size * sum(
        1.0 if unicodedata.east_asian_width(c) in "WF" else 0.85 if c in "mw" or c.isupper() else 0.54
        for c in text
    )


def without_parameters(name: str) -> str:
    """In a sweep's `model[depth=3, rate=0.1]` it is the values that tell the entries apart."""
    return re.sub(r"(\[|, )[\w.]+=", r"\1", name)


def fitted(text: str, room: float, size: float = FONT) -> str:
    if text_width(text, size) > room:
        text = without_parameters(text)
    most = min(len(text), 90)
    while most > 4 and text_width(one_line(text, most), size) > room:
        most -= 1
    return one_line(text, most)


def write(sheet: Sheet, x: float, y: float, text: str, **style: Any) -> None:
    """Text at a place in points from the bottom left, centred on its line."""
    style = {"va": "center_baseline", **style}
    sheet.text(x / WIDTH, y / sheet.bbox.height, one_line(text), **style)


def tick_label(value: float, _position: int | None = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e12:
            return f"{value / size:.5g}{suffix}".replace("-", "−")
    return f"{value:z.5g}".replace("-", "−")
