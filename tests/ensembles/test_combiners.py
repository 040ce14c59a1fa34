import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import percentileofscore
from sklearn.base import BaseEstimator, RegressorMixin, clone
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

from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS, EnsembleKind
from ensembench.config.ensembles import EnsembleSettings, make_ensemble_recipe, tuned_recipe
from ensembench.config.metrics import Metric
from ensembench.ensembles.combine import run_ensemble
from ensembench.ensembles.custom import check_combiners
from ensembench.errors import SettingError
from ensembench.store.outcomes import Outcome, Prediction

MEMBERS = {
    "classification": [
        DecisionTreeClassifier(max_depth=2, random_state=0),
        KNeighborsClassifier(),
        GaussianNB(),
    ],
    "regression": [DecisionTreeRegressor(max_depth=3, random_state=0), KNeighborsRegressor(), Ridge()],
}


def combine(kind, outcomes, table, split, weights=None, explains=False, metric=None, **settings):
    metric = metric or Metric("accuracy" if table.classes else "rmse")
    recipe = make_ensemble_recipe(EnsembleSettings(kind=kind, **settings), table.task, metric, weights)
    return run_ensemble(recipe, {f"m{n}": own for n, own in enumerate(outcomes)}, table, split, explains)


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

    def combine(self, kind, outcomes=None, **options):
        return combine(kind, outcomes or self.members, self.table, self.split, **options)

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
    given = classes.combine("stacking", blender={"kind": "linear"}).predictions["test"].scores
    np.testing.assert_allclose(given, stack.predict_proba(classes.test[0]), atol=2e-3)


@pytest.mark.parametrize("passthrough", [False, True])
def test_a_regression_stack_matches_scikit_learn(values, passthrough):
    blender = make_pipeline(StandardScaler(), Ridge())
    stack = StackingRegressor(values.prefit(), blender, cv="prefit", passthrough=passthrough).fit(
        *values.validation
    )
    given = (
        values.combine("stacking", passthrough=passthrough, blender={"kind": "linear"})
        .predictions["test"]
        .point
    )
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
        bench.combine("greedy", steps=12, bags=1).weights, np.bincount(best, minlength=3) / len(best)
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
    recipe = tuned_recipe("regression", Metric("rmse"))
    outcome = run_ensemble(recipe, dict(zip("ab", candidates, strict=True)), values.table, values.split, True)
    assert outcome.weights == (0, 1)
    np.testing.assert_array_equal(outcome.predictions["test"].point, truth["test"] + 50)


@pytest.mark.parametrize("kind", ENSEMBLE_KINDS)
def test_every_ensemble_runs_or_does_not_apply_and_ignores_other_test_rows(lab, kind, task):
    table = lab.mixed(task)
    split = lab.thirds(table)
    members = [lab.fit(table, split, name) for name in ("tree", "linear", "knn")]
    whole = combine(kind, members, table, split, explains=True)
    if task == "regression" and not ENSEMBLE_KINDS[kind].regression:
        assert whole.status == "not_applicable"
        return
    target = table.target.copy()
    target[split.test] = target[split.test][::-1]
    few = [
        replace(own, predictions=own.predictions | {"test": own.predictions["test"].take(slice(5))})
        for own in members
    ]
    part = combine(kind, few, replace(table, target=target), replace(split, test=split.test[:5]))
    np.testing.assert_allclose(part.predictions["test"].point, whole.predictions["test"].point[:5], rtol=1e-5)
    assert len(whole.predictions["validation"].point) == len(split.validation)
    gone = int(np.argmax(whole.weights or 0))
    pair = combine(kind, members[:gone] + members[gone + 1 :], table, split).predictions["test"].point
    truth = table.target[split.test]
    name, value = (
        ("accuracy", np.mean(pair == truth)) if table.classes else ("mae", np.abs(pair - truth).mean())
    )
    assert whole.without[gone][name] == pytest.approx(value)


