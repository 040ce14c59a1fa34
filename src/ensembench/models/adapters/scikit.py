"""scikit-learn's ensembles, and any estimator that follows its conventions."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import huber
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from ensembench.models.adaboost import AdaBoost
from ensembench.models.adapters.contract import Adapter, Encoded, FitInputs, has_stalled, stopping_curve
from ensembench.models.sklearn_private import first_histogram_rounds
from ensembench.models.weighting import fit_weighted
from ensembench.store.arrays import Array
from ensembench.store.outcomes import StoppingCurve


def fit_plain(estimator: Any, inputs: FitInputs) -> tuple[Any, None]:
    return fit_weighted(estimator, *inputs.train, inputs.seed), None


def fit_bagged(estimator: Any, inputs: FitInputs) -> tuple[Any, None]:
    # Out-of-bag scores are worked out elsewhere, in a way that respects groups.
    fit_plain(estimator.set_params(n_jobs=inputs.threads, oob_score=False), inputs)
    # Threads would add up the trees' predictions in the order that they finish, changing the last digits.
    return estimator.set_params(n_jobs=None), None


def fit_adaboost(estimator: Any, inputs: FitInputs) -> tuple[Any, None]:
    if (
        isinstance(estimator, AdaBoost)
        and isinstance(estimator.estimator, DecisionTreeClassifier)
        and (estimator.algorithm, estimator.resample) == ("SAMME", False)
    ):
        # scikit-learn still has this case.
        params = estimator.get_params(deep=False)
        estimator = AdaBoostClassifier(
            **{name: params[name] for name in params.keys() - {"algorithm", "resample"}}
        )
    return fit_plain(estimator, inputs)


def fit_histogram(estimator: Any, inputs: FitInputs) -> tuple[Any, StoppingCurve | None]:
    held = inputs.held
    estimator.set_params(categorical_features=inputs.categories or None, early_stopping=held is not None)
    if held is None:
        return fit_plain(estimator, inputs)
    # The default `tol` is in the loss's units, so it would stop small targets at once.
    estimator.set_params(
        n_iter_no_change=inputs.recipe.patience or estimator.max_iter, tol=inputs.recipe.params.get("tol", 0)
    )
    estimator.fit(*inputs.train, X_val=held.X, y_val=held.y, sample_weight_val=held.weights)
    # Scores are negated losses, and the first is from before any round.
    train = -estimator.train_score_[1:] if inputs.records_train else None
    loss = estimator.loss if estimator.scoring == "loss" else f"negated {estimator.scoring}"
    curve = stopping_curve(
        loss.replace("squared_error", "half squared error"), -estimator.validation_score_[1:], train
    )
    return first_histogram_rounds(estimator, curve.best_round), curve


def fit_exact(estimator: Any, inputs: FitInputs) -> tuple[Any, StoppingCurve | None]:
    if inputs.held is None:
        return fit_plain(estimator, inputs)
    row_losses = _row_losses(estimator, inputs.train)

    def staged(rows: Encoded) -> Iterator[float]:
        """The loss after each round, worked out only when it is asked for, so during the fit too."""
        stages = getattr(estimator, "staged_predict_proba", estimator.staged_predict)
        for output in stages(rows.X):
            yield float(np.average(row_losses(rows.y, output), weights=rows.weights))

    held_losses, losses = staged(inputs.held), list[float]()

    def monitor(*_: Any) -> bool:
        losses.append(next(held_losses))
        return has_stalled(losses, inputs.recipe)

    estimator.fit(*inputs.train, monitor=monitor)
    train = list(staged(inputs.train)) if inputs.records_train else None
    curve = stopping_curve(estimator.loss.replace("squared_error", "half squared error"), losses, train)
    return first_members(estimator, curve.best_round), curve


def _row_losses(booster: Any, train: Encoded) -> Callable[[Array, Array], Array]:
    def of_truth(y: Array, probabilities: Array) -> Array:
        return probabilities[np.arange(len(y)), y].clip(1e-15)

    match booster.loss:
        case "log_loss":
            return lambda y, output: -np.log(of_truth(y, output))
        case "exponential":
            return lambda y, output: np.sqrt(1 / of_truth(y, output) - 1)
        case "absolute_error":
            return lambda y, output: np.abs(y - output)
        case "quantile":
            return lambda y, output: (y - output) * (booster.alpha - (y < output))
        case "huber":
            # The library narrows delta each round, which lowers its loss though the fit is no better.
            # This one stays at the target's median absolute deviation.
            delta = np.median(np.abs(train.y - np.median(train.y))) or np.std(train.y)
            return lambda y, output: huber(delta, y - output)
    return lambda y, output: (y - output) ** 2 / 2


def first_members(ensemble: Any, count: int) -> Any:
    smaller = copy.copy(ensemble)
    for name in ("estimators_", "estimators_features_", "estimator_weights_"):
        if name in vars(ensemble):
            setattr(smaller, name, getattr(ensemble, name)[:count])
    for name in vars(ensemble).keys() & {"n_estimators", "n_estimators_"}:
        setattr(smaller, name, len(smaller.estimators_))
    return smaller


def _members(ensemble: Any) -> int:
    return len(ensemble.estimators_)


PLAIN = Adapter(fit_plain)
BAGGED = Adapter(fit_bagged, _members, first_members)
ADABOOST = Adapter(fit_adaboost, _members, first_members)
HISTOGRAM = Adapter(fit_histogram, lambda booster: booster.n_iter_, first_histogram_rounds)
EXACT = Adapter(fit_exact, _members, first_members)
