"""The options that plain VMD does not use: dual ascent, a mode at frequency 0, and the initial frequencies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.vmd.arguments import check_number

MAX_TAU = 2  # the dual ascent oscillates above this step size, and diverges from 4
INITIALISATIONS = ("uniform", "zero", "peaks")
_FLAG_TYPES = (int, np.bool_, np.integer)  # vmdpy's users write DC as 0 or 1


class SolverOptions(NamedTuple):
    """The validated arguments of `bearingflow.vmd.decompose` with these names."""

    tau: float
    dc: bool
    initial_frequencies: str | FloatArray


def validate_options(modes: int | str, tau: float, dc: bool, frequencies: str | ArrayLike) -> SolverOptions | None:
    """Return `tau`, `dc` and the initial `frequencies` of `modes` modes, or None if all have their defaults."""
    check_number("tau", tau, 0, MAX_TAU, example=0.1)
    if not isinstance(dc, _FLAG_TYPES) or dc not in (0, 1):
        raise InputError(f"dc is {dc!r}. It must be true or false.")
    if isinstance(frequencies, str) and frequencies in INITIALISATIONS:
        is_plain = tau == 0 and not dc and frequencies == "uniform"
        return None if is_plain else SolverOptions(float(tau), bool(dc), frequencies)
    message = f"initial_frequencies is {frequencies!r}. Choose {' or '.join(INITIALISATIONS)}"
    if modes == "auto":
        raise InputError(f"{message}, since modes is 'auto'.")
    message += f", or list {modes} frequencies, one per mode, from 0 to 0.5 cycles per sample (Hz / sample rate)."
    try:
        values = np.asarray(frequencies, float)
    except (TypeError, ValueError) as error:
        raise InputError(message) from error
    if values.shape != (modes,) or not np.all((values >= 0) & (values <= 0.5)):
        raise InputError(message)
    return SolverOptions(float(tau), bool(dc), values)


def compute_initial_frequencies(spectra: FloatArray, modes: int, options: SolverOptions) -> FloatArray:
    """Return the `modes` initial frequencies (n, K), in cycles per sample, for each of the DCT `spectra` (n, N)."""
    frequencies = np.zeros((len(spectra), modes))
    if not isinstance(options.initial_frequencies, str):
        frequencies[:] = options.initial_frequencies
    elif options.initial_frequencies == "uniform":
        frequencies[:] = np.arange(modes) / (2 * modes)
    elif options.initial_frequencies == "peaks":
        for row, spectrum in zip(frequencies[:, int(options.dc) :], spectra, strict=True):
            peaks = _find_largest_peaks(spectrum, len(row))
            row[len(row) - len(peaks) :] = peaks
    if options.dc:
        frequencies[:, 0] = 0
    return frequencies


def _find_largest_peaks(spectrum: FloatArray, count: int) -> FloatArray:
    """Return the ascending frequencies of the largest local maxima of the power of `spectrum`, at most `count`."""
    # The DCT's leakage alternates between bins, so that a tone has one maximum only in the sums of adjacent bins.
    power = np.square(spectrum, dtype=float)
    power = np.concatenate([[0], power[:-1] + power[1:], [0]])
    bins = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    largest = bins[np.argsort(-power[bins + 1], kind="stable")[:count]]
    return (np.sort(largest) + 0.5) / (2 * len(spectrum))
