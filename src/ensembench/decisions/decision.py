"""A decision as it is applied: to stored predictions for their scores, and by the final model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

PREVALENCE = "prevalence"
"""The aim of flagging as many rows as are positive."""


def softmax(logits: Array) -> Array:
    """Along the last axis. SciPy's would be one more library for an exported model to need."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, with a bias for each class where that is needed too.

    With two classes and biases it is Platt scaling of the log-odds. It keeps the order of two classes' rows.
    """

    slope: float
    smoothing: float
    """Added to each probability first, since trees and neighbours give some of exactly 0."""
    biases: tuple[float, ...] = ()

    def apply(self, prediction: Prediction) -> Prediction:
        logits = self.slope * np.log(np.asarray(prediction.scores, dtype=float) + self.smoothing)
        if not self.biases:
            return replace(prediction, scores=softmax(logits))
        probabilities = softmax(logits + self.biases)
        return Prediction(probabilities.argmax(axis=1), probabilities, probabilistic=True)


@dataclass(frozen=True)
class Decision:
    """The default changes nothing."""

    calibration: Calibration | None = None
    threshold: float | None = None
    """Of two classes, `positive` is predicted where its calibrated score is above this."""
    positive: int = 1
    gains: tuple[tuple[float, ...], ...] = ()
    """Of several classes, the one with the highest expected gain is predicted. Actual by predicted."""
    from_costs: bool = False
    """Whether the threshold or the gains follow from the costs, and from no rows."""
    factor: float = 1.0
    shift: float = 0.0
    """A value is multiplied by `factor`, and this is added."""
    aim: str = ""
    """What the threshold, the gains or the shift were chosen for: a metric's title, or `PREVALENCE`."""
    floor: bool = False
    """Whether negative values become 0."""
    least_probability: float = 0.0
    """What a probability of exactly 0 becomes."""

    def apply(self, prediction: Prediction) -> Prediction:
        if self.floor or (self.factor, self.shift) != (1, 0):
            values = prediction.point * self.factor + self.shift
            return Prediction(np.maximum(values, 0) if self.floor else values)
        if self.calibration:
            prediction = self.calibration.apply(prediction)
        if self.least_probability and prediction.scores is not None:
            raised = np.where(prediction.scores > 0, prediction.scores, self.least_probability)
            prediction = replace(prediction, scores=raised / raised.sum(axis=1, keepdims=True))
        # A rule from the costs alone is in terms of probabilities, which other scores are not.
        if prediction.scores is None or (self.from_costs and not prediction.probabilistic):
            return prediction
        if self.threshold is not None:
            flagged = prediction.scores[:, self.positive] > np.float64(self.threshold)
            return replace(prediction, point=np.where(flagged, self.positive, 1 - self.positive))
        if self.gains:
            return replace(prediction, point=(prediction.scores @ np.array(self.gains)).argmax(axis=1))
        return prediction

    def describe(self, classes: Sequence[str]) -> tuple[str, ...]:
        """What it does, in sentences for a report or a model's card."""
        said, aim = [], self.aim
        if self.calibration:
            said.append("Its probabilities are calibrated on rows that it was not fitted on.")
        if self.threshold is not None:
            why = "flags about as many rows as have it" if aim == PREVALENCE else f"was chosen for {aim}"
            said.append(
                f"It predicts “{classes[self.positive]}” where that class's score is above "
                f"{self.threshold:.3g}, a threshold that {why}."
            )
        elif self.gains:
            said.append(f"It predicts the class that is best for {aim}, which need not be the likeliest.")
        elif len(classes) == 2:
            said.append("It predicts the likelier class, which is a threshold of 0.5.")
        elif aim:
            moved = f"moved by {self.shift:+.3g}" if self.shift else f"multiplied by {self.factor:.3g}"
            said.append(f"Its values are {moved}, which is better for {aim}.")
        if self.floor:
            said.append("It predicts nothing below 0, since the target is never negative.")
        return tuple(said)
