import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, get_scorer, log_loss, mean_pinball_loss
from sklearn.model_selection import TunedThresholdClassifierCV

from ensembench.config.metrics import Metric
from ensembench.decisions.decision import Decision
from ensembench.decisions.held_out import HeldOut
from ensembench.decisions.intervals import Intervals, learn_intervals
from ensembench.decisions.learn import learn_decision
from ensembench.decisions.rules import best_threshold
from ensembench.store import archive
from ensembench.store.outcomes import Prediction

COSTS = ((0.0, 1.0), (10.0, 0.0))


def binary(chances):
    return of_classes(np.column_stack([1 - chances, chances]))


def of_classes(probabilities):
    return Prediction(probabilities.argmax(axis=1), probabilities, probabilistic=True)


def drawn(rows, mean=-3.0, seed=0):
    """True log-odds, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(mean, 1.5, rows)
    return logits, (rng.random(rows) < expit(logits)).astype(np.int64)


@pytest.fixture(scope="module")
def decide(lab):
    def decide(truth, prediction, metric, **fields):
        table, rows = lab.table(np.zeros((len(truth), 1)), truth, **fields), np.arange(len(truth))
        return learn_decision(table, lab.split(rows, [], rows), prediction, metric)

    return decide


class Stored(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def tuned_by_scikit_learn(chances, truth, scoring):
    model = Stored().fit(None, None)
    search = TunedThresholdClassifierCV(
        model, scoring=scoring, cv="prefit", refit=False, thresholds=np.unique(chances)
    )
    return search.fit(chances[:, None], truth)


@pytest.mark.parametrize(("name", "scoring"), [("f1", "f1"), ("balanced_accuracy", "balanced_accuracy")])
def test_thresholds_agree_with_scikit_learn(decide, name, scoring):
    logits, truth = drawn(3000, mean=-2)
    chances, metric = expit(logits).round(2), Metric(name, 1)
    theirs = tuned_by_scikit_learn(chances, truth, scoring)
    ours = best_threshold(metric, truth, chances, None)
    np.testing.assert_array_equal(chances > ours, theirs.predict(chances[:, None]))
    # The threshold that is used is a steadier one, which scores as well to within the rows' noise.
    labels = decide(truth, binary(chances), metric).apply(binary(chances)).point
    assert get_scorer(scoring)._score_func(truth, labels) == pytest.approx(theirs.best_score_, abs=0.01)


def test_the_rows_overrule_probabilities_that_no_calibration_can_mend(decide):
    chances = np.linspace(0.01, 0.99, 99).repeat(20)
    truth = (((chances > 0.05) & (chances < 0.2)) | (chances > 0.8)).astype(np.int64)
    labels = decide(truth, binary(chances), Metric("accuracy", 1)).apply(binary(chances)).point
    np.testing.assert_array_equal(
        labels, tuned_by_scikit_learn(chances, truth, "accuracy").predict(chances[:, None])
    )


def test_few_rows_leave_a_sound_model_as_it_is(decide):
    changed = 0
    for seed in range(40):
        logits, truth = drawn(80, mean=0, seed=seed)
        changed += decide(truth, binary(expit(logits)), Metric("accuracy", 1)) != Decision()
    assert changed <= 3


def test_under_log_loss_a_class_is_never_given_no_chance_at_all(decide):
    logits, truth = drawn(80, mean=0)
    decision = decide(truth, binary(expit(logits)), Metric("log_loss", 1))
    assert decision.calibration is None
    chances = decision.apply(binary(np.array([0.0, 1e-6, 0.3, 1.0]))).scores[:, 1]
    assert chances == pytest.approx([1 / 161, 1e-6, 0.3, 160 / 161])


def test_calibration_agrees_with_a_logistic_regression_on_the_log_odds(decide):
    logits, truth = drawn(4000, mean=-1)
    distorted = 0.4 * logits + 1
    given = decide(truth, binary(expit(distorted)), Metric("log_loss", 1)).apply(binary(expit(distorted)))
    platt = LogisticRegression(C=1e6).fit(distorted[:, None], truth).predict_proba(distorted[:, None])
    np.testing.assert_allclose(given.scores, platt, atol=0.03)


def test_an_overconfident_model_of_several_classes_is_tempered_and_keeps_its_labels(decide):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(2000, 4))
    truth, bold = (
        (logits + rng.gumbel(size=logits.shape)).argmax(axis=1),
        of_classes(softmax(3 * logits, axis=1)),
    )
    decided = decide(truth[:1000], bold.take(slice(1000)), Metric("accuracy")).apply(
        bold.take(slice(1000, None))
    )
    assert log_loss(truth[1000:], decided.scores) < 1.01 * log_loss(
        truth[1000:], softmax(logits[1000:], axis=1)
    )
    np.testing.assert_array_equal(decided.point, bold.point[1000:])


def test_a_few_groups_do_not_teach_their_own_class_shares(decide):
    logits, _ = drawn(2000, mean=0)
    truth = (np.random.default_rng(1).random(2000) < expit(logits + 0.7)).astype(np.int64)
    prediction, metric = binary(expit(logits)), Metric("log_loss", 1)
    assert decide(truth, prediction, metric).calibration.biases
    calibration = decide(truth, prediction, metric, groups=np.arange(2000) % 3).calibration
    assert calibration is None or not calibration.biases


@pytest.mark.parametrize("positive", [0, 1])
def test_costs_give_the_threshold_of_least_expected_cost_even_with_no_rows(lab, decide, positive):
    logits, truth = drawn(500)
    metric, prediction = Metric("cost", positive, COSTS), binary(expit(logits))
    blind = learn_decision(lab.table(logits[:, None], truth), lab.split(np.arange(500), []), None, metric)
    for decision in (blind, decide(truth, prediction, metric)):
        np.testing.assert_array_equal(decision.apply(prediction).point, expit(logits) > 1 / 11)
    margins = Prediction(prediction.point, np.column_stack([-logits, logits]))
    assert blind.apply(margins) is margins


@pytest.mark.parametrize("name", ["roc_auc", "log_loss", "recall"])
def test_a_metric_that_chooses_no_threshold_still_flags_a_rare_class(decide, name):
    logits, truth = drawn(2000, mean=-4)
    prediction = binary(expit(logits))
    decision = decide(truth, prediction, Metric(name, 1))
    assert decision.apply(prediction).point.sum() == truth.sum() > 5 * prediction.point.sum()
    assert f"{decision.threshold:.3g}" in " ".join(decision.describe(["no", "yes"]))
    logits, truth = drawn(2000, mean=-0.5)
    assert decide(truth, binary(expit(logits)), Metric(name, 1)).threshold is None


def test_several_classes_get_the_rule_that_the_metric_calls_for(decide):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(3000, 3)) + np.array([2, 0, -1.5])
    truth, prediction = (
        (logits + rng.gumbel(size=logits.shape)).argmax(axis=1),
        of_classes(softmax(logits, axis=1)),
    )
    labels = decide(truth, prediction, Metric("balanced_accuracy")).apply(prediction).point
    ideal = (prediction.scores / prediction.scores.mean(axis=0)).argmax(axis=1)
    assert balanced_accuracy_score(truth, labels) == pytest.approx(
        balanced_accuracy_score(truth, ideal), abs=0.01
    )
    costs = ((0, 1, 1), (2, 0, 1), (20, 5, 0))
    labels = decide(truth, prediction, Metric("cost", None, costs)).apply(prediction).point
    np.testing.assert_array_equal(labels, (prediction.scores @ costs).argmin(axis=1))


def test_only_rows_that_are_not_test_rows_decide_the_floor(lab):
    values, split = Prediction(np.array([-1.0, 2.0])), lab.split([0, 1], [4], [2, 3])
    for target, expected in (([0, 1, 0, 3, -5.0], [0, 2]), ([0, -1, 0, 3, 5.0], [-1, 2])):
        decision = learn_decision(lab.table(np.zeros((5, 1)), target), split, values, Metric("rmse"))
        assert decision.apply(values).point.tolist() == expected


def test_a_mean_is_moved_to_the_quantile_that_ranks(decide):
    rng = np.random.default_rng(0)
    means = rng.normal(size=2000)
    truth, metric = means + rng.normal(size=2000), Metric("pinball", quantile=0.9)
    moved = decide(truth[:1000], Prediction(means[:1000]), metric).apply(Prediction(means[1000:])).point
    ideal = mean_pinball_loss(truth[1000:], means[1000:] + 1.2816, alpha=0.9)
    assert mean_pinball_loss(truth[1000:], moved, alpha=0.9) < 1.02 * ideal
    assert decide(truth, Prediction(means), Metric("mae")) == Decision()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(0, 1000),
    st.sampled_from([2, 3]),
    st.sampled_from([3, 10, 70]),
    st.sampled_from(["accuracy", "f1_macro", "mcc", "cost", "roc_auc"]),
    st.sampled_from([0, 1, 6]),
)
def test_any_decision_gives_valid_predictions_row_by_row_and_can_be_stored(
    decide, tmp_path_factory, seed, classes, rows, name, decimals
):
    rng = np.random.default_rng(seed)
    scores = rng.dirichlet(np.ones(classes) / 3, rows).round(decimals) + 1e-300
    prediction = of_classes(scores / scores.sum(axis=1, keepdims=True))
    truth = np.append(rng.integers(classes, size=rows - 1), classes - 1)
    costs = tuple(map(tuple, rng.integers(3, size=(classes, classes)).tolist()))
    metric = Metric(name, seed % 2 if classes == 2 else None, costs)
    decision = decide(truth, prediction, metric, weights=rng.integers(3, size=rows).astype(float))
    archive.save(path := tmp_path_factory.getbasetemp() / "decision.npz", decision)
    whole = archive.load(path, Decision).apply(prediction)
    np.testing.assert_allclose(whole.scores.sum(axis=1), 1)
    assert set(whole.point) <= set(range(classes))
    assert decision.apply(prediction.take(slice(1))).point[0] == whole.point[0]


@pytest.mark.parametrize("field", ["groups", "times"])
def test_folds_keep_a_group_a_time_and_a_repeated_row_together(lab, field):
    codes = np.arange(60) // 4
    table, rows = lab.table(np.zeros((60, 1)), np.arange(60) % 2, **{field: codes}), np.tile(np.arange(60), 2)
    folds = HeldOut(table, rows).folds(3)
    assert len(set(zip(codes[rows], folds, strict=True))) == 15
    assert np.bincount(folds).tolist() == [40, 40, 40]


@pytest.fixture(scope="module")
def uneven_noise(lab):
    """The noise depends on a column that the prediction says nothing of."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(8000, 40))
    values[:, 3] = np.nan
    spread = np.where(values[:, 35] > 0, 4.0, 1.0)
    table = lab.table(values, values[:, 0] + spread * rng.normal(size=8000))
    return table, spread, learn_intervals(table, np.arange(2000), Prediction(values[:2000, 0]), seed=0)


