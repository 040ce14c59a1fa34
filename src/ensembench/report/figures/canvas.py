"""One style, and layouts in points that need no measuring pass.

Every figure is equally narrow, so that two fit side by side on a desk and one is legible on a phone.
"""

import io
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Sheet
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from ensembench.arrays import Array
from ensembench.report.families import FAMILIES, family_of
from ensembench.report.figure import Figure
from ensembench.stats.evaluation import Standing
from ensembench.stats.wording import one_line

WIDTH = 360
FONT = 9
SMALL = 8
ROW = 16
MAX_NAME_ROOM = 180
LEGEND_LINE = 13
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


@dataclass(frozen=True)
class Key:
    """One item of a legend: a marker, or else a line."""

    label: str
    colour: str
    marker: str = ""
    line: Any = "-"
    hollow: bool = False


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        warnings.filterwarnings("ignore", "Attempting to set identical")
        yield


def finish(chart: Chart, position: int) -> Figure:
    sheet, text = chart.paint(), io.StringIO()
    FigureCanvasSVG(sheet).print_svg(text, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    height = round(sheet.bbox.height)
    svg = _compact(text.getvalue())
    return Figure(position, f"{chart.name}.svg", chart.title, chart.caption, svg, WIDTH, height)


def _compact(svg: str) -> str:
    """Drop the digits and the white space that no one sees. Only tags are touched, never a user's text."""

    def shorten(tag: re.Match[str]) -> str:
        short = re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag[0].split()))
        return short.replace("font-family: 'DejaVu Sans'", "").replace(" 'DejaVu Sans'", "")

    svg = re.sub(r"<(?:path|use|text|rect) [^>]*>", shorten, svg[svg.index("<svg") :])
    return re.sub(r"\n +<", "\n<", svg).replace("<svg ", f'<svg style="{SHOWN_FONT}" ', 1)


def text_width(text: str, size: float = FONT) -> float:
    """A generous estimate, since the reader's font is unknown."""
    return size * sum(
        1.0 if unicodedata.east_asian_width(c) in "WF" else 0.85 if c in "mw" or c.isupper() else 0.54
        for c in text
    )


def _without_parameters(name: str) -> str:
    """In a sweep's `model[depth=3, rate=0.1]` it is the values that tell the entries apart."""
    return re.sub(r"(\[|, )[\w.]+=", r"\1", name)


def _row_labels(names: Sequence[str]) -> Sequence[str]:
    fit = max(map(text_width, names)) + 10 <= MAX_NAME_ROOM
    return names if fit else [_without_parameters(name) for name in names]


def fitted(text: str, room: float, size: float = FONT) -> str:
    if text_width(text, size) > room:
        text = _without_parameters(text)
    most = min(len(text), 90)
    while most > 4 and text_width(one_line(text, most), size) > room:
        most -= 1
    return one_line(text, most)


def new_sheet(height: float, keys: Sequence[Key] = ()) -> Sheet:
    """`height` points to draw in, below a legend."""
    x, y, placed = 8.0, 0, []
    for key in keys:
        label = fitted(key.label, 150, SMALL)
        indent = 10 if key.marker else 17
        if x + indent + text_width(label, SMALL) > WIDTH:
            x, y = 8.0, y + LEGEND_LINE
        placed.append((key, label, x, y, indent))
        x += indent + text_width(label, SMALL) + 9
    total = math.ceil(height + (y + LEGEND_LINE + 4 if keys else 0))
    sheet = Sheet(figsize=(WIDTH / 72, total / 72), dpi=72)
    for key, label, x, y, indent in placed:
        level = total - y - 9
        xs = [x + 3] if key.marker else [x, x + 13]
        style = {**marker_style(key.colour, key.marker, key.hollow), "linestyle": key.line}
        sheet.add_artist(Line2D(np.divide(xs, WIDTH), [level / total] * len(xs), **style))
        write(sheet, x + indent, level, label, size=SMALL, color=MUTED)
    return sheet


def marker_style(colour: str, marker: str, hollow: bool = False) -> dict[str, Any]:
    style = {"color": colour, "marker": marker, "markersize": 4.8 if marker in ("s", "D") else 5.8}
    return style | ({"markerfacecolor": "white", "markeredgewidth": 1, "markersize": 5} if hollow else {})


def family_keys(standings: Sequence[Standing]) -> list[Key]:
    present = {family_of(standing) for standing in standings}
    return [Key(family.title, family.colour, family.marker) for family in FAMILIES if family in present]


def mark_models(axes: Axes, standings: Sequence[Standing], x: Array, y: Array, hollow: bool = False) -> None:
    families = [family_of(standing) for standing in standings]
    for family in FAMILIES:
        if any(own := [other == family for other in families]):
            axes.plot(x[own], y[own], ls="", zorder=4, **marker_style(family.colour, family.marker, hollow))


def write(sheet: Sheet, x: float, y: float, text: str, **style: Any) -> None:
    """Text at a place in points from the bottom left, centred on its line."""
    style = {"va": "center_baseline", **style}
    sheet.text(x / WIDTH, y / sheet.bbox.height, one_line(text), **style)


