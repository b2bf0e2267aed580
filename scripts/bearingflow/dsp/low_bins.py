"""The lowest bins of a long, zero-padded FFT, at a small part of its cost."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.fourier import compute_real_fft

OVERSAMPLING = 3  # of the decimated signal, relative to the requested bins
FILTER_SPAN = 8  # decimated samples; the aliases are then below float32's rounding errors
MIN_FACTOR = 4


def compute_low_bins(rows: FloatArray, length: int, bin_count: int) -> np.ndarray:
    """Return `rfft(rows, length)[:, :bin_count]` of float32 `rows` (count, N), with N at most `length`.

    The rows are decimated, and the spectrum is divided by the response of the filter. The decimated period is rarely
    a whole number of samples, so that spectrum is a chirp z-transform (Bluestein's algorithm).
    """
    factor = length // (2 * OVERSAMPLING * bin_count)
    if factor < MIN_FACTOR:
        return compute_real_fft(rows, length, bin_count)
    block_count, remainder = divmod(rows.shape[1], factor)
    taps, input_chirp, response, output_chirp = _plan_transform(block_count + FILTER_SPAN, factor, length, bin_count)
    products = taps @ rows[:, : block_count * factor].reshape(len(rows), block_count, factor).mT
    decimated = np.zeros((len(rows), block_count + FILTER_SPAN), np.float32)
    decimated[:, block_count:] = rows[:, block_count * factor :] @ taps[:, :remainder].T
    for phase in range(FILTER_SPAN):
        decimated[:, phase : phase + block_count] += products[:, phase]
    spectra = fft.fft(decimated * input_chirp, len(response), overwrite_x=True)
    spectra *= response
    return fft.ifft(spectra, overwrite_x=True)[:, :bin_count] * output_chirp


@lru_cache(maxsize=32)
def _plan_transform(count: int, factor: int, length: int, bin_count: int) -> tuple[np.ndarray, ...]:
    """Return the polyphase taps (FILTER_SPAN, `factor`) and the three chirps, for `count` decimated samples."""
    # A Kaiser-Bessel filter, whose response has a closed form. It ends where the first alias begins.
    width, shape = FILTER_SPAN * factor, math.pi * FILTER_SPAN * (1 - 0.5 / OVERSAMPLING)
    centre = factor - (width + 1) / 2  # of decimated sample 0, in input samples
    offsets = np.arange(factor) - factor * np.arange(FILTER_SPAN)[:, None] - centre
    taps = np.i0(shape * np.sqrt(1 - (2 * offsets / width) ** 2)) / np.i0(shape)
    frequencies = np.arange(bin_count) / length
    root = np.sqrt(shape**2 - (np.pi * width * frequencies) ** 2)
    gains = FILTER_SPAN * np.sinh(root) / root / np.i0(shape) * np.exp(2j * np.pi * frequencies * centre)

    size = fft.next_fast_len(count + bin_count - 1, real=True)
    chirp = np.exp(-1j * np.pi * factor / length * np.arange(max(count, bin_count)) ** 2)
    impulse_response = np.zeros(size, complex)
    impulse_response[:bin_count], impulse_response[:-count:-1] = chirp[:bin_count].conj(), chirp[1:count].conj()
    chirps = chirp[:count], fft.fft(impulse_response), chirp[:bin_count] / gains
    return taps.astype(np.float32), *(values.astype(np.complex64) for values in chirps)
