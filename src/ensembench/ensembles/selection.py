"""Choosing among members by their validation scores: greedily, by weight, or the single best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ensembench.config.metrics import Metric
from ensembench.data.table import Columns
from ensembench.decisions.held_out import HeldOut
from ensembench.decisions.learn import decision_from
from ensembench.ensembles.combiner import MemberPredictions, as_prediction, output_of, pruned
from ensembench.ensembles.votes import SoftVote, soft_vote
from ensembench.metrics.compute import needs, score, score_many
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

MOST_BAGS = 8
BAGGED_ROWS = 4000
"""The rows of all bags together. Selection overfits only few rows, so many need no bagging."""
BAG_SHAPE = 0.5
"""Of the gamma distribution of a bag's row weights. At 1 it is the Bayesian bootstrap; less varies more."""
LONE_PENALTY = 3.0
"""Log loss added for the squared shares: a member that is sure and right on few rows may just be lucky."""
SMOOTHING = 1e-5
"""Added to probabilities, so that one row with a probability of 0 does not decide the selection."""

StepLosses = Callable[[Array, int], Array]
"""From each bag's picks so far, and their number with one more: the loss with each member added."""


def greedy(members: MemberPredictions, metric: Metric, steps: int, bags: int | None = None) -> SoftVote:
    """Classes are selected for on a smooth loss, which serves even accuracy better than accuracy does."""
    held, outputs = members.held, [output_of(own) for own in members.predictions]
    make_losses: Callable[[HeldOut, Sequence[Array], Array], StepLosses] = _squared_errors
    if held.classes and metric.name != "brier":
        make_losses = _log_losses
    elif not held.classes and not metric.is_scorer and metric.name not in ("rmse", "r2"):
        make_losses = partial(_metric_losses, metric)
    bags = bags or int(np.clip(BAGGED_ROWS // held.effective_size(), 1, MOST_BAGS))
    row_weights = held.weights[None]
    if bags > 1:
        drawn = np.random.default_rng(members.seed).gamma(BAG_SHAPE, size=(bags, held.groups.max() + 1))
        row_weights = row_weights * drawn[:, held.groups]
    losses = make_losses(held, outputs, row_weights)
    counts, least = np.zeros((bags, len(outputs))), np.full(bags, np.inf)
    best = counts.copy()
    for picks in range(1, steps + 1):
        with_each = losses(counts, picks)
        counts[np.arange(bags), with_each.argmin(axis=1)] += 1
        better = with_each.min(axis=1) < least
        least[better], best[better] = with_each.min(axis=1)[better], counts[better] / picks
    return SoftVote(pruned(best.mean(axis=0)))


def _log_losses(held: HeldOut, outputs: Sequence[Array], row_weights: Array) -> StepLosses:
    # Log loss looks only at the probability of the true class.
    given = np.array([own[np.arange(len(held)), held.target] + SMOOTHING for own in outputs], np.float32)
    penalty = LONE_PENALTY * row_weights.sum(axis=1, keepdims=True) / held.effective_size()
    penalty *= len(row_weights) > 1  # One bag is the selection as it was published.

    def losses(counts: Array, picks: int) -> Array:
        totals = (counts.astype(np.float32) @ given)[:, None] + given
        squares = ((counts**2).sum(axis=1, keepdims=True) + 2 * counts + 1) / picks**2
        return penalty * squares - (np.log(totals / picks) @ row_weights[:, :, None])[:, :, 0]

    return losses


def _squared_errors(held: HeldOut, outputs: Sequence[Array], row_weights: Array) -> StepLosses:
    # Squared error is a quadratic in the counts, so a step does not have to visit the rows.
    truth = np.eye(held.classes)[held.target] if held.classes else held.target
    errors = np.array([(own - truth).ravel() for own in outputs])
    products = np.array([errors * np.repeat(own, held.classes or 1) @ errors.T for own in row_weights])

    def losses(counts: Array, picks: int) -> Array:
        crossed = np.einsum("bm,bmn->bn", counts, products)
        so_far = (crossed * counts).sum(axis=1, keepdims=True)
        return (so_far + 2 * crossed + np.einsum("bmm->bm", products)) / picks**2

    return losses


def _metric_losses(metric: Metric, held: HeldOut, outputs: Sequence[Array], row_weights: Array) -> StepLosses:
    values = np.array(outputs)

    def losses(counts: Array, picks: int) -> Array:
        bags = zip(counts @ values, row_weights, strict=True)
        scores = [score_many(metric, held.target, (total + values) / picks, own) for total, own in bags]
        return -metric.sign * np.array(scores)

    return losses


def weighted_vote(
    members: MemberPredictions, metric: Metric | None = None, weights: Sequence[float] = ()
) -> SoftVote:
    if metric is None:
        return soft_vote(members, weights)
    held = members.held
    truth = np.eye(held.classes)[held.target] if held.classes else held.target
    constant = as_prediction(np.broadcast_to(np.average(truth, axis=0, weights=held.weights), truth.shape))
    least, *merits = (_merit(held, own, metric) for own in (constant, *members.predictions))
    return soft_vote(
        members, [max(merit - least, 0) if np.isfinite(merit - least) else 0 for merit in merits]
    )


@dataclass(frozen=True)
class BestMember:
    weights: Array

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        return predictions[int(self.weights.argmax())]


def best_candidate(members: MemberPredictions, metric: Metric) -> BestMember:
    """Accuracy often ties on a few validation rows, so a smooth metric breaks ties."""
    metrics = [metric, *map(metric.named, ("brier", "accuracy") if members.held.classes else ())]
    merits = [[_merit(members.held, own, each) for each in metrics] for own in members.predictions]
    return BestMember((np.arange(len(merits)) == merits.index(max(merits))).astype(float))


def _merit(held: HeldOut, prediction: Prediction, metric: Metric) -> float:
    """A score for which higher is better. Labels are judged at the threshold that they would be used with."""
    if held.classes and metric.name != "accuracy" and needs(metric) == "point":
        prediction = decision_from(held, prediction, held.rows, metric, calibrate=True).apply(prediction)
    value = metric.sign * score(metric, held.target, prediction, held.given_weights)
    return -np.inf if np.isnan(value) else value
