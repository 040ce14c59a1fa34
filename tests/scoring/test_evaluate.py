import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from ensembench.config.metrics import METRICS
from ensembench.scoring.evaluate import evaluate
from ensembench.scoring.evaluation import Evaluation, Failure
from ensembench.store import archive
from ensembench.store.outcomes import Analysis, Growth, Outcome, Prediction

TARGET = np.arange(400) % 2
HOLD_OUT = {"test": 0.5}


def probabilities(of_second):
    return Prediction((of_second > 0.5).astype(int), np.column_stack([1 - of_second, of_second]), True)


def with_model(results, name, **changes):
    models = (dataclasses.replace(e, **changes) if e.name == name else e for e in results.models)
    return dataclasses.replace(results, models=tuple(models))


@pytest.mark.parametrize("validation", [0.2, 0, "out_of_fold"])
def test_intervals_over_folds_use_the_ratio_of_test_to_all_other_rows(make_results, flipped, validation):
    labels = flipped(TARGET, 0.2, 0)
    results = make_results(TARGET, {"tree": labels}, split={"validation": validation})
    scores = [reference.accuracy_score(TARGET[s.test], labels[s.test]) for s in results.splits]
    error = math.sqrt(np.var(scores, ddof=1) * (1 / 15 + 80 / 320))
    tree = evaluate(results).model("tree")
    assert tree.scores["accuracy"] == pytest.approx(scores)
    assert (tree.low, tree.high) == pytest.approx(stats.t.interval(0.95, 14, np.mean(scores), error))


def test_one_test_set_is_compared_by_mcnemar(make_results, flipped):
    good, poor = flipped(TARGET, 0.1, 0), flipped(TARGET, 0.2, 1)
    evaluation = evaluate(make_results(TARGET, {"good": good, "poor": poor}, fixed_test_rows=200))
    right, other = (good == TARGET)[200:], (poor == TARGET)[200:]
    expected = stats.binomtest(int((right & ~other).sum()), int((right != other).sum())).pvalue
    assert evaluation.comparison("poor", "good").p == pytest.approx(expected)
    assert evaluation.comparison("poor", "good").difference == pytest.approx(other.mean() - right.mean())


@pytest.mark.parametrize("rows", [300, 6000])
def test_the_jackknife_agrees_with_a_paired_t_test_whether_or_not_rows_are_bundled(make_results, rows):
    rng = np.random.default_rng(0)
    target = 5 * rng.normal(size=2 * rows)
    good, poor = target + rng.normal(size=2 * rows), target + 1.3 * rng.normal(size=2 * rows)
    evaluation = evaluate(make_results(target, {"good": good, "poor": poor}, "mae", fixed_test_rows=rows))
    low, high = stats.ttest_rel(abs(poor - target)[rows:], abs(good - target)[rows:]).confidence_interval()
    found = evaluation.comparison("poor", "good")
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.06 * (high - low))


@pytest.mark.parametrize("dependence", ["groups", "times"])
def test_rows_that_err_together_widen_the_interval(make_results, dependence):
    rng = np.random.default_rng(0)
    runs, target = np.arange(2000) // 25, rng.normal(size=2000)
    models = {"tree": target + rng.normal(size=80)[runs]}
    structure = {"groups": {"groups": runs}, "times": {"times": np.arange(2000.0)}}[dependence]
    naive, aware = (
        evaluate(make_results(target, models, "rmse", fixed_test_rows=1000, **known)).model("tree")
        for known in ({}, structure)
    )
    assert aware.high - aware.low > 3 * (naive.high - naive.low)


def test_weights_count_in_the_scores(make_results, flipped):
    labels, weights = flipped(TARGET, 0.2, 0), np.random.default_rng(1).random(400)
    evaluation = evaluate(make_results(TARGET, {"tree": labels}, weights=weights, fixed_test_rows=100))
    expected = reference.accuracy_score(TARGET[300:], labels[300:], sample_weight=weights[300:])
    assert evaluation.model("tree").mean == pytest.approx(expected)
    assert evaluation.design.method == "rows"


@pytest.mark.parametrize("split", [None, HOLD_OUT])
def test_identical_models_share_a_rank_with_p_of_one_and_the_simpler_wins(make_results, flipped, split):
    labels = flipped(TARGET, 0.1, 0)
    evaluation = evaluate(make_results(TARGET, {"forest": labels, "tree": labels}, split=split))
    assert [(s.name, s.rank) for s in evaluation.leaderboard] == [("tree", 1), ("forest", 1), ("baseline", 3)]
    assert evaluation.comparison("forest", "tree").p == 1


