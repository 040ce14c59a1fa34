"""Choosing the threshold, the rule among several classes, or the shift of a value, for the ranking metric.

The rule that scores best on a few rows has mostly fitted their noise. The rule that would be best if the
calibrated probabilities were true is steady, and right as far as they are. So the steady rule is taken,
unless the best on the rows themselves is clearly better.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensembench.config.metrics import Metric
from ensembench.decisions.decision import PREVALENCE, Decision
from ensembench.decisions.held_out import HeldOut
from ensembench.metrics.compute import needs, score, score_thresholds, score_without_each
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

CLEAR = 2.5
"""The lead, in standard errors, that the best of many rules needs over the steady one."""
LIKELY = 1.0
"""The lead that it needs where the model's own output was not made for the metric."""
JACKKNIFE_FOLDS = 20
LABEL_DRAWS = 30
RARE_SHARE = 0.2
RARITY_POWERS = (0.25, 0.5, 0.75, 1)
POSITIVE_FACTORS = (0.5, 1.5, 2, 3, 5, 10, 20)
SHIFT_QUANTILES = (0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99)
ONE_SIDED = ("precision", "recall")
"""Flagging one row, or every row, is best for these, so they cannot choose a threshold."""


def rule_without_rows(metric: Metric) -> Decision:
    """For `cost`, the rule of least expected cost (Elkan, 2001). Otherwise the model's own labels."""
    own = Decision(positive=1 if metric.positive is None else metric.positive)
    if metric.name != "cost":
        return own
    own = replace(own, from_costs=True)
    costs, yes, no = np.array(metric.costs, dtype=float), own.positive, 1 - own.positive
    if len(costs) == 2:
        alarm, miss = costs[no, yes] - costs[no, no], costs[yes, no] - costs[yes, yes]
        if alarm > 0 and miss > 0:
            return replace(own, threshold=float(alarm / (alarm + miss)), aim=metric.title)
    return _with_gains(own, -costs, metric)


def learn_rule(held: HeldOut, calibrated: Prediction, metric: Metric) -> Decision:
    """A decision with only its threshold or its gains."""
    own = rule_without_rows(metric if calibrated.probabilistic else metric.named("accuracy"))
    if calibrated.scores is None or len(np.unique(held.target[held.weights > 0])) < 2:
        return own
    if needs(metric) != "point" or metric.name in ONE_SIDED:
        return _by_prevalence(held, calibrated.scores, own) if held.classes == 2 else own
    # For accuracy and cost the steady rule is known already, and a scorer may not take weights.
    is_sought = calibrated.probabilistic and not metric.is_scorer and metric.name not in ("accuracy", "cost")
    if held.classes == 2:
        scores = calibrated.scores[:, own.positive]
        aimed = replace(own, gains=(), from_costs=False, aim=metric.title)
        best = replace(aimed, threshold=best_threshold(metric, held.target, scores, held.given_weights))
        steady = replace(aimed, threshold=_expected_threshold(held, calibrated, metric)) if is_sought else own
    elif calibrated.probabilistic and metric.name != "accuracy":
        rules = [own, *_weightings(held, calibrated.scores, own, metric)]
        best = _best(held, calibrated, rules, metric)
        steady = _best_expected(held, calibrated, rules, metric) if is_sought else own
    else:
        return own
    needed = CLEAR if steady.aim or metric.name == "accuracy" else LIKELY
    return best if _leads(held, best.apply(calibrated), steady.apply(calibrated), metric, needed) else steady


def learn_shift(held: HeldOut, prediction: Prediction, metric: Metric, floor: bool) -> Decision:
    """Most models predict a mean. A quantile, or a relative error, is better served by a moved one."""
    own = Decision(floor=floor)
    if metric.name in ("rmse", "r2"):
        return own
    aimed, is_sized = replace(own, aim=metric.title), prediction.point > 0
    shifts = np.quantile(held.target - prediction.point, SHIFT_QUANTILES).tolist()
    rules = [own, *(replace(aimed, shift=shift) for shift in shifts)]
    if floor and is_sized.any():
        factors = np.quantile(held.target[is_sized] / prediction.point[is_sized], SHIFT_QUANTILES).tolist()
        rules += [replace(aimed, factor=factor) for factor in factors]
    best = _best(held, prediction, rules, metric)
    needed = LIKELY if metric.name == "pinball" and metric.quantile != 0.5 else CLEAR
    return best if _leads(held, best.apply(prediction), own.apply(prediction), metric, needed) else own


