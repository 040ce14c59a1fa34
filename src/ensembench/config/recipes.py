"""Settings with every default filled in for one task: exactly what a fit is made from, and keyed on."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from ensembench.config.base import Task
from ensembench.config.costs import depth
from ensembench.config.kinds import MODEL_KINDS, AdapterName, Encoding, Extra, ModelKind, model_kind
from ensembench.config.models import LearnerSettings
from ensembench.config.shape import Shape

# The libraries' own stopping would draw rows that ignore groups and time, so their settings steer ours.
LIBRARY_PATIENCE = ("n_iter_no_change", "early_stopping_rounds", "early_stopping_round", "od_wait")
LIBRARY_ROUNDS = (
    *("iterations", "num_iterations", "num_iteration", "n_iter", "num_boost_round"),
    *("num_trees", "num_tree", "num_round", "num_rounds", "nrounds"),
)
LIBRARY_LOSS = ("loss", "objective", "objective_type", "app", "application", "loss_function", "strategy")
MONOTONE = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")
HOLDS_ROWS = ("sklearn.neighbors.", "sklearn.gaussian_process.", "sklearn.kernel_ridge.", "sklearn.svm.")

Target = Literal["plain", "log", "relative"]
"""`log` learns log(1 + target). `relative` weighs each row by one over its target, as MAPE does."""


@dataclass(frozen=True)
class Recipe:
    kind: str
    task: Task
    estimator: str
    params: dict[str, Any]
    encoding: Encoding
    scale: bool
    adapter: AdapterName
    base: "Recipe | None" = None
    stops: bool = False
    """Whether the best round on held rows is kept."""
    patience: int | None = None
    """With `stops`, None runs every round."""
    loss: str | None = None
    sizes: tuple[int, ...] = ()
    """For a sweep over trees or rounds: every count, ascending, all taken from one fit of the last."""
    features: tuple[Extra, ...] = ()
    target: Target = "plain"

    def with_params(self, **params: Any) -> "Recipe":
        return replace(self, params=self.params | params)

    def parts(self) -> list["Recipe"]:
        return [self, *(self.base.parts() if self.base else ())]

    @property
    def rounds(self) -> str | None:
        """The parameter that counts the rounds of a learner that can stop early."""
        return _rounds(model_kind(self.kind))

    @property
    def needs_held_rows(self) -> bool:
        """To stop on, or to turn an SVM's decision values into probabilities."""
        return self.stops or (self.adapter == "svm" and self.task == "classification")

    @property
    def has_out_of_bag(self) -> bool:
        return self.adapter == "bagged" and bool(self.params.get("bootstrap", self.kind != "extra_trees"))

    @property
    def holds_smaller_fits(self) -> bool:
        """Whether its first trees or rounds are what a fit of only those would give.

        DART rescales earlier trees, and CatBoost chooses some of its defaults by the number of rounds.
        """
        return not is_dart(self.params) and self.adapter != "catboost"

    @property
    def holds_rows(self) -> bool:
        """Whether a fitted model keeps training rows, as kNN and kernel methods do."""
        paths = [part.estimator for part in self.parts()]
        return any(path.startswith(HOLDS_ROWS) and "Linear" not in path for path in paths)

    def is_threaded(self, shape: Shape) -> bool:
        """Whether several threads would speed it up, and give the same result."""
        return model_kind(self.kind).threaded and (self.adapter != "svm" or shape.classes > 2)

    def seconds(self, shape: Shape) -> float:
        """A rough cost of one fit."""
        encoding, shape = (
            0.002 + 2e-8 * shape.rows * shape.encoded_columns,
            shape.with_features(self.features),
        )
        return encoding + math.prod(model_kind(part.kind).cost(shape, part.params) for part in self.parts())

    def megabytes(self, shape: Shape, total_rows: int) -> int:
        """A rough bound on what one fit adds to its process."""
        wide = shape.with_features(set(self.features) - {"screened"})
        columns = wide.columns if self.encoding in ("native", "codes", "filled") else wide.encoded_columns
        own = 20_000.0 * total_rows * shape.texts
        if self.adapter == "bagged":
            # A full tree has up to two nodes a row, each of 64 bytes and a number for each class.
            nodes = min(shape.rows * (0.4 if shape.classes else 1.3), 2 ** (depth(shape, self.params) + 1))
            own += self.params["n_estimators"] * nodes * (64 + 8 * max(shape.classes, 1))
        elif self.adapter == "svm":
            own += min(16 * (shape.rows * 2 / max(shape.classes, 2)) ** 2, 2.7e9)
        return math.ceil((24 * total_rows * columns + own) / 1e6)


