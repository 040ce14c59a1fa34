"""The leaderboard as figures: scores with intervals, their cost, and training against test."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ensembench.config.base import BASELINE
from ensembench.config.wording import listed, number
from ensembench.metrics.formulas import METRICS
from ensembench.report.families import FAMILIES, family_of
from ensembench.report.figures import layout, lettering, marks, style
from ensembench.report.figures.curves import shown_of
from ensembench.report.figures.layout import Key
from ensembench.report.figures.style import DASHED, MUTED, SMALL, Chart
from ensembench.scoring.evaluation import Evaluation, ScoredModel
from ensembench.store.arrays import Array

MAX_DOTS = 60
SHORTEST_SECONDS = 1e-4


def axis_title(evaluation: Evaluation) -> str:
    metric = METRICS[evaluation.metric]
    return f"{metric.title} ({'higher' if metric.sign > 0 else 'lower'} is better)"


def scores(evaluation: Evaluation) -> Iterator[Chart]:
    shown = _on_scale(evaluation)
    if not shown:
        return
    caption = "Each model's test score, with its 95% interval."
    if evaluation.design.scored_splits > 1:
        caption = "Mean test scores with 95% intervals; the small dots are the single splits."
    if len(shown) > 1:
        caption += " Intervals can overlap where a paired test still finds a difference."
    yield Chart(
        "scores", "Scores", caption + _off_scale(evaluation, shown), partial(_scores, evaluation, shown)
    )


def cost(evaluation: Evaluation) -> Iterator[Chart]:
    shown = [scored for scored in _on_scale(evaluation, None) if scored.name != BASELINE]
    # Being quick is no merit in a model that is worse than a constant.
    useless = {c.model for c in evaluation.comparisons if c.reference == BASELINE and c.outcome == "worse"}
    shown = [scored for scored in shown if scored.name not in useless]
    if len(shown) < 2:
        return
    merits = METRICS[evaluation.metric].sign * np.array([scored.mean for scored in shown])
    for stage in ("fit", "predict"):
        seconds = np.maximum([getattr(scored, f"{stage}_seconds") for scored in shown], SHORTEST_SECONDS)
        front = pareto_front(seconds, merits)
        what = "fit one split" if stage == "fit" else "predict one split's test rows"
        caption = (
            f"Time to {what}, members included. The line is the Pareto front: nothing is both quicker and "
            f"better than {listed([shown[index].name for index in front], last='or')}."
        )
        paint = partial(_cost, evaluation, shown, seconds, front, stage)
        yield Chart(f"{stage}-time", f"Score against time to {stage}", caption, paint)


def overfitting(evaluation: Evaluation) -> Iterator[Chart]:
    shown = [
        scored
        for scored in _on_scale(evaluation)
        if scored.name != BASELINE and math.isfinite(scored.training_score)
    ]
    if not shown:
        return
    widest = max(shown, key=lambda scored: abs(scored.training_score - scored.mean))
    caption = (
        f"A score on rows that a model has seen says little about new ones. The gap is widest for "
        f"{widest.name}: {number(widest.training_score, evaluation.decimals)} on the first split's training "
        f"rows, {number(widest.mean, evaluation.decimals)} in the test.{_best_only(evaluation)}"
    )
    yield Chart("train-test", "Training against test", caption, partial(_overfitting, evaluation, shown))


def pareto_front(costs: Array, merits: Array) -> list[int]:
    """Positions of the points that no other matches in cost and passes in merit, cheapest first."""
    front: list[int] = []
    for index in np.lexsort((-merits, costs)):
        if not front or merits[index] > merits[front[-1]]:
            front.append(int(index))
    return front


def _on_scale(evaluation: Evaluation, most: int | None = layout.MAX_ROWS) -> list[ScoredModel]:
    """Leaves out a baseline, or a model far behind it, that would squeeze the rest into a corner."""
    ranked, sign = list(evaluation.ranked[:most]), METRICS[evaluation.metric].sign
    baseline = next((scored for scored in ranked if scored.name == BASELINE), None)
    if baseline is None or len(ranked) < 3:
        return ranked
    best = ranked[0]
    room = 3 * max(abs(best.mean - baseline.mean), np.nan_to_num(best.high - best.low))
    ranked = [scored for scored in ranked if sign * (baseline.mean - scored.mean) <= room]
    others = [scored for scored in ranked if scored is not baseline]
    if len(others) < 2 or ranked[-1] is not baseline:
        return ranked
    ends = [value for scored in others for value in (scored.low, scored.mean, scored.high)]
    low, high = np.nanmin(ends), np.nanmax(ends)
    return others if max(low - baseline.mean, baseline.mean - high) > (high - low) / 2 > 0 else ranked


def _off_scale(evaluation: Evaluation, shown: Sequence[ScoredModel]) -> str:
    names = {scored.name for scored in shown}
    off = [
        f"{s.name} ({number(s.mean, evaluation.decimals)})"
        for s in evaluation.ranked[: layout.MAX_ROWS]
        if s.name not in names
    ]
    return (f" Off the scale: {listed(off)}." if off else "") + _best_only(evaluation)


def _best_only(evaluation: Evaluation) -> str:
    return shown_of(layout.MAX_ROWS, len(evaluation.ranked))


def _scores(evaluation: Evaluation, shown: Sequence[ScoredModel]) -> Sheet:
    sheet, (axes,) = layout.row_panels(
        [scored.name for scored in shown], [axis_title(evaluation)], layout.family_keys(shown)
    )
    rows = np.arange(len(shown))
    low, mean, high = np.array([(s.low, s.mean, s.high) for s in shown]).T
    splits = np.array([scored.scores[evaluation.metric][:MAX_DOTS] for scored in shown])
    axes.axvline(mean[0], color=MUTED, linewidth=0.6, linestyle=DASHED)
    if splits.shape[1] > 1:
        scatter = np.linspace(0.17, 0.33, splits.shape[1])
        marks.dots(axes, splits.ravel(), (rows[:, None] + scatter).ravel(), "#a9afb8", 1.7)
    for family in FAMILIES:
        if any(own := [family_of(scored) == family for scored in shown]):
            marks.segments(axes, low[own], rows[own], high[own], rows[own], color=family.colour)
    marks.mark_models(axes, shown, mean, rows)
    axes.set_xlim(marks.padded([*low, *high, *splits.ravel()], 0.04))
    return sheet


def _cost(
    evaluation: Evaluation, shown: Sequence[ScoredModel], seconds: Array, front: list[int], stage: str
) -> Sheet:
    sheet, axes = layout.single_panel(
        f"seconds to {stage} (logarithmic)", axis_title(evaluation), layout.family_keys(shown), 170
    )
    x, y = np.log10(seconds), np.array([scored.mean for scored in shown])
    # At least two powers of ten are in view, to be the ticks.
    limits = min(x.min(), math.ceil(x.max()) - 1) - 0.25, math.ceil(x.max()) + 0.15
    axes.set(xlim=limits, ylim=marks.padded(y, 0.12))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda power, _: lettering.tick_label(10.0**power)))
    steps = [*x[front], limits[1]], [*y[front], y[front[-1]]]
    axes.plot(*steps, drawstyle="steps-post", color="#aab0b8", linewidth=0.9)
    marks.mark_models(axes, shown, x, y)
    order = [*front, *(index for index in range(len(shown)) if index not in front)]
    _label_points(sheet, axes, [shown[index].name for index in order], np.column_stack([x, y])[order])
    return sheet


def _label_points(sheet: Sheet, axes: Axes, names: Sequence[str], points: Array) -> None:
    """Each name goes to the first free place beside its point. One that finds none is left out."""
    places = axes.transData.transform(points)
    taken = [(x - 3, y - 3, x + 3, y + 3) for x, y in places]
    for name, (x, y) in zip(names[: layout.MAX_ROWS], places, strict=False):
        label = lettering.fitted(name, 110, SMALL)
        width = lettering.text_width(label, SMALL)
        for dx, dy, share in (
            (0, 8, 0.5),
            (5, 0, 0),
            (-5, 0, 1),
            (0, -8, 0.5),
            (2, 8, 0),
            (-2, 8, 1),
            (2, -8, 0),
            (-2, -8, 1),
        ):
            left, level = x + dx - share * width, y + dy
            box = (left, level - 4.2, left + width, level + 4.2)
            inside = axes.bbox.x0 < box[0] and box[2] < style.WIDTH
            if inside and not any(
                box[0] < r and a < box[2] and box[1] < t and b < box[3] for a, b, r, t in taken
            ):
                taken.append(box)
                align = {0: "left", 0.5: "center", 1: "right"}[share]
                lettering.write(sheet, x + dx, level, label, size=SMALL, ha=align)
                break


def _overfitting(evaluation: Evaluation, shown: Sequence[ScoredModel]) -> Sheet:
    keys = [Key("training rows", MUTED, "o", hollow=True), Key("test rows", MUTED, "o")]
    sheet, (axes,) = layout.row_panels([scored.name for scored in shown], [axis_title(evaluation)], keys)
    rows = np.arange(len(shown))
    train, test = np.array([(scored.training_score, scored.mean) for scored in shown]).T
    marks.segments(axes, train, rows, test, rows, color="#c4c9d0")
    marks.mark_models(axes, shown, train, rows, hollow=True)
    marks.mark_models(axes, shown, test, rows)
    axes.set_xlim(marks.padded([*train, *test]))
    return sheet
