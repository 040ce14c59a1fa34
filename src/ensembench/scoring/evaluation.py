"""All that is known of one dataset once it is scored. Pages and figures read nothing else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from ensembench.config.base import BASELINE, Role, Task
from ensembench.config.metrics import Metric
from ensembench.data.table import Finding
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Analysis, Status

Standing = Literal["best", "as_good", "undecided", "worse"]


@dataclass(frozen=True)
class ScoredModel:
    """A row of the leaderboard. The rank, the mean and the standing are set when the status is ok."""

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
    """With a time, the interval is for its score in one further period."""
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
    standing: Standing | None = None
    chance_best: float = math.nan
    beaten_by: str | None = None
    """For a model that is worse, the one whose lead is the clearest."""
    estimated_seconds: float = math.nan
    """Of one fit, with those of the members that it uses. From a formula, so alike on any machine."""
    family: str | None = None
    title: str | None = None
    stopped: bool = False
    """Whether it got fewer splits because it was plainly beaten on validation rows."""

    @property
    def label(self) -> str:
        return self.title or self.name

    @property
    def splits(self) -> int:
        return len(self.timings)

    @property
    def is_ensemble(self) -> bool:
        """Whether it combines several learners, as bagging, boosting, votes and stacks do."""
        return self.role in ("learner", "combiner")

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
    """`model`'s score less `reference`'s. The interval and `p` are for this pair alone."""

    model: str
    reference: str
    difference: float
    low: float
    high: float
    p: float
    outcome: Literal["better", "worse", "unclear"]
    """Of `model`. It is clear where `p_holm` is below 5%, or where this lead is what makes a model worse."""
    p_holm: float = math.nan
    """Adjusted within its family: the pairs with the baseline, those with the reference, or the rest."""

    def reversed(self) -> "Comparison":
        outcome: Any = {"better": "worse", "worse": "better"}.get(self.outcome, "unclear")
        pair = replace(self, model=self.reference, reference=self.model, outcome=outcome)
        return replace(pair, difference=-self.difference, low=-self.high, high=-self.low)


@dataclass(frozen=True)
class Alternative:
    """A much cheaper model than the recommended one."""

    model: str
    loss: float
    """How much worse its score is. Below 0 where it is the better."""
    low: float
    high: float
    saving: float
    """How many times less time it took to fit and predict."""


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
    """Whether the user named a `group`."""
    timed: bool
    method: str
    """The units that are taken as independent: `rows`, `groups` or `blocks`; or `mcnemar`."""
    seed: int
    added_splits: int = 0
    """How many of `splits` were added for the contenders alone."""
    copies_together: bool = False


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: str
    blanks: int
    levels: int
    """0 for a number or a date."""


@dataclass(frozen=True)
class DataSummary:
    """The rows and columns that models saw."""

    rows: int = 0
    rows_with_blanks: int = 0
    class_shares: dict[str, float] = field(default_factory=dict)
    target_quantiles: tuple[float, ...] = ()
    """In regression: the least, the quartiles and the greatest."""
    columns: tuple[ColumnSummary, ...] = ()


@dataclass(frozen=True)
class ReliabilityCurve:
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
class ClassCurve:
    """Precision (`y`) against recall (`x`)."""

    label: str
    x: Array
    y: Array


@dataclass(frozen=True)
class Threshold:
    """How the positive class is called."""

    value: float
    """The median of the splits' thresholds. NaN for a model that gives no probabilities."""
    precision: float
    recall: float
    flagged: float
    """The share of rows that are called positive."""


@dataclass(frozen=True)
class ThresholdCurve:
    measure: str
    thresholds: Array
    values: Array


@dataclass(frozen=True)
class Coverage:
    """How many test rows the prediction intervals hold: overall, and in bins by size of prediction."""

    level: float
    overall: float
    predicted: Array
    covered: Array
    width: Array


@dataclass(frozen=True)
class ColumnEffect:
    """Partial dependence: some test rows' mean prediction, with one column set to each of some values."""

    column: str
    importance: float
    """Its share of how far all columns move a row's prediction."""
    labels: tuple[str, ...]
    values: Array | None
    """None for categories and texts. NaN is a blank."""
    predictions: Array


@dataclass(frozen=True)
class Segment:
    """Rows on which a model errs clearly more than on all."""

    description: str
    rows: int
    error: float
    overall: float


@dataclass(frozen=True)
class Matrix:
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: Array


