"""Models compared over several datasets, after Demšar (2006) and Benavoli, Corani and Mangili (2016)."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from ensembench.config.base import BASELINE
from ensembench.config.kinds import model_kind
from ensembench.scoring.evaluation import Evaluation, ScoredModel
from ensembench.scoring.inference import ALPHA, holm
from ensembench.scoring.ranks import elo, fewest_effects, friedman, wilcoxon
from ensembench.store.arrays import Array

ALL_PAIRS_UP_TO = 50
UNITLESS = ("log_loss", "brier", "rmsle", "mape", "r2")
"""Beside the metrics that are bounded on both sides."""
Group = Callable[[ScoredModel], bool]
QUESTIONS: dict[tuple[str, str], tuple[Group, Group]] = {
    ("ensembles", "the single tree"): (lambda s: s.is_ensemble, lambda s: s.kind == "tree"),
    ("boosting", "bagging"): (lambda s: _family(s) == "boosted", lambda s: _family(s) == "bagged"),
    ("stacking", "voting"): (lambda s: s.kind == "stacking", lambda s: s.kind in ("hard_vote", "soft_vote")),
}


@dataclass(frozen=True)
class RankedModel:
    scored: ScoredModel
    """On one dataset, for its name and kind."""
    mean_rank: float
    firsts: int
    win_rate: float
    elo: float
    elo_low: float
    elo_high: float
    seconds: float
    """To fit and predict one split: the geometric mean over the datasets."""
    failures: int


@dataclass(frozen=True)
class PairedTest:
    """`model` against `rival`, on the datasets that both ran on."""

    model: str
    rival: str
    wins: int
    ties: int
    losses: int
    p: float
    """Wilcoxon's."""
    p_holm: float
    is_ahead: bool
    """The direction in which Wilcoxon's test points."""
    better_on: int
    """With 95% confidence, `model` is truly better on at least so many, by each dataset's own rows."""
    worse_on: int

    @property
    def datasets(self) -> int:
        return self.wins + self.ties + self.losses


@dataclass(frozen=True)
class Ranking:
    datasets: int
    models: tuple[RankedModel, ...]
    """Best first."""
    wins: Array
    """On how many datasets the row's model beat the column's."""
    friedman_p: float
    cliques: tuple[tuple[int, int], ...]
    """First and last positions of the longest runs of `models` in which no pair differs."""
    left_out: tuple[str, ...]
    pairs: tuple[PairedTest, ...]
    """With the better mean rank first, and adjusted over all of them."""

    @property
    def datasets_needed(self) -> int:
        """With fewer, even a model that wins everywhere cannot pass the adjusted Wilcoxon test."""
        return datasets_needed(math.comb(len(self.models), 2))


@dataclass(frozen=True)
class Across:
    ranking: Ranking | None
    """None unless two models ran on each of several datasets."""
    reference: tuple[PairedTest, ...]
    """The reference against each rival, adjusted over these alone."""
    questions: tuple[PairedTest, ...]
    is_scaled: bool
    """Whether Wilcoxon's test took differences as shares of the baseline's loss."""


class _Scores:
    """Datasets by models, higher being better: NaN where a model did not run, and -inf where it failed."""

    def __init__(self, evaluations: Sequence[Evaluation]) -> None:
        self.evaluations = evaluations
        self.models = {s.name: s for e in evaluations for s in e.ranked if s.name != BASELINE}
        self.names = sorted(self.models)
        self.column = {name: index for index, name in enumerate(self.names)}
        self.values = np.full((len(evaluations), len(self.names)), np.nan)
        for row, evaluation in zip(self.values, evaluations, strict=True):
            for scored in evaluation.leaderboard:
                if scored.name in self.models and scored.status == "ok":
                    # As the CSV files have it, so that a tie there is a tie here.
                    row[self.column[scored.name]] = evaluation.ranking.sign * float(f"{scored.mean:.12g}")
                elif scored.name in self.models and scored.status in ("failed", "timeout"):
                    row[self.column[scored.name]] = -np.inf
        metric = evaluations[0].ranking
        is_unitless = metric.name in UNITLESS or bool(np.isfinite(metric.bounds).all())
        self.is_scaled = not is_unitless or len({e.metric for e in evaluations}) > 1
        self.scales = np.array([_scale(e) if self.is_scaled else 1.0 for e in evaluations])

    def test(self, model: str, rival: str, pairs: Sequence[tuple[int, str, str]], level: float) -> PairedTest:
        """`pairs` has a dataset's position, and the two models that meet on it."""
        differences, ahead, behind = np.zeros(len(pairs)), np.ones(len(pairs)), np.ones(len(pairs))
        for index, (row, a, b) in enumerate(pairs):
            first, second = self.values[row, self.column[a]], self.values[row, self.column[b]]
            if first != second:
                differences[index] = float(f"{(first - second) / self.scales[row]:.9g}")
            if (within := self.evaluations[row].comparison(a, b)) and math.isfinite(within.p):
                is_ahead = within.difference * self.evaluations[row].ranking.sign > 0
                ahead[index] = within.p / 2 if is_ahead else 1 - within.p / 2
                behind[index] = 1 - within.p / 2 if is_ahead else within.p / 2
        p, signs = wilcoxon(differences), np.sign(differences[differences != 0])
        return PairedTest(
            model,
            rival,
            int((differences > 0).sum()),
            int((differences == 0).sum()),
            int((differences < 0).sum()),
            p,
            p,
            bool(signs @ scipy.stats.rankdata(abs(differences[differences != 0])) > 0),
            fewest_effects(ahead, level / 2),
            fewest_effects(behind, level / 2),
        )

    def tests(self, pairs: Sequence[tuple[str, str]], among: int) -> tuple[PairedTest, ...]:
        """Adjusted over `among` comparisons, of which these are some or all."""
        tests = []
        for a, b in pairs:
            shared = np.flatnonzero(~np.isnan(self.values[:, [self.column[a], self.column[b]]]).any(axis=1))
            tests.append(self.test(a, b, [(int(row), a, b) for row in shared], ALPHA / among))
        adjusted = holm([*(test.p for test in tests), *[1.0] * (among - len(tests))])
        return tuple(replace(test, p_holm=float(p)) for test, p in zip(tests, adjusted, strict=False))


