"""Which model to use. Nothing here reads a clock, so the choice is the same on any machine."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from ensembench.config.base import BASELINE
from ensembench.metrics.compute import needs
from ensembench.scoring.evaluation import Alternative, ScoredModel
from ensembench.scoring.paired import PairedScores
from ensembench.store.arrays import Array

SMOOTH_METRIC = "brier"
SMOOTH_WEIGHTS = {"point": 0.75, "scores": 0.25, "probabilities": 0.0}
"""How much the Brier score counts beside the ranking metric, by what that judges. Labels change in steps,
and on few rows the probabilities behind them say more of how the labels will fare on new ones."""
NEXT_TO_NOTHING = 0.001
"""The share of the loss that is given up for a model of at most half the cost."""
CHEAP_SHARE = 1 / 3
MOST_ROWS_FACTOR = 1000


def order_of_preference(
    paired: PairedScores, ranked: Sequence[ScoredModel], beating_baseline: Collection[str]
) -> tuple[str, ...]:
    losses = dict(zip((scored.name for scored in ranked), _expected_losses(paired, ranked), strict=True))
    is_baseline_best = BASELINE in losses and not beating_baseline

    def tier(scored: ScoredModel) -> tuple[bool, ...]:
        last = (scored.name == BASELINE) != is_baseline_best
        return last, scored.stopped, scored.standing == "worse"

    order = sorted(ranked, key=lambda scored: (tier(scored), losses[scored.name]))
    first = order[0]
    cheaper = [
        scored
        for scored in order
        if tier(scored) == tier(first)
        and losses[scored.name] - losses[first.name] <= NEXT_TO_NOTHING
        and scored.estimated_seconds < first.estimated_seconds / 2
    ]
    first = min(cheaper, key=lambda scored: scored.estimated_seconds, default=first)
    return (first.name, *(scored.name for scored in order if scored is not first))


def cheap_alternative(
    paired: PairedScores, recommended: ScoredModel, candidates: Sequence[ScoredModel]
) -> Alternative | None:
    """The first of the `candidates` that costs much less."""
    for scored in candidates:
        if scored.estimated_seconds < CHEAP_SHARE * recommended.estimated_seconds:
            first, second = (recommended.name, scored.name)[:: paired.metric.sign]
            loss = paired.difference(first, second)
            saving = recommended.seconds / scored.seconds if scored.seconds else math.nan
            return Alternative(scored.name, loss.value, loss.low, loss.high, saving)
    return None


def closest_rival(ranked: Sequence[ScoredModel], recommended: ScoredModel) -> ScoredModel | None:
    """The top one of the models that could lead the recommended one by more than the margin.

    By `chance_best` it would often be a poor model whose score is merely the most uncertain.
    """
    standings = ("undecided",) if recommended.standing != "undecided" else ("best", "as_good", "undecided")
    others = (own for own in ranked if own.name not in (recommended.name, BASELINE))
    return next((own for own in others if own.standing in standings), None)


def rows_to_settle(paired: PairedScores, first: str, second: str, margin: float) -> int | None:
    """About how many rows would show a difference of the present size to be real, or within the margin."""
    estimate = paired.difference(first, second)
    room = max(abs(estimate.value), margin - abs(estimate.value))
    factor = ((estimate.high - estimate.low) / 2 / room) ** 2 if room else math.inf
    if not factor < MOST_ROWS_FACTOR:
        return None
    # At that size the interval just reaches, on half of tables. Twice the rows make it four in five.
    return int(float(f"{2 * max(factor, 1) * len(paired.table.target):.1g}"))


def _expected_losses(paired: PairedScores, ranked: Sequence[ScoredModel]) -> list[float]:
    """How far each model trails the best, as a share of the best's distance from a perfect score."""
    metric, best = paired.metric, ranked[0]
    perfect = 0.0 if metric.is_scorer or metric.sign < 0 else metric.bounds[1]
    merits = paired.merits[[paired.position[scored.name] for scored in ranked]]
    losses = _as_shares(merits.max() - merits, abs(perfect - best.mean))
    smooth = [scored.scores.get(SMOOTH_METRIC) for scored in ranked]
    if not any(smooth):
        return losses
    # A model with fewer splits is placed by its difference, on those, from one that has the most.
    anchor = np.array(max(filter(None, smooth), key=len))
    briers = np.array(
        [np.mean(own - anchor[: len(own)]) + anchor.mean() if own else np.nan for own in smooth]
    )
    smooth_losses = _as_shares(briers - np.nanmin(briers), np.nanmin(briers))
    # Without probabilities a model is taken to be as poor at them as the median contender.
    contending = [
        own for own, scored in zip(smooth_losses, ranked, strict=True) if scored.standing != "worse"
    ]
    typical = np.median([own for own in contending if not math.isnan(own)] or [0])
    weight = SMOOTH_WEIGHTS[needs(metric)]
    return [
        (1 - weight) * own + weight * (max(own, typical) if math.isnan(other) else other)
        for own, other in zip(losses, smooth_losses, strict=True)
    ]


def _as_shares(gaps: Array, loss: float) -> list[float]:
    """A perfect score leaves no loss to measure by, so a small part of the widest gap stands in."""
    return (gaps / max(loss, 1e-3 * np.nanmedian(gaps), 1e-300)).tolist()
