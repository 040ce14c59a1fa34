"""What planning must know of a table and its splits, small enough to read on every call."""

from dataclasses import dataclass

from ensembench.config.shape import Shape


@dataclass(frozen=True)
class Manifest:
    shape: Shape
    total_rows: int
    default_metric: str
    classes: tuple[str, ...]
    numeric_features: tuple[str, ...]
    """Each feature's name, or an empty one for a category."""
    table: str
    """A digest of the numbers alone, so that a table saved in another way refits nothing."""
    splits: tuple[str, ...]
    """A digest of each split's rows and seed."""
    validation_rows: int
    inner_folds: int
    findings: tuple[tuple[bool, str], ...]
    """Whether each is serious, and its message."""
    checksums: dict[str, str]
