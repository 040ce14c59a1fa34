"""The settings of ensembles, and their recipes."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from ensembench.config.base import Settings, Task, invalid
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS, TUNED, EnsembleKind, ensemble_kind
from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.metrics import Metric
from ensembench.config.models import LearnerSettings, Value
from ensembench.config.recipes import Recipe, make_recipe
from ensembench.config.shape import Shape
from ensembench.config.table import Names
from ensembench.errors import suggest

DEFAULT_ENSEMBLES = ("hard_vote", "soft_vote", "stacking", "greedy")
SHAREABLE_STACK = "shareable_stack"
"""A default too, where some model holds training rows, so that `export` has an ensemble to write."""


class EnsembleSettings(Settings):
    """One entry under `ensembles`."""

    kind: str
    """An [ensemble kind](kinds.md), or the import path of [a combiner](ensembles.md#your-own-combiner)."""
    members: Names | None = Field(None, min_length=1)
    """Models by name; one with a `grid` stands for all its combinations. By default every usable model."""
    training_rows: bool = True
    """`false` leaves out the members that hold training rows, as kNN and an SVM do."""
    weights: tuple[NonNegativeFloat, ...] | dict[str, NonNegativeFloat] | None = None
    """For votes: a weight per member, as a list or by name."""
    blender: LearnerSettings | None = None
    """For `stacking`: the model that learns from the members. By default a weight for each."""
    inputs: Literal["probabilities", "labels"] = "probabilities"
    """For `stacking`: what the blender sees of each member."""
    passthrough: bool = False
    """For `stacking`: whether the blender also sees the features."""
    steps: int = Field(25, ge=1, le=10_000)
    """For `greedy`: how many picks to make at most."""
    bags: int | None = Field(None, ge=1, le=100)
    """For `greedy`: how many reweightings of the rows to average over. By default 8, or fewer on many."""
    params: dict[str, Value] = {}
    """For your own combiner: passed to its class."""

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind in MODEL_KINDS:
            raise invalid("", f"{kind!r} is fitted on the data, so it belongs under `models`.")
        is_import_path = "." in kind and all(part.isidentifier() for part in kind.split("."))
        if kind not in ENSEMBLE_KINDS and not is_import_path:
            raise invalid("", f"there is no ensemble kind {kind!r}. {suggest(kind, ENSEMBLE_KINDS)}")
        return kind

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        common = {"kind", "members", "training_rows"}
        for name in sorted(self.model_fields_set - common - set(ensemble_kind(self.kind).options)):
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
        return ensemble_kind(self.kind).learns and self.weights is None

    @property
    def takes_candidates(self) -> bool:
        return ensemble_kind(self.kind).takes_candidates


@dataclass(frozen=True)
class EnsembleRecipe:
    """An ensemble's settings for one task: exactly what it is made from, and keyed on."""

    kind: str
    task: Task
    combiner: str
    """An import path."""
    skips_members: bool
    """Whether members that failed, or whose outputs do not suit it, are passed over."""
    options: dict[str, Any] = field(default_factory=dict)
    """Its own kind's settings, as the combiner's keyword arguments."""
    metric: Metric | None = None
    blender: Recipe | None = None

    @property
    def traits(self) -> EnsembleKind:
        return TUNED if self.kind == "tuned" else ensemble_kind(self.kind)

    @property
    def learns(self) -> bool:
        return self.traits.learns and "weights" not in self.options

    @property
    def averages(self) -> bool:
        return self.traits.averages

    @property
    def sparse(self) -> bool:
        """Whether a member with no weight can go, and so costs nothing."""
        return self.traits.sparse and self.blender is None


def make_ensemble_recipe(
    settings: EnsembleSettings, task: Task, metric: Metric, weights: tuple[float, ...] | None
) -> EnsembleRecipe:
    """`weights` are the settings' own, with one for each member once grids are expanded."""
    kind = ensemble_kind(settings.kind)
    given = {name: getattr(settings, name) for name in kind.options}
    given |= {"blender": None, "weights": weights, "params": None}
    options = {name: value for name, value in given.items() if value is not None} | settings.params
    return EnsembleRecipe(
        kind=settings.kind,
        task=task,
        combiner=kind.combiner,
        skips_members=settings.members is None,
        options=options,
        metric=metric if kind.uses_metric and weights is None else None,
        blender=_blender(settings, task),
    )


def _blender(settings: EnsembleSettings, task: Task) -> Recipe | None:
    blender = settings.blender
    if blender is None:
        # A weight for each member cannot use the features, and is a mere vote on labels.
        needs_one = settings.passthrough or settings.inputs == "labels"
        return make_recipe(LearnerSettings(kind="linear"), task) if needs_one else None
    recipe = make_recipe(blender, task)
    is_users_own = blender.kind not in MODEL_KINDS
    return (
        replace(recipe, scale=False) if is_users_own and "scale" not in blender.model_fields_set else recipe
    )


def tuned_recipe(task: Task, metric: Metric) -> EnsembleRecipe:
    """A tuned model is the ensemble that takes the best of its candidates."""
    return EnsembleRecipe("tuned", task, TUNED.combiner, skips_members=True, metric=metric)


def default_ensembles(
    shape: Shape, has_validation: bool, has_row_holders: bool = False
) -> dict[str, EnsembleSettings]:
    """`has_row_holders` says whether some of the models hold training rows, while at least two do not."""
    ensembles = {name: EnsembleSettings(kind=name) for name in DEFAULT_ENSEMBLES}
    if has_row_holders:
        ensembles[SHAREABLE_STACK] = EnsembleSettings(kind="stacking", training_rows=False)
    return {
        name: settings
        for name, settings in ensembles.items()
        if (shape.task == "classification" or ENSEMBLE_KINDS[settings.kind].regression)
        and (has_validation or not settings.learns)
    }
