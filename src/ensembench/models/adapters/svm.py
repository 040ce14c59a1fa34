"""Support vector machines, and their probabilities."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ensembench.models.adapters.contract import Adapter, Encoded, FitInputs
from ensembench.models.adapters.scikit import fit_plain
from ensembench.models.rbf_svm import RbfSvc, RbfSvr
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Sigmoid

LEAST_WORK_PER_PAIR = 1e6


@dataclass(frozen=True)
class CalibratedSvm:
    """Probabilities from decision values, by one sigmoid that all pairs of classes share."""

    svm: Any
    sigmoid: Sigmoid

    def predict_proba(self, values: Array) -> Array:
        return np.exp(_log_probabilities(self.svm.decision_function(values), *self.sigmoid))


def fit(estimator: Any, inputs: FitInputs) -> tuple[Any, None]:
    classifies = inputs.recipe.task == "classification"
    params = {
        name: value for name, value in inputs.recipe.params.items() if name not in ("probability", "kernel")
    }
    faster = RbfSvc(n_jobs=inputs.threads) if classifies else RbfSvr()
    is_rbf = estimator.kernel == "rbf"
    if (
        is_rbf
        and not _has_tiny_pairs(inputs)
        and params.keys() - {"random_state"} <= faster.get_params().keys()
    ):
        params.pop("random_state", None)
        estimator = faster.set_params(**params)
    elif classifies:
        estimator = type(estimator)(**params | {"kernel": estimator.kernel})
    fit_plain(estimator, inputs)
    if not classifies:
        return estimator, None
    estimator.set_params(decision_function_shape="ovo")
    if inputs.held is not None:
        slope, intercept = fit_sigmoid(estimator.decision_function(inputs.held.X), inputs.held)
    else:
        slope, intercept = np.mean(inputs.sigmoids or [(1.0, 0.0)], axis=0)
    return CalibratedSvm(estimator, (float(slope), float(intercept))), None


def _has_tiny_pairs(inputs: FitInputs) -> bool:
    """Below some size, libsvm solves a pair of classes in less time than it takes to hand it a kernel."""
    if inputs.recipe.task == "regression":
        return False
    rows, columns = inputs.train.X.shape
    # A kernel value costs about as much as 20 more columns would.
    return (2 * rows / (inputs.train.y.max() + 1)) ** 2 * (columns + 20) < LEAST_WORK_PER_PAIR


def fit_sigmoid(decisions: Array, held: Encoded) -> Sigmoid:
    """The slope and, for two classes, the intercept that give held rows the least log loss."""
    binary = decisions.ndim == 1
    rows = np.arange(len(held.y))
    # Platt's softened targets keep the slope finite when the held rows are separated perfectly.
    doubt = 1 / (np.bincount(held.y)[held.y] + 2) if binary else 1 / (len(held.y) + 2)

    def loss(guess: Array) -> float:
        logs = _log_probabilities(decisions, math.exp(guess[0]), guess[1] if binary else 0.0)
        own = logs[rows, held.y]
        others = (logs.sum(axis=1) - own) / (logs.shape[1] - 1)
        return -float(np.average((1 - doubt) * own + doubt * others, weights=held.weights))

    bounds = [(-5, 5), (-20, 20)] if binary else [(-5, 5)]
    best = minimize(loss, [1.0, 0.0][: len(bounds)], method="L-BFGS-B", bounds=bounds, tol=1e-5).x
    return math.exp(best[0]), float(best[1]) if binary else 0.0


def _log_probabilities(decisions: Array, slope: float, intercept: float) -> Array:
    """Couples the pairs' odds in closed form (Price, Knerr, Personnaz and Dreyfus, 1994)."""
    if decisions.ndim == 1:
        logits = slope * decisions.astype(float) + intercept
        return -np.logaddexp(0, np.column_stack([logits, -logits]))
    classes = (1 + math.isqrt(1 + 8 * decisions.shape[1])) // 2
    against = np.zeros((len(decisions), classes))
    # libsvm lists the first class against each later one, then the second, and so on.
    for first, pairs in enumerate(np.split(decisions, np.cumsum(np.arange(classes - 1, 1, -1)), axis=1)):
        odds = np.exp(np.clip(slope * pairs.astype(float) + intercept, -50, 50))
        against[:, first] += (1 / odds).sum(axis=1)
        against[:, first + 1 :] += odds
    unnormalised = 1 / (1 + against)
    return np.log(unnormalised / unnormalised.sum(axis=1, keepdims=True))


SVM = Adapter(fit)
