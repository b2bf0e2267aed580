"""Signals reconstructed from their selected modes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.vmd.arguments import check_settings, validate_signals
from bearingflow.vmd.decomposer import Decomposer, load_decomposer
from bearingflow.vmd.padding import select_nonempty_modes
from bearingflow.vmd.selection import MaskFunction, load_mask_function
from bearingflow.vmd.threads import map_in_threads, split_into_chunks


def reconstruct(
    signals: ArrayLike, *, modes: int, alpha: float, stopping: str = "relative", selection: components.ComponentSpec
) -> FloatArray:
    """Return the float32 sum of the modes of `signals` (..., N) that `selection` keeps; the rest as for `decompose`."""
    check_settings(modes, alpha, stopping)
    array = validate_signals(signals)
    decomposer = load_decomposer({"name": "vmd", "modes": modes, "alpha": alpha, "stopping": stopping})
    windows = array.reshape(-1, 1, array.shape[-1])
    return sum_selected_modes(windows, decomposer, load_mask_function(selection)).reshape(array.shape)


def sum_selected_modes(
    windows: FloatArray, decomposer: Decomposer, compute_mask: MaskFunction, keep: Sequence[int] = ()
) -> FloatArray:
    """Return the float32 sum of the modes of `windows` (n, C, N) numbered `keep`, or else those of `compute_mask`."""
    result = np.empty(windows.shape, np.float32)

    def reconstruct_chunk(chunk: slice) -> None:
        if keep:
            modes, numbers = decomposer.decompose_numbered(windows[chunk])
            is_selected = np.isin(numbers, keep)
        else:
            modes = decomposer.decompose_prepared(decomposer.prepare(windows[chunk]))
            is_selected = select_nonempty_modes(compute_mask, modes) if decomposer.can_pad else compute_mask(modes)
        result[chunk] = (is_selected[:, np.newaxis].astype(np.float32) @ modes).reshape(-1, *windows.shape[1:])

    values_per_window = decomposer.typical_mode_count * windows.shape[1] * windows.shape[2]
    map_in_threads(reconstruct_chunk, split_into_chunks(len(windows), values_per_window, size_factor=2))
    return result