def test_a_named_member_without_probabilities_rules_out_a_soft_vote(lab, classes):
    members = [
        *classes.members,
        lab.fit(classes.table, classes.split, "sklearn.linear_model.RidgeClassifier"),
    ]
    assert classes.combine("soft_vote", members).members == (0, 1, 2)
    named = classes.combine("soft_vote", members, members=["m0", "m1", "m2", "m3"])
    assert (named.status, named.reason) == (
        "not_applicable",
        "soft_vote needs probabilities, which m3 lacks.",
    )


def test_a_failed_member_is_passed_over_unless_it_is_named(values):
    members = [values.members[0], Outcome("timeout"), values.members[1]]
    assert values.combine("greedy", members).members == (0, 2)
    named = values.combine("greedy", members, members=["m0", "m1", "m2"])
    assert (named.status, named.reason) == ("failed", "its member m1 failed")
    assert values.combine("greedy", [Outcome("not_applicable"), Outcome("failed")]).status == "failed"


def test_a_member_with_no_validation_predictions_can_only_vote(values):
    outsider = Outcome(predictions={"test": values.members[0].predictions["test"]})
    assert values.combine("stacking", [*values.members, outsider]).members == (0, 1, 2)
    vote = values.combine("soft_vote", [*values.members, outsider])
    assert (vote.members, list(vote.predictions)) == ((0, 1, 2, 3), ["test"])


@pytest.mark.parametrize(("blender", "slack"), [("tree", None), ("random_forest", 0.2)])
def test_an_ensembles_validation_predictions_were_made_without_their_rows_or_groups(lab, blender, slack):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(300) // 3)
    table = lab.table(np.zeros((300, 1)), rng.normal(size=100)[groups], groups=groups)
    split = lab.split([0, 1], [2], rng.permutation(300))
    member = Outcome(
        predictions={rows: Prediction(groups[getattr(split, rows)] * 1.0) for rows in ("validation", "test")}
    )
    # The member gives only the group's number, which a tree learns by heart.
    stack = combine("stacking", [member], table, split, blender={"kind": blender})
    assert stack.predictions["test"].point == pytest.approx(table.target[2], abs=slack)
    assert abs(np.corrcoef(stack.predictions["validation"].point, table.target[split.validation])[0, 1]) < 0.3
    same = combine("greedy", [member], table, split).predictions["validation"]
    np.testing.assert_array_equal(same.point, groups[split.validation])


def stored(split, *outputs):
    def predicted(own):
        return Prediction(own) if own.ndim == 1 else Prediction(own.argmax(axis=1), own, True)

    return [
        Outcome(predictions={rows: predicted(own[getattr(split, rows)]) for rows in ("validation", "test")})
        for own in outputs
    ]


