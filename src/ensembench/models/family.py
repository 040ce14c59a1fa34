"""The contract between the fitting code and one library's estimators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.models.rows import Rows
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Sigmoid, StoppingCurve


@dataclass(frozen=True)
class Lesson:
    """Encoded rows, and how to learn from them."""

    recipe: Recipe
    rows: Rows
    held: Rows | None
    """Rows to stop or calibrate on."""
    categories: list[int]
    seed: int
    threads: int
    records_train: bool
    sigmoids: Sequence[Sigmoid] = ()
    """Out of fold, the inner folds' calibrations, in place of held rows."""


@dataclass(frozen=True)
class Family:
    fit: Callable[[Any, Lesson], tuple[Any, StoppingCurve | None]]
    """Returns the fitted estimator, cut back to its best round where there is a curve."""
    size: Callable[[Any], int] | None = None
    """How many trees or rounds a fitted estimator holds."""
    first: Callable[[Any, int], Any] | None = None
    """A view of the first few trees or rounds, equal to a fit of only those."""
    rounds: str | None = None
    """The parameter that counts the rounds of a learner that stops early."""
    calibrates: bool = False
    standardises_target: bool = False


def family_of(recipe: Recipe) -> Family:
    return import_module(f"ensembench.models.families.{recipe.family}").FAMILY


def stopping_curve(
    measure: str,
    held_out: Sequence[float] | Array,
    train: Sequence[float] | Array | None,
    is_maximised: bool = False,
) -> StoppingCurve:
    sign, loss = (-1, f"negated {measure}") if is_maximised else (1, measure)
    losses = sign * np.asarray(held_out, dtype=float)
    best = int(np.argmin(np.nan_to_num(losses, nan=np.inf))) + 1
    return StoppingCurve(
        loss.replace("_", " "), losses, None if train is None else sign * np.asarray(train, float), best
    )


def has_stalled(losses: Sequence[float], patience: int | None) -> bool:
    return patience is not None and len(losses) - 1 - int(np.argmin(losses)) >= patience
