"""Published results, as rerun with scikit-learn."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_hastie_10_2, make_moons
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, StratifiedShuffleSplit, train_test_split

from ensembench.config.ensembles import EnsembleSettings, make_ensemble_recipe
from ensembench.config.metrics import Metric
from ensembench.ensembles.combine import run_ensemble
from ensembench.metrics.compute import score
from ensembench.splits.split import Fold, Split

STUMP = {"kind": "tree", "params": {"max_depth": 1}}


def on_test(table, split, outcome, metric="accuracy"):
    return score(Metric(metric), table.target[split.test], outcome.predictions["test"])


@pytest.mark.parametrize(
    ("kind", "settings", "error"),
    [
        ("tree", {"params": {"max_depth": 1}}, 0.459),
        ("tree", {}, 0.245),
        ("adaboost", {"base": STUMP, "params": {"n_estimators": 400, "algorithm": "SAMME.R"}}, 0.059),
        ("adaboost", {"base": STUMP, "params": {"n_estimators": 400, "algorithm": "SAMME"}}, 0.116),
    ],
)
def test_hastie_figure_10_2(lab, kind, settings, error):
    X, y = make_hastie_10_2(n_samples=12000, random_state=1)
    table, split = lab.table(X, (y > 0).astype(int)), lab.split(np.arange(2000), np.arange(2000, 12000))
    assert 1 - on_test(table, split, lab.fit(table, split, kind, **settings)) == pytest.approx(
        error, abs=0.005
    )


def test_gerons_moons(lab):
    X, y = make_moons(500, noise=0.3, random_state=42)
    train, test = train_test_split(np.arange(500), random_state=42)
    order = np.concatenate([train, test])
    table, train, test = lab.table(X[order], y[order]), np.arange(375), np.arange(375, 500)
    inner = tuple(Fold(*pair) for pair in StratifiedKFold(5).split(train, table.target[train]))
    split = Split(42, train, np.concatenate([fold.held for fold in inner]), test, inner[0], inner)
    members = {kind: lab.fit(table, split, kind, scale=False) for kind in ("linear", "random_forest", "svm")}
    assert on_test(table, split, members["random_forest"]) == pytest.approx(0.896)
    blender = {"blender": {"kind": "random_forest", "params": {"random_state": 43}}}
    for kind, settings, published in (
        ("hard_vote", {}, 0.912),
        ("soft_vote", {}, 0.920),
        ("stacking", blender, 0.928),
    ):
        recipe = make_ensemble_recipe(
            EnsembleSettings(kind=kind, **settings), "classification", Metric("accuracy"), None
        )
        accuracy = on_test(table, split, run_ensemble(recipe, members, table, split, explains=False))
        assert accuracy == pytest.approx(published, abs=0.025)


@pytest.mark.slow
def test_boston_with_fifty_boosted_trees(lab):
    frame = pd.read_csv(files("ensembench.data") / "bundled/boston.csv")
    table = lab.table(frame.drop(columns="medv"), frame.medv.to_numpy())
    trains, tests = [], []
    for train, test in ShuffleSplit(200, test_size=0.25, random_state=0).split(table.values):
        split = lab.split(train, test, validation=train)
        outcome = lab.fit(table, split, "gbdt_exact", params={"n_estimators": 50}, early_stopping=False)
        trains.append(score(Metric("r2"), table.target[train], outcome.predictions["validation"]))
        tests.append(on_test(table, split, outcome, "r2"))
    assert np.mean(trains) == pytest.approx(0.963, abs=0.003)
    assert np.mean(tests) == pytest.approx(0.871, abs=0.012)
    assert np.mean(np.array(tests) >= 0.93) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize(("base", "alone", "bagged"), [("knn", 0.757, 0.766), ("tree", 0.682, 0.709)])
def test_bagging_on_two_columns_of_iris(lab, base, alone, bagged):
    X, y = load_iris(return_X_y=True)
    table = lab.table(X[:, :2], y)
    splits = [
        lab.split(*pair) for pair in StratifiedShuffleSplit(40, test_size=0.25, random_state=0).split(X, y)
    ]
    bagging = {"base": {"kind": base}, "params": {"n_estimators": 100}}
    one, many = (
        np.array([on_test(table, split, lab.fit(table, split, kind, scale=False, **own)) for split in splits])
        for kind, own in ((base, {}), ("bagging", bagging))
    )
    # Other splits than the reference's: each mean has a standard error of 0.008.
    assert (one.mean(), many.mean()) == pytest.approx((alone, bagged), abs=0.03)
    assert 0 < np.mean(many < one) < 0.5


def test_moons_at_noise_ten(lab):
    table = lab.table(*make_moons(500, noise=10, random_state=56))
    split = lab.split(*train_test_split(np.arange(500), random_state=56), seed=56)
    shallow = {"max_depth": 3, "min_samples_leaf": 8}
    forest = lab.fit(table, split, "random_forest", params=shallow | {"n_estimators": 500})
    assert on_test(table, split, forest) == pytest.approx(0.528, abs=0.01)
    assert on_test(table, split, lab.fit(table, split, "tree", params=shallow)) == pytest.approx(0.544)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "boosted", "forest"), [("Sonar", 0.156, 0.159), ("Ionosphere", 0.064, 0.071)]
)
def test_breimans_forest_and_adaboost_errors(lab, shared_data, name, boosted, forest):
    frame = pd.read_csv(shared_data / f"tables/{name}.csv.gz")
    table = lab.table(frame.drop(columns="Class"), pd.factorize(frame.Class)[0])
    splits = [
        lab.split(*pair) for pair in ShuffleSplit(50, test_size=0.1, random_state=0).split(table.values)
    ]
    trees = {"base": {"kind": "tree", "params": {"max_depth": 3}}}
    for kind, own, published in (("adaboost", trees, boosted), ("random_forest", {}, forest)):
        error = 1 - np.mean([on_test(table, split, lab.fit(table, split, kind, **own)) for split in splits])
        assert error == pytest.approx(published, abs=0.03)
