"""A dataset that is there to answer one question, as the textbook experiments are."""

from typing import Literal

from pydantic import Field

from ensembench.config.base import Settings

FigureName = Literal[
    "scores",
    "drivers",
    "effects",
    "importance",
    "confusion",
    "roc",
    "precision-recall",
    "threshold",
    "calibration",
    "predicted",
    "coverage",
    "fit-time",
    "predict-time",
    "train-test",
    "surfaces",
    "rounds",
    "sweep",
    "sweep-parts",
    "growth",
    "stopping",
    "error-correlation",
    "weights",
    "left-out",
    "bias-variance",
    "learning",
]


class Question(Settings):
    """The report answers it from the results, in place of a recommendation."""

    text: str
    """The question, as the report shows it."""
    compare: tuple[tuple[str, str], ...] = ()
    """Pairs of leaderboard names. The answer says how the first of each does against the second."""
    figures: tuple[FigureName, ...] = Field(("scores",), min_length=1)
    """The [figures](report.md#figures) to draw. Without `compare`, the answer is what the first one shows."""
