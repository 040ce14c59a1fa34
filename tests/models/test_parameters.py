"""A parameter does what the user meant by it, or is refused."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from ensembench.config.named_params import with_positions
from ensembench.errors import SettingError
from ensembench.models.fit_split import run_model


def test_class_weights_go_by_label(lab):
    table = lab.mixed("binary")
    table = lab.table(np.nan_to_num(table.values[:, :3]), table.target)
    split = lab.thirds(table)
    recipe = lab.recipe(table, "linear", scale=False, params={"class_weight": {1: 50}})
    given = run_model(with_positions(recipe, ("1", "2"), ()), table, split, False)[0].predictions["test"]
    X, labels = table.values, table.target + 1
    expected = LogisticRegression(class_weight={1: 50}).fit(X[split.train], labels[split.train])
    np.testing.assert_allclose(given.scores, expected.predict_proba(X[split.test]), atol=1e-3)
    with pytest.raises(SettingError, match="no class '1'"):
        with_positions(recipe, ("no", "yes"), ())


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("random_forest", "monotonic_cst"),
        ("gbdt", "monotonic_cst"),
        ("xgboost", "monotone_constraints"),
        ("lightgbm", "monotone_constraints"),
    ],
)
def test_a_monotone_constraint_holds_on_the_column_that_it_names(lab, kind, name):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.integers(3, size=400), rng.normal(size=(400, 2))])
    target = values[:, 1] ** 2 + values[:, 2] ** 2
    values[300:] = np.column_stack([np.zeros(100), np.linspace(-2, 2, 100), np.zeros(100)])
    table, split = lab.table(values, target, [3, 0, 0]), lab.split(np.arange(300), np.arange(300, 400))
    recipe = with_positions(lab.recipe(table, kind, params={name: {"x": 1}}), (), ("", "x", "z"))
    along_x = run_model(recipe, table, split, False)[0].predictions["test"].point
    assert np.diff(along_x).min() >= -1e-9
    assert along_x[-1] > along_x[0]
    with pytest.raises(SettingError, match="by its column's name"):
        with_positions(lab.recipe(table, kind, params={name: [0, 1, 0]}), (), ("", "x", "z"))


@pytest.mark.parametrize(
    "kind", ["xgboost", "lightgbm", pytest.param("catboost", marks=pytest.mark.services)]
)
def test_an_alias_overrides_our_default(lab, kind):
    table = lab.mixed("regression")
    alias, main, default = (
        lab.fit(table, lab.thirds(table), kind, params={"n_estimators": 5, **own}).predictions["test"].point
        for own in ({"eta": 0.5}, {"learning_rate": 0.5}, {})
    )
    np.testing.assert_array_equal(alias, main)
    assert not np.array_equal(alias, default)


def test_every_part_of_a_users_pipeline_is_seeded(lab, monkeypatch):
    monkeypatch.setattr(
        np, "own_model", lambda: make_pipeline(RandomForestClassifier(3, n_jobs=-1)), raising=False
    )
    table = lab.mixed("binary")
    first, second = (
        lab.fit(table, lab.thirds(table), "numpy.own_model").predictions["test"] for _ in range(2)
    )
    np.testing.assert_array_equal(first.scores, second.scores)


def test_a_ready_made_estimators_class_weights_go_by_label(lab, monkeypatch):
    def own():
        return make_pipeline(LogisticRegression(class_weight={1: 9, 2: 1}))

    monkeypatch.setattr(np, "own", own, raising=False)
    mixed = lab.mixed("binary")
    table = replace(lab.table(np.nan_to_num(mixed.values[:, :3]), mixed.target), classes=("1", "2"))
    split = lab.thirds(table)
    given = lab.fit(table, split, "numpy.own", scale=False).predictions["test"].scores
    expected = own().fit(table.values[split.train], table.target[split.train] + 1)
    np.testing.assert_allclose(given, expected.predict_proba(table.values[split.test]), atol=1e-3)
