"""Scores over any axes of an experiment's grid, beside the paper's values, as a table and as curves."""

import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bearingflow.evaluation.metrics import compute_all_metrics
from bearingflow.evaluation.summaries import (
    build_run_columns,
    group_by_parameters,
    list_distinct_values,
    summarise_runs,
)
from bearingflow.report.confusion_counts import ConfusionCounts, ScoredCombination, read_confusion_counts
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.formatting import NOISE_NOTES
from bearingflow.report.paper_values import PaperValues
from bearingflow.report.score_layout import UNSEEN_AUROC, lay_out_scores
from bearingflow.report.tables import Rows, Table
from bearingflow.windows.store import read_windows

if TYPE_CHECKING:
    from bearingflow.report.figures import ReportFigure

NO_SCORE = {"value": None, "std": None, "runs": 0}
NOISE_AXES = ("snr_db", "test_snr_db")
TEST_COLUMNS = ("p_value", "p_value_unadjusted", "difference", "difference_low", "difference_high")


def build(
    inputs: BuilderInputs,
    *,
    subject: ContextFields,
    metrics: Sequence[str] = ("accuracy", "recall", "f1"),
    rows: Sequence[str] | None = None,
    columns: str | None = None,
    across: str | None = None,
    lines: str = "method",
    mean_over: str | None = None,
    reference_method: str | None = None,
    test_fraction: float = 0.25,
) -> list[Table | ReportFigure]:
    """Tabulate `metrics` of `inputs["predictions"]`, and plot the first if `subject` requests a figure.

    `rows` and `columns` name axes or `metric`. The figure has the x axis `across` and one colour per value of the axis
    `lines`. `mean_over` adds the mean over that axis, computed per seed. The other methods are tested against
    `reference_method`, if it is set; the test depends on `test_fraction`, the fraction of the data held out.
    """
    context, paper_values = ReportContext(**subject), PaperValues(inputs["files"])
    results = read_confusion_counts(context, inputs["predictions"])
    scored = [ScoredCombination(result, _score_runs(result), [result]) for result in results]
    mean_key = "mean" if mean_over in NOISE_AXES else None  # on those axes, None means no noise
    if mean_over and len(context.get_axis_values(mean_over)) > 1:
        scored += _average_over_axis(scored, context.find_varying_axes(["protocol", mean_over]), mean_over, mean_key)
    test_columns: dict[tuple[int, str], dict[str, Any]] = {}
    test_notes: list[str] = []
    if reference_method:
        from bearingflow.report.reference_tests import compare_with_reference  # SciPy is slow to import

        test_columns, test_notes = compare_with_reference(context, scored, metrics, reference_method, test_fraction)
    csv_rows = []
    for index, (result, runs, _) in enumerate(scored):
        for metric in (*metrics, *[UNSEEN_AUROC] * any(UNSEEN_AUROC in run for run in runs)):
            values = [run[metric] for run in runs if metric in run]
            row = context.get_id_columns(result.combination, result.metadata)
            row |= {"unseen_classes": "; ".join(labels)} if (labels := result.unseen_labels) else {}
            row |= summarise_runs(metric, values) if runs else {"metric": metric, **NO_SCORE}
            row |= {"paper_value": paper_values.get_value(result.combination, metric)}
            csv_rows.append(row | test_columns.get((index, metric), {}) | build_run_columns(values))
    shown_metrics = list_distinct_values(csv_rows, "metric")

    def format_label(axis: str, value: Any) -> str:
        if axis == "metric":
            return "AUROC for rejecting unseen classes" if value == UNSEEN_AUROC else f"{value.capitalize()} (%)"
        if (axis, value) != (mean_over, mean_key):
            return context.format_label(axis, value)
        return f"Mean over the {'noise level' if axis in NOISE_AXES else context.format_heading(axis).lower()}s"

    columns = columns or across or "method"
    row_axes = [axis for axis in rows or ["snr_db"] * (columns == "method") if axis != columns]
    row_axes += context.find_varying_axes([*row_axes, columns, "protocol"])
    row_axes += ["metric"] * (len(shown_metrics) > 1 and "metric" not in (columns, *row_axes))
    order = {axis: context.get_axis_values(axis) for axis in (*row_axes, columns, "protocol")}
    order["metric"] = shown_metrics
    if mean_over in order:
        order[mean_over] = list(dict.fromkeys([*order[mean_over], mean_key]))
    body, best_cells = lay_out_scores(csv_rows, row_axes, columns, order, context, format_label)
    header = [*("Measure" if axis == "metric" else context.format_heading(axis) for axis in row_axes), "Protocol"]
    header += [format_label(columns, value) for value in order[columns]]
    notes = [*_describe_paper_differences(csv_rows, context), *_describe_scores(context, results, metrics, columns)]
    notes += [*_describe_unseen_classes(results), *test_notes]
    notes += context.describe_evaluation(csv_rows, [result.metadata for result in results if result.metadata])
    table = Table(
        context.companion_title if context.as_figure else context.title,
        notes,
        csv_rows,
        header,
        body,
        len(row_axes) + 1,
        headline="" if context.as_figure else _describe_best_method(csv_rows, context),
        best_cells=best_cells,
        detail_columns=TEST_COLUMNS if reference_method else ["p_value"],
    )
    if not context.as_figure:
        return [table]
    from bearingflow.report.curves import draw_score_curves  # Matplotlib is slow to import

    plotted_rows = [row for row in csv_rows if mean_over not in (across, lines) or row[str(mean_over)] != mean_key]
    return [draw_score_curves(context, plotted_rows, str(across), lines, format_label), table]


