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

from ensembench.scoring.inference import corrected_t, holm, mcnemar, student, wilson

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
    assert estimate.p / 2 == pytest.approx(0.2274, abs=1e-4)
    assert (estimate.low, estimate.high) == pytest.approx((-0.016445, 0.036445), abs=1e-6)


def test_allowing_for_skew_mends_the_interval_for_a_long_tailed_mean():
    samples = np.random.default_rng(0).lognormal(size=(1500, 50))
    errors, skews = stats.sem(samples, axis=1), stats.skew(samples, axis=1) / np.sqrt(50)
    plain, unskewed = (
        np.mean(
            [
                student(*own, 49, skew).high < np.exp(0.5)
                for *own, skew in zip(samples.mean(1), errors, given, strict=True)
            ]
        )
        for given in (0 * skews, skews)
    )
    assert unskewed < 0.75 * plain  # Both miss more than the 2.5% that is aimed at.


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
