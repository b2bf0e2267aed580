"""The false-positive rate and the power of the paired test, on simulated experiments with trained classifiers.

Each method is a nearest-centroid classifier on its own features of the same windows. The features are exchangeable, so
the methods are equally good unless `margin` widens the class separation of one.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

from bearingflow.evaluation.metrics import compute_metrics
from bearingflow.evaluation.paired_tests import RunPredictions, run_paired_tests
from bearingflow.optimizers.rank_tests import SIGNIFICANCE_LEVEL, adjust_holm

METHOD_COUNT, CLASS_COUNT, WINDOWS_PER_UNIT, SEPARATION = 3, 4, 8, 2.5
# Units per class, test units per class, and how the test units are chosen.
DESIGNS = {
    "fixed test set": (16, 4, "fixed"),
    "fixed test set, 2 units per class": (8, 2, "fixed"),
    "redrawn test set": (4, 1, "redrawn"),
    "4 folds": (4, 1, "folds"),
}
# Standard deviations of a unit's offset, of the noise that a run adds to a window, and of a run's centroid error; and
# the number of classes that are never confused.
VARIATIONS = {
    "units and seeds": (0.5, 0.5, 0.2, 0),
    "two easy classes": (0.5, 0.5, 0.2, 2),
    "mostly units": (1.0, 0.1, 0.0, 0),
    "mostly seeds": (0.0, 1.0, 0.4, 0),
    "deterministic": (0.5, 0.0, 0.0, 2),
}


def simulate_experiment(
    rng: np.random.Generator, design: str, variation: str, run_count: int, margin: float = 0
) -> list[list[RunPredictions]]:
    """Return the runs of each method. `margin` is added to the class separation of the last method."""
    unit_count, test_count, sampling = DESIGNS[design]
    unit_std, noise_std, centroid_std, easy_class_count = VARIATIONS[variation]
    shape = (METHOD_COUNT, CLASS_COUNT, unit_count, WINDOWS_PER_UNIT, CLASS_COUNT)

    def draw_correlated(size: Sequence[int]) -> Any:
        """Return standard normal values, of whose variance all methods share half."""
        return (rng.standard_normal(size) + rng.standard_normal(size[1:])) / np.sqrt(2)

    separations = SEPARATION + margin * (np.arange(METHOD_COUNT) == METHOD_COUNT - 1)
    directions = np.diag(np.where(np.arange(CLASS_COUNT) < easy_class_count, 5, 1))
    recorded = np.multiply.outer(separations, directions)[:, :, None, None] + draw_correlated(shape)
    recorded += unit_std * draw_correlated((*shape[:3], 1, CLASS_COUNT))
    classes, units, _ = np.indices(shape[1:4])
    unit_names = (classes * unit_count + units).astype(str)
    runs: list[list[RunPredictions]] = [[] for _ in range(METHOD_COUNT)]
    for _ in range(run_count):
        features, predicted = recorded + noise_std * draw_correlated(shape), np.full(shape[:4], -1)
        ranks = rng.permuted(units[..., 0], axis=1) if sampling != "fixed" else units[..., 0]
        for fold in range(unit_count // test_count if sampling == "folds" else 1):
            is_test = ranks // test_count == fold
            centroids = features[:, ~is_test].reshape(METHOD_COUNT, CLASS_COUNT, -1, CLASS_COUNT).mean(axis=2)
            centroids += centroid_std * rng.standard_normal(centroids.shape)
            offsets = features[:, is_test][..., None, :] - centroids[:, None, None]
            predicted[:, is_test] = np.sum(offsets**2, axis=-1).argmin(axis=-1)
        is_tested, training_count = predicted[0] >= 0, CLASS_COUNT * (unit_count - test_count)
        for method_runs, labels in zip(runs, predicted, strict=True):
            method_runs.append(
                RunPredictions(
                    classes[is_tested], labels[is_tested], unit_names[is_tested], CLASS_COUNT, training_count
                )
            )
    return runs


def measure_rejection_rate(
    design: str, variation: str, run_count: int, margin: float, experiment_count: int
) -> dict[str, float]:
    """Return the percentage of experiments in which a Holm-adjusted test of accuracy against the first method rejects.

    `t_test_percent` is the same for a paired t-test over the runs. `gain` is the last method's lead, in points.
    """
    rng, outcomes = np.random.default_rng(2), []
    for _ in range(experiment_count):
        runs = simulate_experiment(rng, design, variation, run_count, margin)
        tests = [run_paired_tests([other], runs[:1], compute_metrics)["accuracy"] for other in runs[1:]]
        accuracies = np.array([[np.mean(run.true_classes == run.predicted_classes) for run in row] for row in runs])
        differences = accuracies[1:] - accuracies[0]
        t_statistics = differences.mean(axis=1) / (differences.std(axis=1, ddof=1) / np.sqrt(run_count) + 1e-12)
        p_values = [np.array([test.p_value for test in tests]), 2 * stats.t.sf(abs(t_statistics), run_count - 1)]
        rejections = (100 * float(adjust_holm(values).min() < SIGNIFICANCE_LEVEL) for values in p_values)
        outcomes.append([*rejections, tests[-1].difference])
    return dict(zip(("rejected_percent", "t_test_percent", "gain"), np.mean(outcomes, axis=0).tolist(), strict=True))


def measure_rejection_rates(
    directories: Any, *, run_counts: Sequence[int], margins: Sequence[float], experiment_count: int
) -> Iterator[dict[str, Any]]:
    """Yield a row for each design, variation and run count under the null, and for each of `margins` at 5 runs."""
    null_cases = product(DESIGNS, VARIATIONS, run_counts, [0.0])
    for case in (*null_cases, *product(DESIGNS, ["units and seeds"], [5], margins)):
        id_columns = dict(zip(("design", "variation", "runs", "margin"), case, strict=True))
        yield id_columns | measure_rejection_rate(*case, experiment_count)
