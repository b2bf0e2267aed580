"""Envelopes of modes. A search computes thousands, so float32 modes use the fastest method for their length."""

from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.analytic import compute_hilbert_power, compute_hilbert_transform
from bearingflow.vmd.transforms import compute_row_squared_envelopes, is_supported_length


def compute_squared_envelopes(modes: FloatArray) -> FloatArray:
    """Return the squared magnitude of the analytic signal of `modes` (..., N)."""
    length = modes.shape[-1]
    if modes.dtype == np.float32 and is_supported_length(length):
        return compute_row_squared_envelopes(np.ascontiguousarray(modes).reshape(-1, length)).reshape(modes.shape)
    if modes.dtype == np.float32 and length % 2 == 0:
        return _compute_power_by_parity(modes)
    if modes.dtype == np.float32 and fft.next_fast_len(length) != length:
        return _compute_power_by_padding(modes)
    return compute_hilbert_power(modes)


def _compute_power_by_parity(modes: FloatArray) -> FloatArray:
    """Return squared envelopes of even-length `modes`, using one complex FFT of half the length.

    The even samples alone determine the Hilbert transform's odd samples, and vice versa. Both pass through the same
    filter, so they serve as the real and imaginary parts.
    """
    length = modes.shape[-1]
    rows = np.ascontiguousarray(modes).reshape(-1, length)
    spectra = fft.fft(rows.view(np.complex64))
    spectra *= _get_parity_response(length)
    power = fft.ifft(spectra, overwrite_x=True).view(np.float32)
    _add_squares(rows, power)
    return power.reshape(modes.shape)


def _compute_power_by_padding(modes: FloatArray) -> FloatArray:
    """Return squared envelopes of `modes`, zero-padded because a length with a large prime factor has a slow FFT."""
    length = modes.shape[-1]
    size = fft.next_fast_len(2 * length - 1, real=True)
    spectra = fft.rfft(modes, size)
    spectra *= _get_padded_response(length, size)
    return fft.irfft(spectra, size, overwrite_x=True)[..., :length] ** 2 + modes**2


@lru_cache(maxsize=4)
def _get_padded_response(length: int, size: int) -> Any:
    lags = np.arange(size)
    lags[length:] -= size
    return fft.rfft(compute_hilbert_transform(np.eye(1, length)[0])[lags % length]).astype(np.complex64)


@lru_cache(maxsize=4)
def _get_parity_response(length: int) -> Any:
    """Return the spectrum of the Hilbert filter's odd taps at `length`. The even taps are zero."""
    return fft.fft(compute_hilbert_transform(np.eye(1, length)[0])[1::2]).astype(np.complex64)


@njit(cache=True, nogil=True)
def _add_squares(modes: FloatArray, transforms: FloatArray) -> None:
    """Replace the Hilbert `transforms`, which are one sample early, by the squared envelopes of `modes`."""
    shifted = np.empty(modes.shape[1], np.float32)
    for row in range(len(modes)):
        mode, power = modes[row], transforms[row]
        for j in range(len(mode)):
            shifted[j] = power[j] ** 2
        power[0] = mode[0] ** 2 + shifted[-1]
        for j in range(1, len(mode)):
            power[j] = mode[j] ** 2 + shifted[j - 1]
