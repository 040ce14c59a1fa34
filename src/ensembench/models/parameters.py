"""Which parameters an estimator takes."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from sklearn.utils._param_validation import InvalidParameterError, validate_parameter_constraints

from ensembench.config.recipes import Recipe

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


@dataclass(frozen=True)
class Accepted:
    names: frozenset[str]
    anything: bool

    def allows(self, name: str) -> bool:
        return self.anything or name in self.names


@cache
def accepted_names(factory: Callable[..., Any]) -> Accepted:
    parameters = inspect.signature(factory).parameters.values()
    names = frozenset(
        item.name for item in parameters if item.kind not in (item.VAR_KEYWORD, item.VAR_POSITIONAL)
    )
    # These two take any keyword and ignore a misspelt one, so ask them what they know.
    if factory.__module__.startswith("xgboost"):
        return Accepted(
            frozenset([*XGBOOST_EXTRAS, *XGBOOST_ALIASES, *factory().get_params()]), anything=False
        )
    if factory.__module__.startswith("lightgbm"):
        return Accepted(names.union(_aliases(factory)), anything=False)
    return Accepted(names, anything=any(item.kind == item.VAR_KEYWORD for item in parameters))


def by_main_names(factory: Callable[..., Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """A library ignores or refuses an alias beside a default under the main name. The later entry wins."""
    return {_aliases(factory).get(name, name): value for name, value in params.items()}


@cache
def _aliases(factory: Callable[..., Any]) -> dict[str, str]:
    library = factory.__module__.partition(".")[0]
    if library != "lightgbm":
        return {"xgboost": XGBOOST_ALIASES, "catboost": {"eta": "learning_rate"}}.get(library, {})
    from lightgbm.basic import _ConfigAliases

    own = inspect.signature(factory).parameters
    groups = _ConfigAliases._get_all_param_aliases().values()
    return {
        alias: next((name for name in group if name in own), group[0]) for group in groups for alias in group
    }


def value_fault(recipe: Recipe) -> str | None:
    """Why a scikit-learn estimator would refuse the recipe's parameters, if it would."""
    factory = resolve_name(recipe.estimator)
    for name in recipe.params:
        if not accepted_names(factory).allows(name):
            return f"{recipe.kind} has no parameter {name!r} in {recipe.task}."
    try:
        validate_parameter_constraints(
            getattr(factory, "_parameter_constraints", {}), recipe.params, recipe.kind
        )
    except InvalidParameterError as error:
        return str(error)
    return None
