"""The table of ranks and the critical-difference diagram of several methods over several tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bearingflow.evaluation.ranks import FriedmanTest, run_friedman_test
from bearingflow.evaluation.summaries import group_by_parameters
from bearingflow.optimizers.rank_tests import SIGNIFICANCE_LEVEL
from bearingflow.report.figures import ReportFigure, create_panel_grid, get_marker
from bearingflow.report.formatting import format_p_value
from bearingflow.report.tables import Rows, Table, find_best_cells, list_row_cells

DEPENDENCE_WARNING = (
    "The tasks share recordings, so they are not independent. The ranks describe them, but the p-value and the "
    "critical difference overstate the evidence."
)
TOO_FEW_TASKS = "No ranks: they need two methods with scores on the same two tasks."


def build_rank_items(
    title: str, scores: Rows, titles: Mapping[str, str], *, shares_recordings: bool, notes: Sequence[str]
) -> list[Table | ReportFigure]:
    """Rank the methods in `scores`, whose rows have a `task`, a `method` and a `value` for which higher is better.

    `titles` has the methods' titles by name. A task that lacks one of the scored methods is left out.
    """
    methods = [method for method in titles if any(row["method"] == method for row in scores)]
    by_task = {task: rows for (task,), rows in group_by_parameters(scores, scores, "task").items()}
    complete = {
        task: {row["method"]: row for row in rows} for task, rows in by_task.items() if len(rows) == len(methods)
    }
    figure, axes = create_panel_grid(1, 1, height=0.5)
    figure.set_figwidth(6.5)
    header = ["Task", *(titles[method] for method in methods)]
    if len(complete) < 2 or len(methods) < 2:
        axes[0, 0].set_axis_off()
        axes[0, 0].set_title(TOO_FEW_TASKS)
        return [ReportFigure(title, [], figure), Table(title, [TOO_FEW_TASKS], [], header, [])]

    test = run_friedman_test(np.array([[rows[method]["value"] for method in methods] for rows in complete.values()]))
    mean_ranks = test.ranks.mean(axis=0).tolist()
    csv_rows = [
        {"task": task, "method": method, "metric": "rank", "value": rank, "score": rows[method]["value"]}
        for (task, rows), ranks in zip(complete.items(), test.ranks.tolist(), strict=True)
        for method, rank in zip(methods, ranks, strict=True)
    ]
    csv_rows += [
        {"method": method, "metric": "mean_rank", "value": rank}
        for method, rank in zip(methods, mean_ranks, strict=True)
    ]
    csv_rows += [
        {"metric": "friedman_statistic", "value": test.statistic, "p_value": test.p_value},
        {"metric": "critical_difference", "value": test.critical_difference},
    ]
    body = [[task, *(f"{rank:g}" for rank in ranks)] for task, ranks in zip(complete, test.ranks, strict=True)]
    body.append(["Mean rank", *(f"{rank:.2f}" for rank in mean_ranks)])
    summary = (
        f"Rank 1 is best. Friedman's test over {len(complete)} tasks: chi-squared is {test.statistic:.2f}, and p is "
        f"{format_p_value(test.p_value)} by permutation. Nemenyi's critical difference (CD) at the "
        f"{SIGNIFICANCE_LEVEL:.0%} level is {test.critical_difference:.2f}."
    )
    incomplete = [task for task in by_task if task not in complete]
    notes = [summary, *[f"Left out, since a method has no score: {'; '.join(incomplete)}."] * bool(incomplete), *notes]
    warning = DEPENDENCE_WARNING * shares_recordings
    _draw_diagram(axes[0, 0], test, header[1:])
    figure_note = (
        "A bar joins methods that do not differ significantly, and all of them if Friedman's test does not reject."
    )
    return [
        ReportFigure(title, [*filter(None, [warning]), figure_note], figure),
        Table(
            title,
            notes,
            csv_rows,
            header,
            body,
            headline=warning,
            best_cells=find_best_cells(body, min, list_row_cells(body, 1)),
            detail_columns=["score", "p_value"],
        ),
    ]


def _draw_diagram(panel: Any, test: FriedmanTest, titles: Sequence[str]) -> None:
    """Draw the rank axis at y = 0, with the groups and then the methods' labels below it."""
    count, mean_ranks, groups = len(titles), test.ranks.mean(axis=0), test.find_groups()
    first_label_y, left_count = 1 + 0.5 * len(groups), -(-count // 2)
    for position, index in enumerate(np.argsort(mean_ranks, kind="stable")):
        is_left, rank = position < left_count, mean_ranks[index]
        x, y = 0.9 if is_left else count + 0.1, first_label_y + (position if is_left else count - 1 - position)
        leader_style = {"arrowstyle": "-", "connectionstyle": "angle,angleA=0,angleB=90", "linewidth": 0.7}
        text_style = {"ha": "right" if is_left else "left", "va": "center"}
        leader_style |= {"relpos": (int(is_left), 0.5), "shrinkB": 0}
        panel.annotate(f"{titles[index]} ({rank:.2f})", (rank, 0), (x, y), arrowprops=leader_style, **text_style)
        panel.plot(rank, 0, marker=get_marker(index), markersize=5, label=titles[index], clip_on=False, zorder=4)
    for index, group in enumerate(groups):
        panel.plot(group, [0.6 + 0.5 * index] * 2, color="black", linewidth=3, label=f"group {index + 1}")
    bar_y = first_label_y + left_count + 0.3
    panel.plot([1, 1 + test.critical_difference], [bar_y] * 2, "k|-", label="critical difference")
    panel.text(1, bar_y + 0.4, f"CD = {test.critical_difference:.2f}", va="top")
    panel.set(xlim=(0.9, max(count, 1 + test.critical_difference) + 0.1), ylim=(bar_y + 1.2, 0), yticks=[])
    panel.set(xticks=range(1, count + 1), xlabel="Mean rank")
    panel.xaxis.set(ticks_position="top", label_position="top")
    panel.spines[["left", "bottom"]].set_visible(False)
    panel.spines["top"].set(visible=True, bounds=(1, count))
    panel.figure.set_figheight(0.75 + 0.2 * (bar_y + 1.2))
