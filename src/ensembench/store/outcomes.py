"""What a model or an ensemble leaves behind on one split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ensembench.store.arrays import Array

Status = Literal["ok", "failed", "timeout", "not_applicable"]
Sigmoid = tuple[float, float]
"""The slope and intercept that turn an SVM's decision values into log-odds."""


@dataclass(frozen=True)
class Prediction:
    point: Array
    """Class positions, or values."""
    scores: Array | None = None
    """Rows by classes, higher for likelier. None in regression, and where there are only labels."""
    probabilistic: bool = False
    """Whether `scores` are probabilities."""

    def take(self, rows: Array | slice) -> "Prediction":
        scores = None if self.scores is None else self.scores[rows]
        return Prediction(self.point[rows], scores, self.probabilistic)


def join_predictions(parts: Sequence[Prediction]) -> Prediction:
    import numpy as np  # Here, because planning imports this module.

    scores = [part.scores for part in parts if part.scores is not None]
    return Prediction(
        np.concatenate([part.point for part in parts]),
        np.concatenate(scores) if len(scores) == len(parts) else None,
        all(part.probabilistic for part in parts),
    )


@dataclass(frozen=True)
class StoppingCurve:
    """The learner's own loss after each round, on the rows that it stops on."""

    loss: str
    held_out: Array
    train: Array | None
    """Recorded on the first split only."""
    best_round: int
    """Counted from 1."""


@dataclass(frozen=True)
class Growth:
    """Point predictions as trees or rounds are added, a row per entry of `sizes`. First split only."""

    sizes: Array
    train: Array
    """On `plotted.sample(split.train)`."""
    test: Array
    """On `plotted.sample(split.test)`."""
    grid: Array | None = None
    """The running ensemble on the grid, for boosting with at most `plotted.MAX_DRAWN_ROUNDS` rounds."""
    grid_steps: Array | None = None
    """With `grid`: each round's own learner (AdaBoost), or what the round added (gradient boosting)."""
    row_weights: Array | None = None
    """With `grid`, for our own AdaBoost: rounds by `split.train`, the weights that each learnt from."""


@dataclass(frozen=True)
class Outcome:
    status: Status = "ok"
    reason: str = ""
    predictions: dict[str, Prediction] = field(default_factory=dict)
    """By row set: `test`, and for a model `validation`. The first split adds `grid` (see `plotted`) and,
    for a model, `train`, a sample of its training rows."""
    averaged: dict[str, Prediction] = field(default_factory=dict)
    """Out of fold, for a learner that stops early: its mean with its inner models, on `test` and `grid`."""
    fit_seconds: float = 0.0
    """Its own time, without its members'."""
    predict_seconds: float = 0.0
    averaging_seconds: float = 0.0
    """What `averaged` adds to the time to predict."""
    rows_learnt: int = 0
    """Rows that the model, or the ensemble's own part, learnt from. 0 for a plain vote."""
    out_of_bag: float | None = None
    """Accuracy or R² on out-of-bag rows, of the model or of the blender."""
    stopping: StoppingCurve | None = None
    sigmoid: Sigmoid | None = None
    growth: Growth | None = None
    members: tuple[int, ...] = ()
    """Positions, among an ensemble's members or a tuned model's candidates, of those that could be used."""
    weights: tuple[float, ...] | None = None
    """Each of `members`' share of the result, summing to 1: vote weights, or a blender's reliance on it."""
    without: tuple[dict[str, float], ...] = ()
    """For each of `members`, the test scores of the ensemble without it. First few splits only."""
    without_is_exact: bool = True
    """False where a costly blender was kept, and given the other members' mean in the member's place."""


@dataclass(frozen=True)
class BiasVariance:
    """Expected test loss over resampled training rows, and its parts. Noise counts as bias."""

    loss: float
    bias: float
    variance: float
    """Under 0–1 loss, the net variance of Domingos (2000), so that the parts always add up to `loss`."""


@dataclass(frozen=True)
class LearningCurve:
    rows: Array
    train: Array
    """Scores on the ranking metric, splits by sizes."""
    test: Array


@dataclass(frozen=True)
class Importance:
    columns: tuple[str, ...]
    permutation: Array
    """How much worse the ranking metric gets on test rows with a column shuffled, repeats by columns."""
    impurity: Array | None
    """Each column's share of the trees' impurity decrease, where the model reports one."""


@dataclass(frozen=True)
class Analysis:
    """One analysis of one model. When the status is ok, exactly one result is set."""

    status: Status = "ok"
    reason: str = ""
    bias_variance: BiasVariance | None = None
    learning_curve: LearningCurve | None = None
    importance: Importance | None = None


@dataclass(frozen=True)
class Pickled:
    """Models fitted on all rows. The only pickle among the results is held as bytes, under their checks."""

    status: Status = "ok"
    reason: str = ""
    content: Array | None = None
