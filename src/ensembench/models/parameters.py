"""Which parameters an estimator takes."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from sklearn.utils._param_validation import InvalidParameterError, validate_parameter_constraints

from ensembench.config.recipes import Recipe

XGBOOST_EXTRAS = frozenset(
    {"eta", "lambda", "alpha", "min_split_loss", "seed", "quantile_alpha", "huber_slope"}
)
XGBOOST_EXTRAS |= {
    "tweedie_variance_power",
    "rate_drop",
    "skip_drop",
    "sample_type",
    "normalize_type",
    "one_drop",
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
        return Accepted(XGBOOST_EXTRAS | set(factory().get_params()), anything=False)
    if factory.__module__.startswith("lightgbm"):
        from lightgbm.basic import _ConfigAliases

        return Accepted(names.union(*_ConfigAliases._get_all_param_aliases().values()), anything=False)
    return Accepted(names, anything=any(item.kind == item.VAR_KEYWORD for item in parameters))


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
