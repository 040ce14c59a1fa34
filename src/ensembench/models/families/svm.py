"""Support vector machines."""

from typing import Any

import numpy as np

from ensembench.models.calibration import CalibratedSvm, fit_sigmoid
from ensembench.models.families import plain
from ensembench.models.family import Family, Lesson
from ensembench.models.rbf_svm import RbfSvc, RbfSvr

LEAST_WORK_PER_PAIR = 1e6


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, None]:
    classifies = lesson.recipe.task == "classification"
    params = {
        name: value for name, value in lesson.recipe.params.items() if name not in ("probability", "kernel")
    }
    faster = RbfSvc(n_jobs=lesson.threads) if classifies else RbfSvr()
    is_rbf = estimator.kernel == "rbf"
    if (
        is_rbf
        and not _has_tiny_pairs(lesson)
        and params.keys() - {"random_state"} <= faster.get_params().keys()
    ):
        params.pop("random_state", None)
        estimator = faster.set_params(**params)
    elif classifies:
        estimator = type(estimator)(**params | {"kernel": estimator.kernel})
    plain.fit(estimator, lesson)
    if not classifies:
        return estimator, None
    estimator.set_params(decision_function_shape="ovo")
    if lesson.held is not None:
        slope, intercept = fit_sigmoid(estimator.decision_function(lesson.held.values), lesson.held)
    else:
        slope, intercept = np.mean(lesson.sigmoids or [(1.0, 0.0)], axis=0)
    return CalibratedSvm(estimator, slope, intercept), None


def _has_tiny_pairs(lesson: Lesson) -> bool:
    """Below some size, libsvm solves a pair of classes in less time than it takes to hand it a kernel."""
    if lesson.recipe.task == "regression":
        return False
    rows, columns = lesson.rows.values.shape
    # A kernel value costs about as much as 20 more columns would.
    return (2 * rows / (lesson.rows.target.max() + 1)) ** 2 * (columns + 20) < LEAST_WORK_PER_PAIR


FAMILY = Family(fit, calibrates=True, standardises_target=True)
