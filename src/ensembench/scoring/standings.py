"""Each model's standing: comparisons with the best (Hsu, 1984), on cross-validated scores (Lei, 2020).

A model is worse when some rival leads it by more than chance allows for the largest of its rivals' leads.
Only a truly best model can be wronged by that, so nothing is adjusted for how many models are judged.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensembench.config.base import BASELINE
from ensembench.config.metrics import Metric
from ensembench.scoring.evaluation import ScoredModel, Standing
from ensembench.scoring.paired import PAIR_LEAD, PairedScores
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

SCORE_MARGIN = 0.01
SCORE_MARGIN_SHARE = 0.05
"""Of what the best score lacks of 1, where that is less than `SCORE_MARGIN`."""
LOSS_MARGIN_SHARE = 0.02
CHANCE_WIDENING = 1.3
"""Learners lie closer together than their scores do, so unwidened draws are too sure of the top one."""


@dataclass(frozen=True)
class Standings:
    ranked: list[ScoredModel]
    ruled_out_by: set[tuple[str, str]]
    """Each worse model, with each rival whose lead over it is clear."""
    contenders: tuple[str, ...]


def default_margin(metric: Metric, best: float) -> float:
    if metric.is_scorer or metric.sign < 0:
        return LOSS_MARGIN_SHARE * abs(best)
    return min(SCORE_MARGIN, SCORE_MARGIN_SHARE * (metric.bounds[1] - best))


def assign_standings(
    paired: PairedScores, ranked: Sequence[ScoredModel], margin: float, baseline_is_beaten: bool
) -> Standings:
    """Down the leaderboard, standings never rise.

    So a beaten model is worse only if each one below it trails some rival by a test of that pair alone,
    and those are then worse with it.
    """
    order = [paired.position[scored.name] for scored in ranked]
    leads = paired.leads[np.ix_(order, order)]
    bounds = np.array([paired.clear_lead(scored.name) for scored in ranked])
    largest_lead = leads.max(axis=1)
    beaten, trailing = largest_lead > bounds, largest_lead > PAIR_LEAD
    is_baseline = [scored.name == BASELINE for scored in ranked]
    beaten[is_baseline] = trailing[is_baseline] = baseline_is_beaten
    within = [_largest_loss(paired, scored.name, ranked[0].name) <= margin for scored in ranked[1:]]
    as_good = np.logical_and.accumulate([True, *within])
    all_below_trail = np.logical_and.accumulate(trailing[::-1])[::-1]
    worse = np.logical_or.accumulate(beaten & all_below_trail & ~as_good)
    chances, standing = _chances(paired)[order], []
    for at, scored in enumerate(ranked):
        own: Standing = (
            "best" if at == 0 else "as_good" if as_good[at] else "worse" if worse[at] else "undecided"
        )
        beaten_by = ranked[leads[at].argmax()].name if worse[at] else None
        standing.append(replace(scored, standing=own, chance_best=float(chances[at]), beaten_by=beaten_by))
    clear = np.argwhere(worse[:, None] & (leads > np.where(beaten, bounds, PAIR_LEAD)[:, None]))
    is_near = ~as_good & ~worse & (largest_lead * _gain_from_repeats(paired) > bounds)
    contenders = [
        own.name for own in standing if own.standing != "worse" and own.name != BASELINE and not own.stopped
    ]
    return Standings(
        standing,
        {(ranked[behind].name, ranked[ahead].name) for behind, ahead in clear.tolist()},
        tuple(contenders) if is_near.any() and baseline_is_beaten else (),
    )


def corrected_for_selection(paired: PairedScores, best: ScoredModel) -> float:
    """The top score, less the mean luck of whichever model tops a draw of the bootstrap."""
    if len(paired.models) < 2:
        return math.nan
    picks = (paired.merits[:, None] + paired.noise).argmax(axis=0)
    luck = paired.noise[picks, np.arange(len(picks))] - paired.noise[paired.position[best.name]]
    return float(np.clip(best.mean - paired.metric.sign * max(luck.mean(), 0), *paired.metric.bounds))


def _largest_loss(paired: PairedScores, model: str, best: str) -> float:
    estimate = paired.difference(best, model)
    bound = estimate.high if paired.metric.sign > 0 else -estimate.low
    if all(map(_are_alike, paired.models[model].predictions, paired.models[best].predictions)):
        return 0.0
    # Models that agree on every row so far may still differ on up to 3 in n (the rule of three).
    unseen = 3 / paired.units.independent if paired.metric.bounds[1] == 1 and paired.table.classes else 0.0
    return math.inf if math.isnan(bound) else max(bound, unseen)


def _are_alike(first: Prediction, second: Prediction) -> bool:
    """Whether they come from one model under two names. Equal labels alone could be chance."""
    if first.scores is None or second.scores is None:
        return first.point.dtype.kind == "f" and np.array_equal(first.point, second.point)
    return np.array_equal(first.scores, second.scores) and np.array_equal(first.point, second.point)


def _chances(paired: PairedScores) -> Array:
    """How often each model tops a draw of the bootstrap. Models that tie share the draw."""
    drawn = paired.merits[:, None] + CHANCE_WIDENING * paired.noise
    tops = drawn >= drawn.max(axis=0) - 1e-9 * np.abs(drawn.max(axis=0))
    return (tops / tops.sum(axis=0)).mean(axis=1)


def _gain_from_repeats(paired: PairedScores) -> float:
    """By about how much a lead could grow with one more round of repeats.

    Repeats average out the luck of the fits, but not that of the rows, so each adds less than the last.
    """
    if len(paired.splits) == 1 or paired.table.times is not None:
        return 0.0
    tested = np.concatenate([split.test for split in paired.splits])
    return 1 + 1 / (2 * np.bincount(tested).max())
