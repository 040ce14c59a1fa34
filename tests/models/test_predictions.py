"""What a model is given, and what it may give back."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from ensembench.config.metrics import Metric
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import make_recipe
from ensembench.data.table import UNSEEN, Columns, Feature
from ensembench.metrics.compute import score_rows
from ensembench.models.fit import fit
from ensembench.models.fit_split import fit_on_all_rows, run_model


def own_model(**methods):
    return type(
        "Own", (), {"fit": lambda self, X, y: self, "predict": lambda self, X: np.zeros(len(X))} | methods
    )


@pytest.mark.parametrize(
    ("task", "methods", "said"),
    [
        ("binary", {"predict_proba": lambda self, X: np.full((len(X), 2), 5.0)}, "from 0 to 1"),
        ("binary", {"predict_proba": lambda self, X: np.tile([1.5, -0.5], (len(X), 1))}, "from 0 to 1"),
        ("binary", {"predict_proba": lambda self, X: np.full((len(X), 2), 0.9)}, "sum to 1"),
        ("multiclass", {"predict_proba": lambda self, X: np.full((len(X), 2), 0.5)}, "shape"),
        ("binary", {"predict": lambda self, X: np.sign(X[:, 0])}, "label -1"),
        ("binary", {"predict": lambda self, X: np.full(len(X), 0.7)}, "label 0.7"),
        ("binary", {"predict": lambda self, X: ["yes"] * len(X)}, "numbers"),
        ("multiclass", {"decision_function": lambda self, X: X[:, 0]}, "shape"),
        ("regression", {"predict": lambda self, X: X[:, :2]}, "shape"),
        ("regression", {"predict": lambda self, X: X[1:, 0]}, "shape"),
        ("regression", {"predict": lambda self, X: X[:, 0] * np.nan}, "finite"),
    ],
)
def test_a_model_that_returns_nonsense_fails_with_the_reason(lab, monkeypatch, task, methods, said):
    monkeypatch.setattr(np, "Own", own_model(**methods), raising=False)
    table = lab.mixed(task)
    with pytest.raises(ValueError, match=said):
        lab.fit(table, lab.thirds(table), "numpy.Own")


def test_probabilities_follow_the_estimators_own_order_of_classes(lab, monkeypatch):
    backwards = own_model(classes_=[1, 0], predict_proba=lambda self, X: np.tile([0.1, 0.9], (len(X), 1)))
    monkeypatch.setattr(np, "Own", backwards, raising=False)
    table = lab.mixed("binary")
    assert lab.fit(table, lab.thirds(table), "numpy.Own").predictions["test"].scores[0].tolist() == [0.9, 0.1]


@pytest.mark.parametrize("kind", ["tree", "gbdt", "lightgbm", "xgboost", "linear"])
@pytest.mark.parametrize("levels", [3, 0])
def test_a_first_blank_or_an_unseen_level_gets_the_mean_over_the_levels(lab, kind, levels):
    codes = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [100, 400, 300]))
    table = lab.table(codes[:, None], np.array([900.0, 100, 300])[codes], [levels])
    fitted = fit(lab.recipe(table, kind), table, np.arange(700), np.arange(700, 800), 0)
    new = Columns(np.array([[np.nan], [UNSEEN if levels else np.nan]]), table.features)
    assert fitted.predict(new).point == pytest.approx([table.target.mean()] * 2, rel=0.1)


@pytest.fixture(scope="module")
def notes(lab):
    """The target follows a word of a text, and a code with 150 levels."""
    rng = np.random.default_rng(0)
    codes, is_glad = rng.integers(150, size=900), rng.random(900) < 0.5
    texts = tuple(f"order {n} was {'lovely' if glad else 'late'}" for n, glad in enumerate(is_glad))
    table = lab.table(np.column_stack([codes, np.arange(900)]), (is_glad & (codes % 3 > 0)).astype(int))
    features = (
        Feature("shop", "shop", tuple(map(str, range(150)))),
        Feature("note", "note", texts, is_text=True),
    )
    return replace(table, features=features), lab.split(np.arange(750), np.arange(750, 900))


@pytest.mark.parametrize("kind", ["linear", "lightgbm", "random_forest", "dropout_mlp"])
def test_words_and_every_level_are_used(lab, notes, kind):
    table, split = notes
    assert score_rows(table, Metric("roc_auc"), split.test, lab.fit(*notes, kind).predictions["test"]) > 0.95


def test_target_encoding_does_not_flatter_the_out_of_bag_score(lab, notes):
    table = replace(notes[0], target=np.random.default_rng(1).integers(2, size=900))
    assert lab.fit(table, notes[1], "random_forest", params={"n_estimators": 20}).out_of_bag < 0.58


def text_column(frame):
    return frame["note"]


@pytest.mark.parametrize(
    "steps",
    [
        [
            make_column_transformer(
                (TfidfVectorizer(), "note"), (OneHotEncoder(handle_unknown="ignore"), ["shop"])
            )
        ],
        [FunctionTransformer(text_column), TfidfVectorizer()],
        [FunctionTransformer(lambda frame: frame["note"].str.contains("lovely").to_frame())],
    ],
)
def test_a_pipeline_that_picks_columns_by_name_gets_the_users_columns(lab, monkeypatch, notes, steps):
    monkeypatch.setattr(np, "own", lambda: make_pipeline(*steps, LogisticRegression()), raising=False)
    (table, split), frame = notes, notes[0].columns.to_frame()
    given = lab.fit(*notes, "numpy.own").predictions["test"].scores
    expected = np.own().fit(frame[:750], table.target[split.train]).predict_proba(frame[750:])
    np.testing.assert_allclose(given, expected)


@pytest.mark.parametrize(
    "metric", [Metric("rmsle"), Metric("mape"), Metric("mae"), Metric("pinball", quantile=0.9)]
)
@pytest.mark.parametrize("kind", ["baseline", "lightgbm"])
def test_a_model_fitted_for_the_metric_does_better_by_it(lab, kind, metric):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1200)
    table = lab.table(x[:, None], 50 * np.exp(x / 2 + rng.normal(size=1200)))
    split, settings = lab.split(np.arange(600), np.arange(600, 1200)), ModelSettings(kind=kind)
    plain, fitted_for_it = (
        score_rows(table, metric, split.test, run_model(recipe, table, split, False)[0].predictions["test"])
        for recipe in (
            make_recipe(settings, table.task),
            make_recipe(settings, table.task, metric.name, metric.quantile),
        )
    )
    assert fitted_for_it < 0.97 * plain


def test_the_final_model_learns_from_every_row_for_more_rounds(lab):
    table = lab.mixed("regression")
    recipe = lab.recipe(table, "lightgbm")
    outcome = run_model(recipe, table, lab.thirds(table), False)[0]
    final = fit_on_all_rows(recipe, 0, [outcome], table, 0)
    assert final.rows_learnt == 240
    assert (
        outcome.stopping.best_round
        < final.estimator.booster_.current_iteration()
        < 2 * outcome.stopping.best_round
    )


def test_a_wild_cell_gives_the_network_no_wild_prediction(lab):
    table = lab.mixed("regression")
    fitted = fit(lab.recipe(table, "dropout_mlp", params={"max_iter": 3}), table, np.arange(240), None, 0)
    assert abs(fitted.predict(Columns(np.array([[1e9, 0, 0, 0]]), table.features)).point[0]) < 10
