"""Turning a table's columns into what one model needs. All of it is learnt from training rows."""

from collections.abc import Collection
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy import sparse

from ensembench.config.shape import SCREENED_COLUMNS
from ensembench.data.table import Columns
from ensembench.features.base import Targets, Transformer
from ensembench.features.categories import FEW_LEVELS, Codes, Levels, OneHot, TargetEncoding, signal_to_noise
from ensembench.features.numbers import SAMPLE_ROWS, Arithmetic, Bins, Numbers, most_telling
from ensembench.features.text import Terms, TextSummary
from ensembench.store.arrays import Array

STAND_INS = 16
RECURRING_SHARE = 0.7
"""Text with no more distinct values than this share of the rows is also a category."""
MOST_CROSSED = 8
MOST_RECURRING_NUMBERS = 8
TERM_STRESS = 3.0
"""At their usual norm of 1, a linear model's default penalty would leave little of the words."""


class Encoder(Transformer):
    """Joins the transformers that suit an encoding, which `config.kinds.ENCODINGS` describes.

    Each feature's own column comes first, numbers before categories, and what is derived from it later.
    """

    def __init__(self, encoding: str, scale: bool = True, extras: Collection[str] = ()) -> None:
        self.encoding = encoding
        self.scale = scale
        self.extras = extras

    def fit(self, X: Columns, y: Targets) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Columns, y: Targets) -> Any:
        self.parts_: list[Transformer] = []
        self.never_blank_ = self.few_levels_ = np.empty(0, int)
        self.sources_ = []
        if self.encoding == "original":
            frame = X.to_frame()
            owners = {feature.column: number for number, feature in reversed(list(enumerate(X.features)))}
            self.names_, self.sources_ = (
                list(frame.columns),
                [(owners.get(name, 0),) for name in frame.columns],
            )
            return frame
        if self.encoding != "none":
            self._choose_parts(X, y)
        blocks = [part.fit_transform(X, y) for part in self.parts_]
        self.sources_ = [source for part in self.parts_ for source in part.sources_]
        return _joined(blocks, len(X))

    def transform(self, X: Columns) -> Any:
        if self.encoding == "original":
            return X.to_frame()
        return _joined([part.transform(X) for part in self.parts_], len(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        if self.encoding == "original":
            return super().get_feature_names_out()
        return np.concatenate([np.empty(0, object), *(part.get_feature_names_out() for part in self.parts_)])

    def origins(self) -> Array:
        """For each encoded column, the feature that it is made from, or the first of two."""
        return np.array([source[0] for source in self.sources_], dtype=int)

    @property
    def is_cross_fitted(self) -> bool:
        return any(isinstance(part, TargetEncoding | TextSummary) for part in self.parts_)

    def native_categories(self) -> list[int]:
        """The encoded columns that the learner should treat as categories."""
        start = 0
        for part in self.parts_:
            if isinstance(part, Codes) and part.native:
                return list(range(start, start + len(part.sources_)))
            start += len(part.sources_)
        return []

    def unknown_cells(self, X: Columns) -> Array:
        """Where no training row was like a cell: the first blank of a column, or a new level among few."""
        unknown = np.zeros(X.values.shape, bool)
        unknown[:, self.never_blank_] = np.isnan(X.values)[:, self.never_blank_]
        if len(self.few_levels_):
            unknown[:, self.few_levels_] = self.levels_.find(X) == len(self.levels_)
        return unknown

    def with_stand_ins(self, X: Columns, unknown: Array) -> Columns:
        """`STAND_INS` copies of the rows, whose unknown cells take values as often as training rows did."""
        values = np.where(unknown, self.stand_ins_[:, None, :], X.values)
        return Columns(values.reshape(-1, values.shape[2]), X.features)

    def _choose_parts(self, X: Columns, y: Targets) -> None:
        has_levels = np.array([feature.levels is not None for feature in X.features], dtype=bool)
        numbers, texts = np.flatnonzero(~has_levels), [n for n, own in enumerate(X.features) if own.is_text]
        sizes = _level_counts(X, np.flatnonzero(has_levels).tolist())
        sizes = {
            own: size for own, size in sizes.items() if own not in texts or size <= RECURRING_SHARE * len(X)
        }
        few: list[tuple[int, ...]] = [(own,) for own, size in sizes.items() if size <= FEW_LEVELS]
        many: list[tuple[int, ...]] = [(own,) for own, size in sizes.items() if size > FEW_LEVELS]
        if "screened" in self.extras:
            numbers = most_telling(X, y, numbers, SCREENED_COLUMNS)
        self._learn_stand_ins(X, numbers, [own for (own,) in few if own not in texts], y.seed)
        crosses = _crosses(X, y, numbers, list(sizes)) if "crosses" in self.extras else []
        is_dense = self.encoding != "sparse" or not (many or texts or crosses)
        is_one_hot = self.encoding in ("scaled", "sparse")
        fills, scales = is_one_hot or self.encoding == "filled", is_one_hot and self.scale
        parts = self.parts_
        if len(numbers):
            parts.append(Numbers(numbers, fills, scales, "squashed" in self.extras))
        if is_one_hot and (sources := few + many + ([] if is_dense else crosses)):
            parts.append(OneHot(sources, sparse=not is_dense))
        elif sources := few + (many if self.encoding == "native" else []):
            parts.append(Codes(sources, native=self.encoding == "native"))
        if is_dense and (many or crosses):
            parts.append(TargetEncoding(many + crosses, scales))
        parts += [TextSummary(own, scales) if is_dense else Terms(own, TERM_STRESS) for own in texts]
        if len(numbers) and "bins" in self.extras:
            parts.append(Bins(numbers))
        if len(numbers) and "arithmetic" in self.extras:
            parts.append(Arithmetic(numbers, fills, scales))

    def _learn_stand_ins(self, X: Columns, numbers: Array, few_levels: list[int], seed: int) -> None:
        self.never_blank_ = np.setdiff1d(numbers, np.flatnonzero(np.isnan(X.values).any(axis=0)))
        self.few_levels_ = np.array(few_levels, dtype=int)
        self.levels_ = Levels(X, [(own,) for own in few_levels])
        generator = np.random.default_rng(seed)
        ordered = np.sort(X.values[generator.permutation(len(X))[:SAMPLE_ROWS]], axis=0)
        quantiles = ordered[((np.arange(STAND_INS) + 0.5) * len(ordered) / STAND_INS).astype(int)]
        self.stand_ins_ = generator.permuted(quantiles, axis=0)


def _joined(blocks: list[Any], rows: int) -> Any:
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr", dtype=np.float32)
    if len(blocks) == 1:
        return np.ascontiguousarray(blocks[0], np.float32)
    return np.ascontiguousarray(np.hstack([np.empty((rows, 0)), *blocks], dtype=np.float32))


def _level_counts(X: Columns, features: list[int]) -> dict[int, int]:
    return {feature: len(np.unique(X.values[:, feature])) for feature in features}


def _crosses(X: Columns, y: Targets, numbers: Array, categories: list[int]) -> list[tuple[int, ...]]:
    """Pairs of the most telling columns whose values recur, and numbers that may be codes."""
    recurring = {own: size for own, size in _level_counts(X, numbers.tolist()).items() if size <= len(X) / 5}
    candidates = categories + list(recurring)
    if not candidates:
        return []
    levels = Levels(X, [(own,) for own in candidates])
    strength = signal_to_noise(levels, levels.find(X), y.outputs(most=10)[0])
    ranked = [candidates[own] for own in np.argsort(-strength, kind="stable")]
    codes = [own for own in ranked if recurring.get(own, 0) > FEW_LEVELS]
    # Each class has its own column for each pair.
    most = MOST_CROSSED if len(y.classes) <= 2 else MOST_CROSSED // 2
    crossed = sorted([own for own in ranked if own not in codes][:most])
    return [*((own,) for own in codes[:MOST_RECURRING_NUMBERS]), *combinations(crossed, 2)]
