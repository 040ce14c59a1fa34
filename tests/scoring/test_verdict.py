from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from ensembench.scoring.evaluate import evaluate
from ensembench.store.outcomes import Outcome, Prediction

TARGET = np.arange(4000) % 2
SCHEMES = [{"repeats": 1}, {"test": 0.25}]


def verdict(results):
    return " ".join(evaluate(results).verdict)


@pytest.mark.parametrize("split", SCHEMES)
def test_on_moons_drowned_in_noise_nothing_beats_the_baseline(make_results, split):
    x, y = make_moons(500, noise=10, random_state=56)
    shape = {"max_depth": 3, "min_samples_leaf": 8, "random_state": 56}
    learners = {"forest": RandomForestClassifier(20, **shape), "tree": DecisionTreeClassifier(**shape)}
    models = {
        name: lambda s, m=model: m.fit(x[s.train], y[s.train]).predict(x) for name, model in learners.items()
    }
    assert verdict(make_results(y, models, split=split)).startswith("Nothing beats the baseline")


@pytest.mark.parametrize("split", SCHEMES)
def test_twenty_guessers_together_rarely_beat_the_baseline(make_results, split):
    rng = np.random.default_rng(0)
    studies = (
        make_results(TARGET[:200], {f"m{m}": rng.integers(2, size=200) for m in range(20)}, split=split)
        for _ in range(40)
    )
    # Unadjusted, some guesser would pass on about two tables in five.
    assert sum(bool(evaluate(results).beats_baseline) for results in studies) <= 2


@pytest.mark.parametrize("split", SCHEMES)
def test_guessing_does_not_beat_the_baseline_on_macro_f1_but_learning_does(make_results, flipped, split):
    models = {"guess": flipped(TARGET, 0.5, 0), "tree": flipped(TARGET, 0.3, 1)}
    evaluation = evaluate(make_results(TARGET, models, "f1_macro", split))
    assert evaluation.comparison("guess", "baseline").low > 0.1
    assert evaluation.beats_baseline == ("tree",)


@pytest.mark.parametrize("split", SCHEMES)
def test_the_median_does_not_beat_the_baseline_on_mae_but_learning_does(make_results, split):
    target = np.random.default_rng(0).lognormal(size=4000)
    models = {"median": np.ones(4000), "tree": 0.8 * target}
    evaluation = evaluate(make_results(target, models, "mae", split))
    assert evaluation.comparison("median", "baseline").high < 0
    assert evaluation.beats_baseline == ("tree",)


def test_the_verdict_says_what_to_use_and_whether_ensembling_paid(make_results, flipped):
    shares = {"forest": 0.05, "linear": 0.15, "tree": 0.3, "vote": 0.1}
    models = {name: flipped(TARGET, share, seed) for seed, (name, share) in enumerate(shares.items())}
    evaluation = evaluate(make_results(TARGET, models))
    use, ruled_out, still_open = evaluation.verdict[: evaluation.brief]
    assert use.startswith(f"Use forest: expect accuracy {np.mean(models['forest'] == TARGET):.3f}")
    assert ruled_out == "That rules out vote, linear and tree, which are worse."
    assert still_open == "Nothing is left open."
    text = " ".join(evaluation.verdict)
    assert "Ensembling beat the best single model: forest is ahead of linear by 0." in text
    assert "Ensembling beat the single tree: forest is ahead of tree by 0.2" in text
    assert "votes and stacks lost to bagging and boosting: vote is behind forest by 0.0" in text
    assert "models learnt from 2,560 rows; 800 were kept" in text


def test_one_test_set_speaks_of_the_fitted_models_only(make_results, flipped):
    models = {"forest": flipped(TARGET, 0.1, 0), "tree": flipped(TARGET, 0.3, 1)}
    use, ruled_out, *_ = evaluate(make_results(TARGET, models, split={"test": 0.25})).verdict
    assert "as fitted" in use
    assert "as fitted" in ruled_out


def test_a_lower_loss_is_the_better_one(make_results):
    rng = np.random.default_rng(0)
    target = rng.normal(size=1000)
    models = {"forest": target + 0.5 * rng.normal(size=1000), "linear": target + 0.1 * rng.normal(size=1000)}
    text = verdict(make_results(target, models, "rmse"))
    assert text.startswith("Use linear")
    assert "Ensembling lost to the best single model: forest is behind linear" in text


def erring(rows, errors):
    return np.where(np.arange(rows) < errors, 1 - TARGET[:rows], TARGET[:rows])


