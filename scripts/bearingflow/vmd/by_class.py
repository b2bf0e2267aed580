"""Windows reconstructed from their selected modes, with separate decomposition parameters for each class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.config.records import get_class_options
from bearingflow.vmd.arguments import validate_signals
from bearingflow.vmd.decomposer import add_channel_axis, load_decomposer
from bearingflow.vmd.reconstruct import sum_selected_modes
from bearingflow.vmd.selection import load_mask_function
from bearingflow.windows.table import Windows

type ParameterSets = Sequence[Mapping[str, Any]]
"""One entry per class, or one for all: options of the decomposition, and optionally the mode numbers to `keep`."""


def reconstruct_per_class(
    signals: FloatArray,
    parameters: ParameterSets,
    *,
    decomposition: components.ComponentSpec,
    selection: components.ComponentSpec,
) -> FloatArray:
    """Return `signals` (n, N) or (n, C, N) reconstructed with each of `parameters`, on a new axis 1. Uses no label."""
    windows = add_channel_axis(validate_signals(signals))
    decomposer, compute_mask = load_decomposer(decomposition), load_mask_function(selection)
    settings = [(get_class_options(entry), entry.get("keep") or ()) for entry in parameters]
    reconstructions: list[FloatArray] = []
    for index, (options, keep) in enumerate(settings):
        if (first_equal := settings.index((options, keep))) < index:
            reconstructions.append(reconstructions[first_equal])
        else:
            summed = sum_selected_modes(windows, decomposer.bind(options), compute_mask, keep)
            reconstructions.append(summed.reshape(signals.shape))
    return np.stack(reconstructions, axis=1)


def reconstruct_by_label(
    windows: Windows,
    parameters: ParameterSets,
    *,
    decomposition: components.ComponentSpec,
    selection: components.ComponentSpec,
) -> FloatArray:
    """Return `windows` reconstructed with their own class's `parameters`, as (n, 1, ...). This leaks the labels."""
    signals, by_label = windows.signals, {entry["label"]: entry for entry in parameters}
    result = np.empty((len(signals), 1, *signals.shape[1:]), np.float32)
    for label in np.unique(windows.label).tolist():
        rows = windows.label == label
        result[rows] = reconstruct_per_class(
            signals[rows], [by_label[label]], decomposition=decomposition, selection=selection
        )
    return result
