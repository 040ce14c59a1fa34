"""From a recipe to an unfitted estimator, and which parameters and input an estimator takes."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache
from pkgutil import resolve_name
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags

from ensembench.config.kinds import BOOSTING_LIBRARIES, MODEL_KINDS
from ensembench.config.named_params import PER_CLASS
from ensembench.config.recipes import Recipe
from ensembench.errors import NotApplicableError
from ensembench.features.encoder import Encoder
from ensembench.models.sklearn_private import parameter_fault
from ensembench.models.weighting import WeightedLoss

XGBOOST_EXTRAS = (
    *("quantile_alpha", "huber_slope", "tweedie_variance_power"),
    *("rate_drop", "skip_drop", "sample_type", "normalize_type", "one_drop"),
)
XGBOOST_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "seed": "random_state",
}
CATBOOST_QUIET = ("verbose", "silent", "logging_level")
TREE_LIBRARIES = ("sklearn.tree.", "sklearn.ensemble.", *BOOSTING_LIBRARIES)
FRAME_LIBRARIES = ("skrub", "category_encoders", "feature_engine", "sklearn.feature_extraction")


def build(recipe: Recipe, seed: int) -> Any:
    factory = resolve_name(recipe.estimator)
    if fault := value_fault(recipe):
        raise NotApplicableError(fault)
    # A library ignores or refuses an alias beside a default under the main name. The later entry wins.
    params = {_aliases(factory).get(name, name): value for name, value in recipe.params.items()}
    is_seeded = params.get("random_state") is not None or "random_seed" in params
    if "random_state" in parameter_names(factory)[0] and not is_seeded:
        params["random_state"] = seed
    match _library(factory):
        case "xgboost":
            params["n_jobs"] = 1
        case "lightgbm":
            params |= {"n_jobs": 1, "verbosity": -1}
        case "catboost":
            params = {name: value for name, value in params.items() if name not in CATBOOST_QUIET}
            params |= {"thread_count": 1, "allow_writing_files": False, "silent": True}
    if recipe.adapter == "gbdt":
        params["early_stopping"] = (
            False  # On a large table it would otherwise draw rows of its own to stop on.
        )
    if recipe.base:
        params["estimator"] = build(recipe.base, seed)
    if recipe.loss:
        params["objective"] = WeightedLoss(resolve_name(recipe.loss))
    estimator = factory(**params)
    if recipe.kind not in MODEL_KINDS and _task_of(estimator) not in (None, recipe.task):
        raise NotApplicableError(f"{recipe.kind} does not do {recipe.task}.")
    if hasattr(estimator, "get_params") and (recipe.kind not in MODEL_KINDS or "n_jobs" in params):
        _tame(estimator, seed)
    return estimator


def _tame(estimator: Any, seed: int) -> None:
    """Seed every part of a pipeline, and let none take more cores than Snakemake has handed out."""
    for step in _steps(estimator):
        if _library(type(step)) == "catboost":
            step.set_params(thread_count=1, allow_writing_files=False)
        elif _library(type(step)) in ("xgboost", "lightgbm") and hasattr(step, "n_jobs"):
            step.set_params(n_jobs=1)
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed})
        elif name.rpartition("__")[2] == "n_jobs" and value not in (None, 1):
            estimator.set_params(**{name: 1})


def number_class_weights(recipe: Recipe, estimator: Any, classes: tuple[str, ...], seen: list[int]) -> None:
    """A user's ready-made estimator may weigh classes by label, and it will see them as 0, 1, 2 and so on."""
    if recipe.kind in MODEL_KINDS or not hasattr(estimator, "get_params"):
        return
    for name, given in estimator.get_params().items():
        if name.rpartition("__")[2] in PER_CLASS and isinstance(given, dict) and name not in recipe.params:
            by_label = {str(label): weight for label, weight in given.items()}
            if by_label.keys() <= set(classes):
                numbered = {number: by_label.get(classes[own], 1.0) for number, own in enumerate(seen)}
                estimator.set_params(**{name: numbered})


def _task_of(estimator: Any) -> str | None:
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    return {"classifier": "classification", "regressor": "regression"}.get(get_tags(estimator).estimator_type)


def _library(factory: Callable[..., Any]) -> str:
    return factory.__module__.partition(".")[0]


@cache
def parameter_names(factory: Callable[..., Any]) -> tuple[frozenset[str], bool]:
    """The names that it is known to take, and whether it takes any other too."""
    parameters = inspect.signature(factory).parameters.values()
    names = frozenset(own.name for own in parameters if own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL))
    # These two take any keyword and ignore a misspelt one, so ask them what they know.
    match _library(factory):
        case "xgboost":
            return frozenset([*XGBOOST_EXTRAS, *XGBOOST_ALIASES, *factory().get_params()]), False
        case "lightgbm":
            return names.union(_aliases(factory)), False
    return names, any(own.kind == own.VAR_KEYWORD for own in parameters)


def takes(factory: Callable[..., Any], name: str) -> bool:
    names, takes_any = parameter_names(factory)
    return takes_any or name in names


def _aliases(factory: Callable[..., Any]) -> dict[str, str]:
    match _library(factory):
        case "xgboost":
            return XGBOOST_ALIASES
        case "lightgbm":
            from ensembench.models.adapters.lgbm import aliases

            return aliases()
        case "catboost":
            return {"eta": "learning_rate"}
    return {}


def value_fault(recipe: Recipe) -> str | None:
    """Why the estimator would refuse the recipe's parameters, if it would."""
    factory = resolve_name(recipe.estimator)
    for name in recipe.params:
        if not takes(factory, name):
            return f"{recipe.kind} has no parameter {name!r} in {recipe.task}."
    return parameter_fault(factory, recipe.params, recipe.kind)


def encoder_for(recipe: Recipe, estimator: Any) -> Encoder:
    """Where its kind does not say what an estimator takes, that is judged from the estimator itself."""
    if recipe.encoding != "auto":
        return Encoder(recipe.encoding, recipe.scale, recipe.features)
    if not recipe.features and any(map(_reads_columns_by_name, _steps(estimator))):
        return Encoder("original")
    is_tree = type(estimator.estimator if recipe.base else estimator).__module__.startswith(TREE_LIBRARIES)
    needs_positive = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.positive_only
    return Encoder("scaled", recipe.scale and not is_tree and not needs_positive, recipe.features)


def _steps(estimator: Any) -> Iterator[Any]:
    yield estimator
    if hasattr(estimator, "get_params"):
        yield from estimator.get_params().values()


def _reads_columns_by_name(step: Any) -> bool:
    if not isinstance(step, ColumnTransformer):
        return type(step).__module__.startswith(FRAME_LIBRARIES)
    chosen = [own if isinstance(own, list | tuple) else [own] for _, _, own in step.transformers]
    return any(isinstance(column, str) or callable(column) for own in chosen for column in own)
