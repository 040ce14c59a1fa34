"""What planning knows of a table."""

from dataclasses import dataclass

from ensembench.config.base import Task


@dataclass(frozen=True)
class Shape:
    task: Task
    rows: int
    """The rows that a model learns from."""
    columns: int
    encoded_columns: int
    """Columns once categories are one-hot."""
    classes: int

    @property
    def outputs(self) -> int:
        """Trees in one round of gradient boosting."""
        return self.classes if self.classes > 2 else 1
