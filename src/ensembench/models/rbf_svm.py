"""RBF support vector machines that give libsvm its kernel from BLAS, which is many times faster.

libsvm still solves every problem. A classifier solves each pair of classes on a working set, and adds
the rows that violate the margin until none does, so the solution is that of the whole problem.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.svm import SVC, SVR
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ensembench.models.sklearn_private import checked_weights, one_against_rest
from ensembench.store.arrays import Array

FIRST_WORKING_SET = 600
NEAR_MARGIN = 1.1
LARGEST_GRAM = 11_000
"""Rows. libsvm reads the matrix as float64, so this is about 1 GB; past it, libsvm's own loop takes over."""
LARGEST_CACHE = 300_000_000
"""Kernel values kept between the rounds of one pair."""
MOST_DENSE_CLASSES = 60
"""A row supports only its own class's pairs. With few classes BLAS is quicker all the same."""
BLOCK_VALUES = 4_000_000
FLOATS = (np.float64, np.float32)


def rbf_kernel(left: Array, right: Array, gamma: float) -> Array:
    kernel = left @ right.T
    kernel -= np.einsum("ij,ij->i", left, left)[:, None] / 2
    kernel -= np.einsum("ij,ij->i", right, right) / 2
    kernel *= 2 * gamma
    # The floor keeps float32 clear of subnormal numbers, which are very slow.
    np.clip(kernel, -60, 0, out=kernel)
    return np.exp(kernel, out=kernel)


