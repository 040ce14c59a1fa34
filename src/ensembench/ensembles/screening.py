"""Which models one split's validation rows show to be of no use, alone or in an ensemble."""

from collections.abc import Sequence

import numpy as np

from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.decisions.held_out import HeldOut
from ensembench.ensembles.combiner import MemberPredictions
from ensembench.ensembles.selection import greedy
from ensembench.ensembles.stacking import stacking
from ensembench.metrics.compute import score_rows
from ensembench.splits.split import Split
from ensembench.store.outcomes import Outcome

BLOCKS = 10
STANDARD_ERRORS = 2.0
MARGIN = 0.05
"""A model is plainly beaten where its loss is this much above the best's, and surely above it."""
LEAST_WEIGHT = 0.05


def plainly_beaten(outcomes: Sequence[Outcome], table: Table, split: Split, metric: Metric) -> list[int]:
    """Positions in `outcomes`."""
    given = {
        n: own.predictions["validation"] for n, own in enumerate(outcomes) if "validation" in own.predictions
    }
    given = {n: own for n, own in given.items() if own.probabilistic or not table.classes}
    if len(given) < 2:
        return []
    held = HeldOut(table, split.validation)
    members = MemberPredictions(held, list(given.values()), split.seed)
    # A stack multiplies probabilities where `greedy` averages them, and so finds other members of use.
    ensembles = greedy(members, metric, steps=25), stacking(members, "probabilities", passthrough=False)
    weights = np.max([np.asarray(own.weights) for own in ensembles], axis=0)
    if metric.is_scorer or (table.classes and metric.name not in ("accuracy", "log_loss", "brier")):
        # Until a threshold is learnt, only the order of the scores says what such a metric will come to.
        metric = metric.named("roc_auc" if table.classes else "rmse")
    folds = held.folds(BLOCKS)
    blocks = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    scores = np.array(
        [[score_rows(table, metric, held.rows[at], own.take(at)) for at in blocks] for own in given.values()]
    )
    losses = (1 - scores if metric.sign > 0 else scores)[:, np.isfinite(scores).all(axis=0)]
    if losses.shape[1] < BLOCKS / 2:
        return []
    best = losses[losses.mean(axis=1).argmin()]
    gaps, errors = (losses - best).mean(axis=1), (losses - best).std(axis=1, ddof=1) / np.sqrt(len(best))
    is_beaten = (gaps > STANDARD_ERRORS * errors) & (gaps > MARGIN * best.mean()) & (weights < LEAST_WEIGHT)
    return [number for number, beaten in zip(given, is_beaten, strict=True) if beaten]
