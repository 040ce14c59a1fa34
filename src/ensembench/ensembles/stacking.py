"""Stacking: weights, or any model as a blender, fitted on the members' predictions for held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize, nnls
from sklearn.preprocessing import StandardScaler

from ensembench.config.recipes import Recipe
from ensembench.data.table import Columns, Feature, Table
from ensembench.decisions.decision import softmax
from ensembench.ensembles.combiner import Combiner, MemberPredictions, pruned
from ensembench.ensembles.votes import SoftVote
from ensembench.models.fit import fit
from ensembench.models.fitted import Fitted, from_probabilities
from ensembench.models.out_of_bag import out_of_bag
from ensembench.splits.make import stopping_rows
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

SMOOTHING = 1e-3
"""Added to a probability before its logarithm, so that no member's 0 is a veto."""
LABEL_LOGIT = 3.0
MOST_VALUES = 20_000_000
"""A weight for each member is known well enough from this many of their outputs."""
# Penalties on squared weights, in the units of one row's loss, so that they fade as rows are added.
CLASS_PENALTY = 3.0
TOTAL_PENALTY = 5.0
VALUE_PENALTY = 10.0


def stacking(
    members: MemberPredictions, inputs: str, passthrough: bool, blender: Recipe | None = None
) -> Combiner:
    if blender:
        return _fit_blender(members, blender, inputs == "labels", passthrough)
    values = len(members.held) * len(members.predictions) * (members.held.classes or 1)
    if (step := values // MOST_VALUES) > 1:
        members = members.take(np.arange(0, len(members.held), step))
    return _weigh_logits(members) if members.held.classes else _weigh_values(members)


@dataclass(frozen=True)
class LogitMean:
    """A logistic regression with one coefficient for each member, which all classes share."""

    weights: Array
    slope: float
    """The coefficients' sum."""
    classes: int

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        parts = zip(self.weights, predictions, strict=True)
        mean = sum(weight * _logits(own, self.classes) for weight, own in parts if weight)
        return from_probabilities(softmax(self.slope * np.asarray(mean)))


def _logits(prediction: Prediction, classes: int) -> Array:
    if prediction.scores is None:
        return LABEL_LOGIT * np.eye(classes)[prediction.point]
    scores = prediction.scores.astype(float)
    return np.log(scores + SMOOTHING) if prediction.probabilistic else scores


def _weigh_logits(members: MemberPredictions) -> LogitMean:
    held, count = members.held, len(members.predictions)
    # Classes by rows, since NumPy sums a short last axis slowly.
    logits = np.array([_logits(own, held.classes).T for own in members.predictions]).reshape(count, -1)
    truth = np.arange(held.classes)[:, None] == held.target
    rows = held.effective_size()

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        logs = (weights @ logits).reshape(truth.shape)
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        excess = weights.sum() - 1
        loss = -(logs * truth).sum(axis=0) @ held.weights / len(held)
        gradient = logits @ ((np.exp(logs) - truth) * held.weights).ravel() / len(held)
        penalty = CLASS_PENALTY * weights @ weights + TOTAL_PENALTY * excess**2
        return loss + penalty / rows, gradient + 2 * (CLASS_PENALTY * weights + TOTAL_PENALTY * excess) / rows

    start, bounds = np.full(count, 1 / count), [(0, None)] * count
    weights = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    return LogitMean(pruned(weights if weights.any() else start), float(weights.sum()), held.classes)


def _weigh_values(members: MemberPredictions) -> SoftVote:
    """Least squares with weights that are not negative and sum to 1 (Breiman, 1996)."""
    held, count = members.held, len(members.predictions)
    errors = np.column_stack([own.point - held.target for own in members.predictions])
    errors = errors * np.sqrt(held.weights)[:, None]
    least = (errors**2).sum(axis=0).min() / held.effective_size()
    # The rest is a quadratic form, so asking for a sum near 1 changes the weights' scale, not their shares.
    equations = np.vstack([errors, np.sqrt(VALUE_PENALTY * least) * np.eye(count)])
    scale = np.linalg.norm(equations, axis=0).min() or 1.0
    equations = np.vstack([equations / scale, np.ones(count)])
    return SoftVote(pruned(nnls(equations, np.append(np.zeros(len(equations) - 1), 1))[0]))


@dataclass(frozen=True)
class Blend:
    blender: Fitted
    inputs: tuple[Feature, ...]
    """What the blender knows the members' outputs as."""
    on_labels: bool
    passthrough: bool
    weights: Array | None
    out_of_bag: float | None
    held_out: Prediction | None = None
    """For the rows that it learnt from, where out-of-bag predictions can stand in for cross-fitting."""

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        blocks = [_block(own, self.on_labels) for own in predictions]
        return self.blender.predict(_joined(blocks, self.inputs, columns if self.passthrough else None))


def _block(prediction: Prediction, on_labels: bool) -> Array:
    if on_labels or prediction.scores is None:
        return prediction.point[:, None]
    # With two classes the first column says nothing more than the second.
    return prediction.scores[:, 1:] if prediction.scores.shape[1] == 2 else prediction.scores


def _joined(blocks: list[Array], inputs: tuple[Feature, ...], passed: Columns | None) -> Columns:
    if passed is not None:
        blocks, inputs = [*blocks, passed.values], inputs + passed.features
    return Columns(np.hstack(blocks, dtype=float), inputs)


def _fit_blender(members: MemberPredictions, recipe: Recipe, on_labels: bool, passthrough: bool) -> Blend:
    held, source = members.held, members.held.table
    blocks = [_block(own, on_labels) for own in members.predictions]
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    levels = [source.classes if on_labels or own.scores is None else () for own in members.predictions]
    inputs = tuple(
        Feature(f"output_{number}", f"output_{number}", levels[owner] or None)
        for number, owner in enumerate(owners)
    )
    if not passthrough and all(own.probabilistic for own in members.predictions):
        recipe = replace(recipe, scale=False)  # Probabilities already share one scale.
    columns = _joined(blocks, inputs, held.columns if passthrough else None)
    is_grouped = held.groups.max() + 1 < len(held)
    table = Table(
        columns.values,
        columns.features,
        held.target,
        source.target_name,
        source.task,
        source.classes,
        weights=held.given_weights,
        groups=held.groups if is_grouped else None,
        times=None if source.times is None else source.times[held.rows],
    )
    rows, stopping = np.arange(len(held)), None
    if recipe.needs_held_rows:
        fold = stopping_rows(table, rows, np.random.default_rng(members.seed))
        rows, stopping = fold.fit, fold.held
    blender = fit(recipe, table, rows, stopping, members.seed)
    bag = out_of_bag(recipe, blender, table, rows, members.seed)
    reliance = _reliance(blender, columns, owners)
    held_out = bag.prediction if bag and bag.reliable and stopping is None else None
    return Blend(blender, inputs, on_labels, passthrough, reliance, bag.score if bag else None, held_out)


def _reliance(blender: Fitted, columns: Columns, owners: Array) -> Array | None:
    """Each member's share of the blender's coefficients, in standard units, or of its importances."""
    if hasattr(blender.estimator, "coef_"):
        sizes = np.abs(np.atleast_2d(blender.estimator.coef_)).sum(axis=0)
        encoded = blender.encoder.transform(columns)
        by_column = sizes * np.sqrt(StandardScaler(with_mean=False).fit(encoded).var_)  # It may be sparse.
    elif hasattr(blender.estimator, "feature_importances_"):
        by_column = blender.estimator.feature_importances_
    else:
        return None
    by_feature = np.bincount(blender.encoder.origins(), by_column, len(columns.features))
    by_member = np.bincount(owners, by_feature[: len(owners)])
    return by_member / by_member.sum() if by_member.sum() > 0 else None
