import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import percentileofscore
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.ensemble import (
    RandomForestClassifier,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.ensembles import EnsembleRecipe, EnsembleSettings, make_ensemble_recipe
from ensembench.ensembles.combine import run_ensemble
from ensembench.errors import NotApplicableError
from ensembench.store.outcomes import Outcome, Prediction

MEMBERS = {
    "classification": [
        DecisionTreeClassifier(max_depth=2, random_state=0),
        KNeighborsClassifier(),
        GaussianNB(),
    ],
    "regression": [DecisionTreeRegressor(max_depth=3, random_state=0), KNeighborsRegressor(), Ridge()],
}


class Bench:
    """Three members fitted by our code, and the same three for scikit-learn."""

    def __init__(self, lab, loader):
        X, y = loader(return_X_y=True)
        order = np.random.default_rng(0).permutation(len(y))
        self.X, self.y = X[order].astype(np.float32), y[order]
        self.table = lab.table(self.X, self.y)
        self.split = lab.thirds(self.table)
        self.named = [(f"m{n}", clone(model)) for n, model in enumerate(MEMBERS[self.table.task])]
        self.members = [
            lab.fit(
                self.table,
                self.split,
                f"{type(model).__module__}.{type(model).__name__}",
                scale=False,
                params=model.get_params(),
            )
            for _, model in self.named
        ]
        self.train, self.validation, self.test = (
            (self.X[rows], self.y[rows])
            for rows in (self.split.train, self.split.validation, self.split.test)
        )

    def combine(self, kind, members=None, weights=None, explains=False, **options):
        mix = make_ensemble_recipe(
            EnsembleSettings(kind=kind, **options), self.table.task, self.metric, weights
        )
        return run_ensemble(mix, members or self.members, self.table, self.split, explains)

    @property
    def metric(self):
        return "accuracy" if self.table.classes else "rmse"

    def prefit(self):
        return [(name, model.fit(*self.train)) for name, model in self.named]


@pytest.fixture(scope="module", params=[load_breast_cancer, load_wine])
def classes(lab, request):
    return Bench(lab, request.param)


@pytest.fixture(scope="module")
def values(lab):
    return Bench(lab, load_diabetes)


@pytest.mark.parametrize("weights", [None, (2.0, 1.0, 1.0)])
def test_votes_match_scikit_learn(classes, weights):
    hard, soft = (
        VotingClassifier(classes.named, voting=voting, weights=weights).fit(*classes.train)
        for voting in ("hard", "soft")
    )
    X = classes.test[0]
    np.testing.assert_array_equal(
        classes.combine("hard_vote", weights=weights).predictions["test"].point, hard.predict(X)
    )
    for kind in ("soft_vote", "weighted_vote") if weights else ("soft_vote",):
        given = classes.combine(kind, weights=weights).predictions["test"].scores
        np.testing.assert_allclose(given, soft.predict_proba(X), atol=1e-5)


def test_regression_votes_match_scikit_learn(values):
    voter = VotingRegressor(values.named).fit(*values.train)
    X = values.test[0]
    np.testing.assert_allclose(
        values.combine("soft_vote").predictions["test"].point, voter.predict(X), rtol=1e-4
    )
    middle = np.median(voter.transform(X), axis=1)
    np.testing.assert_allclose(values.combine("median").predictions["test"].point, middle, rtol=1e-4)


def test_a_stack_matches_scikit_learn(classes):
    stack = StackingClassifier(classes.prefit(), cv="prefit").fit(*classes.validation)
    given = classes.combine("stacking").predictions["test"].scores
    np.testing.assert_allclose(given, stack.predict_proba(classes.test[0]), atol=2e-3)


@pytest.mark.parametrize("passthrough", [False, True])
def test_a_regression_stack_matches_scikit_learn(values, passthrough):
    blender = make_pipeline(StandardScaler(), Ridge())
    stack = StackingRegressor(values.prefit(), blender, cv="prefit", passthrough=passthrough).fit(
        *values.validation
    )
    given = values.combine("stacking", passthrough=passthrough).predictions["test"].point
    np.testing.assert_allclose(given, stack.predict(values.test[0]), rtol=1e-3)


def test_a_forest_blender_on_labels_matches_scikit_learn(classes):
    forest = RandomForestClassifier(200, oob_score=True, random_state=0)
    stack = StackingClassifier(classes.prefit(), forest, cv="prefit", stack_method="predict").fit(
        *classes.validation
    )
    ours = classes.combine(
        "stacking", inputs="labels", blender={"kind": "random_forest", "params": {"n_estimators": 200}}
    )
    assert np.mean(ours.predictions["test"].point == stack.predict(classes.test[0])) > 0.9
    assert ours.out_of_bag == pytest.approx(stack.final_estimator_.oob_score_, abs=0.06)


@pytest.mark.parametrize("blender", ["svm", "lightgbm", "knn"])
def test_any_model_can_blend(classes, blender):
    params = {"min_child_samples": 3} if blender == "lightgbm" else {}
    outcome = classes.combine("stacking", blender={"kind": blender, "params": params}, explains=True)
    assert np.mean(outcome.predictions["test"].point == classes.test[1]) > 0.8
    assert len(outcome.without) == 3
    assert not outcome.without_is_exact


@pytest.mark.parametrize("kind", ["rank_average", "zscore_average", "minmax_average"])
def test_normalised_averages_match_a_direct_computation(lab, classes, kind):
    margins = lab.fit(classes.table, classes.split, "sklearn.linear_model.RidgeClassifier")
    assert not margins.predictions["test"].probabilistic
    members = [classes.members[0], margins]
    expected = []
    for member in members:
        seen, new = (member.predictions[rows].scores.reshape(-1, 1) for rows in ("validation", "test"))
        if kind == "rank_average":
            expected.append(percentileofscore(seen.ravel(), new.ravel(), kind="mean") / 100)
        else:
            expected.append(
                (StandardScaler() if kind == "zscore_average" else MinMaxScaler())
                .fit(seen)
                .transform(new)
                .ravel()
            )
    given = classes.combine(kind, members).predictions["test"]
    np.testing.assert_allclose(
        given.scores.ravel(), np.mean(expected, axis=0), atol=0.01 if "rank" in kind else 1e-9
    )
    assert not given.probabilistic


@pytest.mark.parametrize("bench", ["wine", "diabetes"])
def test_greedy_matches_caruanas_loop_written_out(lab, bench):
    bench = Bench(lab, load_wine if bench == "wine" else load_diabetes)
    loss, part = (log_loss, "scores") if bench.table.classes else (mean_squared_error, "point")
    outputs = [getattr(member.predictions["validation"], part).astype(float) for member in bench.members]
    outputs = [own / own.sum(axis=1, keepdims=True) if own.ndim == 2 else own for own in outputs]
    picked, history = [], []
    for _ in range(12):
        losses = [
            loss(bench.validation[1], np.mean([outputs[n] for n in [*picked, m]], axis=0)) for m in range(3)
        ]
        picked.append(int(np.argmin(losses)))
        history.append(min(losses))
    best = picked[: int(np.argmin(history)) + 1]
    np.testing.assert_allclose(
        bench.combine("greedy", steps=12).weights, np.bincount(best, minlength=3) / len(best)
    )


def test_score_weights_are_gains_over_the_commonest_class(classes):
    truth = classes.validation[1]
    floor = np.bincount(truth).max() / len(truth)
    gains = np.array(
        [np.mean(member.predictions["validation"].point == truth) - floor for member in classes.members]
    )
    np.testing.assert_allclose(classes.combine("weighted_vote").weights, gains / gains.sum())


def test_tuning_picks_on_validation_rows_even_where_test_rows_disagree(values):
    truth = {rows: getattr(values, rows)[1] for rows in ("validation", "test")}
    candidates = [
        Outcome(predictions={rows: Prediction(truth[rows] + error) for rows, error in errors.items()})
        for errors in ({"validation": 5, "test": 0}, {"validation": 1, "test": 50})
    ]
    outcome = run_ensemble(
        EnsembleRecipe("tuned", "regression", True, "rmse"), candidates, values.table, values.split, True
    )
    assert outcome.weights == (0, 1)
    np.testing.assert_array_equal(outcome.predictions["test"].point, truth["test"] + 50)


@pytest.mark.parametrize("kind", ENSEMBLE_KINDS)
def test_every_ensemble_runs_or_does_not_apply_and_ignores_other_test_rows(lab, kind, task):
    table = lab.mixed(task)
    split = lab.thirds(table)
    members = [lab.fit(table, split, name) for name in ("tree", "linear", "knn")]
    mix = make_ensemble_recipe(
        EnsembleSettings(kind=kind), table.task, "accuracy" if table.classes else "rmse", None
    )
    if task == "regression" and not ENSEMBLE_KINDS[kind].regression:
        with pytest.raises(NotApplicableError):
            run_ensemble(mix, members, table, split, explains=True)
        return
    whole = run_ensemble(mix, members, table, split, explains=True)
    target = table.target.copy()
    target[split.test] = target[split.test][::-1]
    few = [
        replace(own, predictions=own.predictions | {"test": own.predictions["test"].take(slice(5))})
        for own in members
    ]
    part = run_ensemble(
        mix, few, replace(table, target=target), replace(split, test=split.test[:5]), explains=False
    )
    np.testing.assert_allclose(part.predictions["test"].point, whole.predictions["test"].point[:5], rtol=1e-5)
    pair = run_ensemble(mix, members[1:], table, split, explains=False).predictions["test"].point
    truth = table.target[split.test]
    name, value = (
        ("accuracy", np.mean(pair == truth)) if table.classes else ("mae", np.abs(pair - truth).mean())
    )
    assert whole.without[0][name] == pytest.approx(value)


def test_a_named_member_without_probabilities_rules_out_a_soft_vote(lab, classes):
    members = [
        *classes.members,
        lab.fit(classes.table, classes.split, "sklearn.linear_model.RidgeClassifier"),
    ]
    assert classes.combine("soft_vote", members).members == (0, 1, 2)
    strict = EnsembleRecipe("soft_vote", "classification", lenient=False)
    with pytest.raises(NotApplicableError, match="probabilities"):
        run_ensemble(strict, members, classes.table, classes.split, explains=False)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 2), min_size=1, max_size=4))
def test_a_hard_vote_does_not_depend_on_the_members_order(lab, labels):
    table, split = lab.table(np.zeros((3, 1)), [0, 1, 2]), lab.split([0, 1], [2])
    for order in set(itertools.permutations(labels)):
        members = [Outcome(predictions={"test": Prediction(np.array([label]))}) for label in order]
        voted = run_ensemble(
            EnsembleRecipe("hard_vote", "classification", False), members, table, split, explains=False
        )
        assert voted.predictions["test"].point[0] == min(
            labels, key=lambda label: (-labels.count(label), label)
        )
