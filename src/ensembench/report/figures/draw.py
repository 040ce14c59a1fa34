"""Draws one dataset's figures. A new kind of figure is one more entry in `CHARTS`."""

from collections.abc import Callable, Iterator

from ensembench.config.question import Question
from ensembench.report.figure import Figure
from ensembench.report.figures import analyses, curves, members, scores, style, surfaces, sweeps, winner
from ensembench.scoring.evaluation import Evaluation

CHARTS: tuple[Callable[[Evaluation], Iterator[style.Chart]], ...] = (
    scores.scores,
    surfaces.surfaces,
    surfaces.rounds,
    sweeps.sweeps,
    scores.overfitting,
    scores.cost,
    curves.growth,
    curves.stopping,
    winner.confusion,
    winner.roc,
    winner.calibration,
    winner.predicted,
    members.correlation,
    members.weights,
    members.left_out,
    analyses.bias_variance,
    curves.learning,
    analyses.importance,
)


def draw(
    evaluation: Evaluation, part: int = 0, parts: int = 1, question: Question | None = None
) -> tuple[Figure, ...]:
    """Every `parts`-th figure, starting with number `part`, counted from 0."""
    with style.styled():
        charts = list(enumerate(chart for describe in CHARTS for chart in describe(evaluation)))
        return tuple(style.finish(chart, position) for position, chart in charts[part::parts])
