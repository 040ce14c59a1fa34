"""A user's scikit-learn scorer, applied to stored predictions."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, cast

import numpy as np

from ensembench.config.metrics import Metric, Needs
from ensembench.errors import SettingError
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction

MADE_UP_ROWS = 12
FEW_CLASSES = 5


def call(metric: Metric, truth: Array, prediction: Prediction, weights: Array | None) -> float:
    classes = len(metric.classes)
    if 0 < classes <= FEW_CLASSES and weights is None and needs(metric) == "point":
        return _of_confusion(metric, tuple(np.bincount(truth * classes + prediction.point).tolist()))
    return _call_where_defined(metric, truth, prediction, weights)


@lru_cache(maxsize=100_000)
def _of_confusion(metric: Metric, counts: tuple[int, ...]) -> float:
    """A call takes milliseconds, and a small study meets the same few confusion matrices again and again."""
    truth, called = np.divmod(np.repeat(np.arange(len(counts)), counts), len(metric.classes))
    return _call_where_defined(metric, truth, Prediction(called), None)


def _call_where_defined(metric: Metric, truth: Array, prediction: Prediction, weights: Array | None) -> float:
    try:
        return _call(metric, truth, prediction, weights, set())
    except ValueError:  # How scikit-learn's metrics say that they are not defined on these rows.
        return np.nan


def check(metric: Metric, weighted: bool = False) -> Needs:
    """Try the scorer on a few made-up rows, and say what it asked the model for."""
    classes, asked = len(metric.classes), set[Needs]()
    truth: Array
    if classes:
        truth = np.arange(max(MADE_UP_ROWS, classes)) % classes
        prediction = Prediction(truth, (np.eye(classes)[truth] + 1) / (classes + 1), True)
    else:
        truth = np.arange(1.0, MADE_UP_ROWS)
        prediction = Prediction(truth + 0.5)
    try:
        _call(metric, truth, prediction, np.ones(len(truth)) if weighted else None, asked)
    except SettingError:
        raise
    except Exception as error:
        raise SettingError("metric", f"{metric.name} fails: {type(error).__name__}: {error}") from error
    return "probabilities" if "probabilities" in asked else "scores" if "scores" in asked else "point"


needs = cache(check)


def _load(path: str) -> Callable[..., float]:
    scorer: Callable[..., float] = pkgutil.resolve_name(path)
    required = [
        own
        for own in inspect.signature(scorer).parameters.values()
        if own.default is own.empty and own.kind in (own.POSITIONAL_ONLY, own.POSITIONAL_OR_KEYWORD)
    ]
    if len(required) == 2:
        raise SettingError(
            "metric",
            f"{path} compares two arrays, and does not say whether higher is better. In a module of your own "
            f"write `scorer = sklearn.metrics.make_scorer({path}, greater_is_better=...)`, and name that.",
        )
    return scorer


def _call(
    metric: Metric, truth: Array, prediction: Prediction, weights: Array | None, asked: set[Needs]
) -> float:
    labels = _labels(metric)
    options = {} if weights is None else {"sample_weight": weights}
    model = _stand_in()(prediction, labels, asked)
    rows = np.arange(len(truth))[:, None]
    return float(_load(metric.name)(model, rows, labels[truth] if len(labels) else truth, **options))


@cache
def _labels(metric: Metric) -> Array:
    # Imported here because it loads the libraries that read tables.
    from ensembench.data.schema import ValueType, typed_labels

    return typed_labels(metric.classes, cast(ValueType | None, metric.label_type))


@cache
def _stand_in() -> Any:
    # Defined here so that scoring by a built-in metric does not import scikit-learn.
    from sklearn.base import BaseEstimator

    class StoredModel(BaseEstimator):
        """Answers with stored predictions. Its one feature is the row's position among them."""

        def __init__(self, prediction: Prediction, labels: Array, asked: set[Needs]) -> None:
            self.prediction, self.labels, self.asked = prediction, labels, asked
            self.classes_ = np.sort(labels)

        def __sklearn_tags__(self) -> Any:
            tags = super().__sklearn_tags__()
            tags.estimator_type = "classifier" if len(self.labels) else "regressor"
            return tags

        def predict(self, rows: Array) -> Array:
            point = self.prediction.point[rows[:, 0]]
            return self.labels[point] if len(self.labels) else point

        def predict_proba(self, rows: Array) -> Array:
            self.asked.add("probabilities")
            return self._scores(rows)

        def decision_function(self, rows: Array) -> Array:
            self.asked.add("scores")
            scores = self._scores(rows)
            return scores[:, 1] - scores[:, 0] if len(self.labels) == 2 else scores

        def _scores(self, rows: Array) -> Array:
            return np.asarray(self.prediction.scores)[rows[:, 0]][:, np.argsort(self.labels)]

    return StoredModel
