import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from ensembench.config.metrics import (
    METRICS,
    Metric,
    MetricSettings,
    TargetSummary,
    choose_metric,
    reported_metrics,
)
from ensembench.errors import SettingError
from ensembench.metrics.compute import needs, score, score_thresholds, score_without_each
from ensembench.store.outcomes import Prediction

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
quick = settings(derandomize=True, max_examples=20, deadline=None, database=None)


def classified(seed, classes, rows=60):
    """Coarse probabilities, so that many are tied."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(rows) % classes
    votes = rng.integers(1, 5, size=(rows, classes)) + np.eye(classes)[truth]
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    return truth, Prediction(probabilities.argmax(axis=1), probabilities, True), rng.random(rows) + 0.01


def regressed(seed, rows=60):
    rng = np.random.default_rng(seed)
    truth = rng.lognormal(size=rows)
    return truth, Prediction(truth * rng.lognormal(size=rows)), rng.random(rows) + 0.01


CHURN = TargetSummary("classification", ("yes", "no"), (20, 80))
COSTS = ((0.0, 2.0, 1.0), (7.0, -1.0, 1.0), (3.0, 4.0, 0.0))
f2_of_yes = reference.make_scorer(reference.fbeta_score, beta=2, pos_label="yes")
neg_log_loss = reference.get_scorer("neg_log_loss")


@quick
@given(st.integers(0, 10**6), st.integers(2, 5), st.booleans(), st.integers(0, 1))
def test_classification_metrics_match_scikit_learn(seed, classes, weighted, positive):
    truth, prediction, weights = classified(seed, classes)
    options = {"sample_weight": weights if weighted else None}
    point, scores = prediction.point, prediction.scores[:, 1] if classes == 2 else prediction.scores
    found = {"zero_division": 0, **options} | (
        {"pos_label": positive} if classes == 2 else {"average": "macro"}
    )
    ranked = (truth == positive, prediction.scores[:, positive]) if classes == 2 else (truth, scores)
    expected = {
        "accuracy": reference.accuracy_score(truth, point, **options),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, point, **options),
        "f1_macro": reference.f1_score(truth, point, average="macro", **options),
        "roc_auc": reference.roc_auc_score(*ranked, multi_class="ovr", **options),
        "log_loss": reference.log_loss(truth, scores, **options),
        "brier": reference.brier_score_loss(truth, scores, **options),
        "average_precision": reference.average_precision_score(*ranked, **options),
        "precision": reference.precision_score(truth, point, **found),
        "recall": reference.recall_score(truth, point, **found),
        "f1": reference.f1_score(truth, point, **found),
        "mcc": reference.matthews_corrcoef(truth, point, **options),
    }
    metric = Metric("", positive if classes == 2 else None)
    scored = {
        name: score(metric.named(name), truth, prediction, options["sample_weight"]) for name in expected
    }
    assert scored == pytest.approx(expected)


@quick
@given(st.integers(0, 10**6), st.sampled_from([0.0, 1e6]), st.sampled_from([1e-6, 1.0, 1e9]))
def test_regression_metrics_match_scikit_learn_in_any_units(seed, offset, unit):
    truth, prediction, weights = regressed(seed)
    pair, options = ((truth + offset) * unit, (prediction.point + offset) * unit), {"sample_weight": weights}
    expected = {
        "rmse": reference.root_mean_squared_error(*pair, **options),
        "mae": reference.mean_absolute_error(*pair, **options),
        "r2": reference.r2_score(*pair, **options),
        "rmsle": reference.root_mean_squared_log_error(*pair, **options),
        "mape": reference.mean_absolute_percentage_error(*pair, **options),
        "pinball": reference.mean_pinball_loss(*pair, alpha=0.9, **options),
    }
    scored = {
        name: score(Metric(name, quantile=0.9), pair[0], Prediction(pair[1]), weights) for name in expected
    }
    assert scored == pytest.approx(expected, rel=1e-6, abs=0)


def test_cost_is_the_mean_over_the_confusion_matrix():
    truth, prediction, weights = classified(0, 3)
    shares = reference.confusion_matrix(truth, prediction.point, sample_weight=weights, normalize="all")
    assert score(Metric("cost", costs=COSTS), truth, prediction, weights) == pytest.approx(
        (shares * COSTS).sum()
    )


def test_a_class_that_is_only_predicted_counts_as_in_scikit_learn():
    truth, predicted = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])
    f1, balanced = (
        score(Metric(name), truth, Prediction(predicted)) for name in ("f1_macro", "balanced_accuracy")
    )
    assert f1 == pytest.approx(reference.f1_score(truth, predicted, average="macro"))
    assert balanced == pytest.approx(reference.balanced_accuracy_score(truth, predicted))


def test_metrics_are_undefined_without_what_they_judge():
    truth, prediction, weights = classified(0, 2)
    assert np.isnan(score(Metric("roc_auc"), truth, Prediction(prediction.point)))
    assert np.isnan(score(Metric("log_loss"), truth, Prediction(prediction.point, prediction.scores)))
    assert np.isnan(score(Metric("roc_auc"), np.zeros(60, dtype=int), prediction))
    assert np.isnan(score(Metric("recall", 1), np.zeros(60, dtype=int), prediction))
    assert np.isnan(score(Metric("r2"), np.full(60, 0.1), Prediction(np.zeros(60)), weights))
    assert np.isnan(score(Metric("accuracy"), prediction.point, prediction, np.zeros(60)))


@pytest.mark.parametrize("name", METRICS)
def test_leaving_a_unit_out_scores_like_the_other_rows(name):
    truth, prediction, weights = (
        regressed(1, 900) if METRICS[name].task == "regression" else classified(1, 3, 900)
    )
    metric, units = Metric(name, costs=COSTS), np.arange(900) // 9
    whole = score(metric, truth, prediction, weights)
    kept = [units != unit for unit in range(20)]
    expected = (
        np.array([score(metric, truth[own], prediction.take(own), weights[own]) for own in kept]) - whole
    )
    found = score_without_each(metric, truth, prediction, weights, units)[:20] - whole
    # Areas under curves move to first order.
    assert found == pytest.approx(expected, abs=0.15 * expected.std() if needs(metric) == "scores" else 1e-12)


@pytest.mark.parametrize("name", ["balanced_accuracy", "precision", "mcc", "cost", f"{__name__}.f2_of_yes"])
def test_every_threshold_scores_like_its_own_labels(name):
    truth, prediction, weights = classified(2, 2)
    metric, scores = Metric(name, 0, ((0, 9), (1, 0)), classes=CHURN.classes), prediction.scores[:, 0]
    thresholds, values = score_thresholds(metric, truth, scores, weights)
    labels = [Prediction(np.where(scores >= threshold, 0, 1)) for threshold in thresholds]
    assert values == pytest.approx([score(metric, truth, own, weights) for own in labels], abs=1e-7)


def test_a_scorer_sees_the_labels_and_their_probabilities():
    truth, prediction, weights = classified(3, 2)
    f2, loss = (
        Metric(f"{__name__}.{name}", 0, classes=CHURN.classes) for name in ("f2_of_yes", "neg_log_loss")
    )
    expected = reference.fbeta_score(truth, prediction.point, beta=2, pos_label=0, sample_weight=weights)
    assert score(f2, truth, prediction, weights) == pytest.approx(expected)
    unweighted = reference.fbeta_score(truth, prediction.point, beta=2, pos_label=0)
    assert score(f2, truth, prediction) == pytest.approx(unweighted)
    assert score(loss, truth, prediction) == pytest.approx(-reference.log_loss(truth, prediction.scores))
    assert (needs(f2), needs(loss)) == ("point", "probabilities")


@pytest.mark.parametrize(
    ("path", "message"), [("sklearn.metrics.f1_score", "make_scorer"), ("no.such", "No module")]
)
def test_what_is_no_scorer_is_refused(path, message):
    with pytest.raises(SettingError, match=message):
        needs(Metric(path, classes=CHURN.classes))


def test_the_positive_class_is_the_rarer_unless_named():
    assert choose_metric(MetricSettings(), CHURN) == Metric("roc_auc", 0, classes=CHURN.classes)
    assert choose_metric(MetricSettings(positive=False), CHURN).positive == 1  # YAML's reading of `no`.


def test_costs_rank_by_cost_in_either_form():
    by_cell = choose_metric(MetricSettings(costs={"false_negative": 10}), CHURN, ["log_loss"])
    assert (by_cell.name, by_cell.costs) == ("cost", ((0, 10), (1, 0)))
    assert choose_metric(MetricSettings(costs={True: {False: 10}}), CHURN) == by_cell


def test_the_metric_of_a_study_counts_where_it_applies():
    prices = TargetSummary("regression", has_zero=True)
    assert [choose_metric(MetricSettings(), own, ["mape", "brier"]).name for own in (CHURN, prices)] == [
        "brier",
        "rmse",
    ]
    reported = {own.name for own in reported_metrics(Metric("rmse"), prices)}
    assert reported >= {"rmse", "mae", "r2", "rmsle"}
    assert reported.isdisjoint({"mape", "pinball", "accuracy", "brier"})


@pytest.mark.parametrize(
    ("settings", "target", "message"),
    [
        ({"positive": "yse"}, CHURN, "Did you mean 'yes'"),
        ({"metric": "cost"}, CHURN, "needs `costs`"),
        ({"metric": "rmse"}, CHURN, "does not score classification"),
        (
            {"costs": {"false_negative": 3}},
            TargetSummary("classification", ("a", "b", "c"), (5, 5, 5)),
            "3 classes",
        ),
        ({"positive": "1"}, TargetSummary("regression"), "for classification"),
        ({"metric": "mape"}, TargetSummary("regression", has_zero=True), "0 in some rows"),
        ({"metric": "rmsle"}, TargetSummary("regression", has_negative=True), "negative"),
    ],
)
def test_settings_that_do_not_suit_the_target_are_refused(settings, target, message):
    with pytest.raises(SettingError, match=message):
        choose_metric(MetricSettings(**settings), target)


f1_of_text = reference.make_scorer(reference.f1_score, pos_label="1")


def test_a_scorer_sees_labels_in_their_declared_type():
    truth, prediction, _ = classified(0, 2)
    metric = choose_metric(
        MetricSettings(metric=f"{__name__}.f1_of_text"),
        TargetSummary("classification", ("0", "1"), (5, 5), label_type="text"),
    )
    assert score(metric, truth, prediction) == pytest.approx(reference.f1_score(truth, prediction.point))
