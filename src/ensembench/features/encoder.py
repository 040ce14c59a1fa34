"""Turning a table's values into what one model needs. All of it is learnt from training rows."""

from dataclasses import dataclass

import numpy as np

from ensembench.config.kinds import Encoding
from ensembench.data.table import Columns
from ensembench.store.arrays import Array

MAX_CODES = 250
MAX_ONE_HOT = 64
MEDIAN_ROWS = 2000
SHARED_SCALE_COLUMNS = 16
LARGEST_VALUE = 1e30
"""A new row can lie any distance from the training rows, and float32 learners refuse infinity."""


@dataclass(frozen=True)
class Encoder:
    """Gives float32 columns: the numbers, then flags for blanks, then the categories."""

    encoding: Encoding
    numeric: Array
    centre: Array
    spread: Array
    fill: Array | None
    flagged: Array
    """Positions among `numeric` of the columns that get a flag for blanks."""
    codes: dict[int, Array]
    """By categorical column: each level's code, commonest first, with -1 for one that is unseen or rare.
    The last entry is for a blank."""

    def transform(self, columns: Columns) -> Array:
        values = columns.values
        numbers = values if len(self.numeric) == values.shape[1] else values[:, self.numeric]
        if self.centre.any() or (self.spread != 1).any():
            numbers = numbers - self.centre.astype(numbers.dtype)
            numbers /= self.spread.astype(numbers.dtype)
        numbers = np.clip(numbers, -LARGEST_VALUE, LARGEST_VALUE).astype(np.float32, copy=False)
        blocks = [numbers]
        if self.fill is not None and (blank := np.isnan(numbers)).any():
            np.copyto(numbers, self.fill, where=blank, casting="same_kind")
        if len(self.flagged):
            blocks.append(np.isnan(values[:, self.numeric[self.flagged]]))
        for column, codes in self.codes.items():
            coded = codes[np.nan_to_num(values[:, column], nan=-1).astype(int)][:, None]
            if self.encoding == "scaled":
                blocks.append(coded == np.arange(codes.max() + 1))
            else:
                blocks.append(np.where(coded < 0, np.nan, coded) if self.encoding == "native" else coded)
        return np.ascontiguousarray(numbers if len(blocks) == 1 else np.hstack(blocks, dtype=np.float32))

    def origins(self) -> Array:
        """For each encoded column, the feature that it comes from."""
        widths = [codes.max() + 1 if self.encoding == "scaled" else 1 for codes in self.codes.values()]
        categories = np.repeat(np.array(list(self.codes), dtype=int), widths)
        return np.concatenate([self.numeric, self.numeric[self.flagged], categories])

    def native_categories(self) -> list[int]:
        """The encoded columns that the learner should treat as categories."""
        first = len(self.numeric)
        return list(range(first, first + len(self.codes))) if self.encoding == "native" else []


def learn_encoder(values: Array, levels: tuple[int, ...], encoding: Encoding, scale: bool) -> Encoder:
    """`levels` holds each feature's count of categories, or 0 for a number."""
    numeric = np.flatnonzero(np.array(levels) == 0)
    numbers = values if len(numeric) == values.shape[1] else values[:, numeric]
    low = np.nan_to_num(np.fmin.reduce(numbers, axis=0)).astype(float)
    high = np.nan_to_num(np.fmax.reduce(numbers, axis=0)).astype(float)
    centre, spread = (
        _standardised(numbers, low, high) if encoding == "scaled" and scale else _within_float32(low, high)
    )
    fill, flagged = None, np.array([], dtype=int)
    if encoding in ("filled", "scaled"):
        fill, flagged = (
            (_medians(numbers, low) - centre) / spread,
            np.flatnonzero(np.isnan(numbers).any(axis=0)),
        )
    codes = {
        column: _codes_by_frequency(values[:, column], count, encoding)
        for column, count in enumerate(levels)
        if count
    }
    return Encoder(encoding, numeric, centre, spread, fill, flagged, codes)


def _medians(numbers: Array, low: Array) -> Array:
    """From evenly spread rows. A column that is blank in all of those takes its lowest value."""
    ordered = np.sort(numbers[:: 1 + len(numbers) // MEDIAN_ROWS], axis=0)
    middle = ordered[np.count_nonzero(~np.isnan(ordered), axis=0) // 2, np.arange(len(low))]
    return np.where(np.isnan(middle), low, middle)


def _within_float32(low: Array, high: Array) -> tuple[Array, Array]:
    """Leave ordinary columns alone. Move those whose differences float32 or a tree's tolerance would lose."""
    width, size = high - low, np.maximum(np.abs(low), np.abs(high))
    extreme = (size > 1e15) | ((width > 0) & ((width < 1e-2) | (width < 1e-3 * size)))
    return np.where(extreme, low, 0.0), np.where(extreme & (width > 0), width, 1.0)


def _standardised(numbers: Array, low: Array, high: Array) -> tuple[Array, Array]:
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
    if _share_one_scale(low, high):
        overall = np.sqrt(np.mean(spread**2) + centre.var())
        return np.full_like(centre, centre.mean()), np.full_like(centre, overall)
    return centre, np.where(spread > 0, spread, 1.0)


def _share_one_scale(low: Array, high: Array) -> bool:
    """Whether most columns span exactly the whole table's range, as pixels do."""
    if len(low) < SHARED_SCALE_COLUMNS or low.min() == high.max():
        return False
    return bool(np.mean((low == low.min()) & (high == high.max())) >= 0.5)


def _codes_by_frequency(column: Array, levels: int, encoding: Encoding) -> Array:
    counts = np.bincount(np.nan_to_num(column, nan=levels).astype(int), minlength=levels + 1)
    if encoding == "native":
        counts[-1] = 0
    limit = {"scaled": MAX_ONE_HOT, "native": MAX_CODES}.get(encoding, len(counts))
    commonest = np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))]
    codes = np.full(levels + 1, -1)
    codes[commonest] = np.arange(len(commonest))
    return codes
