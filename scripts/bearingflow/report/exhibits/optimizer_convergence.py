"""The optimizers' convergence curves, with one panel per test function."""

import math

import numpy as np

from bearingflow.optimizers.benchmark import ERROR_TOLERANCE, Benchmark, format_optimizer_name
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure, create_panel_grid, get_marker


def build(inputs: BuilderInputs, *, title: str, setting: str) -> ReportFigure:
    """Plot the median errors in `inputs["trials"]` under `setting`, which is `fair` or `published`."""
    benchmark = Benchmark.from_files(inputs["trials"])
    x_key, setting_label = ("evaluations", "made fair") if setting == "fair" else ("iterations", "as published")
    function_count = len(benchmark.functions)
    columns = min(function_count, 3 if function_count % 4 else 4)
    figure, axes = create_panel_grid(math.ceil(function_count / columns), columns, height=2.5)
    for function, panel in zip(benchmark.functions, axes.flat, strict=False):
        for index, method in enumerate(benchmark.methods):
            curve = benchmark.get_summary(function, method, setting)["curve"]
            errors = np.maximum(np.array(curve["values"]) - benchmark.get_minimum(function), ERROR_TOLERANCE)
            width = 2 if method in benchmark.variants else 1
            style = {"linewidth": width, "marker": get_marker(index), "markersize": 4, "markevery": (0.03 * index, 0.2)}
            panel.semilogy(curve[x_key], errors, label=format_optimizer_name(method), **style)
        panel.set(title=function, xlabel=x_key)
    for panel in axes[:, 0]:
        panel.set_ylabel("median error")
    for panel in axes.flat[function_count:]:
        panel.remove()
    figure.legend(handles=axes[0, 0].lines, loc="outside upper center", ncols=len(benchmark.methods))
    note = (
        f"The median over {benchmark.runs} runs of the best value so far minus the minimum, down "
        f"to {ERROR_TOLERANCE:g}."
    )
    return ReportFigure(f"{title}: convergence, {setting_label}", [note], figure)
