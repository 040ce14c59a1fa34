import pickle
from dataclasses import replace

import numpy as np
import pytest

from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS, EnsembleKind
from ensembench.config.ensembles import EnsembleSettings, make_ensemble_recipe, tuned_recipe
from ensembench.config.metrics import Metric
from ensembench.config.table import SplitSettings
from ensembench.ensembles.combine import run_ensemble
from ensembench.errors import UserError
from ensembench.models.fit_split import run_model
from ensembench.serving import final
from ensembench.serving.final import Scored, finalise
from ensembench.splits.make import make_splits
from ensembench.store.outcomes import Outcome


class Study:
    """A study in this process."""

    def __init__(self, lab, table, metric, **split):
        self.lab, self.table, self.metric = lab, table, metric
        self.splits = make_splits(table, SplitSettings(repeats=1, **split), 0)

    def model(self, kind, name=None, **settings):
        recipe = self.lab.recipe(self.table, kind, **settings)
        return Scored(
            name or kind, recipe, [run_model(recipe, self.table, split, False)[0] for split in self.splits]
        )

    def ensemble(self, kind, *members):
        recipe = tuned_recipe(self.table.task, self.metric)
        if kind != "tuned":
            recipe = make_ensemble_recipe(EnsembleSettings(kind=kind), self.table.task, self.metric, None)
        outcomes = [
            run_ensemble(
                recipe, {own.name: own.outcomes[number] for own in members}, self.table, split, False
            )
            for number, split in enumerate(self.splits)
        ]
        return Scored(kind, recipe, outcomes, members)

    def final(self, model, threads=1):
        return finalise(model, self.table, self.splits, self.metric, 0, threads)


def sums(lab, rows, seed=0, **fields):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 3))
    return lab.table(values, np.maximum(values.sum(axis=1) + rng.normal(size=rows), 0), **fields)


@pytest.fixture(scope="module")
def study(lab):
    return Study(lab, sums(lab, 900), Metric("rmse"), folds=3)


def test_a_member_with_no_weight_is_never_fitted(lab, monkeypatch):
    values = np.random.default_rng(0).normal(size=(200, 3))
    study, fitted, fit = (
        Study(lab, lab.table(values, values.sum(axis=1)), Metric("rmse")),
        [],
        final.fit_on_all_rows,
    )
    monkeypatch.setattr(
        final, "fit_on_all_rows", lambda recipe, *rest: fitted.append(recipe.kind) or fit(recipe, *rest)
    )
    members = study.model("knn"), study.model("linear")
    model = study.final(study.ensemble("stacking", *members))
    assert (fitted, model.weights, model.holding_rows, model.rows_learnt) == (
        ["linear"],
        {"linear": 1},
        (),
        200,
    )
    assert study.final(study.ensemble("soft_vote", *members)).holding_rows == ("knn",)


class Second:
    def fit(self, outputs, target):
        self.weights_ = [0, 1]

    def predict(self, outputs):
        return outputs[:, 1]


def test_a_class_that_is_given_a_short_name_keeps_all_its_members(study, monkeypatch):
    monkeypatch.setitem(ENSEMBLE_KINDS, "second", EnsembleKind("", f"{__name__}.Second"))
    model = study.final(study.ensemble("second", study.model("knn"), study.model("linear")))
    columns = study.table.columns[:5]
    np.testing.assert_allclose(
        model.predict_raw(columns).point, model.members["linear"].predict(columns).point
    )


def test_it_has_the_members_that_it_was_scored_with_and_a_tuned_ones_best_candidate(study):
    broken = replace(study.model("tree"), outcomes=[Outcome("failed", "no")] * 3)
    tuned = study.ensemble(
        "tuned", *(study.model("knn", f"k{k}", params={"n_neighbors": k}) for k in (1, 20))
    )
    model = study.final(study.ensemble("soft_vote", broken, tuned, study.model("linear")))
    assert model.weights == {"tuned": 0.5, "linear": 0.5}
    assert model.members["tuned"].estimator.n_neighbors == 20
    assert list(study.final(tuned).members) == ["k20"]
    with pytest.raises(UserError, match="tree did not finish"):
        study.final(broken)


def test_it_floors_its_values_holds_fresh_rows_in_its_intervals_and_ignores_threads(lab, study):
    stack = study.ensemble("greedy", study.model("linear"), study.model("lightgbm"), study.model("knn"))
    model, fresh = pickle.loads(pickle.dumps(study.final(stack))), sums(lab, 4000, seed=1)
    point = model.predict(fresh.columns).point
    assert point.min() == 0 > model.predict_raw(fresh.columns).point.min()
    low, high = model.interval(fresh.columns, point, 0.9)
    assert 0.88 < np.mean((low <= fresh.target) & (fresh.target <= high)) < 0.925
    np.testing.assert_array_equal(study.final(stack, threads=2).predict(fresh.columns).point, point)
    with pytest.raises(UserError, match=r"at most 0\.998"):
        model.interval(fresh.columns, point, 0.9999)


@pytest.mark.parametrize("validation", [0.2, 0])
def test_a_fixed_test_file_teaches_it_nothing(lab, validation):
    table, predictions = lab.mixed("binary", 400, fixed_test_rows=100), []
    for target in (table.target, np.concatenate([table.target[:300], 1 - table.target[300:]])):
        study = Study(lab, replace(table, target=target), Metric("f1", 1), validation=validation)
        model = study.ensemble(
            "stacking" if validation else "soft_vote", study.model("tree"), study.model("linear")
        )
        predictions.append(study.final(model).predict(table.columns))
    np.testing.assert_array_equal(predictions[0].scores, predictions[1].scores)
    np.testing.assert_array_equal(predictions[0].point, predictions[1].point)


def test_it_flags_a_rare_class_and_says_how_well(lab):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(6000, 2))
    rare = (values[:, 0] + rng.logistic(size=6000) > 3.5).astype(np.int64)
    study = Study(lab, lab.table(values[:3000], rare[:3000]), Metric("roc_auc", 1), folds=3, validation=0)
    model, fresh = study.final(study.model("linear")), lab.table(values[3000:], rare[3000:])
    flagged = model.predict(fresh.columns).point == 1
    assert flagged.mean() == pytest.approx(rare.mean(), rel=0.3)
    assert model.precision == pytest.approx(fresh.target[flagged].mean(), abs=0.1)
    assert f"recall {model.recall:.2f}" in model.describe(("no", "yes"))[-1]
