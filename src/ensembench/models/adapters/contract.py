"""The contract between the fitting code and one library's estimators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ensembench.config.recipes import Recipe
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Sigmoid, StoppingCurve


class Encoded(NamedTuple):
    """Rows as an estimator's `fit` takes them."""

    X: Any
    y: Array
    weights: Array | None


@dataclass(frozen=True)
class FitInputs:
    recipe: Recipe
    train: Encoded
    held: Encoded | None
    """Rows to stop or calibrate on."""
    categories: list[int]
    """The columns to treat as categories."""
    seed: int
    threads: int
    records_train: bool
    """Whether a stopping curve includes the training rows' loss."""
    sigmoids: Sequence[Sigmoid] = ()
    """Earlier fits' calibrations, in place of held rows."""


@dataclass(frozen=True)
class Adapter:
    fit: Callable[[Any, FitInputs], tuple[Any, StoppingCurve | None]]
    """Returns the fitted estimator, cut back to its best round where there is a curve."""
    size: Callable[[Any], int] = lambda estimator: 0
    """How many trees or rounds a fitted estimator holds."""
    first: Callable[[Any, int], Any] = lambda estimator, count: estimator
    """A view of the first few trees or rounds."""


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


def has_stalled(losses: Sequence[float], recipe: Recipe) -> bool:
    """Whether none of the last `patience` rounds was better, by the recipe's `tol`, than those before."""
    patience = recipe.patience
    if patience is None or len(losses) <= patience:
        return False
    return not min(losses[-patience:]) < min(losses[:-patience]) - recipe.params.get("tol", 0)
