"""Training and held-out results as trees, rounds or rows are added."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ensembench.config.base import BASELINE
from ensembench.config.wording import listed, number
from ensembench.report.families import BAGGED, family_of
from ensembench.report.figures import lettering, marks, sheets
from ensembench.report.figures.sheets import Key
from ensembench.report.figures.style import ACCENT, DASHED, INK, MUTED, Chart
from ensembench.scoring.evaluation import Curve, Evaluation
from ensembench.scoring.inference import mean_of_defined
from ensembench.splits.plotted import SAMPLE_ROWS
from ensembench.store.arrays import Array
from ensembench.store.outcomes import LearningCurve

MAX_PANELS = 8
MAX_IN_CAPTION = 3
STOP = Key("stopping point", ACCENT, line=":")


def growth(evaluation: Evaluation) -> Iterator[Chart]:
    if not (curves := evaluation.growth[:MAX_PANELS]):
        return
    changes = [
        f"from {number(curve.held_out[0])} to {number(curve.held_out[-1])} for {curve.model}"
        for curve in curves
    ]
    finding = f"From one member to all, the test {curves[0].measure} goes {listed(changes[:MAX_IN_CAPTION])}."
    caption = (
        f"On up to {SAMPLE_ROWS:,} of the first split's training and test rows."
        f"{shown_of(len(curves), len(evaluation.growth))}"
    )
    yield Chart(
        "growth", "As members are added", caption, partial(_curves, evaluation, curves, "test rows"), finding
    )


def stopping(evaluation: Evaluation) -> Iterator[Chart]:
    if not (curves := evaluation.stopping[:MAX_PANELS]):
        return
    kept = [f"{curve.model} kept {curve.best:,} of {curve.steps[-1]:,} rounds" for curve in curves]
    finding = f"On the first split {listed(kept[:MAX_IN_CAPTION])}."
    caption = (
        "Each model's own loss, on training rows that it held back to decide when to stop. The axis is cut "
        f"to show the lowest point.{shown_of(len(curves), len(evaluation.stopping))}"
    )
    paint = partial(_curves, evaluation, curves, "held-back rows")
    yield Chart("stopping", "Early stopping", caption, paint, finding)


def learning(evaluation: Evaluation) -> Iterator[Chart]:
    results = evaluation.analyses.get("learning_curve", {})
    curves = [
        (scored.name, curve)
        for scored in evaluation.leaderboard
        if scored.name != BASELINE and scored.name in results
        if (curve := results[scored.name].learning_curve) is not None and len(curve.rows)
    ]
    if not curves:
        return
    name, first = curves[0]
    test = mean_of_defined(first.test)
    caption = (
        "A test curve that has not levelled off may gain from more rows."
        f"{shown_of(min(len(curves), MAX_PANELS), len(curves))}"
    )
    finding = (
        f"From {first.rows[0]:,.0f} to {first.rows[-1]:,.0f} rows, {name} goes from "
        f"{number(test[0], evaluation.decimals)} to {number(test[-1], evaluation.decimals)}."
    )
    yield Chart(
        "learning", "Learning curves", caption, partial(_learning, evaluation, curves[:MAX_PANELS]), finding
    )


def shown_of(shown: int, total: int) -> str:
    return f" Shown are the best {shown} of {total:,} models." if shown < total else ""


def _keys(held_out: str) -> list[Key]:
    return [Key("training rows", MUTED, line=DASHED), Key(held_out, INK)]


def _pair(axes: Axes, x: Array, train: Array | None, held_out: Array, colour: str) -> None:
    if train is not None:
        axes.plot(x, train, color=MUTED, linewidth=0.9, linestyle=DASHED)
    axes.plot(x, held_out, color=colour, marker="o" if len(x) <= 10 else "", markersize=3.5)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    if len(x) > 2 and np.median(x) < x[-1] / 4 and x[-1] >= 10 * x[0] > 0:
        # Sizes that were spaced by ratios.
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lettering.tick_label))
        axes.minorticks_off()


def _curves(evaluation: Evaluation, curves: Sequence[Curve], held_out: str) -> Sheet:
    stops = [STOP] if any(curve.stopped for curve in curves) else []
    sheet, panels = sheets.small_panels([curve.model for curve in curves], _keys(held_out) + stops)
    shared = len({curve.measure for curve in curves}) == 1
    for axes, curve in zip(panels, curves, strict=True):
        family = family_of(evaluation.model(curve.model))
        _pair(axes, curve.steps, curve.train, curve.held_out, family.colour)
        if curve.stopped:
            axes.axvline(curve.stopped, color=STOP.colour, linestyle=STOP.line, linewidth=1.1)
        axes.set_ylim(_around_lowest(curve) if curve.stopped else _limits(curves if shared else [curve]))
        measure = curve.measure.replace("_", " ")
        sheets.label_axes(sheet, axes, "members" if family is BAGGED else "rounds", measure)
    return sheet


def _around_lowest(curve: Curve) -> tuple[float, float]:
    """The last of the descent and all of the rise, with room below for the training loss to part from it."""
    late = curve.held_out[curve.steps >= curve.best / 2]
    low, high = marks.padded(late, 0.15)
    return low - (high - low) / 3, high


def _limits(curves: Sequence[Curve]) -> tuple[float, float]:
    parts = [part for curve in curves for part in (curve.train, curve.held_out) if part is not None]
    # The first few of many steps are so far off that they would flatten the rest.
    return marks.padded(np.concatenate([part[len(part) // 25 :] for part in parts]), 0.08)


def _learning(evaluation: Evaluation, curves: Sequence[tuple[str, LearningCurve]]) -> Sheet:
    sheet, panels = sheets.small_panels([name for name, _ in curves], _keys("test rows"))
    means = [(mean_of_defined(curve.train), mean_of_defined(curve.test)) for _, curve in curves]
    limits = marks.padded(np.concatenate([part for pair in means for part in pair]))
    for axes, (name, curve), (train, test) in zip(panels, curves, means, strict=True):
        _pair(axes, curve.rows, train, test, family_of(evaluation.model(name)).colour)
        axes.set_ylim(limits)
        sheets.label_axes(sheet, axes, "training rows", evaluation.ranking.title)
    return sheet
