"""All that is known of one dataset once it is scored. Pages and figures read nothing else."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ensembench.config.base import BASELINE, Role, Task
from ensembench.data.table import Finding
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Analysis, Status


@dataclass(frozen=True)
class ScoredModel:
    """One entry's row of the leaderboard. `mean`, `low`, `high` and `rank` are set when the status is ok."""

    name: str
    kind: str
    role: Role
    status: Status
    reason: str = ""
    note: str = ""
    """Which members it had to do without, or which candidate tuning picked."""
    rank: int | None = None
    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    means: dict[str, float] = field(default_factory=dict)
    """Every metric that is defined, averaged over the splits."""
    scores: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """The same per split, NaN where undefined."""
    timings: dict[int, tuple[float, float]] = field(default_factory=dict)
    """Seconds to fit and to predict, members included, by each split on which it ran."""
    training_score: float = math.nan
    """On a sample of the first split's training rows."""
    unseen_score: float = math.nan
    """On the fixed test rows that repeat no training row, where some do."""
    out_of_bag: float = math.nan
    rows_learnt: int = 0
    sweep: str | None = None
    swept: dict[str, Any] = field(default_factory=dict)

    @property
    def fit_seconds(self) -> float:
        return self._mean_seconds(0)

    @property
    def predict_seconds(self) -> float:
        return self._mean_seconds(1)

    @property
    def seconds(self) -> float:
        return self.fit_seconds + self.predict_seconds

    def _mean_seconds(self, stage: int) -> float:
        return sum(pair[stage] for pair in self.timings.values()) / (len(self.timings) or math.nan)


@dataclass(frozen=True)
class Comparison:
    """`model`'s score less `reference`'s. The interval is for this pair alone; `p` is adjusted."""

    model: str
    reference: str
    difference: float
    low: float
    high: float
    p: float
    outcome: Literal["better", "worse", "unclear"]
    """Of `model`."""


@dataclass(frozen=True)
class Design:
    """How the rows were used. Row counts are means over the splits."""

    rows: int
    features: int
    splits: int
    scored_splits: int
    """Those on which the ranking metric is defined."""
    train_rows: int
    validation_rows: int
    test_rows: int
    out_of_fold: bool
    fixed_test: bool
    repeated_test_rows: int
    weighted: bool
    grouped: bool
    timed: bool
    method: str
    seed: int


@dataclass(frozen=True)
class Calibration:
    predicted: Array
    observed: Array
    error: float
    """The mean gap between the two, each bin weighted by its rows."""
    error_by_chance: float
    """The gap that perfect probabilities would show on so many rows."""
    overconfidence: float
    """The mean gap, counted as negative where the model is less sure than it could be."""


@dataclass(frozen=True)
class RocCurve:
    label: str
    false_positives: Array
    true_positives: Array


@dataclass(frozen=True)
class Matrix:
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: Array


@dataclass(frozen=True)
class Inspection:
    """The winner's test predictions, each row counted once."""

    confusion: Matrix | None = None
    roc: tuple[RocCurve, ...] = ()
    calibration: Calibration | None = None
    actual_and_predicted: Array | None = None


@dataclass(frozen=True)
class Diversity:
    """Why combiners win or lose."""

    error_correlation: Matrix | None = None
    weights: Matrix | None = None
    """Members by combiners, NaN where it is no member."""
    gain_without: Matrix | None = None
    """Members by combiners: how much better the combiner scores without the member."""
    approximate: tuple[str, ...] = ()
    """Combiners that were not fitted again without each member."""


@dataclass(frozen=True)
class Curve:
    """A model's training and held-out results as trees or rounds are added, on the first split."""

    model: str
    measure: str
    steps: Array
    train: Array | None
    held_out: Array
    best: int
    """The step with the best held-out result."""
    stopped: int | None


@dataclass(frozen=True)
class Surface:
    """A model's predictions on the grid."""

    model: str
    point: Array
    lead: Array | None = None
    """With two classes, the second's score less the first's, which gives a smoother boundary."""
    running: Array | None = None
    """Rounds by grid points."""
    steps: Array | None = None


@dataclass(frozen=True)
class Landscape:
    """A table of one or two numeric features, with what the first split's models make of it."""

    features: tuple[str, ...]
    axes: tuple[Array, ...]
    points: Array
    """Some training rows."""
    targets: Array
    surfaces: tuple[Surface, ...]


@dataclass(frozen=True)
class Failure:
    model: str
    status: Status
    reason: str
    analysis: str | None = None
    """The analysis that failed, or None when the model itself did."""


@dataclass(frozen=True)
class Evaluation:
    name: str
    description: str
    task: Task
    target_name: str
    classes: tuple[str, ...]
    numeric_columns: tuple[str, ...]
    """The user's columns that models read as numbers or dates."""
    categorical_columns: tuple[str, ...]
    metric: str
    decimals: int
    """How many decimals of the ranking metric are worth showing."""
    design: Design
    leaderboard: tuple[ScoredModel, ...]
    """Best first, then the entries without a score."""
    winner: str | None
    corrected_score: float
    """The winner's, less what it owes to being picked. NaN when there was no choice."""
    comparisons: tuple[Comparison, ...]
    verdict: tuple[str, ...]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    inspection: Inspection
    diversity: Diversity
    growth: tuple[Curve, ...]
    stopping: tuple[Curve, ...]
    landscape: Landscape | None
    analyses: dict[str, dict[str, Analysis]]
    brief: int = 1
    """How many of the verdict's first sentences are its gist."""

    @property
    def ranked(self) -> tuple[ScoredModel, ...]:
        return tuple(scored for scored in self.leaderboard if scored.status == "ok")

    @property
    def beats_baseline(self) -> tuple[str, ...]:
        return tuple(c.model for c in self.comparisons if c.reference == BASELINE and c.outcome == "better")

    @cached_property
    def rivals(self) -> tuple[str, ...]:
        """The entries that these data cannot tell from the winner, best first."""
        unclear = {
            name
            for c in self.comparisons
            if c.outcome == "unclear" and self.winner in (c.model, c.reference)
            for name in (c.model, c.reference)
        }
        return tuple(scored.name for scored in self.ranked[1:] if scored.name in unclear)

    @property
    def failures(self) -> tuple[Failure, ...]:
        """Every entry and analysis that failed or ran out of time."""
        models = [Failure(s.name, s.status, s.reason) for s in self.leaderboard]
        analyses = [
            Failure(model, result.status, result.reason, analysis)
            for analysis, results in self.analyses.items()
            for model, result in results.items()
        ]
        return tuple(failure for failure in models + analyses if failure.status in ("failed", "timeout"))

    def model(self, name: str) -> ScoredModel:
        return self._by_name[name]

    def comparison(self, model: str, reference: str) -> Comparison | None:
        return self._comparisons.get((model, reference))

    @cached_property
    def _by_name(self) -> dict[str, ScoredModel]:
        return {scored.name: scored for scored in self.leaderboard}

    @cached_property
    def _comparisons(self) -> dict[tuple[str, str], Comparison]:
        return {(c.model, c.reference): c for c in self.comparisons}
