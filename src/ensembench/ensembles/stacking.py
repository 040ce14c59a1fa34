"""A blender fitted on the members' predictions for the validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.data.table import Columns
from ensembench.ensembles.contract import Evidence
from ensembench.models.fit import Context, fit, wants_held_rows
from ensembench.models.fitted import Fitted
from ensembench.models.out_of_bag import out_of_bag
from ensembench.models.rows import Rows
from ensembench.splits.final import stopping_fold
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


@dataclass(frozen=True)
class Stack:
    blender: Fitted
    on_labels: bool
    passthrough: bool
    shares: Array | None
    out_of_bag: float | None

    def apply(self, predictions: Sequence[Prediction], columns: Columns) -> Prediction:
        blocks = [_block(prediction, self.on_labels) for prediction in predictions]
        values = np.hstack([*blocks, columns.values] if self.passthrough else blocks, dtype=float)
        return self.blender.predict(Columns(values, ()))


def _block(prediction: Prediction, on_labels: bool) -> Array:
    if on_labels or prediction.scores is None:
        return prediction.point[:, None]
    # With two classes the first column says nothing more than the second.
    return prediction.scores[:, 1:] if prediction.scores.shape[1] == 2 else prediction.scores


def stacking(mix: EnsembleRecipe, evidence: Evidence) -> Stack:
    assert mix.blender is not None
    recipe, table, on_labels = mix.blender, evidence.table, mix.inputs == "labels"
    blocks = [_block(prediction, on_labels) for prediction in evidence.predictions]
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    are_labels = [on_labels or prediction.scores is None for prediction in evidence.predictions]
    levels = tuple(evidence.classes if are_labels[owner] else 0 for owner in owners)
    if mix.passthrough:
        blocks.append(table.values[evidence.rows])
        levels += table.levels
    elif all(prediction.probabilistic for prediction in evidence.predictions):
        recipe = replace(recipe, scale=False)  # Probabilities already share one scale.
    rows, held = Rows(Columns(np.hstack(blocks, dtype=float), ()), evidence.target, evidence.weights), None
    if wants_held_rows(recipe):
        fold = stopping_fold(table, np.sort(evidence.rows), evidence.seed)
        is_held = np.isin(evidence.rows, fold.held)
        rows, held = rows.take(np.flatnonzero(~is_held)), rows.take(np.flatnonzero(is_held))
    blender, _ = fit(recipe, rows, held, Context(levels, evidence.classes, evidence.seed))
    bag = out_of_bag(blender, rows, table, evidence.rows)
    return Stack(
        blender, on_labels, mix.passthrough, _reliance(blender, rows, owners), bag.score if bag else None
    )


def _reliance(blender: Fitted, rows: Rows, owners: Array) -> Array | None:
    """Each member's share of the blender's coefficients, in standard units, or of its importances."""
    if hasattr(blender.estimator, "coef_"):
        sizes = np.abs(np.atleast_2d(blender.estimator.coef_)).sum(axis=0)
        by_column = sizes * blender.encoder.transform(rows.values).std(axis=0)
    elif hasattr(blender.estimator, "feature_importances_"):
        by_column = blender.estimator.feature_importances_
    else:
        return None
    by_feature = np.bincount(blender.encoder.origins(), by_column, rows.values.values.shape[1])
    by_member = np.bincount(owners, by_feature[: len(owners)])
    return by_member / by_member.sum() if by_member.sum() > 0 else None
