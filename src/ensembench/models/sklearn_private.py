"""All that is used of scikit-learn's private names, for which it has no public ones."""

import copy
from collections.abc import Mapping
from typing import Any

from sklearn.utils._param_validation import (
    Interval,
    InvalidParameterError,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.multiclass import _ovr_decision_function as one_against_rest
from sklearn.utils.validation import _check_sample_weight as checked_weights

__all__ = ["Interval", "StrOptions", "checked_weights", "one_against_rest"]


def parameter_fault(factory: Any, params: Mapping[str, Any], name: str) -> str | None:
    """Why `fit` would refuse these parameters, if it would."""
    try:
        validate_parameter_constraints(getattr(factory, "_parameter_constraints", {}), params, name)
    except InvalidParameterError as error:
        return str(error)
    return None


def first_histogram_rounds(booster: Any, count: int) -> Any:
    smaller = copy.copy(booster)
    smaller._predictors = booster._predictors[:count]
    return smaller


def without_optimiser(network: Any) -> Any:
    """A copy that shares the network's weights, and leaves out Adam's moments, which are twice their size."""
    lighter = copy.copy(network)
    del lighter._optimizer
    return lighter
