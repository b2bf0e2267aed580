"""The period estimate of feature mode decomposition: the highest peak of the envelope's autocorrelation.

This is most of the method's work, and takes a third as long with `bearingflow.vmd.fourier` as with SciPy's FFT. A
signal, zero-padded to M samples (a power of two), is a polynomial in t, which is evaluated at the M roots of t^M = i.
Products of these values give linear convolutions, and the order of the roots does not matter.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    compile_internal,
    compile_reduction,
    multiply_add,
)
from bearingflow.vmd.fourier import (
    IMAGINARY,
    MIN_SIZE,
    REAL,
    ROW_PADDING,
    apply_transform,
    build_twiddles,
    invert_transform,
    load_complex,
    multiply_complex,
    pack_complex,
    store_complex,
)

PERIOD_OFFSET = 2  # the reference code adds two 1-based indices, so its period exceeds the lag by 2 samples
SAMPLES = IMAGINARY + 1  # a third row, after the complex values


def estimate_periods(signals: FloatArray) -> IntArray:
    """Return the period (...) of each of the float64 `signals` (..., N), in samples and below N / 2."""
    length = signals.shape[-1]
    periods = np.empty(signals.shape[:-1], np.int64)
    _fill_periods(signals.reshape(-1, length), *_build_tables(length), periods.reshape(-1))
    return periods


@lru_cache(maxsize=2)
def _build_tables(length: int) -> tuple[FloatArray, FloatArray]:
    """Return each stage's factors w, and the Hilbert transform's response at the roots, for `length` samples."""
    size = max(1 << (length - 1).bit_length(), MIN_SIZE)
    twiddles, angles = build_twiddles(size, np.pi / 2)
    # The circular transform is a linear convolution with a periodic kernel, at lags of either sign.
    kernel = fft.irfft(np.full(length // 2 + 1, -1j), length)
    wrapped = np.zeros(4 * size)
    wrapped[:length], wrapped[-length + 1 :] = kernel, kernel[1:]
    response = fft.ifft(wrapped)[np.rint(angles / (2 * np.pi) * len(wrapped)).astype(int)] * len(wrapped) / size
    return twiddles, pack_complex(response)


@compile_cached
def _fill_periods(signals: FloatArray, twiddles: FloatArray, hilbert_response: FloatArray, periods: IntArray) -> None:
    length, size = signals.shape[1], hilbert_response.shape[1]
    stride = size + ROW_PADDING
    values = allocate_aligned(3 * stride).reshape(3, stride)
    real, samples = values[REAL], values[SAMPLES, :length]
    for row in range(len(signals)):
        _normalise(signals[row], samples)
        _transform(samples, values, twiddles, size)
        for j in range(0, size, WIDTH):
            store_complex(values, j, multiply_complex(load_complex(values, j), load_complex(hilbert_response, j)))
        invert_transform(values, twiddles, size)

        _convert_to_envelope(samples, real)
        _transform(samples, values, twiddles, size)
        for j in range(0, size, WIDTH):
            a, b = load_complex(values, j)
            store_complex(values, j, (multiply_add(a, a, b * b), broadcast(0.0)))
        invert_transform(values, twiddles, size)

        first = 1
        while first < length - 1 and real[first] > 0:
            first += 1
        lag = first + _find_maximum(real[first:length].view(np.int32))
        periods[row] = max(min(lag + PERIOD_OFFSET, length // 2 - 1), 1)


@compile_internal
def _find_maximum(bits: IntArray) -> int:
    """Return the index of the first maximum of float32 values, from their `bits`. Unlike floats, integers vectorise."""
    largest = -(2**63)
    for j in range(len(bits)):
        rank = np.int64(bits[j] ^ (bits[j] >> 31 & 0x7FFFFFFF))  # negative floats sort in reverse
        largest = max(largest, int((rank << 32) - j))
    return -largest & 0xFFFFFFFF


@compile_reduction
def _normalise(signal: FloatArray, samples: FloatArray) -> None:
    """Fill the float32 `samples` with `signal` divided by its norm, which keeps their squares in range."""
    energy = 1e-300
    for j in range(len(signal)):
        energy += signal[j] * signal[j]
    scale = 1 / math.sqrt(energy)
    for j in range(len(signal)):
        samples[j] = signal[j] * scale


@compile_reduction
def _convert_to_envelope(samples: FloatArray, hilbert_transform: FloatArray) -> None:
    """Replace `samples` by their envelope minus its mean."""
    total = np.float32(0)
    for j in range(len(samples)):
        envelope = np.sqrt(samples[j] * samples[j] + hilbert_transform[j] * hilbert_transform[j])
        samples[j], total = envelope, total + envelope
    mean = np.float32(total / len(samples))
    for j in range(len(samples)):
        samples[j] -= mean


@compile_internal
def _transform(samples: FloatArray, values: FloatArray, twiddles: FloatArray, size: int) -> None:
    """Fill the real and imaginary rows of `values` with the polynomial `samples` at `size` roots."""
    for j in range(0, size, WIDTH):
        store_complex(values, j, (broadcast(0.0), broadcast(0.0)))
    for j in range(len(samples)):
        values[REAL, j] = samples[j]
    apply_transform(values, twiddles, size)
