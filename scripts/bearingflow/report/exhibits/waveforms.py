"""One window of each class at each noise level."""

from collections.abc import Sequence

import numpy as np

from bearingflow.report.context import ContextFields, ReportContext
from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure, compute_amplitude_spectrum, create_panel_grid, get_colour
from bearingflow.windows.store import read_windows


def build(inputs: BuilderInputs, *, subject: ContextFields, classes: Sequence[str] = ()) -> ReportFigure:
    """Plot the first window of each class in each file of `inputs["noisy"]`, and the first file's spectra.

    `classes` selects the classes, unless the data lack one of them.
    """
    context = ReportContext(**subject)
    index = read_windows(inputs["noisy"][0], values=False)
    labels, sample_rate = index.metadata["labels"], index.metadata["sample_rate"]
    labels = list(classes) if classes and set(classes) <= set(labels) else labels
    first_rows = [int(np.argmax(index.label == label)) for label in labels]
    figure, axes = create_panel_grid(len(labels), len(context.cells) + 1, height=1.2, sharex="col")
    for column, (combination, file) in enumerate(zip(context.cells, inputs["noisy"], strict=True)):
        windows = read_windows(file, first_rows)
        first_channels = windows.values.reshape(len(windows), -1, windows.values.shape[-1])[:, 0]
        for row, signal in zip(map(labels.index, windows.label.tolist()), first_channels, strict=True):
            times_ms, colour = 1000 * np.arange(len(signal)) / sample_rate, get_colour(row)
            axes[row, column].plot(times_ms, signal, color=colour, linewidth=0.4)
            if column == 0:
                axes[row, 0].set_ylabel(labels[row])
                axes[row, -1].plot(*compute_amplitude_spectrum(signal, sample_rate), color=colour, linewidth=0.6)
        axes[0, column].set_title(context.format_label("snr_db", combination["snr_db"]))
        axes[-1, column].set_xlabel("Time (ms)")
    axes[0, -1].set_title(f"Spectrum ({context.format_label('snr_db', context.cells[0]['snr_db'])})")
    axes[-1, -1].set_xlabel("Frequency (Hz)")
    note = f"The first window of each class under the {context.cells[0]['protocol']} protocol, in the recording's unit."
    if channels := index.metadata["windowing"].get("channels"):
        note += f" Of the stacked channels, {channels[0]} is shown."
    return ReportFigure(context.title, [note, *context.notes], figure)
