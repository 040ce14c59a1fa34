import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from ensembench.metrics.formulas import METRICS, Tally, score, score_all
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
    truth = rng.normal(size=rows)
    return truth, Prediction(truth + rng.normal(size=rows)), rng.random(rows) + 0.01


@quick
@given(st.integers(0, 10**6), st.integers(2, 5), st.booleans())
def test_classification_metrics_match_scikit_learn(seed, classes, weighted):
    truth, prediction, weights = classified(seed, classes)
    options = {"sample_weight": weights if weighted else None}
    scores = prediction.scores[:, 1] if classes == 2 else prediction.scores
    assert score_all("classification", truth, prediction, options["sample_weight"]) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(truth, prediction.point, **options),
            "balanced_accuracy": reference.balanced_accuracy_score(truth, prediction.point, **options),
            "f1_macro": reference.f1_score(truth, prediction.point, average="macro", **options),
            "roc_auc": reference.roc_auc_score(truth, scores, multi_class="ovr", **options),
            "log_loss": reference.log_loss(truth, scores, **options),
            "brier": reference.brier_score_loss(truth, scores, **options),
        }
    )


@quick
@given(st.integers(0, 10**6), st.sampled_from([0.0, 1e9]), st.sampled_from([1e-9, 1.0, 1e9]))
def test_regression_metrics_match_scikit_learn_in_any_units(seed, offset, unit):
    truth, prediction, weights = regressed(seed)
    truth, predicted = (truth + offset) * unit, (prediction.point + offset) * unit
    assert score_all("regression", truth, Prediction(predicted), weights) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(truth, predicted, sample_weight=weights),
            "mae": reference.mean_absolute_error(truth, predicted, sample_weight=weights),
            "r2": reference.r2_score(truth, predicted, sample_weight=weights),
        },
        rel=1e-6,
        abs=0,
    )


def test_a_class_that_is_only_predicted_counts_as_in_scikit_learn():
    truth, predicted = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])
    scores = score_all("classification", truth, Prediction(predicted))
    assert scores["f1_macro"] == pytest.approx(reference.f1_score(truth, predicted, average="macro"))
    assert scores["balanced_accuracy"] == pytest.approx(reference.balanced_accuracy_score(truth, predicted))


def test_labels_and_ranks_have_only_the_metrics_that_they_allow():
    truth, prediction, _ = classified(0, 2)
    of_labels = {"accuracy", "balanced_accuracy", "f1_macro"}
    assert set(score_all("classification", truth, Prediction(prediction.point))) == of_labels
    ranks = Prediction(prediction.point, prediction.scores)
    assert set(score_all("classification", truth, ranks)) == of_labels | {"roc_auc"}


def test_metrics_are_undefined_on_rows_that_do_not_vary():
    _, prediction, weights = classified(0, 2)
    assert np.isnan(score("roc_auc", np.zeros(60, dtype=int), prediction))
    assert np.isnan(score("r2", np.full(60, 0.1), Prediction(np.zeros(60)), weights))
    assert np.isnan(score("accuracy", prediction.point, prediction, np.zeros(60)))


@pytest.mark.parametrize("name", METRICS)
def test_a_resample_scores_like_the_rows_that_it_drew(name):
    truth, prediction, weights = regressed(1, 900) if name in ("rmse", "mae", "r2") else classified(1, 3, 900)
    units = np.arange(900) // 3
    draws = np.random.default_rng(0).multinomial(300, np.full(300, 1 / 300), size=4)
    drawn = METRICS[name].formula(truth, METRICS[name].read(prediction), Tally(weights, units, draws))
    repeated = [np.repeat(np.arange(900), counts[units]) for counts in draws]
    expected = [score(name, truth[rows], prediction.take(rows), weights[rows]) for rows in repeated]
    # The area under the ROC curve is resampled to first order; its standard error here is 0.015.
    assert drawn == pytest.approx(expected, abs=0.002 if name == "roc_auc" else 1e-12)
