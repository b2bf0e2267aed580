"""Successive variational mode decomposition (Nazari and Sakhaei, 2020), which finds the number of modes itself."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.decompositions._svmd_kernel import extract_modes
from bearingflow.vmd.arguments import MAX_MODES, check_choice, check_integer, check_number, check_size, validate_signals
from bearingflow.vmd.decomposition import compute_spectra, invert_dct
from bearingflow.vmd.kernel import compute_nyquist_term
from bearingflow.vmd.threads import map_in_threads, split_into_chunks

SEARCH_SPACE = {"max_alpha": [500, 30000]}
INITIAL_ALPHA = 10
MAX_ALPHA = 1e8  # the kernel's float32 holds the cube of alpha
# For each rule: the smallest change in a mode's relative power, and the smallest relative residual energy, to go on.
STOPPING_RULES = {"mode_power": (1e-3, 0.0), "reconstruction": (0.0, 5e-3)}


def decompose(
    signals: ArrayLike, *, max_alpha: float = 20000, max_modes: int = 30, stopping: str = "mode_power"
) -> FloatArray:
    """Return the float32 modes (..., `max_modes`, N) of `signals` (..., N): in ascending frequency, then zero modes.

    Modes are extracted one at a time, each while its bandwidth penalty rises to `max_alpha`.
    `stopping="mode_power"` ends when two successive modes differ in power by less than 0.1% of the first mode's.
    `stopping="reconstruction"` ends when the residual has less than 0.5% of the signal's energy.
    """
    check_number("max_alpha", max_alpha, INITIAL_ALPHA + 2, MAX_ALPHA, example=20000)
    check_integer("max_modes", max_modes, 1, MAX_MODES)
    check_choice("stopping", stopping, STOPPING_RULES)
    array = validate_signals(signals)
    check_size(array.size, max_modes)
    length = array.shape[-1]
    rows = array.reshape(-1, length)
    result = np.zeros((len(rows), max_modes, length), np.float32)
    # As in the authors' code, the last stage uses max_alpha - 1, and an extracted mode's penalty max_alpha + 1.
    alphas = np.array([INITIAL_ALPHA, *np.exp(np.arange(1, math.ceil(math.log(max_alpha)))), max_alpha - 1])
    nyquist_term = compute_nyquist_term(length, True)[:length]  # that code also copies the last bin to the Nyquist bin

    def decompose_chunk(chunk: slice) -> None:
        for spectrum, modes in zip(compute_spectra(rows[chunk]), result[chunk], strict=True):
            centres = extract_modes(spectrum, alphas, float(max_alpha) + 1, *STOPPING_RULES[stopping], modes)
            ordered = modes[np.argsort(centres, kind="stable")]
            modes[: len(centres)] = ordered + ordered[:, -1:] * nyquist_term
            invert_dct(modes[: len(centres)])

    map_in_threads(decompose_chunk, split_into_chunks(len(rows), int(max_modes) * length))
    return result.reshape((*array.shape[:-1], max_modes, length))
