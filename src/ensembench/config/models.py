"""The settings of models and ensembles."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from ensembench.config.base import Settings, invalid
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.kinds import MODEL_KINDS, OUTSIDE, Extra, model_kind
from ensembench.errors import suggest

MAX_CANDIDATES = 5000
BASE_CANNOT_STOP = "a base has no held rows to stop on. Give it a number of rounds instead."

# People write these as Python or older YAML spells them, and YAML 1.2 reads them as text.
_WORDS = {"None": None, "none": None, "yes": True, "no": False}
Value = Annotated[
    Any, AfterValidator(lambda given: _WORDS.get(given, given) if isinstance(given, str) else given)
]
Choices = Annotated[list[Value], Field(min_length=1)]


def require_count(place: str, name: str | None, values: list[Any]) -> None:
    """Planning relies on a count of trees or rounds before any library has checked it."""
    for value in values:
        if type(value) is not int or value < 1:
            hint = " To try several, put them under `grid`." if isinstance(value, list) else ""
            raise invalid(f"{place}.{name}", f"{value!r} is not a whole number from 1.{hint}")


class Range(Settings):
    """A range for a random search. Whole numbers at both ends give whole numbers."""

    low: int | float
    """The smallest value."""
    high: int | float
    """The largest value."""
    log: bool = False
    """Draw evenly on a logarithmic scale."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise invalid("", "`low` must be below `high`, and above 0 with `log`.")
        return self


class TuneSettings(Settings):
    """A search whose winner is picked in each split, on its validation rows."""

    grid: dict[str, Choices] = {}
    """Try every combination of these values."""
    random: dict[str, Choices | Range] = {}
    """Or draw from these lists and ranges, with the study's seed."""
    budget: int = Field(10, ge=1, le=MAX_CANDIDATES)
    """How many random draws to make."""

    @model_validator(mode="after")
    def _has_one_search(self) -> Self:
        if bool(self.grid) == bool(self.random):
            raise invalid("", "give either `grid` or `random`.")
        return self


class LearnerSettings(Settings):
    """A model, a `base` or a `blender`."""

    kind: str
    """A [model kind](kinds.md), or the import path of a scikit-learn-compatible estimator."""
    params: dict[str, Value] = {}
    """Passed to the estimator under its library's own names."""
    base: "LearnerSettings | None" = None
    """The model inside bagging or AdaBoost."""
    scale: bool = True
    """`false` leaves numbers in their own units for a model that would get them standardised."""
    features: tuple[Extra, ...] | Literal["original"] | None = None
    """[Features](models.md#features) to add, or `original` for a DataFrame of the table's own columns."""
    log_target: bool = False
    """In regression, learn log(1 + target)."""
    early_stopping: Literal["patience", "best_round"] | bool = True
    """`patience` (or `true`) stops once the loss stalls; `best_round` runs every round; `false` keeps all."""
    patience: int | None = Field(None, ge=1)
    """Rounds without improvement before stopping."""
    loss: str | None = None
    """For `xgboost` and `lightgbm`: the import path of `f(truth, raw) -> (gradient, hessian)`."""

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        is_import_path = "." in kind and all(part.isidentifier() for part in kind.split("."))
        if kind in ENSEMBLE_KINDS:
            raise invalid("", f"{kind!r} combines models, so it belongs under `ensembles`.")
        if kind not in MODEL_KINDS and not is_import_path:
            raise invalid("", f"there is no model kind {kind!r}. {suggest(kind, MODEL_KINDS)}")
        return kind

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        kind = model_kind(self.kind)
        require_count("params", kind.size, [self.params.get(str(kind.size), 1)])
        if self.base and kind.base is None and self.kind in MODEL_KINDS:
            raise invalid("base", f"{self.kind} takes no base. Bagging and AdaBoost do.")
        if self.base:
            _suits_a_base(self.base)
        if self.features == "original" and self.kind in MODEL_KINDS:
            raise invalid("features", f"{self.kind} needs numbers. `original` is for your own estimator.")
        if self.kind == OUTSIDE and not isinstance(self, ModelSettings):
            raise invalid("kind", "predictions from a file cannot be fitted, so they belong under `models`.")
        for name in sorted(self.model_fields_set & {"early_stopping", "patience"}):
            if kind.patience is None and getattr(self, name):
                raise invalid(name, f"{self.kind} does not stop early.")
        if self.loss and (self.kind not in ("xgboost", "lightgbm") or "." not in self.loss):
            raise invalid(
                "loss",
                "this is the import path of your own loss, for xgboost or lightgbm. "
                "A library's built-in loss goes under `params`.",
            )
        return self


def _suits_a_base(base: LearnerSettings) -> None:
    """Bagging and AdaBoost fit their copies themselves, on one matrix, and hold back no rows for them."""
    given = {name: getattr(base, name) for name in base.model_fields_set}
    for name in ("early_stopping", "patience"):
        if given.get(name):
            raise invalid(f"base.{name}", BASE_CANNOT_STOP)
    for name in ("features", "log_target"):
        if given.get(name):
            raise invalid(f"base.{name}", "this holds for a whole model, so put it beside `base`.")


class ModelSettings(LearnerSettings):
    """One entry under `models`."""

    grid: dict[str, Choices] = {}
    """One model per combination of these parameters. `base.NAME` reaches into the base."""
    tune: TuneSettings | None = None
    """Search parameters within each split, and report the result as one model."""
    timeout: float | None = Field(None, gt=0)
    """Seconds allowed on one split. Overrides the study's."""
    source: str | None = None
    """For the kind `predictions`: the file that holds them."""
    family: str | None = None
    """Its group in figures and across datasets: `single`, `bagged`, `boosted`, or a name of your own."""
    display_name: str | None = None
    """Its name in figures and in tables for a paper."""

    @model_validator(mode="after")
    def _has_a_source_only_if_it_is_read(self) -> Self:
        if (self.kind == OUTSIDE) != (self.source is not None):
            raise invalid("source", f"the kind `{OUTSIDE}` needs this, and no other kind takes it.")
        for name in ("params", "grid", "tune", "features", "log_target") if self.kind == OUTSIDE else ():
            if getattr(self, name):
                raise invalid(name, "predictions from a file are not fitted, so this would do nothing.")
        return self

    @model_validator(mode="after")
    def _has_a_feasible_search(self) -> Self:
        if self.grid and self.tune:
            raise invalid("", "give either `grid` or `tune`, not both.")
        size = model_kind(self.kind).size
        spaces: dict[str, Mapping[str, list[Any] | Range]] = {"grid": self.grid}
        if self.tune:
            spaces["tune"] = self.tune.grid or self.tune.random
        for place, space in spaces.items():
            counts = space.get(str(size), [])
            require_count(place, size, [counts.low, counts.high] if isinstance(counts, Range) else counts)
        count = math.prod(map(len, (self.tune.grid if self.tune else self.grid).values()))
        if count > MAX_CANDIDATES:
            raise invalid("", f"the grid has {count:,} combinations, and the limit is {MAX_CANDIDATES:,}.")
        return self
