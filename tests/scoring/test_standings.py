from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ensembench.scoring.evaluate import evaluate, judge
from ensembench.store.outcomes import Outcome, Prediction

TARGET = np.arange(400) % 2


def with_splits(results, counts, **changes):
    models = (
        replace(own, outcomes=own.outcomes[: counts[own.name]], **changes) if own.name in counts else own
        for own in results.models
    )
    return replace(results, models=tuple(models))


def test_one_of_six_equal_models_is_seldom_called_worse_and_poor_ones_mostly_are(make_results, flipped):
    wronged = found = 0
    for seed in range(50):
        shares = {f"m{at}": 0.2 for at in range(6)} | {"poor": 0.28}
        models = {name: flipped(TARGET, share, (seed, at)) for at, (name, share) in enumerate(shares.items())}
        evaluation = judge(make_results(TARGET, models, split={"repeats": 1}))
        wronged += sum(evaluation.model(f"m{at}").standing == "worse" for at in range(6))
        found += evaluation.model("poor").standing == "worse"
    assert wronged <= 0.05 * 6 * 50
    assert found >= 30


def test_luck_from_fit_to_fit_is_not_taken_for_a_difference(make_results, flipped):
    def unstable(seed):
        return lambda split: flipped(TARGET, np.random.default_rng((seed, split.seed)).uniform(0, 0.45), 0)

    studies = (
        make_results(TARGET, {"a": unstable(n), "b": unstable(n + 99)}, split={"repeats": 1})
        for n in range(40)
    )
    evaluations = [judge(results) for results in studies]
    # The fits are independent, so a t-test over the splits is exact. Rows alone would part half the pairs.
    exact = [stats.ttest_rel(*(own.model(n).scores["accuracy"] for n in "ab")).pvalue for own in evaluations]
    assert sum(own.ranked[1].standing == "worse" for own in evaluations) <= np.less(exact, 0.05).sum() + 1


@pytest.mark.parametrize("groups", [5, 8])
def test_testing_the_same_groups_again_is_no_new_evidence(make_results, groups):
    rng = np.random.default_rng(0)
    group, target = np.arange(400) % groups, 5 * rng.normal(size=400)
    gaps = rng.uniform(0.1, 0.5, groups)
    once = make_results(
        target,
        {"a": target + 1, "b": target + 1 + gaps[group]},
        "mae",
        {"folds": groups, "repeats": 1},
        groups=group,
    )
    repeated = [
        replace(own, outcomes=own.outcomes * 3, fit_seconds=(1.0,) * 24, predict_seconds=(0.0,) * 24)
        for own in once.models
    ]
    thrice = replace(once, splits=once.splits * 3, models=tuple(repeated))
    first, again = (judge(own).comparison("b", "a").p for own in (once, thrice))
    assert again == pytest.approx(first) == stats.ttest_1samp(gaps, 0).pvalue
    assert judge(thrice).winner == "a"


def test_no_model_is_worse_above_one_that_is_undecided(make_results):
    rng = np.random.default_rng(1)
    target, errors = 9 * rng.normal(size=400), rng.normal(size=400)
    models = {
        "a": target + errors,
        "shadow": target + 1.03 * errors,
        "other": target + 1.05 * rng.permutation(errors),
    }
    evaluation = judge(make_results(target, models, "rmse"))
    assert evaluation.comparison("shadow", "a").p_holm < 0.001
    assert [(own.name, own.standing) for own in evaluation.ranked[1:3]] == [
        ("shadow", "undecided"),
        ("other", "undecided"),
    ]


def test_a_model_that_trails_does_not_shield_a_beaten_one_above_it(make_results):
    rng = np.random.default_rng(1)
    target, errors = 9 * rng.normal(size=400), rng.normal(size=400)
    others = {f"equal{at}": target + rng.permutation(errors) for at in range(12)}
    poor = rng.permutation(errors)
    standings = set()
    for scale in np.arange(1.04, 1.2, 0.01):
        models = others | {"a": target + errors, "poor": target + scale * poor}
        alone = judge(make_results(target, models, "rmse", {"repeats": 1})).model("poor").standing
        models["shadow"] = target + 1.03 * errors
        evaluation = judge(make_results(target, models, "rmse", {"repeats": 1}))
        assert evaluation.model("shadow").standing == evaluation.model("poor").standing
        standings.add((alone, evaluation.model("poor").standing))
    assert standings == {("undecided", "undecided"), ("undecided", "worse"), ("worse", "worse")}


