"""One decomposed window per class, for the figures that illustrate a method."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.config.records import get_class_options
from bearingflow.vmd.class_parameters import select_search_rows
from bearingflow.vmd.decomposer import add_channel_axis, load_decomposer
from bearingflow.vmd.padding import find_nonempty_modes
from bearingflow.vmd.selection import Selection
from bearingflow.windows.store import read_windows


class DecomposedWindow(NamedTuple):
    """The `modes` (K, N) of a window of the class `label` under that class's `options`, and their selection."""

    label: str
    options: dict[str, Any]
    sample_rate: float
    modes: FloatArray
    selection: Selection


def decompose_examples(
    windows: Path,
    parameters: Path | Mapping[str, Any],
    decomposition: components.ComponentSpec,
    selection: components.ComponentSpec,
) -> Iterator[DecomposedWindow]:
    """Decompose one of `windows` for each class, and apply `selection` to its first channel's non-empty modes.

    `parameters` is the file of each class's options, or the fixed options of all classes.
    """
    decomposer, select_modes = load_decomposer(decomposition), components.load_component("selection", selection)
    if isinstance(parameters, Path):
        entries = json.loads(parameters.read_text())
    else:
        index = read_windows(windows, values=False)
        labels = index.metadata["labels"]
        entries = [{"label": label, "rows": select_search_rows(index, label, True), **parameters} for label in labels]
    for entry in entries:
        window, options = read_windows(windows, entry["rows"][:1]), get_class_options(entry)
        modes, numbers = decomposer.bind(options).decompose_numbered(add_channel_axis(window.signals))
        columns = find_nonempty_modes(modes)[0] if decomposer.can_pad else slice(None)
        mode_selection = select_modes(modes[0, columns])
        if entry.get("keep"):
            mode_selection = mode_selection._replace(chosen=np.isin(numbers[0, columns], entry["keep"]))
        sample_rate = window.metadata["sample_rate"]
        yield DecomposedWindow(entry["label"], options, sample_rate, modes[0, columns], mode_selection)