def test_intervals_hold_their_share_of_fresh_rows_both_noisy_and_quiet(uneven_noise):
    table, spread, intervals = uneven_noise
    low, high = intervals.bounds(table.columns[2000:], table.values[2000:, 0], 0.9)
    held = (low <= table.target[2000:]) & (table.target[2000:] <= high)
    assert 0.88 < held.mean() < 0.92
    for noise in (1, 4):
        own = spread[2000:] == noise
        assert 0.85 < held[own].mean() < 0.95
        assert np.median((high - low)[own]) == pytest.approx(2 * 1.645 * noise, rel=0.15)


def test_an_interval_is_the_split_conformal_one_worked_by_hand(lab):
    errors = np.random.default_rng(0).permutation(np.arange(1.0, 20)) * np.resize([1, -1], 19)
    table = lab.table(np.zeros((19, 1)), 5 + errors)
    intervals = learn_intervals(table, np.arange(19), Prediction(np.full(19, 5.0)), seed=0)
    columns, point = table.columns[:1], np.array([10.0])
    # Of 19 errors, the 18th smallest is exceeded by one new row in ten.
    assert np.concatenate(intervals.bounds(columns, point, 0.9)).tolist() == [-8, 28]
    assert np.concatenate(replace(intervals, floor=True).bounds(columns, point, 0.9)).tolist() == [0, 28]
    assert intervals.highest_level == 0.95
    assert intervals.bounds(columns, point, 0.96)[1] == math.inf
    assert Intervals((), np.empty(0)).bounds(columns, point)[1] == math.inf