def add_axes(sheet: Sheet, left: float, bottom: float, width: float, height: float) -> Axes:
    total = sheet.bbox.height
    axes = sheet.add_axes((left / WIDTH, bottom / total, width / WIDTH, height / total))
    for axis, length in ((axes.xaxis, width / 34), (axes.yaxis, height / 21)):
        axis.set_major_locator(MaxNLocator(int(np.clip(length, 3, 6)), steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(tick_label))
        # Fixing the unused label's place spares a pass over the ticks.
        axis.set_label_coords(0, 0)
    return axes


def tick_label(value: float, _position: int | None = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e12:
            return f"{value / size:.5g}{suffix}".replace("-", "−")
    return f"{value:z.5g}".replace("-", "−")


def drop_ticks(axes: Axes, which: str = "xy") -> None:
    for name in which:
        getattr(axes, f"{name}axis").set_major_locator(NullLocator())


def label_axes(sheet: Sheet, axes: Axes, x: str = "", y: str = "") -> None:
    box = axes.bbox
    if x:
        middle = (box.x0 + box.x1) / 2
        room = min(box.width + 30, 2 * (WIDTH - middle))
        write(sheet, middle, box.y0 - 21, fitted(x, room, SMALL), ha="center", size=SMALL, color=MUTED)
    if y:
        place = (box.x0 - 33, (box.y0 + box.y1) / 2, fitted(y, box.height + 24, SMALL))
        write(sheet, *place, ha="center", rotation=90, rotation_mode="anchor", size=SMALL, color=MUTED)


def single_panel(x: str, y: str, keys: Sequence[Key] = (), height: float = 190) -> tuple[Sheet, Axes]:
    sheet = new_sheet(height + 38, keys)
    axes = add_axes(sheet, 42, 30, WIDTH - 54, height)
    label_axes(sheet, axes, x, y)
    axes.grid(axis="y")
    return sheet, axes


def small_panels(
    titles: Sequence[str], keys: Sequence[Key] = (), ticks: bool = True
) -> tuple[Sheet, list[Axes]]:
    """Two to a row, or one wide panel. Without ticks they stand closer."""
    columns = min(2, len(titles))
    rows = math.ceil(len(titles) / columns)
    left, below, right = (42, 30, 8) if ticks else (4, 6, 4)
    height = 170 if columns == 1 else 84 if ticks else 118
    cell, step = WIDTH / columns, below + height + 17
    sheet, panels = new_sheet(rows * step, keys), []
    for index, title in enumerate(titles):
        x, y = index % columns * cell + left, (rows - 1 - index // columns) * step + below
        panels.append(add_axes(sheet, x, y, cell - left - right, height))
        write(sheet, x, y + height + 8, fitted(title, cell - left - right))
        if ticks:
            panels[-1].grid(axis="y")
        else:
            drop_ticks(panels[-1])
            panels[-1].spines[:].set_visible(True)
    return sheet, panels


def name_rows(sheet: Sheet, names: Sequence[str], right: float, top: float, step: float) -> None:
    for row, name in enumerate(_row_labels(names)):
        write(sheet, right - 5, top - (row + 0.5) * step, fitted(name, right - 7), ha="right")


def name_room(names: Sequence[str]) -> float:
    return min(MAX_NAME_ROOM, max(map(text_width, _row_labels(names))) + 10)


def row_panels(
    names: Sequence[str], labels: Sequence[str], keys: Sequence[Key] = ()
) -> tuple[Sheet, list[Axes]]:
    """Panels side by side, one for each of `labels`, with a named row at y = 0, 1, … from the top."""
    step = ROW if len(names) > 5 else 22
    left, height = name_room(names), step * len(names)
    sheet, panels = new_sheet(height + 34, keys), []
    name_rows(sheet, names, left, 30 + height, step)
    cell = (WIDTH - left) / len(labels)
    for index, label in enumerate(labels):
        axes = add_axes(sheet, left + index * cell, 30, cell - 14, height)
        axes.set_ylim(len(names) - 0.5, -0.5)
        drop_ticks(axes, "y")
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        label_axes(sheet, axes, label)
        panels.append(axes)
    return sheet, panels


def segments(axes: Axes, x0: Any, y0: Any, x1: Any, y1: Any, **style: Any) -> None:
    """Many straight lines as one path."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    xs, ys = np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()
    with matplotlib.rc_context({"path.simplify": False}):
        axes.plot(xs, ys, **{"solid_capstyle": "butt", **style})


def dots(axes: Axes, x: Any, y: Any, colour: str, size: float = 2.6, **style: Any) -> None:
    """A dense scatter as round-capped lines of no length, at a fraction of the bytes of markers."""
    segments(axes, x, y, x, y, color=colour, linewidth=size, solid_capstyle="round", **style)


def bars(axes: Axes, starts: Any, ends: Array, colour: str) -> None:
    rows = np.arange(len(ends))
    segments(axes, starts, rows, ends, rows, color=colour, linewidth=9)


def padded(values: Any, share: float = 0.06) -> tuple[float, float]:
    """Axis limits around the finite values."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    pad = share * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 0.05
    return low - pad, high + pad
