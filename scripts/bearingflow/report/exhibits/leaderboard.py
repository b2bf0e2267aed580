"""Each method's score on each task, with its confidence interval, paired test against `default`, and costs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bearingflow.evaluation.comparisons import Accuracy, Auroc, BalancedAccuracy
from bearingflow.evaluation.summaries import build_run_columns, group_by_parameters, summarise_runs
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.formatting import SIGNAL_KEYS, describe_signal
from bearingflow.report.leaderboard_rows import REFERENCE_METHOD, format_score
from bearingflow.report.paper_values import read_paper_values
from bearingflow.report.tables import Table, find_best_cells, list_row_cells
from bearingflow.windows.store import read_windows

NOTE = (
    "Accuracy in percent; on other machines, the mean recall of each machine's classes. "
    "For a task on other bearings, the mean area under the ROC curve, where chance is 0.5. In "
    "brackets is the number of seeds or draws: compare scores only where these match. The last column is the default "
    "method's error divided by the best baseline's, on the seeds that both ran."
)


def build(
    inputs: BuilderInputs,
    *,
    cells: Sequence[Mapping[str, Any]],
    tasks: Sequence[Mapping[str, Any]],
    titles: Sequence[tuple[str, str]],
    rivals: Sequence[str],
    budget: str,
    notes: Sequence[str],
) -> Table:
    """Tabulate `inputs["predictions"]`, whose parameter combinations are `cells`, by `tasks` and method.

    `titles` has the methods' (name, title) pairs. The error ratio compares with the baselines named in `rivals`.
    """
    paper_values = read_paper_values(inputs["files"], "task", "method")
    by_task = group_by_parameters(cells, zip(cells, inputs["predictions"], strict=True), "task")
    rows, body = [], []
    for task in (task for task in tasks if (task["task"],) in by_task):
        name = task["task"]
        first_combination, first_directory = by_task[name,][0]
        metadata = read_windows(first_directory / "scores.parquet", values=False).metadata
        split_by = metadata["split_by"].replace("draw", "bearing")
        reported_split = first_combination["split_by"] or split_by  # source and target can differ at a higher level
        id_columns = {"protocol": "strict", "split_by": reported_split, "budget": budget, "task": name}
        id_columns |= {"dataset": task["data"]} | {key: task[key] for key in SIGNAL_KEYS}
        task_rows = [id_columns | row for row in _iter_task_rows(task, split_by, by_task[name,])]
        scores = {row["method"]: row for row in task_rows if "low" in row}
        for method, row in scores.items():
            row["paper_value"] = paper_values.get((name, method), {}).get("value")
        ratios = [
            row["error_ratio"] for row in scores.values() if row["method"] in rivals and row["error_ratio"] is not None
        ]
        score_texts = [
            f"{format_score(row['metric'], row['value'])} ({row['runs']})" if (row := scores.get(method, {})) else ""
            for method, _ in titles
        ]
        description = ". ".join(filter(None, [task["title"], describe_signal([task])]))
        body.append([name, description, *score_texts, f"{max(ratios):.2f}" if ratios else ""])
        rows += task_rows
    header = ["Task", "", *(title for _, title in titles), "Error ratio"]
    best_cells = find_best_cells(body, max, list_row_cells(body, 2, -1))
    return Table("Scores", [NOTE, *notes], rows, header, body, 2, best_cells=best_cells)


def _iter_task_rows(
    task: Mapping[str, Any], split_by: str, task_runs: Sequence[tuple[Mapping[str, Any], Path]]
) -> Iterator[dict[str, Any]]:
    uses_draws, length = task["conditions"] == "bearings", task["windows"]["length"]
    metric = Auroc() if uses_draws else BalancedAccuracy() if split_by == "machine" else Accuracy(length)
    predictions = {_get_run_key(run): read_windows(directory / "scores.parquet") for run, directory in task_runs}
    for (method,), method_runs in group_by_parameters(
        [combination for combination, _ in task_runs], task_runs, "method"
    ).items():
        combinations = [combination for combination, _ in method_runs]
        keys = [*map(_get_run_key, combinations)]
        test_sets = [predictions[key] for key in keys]
        runs = group_by_parameters(combinations, test_sets, "run").values()
        run_scores = [metric.compute_score(run) for run in runs]
        row = summarise_runs(metric.NAME, run_scores) | metric.compute_interval(test_sets)._asdict()
        row |= build_run_columns(run_scores)
        row |= {"error_ratio": None, "p_value": None}
        shared = [split for _, split in keys if (REFERENCE_METHOD, split) in predictions]
        if shared and method != REFERENCE_METHOD:
            reference, other = ([predictions[name, split] for split in shared] for name in (REFERENCE_METHOD, method))
            error, other_error = (metric.BEST - metric.compute_score(results) for results in (reference, other))
            row["error_ratio"] = error / other_error if other_error else float("inf") if error else 1.0
            row["p_value"] = metric.compute_p_value(reference, other)
        yield {"method": method, **row}
        costs = [json.loads((directory / "costs.json").read_text()) for _, directory in method_runs]
        for cost in costs[0]:
            if values := [run_costs[cost] for run_costs in costs if run_costs[cost] is not None]:
                yield {"method": method, **summarise_runs(cost, values)}


def _get_run_key(combination: Mapping[str, Any]) -> tuple[str, tuple[int, str]]:
    return combination["method"], (combination["run"], combination["trial"])
