"""XGBoost."""

import copy
from typing import Any

import numpy as np

from ensembench.errors import NotApplicableError
from ensembench.models.families import plain
from ensembench.models.family import Family, Lesson, stopping_curve
from ensembench.store.outcomes import StoppingCurve

MAXIMISED = ("auc", "aucpr", "map", "ndcg", "pre")


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, StoppingCurve | None]:
    rows, held = lesson.rows, lesson.held
    if estimator.booster == "gblinear":
        raise NotApplicableError("gblinear has no trees to stop at. Use `linear`, or XGBoost's import path.")
    if lesson.recipe.loss and lesson.recipe.task == "regression" and estimator.base_score is None:
        # With a user's loss XGBoost would start from 0.5, however far that is from the target.
        estimator.set_params(base_score=float(np.average(rows.target, weights=rows.weights)))
    if lesson.categories and estimator.tree_method != "exact":  # That method takes codes as numbers.
        types = ["c" if column in lesson.categories else "q" for column in range(rows.values.shape[1])]
        estimator.set_params(enable_categorical=True, feature_types=types)
    if held is None:
        return plain.fit(estimator, lesson)
    watched = [rows, held] if lesson.records_train else [held]  # XGBoost stops on the last.
    estimator.set_params(early_stopping_rounds=lesson.recipe.patience)
    estimator.fit(
        rows.values,
        rows.target,
        sample_weight=rows.weights,
        eval_set=[(part.values, part.target) for part in watched],
        sample_weight_eval_set=[part.weights for part in watched],
        verbose=False,
    )
    histories = list(estimator.evals_result().values())
    name = list(histories[-1])[-1]
    train = histories[0][name] if lesson.records_train else None
    curve = stopping_curve(name, histories[-1][name], train, name.split("@")[0] in MAXIMISED)
    return first(estimator, curve.best_round), curve


def first(estimator: Any, count: int) -> Any:
    smaller = copy.copy(estimator)
    smaller._Booster = estimator.get_booster()[:count]
    return smaller


FAMILY = Family(
    fit,
    size=lambda estimator: estimator.get_booster().num_boosted_rounds(),
    first=first,
    rounds="n_estimators",
)
