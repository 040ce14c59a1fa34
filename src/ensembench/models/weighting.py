"""Fitting with row weights, whether or not the estimator takes them."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from ensembench.store.arrays import Array


def fit_weighted(
    estimator: Any, values: Array, target: Array, weights: Array | None, seed: int, resample: bool = False
) -> Any:
    """Fit by reweighting where the estimator can, or else on rows drawn in proportion to their weight."""
    if weights is None:
        estimator.fit(values, target)
    elif resample or not has_fit_parameter(estimator, "sample_weight"):
        # Evenly spaced draws give each row its expected count, rounded, so equal weights change nothing.
        points = (np.arange(len(target)) + np.random.default_rng(seed).random()) / len(target)
        drawn = np.minimum(np.searchsorted(np.cumsum(weights) / weights.sum(), points), len(target) - 1)
        estimator.fit(values[drawn], target[drawn])
    else:
        estimator.fit(values, target, sample_weight=weights)
    return estimator
