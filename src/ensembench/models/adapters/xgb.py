"""XGBoost, with all that is used of its private names."""

import copy
from typing import Any

import numpy as np

from ensembench.errors import NotApplicableError
from ensembench.models.adapters.contract import Adapter, FitInputs, stopping_curve
from ensembench.models.adapters.scikit import fit_plain
from ensembench.store.outcomes import StoppingCurve

MAXIMISED = ("auc", "aucpr", "map", "ndcg", "pre")


def fit(estimator: Any, inputs: FitInputs) -> tuple[Any, StoppingCurve | None]:
    train, held = inputs.train, inputs.held
    if estimator.booster == "gblinear":
        raise NotApplicableError("gblinear has no trees to stop at. Use `linear`, or XGBoost's import path.")
    if inputs.recipe.loss and inputs.recipe.task == "regression" and estimator.base_score is None:
        # With a user's loss XGBoost would start from 0.5, however far that is from the target.
        estimator.set_params(base_score=float(np.average(train.y, weights=train.weights)))
    if inputs.categories and estimator.tree_method != "exact":  # That method takes codes as numbers.
        types = np.where(np.isin(np.arange(train.X.shape[1]), inputs.categories), "c", "q").tolist()
        estimator.set_params(enable_categorical=True, feature_types=types)
    if held is None:
        return fit_plain(estimator, inputs)
    watched = [train, held] if inputs.records_train else [held]  # XGBoost stops on the last.
    estimator.set_params(early_stopping_rounds=inputs.recipe.patience)
    estimator.fit(
        train.X,
        train.y,
        sample_weight=train.weights,
        eval_set=[(part.X, part.y) for part in watched],
        sample_weight_eval_set=[part.weights for part in watched],
        verbose=False,
    )
    histories = list(estimator.evals_result().values())
    name = list(histories[-1])[-1]
    learnt = histories[0][name] if inputs.records_train else None
    curve = stopping_curve(name, histories[-1][name], learnt, name.split("@")[0] in MAXIMISED)
    return first(estimator, curve.best_round), curve


def first(estimator: Any, count: int) -> Any:
    smaller = copy.copy(estimator)
    smaller._Booster = estimator.get_booster()[:count]
    return smaller


XGBOOST = Adapter(fit, lambda estimator: estimator.get_booster().num_boosted_rounds(), first)
