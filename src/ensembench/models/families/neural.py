"""scikit-learn's multi-layer perceptron, an epoch at a time, so that it stops on the rows that we choose."""

import copy
from typing import Any

import numpy as np

from ensembench.metrics.formulas import METRICS
from ensembench.models.families import plain
from ensembench.models.family import Family, Lesson, has_stalled, stopping_curve
from ensembench.models.rows import Rows
from ensembench.store.outcomes import StoppingCurve


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, StoppingCurve | None]:
    rows, held = lesson.rows, lesson.held
    if held is None or estimator.solver == "lbfgs":
        return plain.fit(estimator.set_params(n_iter_no_change=estimator.max_iter), lesson)
    # A plain seed would be applied anew at every call, giving each epoch the same order of rows.
    estimator.set_params(random_state=np.random.RandomState(estimator.random_state))
    classifies = lesson.recipe.task == "classification"
    metric = METRICS["log_loss" if classifies else "rmse"]

    def loss(part: Rows) -> float:
        output = estimator.predict_proba(part.values) if classifies else estimator.predict(part.values)
        return metric.compute(part.target, output, part.weights)

    classes = {"classes": np.unique(rows.target)} if classifies else {}
    losses: list[float] = []
    train_losses = []
    for _ in range(estimator.max_iter):
        estimator.partial_fit(rows.values, rows.target, sample_weight=rows.weights, **classes)
        classes = {}
        losses.append(loss(held))
        if lesson.records_train:
            train_losses.append(loss(rows))
        if np.argmin(losses) == len(losses) - 1:
            best = copy.deepcopy((estimator.coefs_, estimator.intercepts_))
        if has_stalled(losses, lesson.recipe.patience):
            break
    estimator.coefs_, estimator.intercepts_ = best
    return estimator, stopping_curve(metric.title, losses, train_losses or None)


FAMILY = Family(fit, rounds="max_iter", standardises_target=True)
