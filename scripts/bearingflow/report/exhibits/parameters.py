"""The decomposition parameters that the searches found for each class, beside the paper's values."""

import json
from statistics import median_low

from bearingflow.config.records import get_class_options
from bearingflow.evaluation.summaries import group_by_parameters, list_distinct_values, summarise_runs
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.formatting import format_run_count
from bearingflow.report.option_labels import format_option, get_option_symbol
from bearingflow.report.paper_values import read_paper_values
from bearingflow.report.tables import Table


def build(inputs: BuilderInputs, *, subject: ContextFields) -> Table:
    """Tabulate the median and range of the search results in `inputs["parameters"]` per noise level and class."""
    context = ReportContext(**subject)
    paper_values = read_paper_values(inputs["files"], "snr_db", "label")
    searches = [json.loads(file.read_text()) for file in inputs["parameters"]]
    rows, header = [], dict.fromkeys(("printed", "", name) for name in ("alpha", "modes") if paper_values)
    cells: dict[tuple, dict[tuple, str]] = {}
    for (snr_db, protocol, method), runs in group_by_parameters(
        context.cells, searches, "snr_db", "protocol", "method"
    ).items():
        for results in zip(*runs, strict=True):
            label, names = results[0]["label"], sorted({name for row in results for name in get_class_options(row)})
            paper_row = paper_values.get((snr_db, label), {})
            id_columns = {**context.get_source_columns(protocol), "method": method, "label": label, "snr_db": snr_db}
            row_cells = cells.setdefault((snr_db, label), {})
            row_cells |= {("printed", "", name): f"{value:g}" for name, value in paper_row.items()}
            for metric in (*names, "fitness", "decompositions"):
                values = [result[metric] for result in results if metric in result]
                paper_value = paper_row.get(metric)
                rows.append({**id_columns, **summarise_runs(metric, values, median_low), "paper_value": paper_value})
                if metric in names:
                    low, middle, high = (format_option(function(values)) for function in (min, median_low, max))
                    header[protocol, method, metric] = None
                    row_cells[protocol, method, metric] = f"{middle} ({low} to {high})" if low != high else middle
    methods = list_distinct_values(context.cells, "method")
    headings = [
        ", ".join([get_option_symbol(name), *[method] * (len(methods) > 1 and source != "printed"), source])
        for source, method, name in header
    ]
    body = [
        [context.format_label("snr_db", snr_db), label, *(row_cells.get(column, "") for column in header)]
        for (snr_db, label), row_cells in cells.items()
    ]
    has_vmd_options = {name for *_, name in header} >= {"alpha", "modes"}
    note = (
        f"{'K is the number of modes and alpha the penalty that narrows them. ' * has_vmd_options}"
        f"Searched values are medians of {format_run_count(len(list_distinct_values(context.cells, 'seed')))} at the "
        f"{context.budget} budget, with the range in brackets. The best values depend on the searched window and the "
        "noise realisation."
    )
    if paper_values:
        note += " The papers state neither, so agreement is not expected under noise."
    return Table(context.title, [note], rows, ["Noise", "Class", *headings], body, row_header_count=2)
