"""Text on a figure, fitted to its room."""

import re
from bisect import bisect_right
from functools import lru_cache
from typing import Any

from matplotlib.figure import Figure as Sheet
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from wcwidth import wcswidth

from ensembench.config.wording import one_line
from ensembench.report.figures.style import FONT, WIDTH

NARROWER = 0.93
"""Helvetica and Arial, which are shown, beside DejaVu Sans, which Matplotlib measures."""
LONGEST = 90


def text_width(text: str, size: float = FONT) -> float:
    """A generous estimate, since the reader's font is unknown: it may be narrower, or have wide scripts."""
    return size * max(
        NARROWER * _measured(one_line(text)), wcswidth(one_line(text)) / 2 * (not text.isascii())
    )


@lru_cache(maxsize=4096)
def _measured(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=1), ismath=False)[0]


def without_parameters(name: str) -> str:
    """In a sweep's `model[depth=3, rate=0.1]` it is the values that tell the entries apart."""
    return re.sub(r"(\[|, )[\w.]+=", r"\1", name)


def fitted(text: str, room: float, size: float = FONT) -> str:
    if text_width(text, size) > room:
        text = without_parameters(text)
    lengths = range(5, min(len(text), LONGEST) + 1)
    if len(text) <= LONGEST and text_width(text, size) <= room:
        return one_line(text)
    return one_line(
        text, 4 + bisect_right(lengths, room, key=lambda most: text_width(one_line(text, most), size))
    )


def wrapped(text: str, room: float) -> list[str]:
    """One line or, broken between words or the parts of a name, two."""
    breaks = [found.end() for found in re.finditer(r"[ _]|(?=\[)", text)]
    fitting = [at for at in breaks if text_width(text[:at]) <= room]
    if text_width(text) <= room or not fitting:
        return [fitted(text, room)]
    return [text[: fitting[-1]], fitted(text[fitting[-1] :], room)]


def write(sheet: Sheet, x: float, y: float, text: str, **style: Any) -> None:
    """Text at a place in points from the bottom left, centred on its line."""
    style = {"va": "center_baseline", **style}
    sheet.text(x / WIDTH, y / sheet.bbox.height, one_line(text), **style)


def tick_label(value: float, _position: int | None = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e12:
            return f"{value / size:.5g}{suffix}".replace("-", "−")
    return f"{value:z.5g}".replace("-", "−")
