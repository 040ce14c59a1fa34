"""Draws one dataset's figures. A new kind of figure is one more entry in `CHARTS`."""

from collections.abc import Callable, Iterator

from ensembench.config.question import Question
from ensembench.report.figure import Figure, Topic
from ensembench.report.figures import (
    analyses,
    curves,
    drivers,
    members,
    mistakes,
    scores,
    style,
    surfaces,
    sweeps,
)
from ensembench.scoring.evaluation import Evaluation

CHARTS: dict[str, tuple[Topic, Callable[[Evaluation], Iterator[style.Chart]]]] = {
    "scores": ("field", scores.scores),
    "drivers": ("drivers", drivers.drivers),
    "effects": ("drivers", drivers.effects),
    "importance": ("drivers", analyses.importance),
    "confusion": ("errors", mistakes.confusion),
    "threshold": ("errors", mistakes.threshold),
    "precision-recall": ("errors", mistakes.precision_recall),
    "roc": ("errors", mistakes.roc),
    "calibration": ("errors", mistakes.calibration),
    "predicted": ("errors", mistakes.predicted),
    "coverage": ("errors", mistakes.coverage),
    "fit-time": ("cost", scores.fit_time),
    "predict-time": ("cost", scores.predict_time),
    "surfaces": ("inside", surfaces.surfaces),
    "rounds": ("inside", surfaces.rounds),
    "sweep": ("cost", sweeps.scores),
    "sweep-parts": ("inside", sweeps.parts),
    "train-test": ("inside", scores.overfitting),
    "growth": ("inside", curves.growth),
    "stopping": ("inside", curves.stopping),
    "error-correlation": ("inside", members.correlation),
    "weights": ("inside", members.weights),
    "left-out": ("inside", members.left_out),
    "bias-variance": ("inside", analyses.bias_variance),
    "learning": ("inside", curves.learning),
}


def charts(
    evaluation: Evaluation, question: Question | None = None, brief: bool = False
) -> list[tuple[Topic, style.Chart]]:
    """Described but not yet drawn: those that the question asks for, or if `brief` the first, or all."""
    names = question.figures if question else ("scores",) if brief else CHARTS
    return [(CHARTS[name][0], chart) for name in names for chart in CHARTS[name][1](evaluation)]


def draw(
    evaluation: Evaluation,
    part: int = 0,
    parts: int = 1,
    question: Question | None = None,
    brief: bool = False,
) -> tuple[Figure, ...]:
    """Every `parts`-th figure, starting with number `part`, counted from 0."""
    with style.styled():
        own = list(enumerate(charts(evaluation, question, brief)))[part::parts]
        return tuple(style.finish(chart, position, topic) for position, (topic, chart) in own)
