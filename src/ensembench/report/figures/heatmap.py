"""A matrix as coloured cells with their values written in."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Sheet

from ensembench.report.figures import lettering, sheets
from ensembench.report.figures.style import ACCENT, BLUE, INK, MUTED, SMALL, WIDTH
from ensembench.scoring.evaluation import Matrix
from ensembench.store.arrays import Array

DIVERGING = LinearSegmentedColormap.from_list("diverging", [ACCENT, "#f6f7f9", BLUE], N=101)
SLANT = 40


def heatmap(
    matrix: Matrix, shades: Array, text: Callable[[float], str], rows: str = "", columns: str = ""
) -> Sheet:
    """`shades` run from −1 (orange) to 1 (blue). Cells that are NaN stay empty."""
    count, across = matrix.values.shape
    left = max(sheets.name_room(matrix.rows), 40) + (12 if rows else 0)
    cell = min(72, (WIDTH - left - 6) / across)
    step = min(28, max(15, cell * 0.8)) if count <= 12 else 15
    names = [lettering.fitted(name, 110, SMALL) for name in matrix.columns]
    longest = max(lettering.text_width(name, SMALL) for name in names)
    slanted = longest > cell - 3
    below = 16 + (longest * math.sin(math.radians(SLANT)) if slanted else 0) + (13 if columns else 0)
    sheet = sheets.new_sheet(below + count * step + 4)
    axes = sheets.add_axes(sheet, left, below, cell * across, count * step)
    axes.set_axis_off()
    shades = np.ma.masked_where(np.isnan(matrix.values), np.nan_to_num(shades))
    axes.pcolor(shades, cmap=DIVERGING, vmin=-1, vmax=1, edgecolors="white", linewidth=1)
    axes.set(xlim=(0, across), ylim=(count, 0))
    sheets.name_rows(sheet, matrix.rows, left, below + count * step, step)
    slant = {"ha": "right", "rotation": SLANT, "rotation_mode": "anchor"} if slanted else {"ha": "center"}
    for column, name in enumerate(names):
        lettering.write(sheet, left + (column + 0.5) * cell, below - 7, name, size=SMALL, **slant)
    cells = {(r, c): text(matrix.values[r, c]) for r, c in np.argwhere(~np.isnan(matrix.values))}
    size = min(SMALL, (cell - 1) / max([1, *(lettering.text_width(label, 1) for label in cells.values())]))
    for (row, column), label in cells.items() if size >= 5 else ():
        place = (left + (column + 0.5) * cell, below + (count - row - 0.5) * step)
        if label:
            colour = "white" if abs(shades[row, column]) > 0.7 else INK
            lettering.write(sheet, *place, label, ha="center", size=round(size, 1), color=colour)
    if rows:
        upright = {"rotation": 90, "rotation_mode": "anchor", "ha": "center"}
        lettering.write(sheet, 7, below + count * step / 2, rows, size=SMALL, color=MUTED, **upright)
    if columns:
        lettering.write(sheet, left + cell * across / 2, 7, columns, ha="center", size=SMALL, color=MUTED)
    return sheet
