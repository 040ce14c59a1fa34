"""Parameters that speak of classes or columns.

Users give these by name. An estimator sees classes and columns only as numbers, and not in the file's
order, so each name becomes a position in the table here, and the estimator's own number when it is fitted.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ensembench.config.recipes import MONOTONE, Recipe
from ensembench.errors import SettingError, suggest

PER_CLASS = ("class_weight", "class_weights")
PER_COLUMN = {
    **dict.fromkeys(MONOTONE, 0),
    **dict.fromkeys(
        ("feature_contri", "feature_contrib", "feature_penalty", "fc", "fp", "feature_weights"), 1
    ),
    **dict.fromkeys(("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"), 0),
    **dict.fromkeys(("first_feature_use_penalties", "per_object_feature_penalties"), 0),
    "max_bin_by_feature": 255,
}
"""Each with its value for a column that is not named."""
INTERACTIONS = ("interaction_cst", "interaction_constraints")
BY_COLUMN_NUMBER = (
    *("categorical_features", "categorical_feature", "categorical_column", "cat_feature", "cat_column"),
    *("cat_features", "text_features", "embedding_features", "feature_types"),
    *("ignored_features", "ignore_column", "ignore_feature", "blacklist", "per_float_feature_quantization"),
    *("forcedsplits_filename", "forced_splits_filename", "forced_splits_file", "forced_splits", "fs"),
    *("forcedbins_filename", "input_borders", "fixed_binary_splits"),
)


def with_positions(
    recipe: Recipe, classes: Sequence[str], numbers: Sequence[str], features: Sequence[str] = ()
) -> Recipe:
    """`features` names every feature, and `numbers` does too, but with an empty name for a category."""
    params = dict(recipe.params)
    for name, value in recipe.params.items():
        place = f"params.{name}"
        if name in PER_CLASS and isinstance(value, Mapping) and classes:
            params[name] = dict(zip(_positions(place, "class", value, classes), value.values(), strict=True))
        elif value is None or recipe.encoding == "original" or not _speaks_of_columns(recipe, name):
            continue
        elif name in BY_COLUMN_NUMBER:
            advice = "To mark or leave out a column, use the dataset's `categorical`, `text` or `drop`."
            raise SettingError(
                place, f"columns are reordered before fitting, so they cannot be listed. {advice}"
            )
        elif {"arithmetic", "bins", "crosses", "screened"} & set(recipe.features):
            raise SettingError(place, "this cannot hold for the columns that `features` adds. Leave out one.")
        elif name in PER_COLUMN:
            if not isinstance(value, Mapping):
                raise SettingError(place, "give each value by its column's name, such as {price: 1}.")
            noun, names = ("numeric column", numbers) if name in MONOTONE else ("column", features or numbers)
            params[name] = dict(zip(_positions(place, noun, value, names), value.values(), strict=True))
        elif value not in ("pairwise", "no_interactions"):
            if isinstance(value, str) or not all(isinstance(group, list | tuple) for group in value):
                raise SettingError(place, "give lists of columns' names, such as [[price, size], [age]].")
            params[name] = [_positions(place, "column", group, features or numbers) for group in value]
    # Bagging can hand its base any subset of the columns.
    return replace(recipe, params=params, base=recipe.base and with_positions(recipe.base, classes, ()))


def _speaks_of_columns(recipe: Recipe, name: str) -> bool:
    """A user's own class may mean something else by `fs` or `mc`."""
    is_known = recipe.estimator.startswith(("sklearn.", "xgboost.", "lightgbm.", "catboost."))
    return (is_known or name in MONOTONE[:2]) and name in (*PER_COLUMN, *INTERACTIONS, *BY_COLUMN_NUMBER)


def _positions(place: str, noun: str, given: Any, names: Sequence[str]) -> list[int]:
    for name in map(str, given):
        if name not in names:
            raise SettingError(place, f"there is no {noun} {name!r}. {suggest(name, filter(None, names))}")
    return [names.index(str(name)) for name in given]


def as_fitted(recipe: Recipe, seen_classes: Sequence[int], origins: Sequence[int]) -> Recipe:
    """`origins` holds the feature that each encoded column comes from. A number's own column is its first."""
    params, is_xgboost = dict(recipe.params), recipe.estimator.startswith("xgboost.")
    for name, value in recipe.params.items():
        if name in PER_CLASS and isinstance(value, Mapping):
            params[name] = {number: value.get(position, 1.0) for number, position in enumerate(seen_classes)}
        elif not _speaks_of_columns(recipe, name):
            continue
        elif name in MONOTONE and isinstance(value, Mapping):
            by_column = {origins.index(feature): sign for feature, sign in value.items()}
            signs = [by_column.get(column, 0) for column in range(len(origins))]
            params[name] = tuple(signs) if is_xgboost else signs
        elif name in PER_COLUMN and isinstance(value, Mapping):
            params[name] = [value.get(feature, PER_COLUMN[name]) for feature in origins]
        elif name in INTERACTIONS and isinstance(value, list):
            groups = [[column for column, own in enumerate(origins) if own in group] for group in value]
            params[name] = json.dumps(groups) if is_xgboost else groups
    return replace(recipe, params=params, base=recipe.base and as_fitted(recipe.base, seen_classes, origins))
