"""A model's score, and its bias and variance, against the parameters of its grid."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Sheet

from ensembench.config.wording import number
from ensembench.report.families import family_of
from ensembench.report.figure import safe_name
from ensembench.report.figures import sheets
from ensembench.report.figures.analyses import PARTS, decompositions, loss_title
from ensembench.report.figures.scores import axis_title
from ensembench.report.figures.sheets import Key
from ensembench.report.figures.style import CLASS_COLOURS, DASHED, INK, MUTED, Chart
from ensembench.scoring.evaluation import Evaluation, ScoredModel


def scores(evaluation: Evaluation) -> Iterator[Chart]:
    for name, points, across in _sweeps(evaluation):
        best, worst = (
            f"{number(point.mean, evaluation.decimals)} at {_setting(point.swept)}"
            for point in (points[0], points[-1])
        )
        finding = f"The test {evaluation.ranking.title} runs from {worst} to {best}."
        caption = "The band is its 95% interval." * (len(_lines(points, across)) == 1)
        paint = partial(_scores, evaluation, points, across)
        yield Chart(f"sweep.{safe_name(name)}", f"{name} against {across}", caption, paint, finding)


def parts(evaluation: Evaluation) -> Iterator[Chart]:
    known = decompositions(evaluation)
    for name, points, across in _sweeps(evaluation):
        if len(own := [point for point in points if point.name in known]) < 2:
            continue
        lowest = min(own, key=lambda point: known[point.name].loss)
        finding = f"Bias and variance together are lowest at {_setting(lowest.swept)}."
        if len(lines := _lines(own, across)) == 1:
            line = next(iter(lines.values()))[1]
            first, last = known[line[0].name], known[line[-1].name]
            finding += (
                f" From {_setting(line[0].swept)} to {_shown(line[-1].swept[across])}, "
                f"bias goes from {number(first.bias)} to {number(last.bias)}, "
                f"and variance from {number(first.variance)} to {number(last.variance)}."
            )
        paint = partial(_bias_variance, evaluation, own, across)
        yield Chart(f"sweep-parts.{safe_name(name)}", f"Bias and variance of {name}", "", paint, finding)


def _sweeps(evaluation: Evaluation) -> Iterator[tuple[str, list[ScoredModel], str]]:
    """Each grid's name, its points, and the parameter that has most values."""
    for name in sorted({scored.sweep for scored in evaluation.ranked if scored.sweep}):
        points = [scored for scored in evaluation.ranked if scored.sweep == name and scored.swept]
        if len(points) > 2:  # Two are compared as well in the figure of scores.
            yield name, points, max(points[0].swept, key=lambda parameter: len(_values(points, parameter)))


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
    sheet, axes = sheets.single_panel(across, axis_title(evaluation), keys)
    for (x, line), key in zip(lines.values(), keys, strict=False):
        low, mean, high, train = np.array([(p.low, p.mean, p.high, p.training_score) for p in line]).T
        axes.plot(x, mean, color=key.colour, linestyle=key.line, marker="o", markersize=4)
        if alone:
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(x, train, color=MUTED, linewidth=0.9, linestyle=DASHED)
    sheets.name_ticks(axes, _values(points, across))
    return sheet


def _bias_variance(evaluation: Evaluation, points: Sequence[ScoredModel], across: str) -> Sheet:
    lines, known = _lines(points, across), decompositions(evaluation)
    if len(lines) == 1:
        keys = [*(Key(part.label, part.colour) for part in PARTS), Key("total", INK)]
        sheet, axes = sheets.single_panel(across, loss_title(evaluation), keys)
        panels = [axes]
        drawn = [
            (axes, field, "", key) for field, key in zip(("bias", "variance", "loss"), keys, strict=True)
        ]
        lines = {"": next(iter(lines.values()))}
    else:
        keys = _line_keys([*lines])
        sheet, panels = sheets.small_panels([part.label for part in PARTS], keys)
        drawn = []
        for axes, field in zip(panels, ("bias", "variance"), strict=True):
            sheets.label_axes(sheet, axes, across, loss_title(evaluation))
            drawn += [(axes, field, key.label, key) for key in keys]
    for axes, field, label, key in drawn:
        x, line = lines[label]
        y = [getattr(known[point.name], field) for point in line]
        axes.plot(x, y, color=key.colour, linestyle=key.line, marker="o", markersize=3.5)
    for axes in panels:
        sheets.name_ticks(axes, _values(points, across))
    return sheet
