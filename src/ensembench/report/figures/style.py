"""One style, and a chart's way to compact SVG.

Every figure is equally narrow, so that two fit side by side on a desk and one is legible on a phone.
"""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Sheet

from ensembench.report.figure import Figure, Topic

WIDTH = 360
FONT = 9
SMALL = 8
INK = "#22272e"
MUTED = "#59616b"
FAINT = "#e3e6ea"
ACCENT = "#d55e00"
BLUE = "#0072b2"
# Okabe and Ito's colours, then three of Paul Tol's.
CLASS_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333"),
    *("#332288", "#999933", "#882255"),
)
DASHED = (0, (3, 2))

STYLE: dict[Any, Any] = {
    **{key: value for key, value in dict.items(matplotlib.rcParamsDefault) if key != "backend"},
    "svg.fonttype": "none",
    "svg.hashsalt": "ensembench",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": FONT,
    "font.family": "DejaVu Sans",
    "axes.edgecolor": "#aab0b8",
    "axes.facecolor": "none",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "lines.markeredgewidth": 0,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"labelsize": SMALL, "labelcolor": MUTED, "major.size": 0, "major.pad": 3}.items()
    },
    "xtick.bottom": False,
    "ytick.left": False,
}
# Matplotlib measures with the font that it ships. The reader's browser picks one that has every script.
SHOWN_FONT = "font-family: 'Helvetica Neue', Arial, 'Liberation Sans', sans-serif"


@dataclass(frozen=True)
class Chart:
    """A figure that is described but not yet drawn."""

    name: str
    title: str
    caption: str
    paint: Callable[[], Sheet]
    finding: str = ""
    """What there is to see in it. The caption then says how to read it."""


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        warnings.filterwarnings("ignore", "Attempting to set identical")
        yield


def finish(chart: Chart, position: int, topic: Topic = "inside") -> Figure:
    sheet, text = chart.paint(), io.StringIO()
    FigureCanvasSVG(sheet).print_svg(text, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    height = round(sheet.bbox.height)
    svg = _compact(text.getvalue())
    return Figure(
        position, f"{chart.name}.svg", chart.title, chart.caption, svg, WIDTH, height, chart.finding, topic
    )


def _compact(svg: str) -> str:
    """Drop the digits and the white space that no one sees. Only tags are touched, never a user's text."""

    def shorten(tag: re.Match[str]) -> str:
        short = re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag[0].split()))
        return short.replace("font-family: 'DejaVu Sans'", "").replace(" 'DejaVu Sans'", "")

    svg = re.sub(r"<(?:path|use|text|rect) [^>]*>", shorten, svg[svg.index("<svg") :])
    return re.sub(r"\n +<", "\n<", svg).replace("<svg ", f'<svg style="{SHOWN_FONT}" ', 1)
