from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from ensembench.scoring.evaluate import evaluate, with_unseen_identifiers
from ensembench.scoring.results import UnseenIdentifiers
from ensembench.splits import varied
from ensembench.store.outcomes import Outcome, Prediction

ROWS = 3000


@pytest.fixture(scope="module")
def rare(make_results):
    """A model whose probabilities are true, and never reach a half. The first class is the rare one."""
    rng = np.random.default_rng(0)
    chances = 0.45 * rng.random(ROWS) ** 4
    target = (rng.random(ROWS) > chances).astype(int)
    model = Prediction(np.ones(ROWS, int), np.column_stack([chances, 1 - chances]), True)
    results = make_results(target, {"linear": model}, {"costs": {"false_negative": 10}}, validated=True)
    return target == 0, chances, evaluate(results)


def test_the_threshold_is_applied_before_scoring_and_stated(rare):
    positive, chances, evaluation = rare
    best = np.mean(np.where(chances > 1 / 11, ~positive, 10 * positive))
    assert evaluation.model("linear").mean == pytest.approx(best, rel=0.1)
    (found, missed), (false_alarms, _) = evaluation.inspection.confusion.values
    threshold = evaluation.inspection.threshold
    assert threshold.value == pytest.approx(1 / 11, abs=0.04)
    assert (threshold.precision, threshold.recall) == pytest.approx(
        (found / (found + false_alarms), found / (found + missed))
    )
    assert f"finds {threshold.recall:.0%} of the rows that are “c0”" in evaluation.inspection.decision[-1]


def test_the_curves_are_of_the_positive_class(rare):
    positive, chances, evaluation = rare
    (curve,), costs = evaluation.inspection.precision_recall, evaluation.inspection.threshold_curve
    area = np.diff(curve.x, prepend=0) @ curve.y
    assert (curve.label, area) == (
        "c0",
        pytest.approx(reference.average_precision_score(positive, chances), abs=0.02),
    )
    assert costs.values[[0, -1]] == pytest.approx([1 - positive.mean(), 10 * positive.mean()])


@pytest.fixture(scope="module")
def prices(make_results):
    """The first column counts thrice the second. Where the third is blank, errors are large."""
    rng = np.random.default_rng(0)
    values = rng.random((ROWS, 3))
    values[:300, 2] = np.nan
    target = (
        30 * values[:, 0] - 10 * values[:, 1] + rng.normal(size=ROWS) * np.where(np.arange(ROWS) < 300, 4, 1)
    )
    table = make_results(target, {}, "rmse", values=values).table

    def linear(split):
        rows = {
            "test": values[split.test],
            "validation": values[split.validation],
            "varied": varied.rows(table, split).values,
        }
        return Outcome(predictions={name: Prediction(own[:, :2] @ [30, -10]) for name, own in rows.items()})

    results = make_results(target, {"linear": linear}, "rmse", values=values, identifier="customer")
    return results, evaluate(results)


def test_effects_are_a_linear_models_slopes(prices):
    effects = prices[1].inspection.effects
    assert [effect.column for effect in effects] == ["x0", "x1", "x2"]
    assert [effect.importance for effect in effects] == pytest.approx([0.75, 0.25, 0], abs=0.02)
    assert np.diff(effects[1].predictions) / np.diff(effects[1].values) == pytest.approx(-10)
    assert effects[2].labels[-1] == "blank"


def test_the_only_segment_is_the_one_with_large_errors(prices):
    (segment,) = prices[1].inspection.segments
    assert (segment.description, segment.rows) == ("x2 is blank", 300)
    assert segment.error == pytest.approx(4 * np.sqrt(2 / np.pi), rel=0.1)


def test_coverage_is_measured_by_size_of_prediction(prices):
    coverage = prices[1].inspection.coverage
    assert coverage.covered == pytest.approx([0.9] * 5, abs=0.05)
    assert (np.diff(coverage.predicted) > 0).all()


def test_the_data_at_a_glance_counts_blanks(prices):
    data = prices[1].data
    assert (data.rows, data.rows_with_blanks, [own.blanks for own in data.columns]) == (
        ROWS,
        300,
        [0, 0, 300],
    )


def test_the_score_on_unseen_identifiers_is_part_of_the_gist(prices):
    results, evaluation = prices
    split = results.splits[0]
    outcome = Outcome(predictions={"test": Prediction(results.table.target[split.test] + 7)})
    unseen = with_unseen_identifiers(
        evaluation, replace(results, unseen=UnseenIdentifiers("linear", (split,), (outcome,)))
    )
    assert (
        "values of customer that it has seen; for unseen ones, expect RMSE 7.0"
        in unseen.verdict[unseen.brief - 1]
    )
