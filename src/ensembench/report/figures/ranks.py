"""The critical-difference diagram, with a row for each model so that forty still fit."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import MaxNLocator

from ensembench.report.figure import Figure
from ensembench.report.figures import layout, marks, style
from ensembench.report.figures.style import INK, Chart
from ensembench.scoring.across import Overall

CAPTION = (
    "Each model's mean rank. A black bar joins models that Friedman's test, followed by Wilcoxon's "
    "with Holm's adjustment, cannot tell apart."
)


def draw_ranks(overall: Overall) -> Figure:
    with style.styled():
        return style.finish(
            Chart("ranks", "Critical-difference diagram", CAPTION, partial(_ranks, overall)), 0
        )


def _ranks(overall: Overall) -> Sheet:
    leaderboard = [record.scored for record in overall.records]
    names = [scored.name for scored in leaderboard]
    # Empty rows above the models hold the bars, three to a row.
    spare = -(-len(overall.cliques) // 3)
    sheet, (axes,) = layout.row_panels(
        [""] * spare + names, ["mean rank (1 is best)"], layout.family_keys(leaderboard)
    )
    ranks, rows = np.array([record.mean_rank for record in overall.records]), spare + np.arange(len(names))
    marks.segments(axes, 0, rows, ranks, rows, color="#c4c9d0", linewidth=0.7)
    marks.segments(axes, ranks, -0.5, ranks, rows, color="#c4c9d0", linewidth=0.7)
    for index, (first, last) in enumerate(overall.cliques):
        level = (index + 1) * spare / (len(overall.cliques) + 1) - 0.5
        axes.plot(ranks[[first, last]], [level, level], color=INK, linewidth=2.4, solid_capstyle="round")
    marks.mark_models(axes, leaderboard, ranks, rows)
    axes.grid(False)
    axes.set_xlim(marks.padded([1, len(names)], 0.03))
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    return sheet
