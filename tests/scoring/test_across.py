import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.multitest import multipletests

from ensembench.report.across import across_report
from ensembench.scoring.across import compare_across
from ensembench.scoring.evaluate import evaluate
from ensembench.scoring.evaluation import Comparison, ScoredModel
from ensembench.scoring.ranks import elo, fewest_effects, wilcoxon

ROLES = {"lightgbm": "learner", "xgboost": "learner", "bagging": "learner"}


@pytest.fixture(scope="module")
def with_errors(make_results):
    """An evaluation in which each model has the given RMSE, or fails for None. The baseline has 1."""
    target = np.tile([-1.0, 1.0], 10)
    blank = evaluate(make_results(target, {}, "rmse", {"test": 0.5}))

    def build(errors, unit=1.0, comparisons=()):
        leaderboard = [
            ScoredModel(name, name, ROLES.get(name, "single"), "ok", mean=unit * error, timings={0: (1, 0)})
            if error is not None
            else ScoredModel(name, name, "single", "failed")
            for name, error in sorted({"baseline": 1, **errors}.items(), key=lambda own: own[1] or 9)
        ]
        return dataclasses.replace(blank, leaderboard=tuple(leaderboard), comparisons=comparisons)

    return build


ERRORS = np.array([0.2, 0.3, 0.32, 0.6]) + np.random.default_rng(0).normal(0, 0.04, (12, 4))


@pytest.fixture(scope="module")
def suite(with_errors):
    return [with_errors(dict(zip("abcd", row, strict=True)), 10.0**n) for n, row in enumerate(ERRORS)]


def adjusted(pairs):
    return multipletests(
        [stats.wilcoxon(ERRORS[:, a], ERRORS[:, b]).pvalue for a, b in pairs], method="holm"
    )[1]


def test_ranks_and_tests_match_scipy_and_statsmodels_whatever_the_units(suite):
    ranking = compare_across(suite).ranking
    assert [own.scored.name for own in ranking.models] == list("abcd")
    assert [own.mean_rank for own in ranking.models] == pytest.approx(stats.rankdata(ERRORS, axis=1).mean(0))
    assert ranking.friedman_p == pytest.approx(stats.friedmanchisquare(*ERRORS.T).pvalue)
    assert [pair.p_holm for pair in ranking.pairs] == pytest.approx(
        adjusted(itertools.combinations(range(4), 2))
    )
    wins = (ERRORS[:, :, None] < ERRORS[:, None]).sum(axis=0)
    assert (ranking.wins == wins).all()
    assert [own.win_rate for own in ranking.models] == pytest.approx(wins.sum(axis=1) / 36)
    assert ranking.cliques == ((1, 2),)


def test_a_reference_is_adjusted_over_its_own_comparisons_alone(suite):
    tests = compare_across(suite, "b").reference
    assert [test.p_holm for test in tests] == pytest.approx(adjusted([(1, 0), (1, 2), (1, 3)]))
    assert across_report(suite, "b").headline[0] == "Over 12 datasets, b is better than d, and worse than a."


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(-3, 4).filter(bool), min_size=1, max_size=9))
def test_wilcoxons_p_under_ties_is_that_of_every_choice_of_signs(differences):
    ranks = stats.rankdata(np.abs(differences))
    sums = np.array(list(itertools.product((-1, 1), repeat=len(ranks)))) @ ranks
    expected = np.mean(abs(sums) >= abs(np.sign(differences) @ ranks))
    assert wilcoxon(np.array([0, *differences])) == pytest.approx(expected)


def test_wilcoxons_p_on_many_datasets_is_scipys():
    differences = np.random.default_rng(0).integers(-4, 7, 100)
    assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_elo_is_a_logistic_regression_on_the_wins():
    ranks = stats.rankdata(np.random.default_rng(0).normal([0, 0.5, 1, 2], 1, (400, 4)), axis=1)
    pairs = list(itertools.permutations(range(4), 2))
    games = np.repeat([np.eye(4)[a] - np.eye(4)[b] for a, b in pairs], 400, axis=0)
    won = np.concatenate([ranks[:, a] < ranks[:, b] for a, b in pairs])
    strengths = LogisticRegression(C=1e6, fit_intercept=False, tol=1e-8).fit(games, won).coef_[0]
    rating, low, high = elo(ranks)
    assert rating == pytest.approx(1000 + 400 / np.log(10) * (strengths - strengths.mean()), abs=1)
    assert ((high - low > 20) & (high - low < 80) & (low < rating) & (rating < high)).all()


def test_a_clean_sweep_has_finite_ratings_in_order():
    rating, *_ = elo(np.tile(np.arange(1.0, 31), (100, 1)))
    assert np.isfinite(rating).all()
    assert (np.diff(rating) < 0).all()


def test_the_bound_on_real_effects_is_too_high_at_most_as_often_as_its_level():
    chance = np.random.default_rng(0).uniform(size=(2000, 4))
    bounds = np.array([fewest_effects(np.r_[own, 1e-9, 1e-9], 0.05) for own in chance])
    assert bounds.min() == 2
    assert 0.035 < np.mean(bounds > 2) < 0.065


def test_the_rows_of_a_few_datasets_can_answer_what_their_ranks_cannot(with_errors):
    clear = (Comparison("tree", "lightgbm", 0.4, 0.3, 0.5, 1e-6, "worse"),)
    few = [with_errors({"lightgbm": 0.1, "tree": 0.5}, comparisons=clear)] * 3
    (answer,) = [line for line in across_report(few).headline if "tree?" in line]
    assert "Yes: ahead on 3 of 3 datasets (p = 0.25), and surely better on all." in answer
    assert across_report(few).headline[0] == answer


def test_the_larger_side_of_a_question_gains_nothing_by_luck(with_errors):
    rows = [{"lightgbm": a, "xgboost": 0.6 - a, "bagging": 0.3} for a in (0.2, 0.4) * 5]
    (question,) = compare_across(list(map(with_errors, rows))).questions
    assert (question.model, question.wins) == ("boosting", 0)


@pytest.mark.parametrize(("datasets", "expected"), [(6, "So few datasets"), (7, "better than b and c")])
def test_too_few_datasets_are_exactly_those_on_which_a_clean_sweep_fails(with_errors, datasets, expected):
    suite = [with_errors({"a": 0.1, "b": 0.2 + n / 99, "c": 0.5 + n / 50}) for n in range(datasets)]
    assert expected in " ".join(across_report(suite).headline)


def test_models_that_tie_everywhere_do_not_differ(with_errors):
    ranking = compare_across([with_errors(dict.fromkeys("abc", 0.1))] * 3).ranking
    assert (ranking.friedman_p, ranking.cliques, ranking.pairs[0].ties) == (1, ((0, 2),), 3)


def test_a_failure_ranks_last_and_a_model_that_did_not_run_is_left_out(with_errors):
    whole = with_errors({"a": 0.1, "b": 0.2, "c": 0.3})
    suite = [whole, whole, with_errors({"a": None, "b": 0.2}), dataclasses.replace(whole, leaderboard=())]
    ranking = compare_across(suite).ranking
    assert ([own.mean_rank for own in ranking.models], ranking.left_out) == ([4 / 3, 5 / 3], ("c",))
    assert [test.datasets for test in compare_across(suite, "a").reference] == [3, 2]
    assert compare_across(suite, "c").ranking.datasets == 2
    assert compare_across([suite[2], with_errors({"c": 0.1, "b": 0.2})]).ranking is None