@pytest.mark.parametrize("kind", ["stacking", "greedy"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_on_few_rows_a_learnt_ensemble_beats_its_best_member_and_drops_a_useless_one(lab, kind, classes):
    rng = np.random.default_rng(0)
    signal = 2 * rng.normal(size=(3000, classes or 1))
    outputs = [signal + noise * rng.normal(size=signal.shape) for noise in (1, 1, 1.2, 1.5)]
    outputs = [softmax(own, axis=1) if classes else own[:, 0] for own in (*outputs, -signal)]
    truth = (signal + rng.gumbel(size=signal.shape)).argmax(axis=1) if classes else signal[:, 0]
    table, split = lab.table(signal, truth), lab.split([0, 1], np.arange(80, 3000), np.arange(80))
    loss = log_loss if classes else mean_squared_error
    outcome = combine(kind, stored(split, *outputs), table, split)
    given = outcome.predictions["test"]
    assert loss(truth[80:], given.scores if classes else given.point) < min(
        loss(truth[80:], own[80:]) for own in outputs
    )
    assert outcome.weights[-1] == 0 or (kind == "greedy" and outcome.weights[-1] < 0.1)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_stack_of_values_finds_the_true_weights_in_any_unit(lab, unit):
    outputs = np.random.default_rng(0).normal(size=(3, 2000)) * unit
    table, split = (
        lab.table(outputs.T, np.array([0.7, 0.3, 0]) @ outputs),
        lab.split([0, 1], [2], np.arange(2000)),
    )
    np.testing.assert_allclose(
        combine("stacking", stored(split, *outputs), table, split).weights, [0.7, 0.3, 0], atol=0.01
    )
    assert combine("stacking", stored(split, table.target, outputs[2]), table, split).weights == (1, 0)


def test_greedy_selects_for_the_ranking_metric(lab):
    truth = np.random.default_rng(0).normal(size=500)
    table, split = lab.table(truth[:, None], truth), lab.split([0, 1], [2], np.arange(500))
    members = stored(split, np.zeros(500), np.full(500, 1.28))
    assert combine("greedy", members, table, split).weights[0] > 0.9
    assert combine("greedy", members, table, split, metric=Metric("pinball", quantile=0.9)).weights[1] > 0.85


class PlainMean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return X.mean(axis=1)


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, outputs, target):
        self.weights_ = [1, 1, -2]

    def predict(self, outputs):
        return np.array([self.answer] * len(outputs))


def test_a_users_blender_gets_its_members_outputs_as_they_are(values):
    blended = values.combine("stacking", blender={"kind": f"{__name__}.PlainMean"})
    np.testing.assert_allclose(
        blended.predictions["test"].point, values.combine("soft_vote").predictions["test"].point, rtol=1e-5
    )


def test_the_documented_combiner_runs(classes, values, repository, tmp_path, monkeypatch):
    page = (repository / "docs/ensembles.md").read_text(encoding="utf-8")
    (tmp_path / "documented.py").write_text(page.split("```python")[1].split("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    for bench, part in ((classes, "scores"), (values, "point")):
        own, median = bench.combine("documented.TrimmedMean", params={"share": 0.34}), bench.combine("median")
        for rows in ("validation", "test"):
            np.testing.assert_allclose(
                getattr(own.predictions[rows], part), getattr(median.predictions[rows], part), atol=1e-5
            )


@pytest.mark.parametrize(("answer", "reason"), [([0.5] * 7, "shape"), (-1, "labels"), (np.nan, "finite")])
def test_a_users_combiner_is_checked(classes, answer, reason):
    kind = f"{__name__}.Answering"
    assert classes.combine(kind, params={"answer": 1}).weights == (0.25, 0.25, 0.5)
    with pytest.raises(ValueError, match=reason):
        classes.combine(kind, params={"answer": answer})
    with pytest.raises(ValueError, match="sum to 1"):
        classes.combine(kind, params={"answer": [5.0] * len(classes.table.classes)})


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        (f"{__name__}.Anwsering", {}, "mine.kind: .* Did you mean 'Answering'"),
        ("numpy.mean", {}, "mine.kind: .* `fit` and `predict`"),
        (f"{__name__}.Answering", {"anwser": 1}, "mine.params: .* 'anwser'"),
    ],
)
def test_a_combiner_that_cannot_be_built_is_refused_by_name(kind, params, message):
    with pytest.raises(SettingError, match=message):
        check_combiners({"mine": EnsembleSettings(kind=kind, params=params)})


def test_a_built_in_combiner_that_is_a_class_is_checked_as_early(monkeypatch):
    kind = EnsembleKind("A class.", "sklearn.linear_model.Ridge", options=("params",))
    monkeypatch.setitem(ENSEMBLE_KINDS, "own", kind)
    check_combiners({name: EnsembleSettings(kind=name) for name in ENSEMBLE_KINDS})
    with pytest.raises(SettingError, match="refuses them"):
        check_combiners({"mine": EnsembleSettings(kind="own", params={"alfa": 1})})


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 2), min_size=1, max_size=4))
def test_a_hard_vote_does_not_depend_on_the_members_order(lab, labels):
    table, split = lab.table(np.zeros((3, 1)), [0, 1, 2]), lab.split([0, 1], [2])
    for order in set(itertools.permutations(labels)):
        members = [Outcome(predictions={"test": Prediction(np.array([label]))}) for label in order]
        voted = combine("hard_vote", members, table, split)
        assert voted.predictions["test"].point[0] == min(
            labels, key=lambda label: (-labels.count(label), label)
        )
