"""AdaBoost."""

import copy
from typing import Any

from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from ensembench.models.adaboost import AdaBoost
from ensembench.models.families import plain
from ensembench.models.family import Family, Lesson


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, None]:
    if (
        isinstance(estimator, AdaBoost)
        and isinstance(estimator.estimator, DecisionTreeClassifier)
        and (estimator.algorithm, estimator.resample) == ("SAMME", False)
    ):
        # scikit-learn still has this case, and its model can be deployed without this package.
        params = estimator.get_params(deep=False)
        estimator = AdaBoostClassifier(
            **{name: params[name] for name in params.keys() - {"algorithm", "resample"}}
        )
    return plain.fit(estimator, lesson)


def first(estimator: Any, count: int) -> Any:
    smaller = copy.copy(estimator)
    smaller.estimators_ = estimator.estimators_[:count]
    smaller.estimator_weights_ = estimator.estimator_weights_[:count]
    return smaller


FAMILY = Family(fit, size=lambda estimator: len(estimator.estimators_), first=first)
