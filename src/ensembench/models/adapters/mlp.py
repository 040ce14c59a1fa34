"""scikit-learn's multi-layer perceptron, an epoch at a time, so that it stops on the rows that we choose."""

from typing import Any

import numpy as np
from sklearn import config_context

from ensembench.config.metrics import Metric
from ensembench.metrics.compute import score
from ensembench.models.adapters.contract import Adapter, Encoded, FitInputs, has_stalled, stopping_curve
from ensembench.models.adapters.scikit import fit_plain
from ensembench.models.sklearn_private import without_optimiser
from ensembench.store.outcomes import Prediction, StoppingCurve

RECENCY = 4
"""The average of the weights counts epoch t in proportion to about t ** (RECENCY - 1)."""


def fit(network: Any, inputs: FitInputs) -> tuple[Any, StoppingCurve | None]:
    """What is kept is a running average of the weights, which has less of the last few batches' noise."""
    train, held, recipe = inputs.train, inputs.held, inputs.recipe
    if not recipe.stops or network.solver == "lbfgs":
        return fit_plain(network.set_params(n_iter_no_change=network.max_iter), inputs)
    # A plain seed would be applied anew at every call, giving each epoch the same order of rows.
    network.set_params(random_state=np.random.RandomState(network.random_state))
    if isinstance(network.batch_size, int):
        network.batch_size = min(network.batch_size, len(train.y))
    classifies = recipe.task == "classification"
    metric = Metric("log_loss" if classifies else "rmse")

    def loss(model: Any, rows: Encoded) -> float:
        given = (
            Prediction(rows.y, model.predict_proba(rows.X), True)
            if classifies
            else Prediction(model.predict(rows.X))
        )
        return score(metric, rows.y, given, rows.weights)

    # With a float64 target the whole network would be worked in float64.
    y, classes = (
        (train.y, {"classes": np.unique(train.y)}) if classifies else (train.y.astype(np.float32), {})
    )
    averaged = best = None
    losses, train_losses = list[float](), list[float]()
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for epoch in range(network.max_iter):
            network.partial_fit(train.X, y, sample_weight=train.weights, **(classes if not epoch else {}))
            averaged = _moved_towards(averaged or network, network, RECENCY / (RECENCY + epoch))
            if held is None:
                continue
            losses.append(loss(averaged, held))
            if inputs.records_train:
                train_losses.append(loss(averaged, train))
            if np.argmin(losses) == epoch:
                best = averaged
            if has_stalled(losses, recipe):
                break
    return (
        (averaged, None)
        if held is None
        else (best, stopping_curve(metric.title, losses, train_losses or None))
    )


def _moved_towards(averaged: Any, network: Any, share: float) -> Any:
    moved = without_optimiser(network)
    for name in ("coefs_", "intercepts_"):
        pairs = zip(getattr(averaged, name), getattr(network, name), strict=True)
        setattr(moved, name, [old + share * (new - old) for old, new in pairs])
    return moved


MLP = Adapter(fit)
