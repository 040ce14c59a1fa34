"""The rows of one split."""

from dataclasses import dataclass

from ensembench.store.arrays import Array


@dataclass(frozen=True)
class Fold:
    fit: Array
    held: Array


@dataclass(frozen=True)
class Split:
    """Sorted row positions."""

    seed: int
    """Seeds every model on this split. It depends only on the study's seed and the split's number."""
    train: Array
    """What a model's own fit may learn from. Out of fold, that is every non-test row."""
    validation: Array
    """What ensembles learn from; may be empty. Out of fold, the inner folds' held rows, one after another."""
    test: Array
    stopping: Fold
    """`train` divided for a learner that needs held rows of its own, to stop early or to calibrate."""
    inner: tuple[Fold, ...] = ()
    """The inner folds of `validation: out_of_fold`."""
    repeat: int = 0
    """Which round of folds, or which hold-out, it belongs to."""