def is_dart(params: dict[str, Any]) -> bool:
    boosters = [params.get(name) for name in ("boosting_type", "boosting", "boost", "booster")]
    return "dart" in map(str.lower, map(str, boosters)) or bool(params.get("rate_drop"))


def base_of(settings: LearnerSettings, task: Task) -> LearnerSettings | None:
    default = model_kind(settings.kind).base
    return settings.base or (LearnerSettings(kind="tree", params=default[task]) if default else None)


def make_recipe(
    settings: LearnerSettings, task: Task, metric: str | None = None, quantile: float = 0.5
) -> Recipe:
    """Given the ranking `metric`, a built-in kind is fitted for it, unless its settings name a loss."""
    kind = model_kind(settings.kind)
    params = kind.params_for(task) | settings.params
    stops, patience = _take_stopping(settings, kind, params)
    target: Target = "log" if settings.log_target and task == "regression" else "plain"
    if settings.kind in MODEL_KINDS and not settings.loss and params.keys().isdisjoint(LIBRARY_LOSS):
        if metric in ("rmsle", "mape") and target == "plain":
            target = "log" if metric == "rmsle" else "relative"
        # The libraries set a quantile's leaves after the tree is grown, which would break these.
        allows_quantile = params.keys().isdisjoint((*MONOTONE, "linear_tree"))
        if metric in ("mae", "mape", "pinball") and kind.quantile and allows_quantile:
            params |= kind.quantile(quantile if metric == "pinball" else 0.5)
    base, encoding = None, kind.encoding
    if base_settings := base_of(settings, task):
        base = replace(make_recipe(base_settings, task), stops=False, patience=None)
        # A base is handed plain dense columns, so it is not told which are categories.
        if base.encoding in ("filled", "scaled", "sparse", "auto"):
            encoding = "scaled" if base.encoding == "sparse" else base.encoding
    features = (base.features if base else kind.features) if settings.features is None else settings.features
    return Recipe(
        kind=settings.kind,
        task=task,
        estimator=kind.classifier if task == "classification" else kind.regressor,
        params=params,
        encoding="original" if features == "original" else encoding,
        scale=settings.scale and (base is None or base.scale),
        adapter=kind.adapter,
        base=base,
        stops=stops,
        patience=patience,
        loss=settings.loss,
        features=() if features == "original" else tuple(sorted(set(features))),
        target=target,
    )


def _rounds(kind: ModelKind) -> str | None:
    return (kind.size or "max_iter") if kind.patience else None


def _take_stopping(
    settings: LearnerSettings, kind: ModelKind, params: dict[str, Any]
) -> tuple[bool, int | None]:
    """Whether to stop early, and the patience. The libraries' words for these leave `params`."""
    if not (rounds := _rounds(kind)):
        return False, None
    for alias in (*LIBRARY_ROUNDS, *(["max_iter"] if kind.adapter == "lightgbm" else [])):
        params[rounds] = params.pop(alias, params[rounds])
    patience = settings.patience or kind.patience
    switch = params.pop("early_stopping", True)
    if kind.adapter == "lightgbm" and type(switch) is int:
        patience = switch
    for alias in LIBRARY_PATIENCE:
        patience = params.pop(alias, patience)
    params.pop("od_type", None)
    is_wanted = switch and settings.early_stopping and params.pop("use_best_model", True)
    # A DART model cannot be cut back to an earlier round.
    stops = bool(
        is_wanted and patience and not (isinstance(patience, int) and patience < 0) and not is_dart(params)
    )
    return stops, patience if stops and settings.early_stopping != "best_round" else None
