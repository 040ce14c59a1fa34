"""Forests and bagging."""

import copy
from typing import Any

from ensembench.models.families import plain
from ensembench.models.family import Family, Lesson


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, None]:
    # Out-of-bag scores are worked out elsewhere, in a way that respects groups.
    plain.fit(estimator.set_params(n_jobs=lesson.threads, oob_score=False), lesson)
    # Threads would add up the trees' predictions in the order that they finish, changing the last digits.
    return estimator.set_params(n_jobs=None), None


def first(estimator: Any, count: int) -> Any:
    smaller = copy.copy(estimator)
    smaller.n_estimators = count
    smaller.estimators_ = estimator.estimators_[:count]
    if hasattr(estimator, "estimators_features_"):
        smaller.estimators_features_ = estimator.estimators_features_[:count]
    return smaller


FAMILY = Family(fit, size=lambda estimator: len(estimator.estimators_), first=first)
