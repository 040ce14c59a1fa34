"""scikit-learn's exact gradient boosting."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from ensembench.models.families import plain
from ensembench.models.family import Family, Lesson, has_stalled, stopping_curve
from ensembench.models.rows import Rows
from ensembench.store.arrays import Array
from ensembench.store.outcomes import StoppingCurve


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, StoppingCurve | None]:
    if lesson.held is None:
        return plain.fit(estimator, lesson)
    held_losses = _losses(estimator, lesson.held)
    losses: list[float] = []

    def monitor(*_: Any) -> bool:
        losses.append(next(held_losses))
        return has_stalled(losses, lesson.recipe.patience)

    estimator.fit(lesson.rows.values, lesson.rows.target, lesson.rows.weights, monitor=monitor)
    train = list(_losses(estimator, lesson.rows)) if lesson.records_train else None
    curve = stopping_curve(estimator.loss.replace("squared_error", "half squared error"), losses, train)
    return first(estimator, curve.best_round), curve


def _losses(estimator: Any, rows: Rows) -> Iterator[float]:
    """The loss after each round, worked out only when asked for, as the library's own stopping does."""
    target: Array = rows.target.astype(np.float64)
    for raw in estimator._staged_raw_predict(rows.values, check_input=False):
        yield float(estimator._loss(target, raw, rows.weights))


def first(estimator: Any, count: int) -> Any:
    smaller = copy.copy(estimator)
    smaller.estimators_ = estimator.estimators_[:count]
    smaller.n_estimators_ = len(smaller.estimators_)
    return smaller


FAMILY = Family(fit, size=lambda estimator: len(estimator.estimators_), first=first, rounds="n_estimators")
