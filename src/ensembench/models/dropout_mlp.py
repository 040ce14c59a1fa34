"""A multi-layer perceptron with what scikit-learn's lacks and tables reward.

That is dropout, a smooth activation, decoupled weight decay and a learnt scale for each input, after
Holzmüller, Grinsztajn and Steinwart (2024). What predicts is a running average of the weights.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ensembench.models.sklearn_private import Interval, checked_weights
from ensembench.store.arrays import Array

FEWEST_STEPS = 24
"""On a small table an epoch goes over the rows several times."""
MOMENTUM, MEMORY = 0.9, 0.95
"""Adam's two decay rates."""
SCALE_RATE = 5
"""How much faster the inputs' scales learn."""
FEW_INPUTS = 20
RECENCY = 4
"""The running average counts step t in proportion to about t ** (RECENCY - 1)."""
STEPS_PER_AVERAGE = 4
GELU = 1.7
"""z * sigmoid(1.7 z) is within 0.03 of the Gaussian error linear unit."""
REACH = 1
"""How far past the training rows an input is believed, so that one wild cell gives no wild prediction."""
MASK_ROWS = 2048
PREDICTED_ROWS = 2048


class _Network(BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "hidden_layer_sizes": ["array-like"],
        "dropout": [Interval(Real, 0, 1, closed="left")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "weight_decay": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] = (128, 128),
        dropout: float = 0.15,
        learning_rate: float = 0.008,
        weight_decay: float = 0.1,
        max_iter: int = 100,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        for _ in self.epochs(X, y, sample_weight):
            pass
        return self

    def epochs(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Self]:
        """Fit, pausing after each epoch. `layers_` is then a new list, so a shallow copy keeps that epoch."""
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=not is_classifier(self))
        row_weights = checked_weights(sample_weight, X, dtype=np.float32)
        row_weights = (row_weights / row_weights.mean())[:, None]
        if is_classifier(self):
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
        self.range_ = X.min(axis=0) - REACH, X.max(axis=0) + REACH
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        sizes = [X.shape[1], *self.hidden_layer_sizes, len(self.classes_) if is_classifier(self) else 1]
        # All weights lie in one vector, so that a step of Adam is a few calls to NumPy.
        count = sizes[0] + sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        flat, gradient, momentum, squares, rates = np.zeros((5, count), np.float32)
        layers, gradients = _layers(flat, sizes), _layers(gradient, sizes)
        _initialise(layers, rng)
        if is_classifier(self):
            layers[-1][:] = np.log(np.bincount(y, row_weights[:, 0]) / len(y) + 1e-6)
        rates[:], decay, averaged = self.learning_rate, np.ones_like(flat), flat.copy()
        rates[: sizes[0]] *= SCALE_RATE
        # Adam moves every weight by about its rate, so a step would otherwise grow with the inputs' number.
        _layers(rates, sizes)[1] *= min(1, FEW_INPUTS / sizes[0])
        for own in [decay[: sizes[0]], *_layers(decay, sizes)[1::2]]:
            own -= self.learning_rate * self.weight_decay
        # Each step takes its dropout from a random place in one pool, which is quicker than drawing anew.
        masks = (rng.random((MASK_ROWS, max(sizes[1:])), np.float32) >= self.dropout) / np.float32(
            1 - self.dropout
        )
        batches, step = _batches(len(X), rng), 0
        for epoch in range(self.max_iter):
            for rows in next(batches):
                start = rng.integers(MASK_ROWS - len(rows) - len(sizes))
                _differentiate(
                    layers, gradients, X[rows], y[rows], row_weights[rows], masks[start:], is_classifier(self)
                )
                step += 1
                flat *= decay
                flat -= _adam_step(gradient, momentum, squares, rates, step)
                if step % STEPS_PER_AVERAGE == 0:
                    averaged += (flat - averaged) * (RECENCY / (RECENCY - 1 + step // STEPS_PER_AVERAGE))
            self.layers_, self.n_iter_ = _layers(averaged.copy(), sizes), epoch + 1
            yield self

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float32).clip(*self.range_)
        starts = range(0, len(X), PREDICTED_ROWS)
        return np.concatenate([_forward(self.layers_, X[at : at + PREDICTED_ROWS])[0][-1] for at in starts])


class DropoutMlpRegressor(RegressorMixin, _Network):
    """For standardised inputs and a standardised target."""

    def predict(self, X: Any) -> Array:
        return self._outputs(X)[:, 0]


class DropoutMlpClassifier(ClassifierMixin, _Network):
    """For standardised inputs."""

    def predict_proba(self, X: Any) -> Array:
        return softmax(self._outputs(X).astype(float), axis=1)

    def predict(self, X: Any) -> Array:
        likeliest = self._outputs(X).argmax(axis=1)
        return self.classes_[likeliest]


def _layers(flat: Array, sizes: list[int]) -> list[Array]:
    """Views of one vector: the inputs' scales, then each layer's matrix and its biases."""
    shapes = [(sizes[0],), *(shape for pair in pairwise(sizes) for shape in (pair, pair[1:]))]
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _initialise(layers: list[Array], rng: np.random.Generator) -> None:
    layers[0][:] = 1
    for matrix in layers[1::2]:
        matrix[:] = rng.uniform(-1, 1, matrix.shape) * math.sqrt(3 / len(matrix))
    for biases in layers[2:-1:2]:
        biases[:] = rng.uniform(-0.3, 0.3, biases.shape)
    layers[-2] *= 0.3


def _batches(rows: int, rng: np.random.Generator) -> Iterator[list[Array]]:
    """Each epoch's batches, which grow with the square root of the rows."""
    size = min(1000, round(2.5 * math.sqrt(rows)))
    steps = max(FEWEST_STEPS, rows // size)
    while True:
        order = np.concatenate([rng.permutation(rows) for _ in range(math.ceil(steps * size / rows))])
        yield np.split(order[: steps * size], steps)


def _adam_step(gradient: Array, momentum: Array, squares: Array, rates: Array, step: int) -> Array:
    """Updates the two running sums, and uses up `gradient`."""
    momentum *= MOMENTUM
    momentum += gradient
    squares *= MEMORY
    squares += np.square(gradient, out=gradient)
    change = np.sqrt(squares, out=gradient)
    change += 1e-7 / math.sqrt(1 - MEMORY)
    np.divide(momentum, change, out=change)
    change *= rates
    change *= (1 - MOMENTUM) / (1 - MOMENTUM**step) * math.sqrt((1 - MEMORY**step) / (1 - MEMORY))
    return change


def _forward(layers: list[Array], X: Array, masks: Array | None = None) -> tuple[list[Array], list[Array]]:
    """Each layer's input and then the output. With dropout's `masks`, also each activation's slope."""
    values, slopes = [X], list[Array]()
    matrices = [layers[0][:, None] * layers[1], *layers[3::2]]
    for matrix, biases in zip(matrices[:-1], layers[2:-2:2], strict=True):
        # In place, since a new array for each operation costs as much as the operation.
        sums = values[-1] @ matrix
        sums += biases
        gates = GELU / 2 * sums
        np.tanh(gates, out=gates)
        gates *= 0.5
        gates += 0.5
        if masks is not None:
            slope = 1 - gates
            gates *= masks[len(slopes) :][: len(X), : len(biases)]
        sums *= gates
        values.append(sums)
        if masks is not None:
            slope *= sums
            slope *= GELU
            slope += gates
            slopes.append(slope)
    return [*values, values[-1] @ matrices[-1] + layers[-1]], slopes


def _differentiate(
    layers: list[Array],
    gradients: list[Array],
    X: Array,
    y: Array,
    weights: Array,
    masks: Array,
    classifies: bool,
) -> None:
    """Write the gradient of the weighted mean log loss, or half squared error, into `gradients`."""
    (*inputs, errors), slopes = _forward(layers, X, masks)
    if classifies:
        errors = np.exp(errors - errors.max(axis=1, keepdims=True))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(len(y)), y] -= 1
    else:
        errors[:, 0] -= y
    errors *= weights / len(y)
    for depth in reversed(range(len(inputs))):
        np.matmul(inputs[depth].T, errors, out=gradients[1 + 2 * depth])
        errors.sum(axis=0, out=gradients[2 + 2 * depth])
        if depth:
            errors = errors @ layers[1 + 2 * depth].T
            errors *= slopes[depth - 1]
    # So far the first gradient is that of the first matrix times the scales.
    np.einsum("ij,ij->i", gradients[1], layers[1], out=gradients[0])
    gradients[1] *= layers[0][:, None]
