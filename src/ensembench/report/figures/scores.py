"""The leaderboard as figures: scores with intervals, their cost, and training against test."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ensembench.config.base import BASELINE
from ensembench.config.wording import counted, listed, number
from ensembench.report.families import FAMILIES, family_of
from ensembench.report.figures import lettering, marks, sheets
from ensembench.report.figures.curves import shown_of
from ensembench.report.figures.sheets import Key
from ensembench.report.figures.style import BLUE, DASHED, INK, MUTED, SMALL, Chart
from ensembench.report.grids import standing_word
from ensembench.scoring.evaluation import Evaluation, ScoredModel
from ensembench.store.arrays import Array

STANDING_ROOM = 44
FEW_MODELS = 2
FAR_BEHIND = 5
"""Times the middle model's distance from the best, or the width of the best's interval."""
SHORTEST_SECONDS = 1e-4


def axis_title(evaluation: Evaluation) -> str:
    metric = evaluation.ranking
    return f"{metric.title} ({'higher' if metric.sign > 0 else 'lower'} is better)"


def scores(evaluation: Evaluation) -> Iterator[Chart]:
    if not (shown := evaluation.ranked[: sheets.MAX_ROWS]):
        return
    rivals = [scored for scored in evaluation.ranked[1:] if scored.standing != "worse"]
    finding = f"{evaluation.ranked[0].label} has the best score"
    finding += f", and {counted(len(rivals), 'other')} may be as good." if rivals else "."
    caption = (
        "Each line is a 95% interval. Two can overlap where a comparison on the same rows still finds a "
        f"difference.{' The shaded row is the one to use.' * bool(evaluation.winner)}"
    )
    caption += _best_only(evaluation)
    yield Chart("scores", "How the models stand", caption, partial(_scores, evaluation, shown), finding)


def fit_time(evaluation: Evaluation) -> Iterator[Chart]:
    return _time(evaluation, "fit", "fit one split", lambda scored: scored.fit_seconds)


def predict_time(evaluation: Evaluation) -> Iterator[Chart]:
    return _time(
        evaluation, "predict", "predict one split's test rows", lambda scored: scored.predict_seconds
    )


def _time(
    evaluation: Evaluation, stage: str, work: str, seconds_of: Callable[[ScoredModel], float]
) -> Iterator[Chart]:
    # Being quick is no merit in a model that is worse than a constant.
    shown = [
        scored
        for scored in _on_scale(evaluation)
        if (own := evaluation.comparison(scored.name, BASELINE)) is not None and own.outcome != "worse"
    ]
    if len(shown) < 2:
        return
    shown.sort(key=seconds_of)
    seconds = np.maximum([seconds_of(scored) for scored in shown], SHORTEST_SECONDS)
    front = pareto_front(seconds, evaluation.ranking.sign * np.array([scored.mean for scored in shown]))
    finding = (
        f"Nothing is both quicker and better than {listed([shown[at].label for at in front], last='or')}."
    )
    caption = f"These have a filled mark. The time is to {work}, members included, quickest first."
    paint = partial(_cost, evaluation, shown, seconds, front, stage)
    yield Chart(f"{stage}-time", f"Score against time to {stage}", caption, paint, finding)


def overfitting(evaluation: Evaluation) -> Iterator[Chart]:
    shown = [
        scored
        for scored in _on_scale(evaluation)
        if scored.name != BASELINE and math.isfinite(scored.training_score)
    ]
    if not shown:
        return
    widest = max(shown, key=lambda scored: abs(scored.training_score - scored.mean))
    caption = f"A score on rows that a model has seen says little about new ones.{_best_only(evaluation)}"
    finding = (
        "The gap is widest for "
        f"{widest.name}: {number(widest.training_score, evaluation.decimals)} on the first split's training "
        f"rows, {number(widest.mean, evaluation.decimals)} in the test."
    )
    yield Chart(
        "train-test", "Training against test", caption, partial(_overfitting, evaluation, shown), finding
    )


def pareto_front(costs: Array, merits: Array) -> list[int]:
    """Positions of the points that no other matches in cost and passes in merit, cheapest first."""
    front: list[int] = []
    for index in np.lexsort((-merits, costs)):
        if not front or merits[index] > merits[front[-1]]:
            front.append(int(index))
    return front


def _on_scale(evaluation: Evaluation) -> list[ScoredModel]:
    """The best models, without any so far behind that it would squeeze the rest into a corner."""
    ranked = list(evaluation.ranked[: sheets.MAX_ROWS])
    if len(ranked) <= FEW_MODELS:
        return ranked
    best, middle = ranked[0], ranked[len(ranked) // 2]
    room = FAR_BEHIND * max(abs(best.mean - middle.mean), np.nan_to_num(best.high - best.low))
    return [scored for scored in ranked if not abs(best.mean - scored.mean) > room > 0]


def _best_only(evaluation: Evaluation) -> str:
    return shown_of(sheets.MAX_ROWS, len(evaluation.ranked))


def _scores(evaluation: Evaluation, shown: Sequence[ScoredModel]) -> Sheet:
    sheet, (axes,) = sheets.row_panels(
        [scored.label for scored in shown], [axis_title(evaluation)], sheets.family_keys(shown), STANDING_ROOM
    )
    near = _on_scale(evaluation)
    rows = np.arange(len(near))
    low, mean, high = np.array([(s.low, s.mean, s.high) for s in near]).T
    axes.axvline(mean[0], color=MUTED, linewidth=0.6, linestyle=DASHED)
    for family in FAMILIES:
        if any(own := [family_of(scored) == family for scored in near]):
            marks.segments(axes, low[own], rows[own], high[own], rows[own], color=family.colour)
    marks.mark_models(axes, near, mean, rows)
    axes.set_xlim(marks.padded([*low, *mean, *high], 0.04))
    step = axes.bbox.height / len(shown)
    for row, scored in enumerate(shown):
        level = axes.bbox.y1 - (row + 0.5) * step
        colour = {"best": BLUE, "as_good": BLUE, "worse": MUTED}.get(str(scored.standing), INK)
        lettering.write(sheet, axes.bbox.x1 + 8, level, standing_word(scored), size=SMALL, color=colour)
        if row >= len(near):
            score = number(scored.mean, evaluation.decimals)
            edge = (
                (axes.bbox.x0 + 2, f"← {score}", "left")
                if evaluation.ranking.sign > 0
                else (axes.bbox.x1, f"{score} →", "right")
            )
            lettering.write(sheet, edge[0], level, edge[1], size=SMALL, color=MUTED, ha=edge[2])
        if scored.name == evaluation.winner:
            marks.highlight(sheet, level, step)
    return sheet


def _cost(
    evaluation: Evaluation, shown: Sequence[ScoredModel], seconds: Array, front: list[int], stage: str
) -> Sheet:
    """A row for each model, since names beside scattered points cannot all be read."""
    sheet, (times, merits) = sheets.row_panels(
        [scored.label for scored in shown],
        [f"seconds to {stage}", evaluation.ranking.title],
        sheets.family_keys(shown),
    )
    powers, means = np.log10(seconds), np.array([scored.mean for scored in shown])
    # At least two powers of ten are in view, to be the ticks.
    times.set_xlim(min(powers.min(), math.ceil(powers.max()) - 1) - 0.25, math.ceil(powers.max()) + 0.15)
    times.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    times.xaxis.set_major_formatter(FuncFormatter(lambda power, _: lettering.tick_label(10.0**power)))
    merits.set_xlim(marks.padded(means, 0.08))
    behind = [row for row in range(len(shown)) if row not in front]
    for axes, x in ((times, powers), (merits, means)):
        for rows in (front, behind):
            marks.mark_models(
                axes, [shown[row] for row in rows], x[rows], np.array(rows), hollow=rows is behind
            )
    return sheet


def _overfitting(evaluation: Evaluation, shown: Sequence[ScoredModel]) -> Sheet:
    keys = [Key("training rows", MUTED, "o", hollow=True), Key("test rows", MUTED, "o")]
    sheet, (axes,) = sheets.row_panels([scored.label for scored in shown], [axis_title(evaluation)], keys)
    rows = np.arange(len(shown))
    train, test = np.array([(scored.training_score, scored.mean) for scored in shown]).T
    marks.segments(axes, train, rows, test, rows, color="#c4c9d0")
    marks.mark_models(axes, shown, train, rows, hollow=True)
    marks.mark_models(axes, shown, test, rows)
    axes.set_xlim(marks.padded([*train, *test]))
    return sheet