def test_a_perfect_score_on_every_split_still_has_an_interval(make_results):
    tree = evaluate(make_results(TARGET[:40], {"tree": TARGET[:40]})).model("tree")
    expected = stats.binomtest(40, 40).proportion_ci(method="wilson")
    assert (tree.low, tree.high) == pytest.approx(expected)


def test_the_winners_score_is_corrected_towards_the_truth_among_equals(make_results, flipped):
    evaluations = [
        evaluate(
            make_results(
                TARGET, {f"m{m}": flipped(TARGET, 0.3, (seed, m)) for m in range(12)}, split=HOLD_OUT
            )
        )
        for seed in range(15)
    ]
    assert np.mean([e.ranked[0].mean for e in evaluations]) > 0.74
    assert np.mean([e.corrected_score for e in evaluations]) == pytest.approx(0.7, abs=0.02)


def test_a_clear_winner_needs_no_correction(make_results, flipped):
    evaluation = evaluate(
        make_results(TARGET, {"good": flipped(TARGET, 0.05, 0), "poor": flipped(TARGET, 0.4, 1)})
    )
    assert evaluation.corrected_score == pytest.approx(evaluation.ranked[0].mean)


def test_a_model_that_fails_on_one_split_is_listed_and_not_ranked(make_results):
    def flaky(split):
        return Outcome("timeout", "Too slow.") if 0 in split.test else TARGET

    results = make_results(TARGET, {"flaky": flaky, "tree": TARGET}, split={"repeats": 1})
    analyses = {"importance": {"tree": Analysis("failed", "No memory."), "flaky": Analysis("not_applicable")}}
    evaluation = evaluate(dataclasses.replace(results, analyses=analyses))
    assert [scored.name for scored in evaluation.ranked] == ["tree", "baseline"]
    assert evaluation.failures == (
        Failure("flaky", "timeout", "Too slow. (on 1 of 5 splits)"),
        Failure("tree", "failed", "No memory.", "importance"),
    )


def test_a_vote_without_probabilities_keeps_its_other_scores(make_results):
    vote = evaluate(make_results(TARGET, {"vote": TARGET}, "log_loss")).model("vote")
    assert (vote.status, vote.rank, vote.means["accuracy"]) == ("not_applicable", None, 1)
    assert "no probabilities" in vote.reason


def test_splits_on_which_the_metric_is_undefined_do_not_count(make_results):
    target = (np.arange(100) < 3).astype(int)
    results = make_results(target, {"tree": probabilities(0.1 + 0.8 * target)}, "roc_auc", {"repeats": 1})
    defined = sum(target[split.test].any() for split in results.splits)
    evaluation = evaluate(results)
    assert evaluation.design.scored_splits == defined < 5
    assert evaluation.model("tree").mean == 1
    assert f"Only {defined} of the 5 splits count" in " ".join(evaluation.verdict)


def test_predictions_that_are_not_finite_get_no_rank(make_results):
    target = np.arange(100.0)
    evaluation = evaluate(make_results(target, {"wild": np.where(target == 7, np.inf, target)}, "rmse"))
    assert evaluation.model("wild").status == "not_applicable"


def test_when_every_model_fails_there_is_no_winner(make_results):
    failed = Outcome("failed", "Broken.")
    evaluation = evaluate(make_results(TARGET, {"baseline": failed, "tree": failed}))
    assert (evaluation.winner, evaluation.comparisons, len(evaluation.failures)) == (None, (), 2)


def test_test_rows_that_repeat_training_rows_are_also_left_out(make_results):
    copies = np.arange(100) < 40
    labels = np.concatenate([TARGET[:370], 1 - TARGET[370:]])
    evaluation = evaluate(
        make_results(TARGET, {"tree": labels}, fixed_test_rows=100, repeats_training=copies)
    )
    assert (evaluation.model("tree").mean, evaluation.model("tree").unseen_score) == (0.7, 0.5)
    assert "40 of the 100 test rows; without them tree scores 0.500" in " ".join(evaluation.verdict)


def test_a_combiners_weights_and_losses_are_credited_to_the_members_that_it_used(make_results):
    def stacked(split):
        return Outcome(
            predictions={"test": Prediction(TARGET[split.test])},
            members=(0, 2),
            weights=(0.75, 0.25),
            without=({"accuracy": 0.8}, {"accuracy": 1.0}) if 0 in split.test else (),
        )

    results = with_model(make_results(TARGET, {"stack": stacked}), "stack", members=("a", "b", "c"))
    evaluation = evaluate(results)
    assert evaluation.model("stack").note == "Had to do without b."
    assert evaluation.diversity.weights.rows == ("a", "c")
    assert evaluation.diversity.weights.values.ravel() == pytest.approx([0.75, 0.25])
    assert evaluation.diversity.gain_without.values.ravel() == pytest.approx([-0.2, 0])


