import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax
from sklearn.datasets import load_digits, load_wine, make_classification, make_friedman1, make_moons
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensembench.models import dropout_mlp, rbf_svm
from ensembench.models.adaboost import AdaBoost
from ensembench.models.dropout_mlp import DropoutMlpClassifier, DropoutMlpRegressor
from ensembench.models.rbf_svm import RbfSvc, RbfSvr

# scikit-learn expects its own SVC, SVR and AdaBoostClassifier to fail this check too.
WEIGHTS_ARE_NOT_REPEATS = {"check_sample_weight_equivalence_on_dense_data": "as in scikit-learn's own"}
OWN = [AdaBoost(n_estimators=5, algorithm=rule) for rule in ("SAMME", "SAMME.R", "plain")] + [
    RbfSvc(),
    RbfSvr(),
    DropoutMlpClassifier((16,), max_iter=2, learning_rate=0.03),
    DropoutMlpRegressor((16,), max_iter=2, learning_rate=0.03),
]


@parametrize_with_checks(OWN, expected_failed_checks=lambda _: WEIGHTS_ARE_NOT_REPEATS)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_samme_matches_scikit_learn():
    X, y = load_wine(return_X_y=True)
    settings = {"n_estimators": 30, "learning_rate": 0.5, "random_state": 0}
    ours, theirs = AdaBoost(**settings).fit(X, y), AdaBoostClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_the_plain_rule_matches_a_loop_written_out():
    X, y = make_moons(200, noise=0.4, random_state=0)
    boosted = AdaBoost(SVC(C=0.05), n_estimators=4, learning_rate=0.5, algorithm="plain").fit(X, y)
    weights = np.ones(200)
    for learner in boosted.estimators_:
        expected = SVC(C=0.05).fit(X, y, sample_weight=weights / weights.mean())
        np.testing.assert_allclose(learner.decision_function(X), expected.decision_function(X), atol=1e-2)
        weights[expected.predict(X) != y] *= 1.5
    assert len(boosted.estimators_) == 4


@pytest.mark.parametrize("base", [DecisionTreeClassifier(max_depth=1), KNeighborsClassifier(150)])
def test_boosting_by_resampling_beats_its_base(base):
    X, y = make_moons(900, noise=0.2, random_state=0)
    boosted = AdaBoost(base, n_estimators=30, resample=True, random_state=0).fit(X[:300], y[:300])
    assert boosted.score(X[300:], y[300:]) > base.fit(X[:300], y[:300]).score(X[300:], y[300:]) + 0.04


def one_hot(rows):
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=(rows, 8))
    return np.eye(5)[codes].reshape(rows, -1), (codes[:, 0] + codes[:, 1] + rng.integers(2, size=rows)) % 3


TABLES = {
    "digits": lambda: load_digits(return_X_y=True),
    "small": lambda: make_moons(90, noise=0.3, random_state=0),
    "working_set": lambda: make_classification(4500, 12, n_informative=6, flip_y=0.03, random_state=0),
    "one_hot": lambda: one_hot(3000),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_fast_svm_matches_libsvm(name, weighted):
    X, y = TABLES[name]()
    X, cut = X.astype(np.float32), len(y) * 4 // 5
    weights = np.random.default_rng(0).uniform(0.2, 3, cut) if weighted else None
    settings = {"C": 2, "decision_function_shape": "ovo", "class_weight": "balanced" if weighted else None}
    ours, theirs = (kind(**settings).fit(X[:cut], y[:cut], weights) for kind in (RbfSvc, SVC))
    np.testing.assert_allclose(ours.decision_function(X[cut:]), theirs.decision_function(X[cut:]), atol=0.01)
    assert np.mean(ours.predict(X[cut:]) == theirs.predict(X[cut:])) > 0.99


def test_the_fast_svm_matches_libsvm_with_the_sparse_coefficients_of_many_classes(monkeypatch):
    monkeypatch.setattr(rbf_svm, "MOST_DENSE_CLASSES", 3)
    X, y = make_classification(300, 8, n_informative=6, n_classes=6, random_state=0)
    ours, theirs = (kind(decision_function_shape="ovo").fit(X, y) for kind in (RbfSvc, SVC))
    assert ours.dual_coef_.nnz == np.count_nonzero(theirs.dual_coef_)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.01)


@pytest.mark.parametrize("largest", [100, 10_000])
def test_the_fast_svms_match_libsvm_on_both_sides_of_the_memory_limit(monkeypatch, largest):
    monkeypatch.setattr(rbf_svm, "LARGEST_GRAM", largest)
    X, y = make_friedman1(400, random_state=0)
    np.testing.assert_allclose(RbfSvr().fit(X, y).predict(X), SVR().fit(X, y).predict(X), atol=0.01)
    np.testing.assert_allclose(
        RbfSvc().fit(X, y > 14).decision_function(X), SVC().fit(X, y > 14).decision_function(X), atol=0.01
    )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_svm_probabilities_are_as_good_as_cross_validated_calibration(lab, classes, kernel):
    from sklearn.calibration import CalibratedClassifierCV

    X, y = make_classification(1000, 8, n_informative=5, n_classes=classes, random_state=0)
    table = lab.table(X, y)
    split = lab.thirds(table)
    ours = lab.fit(table, split, "svm", scale=False, params={"kernel": kernel}).predictions["test"].scores
    theirs = CalibratedClassifierCV(SVC(kernel=kernel), ensemble=False).fit(X[split.train], y[split.train])
    assert log_loss(y[split.test], ours) < log_loss(y[split.test], theirs.predict_proba(X[split.test])) + 0.03


@pytest.mark.parametrize("classifies", [False, True])
def test_the_networks_gradient_matches_finite_differences(classifies):
    rng, sizes = np.random.default_rng(0), [3, 4, 5, 3 if classifies else 1]
    X, weights, masks = rng.normal(size=(6, 3)), rng.random((6, 1)), 2.0 * rng.integers(2, size=(9, 5))
    y = rng.integers(3, size=6)
    flat, gradient = rng.normal(size=(2, 44 + 6 * sizes[-1]))

    def loss(flat):
        output = dropout_mlp._forward(dropout_mlp._layers(flat, sizes), X, masks)[0][-1]
        losses = -log_softmax(output, axis=1)[range(6), y] if classifies else (output[:, 0] - y) ** 2 / 2
        return np.mean(weights[:, 0] * losses)

    layers, gradients = (dropout_mlp._layers(own, sizes) for own in (flat, gradient))
    dropout_mlp._differentiate(layers, gradients, X, y, weights, masks, classifies)
    np.testing.assert_allclose(gradient, approx_fprime(flat, loss), rtol=1e-3, atol=1e-4)


def test_adaboost_gives_the_row_weights_of_each_round():
    X, y = make_moons(100, noise=0.4, random_state=0)
    boosted = AdaBoost(n_estimators=2, learning_rate=0.5, algorithm="plain").fit(X, y)
    second = np.where(boosted.estimators_[0].predict(X) == y, 1, 1.5)
    np.testing.assert_allclose(boosted.row_weights(X, y), [np.ones(100), second / second.mean()])
