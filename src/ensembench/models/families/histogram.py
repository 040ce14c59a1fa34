"""scikit-learn's histogram gradient boosting."""

import copy
from typing import Any

from ensembench.models.families import plain
from ensembench.models.family import Family, Lesson, stopping_curve
from ensembench.store.outcomes import StoppingCurve


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, StoppingCurve | None]:
    rows, held = lesson.rows, lesson.held
    estimator.set_params(categorical_features=lesson.categories or None, early_stopping=held is not None)
    if held is None:
        return plain.fit(estimator, lesson)
    estimator.set_params(n_iter_no_change=lesson.recipe.patience or estimator.max_iter)
    if "tol" not in lesson.recipe.params:
        # The default is in the loss's units, so it would stop small targets at once.
        estimator.set_params(tol=0)
    estimator.fit(
        rows.values,
        rows.target,
        rows.weights,
        X_val=held.values,
        y_val=held.target,
        sample_weight_val=held.weights,
    )
    # Scores are negated losses, and the first is from before any round.
    train = -estimator.train_score_[1:] if lesson.records_train else None
    loss = estimator.loss if estimator.scoring == "loss" else f"negated {estimator.scoring}"
    curve = stopping_curve(
        loss.replace("squared_error", "half squared error"), -estimator.validation_score_[1:], train
    )
    return first(estimator, curve.best_round), curve


def first(estimator: Any, count: int) -> Any:
    # The library keeps the rounds past the best one, and has no public way to drop them.
    smaller = copy.copy(estimator)
    smaller._predictors = estimator._predictors[:count]
    return smaller


FAMILY = Family(fit, size=lambda estimator: estimator.n_iter_, first=first, rounds="max_iter")
