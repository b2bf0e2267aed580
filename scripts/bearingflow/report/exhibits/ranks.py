"""The Friedman ranks of an experiment's methods over the values of its other axes."""

import statistics
from collections.abc import Sequence

from bearingflow.evaluation.metrics import compute_all_metrics
from bearingflow.evaluation.summaries import group_by_parameters
from bearingflow.report.confusion_counts import read_confusion_counts
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure
from bearingflow.report.rank_items import build_rank_items
from bearingflow.report.tables import Table


def build(
    inputs: BuilderInputs, *, subject: ContextFields, metric: str = "accuracy", tasks: Sequence[str] | None = None
) -> list[Table | ReportFigure]:
    """Rank the methods by their mean `metric` in `inputs["predictions"]`, on each combination of the axes `tasks`.

    `tasks` defaults to every axis that varies. Scores are averaged over the runs and the remaining axes.
    """
    context = ReportContext(**subject)
    results = read_confusion_counts(context, inputs["predictions"])
    axes = tasks or context.find_varying_axes(["method"])
    groups = group_by_parameters([result.combination for result in results], results, "method", *axes)
    scores = []
    tasks_by_recording: dict[str | None, set[str]] = {}
    for (method, *key), group in groups.items():
        if all(result.counts for result in group):
            task = ", ".join(map(context.format_full_label, axes, key, strict=True))
            means = [statistics.fmean(compute_all_metrics(run)[metric] for run in result.counts) for result in group]
            scores.append({"task": task, "method": method, "value": statistics.fmean(means)})
            for fold in (fold for result in group for folds in result.predictions for fold in folds):
                for name in set(fold.recording.tolist()):
                    digest = fold.metadata["recordings"][name].get("samples_sha256")
                    tasks_by_recording.setdefault(digest, set()).add(task)
    protocol = context.format_label("protocol", results[0].combination["protocol"])
    source = (
        f"Ranked by mean {metric} under the protocol {protocol}. Data: {context.data_title}. Budget {context.budget}."
    )
    return build_rank_items(
        context.title,
        scores,
        dict(context.titles["method"]),
        shares_recordings=any(len(names) > 1 for names in tasks_by_recording.values()),
        notes=[source, *context.notes],
    )
