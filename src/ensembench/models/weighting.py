"""Row weights: for an estimator that takes none, for a user's loss, and for held rows."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ensembench.store.arrays import Array


def fit_weighted(
    estimator: Any, X: Any, y: Array, weights: Array | None, seed: int, resample: bool = False
) -> Any:
    """Fit by reweighting where the estimator can, or else on rows drawn in proportion to their weight."""
    last, keyword = estimator, "sample_weight"
    if isinstance(estimator, Pipeline):
        last, keyword = estimator[-1], f"{estimator.steps[-1][0]}__{keyword}"
    if weights is None:
        estimator.fit(X, y)
    elif resample or not has_fit_parameter(last, "sample_weight"):
        # Evenly spaced draws give each row its expected count, rounded, so equal weights change nothing.
        points = (np.arange(len(y)) + np.random.default_rng(seed).random()) / len(y)
        drawn = np.minimum(np.searchsorted(np.cumsum(weights) / weights.sum(), points), len(y) - 1)
        estimator.fit(getattr(X, "iloc", X)[drawn], y[drawn])
    else:
        estimator.fit(X, y, **{keyword: weights})
    return estimator


@dataclass(frozen=True)
class WeightedLoss:
    """A user's loss as XGBoost and LightGBM call it. One that takes no weights has them applied to it."""

    loss: Callable[..., tuple[Array, Array]]

    def __call__(self, truth: Array, raw: Array, sample_weight: Array | None = None) -> tuple[Array, Array]:
        parameters = inspect.signature(self.loss).parameters
        weights = np.ones(len(truth)) if sample_weight is None else sample_weight
        if "sample_weight" in parameters:
            return self.loss(truth, raw, sample_weight=weights)
        # A third parameter with a default, such as `delta=1.0`, is the loss's own.
        if len(parameters) > 2 and list(parameters.values())[2].default in (None, inspect.Parameter.empty):
            return self.loss(truth, raw, weights)
        gradient, hessian = self.loss(truth, raw)
        weights = weights.reshape(-1, *[1] * (np.ndim(gradient) - 1))
        return gradient * weights, hessian * weights


def class_weights(params: Mapping[str, Any], y: Array) -> Array | None:
    """The weight that an estimator's parameters give each class of `y`, where they give any."""
    counts, given = np.bincount(y), params.get("class_weight")
    by_class = np.ones(len(counts))
    if given == "balanced" or any(
        params.get(name) for name in ("is_unbalance", "unbalance", "unbalanced_sets")
    ):
        by_class = len(y) / len(counts) / counts
    elif isinstance(given, Mapping):
        by_class = np.array([given.get(label, 1.0) for label in range(len(counts))], dtype=float)
    if len(counts) == 2:
        by_class[1] *= params.get("scale_pos_weight") or 1
    return None if (by_class == 1).all() else by_class
