"""Tests and ratings over datasets. Each takes plain arrays, with a row for each dataset."""

import math

import numpy as np
import scipy  # Its `stats` takes long to load, and does so only when first used.

from ensembench.store.arrays import Array

EXACT_UP_TO = 50
MEAN_ELO = 1000
ELO_PER_LOG_ODDS = 400 / math.log(10)
RESAMPLES = 500


def friedman(ranks: Array) -> float:
    """NaN for two models, which need no test beyond Wilcoxon's."""
    if ranks.shape[1] < 3:
        return math.nan
    return float(scipy.stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0


def wilcoxon(differences: Array) -> float:
    """The two-sided p of the signed-rank test, without the zeros.

    SciPy's exact method assumes that no two differences are of one size. Here the distribution is that of
    the ranks as they are, over every choice of signs.
    """
    differences = differences[differences != 0]
    ranks = scipy.stats.rankdata(abs(differences))
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    if len(ranks) > EXACT_UP_TO:
        return float(2 * scipy.special.ndtr((smaller - ranks.sum() / 2) / math.sqrt((ranks**2).sum() / 4)))
    # Tied ranks end in a half, so the sums are counted in halves.
    chances = np.zeros(round(2 * smaller) + 1)
    chances[0] = 1
    for step in np.rint(2 * ranks).astype(int):
        chances[step:] += chances[:-step].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def fewest_effects(p_values: Array, level: float) -> int:
    """A lower confidence bound on how many of some independent null hypotheses are false.

    Fisher's partial conjunction test (Benjamini and Heller, 2008), as Dror et al. (2017) use it.
    """
    largest_first = np.sort(p_values)[::-1].clip(1e-300)
    combined = scipy.special.chdtrc(2 * np.arange(1, len(p_values) + 1), -2 * np.log(largest_first).cumsum())
    return int((np.maximum.accumulate(combined[::-1]) <= level).sum())


def elo(ranks: Array) -> Array:
    """Three rows: each model's rating, and its 95% interval from resampling the datasets."""
    datasets, models = ranks.shape
    wins = models - ranks
    counts = np.random.default_rng(0).multinomial(datasets, np.full(datasets, 1 / datasets), RESAMPLES)
    samples = np.vstack([wins.sum(axis=0), counts @ wins])
    batches = np.array_split(samples, min(len(samples), 1 + len(samples) * models**2 // 10**6))
    rating, *resampled = np.vstack([_bradley_terry(batch, datasets) for batch in batches])
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    strengths = np.array([rating, np.minimum(low, rating), np.maximum(high, rating)])
    return (MEAN_ELO + ELO_PER_LOG_ODDS * strengths).round(2)


def _bradley_terry(wins: Array, datasets: int) -> Array:
    """The likeliest log strengths for each row of wins, where every pair has met on every dataset.

    Each model also gets one drawn game, spread over its rivals, so that a clean sweep has a finite rating.
    """
    models = wins.shape[1]
    games, strengths = datasets + 1 / (models - 1), np.zeros(wins.shape)
    for _ in range(100):
        chances = scipy.special.expit(strengths[:, :, None] - strengths[:, None])
        surplus = wins + 0.5 - games * (chances.sum(axis=2) - 0.5)
        if abs(surplus).max() < 1e-7:
            break
        spread = games * chances * (1 - chances)
        # Only differences matter. Adding 1 to every cell keeps the mean at 0.
        curvature = np.eye(models) * spread.sum(axis=2, keepdims=True) - spread + 1
        strengths = strengths + np.linalg.solve(curvature, surplus[:, :, None])[:, :, 0]
    return strengths
