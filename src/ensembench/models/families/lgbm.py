"""LightGBM."""

import copy
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit, softmax

from ensembench.metrics.formulas import METRICS
from ensembench.models.family import Family, Lesson, stopping_curve
from ensembench.store.arrays import Array
from ensembench.store.outcomes import StoppingCurve

MAXIMISED = ("auc", "auc_mu", "average_precision", "r2")


def _probabilities(raw: Array) -> Array:
    return softmax(raw, axis=1) if raw.ndim == 2 else expit(np.column_stack([-raw, raw]))


def _raw_log_loss(truth: Array, raw: Array, weights: Array | None) -> tuple[str, float, bool]:
    return "log loss", METRICS["log_loss"].compute(truth.astype(int), _probabilities(raw), weights), False


class OwnLossClassifier(lightgbm.LGBMClassifier):
    """With a user's loss LightGBM gives raw scores. This reads them as log-odds, as XGBoost does."""

    def predict_proba(self, X: Any, *_: Any, **__: Any) -> Array:
        return _probabilities(np.asarray(self.booster_.predict(X, raw_score=True)))

    def predict(self, X: Any, *_: Any, **__: Any) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class OwnLossRegressor(lightgbm.LGBMRegressor):
    """With a user's loss LightGBM starts from 0, and leaves a given start out of its predictions."""

    start_ = 0.0

    def predict(self, X: Any, *_: Any, **__: Any) -> Array:
        return np.asarray(self.booster_.predict(X)) + self.start_


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, StoppingCurve | None]:
    rows, held, recipe = lesson.rows, lesson.held, lesson.recipe
    watched = [] if held is None else [held, rows] if lesson.records_train else [held]
    options: dict[str, Any] = {}
    if recipe.loss and recipe.task == "classification":
        estimator = OwnLossClassifier(**estimator.get_params() | {"metric": "None"})
        options = {"eval_metric": _raw_log_loss}
    elif recipe.loss:
        estimator = OwnLossRegressor(**{"metric": "l2"} | estimator.get_params())
        estimator.start_ = float(np.average(rows.target, weights=rows.weights))
        starts = [np.full(len(part), estimator.start_) for part in (rows, *watched)]
        options = {"init_score": starts[0], "eval_init_score": starts[1:]}
    # Left alone, LightGBM times two ways of building histograms and takes the faster, whose sums differ.
    estimator.set_params(
        verbose=-1, force_col_wise=not recipe.params.get("force_row_wise"), deterministic=True
    )
    if watched:
        options |= {
            "eval_X": tuple(part.values for part in watched),
            "eval_y": tuple(part.target for part in watched),
            "eval_sample_weight": [part.weights for part in watched],
            "eval_names": ["held", "training"][: len(watched)],
            "callbacks": [
                lightgbm.early_stopping(recipe.patience or estimator.n_estimators, True, verbose=False)
            ],
        }
    estimator.fit(rows.values, rows.target, rows.weights, categorical_feature=lesson.categories, **options)
    if held is None:
        return estimator, None
    history = estimator.evals_result_
    name = next(iter(history["held"]))
    train = history["training"][name] if lesson.records_train else None
    curve = stopping_curve(name, history["held"][name], train, name in MAXIMISED)
    return first(estimator, curve.best_round), curve


def first(estimator: Any, count: int) -> Any:
    if count >= estimator.booster_.current_iteration():
        return estimator
    smaller = copy.copy(estimator)
    smaller._Booster = lightgbm.Booster(model_str=estimator.booster_.model_to_string(num_iteration=count))
    return smaller


FAMILY = Family(
    fit, size=lambda estimator: estimator.booster_.current_iteration(), first=first, rounds="n_estimators"
)
