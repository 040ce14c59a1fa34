"""Settings with every default filled in for one task: exactly what a fit is made from, and keyed on."""

from dataclasses import dataclass, replace
from typing import Any

from ensembench.config.base import Task
from ensembench.config.kinds import Encoding, model_kind
from ensembench.config.models import LearnerSettings
from ensembench.config.shape import Shape

# The libraries' own stopping would draw rows that ignore groups and time, so their settings steer ours.
LIBRARY_PATIENCE = ("n_iter_no_change", "early_stopping_rounds", "early_stopping_round")
LIBRARY_ROUNDS = ("iterations", "num_iterations", "num_boost_round", "num_trees", "num_round", "num_rounds")


@dataclass(frozen=True)
class Recipe:
    kind: str
    task: Task
    estimator: str
    params: dict[str, Any]
    encoding: Encoding
    scale: bool
    family: str
    base: "Recipe | None" = None
    stops: bool = False
    """Whether the best round on held rows is kept."""
    patience: int | None = None
    """With `stops`, None runs every round."""
    loss: str | None = None
    sizes: tuple[int, ...] = ()
    """For a sweep over trees or rounds: every count, ascending, all taken from one fit of the last."""

    def seconds(self, shape: Shape) -> float:
        """A rough cost of one fit."""
        each = self.base.seconds(shape) if self.base else 1.0
        return each * model_kind(self.kind).cost(shape, self.params)

    def with_params(self, **params: Any) -> "Recipe":
        return replace(self, params=self.params | params)

    def parts(self) -> list["Recipe"]:
        return [self, *(self.base.parts() if self.base else ())]


def base_of(settings: LearnerSettings, task: Task) -> LearnerSettings | None:
    default = model_kind(settings.kind).base
    return settings.base or (LearnerSettings(kind="tree", params=default[task]) if default else None)


def make_recipe(settings: LearnerSettings, task: Task) -> Recipe:
    kind = model_kind(settings.kind)
    params = kind.params_for(task) | settings.params
    stops, patience = False, None
    if kind.patience:
        rounds = kind.size or "max_iter"
        for alias in LIBRARY_ROUNDS:
            params[rounds] = params.pop(alias, params[rounds])
        patience = settings.patience or kind.patience
        for alias in LIBRARY_PATIENCE:
            patience = params.pop(alias, patience)
        stops = bool(params.pop("early_stopping", True) and settings.early_stopping and patience)
        if not stops or settings.early_stopping == "best_round":
            patience = None
    base_settings = base_of(settings, task)
    base = make_recipe(base_settings, task) if base_settings else None
    scaled_base = base is not None and base.encoding in ("scaled", "auto")
    encoding = base.encoding if base and (scaled_base or base.encoding == "filled") else kind.encoding
    return Recipe(
        kind=settings.kind,
        task=task,
        estimator=kind.classifier if task == "classification" else kind.regressor,
        params=params,
        encoding=encoding,
        scale=settings.scale and (base is None or base.scale),
        family=kind.family,
        base=base,
        stops=stops,
        patience=patience,
        loss=settings.loss,
    )