def _score_runs(result: ConfusionCounts) -> list[dict[str, float]]:
    """Return each run's scores by metric, with `UNSEEN_AUROC` if it tests classes both seen and unseen in training."""
    runs = [*map(compute_all_metrics, result.counts)]
    if result.unseen_labels:
        from bearingflow.evaluation.unseen_classes import compute_rejection_auroc  # scikit-learn is slow to import

        for scores, directories in zip(runs, result.directories, strict=True):
            areas = (compute_rejection_auroc(read_windows(directory / "scores.parquet")) for directory in directories)
            if defined_areas := [area for area in areas if area is not None]:
                scores[UNSEEN_AUROC] = statistics.fmean(defined_areas)
    return runs


def _average_over_axis(
    scored: Sequence[ScoredCombination], other_axes: Sequence[str], axis: str, mean_key: str | None
) -> list[ScoredCombination]:
    """Return each group's mean scores over `axis`, under the value `mean_key`; no runs unless all values were run."""
    combinations = [entry.result.combination for entry in scored]
    means, axis_values = [], {combination[axis] for combination in combinations}
    for group in group_by_parameters(combinations, scored, "protocol", *other_axes).values():
        runs = [
            {key: statistics.fmean(run[key] for run in seed) for key in seed[0] if all(key in run for run in seed)}
            for seed in zip(*(entry.runs for entry in group), strict=False)
        ]
        sources = [entry.result for entry in group]
        if runs and {result.combination[axis] for result in sources} != axis_values:
            continue  # a budget's substituted value can separate a run from the rest of its group
        first = sources[0]
        mean = first._replace(
            combination={**first.combination, axis: mean_key}, metadata=first.metadata if runs else None
        )
        means.append(ScoredCombination(mean._replace(predictions=()), runs, sources))
    return means


def _describe_unseen_classes(results: Sequence[ConfusionCounts]) -> list[str]:
    if not (labels := dict.fromkeys(label for result in results for label in result.unseen_labels)):
        return []
    return [
        f"Tested, but never seen in training: {', '.join(labels)}. Those windows count as errors. The AUROC for "
        "rejecting them is the probability that one gets a lower confidence than a window of a trained class. Chance "
        "is 0.5."
    ]


def _describe_best_method(rows: Rows, context: ReportContext) -> str:
    """Name the best mean accuracy under the strict protocol, if every method ran in every parameter combination."""
    strict_rows = [row for row in rows if row["metric"] == "accuracy" and row["protocol"] == "strict"]
    by_method = group_by_parameters(strict_rows, strict_rows, "method")
    counts = {len(method_rows) for method_rows in by_method.values()}
    if len(by_method) < 2 or len(counts) > 1 or not all(row["runs"] for row in strict_rows):
        return ""
    means = {
        context.format_label("method", method): round(statistics.fmean(row["value"] for row in method_rows), 1)
        for (method,), method_rows in by_method.items()
    }
    best = max(means.values())
    winners = [title for title, mean in means.items() if mean == best]
    others = sorted((title for title in means if title not in winners), key=lambda title: -means[title])
    scope = f", as a mean over {max(counts)} settings" * (max(counts) > 1)
    runner_up = f" Next is {others[0]}, with {means[others[0]]:.1f}%." if others else ""
    caution = " That is from one run, so a small lead may be chance." * any(row["runs"] == 1 for row in strict_rows)
    leaders = f"{' and '.join(winners)} {'has' if len(winners) == 1 else 'share'}"
    return f"Under the strict protocol, {leaders} the best accuracy: {best:.1f}%{scope}.{runner_up}{caution}"


def _describe_scores(
    context: ReportContext, results: Sequence[ConfusionCounts], metrics: Sequence[str], columns: str
) -> list[str]:
    if not (completed := [result for result in results if result.counts]):
        return []
    sentences = [f"{metrics[0].capitalize()} in percent."] * (len(metrics) == 1)
    if columns not in ("method", "metric"):
        sentences.append(f"The columns give the {context.format_heading(columns).lower()}.")
    if any(len(result.counts) > 1 for result in completed):
        sentences.append("Values are the mean ± standard deviation over runs.")
    first = completed[0]
    sentences.append(f"A run has {first.counts[0].sum()} test windows. Chance level is {100 / len(first.labels):.0f}%.")
    sentences += ["All but accuracy are means over the classes."] * (len(metrics) > 1)
    has_noise = {*context.get_axis_values("snr_db"), *context.get_axis_values("test_snr_db")} - {None, "same"}
    return [" ".join(sentences), *[NOISE_NOTES[context.noise]] * bool(has_noise)]


def _describe_paper_differences(rows: Rows, context: ReportContext) -> list[str]:
    """Return a note on the difference between the measured accuracies in `rows` and the paper's."""
    compared = [row for row in rows if row["metric"] == "accuracy" and row["runs"] and row["paper_value"] is not None]
    sentences = []
    for protocol in list_distinct_values(compared, "protocol"):
        protocol_rows = [row for row in compared if row["protocol"] == protocol]
        worst = max(protocol_rows, key=lambda row: abs(row["value"] - row["paper_value"]))
        distance = statistics.fmean(abs(row["value"] - row["paper_value"]) for row in protocol_rows)
        worst_label = (
            f"{context.format_label('method', worst['method'])} ({context.format_label('snr_db', worst['snr_db'])})"
        )
        sentences.append(
            f"Under {context.format_label('protocol', protocol)}, accuracy differs from the paper "
            f"by {distance:.1f} points "
            f"on average, and most for {worst_label}: {worst['value']:.1f}% against {worst['paper_value']:g}%."
        )
    return [" ".join(sentences)] if sentences else []
