"""A paired test of two methods whose runs share test data and training data. docs/statistics.md derives it.

Runs and test units are crossed random effects, so the variance of the mean difference has a term for each.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from bearingflow.arrays import FloatArray, IntArray, TextArray

MIN_RUN_COUNT = 3
MIN_UNIT_COUNT = 3
COUNT_STEP = 1e-4  # of the finite difference that differentiates a metric with respect to a confusion count
ROUNDING_ERROR = 1e-6  # in the metric's unit; a smaller difference or standard error counts as zero

type MetricFunction = Callable[[FloatArray], Mapping[str, float]]
"""From a confusion matrix to scores by metric. A score must not change if all counts are scaled."""


class RunPredictions(NamedTuple):
    """The test results of one run, with its folds pooled. Each array has one entry per test window."""

    true_classes: IntArray
    predicted_classes: IntArray
    units: TextArray
    """The name of each window's test unit. Errors within a unit may be correlated."""
    class_count: int
    training_unit_count: float
    """The amount of data that one model was trained on, in units."""


class PairedTest(NamedTuple):
    """The mean score of a method minus that of its reference, with a 95% interval and a two-sided p-value.

    The bounds are None if the difference does not vary at all.
    """

    difference: float
    low: float | None
    high: float | None
    p_value: float


class SampleSizeError(ValueError):
    """There are too few runs or test units to estimate the variance. The message gives the count and the minimum."""


def run_paired_tests(
    runs: Sequence[Sequence[RunPredictions]],
    reference_runs: Sequence[Sequence[RunPredictions]],
    compute_scores: MetricFunction,
) -> dict[str, PairedTest]:
    """Return the test of each metric of `compute_scores`, or raise `SampleSizeError`.

    `runs` and `reference_runs` are indexed by setting, then by run. The test is of the mean over the settings.
    """
    settings = [*runs, *reference_runs]
    run_count = min(map(len, settings))
    if run_count < MIN_RUN_COUNT:
        raise SampleSizeError(f"too few runs ({run_count}; the test needs {MIN_RUN_COUNT} of both methods)")
    settings = [setting[:run_count] for setting in settings]
    all_runs = [run for setting in settings for run in setting]
    unit_names, unit_indices = np.unique(np.concatenate([run.units for run in all_runs]), return_inverse=True)
    run_indices = np.concatenate([np.full(len(run.units), index % run_count) for index, run in enumerate(all_runs)])

    def sum_by_run_and_unit(weights: FloatArray) -> FloatArray:
        totals = np.bincount(run_indices * len(unit_names) + unit_indices, weights, run_count * len(unit_names))
        return totals.reshape(run_count, -1)

    window_counts = sum_by_run_and_unit(np.ones(len(unit_indices)))
    if (unit_count := np.count_nonzero(window_counts, axis=1).min()) < MIN_UNIT_COUNT:
        raise SampleSizeError(f"too few test units ({unit_count}; the test needs {MIN_UNIT_COUNT} in each run)")
    strata = _assign_strata(unit_indices, np.concatenate([run.true_classes for run in all_runs]), window_counts)
    # Nadeau and Bengio's correction: a training unit is assumed to add as much variance as a test unit.
    inflation = 1 + len(unit_names) / min(run.training_unit_count for run in all_runs)

    signs = np.repeat([1, -1], len(runs)) / len(runs)
    metrics, scores, influences = zip(
        *(_linearise_scores(setting, compute_scores) for setting in settings), strict=True
    )
    differences = np.tensordot(signs, scores, 1)
    signed_influences = np.concatenate([sign * influence for sign, influence in zip(signs, influences, strict=True)])
    return {
        metric: _test_mean_difference(
            differences[:, index], sum_by_run_and_unit(signed_influences[:, index]), window_counts, strata, inflation
        )
        for index, metric in enumerate(metrics[0])
    }


