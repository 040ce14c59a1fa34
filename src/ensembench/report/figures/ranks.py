"""The figures of a ranking over datasets. They are a paper's column wide, and the page enlarges them."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Sheet
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D

from ensembench.report.families import FAMILIES, family_of
from ensembench.report.figure import Figure
from ensembench.report.figures import marks, style
from ensembench.report.figures.lettering import fitted, text_width
from ensembench.report.figures.style import ACCENT, BLUE, INK, MUTED, Chart
from ensembench.scoring.across import RankedModel, Ranking

MOST_MODELS = 40
GUIDE = "#c4c9d0"
WIN_COLOURS = LinearSegmentedColormap.from_list("wins", [ACCENT, "#f6f7f9", BLUE])
WIDTH = 3.25 * 72
FONT = 6.5
ROW = 1.6 * FONT
PRINT_FONTS = ["STIXGeneral", "DejaVu Sans"]
"""The first is like Times, and three times as quick to embed. The second has more scripts."""
PRINT_SCALE = 1.2
"""Times is that much narrower than the font that the layout is measured in."""


@dataclass(frozen=True)
class Shown:
    """The best models of a ranking, and the reference."""

    ranking: Ranking
    places: Sequence[int]
    reference: str | None

    @property
    def models(self) -> list[RankedModel]:
        return [self.ranking.models[place] for place in self.places]

    def values(self, name: str) -> np.ndarray:
        return np.array([getattr(model, name) for model in self.models])

    @property
    def labels(self) -> list[str]:
        return [fitted(own.scored.label, 0.33 * WIDTH, FONT) for own in self.models]

    @property
    def name_room(self) -> float:
        return 1.15 * max(text_width(label, FONT) for label in self.labels) + 8

    def write_names(self, axes: Axes, x: float, ys: Sequence[float] | np.ndarray, side: str) -> None:
        """`x` is a share of the axes' width, and `ys` are in its units."""
        for own, label, y in zip(self.models, self.labels, ys, strict=True):
            weight = "bold" if own.scored.name == self.reference else "normal"
            axes.text(
                x,
                y,
                label,
                ha=side,
                va="center_baseline",
                weight=weight,
                transform=axes.get_yaxis_transform(),
            )


def draw_ranking(ranking: Ranking, reference: str | None) -> tuple[tuple[Figure, ...], dict[str, bytes]]:
    """The figures for the page, and the PDF files by name."""
    places = [n for n, own in enumerate(ranking.models) if n < MOST_MODELS or own.scored.name == reference]
    cut = f" Shown are {len(places)} of {len(ranking.models)} models." * (len(places) < len(ranking.models))
    shown, figures, files = Shown(ranking, places, reference), [], {}
    # Publishers refuse the Type 3 fonts that Matplotlib embeds by default.
    with style.styled(), matplotlib.rc_context({"pdf.fonttype": 42, "font.size": FONT}):
        for position, (name, (title, caption, paint)) in enumerate(CHARTS.items()):
            sheet = cache(partial(paint, shown))
            figure = style.finish(Chart(name, title, caption + cut, sheet), position)
            figures.append(replace(figure, height=round(figure.height * figure.width / WIDTH)))
            files[f"{name}.pdf"] = _pdf(sheet())
    return tuple(figures), files


def _pdf(sheet: Sheet) -> bytes:
    for text in set(sheet.findobj(Text)):
        text.set_fontfamily(PRINT_FONTS)
        text.set_fontsize(float(text.get_fontsize()) * PRINT_SCALE)
    content = io.BytesIO()
    FigureCanvasPdf(sheet).print_pdf(content, metadata=dict.fromkeys(("Creator", "Producer", "CreationDate")))
    return content.getvalue()


