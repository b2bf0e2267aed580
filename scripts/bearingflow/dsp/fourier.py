"""Unscaled Fourier transforms along the last axis, zero-padded to `length` points.

SciPy's have four SIMD lanes. A batch of float32 rows goes to a kernel with sixteen, which also applies the window and
takes the power without temporary arrays. Both give the same result up to rounding.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp._fft_kernel import transform_rows
from bearingflow.dsp.bands import compute_power
from bearingflow.dsp.lanes import WIDTH

MIN_ROWS = 6  # fewer leave too many lanes idle
MAX_LENGTH = 2**16  # the kernel's buffer takes 128 bytes per point
CACHED_POINTS = 128  # of that buffer, which fit the L1 cache


class _Plan(NamedTuple):
    """The tables of `transform_rows` for one size."""

    passes: IntArray
    twiddles: FloatArray  # of twice the size, which a real transform needs
    real_pairs: IntArray
    bin_indices: IntArray  # (size + 1,): the vector of each bin's real part; only a real transform has the last


def compute_real_fft(
    signals: FloatArray, length: int, bin_count: int | None = None, window: FloatArray | None = None
) -> np.ndarray:
    """Return the first `bin_count` bins of the real FFT of `signals` (..., N), with N at most `length`.

    With a `window` (N,), each signal's mean is removed before it is applied.
    """
    return _transform_real(signals, length, bin_count, window, returns_power=False)


def compute_real_fft_power(
    signals: FloatArray, length: int, bin_count: int | None = None, window: FloatArray | None = None
) -> FloatArray:
    """Return the squared magnitude of `compute_real_fft` with the same parameters."""
    return _transform_real(signals, length, bin_count, window, returns_power=True)


def compute_inverse_fft_power(spectra: np.ndarray, length: int) -> FloatArray:
    """Return the squared magnitude (..., `length`) of the inverse FFT of the first `length` bins of `spectra`."""
    spectra = spectra[..., :length]
    if not (spectra.dtype == np.complex64 and _fits_kernel(spectra, length, length)):
        return compute_power(fft.ifft(spectra, length, norm="forward"))
    rows, plan = np.ascontiguousarray(spectra).view(np.float32), _plan_transform(length)
    indices = plan.bin_indices[:0:-1].copy()  # the inverse transform is the forward one in reverse order
    indices[0] = 0
    return _run_kernel(rows, None, 1, plan._replace(real_pairs=plan.real_pairs[:0]), indices, returns_power=True)


def _fits_kernel(rows: np.ndarray, length: int, output_count: int) -> bool:
    has_size = min(rows.shape[-1], output_count) >= WIDTH and rows.size >= MIN_ROWS * rows.shape[-1]
    return has_size and rows.shape[-1] <= length <= MAX_LENGTH and fft.next_fast_len(length, real=True) == length


def _transform_real(
    signals: FloatArray, length: int, bin_count: int | None, window: FloatArray | None, *, returns_power: bool
) -> np.ndarray:
    bin_count = length // 2 + 1 if bin_count is None else min(bin_count, length // 2 + 1)
    if not (signals.dtype == np.float32 and _fits_kernel(signals, length, bin_count)):
        if window is not None:
            signals = signals - signals.mean(axis=-1, keepdims=True)
            signals *= window.astype(signals.dtype, copy=False)
        spectra = fft.rfft(signals, length)[..., :bin_count]
        return compute_power(spectra) if returns_power else spectra
    # An even length takes a complex transform of half the size, whose imaginary parts are the odd samples.
    plan = _plan_transform(length if length % 2 else length // 2)
    if length % 2:
        plan = plan._replace(real_pairs=plan.real_pairs[:0])
    indices = plan.bin_indices[:bin_count]
    if not returns_power:
        indices = indices.repeat(2)
        indices[1::2] += 1
    output = _run_kernel(signals, window, 1 + length % 2, plan, indices, returns_power=returns_power)
    return output if returns_power else output.view(np.complex64)


def _run_kernel(
    signals: FloatArray,
    window: FloatArray | None,
    input_step: int,
    plan: _Plan,
    indices: IntArray,
    *,
    returns_power: bool,
) -> FloatArray:
    rows = np.ascontiguousarray(signals.reshape(-1, signals.shape[-1]))
    weights = np.empty(0, np.float32) if window is None else window.astype(np.float32)
    output = np.empty((len(rows), len(indices)), np.float32)
    transform_rows(rows, weights, input_step, *plan[:3], indices, returns_power, output)
    return output.reshape(*signals.shape[:-1], -1)


@lru_cache(maxsize=64)
def _plan_transform(size: int) -> _Plan:
    radices, remainder = [], size
    for radix in (5, 3, 4, 2):
        while remainder % radix == 0:
            radices.append(radix)
            remainder //= radix

    def iter_passes(start: int, stop: int, block: int, depth: int) -> Iterator[tuple[int, ...]]:
        """Yield passes depth first, so that a block is finished while it is in the cache."""
        span = block // radices[depth]
        yield start, stop, radices[depth], span, 2 * size // block
        step = span if block > CACHED_POINTS else stop - start
        for first in range(start, stop, step) if span > 1 else ():
            yield from iter_passes(first, first + step, span, depth + 1)

    points = np.append(np.arange(size).reshape(radices).T, size).astype(np.int32)
    twiddles = np.exp(-1j * np.pi * np.arange(2 * size) / size).astype(np.complex64).view(np.float32)
    bins = np.arange(size // 2 + 1)
    real_pairs = points[np.column_stack([bins, -bins % size, size - bins])]
    return _Plan(np.array(list(iter_passes(0, size, size, 0)), np.int64), twiddles, real_pairs, 2 * points)
