"""Each optimizer's distance from the exhaustive optimum, beside random search at the same cost."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from bearingflow.evaluation.summaries import group_by_parameters, summarise_runs
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.formatting import format_run_count
from bearingflow.report.option_labels import get_option_symbol
from bearingflow.report.tables import Table

COLUMNS = {
    "decompositions": ("Decompositions", ".0f"),
    "gap": ("Gap", ".5f"),
    "random_gap": ("Gap, random search", ".5f"),
    "optimum_found": ("Optimum found (%)", ".0f"),
    "random_optimum_found": ("Found by random search (%)", ".0f"),
}


def build(inputs: BuilderInputs, *, subject: ContextFields) -> Table:
    """Tabulate each optimizer's gap to the optimum of the fitness grids in `inputs["surveys"]`."""
    context = ReportContext(**subject)
    rows: list[dict[str, Any]] = []
    body = []
    for combination, file in zip(context.cells, inputs["surveys"], strict=True):
        surveys = json.loads(file.read_text())
        names = list(surveys[0]["axes"])
        columns = COLUMNS | {
            f"{name}_distance": (f"Distance in {get_option_symbol(name)}", ".0f" if name == "alpha" else ".2f")
            for name in reversed(names)
        }
        for optimizer in surveys[0]["races"]:
            optimizer_rows = []
            id_columns = {**context.get_source_columns(combination["protocol"]), "method": optimizer}
            for survey in surveys:
                row = {**id_columns, "label": survey["label"], "snr_db": combination["snr_db"]}
                optimizer_rows += [row | summarise_runs(*item) for item in _compute_metrics(survey, optimizer).items()]
            means = (f"{_average_metric(optimizer_rows, metric):{spec}}" for metric, (_, spec) in columns.items())
            body.append([context.format_label("snr_db", combination["snr_db"]), optimizer.upper(), *means])
            rows += optimizer_rows
    beats_random = {
        optimizer: _average_metric(group, "gap") < _average_metric(group, "random_gap")
        for (optimizer,), group in group_by_parameters(rows, rows, "method").items()
    }
    better, worse = ([name.upper() for name, wins in beats_random.items() if wins == flag] for flag in (True, False))
    notes = [
        f"Mean gap smaller than random search's: {', '.join(better) or 'none'}. Not smaller: "
        f"{', '.join(worse) or 'none'}.",
        f"All {np.size(surveys[0]['fitness']):,} {'pairs' if len(names) > 1 else 'values'} of "
        f"{' and '.join(map(get_option_symbol, names))} on a grid were scored on one training window "
        "per class. The optimizers then searched that grid. The gap is the fitness of a search's result minus the "
        "grid's best. Random search is the exact expectation for as many different candidates as that search "
        f"decomposed. Means over the classes and {format_run_count(rows[0]['runs'])}; the CSV has each class.",
    ]
    header = ["Noise", "Optimizer", *(name for name, _ in columns.values())]
    return Table(context.title, notes, rows, header, body, row_header_count=2)


def _compute_metrics(survey: Mapping[str, Any], optimizer: str) -> dict[str, list[float]]:
    runs, fitness = survey["races"][optimizer], np.array(survey["fitness"])
    indices = np.unravel_index(fitness.argmin(), fitness.shape)
    optimum = {name: values[index] for (name, values), index in zip(survey["axes"].items(), indices, strict=True)}
    return {key: [run[key] for run in runs] for key in ("decompositions", "gap", "random_gap")} | {
        "optimum_found": [100.0 * (run["gap"] == 0) for run in runs],
        "random_optimum_found": [100 * run["random_hit"] for run in runs],
        **{
            f"{name}_distance": [abs(run["options"][name] - optimum[name]) for run in runs]
            for name in reversed(optimum)
        },
    }


def _average_metric(rows: Sequence[Mapping[str, Any]], metric: str) -> float:
    return fmean(row["value"] for row in rows if row["metric"] == metric)
