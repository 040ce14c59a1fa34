"""Multi-layer perceptrons, an epoch at a time, so that they stop on the rows that we choose."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context

from ensembench.config.metrics import Metric
from ensembench.metrics.compute import score
from ensembench.models.adapters.contract import Adapter, Encoded, FitInputs, has_stalled, stopping_curve
from ensembench.models.adapters.scikit import fit_plain
from ensembench.models.dropout_mlp import RECENCY
from ensembench.models.sklearn_private import without_optimiser
from ensembench.store.outcomes import Prediction, StoppingCurve


def fit(network: Any, inputs: FitInputs) -> tuple[Any, StoppingCurve | None]:
    train, held, recipe = inputs.train, inputs.held, inputs.recipe
    classifies = recipe.task == "classification"
    if hasattr(network, "epochs"):
        epochs = network.epochs(*train)
    elif recipe.stops and network.solver != "lbfgs":
        epochs = _averaged_epochs(network, train, classifies)
    else:
        return fit_plain(network.set_params(n_iter_no_change=network.max_iter), inputs)
    metric = Metric("log_loss" if classifies else "rmse")

    def loss(model: Any, rows: Encoded) -> float:
        if classifies:
            return score(metric, rows.y, Prediction(rows.y, model.predict_proba(rows.X), True), rows.weights)
        return score(metric, rows.y, Prediction(model.predict(rows.X)), rows.weights)

    losses, train_losses = list[float](), list[float]()
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for model in epochs:
            if held is None:
                continue
            losses.append(loss(model, held))
            if inputs.records_train:
                train_losses.append(loss(model, train))
            if np.argmin(losses) == len(losses) - 1:
                best = copy.copy(model)
            if has_stalled(losses, recipe):
                break
    return (
        (model, None) if held is None else (best, stopping_curve(metric.title, losses, train_losses or None))
    )


def _averaged_epochs(network: Any, train: Encoded, classifies: bool) -> Iterator[Any]:
    """scikit-learn's network with a running average of its weights, which has less of the batches' noise."""
    # A plain seed would be applied anew at every call, giving each epoch the same order of rows.
    network.set_params(random_state=np.random.RandomState(network.random_state))
    # With a float64 target the whole network would be worked in float64.
    y = train.y if classifies else train.y.astype(np.float32)
    classes = {"classes": np.unique(y)} if classifies else {}
    averaged = network
    for epoch in range(network.max_iter):
        network.partial_fit(train.X, y, sample_weight=train.weights, **({} if epoch else classes))
        earlier, averaged, share = averaged, without_optimiser(network), RECENCY / (RECENCY + epoch)
        for name in ("coefs_", "intercepts_"):
            pairs = zip(getattr(earlier, name), getattr(network, name), strict=True)
            setattr(averaged, name, [old + share * (new - old) for old, new in pairs])
        yield averaged


MLP = Adapter(fit)
