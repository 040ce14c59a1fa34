"""Features from numeric columns."""

import operator
from itertools import combinations, pairwise
from typing import Self

import numpy as np

from ensembench.data.table import Columns, Feature
from ensembench.features.base import Targets, Transformer, as_float32
from ensembench.store.arrays import Array

SAMPLE_ROWS = 2000
SHARED_SCALE_COLUMNS = 16
MOST_BINS = 16
MOST_BIN_COLUMNS = 200
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
MOST_OPERANDS = 16
MOST_ARITHMETIC = 32
GAIN_BINS = 16


class Numbers(Transformer):
    """The numbers in their order and then, with `fills`, a flag for each column that had blanks."""

    def __init__(
        self, features: Array, fills: bool = False, scales: bool = False, squashes: bool = False
    ) -> None:
        self.features = features
        self.fills = fills
        self.scales = scales
        self.squashes = squashes

    def fit(self, X: Columns, y: Targets) -> Self:
        numbers = self._own(X)
        low, high = _ends(numbers)
        is_shared = self.scales and _share_one_scale(low, high)
        blanks = np.isnan(numbers).sum(axis=0)
        self.median_ = _medians(numbers, low)
        self.unit_ = None
        if self.squashes and self.scales and not is_shared:
            distances = np.abs(numbers[:: 1 + len(numbers) // SAMPLE_ROWS] - self.median_)
            self.unit_ = 3 * _medians(
                np.where(distances > 0, distances, np.nan), np.where(high > low, high - low, 1)
            )
            numbers = self._squashed(numbers)
            low, high = _ends(numbers)
        self.centre_, self.spread_ = (
            _standardised(numbers, low, high, is_shared) if self.scales else _within_float32(low, high)
        )
        self.moves_ = bool(self.centre_.any() or (self.spread_ != 1).any())
        middle = ((self.median_ if self.unit_ is None else 0) - self.centre_) / self.spread_
        # A learner has no rule for a blank in a column that had none, and may refuse one that is all blank.
        has_both = (blanks > 0) & (blanks < len(numbers))
        self.fill_ = as_float32(middle if self.fills else np.where(has_both, np.nan, middle))
        self.flagged_ = self.features[has_both & self.fills]
        self.sources_ = [(feature,) for feature in [*self.features.tolist(), *self.flagged_.tolist()]]
        self.names_ = [X.features[feature].name for feature in self.features.tolist()]
        self.names_ += [f"{X.features[feature].name} is blank" for feature in self.flagged_]
        return self

    def transform(self, X: Columns) -> Array:
        numbers = self._own(X) if self.unit_ is None else self._squashed(self._own(X))
        if self.moves_:
            numbers = numbers - self.centre_.astype(numbers.dtype)
            numbers /= self.spread_.astype(numbers.dtype)
        numbers = as_float32(numbers)
        np.copyto(numbers, self.fill_, where=np.isnan(numbers))
        return np.hstack([numbers, np.isnan(X.values[:, self.flagged_])]) if len(self.flagged_) else numbers

    def _own(self, X: Columns) -> Array:
        return X.values if len(self.features) == X.values.shape[1] else X.values[:, self.features]

    def _squashed(self, numbers: Array) -> Array:
        """Nearly unchanged about the median, and logarithmic in the tails."""
        with np.errstate(over="ignore"):
            return np.arcsinh(as_float32((numbers - self.median_) / self.unit_))


class Bins(Transformer):
    """How far a number has come through each of its quantile bins (Gorishniy, Rubachev and Babenko, 2022)."""

    def __init__(self, features: Array) -> None:
        self.features = features

    def fit(self, X: Columns, y: Targets) -> Self:
        count = min(MOST_BINS, MOST_BIN_COLUMNS // len(self.features))
        bins = []
        for feature in self.features.tolist() if count > 2 else ():
            column = X.values[:, feature]
            known = column[~np.isnan(column)].astype(float)
            edges = np.unique(np.quantile(known, np.linspace(0, 1, count + 1))) if len(known) else known
            if len(edges) > 2:
                bins += [(feature, *ends) for ends in pairwise(edges)]
        features, self.low_, self.high_ = np.array(bins).reshape(-1, 3).T
        self.binned_ = features.astype(int)
        self.sources_ = [(feature,) for feature, _, _ in bins]
        self.names_ = [f"{X.features[own].name} from {low:g} to {high:g}" for own, low, high in bins]
        return self

    def transform(self, X: Columns) -> Array:
        shares = (X.values[:, self.binned_].clip(self.low_, self.high_) - self.low_) / (
            self.high_ - self.low_
        )
        return np.nan_to_num((shares - 0.5).astype(np.float32), copy=False)


class Arithmetic(Transformer):
    """The sums, differences, products and ratios of two numbers that add most to what each tells alone."""

    def __init__(self, features: Array, fills: bool = False, scales: bool = False) -> None:
        self.features = features
        self.fills = fills
        self.scales = scales

    def fit(self, X: Columns, y: Targets) -> Self:
        rows = np.arange(0, len(X), 1 + len(X) // (2 * SAMPLE_ROWS))
        values, left_over = X.values[rows], y.outputs(most=10)[0][rows].astype(np.float32)
        gains = {
            feature: np.square(_step_fit(values[:, feature], left_over)).sum()
            for feature in self.features.tolist()
            if len(np.unique(values[:, feature])) > 3
        }
        operands = sorted(sorted(gains, key=gains.__getitem__, reverse=True)[:MOST_OPERANDS])
        for feature in 4 * operands:
            left_over -= 0.5 * _step_fit(values[:, feature], left_over)
        candidates = [(pair, sign) for pair in combinations(operands, 2) for sign in OPERATIONS]
        candidates.sort(key=lambda own: -_gain(_apply(values, *own), left_over))
        self.operations_ = candidates[: min(MOST_ARITHMETIC, 3 * len(operands))]
        self.sources_ = [pair for pair, _ in self.operations_]
        self.names_ = [
            f" {sign} ".join(X.features[own].name for own in pair) for pair, sign in self.operations_
        ]
        self.numbers_ = None
        if self.fills and self.operations_:
            numbers = Numbers(np.arange(len(self.names_)), self.fills, self.scales, squashes=True)
            named = tuple(Feature(name, name) for name in self.names_)
            self.numbers_ = numbers.fit(Columns(self.transform(X), named), y)
        return self

    def transform(self, X: Columns) -> Array:
        results = np.empty((len(X), len(self.operations_)), np.float32)
        with np.errstate(all="ignore"):
            for column, ((left, right), sign) in enumerate(self.operations_):
                results[:, column] = OPERATIONS[sign](X.values[:, left], X.values[:, right])
        results = as_float32(results)
        if self.numbers_ is None:
            return results
        return self.numbers_.transform(Columns(results, ()))[:, : len(self.operations_)]


def most_telling(X: Columns, y: Targets, features: Array, count: int) -> Array:
    """The `count` numeric features that correlate most with the target, or with one of its classes."""
    if len(features) <= count:
        return features
    numbers = Numbers(features, fills=True, scales=True).fit_transform(X, y)[:, : len(features)]
    strength = np.abs(numbers.T @ y.outputs(most=50)[0].astype(np.float32)).max(axis=1)
    strength /= np.maximum(numbers.std(axis=0), 1e-6)
    return features[np.sort(np.argsort(-strength, kind="stable")[:count])]


def _apply(values: Array, pair: tuple[int, ...], sign: str) -> Array:
    with np.errstate(all="ignore"):
        return as_float32(OPERATIONS[sign](values[:, pair[0]], values[:, pair[1]]))


def _bin_sums(column: Array, outputs: Array) -> tuple[Array, Array, Array]:
    """The rows in the column's order, and the sum of `outputs` and the size of each quantile bin."""
    order = np.argsort(column)
    ordered = column[order]
    starts = np.unique(np.searchsorted(ordered, ordered[:: 1 + len(column) // GAIN_BINS]))
    return order, np.add.reduceat(outputs[order], starts), np.diff(starts, append=len(column))


def _gain(column: Array, outputs: Array) -> float:
    _, sums, sizes = _bin_sums(column, outputs)
    return float(np.square(sums).sum(axis=1) @ (1 / sizes))


def _step_fit(column: Array, outputs: Array) -> Array:
    order, sums, sizes = _bin_sums(column, outputs)
    fitted = np.empty_like(outputs)
    fitted[order] = np.repeat(sums / sizes[:, None], sizes, axis=0)
    return fitted


def _ends(numbers: Array) -> tuple[Array, Array]:
    low, high = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
    return np.nan_to_num(low).astype(float), np.nan_to_num(high).astype(float)


def _medians(numbers: Array, otherwise: Array) -> Array:
    """From evenly spread rows. `otherwise` serves for a column that is blank in all of those."""
    ordered = np.sort(numbers[:: 1 + len(numbers) // SAMPLE_ROWS], axis=0)
    middle = ordered[np.count_nonzero(~np.isnan(ordered), axis=0) // 2, np.arange(len(otherwise))]
    return np.where(np.isnan(middle), otherwise, middle)


def _within_float32(low: Array, high: Array) -> tuple[Array, Array]:
    """Leave ordinary columns alone. Move those whose differences float32 or a tree's tolerance would lose."""
    width, size = high - low, np.maximum(np.abs(low), np.abs(high))
    extreme = (size > 1e15) | ((width > 0) & ((width < 1e-2) | (width < 1e-3 * size)))
    return np.where(extreme, low, 0.0), np.where(extreme & (width > 0), width, 1.0)


def _standardised(numbers: Array, low: Array, high: Array, is_shared: bool) -> tuple[Array, Array]:
    # Working in units of each column's range keeps the squares of huge values finite.
    width = np.where(high > low, high - low, 1.0)
    totals, squares, counts = np.zeros((3, len(low)))
    for start in range(0, len(numbers), 2048):
        block = (numbers[start : start + 2048] - low) / width
        blank = np.isnan(block)
        block[blank] = 0
        totals += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
        counts += len(block) - blank.sum(axis=0)
    mean = totals / np.maximum(counts, 1)
    deviation = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - mean**2, 0))
    centre, spread = low + width * mean, width * deviation
    if is_shared:
        overall = np.sqrt(np.mean(spread**2) + centre.var())
        return np.full_like(centre, centre.mean()), np.full_like(centre, overall)
    return centre, np.where(spread > 0, spread, 1.0)


def _share_one_scale(low: Array, high: Array) -> bool:
    """Whether most columns span exactly the whole table's range, as pixels do."""
    if len(low) < SHARED_SCALE_COLUMNS or low.min() == high.max():
        return False
    return bool(np.mean((low == low.min()) & (high == high.max())) >= 0.5)
