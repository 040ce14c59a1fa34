"""What the transformers of this package share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ensembench.data.table import Columns
from ensembench.store.arrays import Array

FOLDS = 5
TIME_BLOCKS = 8
LARGEST_VALUE = 1e30
"""A new row can lie any distance from the training rows, and float32 learners refuse infinity."""


@dataclass(frozen=True)
class Targets:
    """The training rows' targets, and what cross-fitting must respect."""

    target: Array
    classes: tuple[str, ...]
    """The labels that `target` points into. Empty in regression."""
    groups: Array
    """Rows that share one never vouch for each other."""
    times: Array | None = None
    weights: Array | None = None
    seed: int = 0

    def outputs(self, most: int) -> tuple[Array, list[str]]:
        """Centred columns to learn, and their names: the target, or flags for the commonest classes."""
        if not self.classes:
            outputs, names = self.target[:, None] / (np.abs(self.target).max() or 1), ["mean target"]
        else:
            counts = np.bincount(self.target, minlength=len(self.classes))
            kept = [1] if len(counts) == 2 else np.sort(np.argsort(-counts, kind="stable")[:most])
            outputs, names = self.target[:, None] == kept, [f"share of {self.classes[own]}" for own in kept]
        outputs = outputs - np.average(outputs, axis=0, weights=self.weights)
        return outputs / (outputs.std() or 1), names

    def folds(self) -> Iterator[tuple[Array, Array]]:
        """Rows to learn from, and the rows to encode by them: of other groups and, in time order, later."""
        groups = np.unique(self.groups, return_inverse=True)[1]
        if self.times is None:
            blocks = np.random.default_rng(self.seed).permutation(groups.max() + 1)[groups] % FOLDS
        else:
            edges = np.quantile(self.times, np.arange(1, TIME_BLOCKS) / TIME_BLOCKS)
            blocks = np.searchsorted(edges, self.times)
        for block in np.unique(blocks):
            held = blocks == block
            usable = ~held if self.times is None else (blocks < block) & ~np.isin(groups, groups[held])
            if usable.any():
                yield np.flatnonzero(usable), np.flatnonzero(held)


class Transformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Takes a table's `Columns`, and gives named float32 columns.

    As in scikit-learn's `TargetEncoder`, `fit_transform` may be cross-fitted, unlike `transform`.
    """

    names_: list[str]
    sources_: list[tuple[int, ...]]
    """For each column that it gives, the one or two features that it is made from."""

    def fit(self, X: Columns, y: Targets) -> Self:
        raise NotImplementedError

    def transform(self, X: Columns) -> Any:
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(self.names_, dtype=object)


def as_float32(values: Array) -> Array:
    return np.clip(values, -LARGEST_VALUE, LARGEST_VALUE).astype(np.float32, copy=False)


def standardising(values: Array, scales: bool) -> tuple[Array, Array]:
    """The centre and spread of each column or, unless it `scales`, 0 and 1."""
    spread = values.std(axis=0) * scales
    return values.mean(axis=0) * scales, np.where(spread > 1e-6, spread, 1).astype(values.dtype)