@pytest.mark.parametrize(
    ("rows", "extra_errors", "margin", "standing"),
    [
        (4000, 6, None, "as_good"),
        (100, 1, None, "undecided"),
        (100, 0, None, "undecided"),
        (100, 1, 0.2, "as_good"),
        (4000, 100, None, "worse"),
    ],
)
def test_a_model_is_as_good_only_when_its_loss_is_bounded(make_results, rows, extra_errors, margin, standing):
    models = {"a": erring(rows, rows // 10), "b": erring(rows, rows // 10 + extra_errors)}
    assert evaluate(make_results(TARGET[:rows], models, margin=margin)).model("b").standing == standing


@pytest.mark.parametrize(("extra_errors", "winner"), [(0, "tree"), (3, "forest")])
def test_a_cheaper_model_is_recommended_only_where_it_loses_next_to_nothing(
    make_results, extra_errors, winner
):
    models = {"a": erring(4000, 400), "forest": erring(4000, 400), "tree": erring(4000, 400 + extra_errors)}
    evaluation = evaluate(make_results(TARGET, models, seconds={"a": 5.0, "tree": 0.1}))
    assert evaluation.winner == evaluation.preference[0] == winner
    assert evaluation.preference[-1] == "baseline"
    if extra_errors:
        assert (evaluation.alternative.model, evaluation.alternative.loss) == (
            "tree",
            pytest.approx(3 / 4000),
        )
        assert "A cheaper choice is tree, 10 times as quick" in " ".join(evaluation.verdict)


def test_another_systems_predictions_are_not_taken_for_cheap(make_results):
    models = {"forest": erring(4000, 400), "rival": erring(4000, 403)}
    results = make_results(TARGET, models, seconds={"forest": 5.0, "rival": 0.0})
    assert evaluate(results).alternative.model == "rival"
    outside = [replace(own, kind="predictions") if own.name == "rival" else own for own in results.models]
    assert evaluate(replace(results, models=tuple(outside))).alternative is None


def test_measured_times_change_no_choice(make_results, flipped):
    results = make_results(TARGET, dict.fromkeys("ab", flipped(TARGET, 0.1, 0)), seconds={"b": 0.1})
    slowed = [replace(own, fit_seconds=(99.0 if own.name == "b" else 0.01,) * 5) for own in results.models]
    assert evaluate(replace(results, models=tuple(slowed))).winner == evaluate(results).winner == "b"


def test_good_probabilities_outweigh_a_lead_of_a_row_or_two(make_results):
    rng = np.random.default_rng(0)
    chances = rng.random(1000)
    target = (rng.random(1000) < chances).astype(int)
    labels = np.where(np.cumsum(target != (chances > 0.5)) <= 2, target, chances > 0.5)
    models = {
        "linear": Prediction((chances > 0.5).astype(int), np.column_stack([1 - chances, chances]), True),
        "vote": Prediction(labels, np.eye(2)[labels], True),
    }
    evaluation = evaluate(make_results(target, models))
    assert (evaluation.best, evaluation.winner) == ("vote", "linear")
    assert "but linear gives better probabilities" in " ".join(evaluation.verdict)


def test_the_rows_that_are_said_to_settle_it_do(make_results):
    def study(rows):
        # Each is alone in being right on some rows: the first on 6% of them, the second on 4%.
        target, at = np.arange(rows) % 2, np.arange(rows) % 100
        return evaluate(make_results(target, {"a": target ^ (at < 4), "b": target ^ (at >= 94)}))

    small = study(300)
    assert (small.model("b").standing, "rows would tell" in small.verdict[2]) == ("undecided", True)
    assert study(small.rows_to_settle).model("b").standing == "worse"


def test_a_difference_is_never_shown_as_zero(make_results):
    target = np.arange(20_000.0) % 7
    errors = np.random.default_rng(0).normal(size=20_000)
    text = verdict(
        make_results(target, {"forest": target + errors, "tree": target + 1.000001 * errors}, "rmse")
    )
    assert "ahead of tree by less than 0.00" in text


@pytest.mark.parametrize(("sharpness", "fault"), [(1, None), (8, "too sure"), (0.2, "too cautious")])
def test_only_miscalibrated_probabilities_are_called_poor(make_results, sharpness, fault):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=1000)
    target = (rng.logistic(size=1000) < logits).astype(int)
    given = 1 / (1 + np.exp(-sharpness * logits))
    model = Prediction((logits > 0).astype(int), np.column_stack([1 - given, given]), True)
    text = verdict(make_results(target, {"tree": model}))
    assert ("probabilities of tree are poor" in text) == bool(fault)
    assert not fault or fault in text


def test_without_a_baseline_no_claim_is_made_about_it(make_results):
    text = verdict(
        make_results(TARGET[:100], {"baseline": Outcome("failed", "Killed."), "tree": TARGET[:100]})
    )
    assert "no model could be tested against it" in text
    assert "leaves out baseline" in text
