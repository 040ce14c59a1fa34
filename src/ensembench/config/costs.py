"""Rough CPU seconds of one fit and its predictions.

They order, batch and size jobs, and trim the default line-up. They are formulas rather than
measurements so that no choice depends on the machine or its load.
"""

import math
from collections.abc import Mapping
from typing import Any

from ensembench.config.shape import Shape

Params = Mapping[str, Any]


def _columns_tried(shape: Shape, params: Params) -> float:
    share = params.get("max_features") or 1.0
    if not isinstance(share, int | float):
        return math.sqrt(shape.columns)
    return max(1.0, share if isinstance(share, int) else shape.columns * share)


def depth(shape: Shape, params: Params) -> float:
    """Planning comes before the libraries check their parameters, so a limit may be anything."""
    limit = params.get("max_depth")
    return min(limit if isinstance(limit, int) and limit > 0 else math.inf, math.log2(shape.rows + 2))


def constant(shape: Shape, params: Params) -> float:
    return 0.002 + 1e-8 * shape.rows * shape.columns


def tree(shape: Shape, params: Params) -> float:
    """Between the cost on measurements and that on columns with few values, which is a third of it."""
    visits = shape.rows * depth(shape, params) * _columns_tried(shape, params)
    return 0.001 + 5e-8 * visits * (1 + shape.classes / 100)


def bagging(shape: Shape, params: Params) -> float:
    """In fits of its base. A bootstrap sample holds about two thirds of the rows."""
    share = params.get("max_samples")
    return params["n_estimators"] * (share if isinstance(share, float) and 0 < share < 0.7 else 0.7)


def forest(shape: Shape, params: Params) -> float:
    return bagging(shape, params) * tree(shape, {"max_features": "sqrt", **params})


def extra_trees(shape: Shape, params: Params) -> float:
    return 0.6 * forest(shape, params)


def adaboost(shape: Shape, params: Params) -> float:
    """In fits of its base, with the prediction that each round needs."""
    return 1.5 * params["n_estimators"]


def exact_boosting(shape: Shape, params: Params) -> float:
    return min(params["n_estimators"], 200) * shape.outputs * tree(shape, {"max_depth": 3, **params})


def histogram_boosting(shape: Shape, params: Params) -> float:
    usual = min(2 * math.sqrt(shape.rows) + 50, 300)
    rounds = min(params.get("n_estimators") or params.get("max_iter") or usual, usual)
    return rounds * shape.outputs * (0.0003 + shape.columns * (1e-5 + 3e-9 * shape.rows))


def linear(shape: Shape, params: Params) -> float:
    return 0.01 + 4e-8 * shape.rows * shape.encoded_columns * math.sqrt(shape.outputs)


def svm(shape: Shape, params: Params) -> float:
    pairs = 2e-8 if shape.classes <= 2 else 1e-8
    return 0.005 + 0.0005 * shape.classes**2 + shape.rows**2 * (pairs + 5e-12 * shape.encoded_columns)


def knn(shape: Shape, params: Params) -> float:
    return 0.005 + shape.rows**2 * (1e-9 + 2e-11 * shape.encoded_columns)


def mlp(shape: Shape, params: Params) -> float:
    return 0.1 + shape.rows * (3e-5 + 2e-7 * shape.encoded_columns)


def dropout_mlp(shape: Shape, params: Params) -> float:
    return mlp(shape, params)


def unknown(shape: Shape, params: Params) -> float:
    return 0.05 + 100 * tree(shape, {"max_features": "sqrt"})
