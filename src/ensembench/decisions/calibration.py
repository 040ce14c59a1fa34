"""Learning a calibration, and judging whether it helps."""

import numpy as np
from scipy.optimize import minimize

from ensembench.config.metrics import SMALLEST_PROBABILITY
from ensembench.decisions.decision import Calibration
from ensembench.decisions.held_out import HeldOut
from ensembench.store.arrays import Array

FEWEST_ROWS = 20
MOST_VALUES = 40_000
"""A few numbers are known well enough from this many probabilities."""
FEWEST_SAMPLED_ROWS = 1000
ROWS_PER_BIAS = 20
PRICE = 2.0
"""The log-likelihood that each fitted number must gain. Chance alone gains 0.5, and Akaike asks for 1."""
DOUBT = 0.5
"""Rows' worth of doubt spread over the labels, which keeps the slope finite when none is wrong."""


def learn_calibration(held: HeldOut, probabilities: Array) -> Calibration | None:
    """The simplest of no calibration, a temperature, and a temperature with biases that the rows support."""
    if (step := len(held) // max(MOST_VALUES // held.classes, FEWEST_SAMPLED_ROWS)) > 1:
        held, probabilities = held.take(np.arange(0, len(held), step)), probabilities[::step]
    rows = held.effective_size()
    if rows < FEWEST_ROWS:
        return None
    given = probabilities[np.arange(len(held)), held.target].astype(float)
    raw_loss = np.average(-np.log(np.maximum(given, SMALLEST_PROBABILITY)), weights=held.weights)
    tempered, loss = _fit(held, probabilities, Calibration(1.0, 0.1 / rows))
    gains = {None: 0.0, tempered: rows * (raw_loss - loss) - 2 * PRICE}
    counts = np.bincount(held.target, held.weights, held.classes)
    if rows >= ROWS_PER_BIAS * held.classes and counts.all():
        start = Calibration(tempered.slope, tempered.smoothing, (0.0,) * held.classes)
        biased, biased_loss = _fit(held, probabilities, start)
        # A group's rows share their mix of classes, so only whole groups are evidence of a bias.
        gain = held.effective_size(by_group=True) * (loss - biased_loss) - PRICE * held.classes
        gains[biased] = gains[tempered] + gain
    return max(gains, key=gains.__getitem__)


def _fit(held: HeldOut, probabilities: Array, start: Calibration) -> tuple[Calibration, float]:
    """The calibration of `start`'s form with the least log loss, and that loss."""
    # Classes by rows, since NumPy sums a short last axis slowly.
    given = np.ascontiguousarray(probabilities.T, dtype=float)
    truth = (np.arange(held.classes)[:, None] == held.target) * held.weights
    rows = held.effective_size()
    softened = truth + held.weights * DOUBT / rows / held.classes
    totals = softened.sum(axis=0)

    def logs_of(numbers: Array) -> tuple[Array, Array]:
        scaled = np.exp(numbers[0]) * np.log(given + np.exp(numbers[1]))
        logits = scaled + numbers[2:, None] if start.biases else scaled
        logits = logits - logits.max(axis=0)
        return scaled, logits - np.log(np.exp(logits).sum(axis=0))

    def loss_and_gradient(numbers: Array) -> tuple[float, Array]:
        scaled, logs = logs_of(numbers)
        errors = np.exp(logs) * totals - softened
        by_smoothing = np.exp(numbers[0] + numbers[1]) * (errors / (given + np.exp(numbers[1]))).sum()
        gradient = [np.vdot(errors, scaled), by_smoothing, *(errors.sum(axis=1) if start.biases else ())]
        return -np.vdot(softened, logs) / len(held), np.array(gradient) / len(held)

    bounds = [(-3, 7), (np.log(0.01 / rows), 0), *[(-20, 20)] * len(start.biases)]
    first = [np.log(start.slope), np.log(start.smoothing), *start.biases]
    best = minimize(loss_and_gradient, first, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x
    slope, smoothing = np.exp(best[:2]).tolist()
    return Calibration(slope, smoothing, tuple(best[2:].tolist())), -np.vdot(truth, logs_of(best)[1]) / len(
        held
    )
