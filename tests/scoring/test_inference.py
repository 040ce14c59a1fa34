import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.svm import SVC
from statsmodels.stats.contingency_tables import mcnemar as reference_mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from ensembench.scoring.comparisons import mean_correlations
from ensembench.scoring.inference import (
    corrected_t,
    effective_tests,
    holm,
    holm_against_best,
    mcnemar,
    steadied_t,
    wilson,
)

quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)
p_values = st.lists(st.floats(0, 1), min_size=1, max_size=12)


def test_corrected_t_matches_scikit_learns_model_comparison_example():
    x, y = make_moons(100, noise=0.352, random_state=1)
    areas = np.array(
        [
            [
                roc_auc_score(y[test], SVC(kernel=kernel).fit(x[train], y[train]).decision_function(x[test]))
                for kernel in ("rbf", "linear")
            ]
            for train, test in RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0).split(x, y)
        ]
    )
    estimate = corrected_t(areas[:, 0] - areas[:, 1], 10 / 90)
    assert estimate.value / estimate.error == pytest.approx(0.7503, abs=1e-4)
    assert estimate.p / 2 == pytest.approx(0.2274, abs=1e-4)
    assert (estimate.low, estimate.high) == pytest.approx((-0.016445, 0.036445), abs=1e-6)


def test_the_steadied_test_runs_from_the_rows_variance_to_the_corrected_t():
    values = np.array([0.9, 1.1, 1.0, 0.7, 1.3])
    plain = corrected_t(values, 0.25)
    assert steadied_t(values, 0.25, 0, 499).p == pytest.approx(plain.p)
    floored = steadied_t(values, 0.25, 1.0, 499)
    assert floored.p == pytest.approx(2 * stats.t.sf(1 / np.sqrt(1 / 5 + 0.25), 499))


def test_mcnemar_matches_the_published_value():
    assert mcnemar(121, 59, 314).p == pytest.approx(4.43445e-6, rel=1e-5)


@quick
@given(st.integers(0, 80), st.integers(0, 80), st.integers(1, 300))
def test_mcnemar_matches_statsmodels_and_its_interval_has_a_width(first, second, agreed):
    estimate = mcnemar(first, second, first + second + agreed)
    assert estimate.p == pytest.approx(reference_mcnemar([[agreed, first], [second, 0]], exact=True).pvalue)
    assert -1 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.low < estimate.high


@pytest.mark.parametrize(("first", "second"), [(0.02, 0.0), (0.05, 0.02), (0.2, 0.2), (0.4, 0.05)])
def test_the_interval_for_paired_accuracies_covers_the_truth(first, second):
    counts = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)])
    chances = stats.multinomial.pmf(counts, 60, [first, second, 1 - first - second])
    covered = [(e := mcnemar(a, b, 60)).low <= first - second <= e.high for a, b, _ in counts]
    assert chances[covered].sum() > 0.94


@quick
@given(st.integers(0, 200), st.integers(0, 200).filter(bool))
def test_wilson_matches_statsmodels(misses, hits):
    estimate = wilson(hits / (hits + misses), hits + misses)
    expected = proportion_confint(hits, hits + misses, method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(expected)


@settings(quick, max_examples=8)  # statsmodels collects garbage on every call.
@given(p_values)
def test_holm_matches_statsmodels(values):
    assert holm(values) == pytest.approx(multipletests(values, method="holm")[1])


def test_comparisons_with_the_best_count_the_pairs_still_in_contention():
    # Four models make six pairs, three make three, and two make one.
    assert holm_against_best([0.04, 0.001, 0.01], [0, 0, 0]) == pytest.approx([0.04, 0.006, 0.03], rel=0.01)


@pytest.mark.parametrize(("tests", "bound"), [(2, 2.558), (5, 2.84), (9, 3.00)])
def test_correlated_tests_count_as_in_the_multivariate_normal(tests, bound):
    normal = stats.multivariate_normal(cov=0.5 + 0.5 * np.eye(tests), seed=0)
    expected = (1 - normal.cdf(np.full(tests, bound))) / stats.norm.sf(bound)
    assert effective_tests(stats.norm.sf(bound), tests, 0.5) == pytest.approx(expected, rel=0.01)


@quick
@given(p_values, st.floats(-1, 1))
def test_allowing_for_selection_never_lowers_a_p_value(values, correlation):
    strictly = holm_against_best(values, [correlation] * len(values))
    assert all(strict >= plain for strict, plain in zip(strictly, holm(values), strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_mean_correlations_match_those_of_every_pair(seed):
    rng = np.random.default_rng(seed)
    drawn = 0.8 + rng.normal(size=(6, 1)) / 50 + rng.normal(size=(6, 6)) @ rng.normal(size=(6, 40)) / 100
    drawn[5] = drawn[4] + 0.01  # A constant difference has no correlation.
    for model, ours in enumerate(mean_correlations(drawn)):
        others = [own for own in range(6) if own != model and {own, model} != {4, 5}]
        pairs = np.corrcoef(drawn[others] - drawn[model])[np.triu_indices(len(others), 1)]
        assert ours == pytest.approx(pairs.mean())
