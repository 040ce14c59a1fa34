import dataclasses
import itertools

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ensembench.scoring.across import compare_across, overall_verdict
from ensembench.scoring.evaluate import evaluate


@pytest.fixture(scope="module")
def with_errors(make_trial):
    """An evaluation in which each model has exactly the given RMSE, and the baseline has 1."""
    target = np.tile([-1.0, 1.0], 10)

    def build(errors, unit=1.0):
        models = {name: unit * (target + error) for name, error in errors.items()}
        return evaluate(make_trial(unit * target, {"baseline": 0 * target, **models}, "rmse", {"test": 0.5}))

    return build


def test_ranks_and_tests_match_scipy_and_statsmodels_whatever_the_units(with_errors):
    errors = np.array([0.2, 0.3, 0.32, 0.6]) + np.random.default_rng(0).normal(0, 0.04, (12, 4))
    overall = compare_across(
        [with_errors(dict(zip("abcd", row, strict=True)), 10.0**index) for index, row in enumerate(errors)]
    )
    pairs = [
        stats.wilcoxon(errors[:, a], errors[:, b]).pvalue for a, b in itertools.combinations(range(4), 2)
    ]
    records = {record.scored.name: record for record in overall.records}
    assert [records[name].mean_rank for name in "abcd"] == pytest.approx(
        stats.rankdata(errors, axis=1).mean(0)
    )
    assert overall.friedman_p == pytest.approx(stats.friedmanchisquare(*errors.T).pvalue)
    assert [records[name].p for name in "bcd"] == pytest.approx(multipletests(pairs, method="holm")[1][:3])
    assert (records["d"].wins, records["d"].ties, records["d"].losses) == (0, 0, 12)
    assert overall.cliques == ((1, 2),)


@pytest.mark.parametrize(("datasets", "expected"), [(6, "too few datasets"), (7, "tells it from b and c")])
def test_too_few_datasets_are_exactly_those_on_which_a_clean_sweep_fails(with_errors, datasets, expected):
    overall = compare_across(
        [with_errors({"a": 0.1, "b": 0.2 + n / 99, "c": 0.5 + n / 50}) for n in range(datasets)]
    )
    assert expected in " ".join(overall_verdict(overall))


def test_models_that_tie_everywhere_do_not_differ(with_errors):
    overall = compare_across([with_errors(dict.fromkeys("abc", 0.1))] * 3)
    assert (overall.friedman_p, overall.cliques, overall.records[1].ties) == (1, ((0, 2),), 3)


def test_only_models_with_a_score_on_every_dataset_are_ranked(with_errors):
    first, second = with_errors({"a": 0.1, "b": 0.2, "c": 0.3}), with_errors({"a": 0.1, "b": 0.2})
    unscored = dataclasses.replace(first, leaderboard=())
    assert compare_across([first, second, unscored]).left_out == ("c",)
    assert compare_across([second, with_errors({"c": 0.1, "b": 0.2})]) is None
