"""Rough CPU seconds of one fit and its predictions.

They order, batch and size jobs, and trim the default line-up. They are formulas rather than
measurements so that no choice depends on the machine or its load.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ensembench.config.shape import Shape

Params = Mapping[str, Any]


def _columns_tried(shape: Shape, params: Params) -> float:
    share = params.get("max_features") or 1.0
    if not isinstance(share, int | float):
        return math.sqrt(shape.columns)
    return max(1.0, share if isinstance(share, int) else shape.columns * share)


def _number(params: Params, default: float, *names: str) -> float:
    """Planning comes before the libraries check their parameters, so a value may be anything."""
    given = (params.get(name) for name in names)
    return next((value for value in given if isinstance(value, int | float) and value > 0), default)


def depth(shape: Shape, params: Params) -> float:
    return min(_number(params, math.inf, "max_depth"), math.log2(shape.rows + 2))


def constant(shape: Shape, params: Params) -> float:
    return 0.002 + 1e-8 * shape.rows * shape.columns


def tree(shape: Shape, params: Params) -> float:
    """Between the cost on measurements and that on columns with few values, which is a third of it."""
    visits = shape.rows * depth(shape, params) * _columns_tried(shape, params)
    return 0.002 + 6e-8 * visits * (1 + shape.classes / 100)


def bagging(shape: Shape, params: Params) -> float:
    """In fits of its base. A bootstrap sample holds about two thirds of the rows."""
    share = params.get("max_samples")
    return params["n_estimators"] * (share if isinstance(share, float) and 0 < share < 0.7 else 0.7)


def forest(shape: Shape, params: Params) -> float:
    return bagging(shape, params) * tree(shape, {"max_features": "sqrt" if shape.classes else 1.0, **params})


def extra_trees(shape: Shape, params: Params) -> float:
    return 0.5 * forest(shape, params)


def adaboost(shape: Shape, params: Params) -> float:
    """In fits of its base, with the prediction that each round needs."""
    return 1.5 * params["n_estimators"]


def exact_boosting(shape: Shape, params: Params) -> float:
    return min(params["n_estimators"], 200) * shape.outputs * tree(shape, {"max_depth": 3, **params})


def rounds(shape: Shape, params: Params) -> float:
    """How long a booster usually runs before it stops."""
    usual = (3 + 14 * (shape.rows / 4000) ** 0.4) / _number(params, 0.1, "learning_rate")
    return min(usual, _number(params, usual, "n_estimators", "max_iter"))


def histogram_boosting(shape: Shape, params: Params, per_leaf: float = 1.2e-5) -> float:
    leaves = min(_number(params, 31, "num_leaves", "max_leaf_nodes"), shape.rows / 20)
    columns = shape.columns * _number(params, 1, "colsample_bytree")
    each = 1e-4 + leaves * (per_leaf + 7e-7 * columns) + shape.rows * (5e-8 + 3e-9 * columns)
    return rounds(shape, params) * shape.outputs * each


def gbdt(shape: Shape, params: Params) -> float:
    """scikit-learn grows each tree from Python, and stops sooner."""
    return 0.7 * histogram_boosting(shape, params, per_leaf=7e-5)


def catboost(shape: Shape, params: Params) -> float:
    return (5 if shape.categories else 3) * histogram_boosting(shape, params)


def linear(shape: Shape, params: Params) -> float:
    return 0.01 + shape.rows * (
        4e-8 * shape.encoded_columns * math.sqrt(shape.outputs) + 1e-6 * shape.outputs
    )


def svm(shape: Shape, params: Params) -> float:
    pairs = 2e-8 if shape.classes <= 2 else 1e-8
    return 0.005 + 0.0005 * shape.classes**2 + shape.rows**2 * (pairs + 5e-12 * shape.encoded_columns)


def knn(shape: Shape, params: Params) -> float:
    return 0.005 + shape.rows**2 * (1e-9 + 2e-11 * shape.encoded_columns)


def epochs(shape: Shape, params: Params) -> float:
    """How long a network usually runs before it stops."""
    return min(10 + shape.rows / 150, 40, _number(params, 100, "max_iter"))


def mlp(shape: Shape, params: Params) -> float:
    sizes = params.get("hidden_layer_sizes", (128, 128))
    is_plain = isinstance(sizes, list | tuple) and all(isinstance(size, int) for size in sizes)
    layers = [shape.encoded_columns, *(sizes if is_plain else (128,)), shape.outputs]
    weights, batch = (
        sum(inputs * outputs for inputs, outputs in pairwise(layers)),
        2.5 * math.sqrt(shape.rows),
    )
    step = 2e-4 + 6e-9 * weights + batch * (7e-11 * weights + 4e-9 * sum(layers[1:]))
    return epochs(shape, params) * max(24, shape.rows / batch) * step


def unknown(shape: Shape, params: Params) -> float:
    return 0.05 + 100 * tree(shape, {"max_features": "sqrt"})
