"""Decision boundaries for two features, fitted curves for one, and boosting round by round."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure as Sheet

from ensembench.config.wording import listed, number, percent
from ensembench.report.families import family_of
from ensembench.report.figure import safe_name
from ensembench.report.figures import marks, sheets
from ensembench.report.figures.heatmap import DIVERGING
from ensembench.report.figures.sheets import Key
from ensembench.report.figures.style import CLASS_COLOURS, INK, Chart
from ensembench.scoring.evaluation import Evaluation, Landscape, Surface
from ensembench.store.arrays import Array

MAX_BOOSTED = 4
GREY = "#9aa1ab"


def surfaces(evaluation: Evaluation) -> Iterator[Chart]:
    if (land := evaluation.landscape) is None:
        return
    title = "Fitted curves" if len(land.axes) == 1 else "Fitted surfaces"
    if len(land.axes) == 2 and evaluation.classes:
        title = "Decision boundaries"
    caption = (
        f"What the first split's models predict, with {len(land.targets):,} of its training rows. "
        f"The numbers are the leaderboard's scores. {_directions(evaluation, land)}"
    )
    yield Chart("surfaces", title, caption, partial(_surfaces, evaluation, land))


def rounds(evaluation: Evaluation) -> Iterator[Chart]:
    if (land := evaluation.landscape) is None:
        return
    boosted = [
        (s, s.steps, s.running) for s in land.surfaces if s.steps is not None and s.running is not None
    ]
    for surface, steps, running in boosted[:MAX_BOOSTED]:
        left = "each round's own learner"
        if _has_one_boundary(evaluation, land):
            left += ", with the first round's boundary dashed"
        if surface.row_weights is not None:
            left += ", and each row as large as its weight"
        if _adds_up(evaluation, steps, running):
            left = "what each round adds, fitted to the residuals that the rounds before it left"
        caption = f"Left: {left}. Right: the ensemble so far. {_directions(evaluation, land)}"
        paint = partial(_rounds, evaluation, land, surface, steps, running)
        yield Chart(
            f"rounds-{safe_name(surface.model)}",
            f"{surface.model}, round by round",
            caption,
            paint,
            _change(evaluation, surface),
        )


def _change(evaluation: Evaluation, surface: Surface) -> str:
    if not evaluation.classes:
        curve = next((own for own in evaluation.growth if own.model == surface.model), None)
        if curve is None:
            return ""
        errors = listed([number(error) for error in curve.held_out])
        return f"Round by round, the first split's test {curve.measure} is {errors}."
    steps = [] if surface.steps is None else list(surface.steps)
    moved = [percent(float(np.mean(before != after))) for before, after in pairwise(steps)]
    if not moved:
        return ""
    finding = (
        f"From round to round, the learners of {surface.model} differ on {listed(moved)} of the picture."
    )
    if surface.row_weights is None:
        return finding
    last = surface.row_weights[-1]
    ratio = number(last.max() / last.min(), 1)
    return f"{finding} By the last, the heaviest row weighs {ratio} times the lightest."


def _directions(evaluation: Evaluation, land: Landscape) -> str:
    if len(land.axes) == 1:
        return f"Across: {land.features[0]}. Up: {evaluation.target_name}."
    shade = "" if evaluation.classes else f" Blue is a high {evaluation.target_name}, orange a low one."
    return f"Across: {land.features[0]}. Up: {land.features[1]}.{shade}"


def _adds_up(evaluation: Evaluation, steps: Array, running: Array) -> bool:
    """Whether the steps are terms of a sum, as in gradient boosting, and not learners that vote."""
    if evaluation.classes:
        return steps.dtype.kind == "f"
    return np.allclose(np.diff(running, axis=0), steps[1:], atol=1e-4 * np.ptp(running)) and len(steps) > 1


def _has_one_boundary(evaluation: Evaluation, land: Landscape) -> bool:
    return len(evaluation.classes) == 2 and len(land.axes) == 2


def _class_colour(label: int) -> str:
    return CLASS_COLOURS[label % len(CLASS_COLOURS)]


def _panels(evaluation: Evaluation, land: Landscape, titles: Sequence[str]) -> tuple[Sheet, list[Axes]]:
    labels = evaluation.classes[: len(CLASS_COLOURS)]
    keys = [Key(label, _class_colour(index), "o") for index, label in enumerate(labels)]
    sheet, panels = sheets.small_panels(titles, keys, ticks=len(land.axes) == 1)
    for axes in panels:
        axes.set_xlim(*land.axes[0][[0, -1]])
        if len(land.axes) == 2:
            axes.set_ylim(*land.axes[1][[0, -1]])
    return sheet, panels


def _surfaces(evaluation: Evaluation, land: Landscape) -> Sheet:
    leaderboard = [evaluation.model(surface.model) for surface in land.surfaces]
    titles = [f"{s.label} · {number(s.mean, evaluation.decimals)}" for s in leaderboard]
    sheet, panels = _panels(evaluation, land, titles)
    for axes, surface, scored in zip(panels, land.surfaces, leaderboard, strict=True):
        _predictions(axes, evaluation, land, surface.point, family_of(scored).colour, surface.lead)
    return sheet


def _rounds(evaluation: Evaluation, land: Landscape, surface: Surface, steps: Array, running: Array) -> Sheet:
    titles = [title for n in range(1, len(steps) + 1) for title in (f"round {n}", f"after round {n}")]
    sheet, panels = _panels(evaluation, land, titles)
    colour = family_of(evaluation.model(surface.model)).colour
    weights = [None] * len(steps) if surface.row_weights is None else surface.row_weights
    for step, total, own, left, right in zip(steps, running, weights, panels[::2], panels[1::2], strict=True):
        _predictions(right, evaluation, land, total, colour)
        if not _adds_up(evaluation, steps, running):
            _predictions(left, evaluation, land, step, colour, weights=own)
            if _has_one_boundary(evaluation, land) and np.ptp(steps[0]):
                first = steps[0].reshape(len(land.axes[1]), -1)
                left.contour(*land.axes, first, [0.5], colors=INK, linewidths=0.6, linestyles="dashed")
        elif len(land.axes) == 2:
            _shade(left, land, step, -np.abs(steps).max(), np.abs(steps).max())
        else:
            if not evaluation.classes:
                before = np.interp(land.points[:, 0], land.axes[0], total - step)
                marks.dots(left, land.points[:, 0], land.targets - before, GREY, 2)
            left.plot(land.axes[0], step, color=colour)
    return sheet


def _predictions(
    axes: Axes,
    evaluation: Evaluation,
    land: Landscape,
    point: Array,
    colour: str,
    lead: Array | None = None,
    weights: Array | None = None,
) -> None:
    x = land.points[:, 0]
    if evaluation.classes:
        _regions(axes, land, point, lead)
        y = land.points[:, 1] if len(land.axes) == 2 else land.targets
        # A dot's area follows its weight, in a few steps, since each step is one path of the SVG.
        sizes = (
            np.full(len(x), 2.4) if weights is None else np.clip(np.round(4.8 * np.sqrt(weights)) / 2, 1, 9)
        )
        for label, size in sorted(set(zip(land.targets, sizes, strict=True))):
            own = (land.targets == label) & (sizes == size)
            marks.dots(axes, x[own], y[own], _class_colour(label), size)
    elif len(land.axes) == 1:
        marks.dots(axes, x, land.targets, GREY, 2)
        axes.plot(land.axes[0], point, color=colour)
    else:
        _shade(axes, land, point, *marks.padded(land.targets, 0))
        marks.dots(axes, x, land.points[:, 1], INK, 1.2, alpha=0.5)


def _regions(axes: Axes, land: Landscape, labels: Array, lead: Array | None) -> None:
    if len(land.axes) == 1:
        # Classes stand one above another, and each region is a band across them all.
        up, labels, lead = (
            np.array([-0.5, max(land.targets.max(), labels.max()) + 0.5]),
            np.tile(labels, 2),
            None,
        )
        sheets.drop_ticks(axes, "y")
    else:
        up = land.axes[1]
    for label in np.unique(labels):
        inside = (labels == label) - 0.5 if lead is None else lead * (1 if label else -1)
        pale = tuple(0.8 + 0.2 * channel for channel in to_rgb(_class_colour(int(label))))
        axes.contourf(
            land.axes[0], up, inside.reshape(len(up), -1), [0, np.abs(inside).max() + 1], colors=[pale]
        )


def _shade(axes: Axes, land: Landscape, values: Array, low: float, high: float) -> None:
    levels = np.linspace(*marks.padded([low, high], 0.001), 12)
    field = np.clip(values, low, high).reshape(len(land.axes[1]), -1)
    axes.contourf(*land.axes, field, levels, cmap=DIVERGING)