def _sheet(shown: Shown, height: float, left: float, right: float, label: str, keys: bool = True) -> Axes:
    """One panel of `height` points, above its label and below the families' legend."""
    present = [family for family in FAMILIES if any(family_of(own.scored) == family for own in shown.models)]
    columns = 4 if len(present) <= 4 else 3
    below, above = 3.6 * FONT, -(-len(present) // columns) * 1.6 * FONT + 5 if keys else 4
    total = below + height + above
    sheet = Sheet(figsize=(WIDTH / 72, total / 72), dpi=72)
    axes = sheet.add_axes((left / WIDTH, below / total, (WIDTH - left - right) / WIDTH, height / total))
    axes.tick_params(labelsize=FONT - 1)
    sheet.text(
        0.5 + (left - right) / WIDTH / 2, 0.5 * FONT / total, label, ha="center", size=FONT - 1, color=MUTED
    )
    if keys:
        handles = [Line2D([], [], ls="", **marks.marker_style(own.colour, own.marker)) for own in present]
        spacing = {"handletextpad": 0, "columnspacing": 0.8, "borderaxespad": 0, "markerscale": FONT / 9}
        titles = [family.title for family in present]
        sheet.legend(
            handles, titles, loc="upper center", ncols=columns, frameon=False, fontsize=FONT - 1, **spacing
        )
    return axes


def _rows(shown: Shown, label: str, spare: int = 0) -> tuple[Axes, np.ndarray]:
    """A named row for each model, below `spare` empty ones."""
    rows = spare + np.arange(len(shown.places))
    axes = _sheet(shown, (rows[-1] + 1) * ROW, shown.name_room, 10, label)
    axes.set_ylim(rows[-1] + 0.5, -0.5)
    axes.yaxis.set_major_locator(NullLocator())
    axes.spines["left"].set_visible(False)
    shown.write_names(axes, -0.02, rows, "right")
    return axes, rows


def _mark(axes: Axes, shown: Shown, x: np.ndarray, y: np.ndarray) -> Sheet:
    for own, *place in zip(shown.models, x, y, strict=True):
        family = family_of(own.scored)
        look = marks.marker_style(family.colour, family.marker)
        look["markersize"] *= FONT / 9
        axes.plot(*place, ls="", zorder=4, clip_on=False, **look)
    return axes.get_figure(root=True)  # type: ignore[return-value]


def _ranks(shown: Shown) -> Sheet:
    ranks, everyone = shown.values("mean_rank"), shown.ranking.models
    cliques = [(first, last) for first, last in shown.ranking.cliques if first < MOST_MODELS]
    spare = -(-len(cliques) // 3)
    axes, rows = _rows(shown, "mean rank (1 is best)", spare)
    limits = marks.padded([1, max(2, np.ceil(ranks.max()))], 0.03)
    marks.segments(axes, limits[0], rows, ranks, rows, color=GUIDE, linewidth=0.6)
    marks.segments(axes, ranks, -0.5, ranks, rows, color=GUIDE, linewidth=0.6)
    for index, (first, last) in enumerate(cliques):
        level = (index + 1) * spare / (len(cliques) + 1) - 0.5
        ends = [everyone[first].mean_rank, everyone[last].mean_rank]
        axes.plot(ends, [level, level], color=INK, linewidth=FONT / 4, solid_capstyle="round")
    axes.set_xlim(limits)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    return _mark(axes, shown, ranks, rows)


def _elo(shown: Shown) -> Sheet:
    axes, rows = _rows(shown, "Elo (higher is better)")
    low, high = shown.values("elo_low"), shown.values("elo_high")
    marks.segments(axes, low, rows, high, rows, color=MUTED, linewidth=0.9)
    axes.set_xlim(marks.padded([*low, *high], 0.04))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.grid(axis="x")
    return _mark(axes, shown, shown.values("elo"), rows)


def _wins(shown: Shown) -> Sheet:
    wins, count = (
        shown.ranking.wins[np.ix_(shown.places, shown.places)],
        len(shown.places),
    )
    left = shown.name_room + 1.8 * FONT
    cell = min(3 * FONT, (WIDTH - left - 4) / count)
    right = WIDTH - left - cell * count
    label = "against, by its number"
    axes = _sheet(shown, count * max(1.3 * FONT, min(cell, 2 * FONT)), left, right, label, keys=False)
    lead = np.ma.masked_where(np.eye(count, dtype=bool), (wins - wins.T) / shown.ranking.datasets)
    axes.pcolormesh(lead, cmap=WIN_COLOURS, vmin=-1, vmax=1, edgecolors="white", linewidth=0.4)
    centres, numbers = np.arange(count) + 0.5, [str(place + 1) for place in shown.places]
    every = int(np.ceil(1.25 * FONT / cell))
    axes.set_xticks(centres[::every], numbers[::every])
    axes.set_yticks(centres, numbers)
    axes.set(ylim=(count, 0), frame_on=False)
    shown.write_names(axes, -2.1 * FONT / (cell * count), centres, "right")
    size = min(FONT - 1, 0.85 * cell / (0.64 * len(str(wins.max()))))
    # As outlines, one for each number: hundreds of separate texts would take most of the report's time.
    for value in np.unique(wins[~lead.mask]) if size >= 4.5 else ():
        rows, columns = np.nonzero((wins == value) & ~lead.mask)
        outline = TextPath((0, 0), str(value), size=size)
        digits = PathCollection(
            [outline.transformed(Affine2D().translate(-0.32 * size * len(str(value)), -0.36 * size))],
            sizes=[1],
            offsets=np.c_[centres[columns], centres[rows]],
            offset_transform=axes.transData,
            transform=Affine2D(),
            facecolors=np.where(abs(lead.data[rows, columns]) > 0.7, "white", INK).tolist(),
            linewidths=0,
        )
        axes.add_collection(digits, autolim=False)
    return axes.get_figure(root=True)  # type: ignore[return-value]


def _cost(shown: Shown) -> Sheet:
    """The names stand in a column, in the order of the points, so that none hides or passes for another."""
    seconds, rates = shown.values("seconds"), 100 * shown.values("win_rate")
    height = max(16 * FONT, 1.6 * FONT * len(rates))
    axes = _sheet(shown, height, 4.4 * FONT, shown.name_room, "seconds per split")
    bottom, top = marks.padded(rates)
    left, right = np.exp(marks.padded(np.log(seconds), 0.07))
    axes.set(xscale="log", xlim=(left, right), ylim=(bottom, top))
    axes.set_ylabel("win rate, %", size=FONT - 1, color=MUTED, labelpad=2)
    steps = (1,) if right > 300 * left else (1, 3) if right > 10 * left else (1, 2, 5)
    axes.xaxis.set_major_locator(LogLocator(subs=steps) if right > 4 * left else MaxNLocator(3))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    levels = _spread(rates, bottom, top, 1.25 * FONT * (top - bottom) / height)
    marks.segments(axes, seconds, rates, right, levels, color=GUIDE, linewidth=0.5)
    shown.write_names(axes, 1.015, levels, "left")
    order = np.argsort(seconds, kind="stable")
    front = order[rates[order] >= np.maximum.accumulate(rates[order])]
    axes.plot(seconds[front], rates[front], color=INK, linewidth=0.9, drawstyle="steps-post")
    return _mark(axes, shown, seconds, rates)


def _spread(falling: np.ndarray, bottom: float, top: float, gap: float) -> np.ndarray:
    """The nearest values that are a gap apart, by isotonic regression."""
    from scipy.optimize import isotonic_regression

    offsets = gap * np.arange(len(falling))
    return (
        isotonic_regression(falling + offsets, increasing=False).x.clip(bottom + offsets[-1], top) - offsets
    )


CHARTS: dict[str, tuple[str, str, Callable[[Shown], Sheet]]] = {
    "ranks": (
        "Critical-difference diagram",
        "Each model's mean rank. A black bar joins models that the tests of all pairs cannot tell apart.",
        _ranks,
    ),
    "elo": (
        "Elo ratings",
        "Each model's rating, and its 95% interval. A long line means that other datasets could move it far.",
        _elo,
    ),
    "wins": (
        "Wins",
        "On how many datasets the row's model beats the column's. Blue is where it mostly wins.",
        _wins,
    ),
    "cost": (
        "Score against cost",
        "The share of rivals that each model beats, against its typical time. The black line is the "
        "best that can be had in each time.",
        _cost,
    ),
}
