import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_squared_error

from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.metrics import Metric
from ensembench.metrics.compute import score

BOOSTERS = ["gbdt", "gbdt_exact", "xgboost", "lightgbm", pytest.param("catboost", marks=pytest.mark.services)]


@pytest.fixture(scope="module")
def noisy(lab):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 4)).astype(np.float32)
    table = lab.table(values, values[:, 0] + rng.normal(size=400))
    return table, lab.split(np.arange(320), np.arange(320, 400))


def rounds(kind, count):
    return {MODEL_KINDS[kind].size: count, "learning_rate": 0.3}


@pytest.mark.parametrize("kind", BOOSTERS)
def test_the_scored_model_is_a_fit_of_the_best_round(lab, noisy, kind):
    table, split = noisy
    stopped = lab.fit(table, split, kind, is_first=True, params=rounds(kind, 60), early_stopping="best_round")
    curve = stopped.stopping
    assert len(curve.held_out) == len(curve.train) == 60
    assert 1 < curve.best_round == np.argmin(curve.held_out) + 1 < 50
    same_rows = lab.split(split.stopping.fit, split.test)
    short = lab.fit(table, same_rows, kind, params=rounds(kind, curve.best_round), early_stopping=False)
    np.testing.assert_allclose(stopped.predictions["test"].point, short.predictions["test"].point, atol=1e-5)


@pytest.mark.parametrize("kind", [*BOOSTERS, "mlp"])
def test_patience_ends_the_run_that_many_rounds_after_the_best(lab, noisy, kind):
    curve = lab.fit(*noisy, kind, params={} if kind == "mlp" else rounds(kind, 200), patience=5).stopping
    assert len(curve.held_out) == curve.best_round + 5


def test_a_librarys_own_patience_setting_is_honoured(lab, noisy):
    curve = lab.fit(*noisy, "gbdt", params={"n_iter_no_change": 3}).stopping
    assert len(curve.held_out) == curve.best_round + 3
    assert lab.fit(*noisy, "gbdt", params={"early_stopping": False, "max_iter": 5}).stopping is None


def test_the_exact_curve_matches_scikit_learns_staged_predictions(lab, noisy):
    table, split = noisy
    curve = lab.fit(
        table, split, "gbdt_exact", params={"n_estimators": 30}, early_stopping="best_round"
    ).stopping
    fit, held = split.stopping.fit, split.stopping.held
    reference = GradientBoostingRegressor(n_estimators=30, random_state=0).fit(
        table.values[fit], table.target[fit]
    )
    errors = [mean_squared_error(table.target[held], p) for p in reference.staged_predict(table.values[held])]
    np.testing.assert_allclose(2 * curve.held_out, errors)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("gbdt", {"loss": "quantile", "quantile": 0.9}),
        ("gbdt_exact", {"loss": "quantile", "alpha": 0.9}),
        ("xgboost", {"objective": "reg:quantileerror", "quantile_alpha": 0.9}),
        ("lightgbm", {"objective": "quantile", "alpha": 0.9}),
    ],
)
def test_a_quantile_loss_predicts_above_most_rows(lab, noisy, kind, params):
    table, split = noisy
    predicted = lab.fit(table, split, kind, params=params).predictions["test"].point
    assert 0.72 < np.mean(predicted > table.target[split.test]) < 0.99


@pytest.mark.parametrize(
    ("task", "loss"), [("regression", "huber"), ("regression", "absolute_error"), ("binary", "exponential")]
)
def test_other_losses_learn(lab, task, loss):
    table = lab.mixed(task)
    split = lab.thirds(table)
    prediction = lab.fit(table, split, "gbdt_exact", params={"loss": loss, "n_estimators": 60}).predictions[
        "test"
    ]
    assert score(Metric("accuracy" if table.classes else "r2"), table.target[split.test], prediction) > 0.6


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm"])
@pytest.mark.parametrize(("task", "loss"), [("regression", "squared"), ("binary", "logistic")])
def test_a_users_loss_that_equals_the_built_in_one_scores_like_it(lab, monkeypatch, kind, task, loss):
    losses = {
        "squared": lambda truth, raw: (raw - truth, np.ones_like(raw)),
        "logistic": lambda truth, raw: (expit(raw) - truth, expit(raw) * expit(-raw)),
    }
    calls = []
    monkeypatch.setattr(
        np, "own_loss", lambda truth, raw: calls.append(1) or losses[loss](truth, raw), raising=False
    )
    table = lab.mixed(task, rows=600)
    if task == "regression":
        table.target[:] += 500
    split, metric = lab.thirds(table), "log_loss" if table.classes else "rmse"
    own, built_in = (
        score(
            Metric(metric),
            table.target[split.test],
            lab.fit(table, split, kind, **settings).predictions["test"],
        )
        for settings in ({"loss": "numpy.own_loss"}, {})
    )
    assert calls
    assert own == pytest.approx(built_in, rel=0.15)
