"""LightGBM, with all that is used of its private names."""

import copy
import inspect
from functools import cache
from typing import Any

import lightgbm
import numpy as np
from lightgbm.basic import _ConfigAliases
from scipy.special import expit, softmax

from ensembench.models.adapters.contract import Adapter, FitInputs, stopping_curve
from ensembench.store.arrays import Array
from ensembench.store.outcomes import StoppingCurve

MAXIMISED = ("auc", "auc_mu", "average_precision", "r2")


@cache
def aliases() -> dict[str, str]:
    """Every name of a parameter, and the one that the scikit-learn interface knows it by."""
    own = inspect.signature(lightgbm.LGBMModel).parameters
    groups = _ConfigAliases._get_all_param_aliases().values()
    return {
        alias: next((name for name in group if name in own), group[0]) for group in groups for alias in group
    }


def _probabilities(raw: Array) -> Array:
    return softmax(raw, axis=1) if raw.ndim == 2 else expit(np.column_stack([-raw, raw]))


def _raw_log_loss(truth: Array, raw: Array, weights: Array | None) -> tuple[str, float, bool]:
    own = _probabilities(raw)[np.arange(len(truth)), truth.astype(int)]
    return "log loss", -float(np.average(np.log(own.clip(1e-15)), weights=weights)), False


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


def fit(estimator: Any, inputs: FitInputs) -> tuple[Any, StoppingCurve | None]:
    train, held, recipe = inputs.train, inputs.held, inputs.recipe
    watched = [] if held is None else [held, train] if inputs.records_train else [held]
    options: dict[str, Any] = {}
    if recipe.loss and recipe.task == "classification":
        estimator = OwnLossClassifier(**estimator.get_params() | {"metric": "None"})
        options = {"eval_metric": _raw_log_loss}
    elif recipe.loss:
        estimator = OwnLossRegressor(**{"metric": "l2"} | estimator.get_params())
        estimator.start_ = float(np.average(train.y, weights=train.weights))
        starts = [np.full(len(part.y), estimator.start_) for part in (train, *watched)]
        options = {"init_score": starts[0], "eval_init_score": starts[1:]}
    # Left alone, LightGBM times two ways of building histograms and takes the faster, whose sums differ.
    estimator.set_params(force_col_wise=not recipe.params.get("force_row_wise"), deterministic=True)
    if watched:
        patience = recipe.patience or estimator.n_estimators
        least_gain = recipe.params.get("early_stopping_min_delta", 0.0)
        options |= {
            "eval_X": tuple(part.X for part in watched),
            "eval_y": tuple(part.y for part in watched),
            "eval_sample_weight": [part.weights for part in watched],
            "eval_names": ["held", "training"][: len(watched)],
            "callbacks": [lightgbm.early_stopping(patience, True, verbose=False, min_delta=least_gain)],
        }
    estimator.fit(*train, categorical_feature=inputs.categories, **options)
    if held is None:
        return estimator, None
    history = estimator.evals_result_
    name = next(iter(history["held"]))
    learnt = history["training"][name] if inputs.records_train else None
    curve = stopping_curve(name, history["held"][name], learnt, name in MAXIMISED)
    # With a least gain, the library keeps an earlier round than the lowest.
    kept = min(curve.best_round, _size(estimator))
    return first(estimator, kept), StoppingCurve(curve.loss, curve.held_out, curve.train, kept)


def _size(estimator: Any) -> int:
    return estimator.booster_.current_iteration()


def first(estimator: Any, count: int) -> Any:
    if count >= _size(estimator):
        return estimator
    smaller = copy.copy(estimator)
    smaller._Booster = lightgbm.Booster(model_str=estimator.booster_.model_to_string(num_iteration=count))
    return smaller


LIGHTGBM = Adapter(fit, _size, first)
