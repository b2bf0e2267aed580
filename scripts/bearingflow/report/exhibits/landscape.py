"""The fitness of every point of a grid of decomposition options, with the first optimizer's final positions."""

import json

import numpy as np

from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure, create_panel_grid


def build(inputs: BuilderInputs, *, subject: ContextFields) -> ReportFigure:
    """Draw the fitness grids of `inputs["surveys"]`: one row per noise level and one column per class."""
    context = ReportContext(**subject)
    surveys_by_snr = [json.loads(file.read_text()) for file in inputs["surveys"]]
    figure, axes = create_panel_grid(len(surveys_by_snr), len(surveys_by_snr[0]), height=1.8, sharex=True, sharey=True)
    for row, (combination, surveys) in enumerate(zip(context.cells, surveys_by_snr, strict=True)):
        for column, survey in enumerate(surveys):
            panel, grid = axes[row, column], survey["axes"]
            *row_names, column_name = grid
            # With one option, the grid is drawn as a single row.
            row_values, column_values = grid[row_names[0]] if row_names else [0], grid[column_name]
            fitness = np.reshape(survey["fitness"], (len(row_values), len(column_values)))
            edges = _compute_cell_edges(column_values), _compute_cell_edges(row_values)
            mesh = panel.pcolormesh(*edges, fitness, cmap="viridis_r")
            figure.colorbar(mesh, pad=0.01).formatter.set_useOffset(False)  # type: ignore[attr-defined]
            optimizer, runs = next(iter(survey["races"].items()))
            row_index, column_index = np.unravel_index(fitness.argmin(), fitness.shape)
            optimum = column_values[column_index], row_values[row_index]
            panel.plot(*optimum, "*", color="white", markeredgecolor="black", markersize=12, clip_on=False)
            final_columns = [run["options"][column_name] for run in runs]
            final_rows = [run["options"][row_names[0]] if row_names else 0 for run in runs]
            panel.plot(final_columns, final_rows, ".", color="#d55e00", markersize=4, clip_on=False)
            if not row_names:
                panel.set_yticks([])
            axes[0, column].set_title(survey["label"])
            axes[-1, column].set_xlabel(column_name)
        row_labels = ("modes K" if name == "modes" else name for name in row_names)
        axes[row, 0].set_ylabel("\n".join([context.format_label("snr_db", combination["snr_db"]), *row_labels]))
    note = (
        "The fitness of one training window per class; lower (yellow) is better. The star is the optimum of the "
        f"grid, and the dots are the results of {len(runs)} runs of {optimizer.upper()}."
    )
    return ReportFigure(context.title, [note], figure)


def _compute_cell_edges(centres: list[float]) -> list[float]:
    """Return the edges of cells around the evenly spaced `centres`. A single cell has width 1."""
    step = centres[1] - centres[0] if len(centres) > 1 else 1
    return [*(centre - step / 2 for centre in centres), centres[-1] + step / 2]
