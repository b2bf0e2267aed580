"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014) of a signal or a batch."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.errors import InputError
from bearingflow.vmd.arguments import (
    MAX_MODES,
    check_integer,
    check_number,
    check_settings,
    check_size,
    validate_signals,
)
from bearingflow.vmd.kernel import compute_nyquist_term, run_iterations, subtract_modes
from bearingflow.vmd.options import SolverOptions, compute_initial_frequencies, validate_options
from bearingflow.vmd.threads import FFT_LANES, map_in_threads, split_into_chunks
from bearingflow.vmd.transforms import invert_dct_rows, is_supported_length


class StoppingRule(NamedTuple):
    relative_tolerance: float
    absolute_tolerance: float
    max_iterations: int
    undo_last: bool


# The reference code runs up to 499 iterations and returns the penultimate one.
STOPPING_CRITERIA = {"relative": StoppingRule(1e-9, 0.0, 500, False), "absolute": StoppingRule(0.0, 1e-7, 498, True)}
GRID_TOLERANCE = 1e-2  # estimated grid error, as a fraction of a mode; the actual error is typically 100 times less
MAX_BATCHED_LENGTH = 2**18  # longer modes are inverted one at a time, as SciPy's buffer would hold several
ROUNDING_ENERGY = 1e-12  # the fraction of a signal's energy that float32 rounding can leave in the residual
_get_nyquist_term = lru_cache(maxsize=2)(compute_nyquist_term)


class Decomposition(NamedTuple):
    """The K modes of signals of N samples."""

    modes: FloatArray  # (..., K, N) float32, ascending in frequency
    centre_frequencies: FloatArray  # (..., K) in cycles per sample
    residual: FloatArray  # (..., N): the signal minus its modes
    starting_order: IntArray  # (..., K): each mode's index among the initial frequencies; the papers' IMF number - 1
    sweeps: IntArray  # (...): the number of iterations


def decompose(
    signals: ArrayLike,
    modes: int | Literal["auto"],
    alpha: float,
    stopping: str = "relative",
    *,
    tau: float = 0.0,
    dc: bool = False,
    initial_frequencies: str | ArrayLike = "uniform",
    max_modes: int = 30,
    energy_loss: float = 0.01,
) -> Decomposition:
    """Decompose `signals` (..., N) into `modes` frequency bands; a larger bandwidth penalty `alpha` narrows them.

    `stopping="relative"` ends when an iteration's squared change is below 1e-9 of the signal's energy.
    `stopping="absolute"` follows the reference code, whose tolerance of 1e-7 depends on the signal's unit.

    `tau` is the step of the dual ascent, which makes the modes sum to the signal; 0 leaves noise in the residual.
    `dc` holds the first mode at frequency 0. `initial_frequencies` is "uniform", "zero", "peaks", or one frequency
    per mode in cycles per sample.

    `modes="auto"` gives each signal the fewest modes, up to `max_modes`, whose residual has at most `energy_loss` of
    its variance. A batch is padded to its largest count with zero modes, of frequency NaN and starting order -1.
    """
    if isinstance(modes, str):
        if modes != "auto":
            raise InputError(f"modes is {modes!r}. It must be a whole number from 1 to {MAX_MODES}, or 'auto'.")
        check_integer("max_modes", max_modes, 1, MAX_MODES)
        check_number("energy_loss", energy_loss, 0, 1, example=0.01)
    mode_count = max_modes if modes == "auto" else modes
    check_settings(mode_count, alpha, stopping)
    options = validate_options(modes, tau, dc, initial_frequencies)
    array = validate_signals(signals)
    check_size(array.size, mode_count)
    if modes == "auto":
        return _decompose_with_fewest_modes(array, max_modes, energy_loss, alpha, STOPPING_CRITERIA[stopping], options)
    return _decompose_array(array, modes, alpha, STOPPING_CRITERIA[stopping], options)


def _decompose_with_fewest_modes(
    array: FloatArray,
    max_modes: int,
    energy_loss: float,
    alpha: float,
    rule: StoppingRule,
    options: SolverOptions | None,
) -> Decomposition:
    rows = array.reshape(-1, array.shape[-1])
    variances = rows.var(axis=1, dtype=float)
    limits = energy_loss * variances + ROUNDING_ENERGY * np.square(rows.mean(axis=1, dtype=float))
    pending, accepted = np.arange(len(rows)), []
    for count in range(1, max_modes + 1):
        result = _decompose_array(rows[pending], count, alpha, rule, options)
        is_done = (np.square(result.residual, dtype=float).mean(axis=1) <= limits[pending]) | (count == max_modes)
        accepted.append((pending[is_done], [field[is_done] for field in result]))
        if not len(pending := pending[~is_done]):
            break
    padded = [
        np.full((len(rows), *field.shape[1:]), padding, field.dtype)
        for field, padding in zip(result, Decomposition(0, np.nan, 0, -1, 0), strict=True)  # type: ignore[arg-type]
    ]
    for indices, fields in accepted:
        for target, field in zip(padded, fields, strict=True):
            target[indices, *map(slice, field.shape[1:])] = field
    return Decomposition(*(field.reshape((*array.shape[:-1], *field.shape[1:])) for field in padded))


