"""The columns and notes of the paired tests against an experiment's `reference_method`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.evaluation.metrics import compute_all_metrics
from bearingflow.evaluation.paired_tests import PairedTest, RunPredictions, SampleSizeError, run_paired_tests
from bearingflow.evaluation.units import SEGMENT_WINDOW_LENGTHS, get_unit_kind, pool_predictions
from bearingflow.optimizers.rank_tests import adjust_holm
from bearingflow.report.confusion_counts import ConfusionCounts, ScoredCombination
from bearingflow.report.context import ReportContext

UNIT_DESCRIPTIONS = {
    "segment": f"segments of {SEGMENT_WINDOW_LENGTHS} window lengths of these recordings",
    "recording": "recordings",
    "bearing": "bearings",
    "machine": "machines",
}


def compare_with_reference(
    context: ReportContext,
    scored: Sequence[ScoredCombination],
    metrics: Sequence[str],
    reference_method: str,
    test_fraction: float,
) -> tuple[dict[tuple[int, str], dict[str, Any]], list[str]]:
    """Return the CSV columns of each test by (index in `scored`, metric), and the notes that describe the tests.

    The p-values of one metric are Holm-adjusted together. `test_fraction` is the fraction of the data held out.
    """
    axes = ["protocol", *context.find_varying_axes(["protocol", "method"])]
    keys = [repr([entry.result.combination[axis] for axis in axes]) for entry in scored]
    unit_kinds: dict[str, None] = {}

    def pool_runs(result: ConfusionCounts) -> list[RunPredictions]:
        unit_kind = get_unit_kind(result.predictions[0][0].metadata["split_by"], result.combination.get("split_by"))
        unit_kinds[unit_kind] = None
        return [pool_predictions(folds, result.labels, unit_kind, test_fraction) for folds in result.predictions]

    def compute_scores(counts: FloatArray) -> dict[str, float]:
        scores = compute_all_metrics(counts)
        return {metric: scores[metric] for metric in metrics}

    runs = {index: [*map(pool_runs, entry.sources)] for index, entry in enumerate(scored) if entry.runs}
    references = {
        keys[index]: index for index in runs if scored[index].result.combination["method"] == reference_method
    }
    tests: dict[int, dict[str, PairedTest]] = {}
    reasons: dict[str, None] = {}
    for index in (index for index in runs if index not in references.values()):
        if keys[index] not in references:
            reasons["the table has no score of the reference method"] = None
            continue
        try:
            tests[index] = run_paired_tests(runs[index], runs[references[keys[index]]], compute_scores)
        except SampleSizeError as error:
            reasons[str(error)] = None

    columns = {}
    for metric in metrics:
        adjusted = adjust_holm(np.array([by_metric[metric].p_value for by_metric in tests.values()]))
        for (index, by_metric), p_value in zip(tests.items(), adjusted.tolist(), strict=True):
            test = by_metric[metric]
            columns[index, metric] = {"p_value": p_value, "p_value_unadjusted": test.p_value}
            columns[index, metric] |= {"difference": test.difference}
            columns[index, metric] |= {"difference_low": test.low, "difference_high": test.high}
    title = context.format_label("method", reference_method)
    units = " or ".join(UNIT_DESCRIPTIONS[kind] for kind in unit_kinds)
    description = (
        f"p is from a two-sided paired test against {title}, Holm-adjusted over the {len(tests)} "
        f"comparison{'s' * (len(tests) > 1)} of each measure. It allows for variation between runs and between test "
        f"units, which are {units}. A large p does not show that two methods are equal."
    )
    omission = f"No p-value against {title}{' in some cells' * bool(tests)}: {'; '.join(reasons)}."
    return columns, [
        *[description] * bool(tests),
        *[omission + f" Test units are {units}." * (not tests)] * bool(reasons),
    ]
