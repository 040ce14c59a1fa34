"""Each kind gives what its library's own fit gives, in each of the library's modes."""

from pkgutil import resolve_name

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1

from ensembench.config.named_params import with_positions
from ensembench.config.study import Study
from ensembench.config.sweeps import share_fits
from ensembench.errors import SettingError
from ensembench.models.check import check_study
from ensembench.models.fit_split import run_model

CATBOOST = pytest.mark.services
NAMES = tuple(f"x{n}" for n in range(6))


@pytest.fixture(scope="module")
def friedman(lab):
    X, y = make_friedman1(300, 6, noise=1, random_state=0)
    return lab.table(X.astype(np.float32), y), lab.split(np.arange(240), np.arange(240, 300))


def librarys_own(recipe, table, split, **params):
    quiet = {
        "lightgbm": {"verbose": -1, "n_jobs": 1},
        "catboost": {"silent": True, "thread_count": 1, "allow_writing_files": False},
    }
    params = recipe.params | quiet.get(recipe.kind, {}) | params
    own = resolve_name(recipe.estimator)(**params, random_state=split.seed)
    X = table.values.astype(np.float32)
    return own.fit(X[split.train], table.target[split.train]).predict(X[split.test])


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("lightgbm", {}),
        ("lightgbm", {"boosting_type": "dart", "skip_drop": 0.0}),
        ("lightgbm", {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
        ("lightgbm", {"data_sample_strategy": "goss", "linear_tree": True}),
        ("xgboost", {"num_parallel_tree": 2}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.3}),
        ("gbdt", {"loss": "poisson", "max_features": 0.5}),
        ("gbdt_exact", {"loss": "huber", "subsample": 0.7}),
        ("random_forest", {}),
        pytest.param("catboost", {"model_shrink_rate": 0.1}, marks=CATBOOST),
    ],
)
def test_each_size_of_a_sweep_is_the_librarys_own_fit(lab, friedman, kind, params):
    size = "max_iter" if kind == "gbdt" else "n_estimators"
    recipes = [
        lab.recipe(friedman[0], kind, params=params | {size: n}, early_stopping=False) for n in (8, 25)
    ]
    for recipe, (shared, position) in zip(recipes, share_fits(recipes), strict=True):
        given = run_model(shared, *friedman, False)[position].predictions["test"].point
        np.testing.assert_allclose(given, librarys_own(recipe, *friedman), rtol=1e-5)


def test_dart_keeps_all_its_rounds(lab, friedman):
    recipe = lab.recipe(friedman[0], "lightgbm", params={"boosting_type": "dart", "n_estimators": 40})
    given = run_model(recipe, *friedman, False)[0].predictions["test"].point
    np.testing.assert_allclose(given, librarys_own(recipe, *friedman))


def test_the_regression_forest_is_scikit_learns_default(lab, friedman):
    assert lab.recipe(friedman[0], "random_forest").params == {"n_estimators": 100}


@pytest.mark.parametrize(
    ("kind", "name", "by_name", "by_number"),
    [
        ("lightgbm", "feature_penalty", {"x3": 0}, [1, 1, 1, 0, 1, 1]),
        ("lightgbm", "interaction_constraints", [["x0", "x3"], ["x1"]], [[0, 3], [1]]),
        ("xgboost", "interaction_constraints", [["x0", "x3"], ["x1"]], "[[0, 3], [1]]"),
        ("gbdt", "interaction_cst", [["x0", "x3"]], [[0, 3]]),
        pytest.param("catboost", "monotone_constraints", {"x3": -1}, [0, 0, 0, -1, 0, 0], marks=CATBOOST),
        pytest.param("catboost", "feature_weights", {"x3": 0.1}, [1, 1, 1, 0.1, 1, 1], marks=CATBOOST),
    ],
)
def test_a_parameter_for_each_column_goes_by_name(lab, friedman, kind, name, by_name, by_number):
    size = {"max_iter" if kind == "gbdt" else "n_estimators": 15}
    recipe = lab.recipe(friedman[0], kind, params={name: by_name, **size}, early_stopping=False)
    given = run_model(with_positions(recipe, (), NAMES, NAMES), *friedman, False)[0].predictions["test"].point
    np.testing.assert_allclose(given, librarys_own(recipe, *friedman, **{name: by_number}), rtol=1e-5)
    with pytest.raises(SettingError, match=name):
        with_positions(recipe.with_params(**{name: str(by_number)}), (), NAMES, NAMES)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("lightgbm", {"early_stopping": 3}),
        pytest.param("catboost", {"od_wait": 3, "od_type": "Iter"}, marks=CATBOOST),
    ],
)
def test_a_librarys_other_word_for_patience_is_honoured(lab, friedman, kind, params):
    curve = lab.fit(*friedman, kind, params=params | {"learning_rate": 0.5}).stopping
    assert len(curve.held_out) == curve.best_round + 3


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"kind": "bagging", "base": {"kind": "lightgbm", "patience": 3}}, "no held rows"),
        ({"kind": "bagging", "base": {"kind": "gbdt", "params": {"n_iter_no_change": 3}}}, "no held rows"),
        ({"kind": "lightgbm", "params": {"boosting": "dart"}, "patience": 3}, "DART"),
        ({"kind": "gbdt", "params": {"validation_fraction": 0.3}}, "patience"),
    ],
)
def test_a_stopping_setting_that_cannot_be_kept_is_refused(model, said):
    with pytest.raises((SettingError, ValueError), match=said):
        check_study(Study(datasets={"d": {"source": "iris"}}, models={"m": model}))


