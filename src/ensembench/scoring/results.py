"""Everything that was run on one dataset, gathered for scoring."""

from dataclasses import dataclass, field
from typing import Any

from ensembench.config.base import Role
from ensembench.data.table import Table
from ensembench.splits.split import Split
from ensembench.store.outcomes import Analysis, Outcome


@dataclass(frozen=True)
class ModelResults:
    """One row of the leaderboard."""

    name: str
    kind: str
    role: Role
    outcomes: tuple[Outcome, ...]
    """One per split. An entry is scored only when all are ok."""
    fit_seconds: tuple[float, ...]
    """Per split, with its members' or candidates' time included."""
    predict_seconds: tuple[float, ...]
    members: tuple[str, ...] = ()
    """A combiner's members or a tuned model's candidates; `Outcome.members` points into these."""
    tuned: bool = False
    """Whether it picks one of `members` per split, the one whose weight is 1."""
    sweep: str | None = None
    """The model whose `grid` gave this entry."""
    swept: dict[str, Any] = field(default_factory=dict)
    """Its values of that grid's parameters."""


@dataclass(frozen=True)
class DatasetResults:
    name: str
    description: str
    table: Table
    splits: tuple[Split, ...]
    metric: str
    margin: float | None
    seed: int
    entries: tuple[ModelResults, ...]
    """Sorted by name. One is always `baseline`."""
    notes: tuple[str, ...] = ()
    """Sentences on what the default line-up left out or scaled down for this table."""
    analyses: dict[str, dict[str, Analysis]] = field(default_factory=dict)
    """By analysis, then by entry."""
