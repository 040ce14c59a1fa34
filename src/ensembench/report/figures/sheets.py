"""Sheets, legends and panels, placed in points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from ensembench.report.families import FAMILIES, family_of
from ensembench.report.figures.lettering import (
    fitted,
    text_width,
    tick_label,
    without_parameters,
    wrapped,
    write,
)
from ensembench.report.figures.marks import marker_style
from ensembench.report.figures.style import MUTED, SMALL, WIDTH
from ensembench.scoring.evaluation import ScoredModel

ROW = 16
MAX_ROWS = 50
"""Of models in one figure. The tables have them all."""
MAX_NAME_ROOM = 180
LEGEND_LINE = 13
TITLE_LINE = 11
MAX_TICKS = 10


@dataclass(frozen=True)
class Key:
    """One item of a legend: a marker, or else a line."""

    label: str
    colour: str
    marker: str = ""
    line: Any = "-"
    hollow: bool = False


def _row_labels(names: Sequence[str]) -> Sequence[str]:
    fit = max(map(text_width, names)) + 10 <= MAX_NAME_ROOM
    return names if fit else [without_parameters(name) for name in names]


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


def family_keys(leaderboard: Sequence[ScoredModel]) -> list[Key]:
    present = {family_of(scored) for scored in leaderboard}
    return [Key(family.title, family.colour, family.marker) for family in FAMILIES if family in present]


def add_axes(sheet: Sheet, left: float, bottom: float, width: float, height: float) -> Axes:
    total = sheet.bbox.height
    axes = sheet.add_axes((left / WIDTH, bottom / total, width / WIDTH, height / total))
    for axis, length in ((axes.xaxis, width / 34), (axes.yaxis, height / 21)):
        axis.set_major_locator(MaxNLocator(int(np.clip(length, 3, 6)), steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(tick_label))
        # Fixing the unused label's place spares a pass over the ticks.
        axis.set_label_coords(0, 0)
    return axes


def drop_ticks(axes: Axes, which: str = "xy") -> None:
    for name in which:
        getattr(axes, f"{name}axis").set_major_locator(NullLocator())


def name_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Names at x = 0, 1, and so on."""
    places = range(0, len(names), -(-len(names) // MAX_TICKS))
    room = axes.bbox.width / len(places)
    axes.set_xticks(places, [fitted(names[place], room, SMALL) for place in places])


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
    cell = WIDTH / columns
    lines = [wrapped(title, cell - left - right) for title in titles]
    step = below + height + 6 + TITLE_LINE * max(map(len, lines))
    sheet, panels = new_sheet(rows * step, keys), []
    for index, title in enumerate(lines):
        x, y = index % columns * cell + left, (rows - 1 - index // columns) * step + below
        panels.append(add_axes(sheet, x, y, cell - left - right, height))
        for above, line in enumerate(reversed(title)):
            write(sheet, x, y + height + 8 + above * TITLE_LINE, line)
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
    names: Sequence[str], labels: Sequence[str], keys: Sequence[Key] = (), right: float = 0
) -> tuple[Sheet, list[Axes]]:
    """Panels side by side, one for each of `labels`, with a named row at y = 0, 1, … from the top.

    `right` points are left free beside them.
    """
    step = ROW if len(names) > 5 else 22
    left, height = name_room(names), step * len(names)
    sheet, panels = new_sheet(height + 34, keys), []
    name_rows(sheet, names, left, 30 + height, step)
    cell = (WIDTH - left - right) / len(labels)
    for index, label in enumerate(labels):
        axes = add_axes(sheet, left + index * cell, 30, cell - 14, height)
        axes.set_ylim(len(names) - 0.5, -0.5)
        drop_ticks(axes, "y")
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        label_axes(sheet, axes, label)
        panels.append(axes)
    return sheet, panels
