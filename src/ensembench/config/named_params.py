"""Parameters that speak of classes or columns.

Users give these by name. An estimator sees classes and columns only as numbers, and not in the file's
order, so each name becomes a position in the table here, and the estimator's own number when it is fitted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ensembench.config.recipes import Recipe
from ensembench.errors import SettingError, suggest

PER_CLASS = ("class_weight", "class_weights")
MONOTONE = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")
BY_COLUMN_NUMBER = (
    *("interaction_cst", "interaction_constraints", "feature_weights", "feature_contri", "feature_types"),
    *("categorical_features", "categorical_feature", "cat_features"),
)


def with_positions(recipe: Recipe, classes: Sequence[str], features: Sequence[str]) -> Recipe:
    params = dict(recipe.params)
    for name, value in recipe.params.items():
        place = f"params.{name}"
        if name in PER_CLASS and isinstance(value, Mapping) and classes:
            params[name] = _positions(place, "class", value, classes)
        elif name in MONOTONE and value is not None:
            if not isinstance(value, Mapping):
                raise SettingError(place, "give each constraint by its column's name, such as {price: 1}.")
            params[name] = _positions(place, "numeric column", value, features)
        elif name in BY_COLUMN_NUMBER and isinstance(value, list | tuple):
            raise SettingError(place, "columns are reordered before fitting, so they cannot be listed here.")
    # Bagging can hand its base any subset of the columns.
    return replace(recipe, params=params, base=recipe.base and with_positions(recipe.base, classes, ()))


def _positions(place: str, noun: str, given: Mapping[Any, Any], names: Sequence[str]) -> dict[int, Any]:
    for name in map(str, given):
        if name not in names:
            raise SettingError(place, f"there is no {noun} {name!r}. {suggest(name, filter(None, names))}")
    return {names.index(str(name)): value for name, value in given.items()}


def as_fitted(recipe: Recipe, seen_classes: Sequence[int], origins: Sequence[int]) -> Recipe:
    """`origins` holds the feature that each encoded column comes from. A number's own column is its first."""
    params = dict(recipe.params)
    for name, value in recipe.params.items():
        if name in PER_CLASS and isinstance(value, Mapping):
            params[name] = {number: value.get(position, 1.0) for number, position in enumerate(seen_classes)}
        elif name in MONOTONE and isinstance(value, Mapping):
            signs = {origins.index(feature): sign for feature, sign in value.items()}
            params[name] = tuple(signs.get(column, 0) for column in range(len(origins)))
    return replace(recipe, params=params, base=recipe.base and as_fitted(recipe.base, seen_classes, origins))
