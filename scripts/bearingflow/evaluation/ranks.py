"""Friedman's test of several methods over several tasks, with Nemenyi's critical difference (Demšar, 2006)."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from bearingflow.arrays import FloatArray
from bearingflow.optimizers.rank_tests import SIGNIFICANCE_LEVEL

PERMUTATION_COUNT = 9999
TIE_DECIMALS = 9  # means of equal scores can differ by rounding


class FriedmanTest(NamedTuple):
    """The `ranks` (tasks, methods), where 1 is best, and the test of whether the methods' mean ranks differ."""

    ranks: FloatArray
    statistic: float
    """Friedman's chi-squared, without a correction for ties."""
    p_value: float
    critical_difference: float
    """The least difference of two mean ranks that Nemenyi's test finds significant."""

    def find_groups(self) -> list[tuple[float, float]]:
        """Return the lowest and highest mean rank of each largest group of methods without a significant difference."""
        means = np.sort(self.ranks.mean(axis=0))
        max_distance = self.critical_difference if self.p_value < SIGNIFICANCE_LEVEL else np.inf
        ends = np.searchsorted(means, means + max_distance) - 1
        return [
            (float(means[start]), float(means[end]))
            for start, end in enumerate(ends)
            if end > start and end not in ends[:start]
        ]


def run_friedman_test(scores: FloatArray) -> FriedmanTest:
    """Rank the methods on each task of `scores` (tasks, methods), where higher is better. Both counts must be above 1.

    The p-value comes from permuting each task's ranks, since the usual approximations are poor for a few tasks.
    """
    task_count, method_count = scores.shape
    ranks = stats.rankdata(-scores.round(TIE_DECIMALS), axis=1)

    def compute_statistic(*columns: FloatArray, axis: int) -> FloatArray:
        squares = sum((column.mean(axis=axis) - (method_count + 1) / 2) ** 2 for column in columns)
        return np.asarray(12 * task_count / (method_count * (method_count + 1)) * squares)

    test = stats.permutation_test(
        ranks.T,
        compute_statistic,
        permutation_type="samples",
        n_resamples=PERMUTATION_COUNT,
        batch=1000,
        alternative="greater",
        rng=0,
    )
    quantile = stats.studentized_range.ppf(1 - SIGNIFICANCE_LEVEL, method_count, np.inf)
    critical_difference = quantile * np.sqrt(method_count * (method_count + 1) / (12 * task_count))
    return FriedmanTest(ranks, float(test.statistic), float(test.pvalue), float(critical_difference))