def compare_across(evaluations: Sequence[Evaluation], reference: str | None = None) -> Across | None:
    """None unless several datasets have a score. The baseline is not ranked."""
    evaluations = [e for e in evaluations if any(scored.name != BASELINE for scored in e.ranked)]
    if len(evaluations) < 2:
        return None
    scores = _Scores(evaluations)
    against: tuple[PairedTest, ...] = ()
    if reference in scores.models:
        ran = ~np.isnan(scores.values)
        shared = ran[ran[:, scores.column[reference]]].sum(axis=0)
        rivals = [name for name in scores.names if name != reference and shared[scores.column[name]] > 1]
        against = scores.tests([(reference, rival) for rival in rivals], len(rivals))
    questions = (_question(scores, *names, *groups) for names, groups in QUESTIONS.items())
    return Across(_ranking(scores, reference), against, tuple(filter(None, questions)), scores.is_scaled)


def datasets_needed(comparisons: int) -> int:
    return math.floor(math.log2(2 * comparisons / ALPHA)) + 1


def _ranking(scores: _Scores, reference: str | None) -> Ranking | None:
    if reference in scores.models and (absent := np.isnan(scores.values[:, scores.column[reference]])).any():
        # A ranking without the reference would be of no use, so the datasets that lack it give way.
        scores = _Scores([e for e, lacks in zip(scores.evaluations, absent, strict=True) if not lacks])
    complete = np.flatnonzero(~np.isnan(scores.values).any(axis=0))
    if len(complete) < 2 or len(scores.values) < 2:
        return None
    ranks = scipy.stats.rankdata(-scores.values[:, complete], axis=1)
    order = np.argsort(ranks.mean(axis=0), kind="stable")
    ranks, names = ranks[:, order], [scores.names[index] for index in complete[order]]
    models = tuple(
        RankedModel(
            scores.models[name],
            float(own.mean()),
            int((own == ranks.min(axis=1)).sum()),
            (len(names) - float(own.mean())) / (len(names) - 1),
            float(rating),
            float(low),
            float(high),
            _typical_seconds(scores.evaluations, name),
            int(np.isinf(scores.values[:, scores.column[name]]).sum()),
        )
        for name, own, (rating, low, high) in zip(names, ranks.T, elo(ranks).T, strict=True)
    )
    places = list(itertools.combinations(range(len(names)), 2))
    tested = places if len(names) <= ALL_PAIRS_UP_TO else places[: len(names) - 1]
    pairs = scores.tests([(names[a], names[b]) for a, b in tested], len(places))
    friedman_p = friedman(ranks)
    differing = [place for place, pair in zip(tested, pairs, strict=True) if pair.p_holm < ALPHA]
    cliques = _cliques(len(names), [] if friedman_p >= ALPHA else differing)
    return Ranking(
        len(ranks),
        models,
        sum(row[:, None] < row for row in ranks) + np.zeros((len(names), len(names)), int),
        friedman_p,
        cliques if tested is places else (),
        tuple(sorted(set(scores.names) - set(names))),
        pairs,
    )


def _question(scores: _Scores, first: str, second: str, *groups: Group) -> PairedTest | None:
    """On each dataset, each group sends the member that did best on the other datasets.

    Taking the best on the dataset itself would favour the larger group.
    """
    ran = ~np.isnan(scores.values)
    ranks = scipy.stats.rankdata(scores.values, axis=1, nan_policy="omit")
    shares = np.nan_to_num(ranks / (ran.sum(axis=1, keepdims=True) + 1))
    elsewhere = (shares.sum(axis=0) - shares) / np.maximum(ran.sum(axis=0) - ran, 1)
    members = [np.array([group(scores.models[name]) for name in scores.names]) for group in groups]
    pairs = []
    for row, has_score in enumerate(np.isfinite(scores.values)):
        if all((has_score & own).any() for own in members):
            a, b = (scores.names[np.where(has_score & own, elsewhere[row], -1).argmax()] for own in members)
            pairs.append((row, a, b))
    return scores.test(first, second, pairs, ALPHA) if len(pairs) > 1 else None


def _family(scored: ScoredModel) -> str:
    return scored.family or model_kind(scored.kind).family


def _scale(evaluation: Evaluation) -> float:
    """How far the baseline is from a perfect score or, where there is none, from the best."""
    metric, means = evaluation.ranking, {scored.name: scored.mean for scored in evaluation.ranked}
    perfect = metric.bounds[metric.sign > 0]
    goal = perfect if math.isfinite(perfect) else evaluation.ranked[0].mean
    gaps = {name: abs(goal - mean) for name, mean in means.items()}
    return gaps.get(BASELINE) or max(gaps.values()) or 1.0


def _typical_seconds(evaluations: Sequence[Evaluation], name: str) -> float:
    seconds = [e.model(name).seconds for e in evaluations if e.model(name).status == "ok"]
    return float(np.exp(np.log(np.maximum(seconds, 1e-4)).mean()))


def _cliques(models: int, differing: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    cliques: list[tuple[int, int]] = []
    for first in range(models):
        last = min((b for a, b in differing if a >= first), default=models) - 1
        if last > first and (not cliques or last > cliques[-1][1]):
            cliques.append((first, last))
    return tuple(cliques)
