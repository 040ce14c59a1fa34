"""Models compared over several datasets, after Demšar (2006) and Benavoli, Corani and Mangili (2016)."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # Its `stats` takes long to load, and does so only when first used.

from ensembench.config.base import BASELINE
from ensembench.config.wording import counted, listed, p_clause
from ensembench.metrics.formulas import METRICS
from ensembench.scoring.evaluation import Evaluation, ScoredModel
from ensembench.scoring.inference import ALPHA, holm
from ensembench.store.arrays import Array

EXACT_UP_TO = 50


@dataclass(frozen=True)
class Record:
    """One model over all datasets. Wins, ties, losses and `p` are against the best mean rank."""

    scored: ScoredModel
    """On the first dataset, for its name and kind."""
    mean_rank: float
    firsts: int
    wins: int
    ties: int
    losses: int
    p: float


@dataclass(frozen=True)
class Overall:
    datasets: int
    records: tuple[Record, ...]
    """Best first."""
    friedman_p: float
    """NaN for two models, which need no test beyond Wilcoxon's."""
    cliques: tuple[tuple[int, int], ...]
    """First and last positions of the longest runs of `records` in which no pair differs."""
    left_out: tuple[str, ...]

    @property
    def datasets_needed(self) -> int:
        """With fewer, even a model that wins everywhere cannot pass the adjusted Wilcoxon test."""
        return math.floor(math.log2(2 * math.comb(len(self.records), 2) / ALPHA)) + 1


def compare_across(evaluations: Sequence[Evaluation]) -> Overall | None:
    """None unless two models have a score on each of several datasets. The baseline is not ranked."""
    scored = [e for e in evaluations if any(scored.name != BASELINE for scored in e.ranked)]
    line_ups = [{scored.name for scored in e.ranked} - {BASELINE} for e in scored]
    names = sorted(set.intersection(*line_ups)) if len(scored) > 1 else []
    if len(names) < 2:
        return None
    skills = np.array([_skills(evaluation, names) for evaluation in scored])
    ranks = scipy.stats.rankdata([[e.model(name).rank for name in names] for e in scored], axis=1)
    order = np.argsort(ranks.mean(axis=0), kind="stable")
    skills, ranks = skills[:, order], ranks[:, order]
    friedman_p = _friedman(ranks)
    pairs = list(itertools.combinations(range(len(names)), 2))
    adjusted = dict(zip(pairs, holm([_wilcoxon(skills[:, a] - skills[:, b]) for a, b in pairs]), strict=True))
    records = tuple(
        Record(
            scored[0].model(names[index]),
            float(own.mean()),
            int((own == ranks.min(axis=1)).sum()),
            int((own < ranks[:, 0]).sum()),
            int((own == ranks[:, 0]).sum()),
            int((own > ranks[:, 0]).sum()),
            adjusted.get((0, position), math.nan),
        )
        for position, (index, own) in enumerate(zip(order, ranks.T, strict=True))
    )
    differing = [] if friedman_p >= ALPHA else [pair for pair, p in adjusted.items() if p < ALPHA]
    left_out = tuple(sorted(set.union(*line_ups) - set(names)))
    return Overall(len(scored), records, friedman_p, _cliques(len(names), differing), left_out)


def headline(overall: Overall) -> str:
    told = 0 if overall.friedman_p >= ALPHA else sum(record.p < ALPHA for record in overall.records)
    caveat = f"The ranks tell it from {told} of the other {len(overall.records) - 1}."
    if overall.datasets < overall.datasets_needed:
        caveat = "So few datasets cannot show that it is better in general."
    return f"{overall_verdict(overall)[0]} {caveat}"


def overall_verdict(overall: Overall) -> tuple[str, ...]:
    best, models = overall.records[0], len(overall.records)
    level = [r.scored.name for r in overall.records[1:] if r.mean_rank == best.mean_rank]
    sentences = [
        f"Over {overall.datasets} datasets, {best.scored.name} has the best mean rank "
        f"({best.mean_rank:.2f} among {models} models){f', level with {listed(level)},' if level else ''} "
        f"and comes first on {best.firsts}."
    ]
    if not math.isnan(overall.friedman_p):
        found = (
            "finds that the ranks differ" if overall.friedman_p < ALPHA else "finds no difference in ranks"
        )
        sentences.append(f"Friedman's test {found} ({p_clause(overall.friedman_p)}).")
    if overall.datasets < overall.datasets_needed:
        sentences.append(
            f"There are too few datasets to tell any two models apart: with {models} models, Wilcoxon's test "
            f"with Holm's adjustment cannot reject on fewer than {overall.datasets_needed}."
        )
    elif not overall.friedman_p >= ALPHA:
        apart = [record.scored.name for record in overall.records[1:] if record.p < ALPHA]
        told = f"tells it from {listed(apart)}" if apart else "cannot tell it from any other model"
        sentences.append(f"Wilcoxon's test with Holm's adjustment {told}.")
    if overall.left_out:
        sentences.append(
            f"This leaves out {counted(len(overall.left_out), 'model')} without a score on every dataset: "
            f"{listed(overall.left_out)}."
        )
    return tuple(sentences)


def _skills(evaluation: Evaluation, names: Sequence[str]) -> Array:
    """Each model's distance from a perfect score as a share of the baseline's, so that metrics compare."""
    metric = METRICS[evaluation.metric]
    perfect = metric.bounds[metric.sign > 0]
    gaps = {scored.name: abs(perfect - scored.mean) for scored in evaluation.ranked}
    scale = gaps.get(BASELINE) or max(gaps.values()) or 1.0
    return np.array([-gaps[name] / scale for name in names])


def _friedman(ranks: Array) -> float:
    if ranks.shape[1] < 3:
        return math.nan
    return float(scipy.stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0


def _wilcoxon(differences: Array) -> float:
    differences = differences.round(12)
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    method = "exact" if len(differences) <= EXACT_UP_TO else "auto"
    return float(scipy.stats.wilcoxon(differences, method=method).pvalue)


def _cliques(models: int, differing: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    cliques: list[tuple[int, int]] = []
    for first in range(models):
        last = min((b for a, b in differing if a >= first), default=models) - 1
        if last > first and (not cliques or last > cliques[-1][1]):
            cliques.append((first, last))
    return tuple(cliques)
