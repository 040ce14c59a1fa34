"""A model's score, and its bias and variance, against the parameters of its grid."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet

from ensembench.config.wording import number
from ensembench.metrics.formulas import METRICS
from ensembench.report.families import family_of
from ensembench.report.figure import safe_name
from ensembench.report.figures import layout, lettering, style
from ensembench.report.figures.analyses import PARTS, decompositions, loss_title
from ensembench.report.figures.layout import Key
from ensembench.report.figures.scores import axis_title
from ensembench.report.figures.style import CLASS_COLOURS, DASHED, INK, MUTED, Chart
from ensembench.scoring.evaluation import Evaluation, ScoredModel

MAX_TICKS = 10


def sweeps(evaluation: Evaluation) -> Iterator[Chart]:
    for name in sorted({scored.sweep for scored in evaluation.ranked if scored.sweep}):
        points = [scored for scored in evaluation.ranked if scored.sweep == name and scored.swept]
        if len(points) < 3:  # Two are compared as well in the figure of scores.
            continue
        across = max(points[0].swept, key=lambda parameter: len(_values(points, parameter)))
        best, worst = (
            f"{number(point.mean, evaluation.decimals)} at {_setting(point.swept)}"
            for point in (points[0], points[-1])
        )
        caption = f"The test {METRICS[evaluation.metric].title} runs from {worst} to {best}."
        if len(_lines(points, across)) == 1:
            caption += " The band is its 95% interval."
        paint = partial(_scores, evaluation, points, across)
        yield Chart(f"sweep.{safe_name(name)}", f"{name} against {across}", caption, paint)
        parts = decompositions(evaluation)
        if len(split := [point for point in points if point.name in parts]) > 1:
            lowest = min(split, key=lambda point: parts[point.name].loss)
            caption = f"The sum of the two is lowest at {_setting(lowest.swept)}."
            paint = partial(_bias_variance, evaluation, split, across)
            yield Chart(f"sweep-parts.{safe_name(name)}", f"Bias and variance of {name}", caption, paint)


def _shown(value: Any) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _setting(swept: dict[str, Any]) -> str:
    return ", ".join(f"{parameter} = {_shown(value)}" for parameter, value in swept.items())


def _values(points: Sequence[ScoredModel], parameter: str) -> list[str]:
    """Numbers in order, then the rest: no limit on a depth comes after every limit."""
    values = sorted(
        (point.swept[parameter] for point in points),
        key=lambda value: (0, value, "") if isinstance(value, int | float) else (1, 0, str(value)),
    )
    return list(dict.fromkeys(map(_shown, values)))


def _lines(points: Sequence[ScoredModel], across: str) -> dict[str, tuple[list[int], list[ScoredModel]]]:
    """For each setting of the other parameters, its points and their places along the axis."""
    others = [parameter for parameter in points[0].swept if parameter != across]
    values = {parameter: _values(points, parameter) for parameter in [*others, across]}
    placed = [([values[p].index(_shown(point.swept[p])) for p in values], point) for point in points]
    lines: dict[str, tuple[list[int], list[ScoredModel]]] = {}
    for place, point in sorted(placed, key=lambda pair: pair[0]):
        places, members = lines.setdefault(_setting({p: point.swept[p] for p in others}), ([], []))
        places.append(place[-1])
        members.append(point)
    return lines


def _tick(axes: Axes, values: Sequence[str]) -> None:
    places = range(0, len(values), -(-len(values) // MAX_TICKS))
    room = axes.bbox.width / len(places)
    axes.set_xticks(places, [lettering.fitted(values[place], room, style.SMALL) for place in places])


def _line_keys(labels: Sequence[str]) -> list[Key]:
    return [
        Key(label, CLASS_COLOURS[index % len(CLASS_COLOURS)], line="-" if index < len(CLASS_COLOURS) else ":")
        for index, label in enumerate(labels)
    ]


def _scores(evaluation: Evaluation, points: Sequence[ScoredModel], across: str) -> Sheet:
    lines, colour = _lines(points, across), family_of(points[0]).colour
    alone = len(lines) == 1
    keys = (
        [Key("test rows", colour), Key("training rows", MUTED, line=DASHED)]
        if alone
        else _line_keys([*lines])
    )
    sheet, axes = layout.single_panel(across, axis_title(evaluation), keys)
    for (x, line), key in zip(lines.values(), keys, strict=False):
        low, mean, high, train = np.array([(p.low, p.mean, p.high, p.training_score) for p in line]).T
        axes.plot(x, mean, color=key.colour, linestyle=key.line, marker="o", markersize=4)
        if alone:
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(x, train, color=MUTED, linewidth=0.9, linestyle=DASHED)
    _tick(axes, _values(points, across))
    return sheet


def _bias_variance(evaluation: Evaluation, points: Sequence[ScoredModel], across: str) -> Sheet:
    lines, parts = _lines(points, across), decompositions(evaluation)
    if len(lines) == 1:
        keys = [*(Key(part.label, part.colour) for part in PARTS), Key("total", INK)]
        sheet, axes = layout.single_panel(across, loss_title(evaluation), keys)
        panels = [axes]
        drawn = [
            (axes, field, "", key) for field, key in zip(("bias", "variance", "loss"), keys, strict=True)
        ]
        lines = {"": next(iter(lines.values()))}
    else:
        keys = _line_keys([*lines])
        sheet, panels = layout.small_panels([part.label for part in PARTS], keys)
        drawn = []
        for axes, field in zip(panels, ("bias", "variance"), strict=True):
            layout.label_axes(sheet, axes, across, loss_title(evaluation))
            drawn += [(axes, field, key.label, key) for key in keys]
    for axes, field, label, key in drawn:
        x, line = lines[label]
        y = [getattr(parts[point.name], field) for point in line]
        axes.plot(x, y, color=key.colour, linestyle=key.line, marker="o", markersize=3.5)
    for axes in panels:
        _tick(axes, _values(points, across))
    return sheet
