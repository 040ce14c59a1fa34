"""Everything that was run on one dataset, gathered for scoring."""

from dataclasses import dataclass, field, replace
from typing import Any

from ensembench.config.base import Role
from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.decisions.learn import learn_decision
from ensembench.splits.split import Split
from ensembench.store.outcomes import Analysis, Outcome, Prediction


@dataclass(frozen=True)
class ModelResults:
    """What one model or ensemble of the leaderboard left behind."""

    name: str
    kind: str
    role: Role
    outcomes: tuple[Outcome, ...]
    """One for each of the first so many splits. It is scored only when all are ok."""
    fit_seconds: tuple[float, ...]
    """Per split, with its members' or candidates' time included."""
    predict_seconds: tuple[float, ...]
    members: tuple[str, ...] = ()
    """A combiner's members or a tuned model's candidates; `Outcome.members` points into these."""
    tuned: bool = False
    """Whether it picks one of `members` per split, the one whose weight is 1."""
    sweep: str | None = None
    """The model whose `grid` gave this one."""
    swept: dict[str, Any] = field(default_factory=dict)
    """Its values of that grid's parameters."""
    estimated_seconds: float = 0.0
    """Of its own fit on one split, without its listed members'. From a formula, so alike on any machine."""
    family: str | None = None
    title: str | None = None
    """Its display name."""
    stopped: bool = False
    """Whether it got fewer splits because it was plainly beaten on validation rows."""

    def predictions(self, rows: str) -> list[Prediction]:
        return [outcome.predictions[rows] for outcome in self.outcomes]


@dataclass(frozen=True)
class UnseenIdentifiers:
    """One model on further splits, which keep each value of a recurring identifier on one side."""

    model: str
    splits: tuple[Split, ...]
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True)
class DatasetResults:
    name: str
    description: str
    table: Table
    splits: tuple[Split, ...]
    metric: Metric
    margin: float | None
    seed: int
    models: tuple[ModelResults, ...]
    """Sorted by name. One is always `baseline`."""
    notes: tuple[str, ...] = ()
    """Sentences on what the default line-up left out or scaled down for this table."""
    analyses: dict[str, dict[str, Analysis]] = field(default_factory=dict)
    """By analysis, then by model."""
    calibrate: bool = True
    reference: str | None = None
    planned_splits: int | None = None
    """How many of `splits` were made for every model; the rest were added for the contenders."""
    unseen: UnseenIdentifiers | None = None


def decided(table: Table, split: Split, outcome: Outcome, metric: Metric, calibrate: bool) -> Outcome:
    """The outcome as it is scored: with the calibration and threshold that its validation rows teach."""
    if outcome.status != "ok":
        return outcome
    decision = learn_decision(table, split, outcome.predictions.get("validation"), metric, calibrate)
    return replace(
        outcome, predictions={rows: decision.apply(own) for rows, own in outcome.predictions.items()}
    )
