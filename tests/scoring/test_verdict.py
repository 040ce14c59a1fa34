import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from ensembench.scoring.evaluate import evaluate
from ensembench.store.outcomes import Outcome, Prediction

TARGET = np.arange(4000) % 2
SCHEMES = [{"repeats": 1}, {"test": 0.25}]


def verdict(trial):
    return " ".join(evaluate(trial).verdict)


@pytest.mark.parametrize("split", SCHEMES)
def test_on_moons_drowned_in_noise_nothing_beats_the_baseline(make_trial, split):
    x, y = make_moons(500, noise=10, random_state=56)
    shape = {"max_depth": 3, "min_samples_leaf": 8, "random_state": 56}
    learners = {"forest": RandomForestClassifier(20, **shape), "tree": DecisionTreeClassifier(**shape)}
    models = {
        name: lambda s, m=model: m.fit(x[s.train], y[s.train]).predict(x) for name, model in learners.items()
    }
    assert verdict(make_trial(y, models, split=split)).startswith("Nothing beats the baseline")


@pytest.mark.parametrize("split", SCHEMES)
def test_twenty_guessers_together_rarely_beat_the_baseline(make_trial, split):
    rng = np.random.default_rng(0)
    trials = (
        make_trial(TARGET[:200], {f"m{m}": rng.integers(2, size=200) for m in range(20)}, split=split)
        for _ in range(40)
    )
    # Unadjusted, some guesser would pass on about two tables in five.
    assert sum(bool(evaluate(trial).beats_baseline) for trial in trials) <= 2


@pytest.mark.parametrize("split", SCHEMES)
def test_guessing_does_not_beat_the_baseline_on_macro_f1_but_learning_does(make_trial, flipped, split):
    models = {"guess": flipped(TARGET, 0.5, 0), "tree": flipped(TARGET, 0.3, 1)}
    evaluation = evaluate(make_trial(TARGET, models, "f1_macro", split))
    assert evaluation.comparison("guess", "baseline").low > 0.1
    assert evaluation.beats_baseline == ("tree",)


@pytest.mark.parametrize("split", SCHEMES)
def test_the_median_does_not_beat_the_baseline_on_mae_but_learning_does(make_trial, split):
    target = np.random.default_rng(0).lognormal(size=4000)
    models = {"median": np.ones(4000), "tree": 0.8 * target}
    evaluation = evaluate(make_trial(target, models, "mae", split))
    assert evaluation.comparison("median", "baseline").high < 0
    assert evaluation.beats_baseline == ("tree",)


def test_the_verdict_says_whether_ensembling_paid(make_trial, flipped):
    shares = {"forest": 0.05, "linear": 0.15, "tree": 0.3, "vote": 0.1}
    models = {name: flipped(TARGET, share, seed) for seed, (name, share) in enumerate(shares.items())}
    text = verdict(make_trial(TARGET, models, split={"repeats": 3}))
    assert text.startswith("The best model is forest (accuracy 0.9")
    assert "It is better than every other model. All 4 models beat the baseline (0.500)" in text
    assert "Ensembling beat the best single model: forest is ahead of linear by 0." in text
    assert "Ensembling beat the single tree: forest is ahead of tree by 0.2" in text
    assert "Voting and stacking lost to the best model on its own: vote is behind forest by 0.0" in text
    assert "models learnt from 2,560 rows; 800 were kept" in text


def test_a_lower_loss_is_the_better_one(make_trial):
    rng = np.random.default_rng(0)
    target = rng.normal(size=1000)
    models = {"forest": target + 0.5 * rng.normal(size=1000), "linear": target + 0.1 * rng.normal(size=1000)}
    text = verdict(make_trial(target, models, "rmse"))
    assert text.startswith("The best model is linear")
    assert "Ensembling lost to the best single model: forest is behind linear" in text


@pytest.mark.parametrize(
    ("rows", "extra_errors", "margin", "expected"),
    [
        (4000, 4, None, "A cheaper choice is tree"),
        (100, 1, None, "too little data to recommend a cheaper model"),
        (100, 1, 0.2, "A cheaper choice is tree"),
        (4000, 400, None, "loses more than the margin of 0.010"),
    ],
)
def test_a_cheaper_model_is_recommended_only_when_its_loss_is_bounded(
    make_trial, rows, extra_errors, margin, expected
):
    target = TARGET[:rows]
    forest = np.where(np.arange(rows) < rows // 10, 1 - target, target)
    tree = np.where(np.arange(rows) < rows // 10 + extra_errors, 1 - target, target)
    trial = make_trial(target, {"forest": forest, "tree": tree}, seconds={"tree": 0.1}, margin=margin)
    assert expected in verdict(trial)


def test_agreeing_on_a_few_rows_does_not_make_a_cheaper_model_safe(make_trial, flipped):
    labels = flipped(TARGET[:60], 0.1, 0)
    text = verdict(make_trial(TARGET[:60], {"a": labels, "b": labels}, seconds={"b": 0.1}))
    assert "too little data to recommend a cheaper model" in text
    assert "does not make them equal" in text


@pytest.mark.parametrize(("sharpness", "fault"), [(1, None), (8, "too sure"), (0.2, "too cautious")])
def test_only_miscalibrated_probabilities_are_called_poor(make_trial, sharpness, fault):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=1000)
    target = (rng.logistic(size=1000) < logits).astype(int)
    given = 1 / (1 + np.exp(-sharpness * logits))
    model = Prediction((logits > 0).astype(int), np.column_stack([1 - given, given]), True)
    text = verdict(make_trial(target, {"tree": model}))
    assert ("probabilities of tree are poor" in text) == bool(fault)
    assert not fault or fault in text


def test_without_a_baseline_no_claim_is_made_about_it(make_trial):
    text = verdict(make_trial(TARGET[:100], {"baseline": Outcome("failed", "Killed."), "tree": TARGET[:100]}))
    assert "no model could be tested against it" in text
    assert "leaves out baseline" in text