def _decompose_array(
    array: FloatArray, modes: int, alpha: float, rule: StoppingRule, options: SolverOptions | None
) -> Decomposition:
    batch_shape, length = array.shape[:-1], array.shape[-1]
    rows = array.reshape(-1, length)
    bands, centres, order, counts = _allocate_outputs(len(rows), modes, length)
    residual = np.empty(rows.shape, rows.dtype)

    def decompose_chunk(chunk: slice) -> None:
        source, target, chunk_bands = rows[chunk], residual[chunk], bands[chunk]
        # The spectra reuse the residual's memory, since an allocation can cost as much as the iterations.
        spectra = np.ndarray(source.shape, np.float32, buffer=target)
        spectra[...] = source
        spectra = fft.dct(spectra, overwrite_x=True)
        _run_kernel(spectra, [alpha], rule, options, chunk_bands, centres[chunk], order[chunk], counts[chunk])
        invert_dct(chunk_bands.reshape(-1, length))
        target[...] = source
        subtract_modes(target, chunk_bands)

    # Chunks can be larger here, as no temporary arrays compete for the cache.
    map_in_threads(decompose_chunk, split_into_chunks(len(rows), int(modes) * length, size_factor=4))
    shape = (*batch_shape, modes)
    bands = bands.reshape((*shape, length))
    centres, order = centres.reshape(shape), order.reshape(shape)
    return Decomposition(bands, centres, residual.reshape(array.shape), order, counts.reshape(batch_shape))


def compute_spectra(rows: FloatArray) -> FloatArray:
    """Return the float32 DCT of `rows` (n, N), which a search decomposes many times."""
    return fft.dct(rows.astype(np.float32, "C"), overwrite_x=True)


def decompose_spectra(spectra: FloatArray, modes: int, alphas: Sequence[float], stopping: str) -> FloatArray:
    """Return the modes (A * n, K, N) of DCT `spectra` (n, N) at each of A `alphas`, without validation or threads."""
    bands = compute_mode_spectra(spectra, modes, alphas, STOPPING_CRITERIA[stopping])
    invert_dct(bands.reshape(-1, spectra.shape[1]))
    return bands


def compute_mode_spectra(
    spectra: FloatArray, modes: int, alphas: Sequence[float], rule: StoppingRule, options: SolverOptions | None = None
) -> FloatArray:
    """Return the DCT (A * n, K, N) of the modes that `decompose_spectra` returns."""
    outputs = _allocate_outputs(len(alphas) * len(spectra), modes, spectra.shape[1])
    _run_kernel(spectra, alphas, rule, options, *outputs)
    return outputs[0]


def _allocate_outputs(row_count: int, modes: int, length: int) -> tuple[FloatArray, FloatArray, IntArray, IntArray]:
    order, counts = np.empty((row_count, modes), np.int64), np.empty(row_count, np.int64)
    return np.empty((row_count, modes, length), np.float32), np.empty((row_count, modes)), order, counts


def _run_kernel(
    spectra: FloatArray,
    alphas: Sequence[float],
    rule: StoppingRule,
    options: SolverOptions | None,
    modes: FloatArray,
    centres: FloatArray,
    *outputs: IntArray,
) -> None:
    nyquist = _get_nyquist_term(spectra.shape[1], rule is STOPPING_CRITERIA["absolute"])
    alpha_array, constraints = np.array(alphas, float), None
    if options is not None:
        constraints = options.tau, options.dc
        centres[...] = np.tile(compute_initial_frequencies(spectra, centres.shape[1], options), (len(alphas), 1))
    run_iterations(spectra, alpha_array, *rule, GRID_TOLERANCE, nyquist, modes, centres, *outputs, constraints)


def invert_dct(spectra: FloatArray) -> None:
    """Apply the inverse DCT to each row of the C-contiguous float32 `spectra`, in place."""
    rows, length = spectra.shape
    if is_supported_length(length):
        invert_dct_rows(spectra)
        return
    for block in spectra if length > MAX_BATCHED_LENGTH else [spectra]:
        source = block
        if length <= MAX_BATCHED_LENGTH and rows % FFT_LANES > 1 and fft.next_fast_len(length) != length:
            # At a length with a large prime factor, a full group of rows takes little longer than a single row.
            source = np.concatenate([block, np.zeros((-rows % FFT_LANES, length), np.float32)])
        if not np.may_share_memory(samples := fft.idct(source, overwrite_x=True), block):
            block[...] = samples[: len(block)]
