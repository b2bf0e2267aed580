from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import f1_score, roc_auc_score

from bearingflow.evaluation.metrics import compute_metrics
from bearingflow.evaluation.paired_tests import RunPredictions, SampleSizeError, run_paired_tests
from bearingflow.evaluation.units import get_unit_kind, name_units
from bearingflow.evaluation.unseen_classes import compute_rejection_auroc
from bearingflow.windows.table import Windows
from benchmarks.paired_tests import measure_rejection_rate, simulate_experiment


def make_runs(correct_counts, training_unit_count=np.inf):
    """Return runs on one class, where `correct_counts` (runs, units) of each unit's 20 windows are correct."""
    units = np.repeat(np.arange(len(correct_counts[0])), 20).astype(str)
    predicted = (np.arange(20) >= np.asarray(correct_counts)[..., None]).reshape(len(correct_counts), -1).astype(int)
    return [RunPredictions(np.zeros(len(units), int), row, units, 2, training_unit_count) for row in predicted]


def compare_accuracy(counts, reference_counts, **options):
    runs, reference_runs = make_runs(counts, **options), make_runs(reference_counts, **options)
    return run_paired_tests([runs], [reference_runs], compute_metrics)["accuracy"]


@pytest.mark.parametrize(
    "tile", [lambda row: np.tile(row, (4, 1)), lambda row: np.tile(row, (4, 1)).T], ids=["units vary", "runs vary"]
)
def test_paired_test_equals_paired_t_test_if_only_one_factor_varies(tile):
    counts, reference_counts = np.array([18, 15, 19, 12, 17, 16]), np.array([15, 14, 15, 13, 12, 16])
    expected = stats.ttest_rel(5 * counts, 5 * reference_counts)
    test = compare_accuracy(tile(counts), tile(reference_counts))
    assert test.p_value == pytest.approx(expected.pvalue, rel=1e-4)
    assert (test.low, test.high) == pytest.approx(expected.confidence_interval(), rel=1e-4)


def test_paired_test_equals_nadeau_and_bengios_for_one_window_set_per_fold():
    counts, reference_counts = np.array([18, 15, 19, 12, 17]), np.array([15, 14, 15, 13, 12])
    differences = counts - reference_counts
    t_statistic = differences.mean() / np.sqrt((1 / 5 + 1 / 4) * differences.var(ddof=1))
    test = compare_accuracy([counts] * 3, [reference_counts] * 3, training_unit_count=4)
    assert test.p_value == pytest.approx(2 * stats.t.sf(t_statistic, 4), rel=1e-4)


def test_paired_test_of_constant_difference_is_the_sign_test():
    assert compare_accuracy([[20] * 6] * 3, [[19] * 6] * 3).p_value == pytest.approx(stats.binomtest(6, 6).pvalue)
    assert compare_accuracy([[20] * 6] * 3, [[20] * 6] * 3).p_value == 1


@pytest.mark.parametrize(("shape", "message"), [((2, 9), r"too few runs \(2"), ((9, 2), r"too few test units \(2")])
def test_paired_test_refuses_small_samples(shape, message):
    with pytest.raises(SampleSizeError, match=message):
        compare_accuracy(np.full(shape, 20), np.full(shape, 10))


def test_paired_test_reports_difference_of_f1_and_is_symmetric():
    first, second, _ = simulate_experiment(np.random.default_rng(0), "4 folds", "units and seeds", 3)
    scores = [[f1_score(*run[:2], average="macro") for run in runs] for runs in (first, second)]
    test, reverse = (
        run_paired_tests(*pair, compute_metrics)["f1"] for pair in ([[first], [second]], [[second], [first]])
    )
    assert test.difference == pytest.approx(100 * np.subtract(*scores).mean())
    assert (test.low, test.p_value) == pytest.approx((-reverse.high, reverse.p_value))


def test_adjusted_tests_reject_at_most_8_percent_of_200_null_experiments():
    rates = measure_rejection_rate("fixed test set", "units and seeds", run_count=5, margin=0, experiment_count=200)
    assert rates["rejected_percent"] <= 8 < rates["t_test_percent"]


def test_adjusted_tests_detect_a_better_method():
    rates = measure_rejection_rate("fixed test set", "units and seeds", run_count=5, margin=2, experiment_count=30)
    assert rates["rejected_percent"] > 80


def test_name_units_joins_channels_of_a_file_and_recordings_of_a_bearing():
    recordings = {
        "a x": {"name": "a", "machine": "m", "bearing_id": "1", "group": 0},
        "a y": {"name": "a", "machine": "m", "bearing_id": "1", "group": 0},
        "b": {"name": "b", "machine": "m", "bearing_id": "1", "group": 2},
        "c": {"name": "c", "machine": "n", "bearing_id": "1", "group": 2},
    }
    names, offsets = np.array(["a x", "a y", "a x", "b", "c"]), np.array([0, 399, 400, 0, 0])
    windows = Windows(names, offsets, names, names, offsets, {"recordings": recordings, "windowing": {"samples": 100}})

    def index_units(split_by, transfer_split_by=None):
        split_windows = replace(windows, metadata=windows.metadata | {"split_by": split_by})
        units = name_units(split_windows, get_unit_kind(split_by, transfer_split_by))
        return [*map(units.index, units)]

    assert index_units("time") == [0, 0, 2, 3, 4]
    assert index_units("condition") == index_units("time", "condition") == [0, 0, 0, 3, 4]
    assert index_units("recording") == [0, 0, 0, 3, 3]
    assert index_units("bearing") == index_units("machine") == index_units("time", "machine") == [0, 0, 0, 0, 4]


def test_rejection_auroc_matches_scikit_learn_on_maximum_softmax_probability():
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=200)
    scores, labels = 2 * np.eye(4)[classes, :3] + rng.standard_normal((200, 3)), np.array([*"abcd"])[classes]
    windows = Windows(labels, classes, labels, labels, scores, {"labels": [*"abc"]})
    expected = roc_auc_score(classes == 3, -special.softmax(scores, axis=1).max(axis=1))
    assert compute_rejection_auroc(windows) == pytest.approx(expected)
    assert expected > 0.6
    assert compute_rejection_auroc(windows[classes < 3]) is None
    assert compute_rejection_auroc(windows[classes == 3]) is None
