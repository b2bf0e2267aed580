"""Multivariate variational mode decomposition (Rehman and Aftab, 2019).

All channels share a mode's centre frequency, and thus its filter. The iteration depends on the signal only through
the power summed over the channels, so it is VMD of that power's square root.
"""

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.vmd.arguments import check_integer, check_number, check_settings, check_size, validate_signals
from bearingflow.vmd.decomposition import StoppingRule, compute_mode_spectra, compute_spectra, invert_dct
from bearingflow.vmd.options import validate_options
from bearingflow.vmd.threads import map_in_threads, split_into_chunks

MULTIVARIATE = True
SEARCH_SPACE = {"modes": [3, 8], "alpha": [100, 3000]}
MAX_ITERATIONS = 10**6


def decompose(
    signals: ArrayLike,
    *,
    modes: int = 4,
    alpha: float = 2000,
    tau: float = 0.0,
    dc: bool = False,
    initial_frequencies: str | ArrayLike = "uniform",
    tolerance: float = 1e-9,
    max_iterations: int = 500,
) -> FloatArray:
    """Return the float32 modes (..., C, K, N) of `signals` (..., C, N) with C channels, in ascending frequency.

    The iteration ends when its squared change is at most `tolerance` times the energy of all channels, or at
    `max_iterations`. The other options are those of `bearingflow.vmd.decompose`.
    """
    check_settings(modes, alpha, "relative")
    check_number("tolerance", tolerance, 0, 1, example=1e-9)
    check_integer("max_iterations", max_iterations, 1, MAX_ITERATIONS)
    options = validate_options(modes, tau, dc, initial_frequencies)
    rule = StoppingRule(float(tolerance), 0.0, int(max_iterations), undo_last=False)
    array = validate_signals(signals)
    if array.ndim < 2 or not array.shape[-2]:
        raise InputError(f"`signals` has shape {array.shape}, but mvmd needs (..., channels, samples).")
    check_size(array.size, modes)
    channel_count, length = array.shape[-2:]
    windows = array.reshape(-1, channel_count, length)
    result = np.empty((len(windows), channel_count, modes, length), np.float32)

    def decompose_chunk(chunk: slice) -> None:
        spectra = compute_spectra(windows[chunk])
        magnitudes = np.sqrt(np.square(spectra, dtype=float).sum(axis=1)).astype(np.float32)
        mode_spectra = compute_mode_spectra(magnitudes, modes, [alpha], rule, options)
        spectra /= np.maximum(magnitudes, np.finfo(np.float32).smallest_subnormal)[:, None]
        np.multiply(spectra[:, :, None], mode_spectra[:, None], out=result[chunk])
        invert_dct(result[chunk].reshape(-1, length))

    map_in_threads(decompose_chunk, split_into_chunks(len(windows), channel_count * int(modes) * length))
    return result.reshape((*array.shape[:-1], modes, length))
