"""Predictions as the user spells them."""

import contextlib

import numpy as np

from ensembench.data.schema import ValueType
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


def typed_labels(classes: tuple[str, ...], declared: ValueType | None) -> Array:
    """In the source's type. A text file declares none, so there a label's spelling decides."""
    if declared == "text":
        return np.array(classes, dtype=object)
    if declared == "float":
        return np.array(classes, dtype=float)
    if set(classes) <= {"True", "False"}:
        return np.array(classes) == "True"
    for number in (int, float):
        with contextlib.suppress(ValueError):
            if all(str(number(label)) == label for label in classes):
                return np.array([number(label) for label in classes])
    return np.array(classes, dtype=object)


def probability_columns(prediction: Prediction, classes: tuple[str, ...]) -> dict[str, Array]:
    if not prediction.probabilistic or prediction.scores is None:
        return {}
    return {f"probability_{label}": own for label, own in zip(classes, prediction.scores.T, strict=True)}
