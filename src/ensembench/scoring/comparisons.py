"""The differences between pairs of models, and which models beat the baseline."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from ensembench.config.base import BASELINE
from ensembench.metrics.compute import needs, score_many
from ensembench.scoring.evaluation import Comparison, ScoredModel
from ensembench.scoring.inference import ALPHA, Estimate, holm
from ensembench.scoring.paired import PairedScores
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.outcomes import Prediction

ALL_PAIRS_UP_TO = 50
BASELINE_IS_BEST_GUESS = (
    "accuracy",
    "balanced_accuracy",
    "roc_auc",
    "log_loss",
    "brier",
    "mcc",
    "rmse",
    "r2",
)
"""On any other metric, a model can pass the baseline without reading a feature."""


def against_baseline(paired: PairedScores, ranked: Sequence[ScoredModel]) -> list[Comparison]:
    """A model beats the baseline by a lead that none would have by chance."""
    if BASELINE not in paired.models:
        return []
    guessing, estimates = _against_guessing(paired), {}
    for name in (scored.name for scored in ranked if scored.name != BASELINE):
        estimate = paired.skill(name, BASELINE)
        if guessing and paired.metric.sign * estimate.value > 0:
            second = guessing.skill(name, BASELINE)
            estimate = replace(
                estimate, p=max(estimate.p, second.p if guessing.metric.sign * second.value > 0 else 1)
            )
        estimates[name, BASELINE] = estimate
    clear = 2 * special.ndtr(-paired.clear_lead(BASELINE))
    ahead = [pair for pair, own in estimates.items() if own.p < clear and paired.metric.sign * own.value > 0]
    return _adjusted(estimates, paired.metric.sign, ahead)


def between_models(
    paired: PairedScores,
    ranked: Sequence[ScoredModel],
    reference: str | None,
    ruled_out_by: Collection[tuple[str, str]],
    recommended: str | None,
) -> list[Comparison]:
    """Every pair, the lower against the higher; of many models, only the pairs that the report speaks of.

    `ruled_out_by` holds the pairs whose second model makes the first one worse.
    """
    models = [scored for scored in ranked if scored.name != BASELINE]
    names = [scored.name for scored in models]
    leading = set(names)
    if len(names) > ALL_PAIRS_UP_TO:
        leading = {*{own.role: own.name for own in reversed(models)}.values(), recommended or names[0]}
    others = [name for name in names if name != reference]
    families = [
        [(name, reference) for name in others] if reference and reference in names else [],
        [pair[::-1] for pair in itertools.combinations(others, 2) if not leading.isdisjoint(pair)],
    ]
    estimates = [{pair: paired.difference(*pair) for pair in family} for family in families]
    return [own for family in estimates for own in _adjusted(family, paired.metric.sign, ruled_out_by)]


def _adjusted(
    estimates: Mapping[tuple[str, str], Estimate], sign: int, clear: Collection[tuple[str, str]]
) -> list[Comparison]:
    comparisons = []
    for (pair, own), p_holm in zip(
        estimates.items(), holm([own.p for own in estimates.values()]), strict=True
    ):
        comparison = Comparison(*pair, own.value, own.low, own.high, own.p, "unclear", p_holm)
        if p_holm < ALPHA or pair in clear or pair[::-1] in clear:
            comparison = replace(comparison, outcome="better" if sign * own.value > 0 else "worse")
        comparisons.append(comparison)
    return comparisons


def _against_guessing(paired: PairedScores) -> PairedScores | None:
    """A second test, in which the baseline is as good as any guess.

    Random guesses have a higher F1 than a constant, but the same balanced accuracy and ROC AUC.
    On a skewed target the mean is not the constant with the lowest MAE.
    """
    metric = paired.metric
    if metric.name in BASELINE_IS_BEST_GUESS:
        return None
    predictions = {name: own.predictions for name, own in paired.models.items()}
    if paired.table.classes:
        metric = metric.named("balanced_accuracy" if needs(metric) == "point" else "roc_auc")
    else:
        predictions[BASELINE] = [_best_constant(paired, split) for split in paired.splits]
    return PairedScores.of(paired.table, paired.splits, metric, paired.seed, predictions)


def _best_constant(paired: PairedScores, split: Split) -> Prediction:
    rows = plotted.sample(split.train, 5000)
    truth = paired.table.target[rows]
    constants = np.quantile(truth, np.linspace(0, 1, 101))
    candidates = np.broadcast_to(constants[:, None], (len(constants), len(rows)))
    scores = score_many(paired.metric, truth, candidates, paired.table.weights_of(rows))
    best = np.nan_to_num(paired.metric.sign * scores, nan=-np.inf).argmax()
    return Prediction(np.full(len(split.test), constants[best]))
