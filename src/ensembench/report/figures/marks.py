"""Points, lines and bars, drawn so as to take few bytes."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.patches import Rectangle

from ensembench.report.families import FAMILIES, family_of
from ensembench.scoring.evaluation import ScoredModel
from ensembench.store.arrays import Array


def marker_style(colour: str, marker: str, hollow: bool = False) -> dict[str, Any]:
    style = {"color": colour, "marker": marker, "markersize": 4.8 if marker in ("s", "D") else 5.8}
    return style | ({"markerfacecolor": "white", "markeredgewidth": 1, "markersize": 5} if hollow else {})


def mark_models(
    axes: Axes, leaderboard: Sequence[ScoredModel], x: Array, y: Array, hollow: bool = False
) -> None:
    families = [family_of(scored) for scored in leaderboard]
    for family in FAMILIES:
        if any(own := [other == family for other in families]):
            axes.plot(x[own], y[own], ls="", zorder=4, **marker_style(family.colour, family.marker, hollow))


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


def highlight(sheet: Sheet, level: float, height: float) -> None:
    """A band across the whole sheet, behind a row."""
    low, total = level - height / 2, sheet.bbox.height
    sheet.add_artist(Rectangle((0, low / total), 1, height / total, color="#e2ebf2", linewidth=0, zorder=-1))


def padded(values: Any, share: float = 0.06) -> tuple[float, float]:
    """Axis limits around the finite values."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    pad = share * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 0.05
    return low - pad, high + pad
