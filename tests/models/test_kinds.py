from dataclasses import replace

import numpy as np
import pytest

from ensembench.config.kinds import MODEL_KINDS, OUTSIDE
from ensembench.config.metrics import Metric
from ensembench.config.sweeps import share_fits
from ensembench.config.table import SplitSettings
from ensembench.errors import NotApplicableError
from ensembench.metrics.compute import score
from ensembench.models.fit_split import run_model
from ensembench.splits.make import make_splits

KINDS = [
    pytest.param(kind, marks=pytest.mark.services if kind == "catboost" else ())
    for kind in MODEL_KINDS
    if kind != OUTSIDE
]
SIZED = [kind for kind in KINDS if MODEL_KINDS[kind.values[0]].size and kind.values != ("catboost",)]


def small(kind, count=15):
    size = MODEL_KINDS[kind].size
    return {"params": {size: count}} if size else {}


def skill(table, split, outcome):
    metric = "r2" if table.task == "regression" else "accuracy"
    return score(Metric(metric), table.target[split.test], outcome.predictions["test"])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_learns_from_categories_and_blanks(lab, kind, task):
    table = lab.mixed(task)
    split = lab.thirds(table)
    outcome = lab.fit(table, split, kind, is_first=True, **small(kind, 30))
    gain = skill(table, split, outcome) - skill(table, split, lab.fit(table, split, "baseline"))
    assert gain == 0 if kind == "baseline" else gain > 0.1
    assert outcome.predictions["test"].probabilistic == (task != "regression")
    assert len(outcome.predictions["validation"].point) == len(split.validation)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("validation", [0.2, "out_of_fold"])
def test_test_rows_influence_no_other_prediction(lab, kind, validation):
    table = lab.mixed(
        "multiclass", rows=120, weights=np.random.default_rng(0).integers(0, 4, 120).astype(float)
    )
    split = make_splits(table, SplitSettings(test=0.25, validation=validation, inner_folds=2), 0)[0]
    values, target, weights = table.values.copy(), table.target.copy(), table.weights.copy()
    target[split.test] = (target[split.test] + 1) % 3
    weights[split.test] = 9
    values[split.test[1:], :3] *= 100
    values[split.test[1:], 3] = 0
    changed = replace(table, values=values, target=target, weights=weights)
    before, after = (lab.fit(own, split, kind, **small(kind, 5)).predictions for own in (table, changed))
    np.testing.assert_array_equal(before["validation"].scores, after["validation"].scores)
    np.testing.assert_array_equal(before["test"].scores[0], after["test"].scores[0])


@pytest.mark.parametrize("kind", SIZED)
@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_a_sweep_over_size_equals_separate_fits(lab, kind, task):
    table = lab.mixed(task)
    split = lab.thirds(table)
    recipes = [lab.recipe(table, kind, **small(kind, count)) for count in (12, 3, 6)]
    shared = share_fits(recipes)
    assert [position for _, position in shared] == [2, 0, 1]
    assert shared[0][0] == shared[1][0] == shared[2][0]
    together = run_model(shared[0][0], table, split, is_first=False)
    for recipe, (_, position) in zip(recipes, shared, strict=True):
        alone = run_model(recipe, table, split, is_first=False)[0]
        for part in ("point", "scores") if table.classes else ("point",):
            expected = getattr(alone.predictions["test"], part)
            np.testing.assert_allclose(
                getattr(together[position].predictions["test"], part), expected, atol=1e-6
            )
        assert together[position].out_of_bag == alone.out_of_bag


@pytest.mark.parametrize(
    "kind", ["tree", "random_forest", "gbdt", "gbdt_exact", "xgboost", "lightgbm", "svm", "mlp"]
)
@pytest.mark.parametrize(("unit", "offset"), [(1e-50, 0), (1e60, 0), (1, 1e12)])
def test_units_of_features_and_target_do_not_matter(lab, kind, unit, offset):
    table = lab.mixed("regression")
    split = lab.thirds(table)
    values = table.values.copy()
    values[:, :3] = values[:, :3] * unit + offset
    other = replace(table, values=values, target=table.target * unit + offset)
    usual, extreme = (
        skill(own, split, lab.fit(own, split, kind, **small(kind, 30))) for own in (table, other)
    )
    assert extreme == pytest.approx(usual, abs=0.08)


@pytest.mark.parametrize(
    "kind", ["tree", "bagging", "adaboost", "xgboost", "lightgbm", "linear", "svm", "knn", "mlp"]
)
def test_weights_decide_between_contradicting_rows(lab, kind):
    values = np.random.default_rng(0).normal(size=(400, 2))
    trusted = np.arange(400) % 3 == 0
    target = np.where(trusted, values[:, 0] > 0, values[:, 0] < 0).astype(int)
    table = lab.table(values, target, weights=np.where(trusted, 1000.0, 1.0))
    split = lab.split(np.arange(300), np.arange(300, 400)[trusted[300:]])
    params = {"params": {"min_weight_fraction_leaf": 0.05}} if kind == "tree" else small(kind)
    assert skill(table, split, lab.fit(table, split, kind, **params)) > 0.75


@pytest.mark.parametrize("kind", ["xgboost", "svm", "gbdt", "linear"])
def test_a_class_missing_from_training_keeps_its_column(lab, kind):
    table = lab.mixed("multiclass")
    rows = np.arange(240)
    split = lab.split(rows[:180][table.target[:180] != 1], rows[180:])
    prediction = lab.fit(table, split, kind).predictions["test"]
    assert prediction.scores.shape == (60, 3)
    assert set(prediction.point) == {0, 2}


def test_an_estimator_for_the_other_task_does_not_apply(lab):
    table = lab.mixed("regression")
    with pytest.raises(NotApplicableError, match="does not do regression"):
        lab.fit(table, lab.thirds(table), "sklearn.naive_bayes.GaussianNB")
    with pytest.raises(NotApplicableError, match="algorithm"):
        lab.fit(table, lab.thirds(table), "adaboost", params={"algorithm": "SAMME.R"})


@pytest.mark.parametrize(
    ("kind", "base", "params"),
    [
        ("bagging", "knn", {}),
        ("pasting", "svm", {}),
        ("random_patches", "linear", {"max_features": 0.9}),
        ("adaboost", "svm", {}),
        ("adaboost", "knn", {}),
    ],
)
def test_any_base_works(lab, kind, base, params, task):
    table = lab.mixed(task)
    split = lab.thirds(table)
    outcome = lab.fit(
        table, split, kind, is_first=True, base={"kind": base}, params={"n_estimators": 8, **params}
    )
    assert skill(table, split, outcome) > 0.5
    assert (outcome.out_of_bag is not None) == (kind in ("bagging", "random_patches"))


@pytest.mark.parametrize("kind", ["random_forest", "svm"])
def test_threads_change_no_prediction(lab, kind):
    table = lab.mixed("multiclass", rows=900)  # Enough for the SVM that has threads.
    one, two = (
        run_model(lab.recipe(table, kind), table, lab.thirds(table), False, threads)[0] for threads in (1, 2)
    )
    np.testing.assert_array_equal(one.predictions["test"].scores, two.predictions["test"].scores)
    np.testing.assert_array_equal(one.predictions["validation"].scores, two.predictions["validation"].scores)
    assert one.out_of_bag == two.out_of_bag