def best_threshold(metric: Metric, truth: Array, scores: Array, weights: Array | None) -> float:
    """The threshold with the best score on these rows; of several, the middle one."""
    lowest_flagged, values = score_thresholds(metric, truth, scores, weights)
    merits = _merits(metric, values)
    tied = np.flatnonzero(merits == merits.max())
    return _just_below(lowest_flagged[tied[len(tied) // 2]], scores)


def _just_below(lowest_flagged: float, scores: Array) -> float:
    """Halfway to the next lower score, which leaves new rows the most room on both sides."""
    lower = scores[scores < lowest_flagged]
    if not len(lower):
        return float(lowest_flagged) - 1e-6 * max(abs(float(lowest_flagged)), 1e-6)
    passed = float(lower.max())
    return (passed + float(lowest_flagged)) / 2 if np.isfinite(lowest_flagged) else passed


def _by_prevalence(held: HeldOut, scores: Array, own: Decision) -> Decision:
    """At 0.5 a rare class may never be predicted. Here its precision and recall are about equal."""
    positives, scores = held.weights @ (held.target == own.positive), scores[:, own.positive]
    if positives >= RARE_SHARE * len(held):
        return own
    levels, level_of = np.unique(scores, return_inverse=True)
    flagged = np.append(np.bincount(level_of, held.weights)[::-1].cumsum()[::-1], 0)
    lowest_flagged = np.append(levels, np.inf)[np.abs(flagged - positives).argmin()]
    return replace(own, threshold=_just_below(lowest_flagged, scores), aim=PREVALENCE)


def _expected_threshold(held: HeldOut, calibrated: Prediction, metric: Metric) -> float:
    """The best where each row counts for both classes, in proportion to its probabilities."""
    chances = np.asarray(calibrated.scores, dtype=float)
    scores = np.repeat(chances[:, rule_without_rows(metric).positive], 2)
    weights = (chances * held.weights[:, None]).ravel()
    return best_threshold(metric, np.tile([0, 1], len(held)), scores, weights)


def _weightings(held: HeldOut, probabilities: Array, own: Decision, metric: Metric) -> list[Decision]:
    """Rules that favour the rarer classes, or the positive one, more or less."""
    shares = (held.weights @ probabilities + 1) / (len(held) + held.classes)
    favours = [shares**-power for power in RARITY_POWERS]
    if metric.positive is not None:
        is_positive = np.arange(held.classes) == metric.positive
        favours += [np.where(is_positive, factor, 1.0) for factor in POSITIVE_FACTORS]
    gains = np.array(own.gains) if own.gains else np.eye(held.classes)
    return [_with_gains(Decision(), gains * favour[:, None], metric) for favour in favours]


def _with_gains(own: Decision, gains: Array, metric: Metric) -> Decision:
    return replace(own, gains=tuple(map(tuple, gains.tolist())), aim=metric.title)


def _best(held: HeldOut, prediction: Prediction, rules: Sequence[Decision], metric: Metric) -> Decision:
    values = [score(metric, held.target, rule.apply(prediction), held.given_weights) for rule in rules]
    return rules[int(_merits(metric, np.array(values)).argmax())]


def _best_expected(
    held: HeldOut, calibrated: Prediction, rules: Sequence[Decision], metric: Metric
) -> Decision:
    """One weighted row stands for each cell of a rule's expected confusion matrix."""
    chances = np.asarray(calibrated.scores).T * held.weights
    actual, predicted = np.divmod(np.arange(held.classes**2), held.classes)
    values = []
    for rule in rules:
        labels = rule.apply(calibrated).point
        cells = np.concatenate([np.bincount(labels, of_class, held.classes) for of_class in chances])
        values.append(score(metric, actual, Prediction(predicted), cells))
    return rules[int(_merits(metric, np.array(values)).argmax())]


def _merits(metric: Metric, values: Array) -> Array:
    """Higher is better, a tie is a tie, and an undefined score is the worst."""
    return np.nan_to_num(np.round(metric.sign * values, 12), nan=-np.inf)


def _leads(held: HeldOut, prediction: Prediction, rival: Prediction, metric: Metric, needed: float) -> bool:
    """Whether `prediction` scores better by `needed` standard errors, from a jackknife over whole groups."""
    folds, weights = held.folds(JACKKNIFE_FOLDS, stratified=False), held.given_weights
    if not folds.any() or np.array_equal(prediction.point, rival.point):
        return False
    own, other = (
        score_without_each(metric, held.target, given, weights, folds) for given in (prediction, rival)
    )
    leads = np.nan_to_num(metric.sign * (own - other))
    if leads.mean() <= needed * leads.std() * np.sqrt(len(leads) - 1):
        return False
    if not prediction.probabilistic:
        return True
    # A run of rows that happens to hold none of a rare class shows no spread. Labels drawn afresh do.
    rng, edges = np.random.default_rng(0), np.cumsum(np.asarray(prediction.scores)[:, :-1], axis=1)
    drawn = ((rng.random((len(held), 1)) > edges).sum(axis=1) for _ in range(LABEL_DRAWS))
    chance = [
        score(metric, truth, prediction, weights) - score(metric, truth, rival, weights) for truth in drawn
    ]
    return bool(leads.mean() > needed * np.nan_to_num(chance).std())
