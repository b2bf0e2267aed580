"""The modes of one window of each class, and their spectra."""

from typing import Any

import numpy as np

from bearingflow import components
from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.examples import decompose_examples
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure, compute_amplitude_spectrum, create_panel_grid, get_colour
from bearingflow.report.option_labels import format_option


def build(
    inputs: BuilderInputs,
    *,
    subject: ContextFields,
    decomposition: components.ComponentSpec,
    selection: components.ComponentSpec,
    fixed: dict[str, Any] | None,
) -> ReportFigure:
    """Plot the modes of one window per class, highlighting those that `selection` keeps.

    The options of `decomposition` are `fixed`, or else each class's in `inputs["parameters"]`.
    """
    context, parameters = ReportContext(**subject), inputs["parameters"][0] if fixed is None else fixed
    class_examples = list(decompose_examples(inputs["noisy"][0], parameters, decomposition, selection))
    figure, axes = create_panel_grid(len(class_examples), 2, height=2.1, sharex="col", sharey="row")
    for row, example in enumerate(class_examples):
        modes = example.modes
        times = 1000 * np.arange(modes.shape[1]) / example.sample_rate
        frequencies, spectra = compute_amplitude_spectrum(modes, example.sample_rate)
        for number, (mode, spectrum) in enumerate(zip(modes, spectra, strict=True), 1):
            style = {"color": get_colour(row) if example.selection.chosen[number - 1] else "#a0a0a0", "linewidth": 0.5}
            axes[row, 0].plot(times, number + 0.45 * mode / (np.abs(mode).max() or 1), **style)
            axes[row, 1].plot(frequencies, number - 0.2 + 0.85 * spectrum / (spectrum.max() or 1), **style)
        axes[row, 0].set(yticks=range(1, len(modes) + 1), ylabel="Mode")
        options = "".join(
            f", {name} = {format_option(value)}" for name, value in example.options.items() if name != "modes"
        )
        axes[row, 0].set_title(f"{example.label}: K = {len(modes)}{options}", loc="left")
    axes[-1, 0].set_xlabel("Time (ms)")
    axes[-1, 1].set_xlabel("Frequency (Hz)")
    order = "by frequency" if components.get_name(decomposition) == "vmd" else "in the decomposition's order"
    note = (
        f"{context.format_label('snr_db', context.cells[0]['snr_db'])}. Modes are numbered {order} and "
        "each is scaled to its own peak. The coloured ones are kept."
    )
    return ReportFigure(context.title, [note], figure)
