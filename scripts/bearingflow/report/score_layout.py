"""The displayed cells of a table of scores."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

from bearingflow.evaluation.summaries import group_by_parameters
from bearingflow.report.context import NOT_RUN, ReportContext
from bearingflow.report.formatting import format_mean_and_std, format_p_value
from bearingflow.report.tables import Cell, Rows, find_best_cells

UNSEEN_AUROC = "unseen_auroc"


def lay_out_scores(
    rows: Rows,
    row_axes: Sequence[str],
    column_axis: str,
    order: Mapping[str, Sequence[Any]],
    context: ReportContext,
    format_label: Callable[[str, Any], str],
) -> tuple[list[list[str]], list[Cell]]:
    """Return the body of the table of the CSV `rows`, and its best cells. `order` has the values of each axis.

    Each combination of `row_axes` gets the paper's values, then the scores and any p-values under each protocol.
    """
    groups, columns = group_by_parameters(rows, rows, *row_axes), order[column_axis]
    axes = [*row_axes, column_axis]
    fixed_axes = ["protocol", "metric", *(axis for axis in axes if not _is_compared(axis, context))]
    body: list[list[str]] = []
    comparisons: dict[str, list[Cell]] = {}

    def add_row(key: Sequence[Any], heading: str, texts: Mapping[Any, str]) -> None:
        if texts:
            labels = map(format_label, row_axes, key, strict=True)
            body.append([*labels, heading, *(texts.get(column, "") for column in columns)])

    for key in (key for key in product(*(order[axis] for axis in row_axes)) if key in groups):
        paper_rows = [row for row in groups[key] if row["paper_value"] is not None]
        add_row(key, "printed", {row[column_axis]: f"{row['paper_value']:.1f}" for row in paper_rows})
        for protocol in order["protocol"]:
            group = [row for row in groups[key] if row["protocol"] == protocol]
            for row in group:
                cell = len(body), len(row_axes) + 1 + columns.index(row[column_axis])
                comparisons.setdefault(repr([row[axis] for axis in fixed_axes]), []).append(cell)
            title = context.format_label("protocol", protocol)
            add_row(key, title, {row[column_axis]: _format_score(row) for row in group})
            p_values = {row[column_axis]: format_p_value(row["p_value"]) for row in group if "p_value" in row}
            add_row(key, f"{title}, p", p_values)
    return body, find_best_cells(body, max, comparisons.values())


def _is_compared(axis: str, context: ReportContext) -> bool:
    """Return whether the values of `axis` compete for the best score: the methods, or else one method's settings."""
    if len(context.get_axis_values("method")) > 1:
        return axis == "method"
    return (context.axes.get(axis, {}).get("sets") or axis).startswith("method.")


def _format_score(row: Mapping[str, Any]) -> str:
    return format_mean_and_std(row, ".3f" if row["metric"] == UNSEEN_AUROC else ".1f") if row["runs"] else NOT_RUN
