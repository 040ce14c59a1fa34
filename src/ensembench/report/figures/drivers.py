"""Which columns matter to the recommended model, and how."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import PercentFormatter

from ensembench.config.wording import listed, number, percent
from ensembench.report.families import shown_colour
from ensembench.report.figures import marks, sheets
from ensembench.report.figures.style import Chart
from ensembench.scoring.evaluation import ColumnEffect, Evaluation

MAX_COLUMNS = 12
MAX_EFFECTS = 4
MAX_LEVELS = 4


def drivers(evaluation: Evaluation) -> Iterator[Chart]:
    if not (shown := [own for own in evaluation.inspection.effects if own.importance > 0][:MAX_COLUMNS]):
        return
    first, *others = shown[:3]
    finding = f"It relies most on {first.column} ({percent(first.importance)})"
    finding += f", then on {listed([own.column for own in others])}." if others else "."
    caption = (
        "Each column's share of how far the predictions for test rows move when one column is changed. "
        "This shows what the model uses, not what causes what."
    )
    paint = partial(_drivers, shown, shown_colour(evaluation))
    yield Chart("drivers", f"Columns that matter to {evaluation.shown}", caption, paint, finding)


def effects(evaluation: Evaluation) -> Iterator[Chart]:
    inspection = evaluation.inspection
    if not (shown := [own for own in inspection.effects if len(own.predictions) > 1][:MAX_EFFECTS]):
        return
    first = shown[0]
    settings = first.labels if first.values is None else list(map(number, first.values))
    order = first.predictions.argsort()
    # A curve has no place for a blank, so the sentence gives that apart.
    blank = [at for at in order if first.values is not None and np.isnan(first.values[at])]
    drawn = [at for at in order if at not in blank]
    low, high = (f"{number(first.predictions[at])} at {settings[at]}" for at in (drawn[0], drawn[-1]))
    finding = f"As {first.column} changes, the {inspection.effects_of} goes from {low} to {high}."
    finding += "".join(f" For a blank it is {number(first.predictions[at])}." for at in blank)
    caption = (
        "The mean prediction with one column set to each value in turn, and the others left as they are."
    )
    paint = partial(_effects, shown, shown_colour(evaluation))
    yield Chart("effects", f"How they move the {inspection.effects_of}", caption, paint, finding)


def _drivers(shown: Sequence[ColumnEffect], colour: str) -> Sheet:
    sheet, (axes,) = sheets.row_panels([own.column for own in shown], ["share of importance"])
    marks.bars(axes, 0, np.array([own.importance for own in shown]), colour)
    axes.set_xlim(0, 1.05 * shown[0].importance)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return sheet


def _effects(shown: Sequence[ColumnEffect], colour: str) -> Sheet:
    sheet, panels = sheets.small_panels([own.column for own in shown])
    limits = marks.padded(np.concatenate([own.predictions for own in shown]), 0.1)
    for axes, own in zip(panels, shown, strict=True):
        axes.set_ylim(limits)
        if own.values is not None:
            axes.plot(own.values, own.predictions, color=colour)
            continue
        # Few names fit under a panel, so of many levels it shows those with the lowest and the highest.
        order = np.argsort(own.predictions, kind="stable")
        kept = order if len(order) <= MAX_LEVELS else order[[0, 1, -2, -1]]
        marks.dots(axes, np.arange(len(kept)), own.predictions[kept], colour, 6)
        axes.set_xlim(-0.5, len(kept) - 0.5)
        sheets.name_ticks(axes, [own.labels[level] for level in kept])
    return sheet