@dataclass(frozen=True)
class Inspection:
    """One model's test predictions, each row counted once."""

    confusion: Matrix | None = None
    roc: tuple[RocCurve, ...] = ()
    calibration: ReliabilityCurve | None = None
    actual_and_predicted: Array | None = None
    splits: int = 1
    """How many of the first splits it covers."""
    decision: tuple[str, ...] = ()
    """Sentences on its calibration, threshold and the like."""
    threshold: Threshold | None = None
    precision_recall: tuple[ClassCurve, ...] = ()
    threshold_curve: ThresholdCurve | None = None
    coverage: Coverage | None = None
    effects: tuple[ColumnEffect, ...] = ()
    """The most important first."""
    effects_of: str = ""
    """What the effects' predictions are."""
    segments: tuple[Segment, ...] = ()
    """The worst first."""
    segment_measure: str = ""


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
    metric: str = ""
    """That of `gain_without`: the ranking metric, where combiners store it."""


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
    row_weights: Array | None = None
    """For AdaBoost, rounds by `Landscape.points`."""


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
    """Best first, then the models without a score."""
    winner: str | None
    """The recommended model. None when nothing beats the baseline."""
    corrected_score: float
    """The top score, less what it owes to being picked. NaN when there was no choice."""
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
    metric_settings: Metric | None = None
    margin: float = math.nan
    reference: str | None = None
    preference: tuple[str, ...] = ()
    """Every scored model, in the order in which they would be recommended."""
    alternative: Alternative | None = None
    contenders: tuple[str, ...] = ()
    """The models to give more repeats, where those could change the verdict."""
    rows_to_settle: int | None = None
    """About how many rows would tell the recommended model from its closest rival."""
    unseen_identifiers: float = math.nan
    """The recommended model's score on new values of a recurring identifier."""
    data: DataSummary = DataSummary()

    @property
    def ranking(self) -> Metric:
        return self.metric_settings or Metric(self.metric)

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those that some model has a score on."""
        return tuple(dict.fromkeys(name for scored in self.leaderboard for name in scored.means))

    @property
    def best(self) -> str | None:
        """The top of the leaderboard."""
        return self.ranked[0].name if self.ranked else None

    @property
    def shown(self) -> str | None:
        """The model that `inspection` is of."""
        return self.winner or self.best

    @property
    def singles(self) -> tuple[ScoredModel, ...]:
        return tuple(scored for scored in self.ranked if scored.role == "single")

    @property
    def ensembles(self) -> tuple[ScoredModel, ...]:
        return tuple(scored for scored in self.ranked if scored.is_ensemble)

    @property
    def ensembling(self) -> Comparison | None:
        """The ensembles against the single models."""
        return self.best_of_each(self.ensembles, self.singles)

    @property
    def against_tree(self) -> Comparison | None:
        return self.best_of_each(self.ensembles, [own for own in self.singles if own.kind == "tree"])

    @cached_property
    def ranked(self) -> tuple[ScoredModel, ...]:
        return tuple(scored for scored in self.leaderboard if scored.status == "ok")

    @property
    def beats_baseline(self) -> tuple[str, ...]:
        return tuple(c.model for c in self.comparisons if c.reference == BASELINE and c.outcome == "better")

    @property
    def rivals(self) -> tuple[str, ...]:
        """The other models that are not ruled out, best first."""
        shown = self.shown
        return tuple(own.name for own in self.ranked if own.standing != "worse" and own.name != shown)

    @property
    def failures(self) -> tuple[Failure, ...]:
        """Every model and analysis that failed or ran out of time."""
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
        if opposite := self._comparisons.get((reference, model)):
            return opposite.reversed()
        return self._comparisons.get((model, reference))

    def best_of_each(self, first: Sequence[ScoredModel], second: Sequence[ScoredModel]) -> Comparison | None:
        """Two sets of models, each best first. A set wins when one of it clearly beats the other's best."""
        if not first or not second:
            return None
        is_ahead = self.ranked.index(first[0]) < self.ranked.index(second[0])
        pairs = [(own, second[0]) for own in first] if is_ahead else [(first[0], own) for own in second]
        found = [own for a, b in pairs if (own := self.comparison(a.name, b.name))]
        won = [own for own in found if own.outcome == ("better" if is_ahead else "worse")]
        if won and (second if is_ahead else first)[0].standing != "undecided":
            return won[0]
        return replace(found[0], outcome="unclear") if found else None

    @cached_property
    def _by_name(self) -> dict[str, ScoredModel]:
        return {scored.name: scored for scored in self.leaderboard}

    @cached_property
    def _comparisons(self) -> dict[tuple[str, str], Comparison]:
        return {(c.model, c.reference): c for c in self.comparisons}