def test_the_winners_diagnostics_count_each_row_once(make_results, flipped):
    given = np.clip(0.3 + 0.4 * TARGET + np.random.default_rng(0).normal(0, 0.2, 400), 0, 1)
    good, poor = probabilities(given), flipped(TARGET, 0.4, 0)
    evaluation = evaluate(make_results(TARGET, {"good": good, "poor": poor}))
    assert (
        evaluation.inspection.confusion.values.tolist()
        == reference.confusion_matrix(TARGET, good.point).tolist()
    )
    (curve,) = evaluation.inspection.roc
    area = np.trapezoid(curve.true_positives, curve.false_positives)
    assert area == pytest.approx(reference.roc_auc_score(TARGET, given), abs=0.002)
    expected = np.corrcoef(good.point != TARGET, poor != TARGET)
    assert evaluation.diversity.error_correlation.values == pytest.approx(expected, abs=1e-6)


def test_growth_is_the_error_after_each_round(make_results):
    def boosted(split):
        train, test = TARGET[split.train], TARGET[split.test]
        growth = Growth(np.array([1, 5]), np.array([1 - train, train]), np.array([test, 0 * test]))
        return Outcome(predictions={"test": Prediction(test), "train": Prediction(1 - train)}, growth=growth)

    evaluation = evaluate(make_results(TARGET, {"boost": boosted}))
    (curve,) = evaluation.growth
    assert (curve.train.tolist(), curve.held_out.tolist(), curve.best) == ([1, 0], [0, 0.5], 1)
    assert evaluation.model("boost").training_score == 0


def test_an_evaluation_survives_storage_and_stays_small(make_results, tmp_path):
    rng = np.random.default_rng(0)
    models = {name: probabilities(rng.random(40_000)) for name in ("a", "b")}
    results = make_results(np.arange(40_000) % 2, models, split=HOLD_OUT)
    archive.save(tmp_path / "first", evaluate(results))
    archive.save(tmp_path / "again", evaluate(results))
    archive.save(tmp_path / "loaded", archive.load(tmp_path / "first", Evaluation))
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    assert (tmp_path / "first").stat().st_size < 20_000


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(30, 60),
    metric=st.sampled_from(list(METRICS)),
    split=st.sampled_from([{"repeats": 1}, {"test": 0.1}, {"test": 0.4}, {"test": 0.3, "repeats": 3}]),
    structure=st.sampled_from(["none", "weights", "groups", "times"]),
)
def test_any_small_table_gives_ordered_intervals_and_valid_p_values(
    make_results, seed, rows, metric, split, structure
):
    rng = np.random.default_rng(seed)
    if METRICS[metric].task == "regression":
        target = rng.integers(1, 4, size=rows).astype(float)
        models = {"exact": target, "forest": target + rng.normal(size=rows), "tree": rng.normal(size=rows)}
    else:
        target = rng.permutation(np.arange(rows) < rng.integers(2, rows // 2)).astype(int)
        models = {
            "exact": probabilities(1.0 * target),
            "tree": probabilities(rng.random(rows)),
            "vote": target,
        }
    known = {
        "weights": rng.integers(1, 4, rows) * 1.0,
        "groups": np.arange(rows) // 2,
        "times": np.arange(rows),
    }
    table = {name: value for name, value in known.items() if name == structure}
    settings = {"costs": {"false_negative": 5}} if metric == "cost" else metric
    evaluation = evaluate(make_results(target, models, settings, split, **table))
    standings = [scored.standing for scored in evaluation.ranked]
    assert standings == sorted(standings, key=["best", "as_good", "undecided", "worse"].index)
    assert sum(scored.chance_best for scored in evaluation.ranked) == pytest.approx(1 if standings else 0)
    assert evaluation.winner is None or evaluation.model(evaluation.winner).standing != "worse"
    assert (evaluation.winner is None) == (not evaluation.beats_baseline)
    assert not any(s.low > s.mean or s.mean > s.high for s in evaluation.ranked)
    assert not any(c.low > c.difference or c.difference > c.high for c in evaluation.comparisons)
    assert all(0 <= comparison.p <= comparison.p_holm <= 1 for comparison in evaluation.comparisons)
    assert evaluation.verdict
    assert not any(word in " ".join(evaluation.verdict) for word in ("nan", "inf", "–", "`", "None"))
