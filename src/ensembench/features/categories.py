"""Features from categories, and from pairs of them. Any column's values can serve as levels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ensembench.data.table import Columns
from ensembench.features.base import Targets, Transformer, standardising
from ensembench.features.text import text_hashes
from ensembench.store.arrays import Array

Sources = Sequence[tuple[int, ...]]
"""Each is one feature, or two that are crossed."""

FEW_LEVELS = 32
"""A category with more is target-encoded, and its rare levels get no code or column of their own."""
MOST_CODES = 250
MOST_ONE_HOT = 64
COMMON_ROWS = 10
MOST_ENCODED_CLASSES = 10
_SOURCE_SHIFT = np.uint64(48)


class Levels:
    """The levels of some training rows, source by source. A blank is one."""

    def __init__(self, X: Columns, sources: Sources) -> None:
        self.first, self.second = (np.array([own[end] for own in sources], dtype=int) for end in (0, -1))
        self.crossed = np.flatnonzero(self.first != self.second)
        self.keys, self.counts = np.unique(self._keys(X), return_counts=True)
        self.source = (self.keys >> _SOURCE_SHIFT).astype(int)
        self.sizes = np.bincount(self.source, minlength=len(sources))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, X: Columns) -> Array:
        """Rows by sources: the position of each level, or `len(self)` for an unseen one."""
        keys = self._keys(X)
        positions = np.searchsorted(self.keys, keys)
        positions[self.keys.take(positions, mode="clip") != keys] = len(self)
        return positions

    def ranks(self, most: float, least_rows: int) -> Array:
        """Each level's place in its source, commonest first. -1 for a rare one, and last for the unseen."""
        order = np.lexsort((-self.counts, self.source))
        ranks = np.empty(len(self), int)
        ranks[order] = np.arange(len(self)) - (np.cumsum(self.sizes) - self.sizes)[self.source]
        is_rare = (self.sizes[self.source] > FEW_LEVELS) & (self.counts < least_rows)
        return np.append(np.where(is_rare | (ranks >= most), -1, ranks), -1)

    def _keys(self, X: Columns) -> Array:
        """The source's number above 48 bits that stand for the value, so that one search serves them all."""
        keys = _bits(X, self.first)
        if len(self.crossed):
            mixed = (keys[:, self.crossed] << np.uint64(32)) | _bits(X, self.second[self.crossed])
            keys[:, self.crossed] = (mixed * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(16)
        return keys | (np.arange(len(self.first), dtype=np.uint64) << _SOURCE_SHIFT)


def _bits(X: Columns, features: Array) -> Array:
    with np.errstate(over="ignore"):
        values = X.values[:, features].astype(np.float32) + np.float32(0)  # Adding turns -0 into 0.
    bits = np.where(np.isnan(values), np.float32(np.nan), values).view(np.uint32).astype(np.uint64)
    for column, feature in enumerate(features.tolist()):
        if X.features[feature].is_text:
            bits[:, column] = text_hashes(X, feature)
    return bits


def _title(X: Columns, source: tuple[int, ...]) -> str:
    return " & ".join(X.features[feature].name for feature in source)


class Codes(Transformer):
    """A number for each level, commonest first."""

    def __init__(self, sources: Sources, native: bool = False) -> None:
        self.sources = sources
        self.native = native

    def fit(self, X: Columns, y: Targets) -> Self:
        self.levels_ = Levels(X, self.sources)
        ranks = self.levels_.ranks(MOST_CODES, COMMON_ROWS)
        # Levels too rare for a code of their own share the next one.
        pooled = np.bincount(self.levels_.source, ranks[:-1] >= 0)[self.levels_.source]
        unseen = np.nan if self.native else -1
        self.codes_ = np.append(np.where(ranks[:-1] < 0, pooled, ranks[:-1]), unseen).astype(np.float32)
        self.pooled_ = np.full(len(self.sources), unseen, np.float32)
        self.pooled_[self.levels_.source[ranks[:-1] < 0]] = pooled[ranks[:-1] < 0]
        self.sources_, self.names_ = list(self.sources), [_title(X, source) for source in self.sources]
        return self

    def transform(self, X: Columns) -> Array:
        positions = self.levels_.find(X)
        return np.where(positions == len(self.levels_), self.pooled_, self.codes_[positions])


class OneHot(Transformer):
    """A flag for each common level or, with `sparse`, for every level that recurs."""

    def __init__(self, sources: Sources, sparse: bool = False) -> None:
        self.sources = sources
        self.sparse = sparse

    def fit(self, X: Columns, y: Targets) -> Self:
        self.levels_ = levels = Levels(X, self.sources)
        ranks = levels.ranks(np.inf, 2) if self.sparse else levels.ranks(MOST_ONE_HOT, COMMON_ROWS)
        kept = np.flatnonzero(ranks >= 0)
        kept = kept[np.lexsort((ranks[kept], levels.source[kept]))]
        self.columns_ = np.full(len(ranks), -1)
        self.columns_[kept] = np.arange(len(kept))
        examples = np.empty(len(levels), int)
        examples[levels.find(X)] = np.arange(len(X))[:, None]
        self.sources_ = [self.sources[source] for source in levels.source[kept].tolist()]
        self.names_ = [
            " & ".join(_spelt(X, row, feature) for feature in source)
            for row, source in zip(examples[kept].tolist(), self.sources_, strict=True)
        ]
        return self

    def transform(self, X: Columns) -> Any:
        columns = self.columns_[self.levels_.find(X)]
        is_set = columns >= 0
        cells, shape = (np.nonzero(is_set)[0], columns[is_set]), (len(X), len(self.names_))
        if self.sparse:
            indices = tuple(
                part.astype(np.int32) for part in cells
            )  # Some of scikit-learn's solvers take no others.
            return csr_array((np.ones(len(cells[0]), np.float32), indices), shape)
        flags = np.zeros(shape, np.float32)
        flags[cells] = 1
        return flags


def _spelt(X: Columns, row: int, feature: int) -> str:
    own, value = X.features[feature], float(X.values[row, feature])
    if value != value or (own.levels is not None and value < 0):
        return f"{own.name} is blank"
    if own.is_text:
        return f"{own.name}=text {text_hashes(X[row : row + 1], feature)[0]}"
    return f"{own.name}={own.levels[int(value)] if own.levels else f'{value:g}'}"


class TargetEncoding(Transformer):
    """Each level's mean target, shrunk towards the overall mean, and its count. An unseen level has neither.

    Unlike scikit-learn's `TargetEncoder` it takes weights, and cross-fits in time order.
    """

    def __init__(self, sources: Sources, scales: bool = False) -> None:
        self.sources = sources
        self.scales = scales

    def fit(self, X: Columns, y: Targets) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Columns, y: Targets) -> Array:
        self.levels_ = levels = Levels(X, self.sources)
        positions, (outputs, titles) = levels.find(X), y.outputs(MOST_ENCODED_CLASSES)
        weights = np.ones(len(X)) if y.weights is None else y.weights / y.weights.mean()
        shrinkage = np.append(1 / signal_to_noise(levels, positions, outputs).clip(0.01, 1)[levels.source], 1)
        weighted = np.column_stack([outputs, np.ones(len(X))]) * weights[:, None]

        def learnt(rows: Array) -> Array:
            sums = _sums(positions[rows], weighted[rows], len(levels) + 1)
            counts = np.log1p(sums[:, -1] * len(X) / len(rows))
            return np.column_stack([sums[:, :-1] / (sums[:, -1] + shrinkage)[:, None], counts])

        encoded = np.zeros((len(X), len(self.sources) * weighted.shape[1]), np.float32)
        for fit, held in y.folds():
            encoded[held] = learnt(fit)[positions[held]].reshape(len(held), -1)
        # Where no row could be encoded by others, a model has learnt nothing of these columns.
        self.encodings_ = (learnt(np.arange(len(X))) * encoded.any()).astype(np.float32)
        self.centre_, self.spread_ = standardising(encoded, self.scales)
        self.sources_ = [source for source in self.sources for _ in range(weighted.shape[1])]
        self.names_ = [f"{_title(X, own)}: {title}" for own in self.sources for title in [*titles, "count"]]
        return (encoded - self.centre_) / self.spread_

    def transform(self, X: Columns) -> Array:
        return (self.encodings_[self.levels_.find(X)].reshape(len(X), -1) - self.centre_) / self.spread_


def signal_to_noise(levels: Levels, positions: Array, outputs: Array) -> Array:
    """For each source, the variance between its levels' means over that within them, by a one-way ANOVA."""
    rows, total = len(outputs), np.square(outputs).sum()
    squares = np.square(_sums(positions, outputs, len(levels))).sum(axis=1) / levels.counts
    between = np.bincount(levels.source, squares)
    within = np.maximum(total - between, 1e-9) / np.maximum(rows - levels.sizes, 1)
    effective_rows = np.maximum(rows - np.bincount(levels.source, levels.counts**2.0) / rows, 1)
    return np.where(levels.sizes < rows, (between / within - (levels.sizes - 1)) / effective_rows, 0)


def _sums(positions: Array, outputs: Array, levels: int) -> Array:
    rows, sources = positions.shape
    starts = np.arange(rows + 1) * sources
    return csr_array((np.ones(positions.size), positions.ravel(), starts), (rows, levels)).T @ outputs
