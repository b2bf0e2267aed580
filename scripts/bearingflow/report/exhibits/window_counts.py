"""The number of windows per class and subset, counted in the files that the models read."""

from typing import Any

from bearingflow.evaluation.summaries import group_by_parameters, summarise_runs
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.paper_values import PaperValues
from bearingflow.report.tables import Table
from bearingflow.windows.splits import TEST, VALIDATION
from bearingflow.windows.store import read_windows

COLUMNS = {
    "length": "Samples per window",
    "windows": "Windows",
    "training_windows": "Training",
    "validation_windows": "of which validation",
    "test_windows": "Test",
    "label_number": "Label",
}


def build(inputs: BuilderInputs, *, subject: ContextFields) -> Table:
    """Tabulate the window counts of `inputs["windows"]` by class and protocol, beside the paper's values."""
    context, paper_values = ReportContext(**subject), PaperValues(inputs["files"])
    rows, window_metadata = [], []
    for combination, file in zip(context.cells, inputs["windows"], strict=True):
        index = read_windows(file, values=False)
        window_metadata.append(index.metadata)
        length = index.metadata["windowing"]["samples"]
        id_columns = context.get_id_columns(combination, index.metadata)
        id_columns = {key: value for key, value in id_columns.items() if key not in ("method", "snr_db")}
        for number, label in enumerate(index.metadata["labels"], 1):
            split = index.split[index.label == label]
            # With cross-validation, every window is in the test set of one fold.
            test_count = len(split) if index.has_folds and "shots" not in index.metadata else int((split == TEST).sum())
            training_count, validation_count = int((split != TEST).sum()), int((split == VALIDATION).sum())
            counts = (length, len(split), training_count, validation_count, test_count, number)
            rows += [
                {**id_columns, "label": label, **summarise_runs(metric, [count], min)}
                | {"paper_value": paper_values.get_value({**combination, "label": label}, metric)}
                for metric, count in zip(COLUMNS, counts, strict=True)
            ]

    def format_counts(class_rows: list[dict[str, Any]], column: str) -> list[str]:
        """Format `column` of each metric. Counts that differ between window sets are joined by slashes."""
        by_metric = group_by_parameters(class_rows, class_rows, "metric")
        counts = ([row[column] for row in by_metric[metric,] if row[column] is not None] for metric in COLUMNS)
        return ["/".join(f"{count:g}" for count in dict.fromkeys(values)) for values in counts]

    body = []
    for (label,), class_rows in group_by_parameters(rows, rows, "label").items():
        if any(paper_texts := format_counts(class_rows, "paper_value")):
            body.append([label, "printed", *paper_texts])
        by_protocol = group_by_parameters(class_rows, class_rows, "protocol")
        body += [[label, protocol, *format_counts(group, "value")] for (protocol,), group in by_protocol.items()]
    note = (
        f"Sampled at {index.metadata['sample_rate']:g} Hz. Validation windows are the last of each "
        "recording's training "
        "windows; they select a head's hyperparameters and a network's epoch."
    )
    notes = [note, *index.metadata["notes"], *context.describe_evaluation(rows, window_metadata)]
    return Table(context.title, notes, rows, ["Class", "Source", *COLUMNS.values()], body, row_header_count=2)
