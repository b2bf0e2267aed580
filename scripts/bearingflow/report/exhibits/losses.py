"""Each network's training loss per epoch, which shows whether it had converged when it was scored."""

import numpy as np
from safetensors import safe_open

from bearingflow.evaluation.summaries import group_by_parameters, summarise_runs
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure, create_panel_grid, get_colour, get_marker
from bearingflow.report.tables import Table

CHECKPOINTS = {"first_loss": ("First epoch", 0), "halfway_loss": ("Halfway", 0.5), "last_loss": ("Last epoch", 1)}
NOTE = (
    "The mean cross-entropy of an epoch's training batches. The learning rate falls to 0 by the last epoch, so every "
    "curve flattens: a network has converged if its curve flattens near 0."
)


def build(inputs: BuilderInputs, *, subject: ContextFields) -> list[Table | ReportFigure]:
    """Plot and tabulate the loss curves of `inputs["networks"]`, grouped by the axes that vary in `subject`."""
    context = ReportContext(**subject)
    curves = [safe_open(path / "network.safetensors", "numpy").get_tensor("losses") for path in inputs["networks"]]
    axes = context.find_varying_axes([]) or ["method"]
    figure, panel = create_panel_grid(1, 1, height=3)
    rows, body = [], []
    groups = group_by_parameters(context.cells, zip(context.cells, curves, strict=True), *axes)
    for group_index, (key, runs) in enumerate(groups.items()):
        names, combination = [*map(context.format_label, axes, key, strict=True)], runs[0][0]
        for run_index, (_, curve) in enumerate(runs):
            label = None if run_index else ", ".join(names)
            style = {"color": get_colour(group_index), "marker": get_marker(group_index), "markersize": 4}
            panel[0, 0].semilogy(np.arange(len(curve)) + 1, curve, label=label, markevery=0.1, **style)
        group_rows = [
            context.get_id_columns(combination)
            | summarise_runs(metric, [float(curve[int(fraction * (len(curve) - 1))]) for _, curve in runs])
            for metric, (_, fraction) in CHECKPOINTS.items()
        ]
        rows += group_rows
        body.append([*names, str(max(len(curve) for _, curve in runs)), *(f"{row['value']:.4f}" for row in group_rows)])
    panel[0, 0].set(xlabel="Epoch", ylabel="Training loss")
    panel[0, 0].legend()
    header = [*map(context.format_heading, axes), "Epochs", *(heading for heading, _ in CHECKPOINTS.values())]
    table = Table(context.companion_title, ["Means over the runs."], rows, header, body, len(axes))
    return [ReportFigure(context.title, [NOTE, "One line per run."], figure), table]
