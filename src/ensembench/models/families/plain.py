"""Any scikit-learn-compatible estimator."""

from typing import Any

from ensembench.models.family import Family, Lesson
from ensembench.models.weighting import fit_weighted


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, None]:
    rows = lesson.rows
    return fit_weighted(estimator, rows.values, rows.target, rows.weights, lesson.seed), None


FAMILY = Family(fit)
