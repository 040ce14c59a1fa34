"""Rough CPU seconds of one fit and its predictions.

They order, batch and size jobs, and trim the default line-up. They are formulas rather than
measurements so that no choice depends on the machine or its load.
"""

import math
from collections.abc import Mapping
from typing import Any

from ensembench.config.shape import Shape

Params = Mapping[str, Any]


def _columns_tried(shape: Shape, params: Params, default: Any = 1.0) -> float:
    share = params.get("max_features", default)
    if isinstance(share, str):
        return math.sqrt(shape.columns)
    return share if isinstance(share, int) else shape.columns * (share or 1.0)


def constant(shape: Shape, params: Params) -> float:
    return 0.002 + 1e-8 * shape.rows * shape.columns


def tree(shape: Shape, params: Params) -> float:
    depth = min(params.get("max_depth") or 99, math.log2(shape.rows + 2))
    return 0.001 + 2.5e-8 * shape.rows * depth * _columns_tried(shape, params)


def bagging(shape: Shape, params: Params) -> float:
    return 0.65 * params["n_estimators"] * (0.0008 + tree(shape, params))


def forest(shape: Shape, params: Params) -> float:
    return 0.65 * params["n_estimators"] * tree(shape, {"max_features": "sqrt", **params})


def adaboost(shape: Shape, params: Params) -> float:
    return params["n_estimators"] * tree(shape, {"max_depth": 3})


def exact_boosting(shape: Shape, params: Params) -> float:
    return min(params["n_estimators"], 200) * shape.outputs * tree(shape, {"max_depth": 3, **params})


def histogram_boosting(shape: Shape, params: Params) -> float:
    rounds = min(params.get("n_estimators") or params.get("max_iter") or 1000, 2 * math.sqrt(shape.rows) + 50)
    return rounds * shape.outputs * (0.0003 + shape.columns * (1e-5 + 3e-9 * shape.rows))


def linear(shape: Shape, params: Params) -> float:
    return 0.01 + 4e-8 * shape.rows * shape.encoded_columns * math.sqrt(shape.outputs)


def svm(shape: Shape, params: Params) -> float:
    pairs = 2e-8 if shape.classes <= 2 else 1e-8
    return 0.005 + 0.0005 * shape.classes**2 + shape.rows**2 * (pairs + 5e-12 * shape.encoded_columns)


def knn(shape: Shape, params: Params) -> float:
    return 0.005 + shape.rows**2 * (1e-9 + 2e-11 * shape.encoded_columns)


def mlp(shape: Shape, params: Params) -> float:
    return 0.1 + shape.rows * (1.5e-4 + 5e-7 * shape.encoded_columns)


def unknown(shape: Shape, params: Params) -> float:
    return 0.05 + 100 * tree(shape, {"max_features": "sqrt"})