class _RbfMachine(BaseEstimator):
    gamma: float | str
    n_jobs: int | None = None
    support_vectors_: Array
    dual_coef_: Array
    intercept_: Array

    def _centred(self, X: Array, weights: Array) -> Array:
        """Distances lose fewer digits around the origin."""
        if not weights.any():
            raise ValueError("Sample weights must hold at least one that is not zero.")
        self.centre_ = X.mean(axis=0, dtype=np.float64).astype(X.dtype)
        centred = X - self.centre_
        within_columns = np.einsum("ij,ij->i", centred, centred).sum(dtype=float) / X.size
        variance = within_columns + self.centre_.var(dtype=float)
        named = {"scale": 1 / (X.shape[1] * variance) if variance else 1.0, "auto": 1 / X.shape[1]}
        self.gamma_ = float(named[self.gamma] if isinstance(self.gamma, str) else self.gamma)
        return centred

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=FLOATS)
        step = max(256, BLOCK_VALUES // max(len(self.support_vectors_), 1))

        def block(start: int) -> Array:
            kernel = rbf_kernel(X[start : start + step] - self.centre_, self.support_vectors_, self.gamma_)
            return kernel @ self.dual_coef_

        with ThreadPoolExecutor(self.n_jobs or 1) as pool:
            return np.concatenate(list(pool.map(block, range(0, len(X), step)))) + self.intercept_


class RbfSvr(RegressorMixin, _RbfMachine):
    """scikit-learn's `SVR(kernel="rbf")`."""

    def __init__(
        self, C: float = 1.0, gamma: float | str = "scale", epsilon: float = 0.1, tol: float = 1e-3
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=FLOATS, y_numeric=True)
        weights = checked_weights(sample_weight, X, dtype=np.float64)
        X, y, weights = (part[weights > 0] for part in (self._centred(X, weights), y, weights))
        solver = SVR(C=self.C, gamma=self.gamma_, epsilon=self.epsilon, tol=self.tol)
        if len(X) <= LARGEST_GRAM:
            solver.set_params(kernel="precomputed").fit(rbf_kernel(X, X, self.gamma_), y, weights)
        else:
            solver.fit(X, y, weights)
        self.support_vectors_ = X[solver.support_]
        self.dual_coef_, self.intercept_ = solver.dual_coef_[0].astype(X.dtype), solver.intercept_
        return self

    def predict(self, X: Any) -> Array:
        return self._outputs(X)


class RbfSvc(ClassifierMixin, _RbfMachine):
    """scikit-learn's `SVC(kernel="rbf")`. The result does not depend on `n_jobs`."""

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float = 1e-3,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(y)
        weights = checked_weights(sample_weight, X, dtype=np.float64) * compute_sample_weight(
            self.class_weight, y
        )
        X = self._centred(X, weights)
        self.classes_ = np.unique(y[weights > 0])
        if len(self.classes_) < 2:
            raise ValueError("An SVM needs at least two classes, and these rows hold 1 class.")
        members = [np.flatnonzero((y == label) & (weights > 0)) for label in self.classes_]

        def solve(pair: tuple[Array, Array]) -> tuple[Array, Array, float]:
            rows = np.concatenate(pair)
            signs = np.repeat([1, -1], [len(pair[0]), len(pair[1])])
            with config_context(assume_finite=True, skip_parameter_validation=True):
                support, coefficients, intercept = self._solve_pair(X[rows], signs, weights[rows])
            return rows[support], coefficients, intercept

        with ThreadPoolExecutor(self.n_jobs or 1) as pool:
            solutions = list(pool.map(solve, combinations(members, 2)))
        supports, coefficients, intercepts = zip(*solutions, strict=True)
        self.support_, positions = np.unique(np.concatenate(supports), return_inverse=True)
        self.support_vectors_, self.intercept_ = X[self.support_], np.array(intercepts)
        starts = np.cumsum([0, *map(len, supports)])
        by_pair = csc_array((np.concatenate(coefficients), positions, starts), dtype=X.dtype)
        self.dual_coef_ = by_pair if len(self.classes_) > MOST_DENSE_CLASSES else by_pair.toarray(order="C")
        return self

    def _solve_pair(self, X: Array, signs: Array, weights: Array) -> tuple[Array, Array, float]:
        """The support rows, their coefficients and the intercept."""
        solver = SVC(C=self.C, kernel="precomputed", tol=self.tol, random_state=0)
        working = np.ones(len(X), dtype=bool)
        if len(X) > 2 * FIRST_WORKING_SET:
            working[:] = False
            working[np.linspace(0, len(X) - 1, FIRST_WORKING_SET).astype(int)] = True
        cached = np.zeros(len(X), dtype=bool)
        blocks: list[tuple[Array, Array]] = []
        while working.sum() <= LARGEST_GRAM:
            rows = np.flatnonzero(working)
            part = X[rows]
            solver.fit(rbf_kernel(part, part, self.gamma_), signs[rows], weights[rows])
            support = rows[solver.support_]
            solution = support, solver.dual_coef_[0], float(solver.intercept_[0])
            if working.all():
                return solution
            fresh = support[~cached[support]]
            cached[fresh] = True
            if cached.sum() * len(X) > LARGEST_CACHE:
                break
            blocks.append((fresh, rbf_kernel(X[fresh], X, self.gamma_)))
            coefficients = np.zeros(len(X), X.dtype)
            coefficients[support] = solver.dual_coef_[0]
            margins = signs * (sum(coefficients[kept] @ kernel for kept, kernel in blocks) + solution[2])
            if not (margins[~working] < 1 - self.tol).any():
                return solution
            if len(blocks) <= 2:
                # Only early rounds drop rows. From then on the set grows, so the loop must end.
                working &= margins < NEAR_MARGIN
            near = np.flatnonzero(~working & (margins < NEAR_MARGIN))
            working[
                near[np.argsort(margins[near], kind="stable")[: max(FIRST_WORKING_SET, 2 * len(support))]]
            ] = True
        blocks.clear()
        solver.set_params(kernel="rbf", gamma=self.gamma_, cache_size=500).fit(X, signs, weights)
        return solver.support_, solver.dual_coef_[0], float(solver.intercept_[0])

    def decision_function(self, X: Any) -> Array:
        pairs = self._outputs(X)
        if len(self.classes_) == 2:
            return -pairs[:, 0]
        if self.decision_function_shape == "ovo":
            return pairs
        return one_against_rest(pairs < 0, -pairs, len(self.classes_))

    def predict(self, X: Any) -> Array:
        pairs = self._outputs(X)
        votes = one_against_rest(pairs <= 0, -pairs, len(self.classes_))
        return self.classes_[votes.round().argmax(axis=1)]  # Whole votes, so that a tie goes as in libsvm.
