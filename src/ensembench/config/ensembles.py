"""The settings of ensembles, and their recipes."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from ensembench.config.base import Settings, Task, invalid
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS, TUNED, EnsembleKind
from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.models import LearnerSettings
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.config.shape import Shape
from ensembench.config.table import Names
from ensembench.errors import suggest

DEFAULT_ENSEMBLES = ("hard_vote", "soft_vote", "stacking", "greedy")


class EnsembleSettings(Settings):
    """One entry under `ensembles`."""

    kind: str
    """An [ensemble kind](kinds.md)."""
    members: Names | None = Field(None, min_length=1)
    """Models by name; one with a `grid` stands for all its combinations. By default every usable model."""
    weights: tuple[NonNegativeFloat, ...] | dict[str, NonNegativeFloat] | None = None
    """For votes: a weight per member, as a list or by name."""
    blender: LearnerSettings | None = None
    """For `stacking`: the model that learns from the members. By default `linear`."""
    inputs: Literal["probabilities", "labels"] = "probabilities"
    """For `stacking`: what the blender sees of each member."""
    passthrough: bool = False
    """For `stacking`: whether the blender also sees the features."""
    steps: int = Field(50, ge=1, le=10_000)
    """For `greedy`: how many picks to make at most."""

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind in MODEL_KINDS:
            raise invalid("", f"{kind!r} is fitted on the data, so it belongs under `models`.")
        if kind not in ENSEMBLE_KINDS:
            raise invalid("", f"there is no ensemble kind {kind!r}. {suggest(kind, ENSEMBLE_KINDS)}")
        return kind

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        for name in sorted(self.model_fields_set - {"kind", "members", *ENSEMBLE_KINDS[self.kind].options}):
            raise invalid(name, f"{self.kind} has no such setting.")
        if self.members and len(set(self.members)) < len(self.members):
            raise invalid("members", "a member is named twice. To count one double, use `weights`.")
        if self.weights is not None:
            named = isinstance(self.weights, dict)
            if len(self.weights) != len(self.members or ()) or (
                named and set(self.weights) != set(self.members or ())
            ):
                raise invalid("weights", "give `members`, and one weight for each of them.")
            if not any(self.member_weights().values()):
                raise invalid("weights", "at least one weight must be above 0.")
        return self

    def member_weights(self) -> dict[str, float]:
        if isinstance(self.weights, dict):
            return self.weights
        return dict(zip(self.members or (), self.weights or (), strict=False))

    @property
    def learns(self) -> bool:
        """Whether it needs validation rows."""
        return ENSEMBLE_KINDS[self.kind].learns and self.weights is None


@dataclass(frozen=True)
class EnsembleRecipe:
    """A recipe for combining members."""

    kind: str
    task: Task
    lenient: bool
    """Whether members that failed, or whose outputs do not suit it, are passed over."""
    metric: str | None = None
    """Set only where the metric steers it, so that ranking by another recombines nothing else."""
    weights: tuple[float, ...] | None = None
    blender: Recipe | None = None
    inputs: str = "probabilities"
    passthrough: bool = False
    steps: int = 0

    @property
    def traits(self) -> EnsembleKind:
        return ENSEMBLE_KINDS.get(self.kind, TUNED)

    @property
    def learns(self) -> bool:
        return self.traits.learns and self.weights is None


def make_ensemble_recipe(
    settings: EnsembleSettings, task: Task, metric: str, weights: tuple[float, ...] | None
) -> EnsembleRecipe:
    blender = None
    if settings.kind == "stacking":
        blender = make_recipe(settings.blender or LearnerSettings(kind="linear"), task)
    return EnsembleRecipe(
        kind=settings.kind,
        task=task,
        lenient=settings.members is None,
        metric=metric if settings.kind == "weighted_vote" and weights is None else None,
        weights=weights,
        blender=blender,
        inputs=settings.inputs,
        passthrough=settings.passthrough,
        steps=settings.steps,
    )


def default_ensembles(shape: Shape, has_validation: bool) -> dict[str, EnsembleSettings]:
    return {
        name: EnsembleSettings(kind=name)
        for name in DEFAULT_ENSEMBLES
        if (shape.task == "classification" or ENSEMBLE_KINDS[name].regression)
        and (has_validation or not ENSEMBLE_KINDS[name].learns)
    }
