"""Predictions as the user spells them."""

import contextlib

import numpy as np
import pandas as pd

from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


def typed_labels(classes: tuple[str, ...]) -> Array:
    """Booleans or numbers where those are written back as the same text, and otherwise the text."""
    if set(classes) <= {"True", "False"}:
        return np.array(classes) == "True"
    for number in (int, float):
        with contextlib.suppress(ValueError):
            if all(str(number(label)) == label for label in classes):
                return np.array([number(label) for label in classes])
    return np.array(classes, dtype=object)


def spell(points: Array, classes: tuple[str, ...]) -> Array:
    return typed_labels(classes)[points] if classes else points


def prediction_frame(prediction: Prediction, classes: tuple[str, ...]) -> pd.DataFrame:
    columns = {"prediction": spell(prediction.point, classes)}
    if prediction.probabilistic and prediction.scores is not None:
        columns |= {
            f"probability_{label}": own for label, own in zip(classes, prediction.scores.T, strict=True)
        }
    return pd.DataFrame(columns)
