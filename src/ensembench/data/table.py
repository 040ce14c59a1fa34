"""A prepared table: what every later step knows of the user's data."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

from ensembench.config.base import Task
from ensembench.store.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

RANDOM = "random"
"""The name of the column that `random_column` adds."""
ValueType = Literal["text", "bool", "int", "float"]
UNSEEN = -1
"""The code of a category that only new rows have."""


@dataclass(frozen=True)
class Feature:
    """One column of `Table.values`."""

    name: str
    column: str
    """The user's column that it comes from. A date gives several features."""
    levels: tuple[str, ...] | None = None
    """For a category, the spelling of each code. None for a number."""
    is_text: bool = False
    """Whether the levels are free text, to be read for their words. New rows bring levels of their own."""

    @property
    def kind(self) -> Literal["number", "date", "category", "text"]:
        """A date's first feature counts days since 1970. Its other features are numbers."""
        if self.levels is not None:
            return "text" if self.is_text else "category"
        return "date" if self.name == f"{self.column} (days since 1970)" else "number"

    def spell(self, value: float) -> str:
        """A value of this feature for people to read. Empty where it is missing or unseen."""
        if math.isnan(value):
            return ""
        if self.levels is not None:
            return "" if value == UNSEEN else self.levels[int(value)]
        if self.kind == "date":
            moment = datetime(1970, 1, 1) + timedelta(seconds=round(float(value) * 86_400))
            return str(moment).removesuffix(" 00:00:00")
        return f"{value:.10g}"


@dataclass(frozen=True)
class Columns:
    """Named, typed columns of some rows: what a model learns from and predicts."""

    values: Array
    """Rows by features. Categories and texts are codes into their levels, or UNSEEN. NaN is missing."""
    features: tuple[Feature, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Columns":
        return Columns(self.values[rows], self.features)

    def to_frame(self) -> "pd.DataFrame":
        """The user's own columns, typed as pandas would read them. A blank text is the empty string."""
        # Imported here because planning loads this module on every call.
        import numpy as np
        import pandas as pd

        frame: dict[str, object] = {}
        for feature, values in zip(self.features, self.values.T, strict=True):
            if feature.column in frame:  # A column's first feature holds all of it.
                continue
            if feature.levels is None:
                numbers = values.astype(np.float64)
                is_date = feature.kind == "date"
                frame[feature.column] = np.rint(numbers * 86_400_000).astype("M8[ms]") if is_date else numbers
                continue
            codes = np.nan_to_num(values, nan=UNSEEN).astype(np.int64)
            if set(feature.levels[:3]) <= {"False", "True"}:
                truths = np.array([*(level == "True" for level in feature.levels), np.nan], object)
                frame[feature.column] = pd.Series(truths[codes]).infer_objects()
            else:
                labels = np.array([*feature.levels, "" if feature.is_text else None], object)
                frame[feature.column] = pd.array(labels[codes], "str")
        return pd.DataFrame(frame)


@dataclass(frozen=True)
class Finding:
    """Something noticed in the data, and what was done about it."""

    column: str
    kind: str
    message: str
    serious: bool = False
    """Whether it can change what the reader concludes, and so is shown prominently."""


@dataclass(frozen=True)
class PublishedSplit:
    """A split that comes with the data, from a `fold` column or an OpenML task."""

    repeat: int
    fold: int
    train: Array
    test: Array


@dataclass(frozen=True)
class Table:
    values: Array
    """Rows by features: float32 where that is exact, else float64. Categories are codes; NaN is missing."""
    features: tuple[Feature, ...]
    target: Array
    """Positions in `classes` (int64), or float64 values."""
    target_name: str
    task: Task
    classes: tuple[str, ...] = ()
    """The labels in their original spelling."""
    weights: Array | None = None
    groups: Array | None = None
    """Codes from 0. Rows that share one stay together: the user's groups, joined with copies of a row."""
    times: Array | None = None
    """Numbers that order the rows in time."""
    fixed_test_rows: int = 0
    """How many rows, at the end, are a fixed test set."""
    repeats_training: Array | None = None
    """For each fixed test row, whether it is a copy of a training row. None when none is."""
    source_rows: Array | None = None
    """Each row's position among the records of its file, from 0."""
    findings: tuple[Finding, ...] = ()
    label_type: ValueType | None = None
    """The target's type, where the source declares one."""
    group_name: str | None = None
    """The user's `group` column. None where `groups` only hold copies of a row together."""
    time_name: str | None = None
    """The column that `times` come from, which the user named or the audit found."""
    identifier: str | None = None
    """An identifier column whose values recur, where no `group` is set."""
    identifier_codes: Array | None = None
    """Codes from 0 for that column's values, joined with `groups`."""
    published_splits: tuple[PublishedSplit, ...] = ()

    @property
    def columns(self) -> Columns:
        return Columns(self.values, self.features)

    @property
    def levels(self) -> tuple[int, ...]:
        """Each feature's count of categories, or 0 for a number."""
        return tuple(0 if own.levels is None else max(len(own.levels), 1) for own in self.features)

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]
