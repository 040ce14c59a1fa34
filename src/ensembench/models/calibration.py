"""Probabilities from an SVM's decision values, by one sigmoid that all pairs of classes share."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ensembench.models.rows import Rows
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Sigmoid


@dataclass(frozen=True)
class CalibratedSvm:
    svm: Any
    slope: float
    intercept: float

    def predict_proba(self, values: Array) -> Array:
        return np.exp(_log_probabilities(self.svm.decision_function(values), self.slope, self.intercept))


def fit_sigmoid(decisions: Array, held: Rows) -> Sigmoid:
    """The slope and, for two classes, the intercept that give held rows the least log loss."""
    binary = decisions.ndim == 1
    rows = np.arange(len(held))
    # Platt's softened targets keep the slope finite when the held rows are separated perfectly.
    doubt = 1 / (np.bincount(held.target)[held.target] + 2) if binary else 1 / (len(held) + 2)

    def loss(guess: Array) -> float:
        logs = _log_probabilities(decisions, math.exp(guess[0]), guess[1] if binary else 0.0)
        own = logs[rows, held.target]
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