def test_huber_rounds_are_compared_on_one_loss(lab):
    X, y = make_friedman1(500, noise=1, random_state=0)
    y[::12] += 40
    table, split = lab.table(X.astype(np.float32), y), lab.split(np.arange(480), np.arange(480, 500))
    params = {"loss": "huber", "n_estimators": 200}
    curve = lab.fit(table, split, "gbdt_exact", params=params, early_stopping="best_round").stopping
    assert curve.best_round < 150


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("lightgbm", {"is_unbalance": True}),
        ("lightgbm", {"class_weight": "balanced"}),
        ("gbdt", {"class_weight": "balanced"}),
        ("xgboost", {"scale_pos_weight": 12}),
        pytest.param("catboost", {"auto_class_weights": "Balanced"}, marks=CATBOOST),
    ],
)
def test_held_rows_are_weighted_as_the_training_rows_are(lab, kind, params):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 3)).astype(np.float32)
    table = lab.table(X, (X[:, 0] + rng.normal(size=1200) > 2).astype(int))
    split = lab.split(np.arange(1200), np.arange(1050, 1200))
    outcome = lab.fit(table, split, kind, params=params)
    learnt, y = table.target[split.stopping.fit], table.target[split.test]
    weights = np.where(y, params.get("scale_pos_weight", (1 - learnt.mean()) / learnt.mean()), 1)
    losses = -np.log(outcome.predictions["test"].scores[np.arange(len(y)), y])
    assert outcome.stopping.held_out.min() == pytest.approx(np.average(losses, weights=weights), rel=1e-3)


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm"])
def test_a_users_loss_of_two_arguments_uses_the_weights(lab, monkeypatch, kind):
    monkeypatch.setattr(np, "own", lambda truth, raw: (raw - truth, np.ones_like(raw)), raising=False)
    x, trusted = np.random.default_rng(0).normal(size=400), np.arange(400) % 2 == 0
    table = lab.table(x[:, None], np.where(trusted, x, -x), weights=np.where(trusted, 50.0, 1.0))
    split = lab.split(np.arange(300), np.arange(300, 400))
    given = lab.fit(table, split, kind, loss="numpy.own").predictions["test"].point
    assert np.polyfit(x[300:], given, 1)[0] > 0.7


@pytest.mark.parametrize("kind", ["gbdt", "lightgbm", "tree", "linear"])
def test_a_column_that_is_blank_in_training_is_passed_over(lab, friedman, kind):
    table, split = friedman
    late = lab.table(np.column_stack([table.values, np.where(np.arange(300) < 240, np.nan, 5)]), table.target)
    given = lab.fit(late, split, kind).predictions["test"].point
    assert np.corrcoef(given, table.target[split.test])[0, 1] > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gbdt", "lightgbm"])
def test_boosting_does_not_diverge_on_many_classes(lab, kind):
    X, y = make_classification(
        4000,
        12,
        n_informative=12,
        n_redundant=0,
        n_classes=300,
        n_clusters_per_class=1,
        class_sep=3,
        random_state=0,
    )
    table, split = lab.table(X, y), lab.split(np.arange(3500), np.arange(3500, 4000))
    size = {"max_iter" if kind == "gbdt" else "n_estimators": 4}
    losses = lab.fit(table, split, kind, params=size).stopping.held_out
    assert (np.diff([np.log(300), *losses]) < 0).all()