def _linearise_scores(
    runs: Sequence[RunPredictions], compute_scores: MetricFunction
) -> tuple[list[str], FloatArray, FloatArray]:
    """Return the metrics, the scores (runs, metrics), and each window's first-order effect (windows, metrics)."""
    class_count = runs[0].class_count
    entries = [run.true_classes * class_count + run.predicted_classes for run in runs]
    counts = np.array([np.bincount(run_entries, minlength=class_count**2) for run_entries in entries], float)

    def evaluate_metrics(flat_counts: FloatArray) -> FloatArray:
        return np.array([*compute_scores(flat_counts.reshape(class_count, -1)).values()])

    mean_counts = counts.mean(axis=0)
    mean_scores = compute_scores(mean_counts.reshape(class_count, -1))
    gradient = np.zeros((class_count**2, len(mean_scores)))
    for entry in np.flatnonzero(mean_counts):
        changed_scores = evaluate_metrics(mean_counts + COUNT_STEP * (np.arange(class_count**2) == entry))
        gradient[entry] = (changed_scores - [*mean_scores.values()]) / COUNT_STEP
    return [*mean_scores], np.array([*map(evaluate_metrics, counts)]), gradient[np.concatenate(entries)]


def _assign_strata(unit_indices: IntArray, classes: IntArray, window_counts: FloatArray) -> FloatArray:
    """Return the units' membership (units, strata): a stratum per class if each run has two units of each, else one.

    The classes are fixed by design, so a difference that is confined to one class is no sampling error.
    """
    membership = np.zeros((window_counts.shape[1], classes.max() + 1))
    membership[unit_indices, classes] = 1
    is_stratified = membership.sum(axis=1).max() == 1 and not np.any((window_counts > 0) @ membership == 1)
    return membership[:, membership.any(axis=0)] if is_stratified else np.ones((len(membership), 1))


def _test_mean_difference(
    differences: FloatArray, influences: FloatArray, window_counts: FloatArray, strata: FloatArray, inflation: float
) -> PairedTest:
    """Test the mean of the runs' `differences`. `influences` and `window_counts` have shape (runs, units)."""
    run_count, mean = len(differences), float(differences.mean())
    stratum_sizes = np.max((window_counts > 0) @ strata, axis=0)  # units in one run
    fractions = window_counts / np.maximum(window_counts @ strata @ strata.T, 1)
    residuals = (influences - fractions * (influences @ strata @ strata.T)) / np.sqrt(1 - fractions)
    squared_totals = residuals.sum(axis=0) ** 2
    # The covariance between two runs is the variance that more runs on the same units cannot average away.
    covariance = (squared_totals.sum() - np.sum(residuals**2)) / (run_count * (run_count - 1))
    run_variance = differences.var(ddof=1) / run_count
    variance = run_variance + inflation * max(covariance, 0)
    if variance < ROUNDING_ERROR**2:  # the units of each stratum agree exactly; use the sign test on the smallest one
        sign_p_value = 2.0 ** (1 - stratum_sizes.min())
        return PairedTest(mean, None, None, 1.0 if abs(mean) < ROUNDING_ERROR else float(sign_p_value))
    degrees = run_count - 1.0
    stratum_totals = squared_totals @ strata
    if (is_varying := stratum_totals > ROUNDING_ERROR**2).any():
        # Welch's estimate over the strata, whose variances may differ; then Satterthwaite's over both terms.
        welch_degrees = stratum_totals.sum() ** 2 / np.sum(stratum_totals**2 / (stratum_sizes + 1)) - 2
        unit_degrees = min(welch_degrees, np.sum(stratum_sizes[is_varying] - 1))
        pooled_degrees = variance**2 / (run_variance**2 / degrees + (variance - run_variance) ** 2 / unit_degrees)
        # With few units, a small covariance is often an underestimate.
        degrees = min(float(pooled_degrees), float(unit_degrees))
    standard_error = float(np.sqrt(variance))
    half_width = float(special.stdtrit(degrees, 0.975)) * standard_error
    p_value = float(2 * special.stdtr(degrees, -abs(mean) / standard_error))
    return PairedTest(mean, mean - half_width, mean + half_width, p_value)