def test_every_pair_is_compared_and_adjusted_by_holm_within_its_family(make_results, flipped):
    results = make_results(
        TARGET, {name: flipped(TARGET, 0.1 + at / 40, at) for at, name in enumerate("abcd")}
    )
    for reference, sizes in (None, [4, 6]), ("c", [4, 3, 3]):
        families = {}
        for own in judge(replace(results, reference=reference)).comparisons:
            families.setdefault(own.reference if own.reference in ("baseline", reference) else "", []).append(
                own
            )
        assert [len(family) for family in families.values()] == sizes
        for family in families.values():
            expected = multipletests([own.p for own in family], method="holm")[1]
            assert [own.p_holm for own in family] == pytest.approx(expected)


def test_many_models_are_compared_only_with_the_leaders(make_results, flipped):
    models = {f"m{at}": flipped(TARGET, 0.1 + 0.2 * bool(at), at) for at in range(60)}
    evaluation = judge(make_results(TARGET, models, split={"repeats": 1}))
    assert {own.reference for own in evaluation.comparisons} == {"baseline", "m0"}
    assert evaluation.rivals == ()


def test_models_with_different_numbers_of_splits_are_compared_on_those_they_share(make_results, flipped):
    def noisy(share):
        return lambda split: flipped(TARGET, share, split.seed)

    results = make_results(TARGET, {"a": noisy(0.1), "b": noisy(0.3)}, split={"repeats": 3})
    evaluation = evaluate(replace(with_splits(results, {"b": 5, "baseline": 5}), planned_splits=5))
    first, second = (evaluation.model(name).scores["accuracy"] for name in "ab")
    assert evaluation.comparison("a", "b").difference == pytest.approx(np.mean(first[:5]) - np.mean(second))
    assert (evaluation.model("b").standing, evaluation.design.added_splits) == ("worse", 10)


def test_a_stopped_model_is_never_recommended(make_results, flipped):
    results = make_results(TARGET, {"a": flipped(TARGET, 0.2, 0), "lucky": flipped(TARGET, 0.15, 1)})
    assert evaluate(with_splits(results, {"lucky": 1}, stopped=True)).winner == "a"


@pytest.mark.parametrize(("only_wrong", "contenders"), [(22, ("a", "b")), (13, ()), (60, ())])
def test_repeats_are_asked_for_only_where_they_could_change_a_standing(make_results, only_wrong, contenders):
    at = np.arange(400)
    models = {"a": TARGET ^ (at < 12), "b": TARGET ^ (at >= 400 - only_wrong), "poor": TARGET ^ (at % 3 == 0)}
    assert judge(make_results(TARGET, models, split={"repeats": 1})).contenders == contenders


def test_one_huge_error_does_not_hide_that_a_model_is_worse(make_results):
    rng = np.random.default_rng(0)
    target, errors = 20 * rng.normal(size=400), rng.normal(size=(2, 400)) * [[1], [1.6]]
    errors[1, 0] = 35
    evaluation = judge(make_results(target, {"a": target + errors[0], "wild": target + errors[1]}, "rmse"))
    assert stats.ttest_rel(*errors**2).pvalue > 0.05
    assert evaluation.model("wild").standing == "worse"


def test_with_time_the_interval_is_for_a_further_period(make_results):
    rng, target = np.random.default_rng(0), np.zeros(600)

    def drifting(split):
        return Outcome(predictions={"test": Prediction(np.full(len(split.test), rng.normal(10, 1)))})

    scored = judge(make_results(target, {"a": drifting}, "mae", times=np.arange(600.0))).model("a")
    scores = scored.scores["mae"]
    expected = stats.t.interval(0.95, 4, np.mean(scores), np.std(scores, ddof=1) * np.sqrt(1 + 1 / 5))
    assert (scored.low, scored.high) == pytest.approx(expected)


@pytest.mark.parametrize("folds", [2, 3])
def test_on_few_folds_uneven_fits_still_beat_the_baseline(make_results, flipped, folds):
    def uneven(split):
        return flipped(TARGET, 0.35 if 0 in split.test else 0.05, 0)

    models = {"uneven": uneven, "steady": flipped(TARGET, 0.1, 1)}
    evaluation = judge(make_results(TARGET, models, split={"folds": folds, "repeats": 1}))
    steady = evaluation.model("steady")
    assert (evaluation.winner, evaluation.beats_baseline) == ("steady", ("steady", "uneven"))
    assert steady.high - steady.low < 2 * np.ptp(stats.binomtest(360, 400).proportion_ci())
