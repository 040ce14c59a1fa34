"""What planning knows of a table."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ensembench.config.base import Task

SCREENED_COLUMNS = 300


@dataclass(frozen=True)
class Shape:
    task: Task
    rows: int
    """The rows that a model learns from."""
    columns: int
    encoded_columns: int
    """Columns once categories are one-hot."""
    classes: int
    numbers: int = 0
    categories: int = 0
    texts: int = 0
    is_skewed: bool = False
    """Whether the target is never negative, and has a long tail or many zeros."""

    @property
    def outputs(self) -> int:
        """Trees in one round of gradient boosting."""
        return self.classes if self.classes > 2 else 1

    def with_features(self, extras: Collection[str]) -> "Shape":
        """About what a model sees that adds these features."""
        dropped = max(0, self.numbers - SCREENED_COLUMNS) * ("screened" in extras)
        added = (
            min(32, 3 * self.numbers) * ("arithmetic" in extras)
            + min(200, 12 * self.numbers) * ("bins" in extras)
            + min(60, 3 * self.columns * self.outputs) * ("crosses" in extras)
        ) - dropped
        return replace(self, columns=self.columns + added, encoded_columns=self.encoded_columns + added)
