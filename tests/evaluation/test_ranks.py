import numpy as np
import pytest
from scipy import stats

from bearingflow.evaluation.ranks import run_friedman_test

# Table 6 of Demšar (2006), as SciPy's test suite quotes it: the AUC of four variants of C4.5 on 14 data sets.
DEMSAR_SCORES = np.array(
    [
        [0.763, 0.599, 0.954, 0.628, 0.882, 0.936, 0.661, 0.583, 0.775, 1.0, 0.940, 0.619, 0.972, 0.957],
        [0.768, 0.591, 0.971, 0.661, 0.888, 0.931, 0.668, 0.583, 0.838, 1.0, 0.962, 0.666, 0.981, 0.978],
        [0.771, 0.590, 0.968, 0.654, 0.886, 0.916, 0.609, 0.563, 0.866, 1.0, 0.965, 0.614, 0.9751, 0.946],
        [0.798, 0.569, 0.967, 0.657, 0.898, 0.931, 0.685, 0.625, 0.875, 1.0, 0.962, 0.669, 0.975, 0.970],
    ]
).T


def test_friedman_test_reproduces_demsars_example():
    test = run_friedman_test(DEMSAR_SCORES)
    assert test.ranks.mean(axis=0) == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    assert test.statistic == pytest.approx(9.28, abs=5e-3)
    assert test.critical_difference == pytest.approx(1.25, abs=5e-3)
    tie_corrected = stats.friedmanchisquare(*DEMSAR_SCORES.T).statistic
    iman_davenport_statistic = 13 * tie_corrected / (14 * 3 - tie_corrected)
    assert test.p_value == pytest.approx(stats.f.sf(iman_davenport_statistic, 3, 39), abs=3e-3)
    assert test.find_groups() == [pytest.approx((1.964, 3.143), abs=5e-4)]  # no pair differs at the 5% level


def test_friedman_p_value_is_exact_for_few_tasks():
    assert run_friedman_test(np.tile([1.0, 2, 3], (3, 1))).p_value == pytest.approx(6 / 6**3)
    assert run_friedman_test(np.tile([1.0, 2], (5, 1))).p_value == pytest.approx(stats.binomtest(5, 5).pvalue)
    assert run_friedman_test(np.full((3, 3), 100.0)).p_value == 1


def test_find_groups_returns_only_the_largest_groups():
    test = run_friedman_test(np.tile([4.0, 3, 2, 1], (4, 1)))  # the critical difference is 2.35
    assert test.find_groups() == [(1, 3), (2, 4)]
