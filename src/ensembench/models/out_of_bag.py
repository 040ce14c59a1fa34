"""Out-of-bag predictions that treat a group, or the copies of a row, as one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from ensembench.config.metrics import Metric
from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.metrics.compute import score_rows
from ensembench.models.fit import targets_of, weighty
from ensembench.models.fitted import Fitted, from_probabilities
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

ENOUGH_VOTERS = 3
ENOUGH_ROWS = 0.95


@dataclass(frozen=True)
class OutOfBag:
    prediction: Prediction
    """A row that every tree saw gets the mean of the others."""
    score: float
    """Accuracy or R²."""
    reliable: bool
    """Whether enough trees vote on enough rows for it to stand in for inner folds."""


def out_of_bag(
    recipe: Recipe, fitted: Fitted, table: Table, rows: Array, seed: int, threads: int = 1
) -> OutOfBag | None:
    """For the `rows` that `fitted` learnt from. None without bootstrap samples."""
    bag, coding = fitted.estimator, fitted.coding
    if not recipe.has_out_of_bag or fitted.kind != recipe.kind:
        return None
    if table.times is not None:
        return None  # In time order, a row's out-of-bag trees have seen its future.
    groups = np.arange(len(table.target)) if table.groups is None else table.groups
    learnt = weighty(table, rows)
    groups, drawn_from = groups[rows], groups[learnt]
    encoded = fitted.encoder.transform(table.columns[rows])
    if fitted.encoder.is_cross_fitted:
        # Encoded as new rows are, a training row would carry its own target.
        again = clone(fitted.encoder).fit_transform(
            table.columns[learnt], targets_of(table, learnt, coding, seed)
        )
        encoded[np.isin(rows, learnt)] = again
    totals = np.zeros((len(rows), 1 if coding.seen is None else len(coding.seen)))
    voters = np.zeros(len(rows))
    columns = getattr(bag, "estimators_features_", [slice(None)] * len(bag.estimators_))

    def votes(learner: Any, drawn: Array, own_columns: Array | slice) -> tuple[Array, Array]:
        in_bag = np.zeros(groups.max() + 1, dtype=bool)
        in_bag[drawn_from[drawn]] = True
        left_out = np.flatnonzero(~in_bag[groups])
        given = np.zeros((len(left_out), totals.shape[1]))
        part = encoded[left_out][:, own_columns]
        if not len(left_out):
            return left_out, given
        if coding.seen is None:
            given[:, 0] = learner.predict(part)
        elif hasattr(learner, "predict_proba"):
            given[:, learner.classes_.astype(int)] = learner.predict_proba(part)
        else:
            given[np.arange(len(given)), learner.predict(part)] = 1
        return left_out, given

    with ThreadPoolExecutor(threads) as pool:
        # Added in the learners' own order, so that the sums do not depend on the threads.
        each = pool.map if threads > 1 else map
        for left_out, given in each(votes, bag.estimators_, bag.estimators_samples_, columns):
            totals[left_out] += given
            voters[left_out] += 1
    judged = np.flatnonzero(voters)
    if len(judged) < len(rows) / 2:
        return None
    totals[judged] /= voters[judged, None]
    totals[voters == 0] = totals[judged].mean(axis=0)
    if coding.seen is None:
        prediction, metric = Prediction(coding.decode(totals[:, 0])), "r2"
    else:
        prediction, metric = from_probabilities(coding.widen(totals, 0.0)), "accuracy"
    value = score_rows(table, Metric(metric), rows[judged], prediction.take(judged))
    return OutOfBag(prediction, value, bool(np.mean(voters >= ENOUGH_VOTERS) >= ENOUGH_ROWS))
