from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import BaggingRegressor, GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from ensembench.config.table import SplitSettings
from ensembench.splits.make import make_splits


def numbers(lab, regression=False, **fields):
    values = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    signal = (values[:, 0] + values[:, 1] * values[:, 2]).astype(float)
    table = lab.table(values, signal if regression else (signal > 0).astype(int), **fields)
    return table, make_splits(table, SplitSettings(test=0.25, validation="out_of_fold"), 0)[0]


def test_validation_predictions_come_from_models_that_did_not_see_the_row(lab):
    table, split = numbers(lab)
    X, y = table.values, table.target
    outcome = lab.fit(table, split, "linear", scale=False)
    inner = [LogisticRegression().fit(X[fold.fit], y[fold.fit]) for fold in split.inner]
    held = [model.predict_proba(X[fold.held]) for model, fold in zip(inner, split.inner, strict=True)]
    assert sorted(split.validation) == sorted(split.train)
    np.testing.assert_allclose(outcome.predictions["validation"].scores, np.concatenate(held), atol=1e-3)


def test_a_booster_is_refitted_on_all_rows_with_its_inner_folds_mean_round(lab):
    table, split = numbers(lab, regression=True)
    settings = {"params": {"n_estimators": 80, "learning_rate": 0.3, "random_state": 0}}
    inner = [
        lab.fit(
            table,
            replace(split, train=np.append(fold.fit, fold.held), stopping=fold, inner=()),
            "gbdt_exact",
            **settings,
        )
        for fold in split.inner
    ]
    rounds = round(np.mean([outcome.stopping.best_round for outcome in inner]))
    own = GradientBoostingRegressor(**settings["params"] | {"n_estimators": rounds})
    expected = own.fit(table.values[split.train], table.target[split.train]).predict(table.values[split.test])
    outcome = lab.fit(table, split, "gbdt_exact", **settings)
    np.testing.assert_allclose(outcome.predictions["test"].point, expected)
    averaged = np.mean([expected, *(fold.predictions["test"].point for fold in inner)], axis=0)
    np.testing.assert_allclose(outcome.averaged["test"].point, averaged)


def test_a_single_tree_stays_a_single_tree(lab):
    table, split = numbers(lab)
    tree = DecisionTreeClassifier(random_state=split.seed).fit(
        table.values[split.train], table.target[split.train]
    )
    given = lab.fit(table, split, "tree").predictions["test"].scores
    np.testing.assert_array_equal(given, tree.predict_proba(table.values[split.test]))


def test_a_forests_out_of_bag_predictions_match_scikit_learn_and_stand_in(lab):
    table, split = numbers(lab)
    outcome = lab.fit(table, split, "random_forest")
    forest = RandomForestClassifier(oob_score=True, random_state=split.seed)
    forest.fit(table.values[split.train], table.target[split.train])
    by_row = outcome.predictions["validation"].scores[np.argsort(split.validation)]
    np.testing.assert_allclose(by_row, forest.oob_decision_function_)
    assert outcome.out_of_bag == pytest.approx(forest.oob_score_)
    assert not outcome.averaged


def test_random_patches_out_of_bag_score_matches_scikit_learn(lab):
    table, split = numbers(lab, regression=True)
    patches = BaggingRegressor(n_estimators=50, max_features=0.7, oob_score=True, random_state=split.seed)
    patches.fit(table.values[split.train], table.target[split.train])
    assert lab.fit(table, split, "random_patches").out_of_bag == pytest.approx(patches.oob_score_)


@pytest.mark.parametrize("copies", [2, 8])
def test_copies_of_a_row_do_not_vouch_for_each_other_out_of_bag(lab, copies):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), copies)
    table = lab.table(rng.normal(size=(150, 3))[groups], rng.integers(2, size=150)[groups], groups=groups)
    split = make_splits(table, SplitSettings(test=0.2, validation="out_of_fold"), 0)[0]
    outcome = lab.fit(table, split, "random_forest")
    assert np.mean(outcome.predictions["validation"].point == table.target[split.validation]) < 0.65
    assert (outcome.out_of_bag or 0) < 0.65
