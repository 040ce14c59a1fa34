"""The two families of comparisons, and the further questions that the verdict asks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ensembench.config.base import BASELINE
from ensembench.metrics.formulas import METRICS, Metric
from ensembench.scoring.evaluation import Comparison, ScoredModel
from ensembench.scoring.evidence import Evidence, Sample
from ensembench.scoring.inference import ALPHA, Estimate, holm, holm_against_best
from ensembench.scoring.resampling import mean_of_defined, optimism, table_weights
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


@dataclass(frozen=True)
class Contest:
    """The entries that have a score, best first."""

    metric: str
    evidence: Evidence
    ranked: Sequence[ScoredModel]
    samples: Mapping[str, Sample]

    @property
    def judge(self) -> Metric:
        return METRICS[self.metric]

    @property
    def winner(self) -> ScoredModel:
        return self.ranked[0]

    def difference(self, model: str, reference: str) -> Estimate:
        return self.evidence.difference(self.samples[model], self.samples[reference])

    def conclude(self, model: str, reference: str, estimate: Estimate, adjusted: float) -> Comparison:
        # Nothing is called a difference while its own interval holds 0.
        p, ahead = max(adjusted, estimate.p), self.judge.sign * estimate.value > 0
        return Comparison(
            model,
            reference,
            estimate.value,
            estimate.low,
            estimate.high,
            p,
            "unclear" if p >= ALPHA else "better" if ahead else "worse",
        )


def against_baseline(contest: Contest) -> list[Comparison]:
    if BASELINE not in contest.samples:
        return []
    names = [scored.name for scored in contest.ranked if scored.name != BASELINE]
    estimates = [contest.difference(name, BASELINE) for name in names]
    chance = _chance(contest)
    p_values = [
        max(estimate.far_tail.p, _p_above_chance(contest, name, chance))
        if chance is not None and contest.judge.sign * estimate.value > 0
        else estimate.far_tail.p
        for name, estimate in zip(names, estimates, strict=True)
    ]
    return [
        contest.conclude(name, BASELINE, estimate, p)
        for name, estimate, p in zip(names, estimates, holm(p_values), strict=True)
    ]


def against_best(contest: Contest) -> list[Comparison]:
    """The pair of the winner and the baseline is left to the other family."""
    best = contest.winner.name
    names = [scored.name for scored in contest.ranked[1:] if BASELINE not in (scored.name, best)]
    estimates = [contest.difference(name, best) for name in names]
    drawn = np.array([mean_of_defined(contest.samples[name].drawn) for name in (*names, best)])
    # Resampling shows the correlation of only that part of the variance which comes from the rows.
    correlations = (
        mean_correlations(drawn)[:-1] * [estimate.far_tail.from_rows for estimate in estimates]
    ).tolist()
    adjusted = holm_against_best([estimate.far_tail.p for estimate in estimates], correlations)
    return [
        contest.conclude(name, best, estimate, p)
        for name, estimate, p in zip(names, estimates, adjusted, strict=True)
    ]


def best_of_each(
    contest: Contest, first: Sequence[ScoredModel], second: Sequence[ScoredModel], known: Sequence[Comparison]
) -> Comparison:
    """The best of one set of entries against the best of another, allowing for both being picked."""
    pair = first[0].name, second[0].name
    estimate = contest.difference(*pair)
    behind = pair[contest.judge.sign * estimate.value > 0]
    # The leaderboard must not be contradicted: what the winner cannot be told from, no one has beaten.
    from_winner = max(
        (c.p for c in known if (c.model, c.reference) == (behind, contest.winner.name)), default=0
    )
    own = 0 if from_winner and contest.winner.name in pair else estimate.far_tail.p * len(first) * len(second)
    return contest.conclude(*pair, estimate, min(1.0, max(own, from_winner)))


def largest_losses(contest: Contest, candidates: Sequence[ScoredModel]) -> list[float]:
    """For each candidate, the most that it may lose to the winner. The bounds hold together at 95%."""
    tail = ALPHA / max(1, len(candidates))
    # Models that agree on every row so far may still differ on up to 3 in n (the rule of three).
    unseen = 3 / contest.evidence.bootstrap.independent if contest.judge.bounds == (0, 1) else 0.0
    estimates = [contest.difference(contest.winner.name, candidate.name) for candidate in candidates]
    bounds = [
        contest.judge.sign * estimate.value + max(estimate.reach(ALPHA / 2), estimate.far_tail.reach(tail))
        for estimate in estimates
    ]
    return [math.inf if math.isnan(bound) else max(bound, unseen) for bound in bounds]


def corrected_for_selection(contest: Contest) -> float:
    if len(contest.ranked) < 2:
        return math.nan
    sign, samples = contest.judge.sign, [contest.samples[scored.name] for scored in contest.ranked]
    drawn = sign * np.array([mean_of_defined(sample.drawn) for sample in samples])
    left_out = sign * np.array([mean_of_defined(sample.left_out) for sample in samples])
    return float(np.clip(contest.winner.mean - sign * optimism(drawn, left_out, 0), *contest.judge.bounds))


def mean_correlations(drawn: Array) -> Array:
    """For each model, the mean correlation of its differences from the others, given models by resamples."""
    scores = drawn[:, np.isfinite(drawn).all(axis=0)]
    if not scores.size:
        return np.zeros(len(drawn))
    centred = scores - scores.mean(axis=1, keepdims=True)
    lengths = squareform(pdist(centred))
    varies = lengths > 1e-9 * np.abs(scores).max()
    # The sum of all pairs' correlations is the squared length of the sum of their unit vectors.
    inverses, counts = np.divide(1, lengths, out=np.zeros_like(lengths), where=varies), varies.sum(axis=1)
    totals = inverses @ centred - inverses.sum(axis=1, keepdims=True) * centred
    return np.where(counts > 1, ((totals**2).sum(axis=1) - counts) / np.maximum(counts * (counts - 1), 1), 0)


def _chance(contest: Contest) -> Sample | None:
    """A second hurdle, for the metrics on which a model can pass the baseline without reading a feature.

    Random guesses have a higher macro F1 than a constant, but the same balanced accuracy.
    On a skewed target the median has a lower MAE than the mean.
    """
    evidence = contest.evidence
    if contest.metric == "f1_macro":
        return evidence.sample("balanced_accuracy", contest.samples[BASELINE].predictions)
    if contest.metric == "mae":
        return evidence.sample("mae", [_median(evidence, split) for split in evidence.splits])
    return None


def _median(evidence: Evidence, split: Split) -> Prediction:
    table = evidence.table
    weights = table_weights(table, split.train)
    median = np.quantile(table.target[split.train], 0.5, weights=weights, method="inverted_cdf")
    return Prediction(np.full(len(split.test), median))


def _p_above_chance(contest: Contest, name: str, chance: Sample) -> float:
    sample = contest.samples[name]
    if sample.metric != chance.metric:
        sample = contest.evidence.sample(chance.metric, sample.predictions)
    estimate = contest.evidence.difference(sample, chance)
    return estimate.far_tail.p if METRICS[chance.metric].sign * estimate.value > 0 else 1.0
