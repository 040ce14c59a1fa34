"""The AdaBoost classifiers that scikit-learn lacks."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ensembench.models.sklearn_private import Interval, StrOptions, checked_weights, parameter_fault
from ensembench.models.weighting import fit_weighted
from ensembench.store.arrays import Array

EPSILON = float(np.finfo(float).eps)


class AdaBoost(ClassifierMixin, BaseEstimator):
    """SAMME and SAMME.R (Zhu, Zou, Rosset and Hastie, 2009), and a plain rule, over any classifier.

    The plain rule multiplies a misclassified row's weight by 1 + `learning_rate`, and gives every
    round one vote. Weights are kept at a mean of 1, so that a base's penalty, such as an SVM's C, means
    what it does alone. A base that takes no weights, or any with `resample`, learns from drawn rows.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "algorithm": [StrOptions({"SAMME", "SAMME.R", "plain"})],
        "resample": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "SAMME",
        resample: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.algorithm = algorithm
        self.resample = resample
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if fault := parameter_fault(self, self.get_params(deep=False), "AdaBoost"):
            raise ValueError(fault)
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, target = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("AdaBoost needs at least two classes, and these rows hold 1 class.")
        weights = checked_weights(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        base = DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator
        if self.algorithm == "SAMME.R" and not hasattr(base, "predict_proba"):
            raise ValueError("SAMME.R needs a base that gives probabilities. Use SAMME with this one.")
        generator = check_random_state(self.random_state)
        self.estimators_: list[Any] = []
        says: list[float] = []
        for _ in range(self.n_estimators):
            weights = weights / weights.mean()
            seed = generator.randint(np.iinfo(np.int32).max)
            learner = clone(base)
            if "random_state" in learner.get_params():
                learner.set_params(random_state=seed)
            fit_weighted(learner, X, target, weights, seed, self.resample)
            say, growth = self._judge(learner, X, target, weights)
            if say <= 0 and says:
                break
            self.estimators_.append(learner)
            # A first round that is no better than chance is still all that there is to predict with.
            says.append(say if say > 0 else 1.0)
            if growth is None:
                break
            weights = weights * np.exp(growth - growth.max())
        self.estimator_weights_ = np.array(says)
        return self

    def row_weights(self, X: Array, y: Array, sample_weight: Array | None = None) -> Array:
        """Rounds by training rows: the weight, at a mean of 1, that each round learnt from."""
        weights = [np.ones(len(y)) if sample_weight is None else sample_weight]
        for learner in self.estimators_[:-1]:
            growth = self._judge(learner, X, y, weights[-1])[1]
            weights.append(weights[-1] if growth is None else weights[-1] * np.exp(growth - growth.max()))
        return np.array(weights) / np.mean(weights, axis=1, keepdims=True)

    def _judge(self, learner: Any, X: Array, target: Array, weights: Array) -> tuple[float, Array | None]:
        """A round's say in the vote, and the log of each row's growth in weight, or None to stop."""
        classes = len(self.classes_)
        votes = self._votes(learner, X)
        wrong = votes.argmax(axis=1) != target
        error = np.average(wrong, weights=weights)
        if error <= 0:
            return 1.0, None
        if self.algorithm == "SAMME.R":
            return 1.0, -self.learning_rate * votes[np.arange(len(target)), target] / (classes - 1)
        if self.algorithm == "plain":
            return 1.0, wrong * np.log1p(self.learning_rate)
        if error >= 1 - 1 / classes:
            return 0.0, None
        say = self.learning_rate * (np.log((1 - error) / error) + np.log(classes - 1))
        return say, say * wrong

    def _votes(self, learner: Any, X: Array) -> Array:
        """One round's vote for each class, summing to 0 in each row."""
        classes = len(self.classes_)
        if self.algorithm != "SAMME.R":
            return np.where(learner.predict(X)[:, None] == np.arange(classes), 1.0, -1 / (classes - 1))
        probabilities = np.zeros((len(X), classes))
        probabilities[:, learner.classes_] = learner.predict_proba(X)
        logs = np.log(np.maximum(probabilities, EPSILON))
        return (classes - 1) * (logs - logs.mean(axis=1, keepdims=True))

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        rounds = zip(self.estimators_, self.estimator_weights_, strict=True)
        total = sum(say * self._votes(learner, X) for learner, say in rounds)
        return softmax(total / self.estimator_weights_.sum() / (len(self.classes_) - 1), axis=1)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
