"""The inverse DCT and the squared envelope of float32 rows whose length N is a power of two.

Each takes a complex FFT of M = N / 2 values, in which even samples are the real part and odd ones the imaginary part.
"""

from functools import lru_cache

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    compile_cached,
    deinterleave_lanes,
    interleave_lanes,
    load_lanes,
    multiply_add,
    reverse_lanes,
    store_lanes,
)
from bearingflow.vmd.fourier import (
    MIN_SIZE,
    ROW_PADDING,
    apply_transform,
    build_twiddles,
    invert_transform,
    load_complex,
    multiply_complex,
    pack_complex,
    store_complex,
)

MAX_LENGTH = 2**16  # the tables of longer rows take more time to build than a few rows save


def is_supported_length(length: int) -> bool:
    """Return whether this module's functions accept rows of `length` samples."""
    return 2 * MIN_SIZE <= length <= MAX_LENGTH and length.bit_count() == 1


def invert_dct_rows(spectra: FloatArray) -> None:
    """Apply `scipy.fft.idct` to each row of the C-contiguous float32 `spectra` (n, N), in place."""
    _invert_dct(spectra, *_build_dct_tables(spectra.shape[1]))


def compute_row_squared_envelopes(rows: FloatArray) -> FloatArray:
    """Return the squared magnitude of the analytic signal of the C-contiguous float32 `rows` (n, N)."""
    powers = np.empty_like(rows)
    _fill_squared_envelopes(rows, *_build_hilbert_tables(rows.shape[1]), powers)
    return powers


@lru_cache(maxsize=2)
def _build_dct_tables(length: int) -> tuple[FloatArray, FloatArray, FloatArray, IntArray]:
    """Return the twiddles, the factors of the low and the high bins, and each sample's index in the FFT's output.

    By Makhoul (1980), the even samples followed by the reversed odd ones have the DFT exp(i pi k / 2N) (X[k] - i
    X[N - k]) / 2, for the DCT X. Its bins k and M + k give bin k of the complex FFT.
    """
    size = length // 2
    twiddles, angles = build_twiddles(size, 0.0)
    phases = np.exp(0.5j * np.pi * np.arange(length) / length) / (2 * length)
    rotations = 1j * np.exp(1j * np.pi * np.arange(size) / size)
    # The bins N - k and M - k are the real parts of the kernel's operands, which are thus i times those above.
    low, high = -1j * phases[:size] * (1 + rotations), -1j * phases[size:] * (1 - rotations)
    reordered = np.add.outer(np.argsort(angles), [0, size + ROW_PADDING]).ravel()
    indices = np.column_stack([reordered[:size], reordered[: size - 1 : -1]]).ravel()
    return twiddles, pack_complex(low), pack_complex(high), indices.astype(np.uint32)


@lru_cache(maxsize=2)
def _build_hilbert_tables(length: int) -> tuple[FloatArray, FloatArray]:
    """Return the twiddles, and the response at the roots of the Hilbert filter's odd taps. The even taps are zero."""
    size = length // 2
    twiddles, angles = build_twiddles(size, 0.0)
    return twiddles, pack_complex(np.where(angles > 0, 1j * np.exp(-0.5j * angles) / size, 0))


@compile_cached
def _invert_dct(
    rows: FloatArray, twiddles: FloatArray, low_factors: FloatArray, high_factors: FloatArray, indices: IntArray
) -> None:
    length, size = rows.shape[1], rows.shape[1] // 2
    flat_values, bins = allocate_aligned(2 * (size + ROW_PADDING)), allocate_aligned(length + 1)
    values = flat_values.reshape((2, size + ROW_PADDING))
    bins[length] = 0
    for row in range(len(rows)):
        for j in range(0, length, WIDTH):
            store_lanes(bins, j, load_lanes(rows, (row, j)))
        for j in range(0, size, WIDTH):
            mirror = 1 - WIDTH - j
            top, middle = reverse_lanes(load_lanes(bins, length + mirror), load_lanes(bins, size + mirror))
            low = multiply_complex((top, load_lanes(bins, j)), load_complex(low_factors, j))
            high = multiply_complex((middle, load_lanes(bins, size + j)), load_complex(high_factors, j))
            store_complex(values, j, (low[0] + high[0], low[1] + high[1]))
        apply_transform(values, twiddles, size)
        for j in range(length):
            rows[row, j] = flat_values[indices[j]]


@compile_cached
def _fill_squared_envelopes(rows: FloatArray, twiddles: FloatArray, response: FloatArray, powers: FloatArray) -> None:
    """Fill `powers`. The even samples alone determine the Hilbert transform's odd samples, and vice versa."""
    length, size = rows.shape[1], rows.shape[1] // 2
    values = allocate_aligned(2 * (size + ROW_PADDING)).reshape((2, size + ROW_PADDING))
    hilbert = allocate_aligned(WIDTH + length)  # one sample early, from the index WIDTH
    for row in range(len(rows)):
        for j in range(0, size, WIDTH):
            pairs = deinterleave_lanes(load_lanes(rows, (row, 2 * j)), load_lanes(rows, (row, 2 * j + WIDTH)))
            store_complex(values, j, pairs)
        apply_transform(values, twiddles, size)
        for j in range(0, size, WIDTH):
            store_complex(values, j, multiply_complex(load_complex(values, j), load_complex(response, j)))
        invert_transform(values, twiddles, size)
        for j in range(0, size, WIDTH):
            real, imaginary = load_complex(values, j)
            first, second = interleave_lanes(real, imaginary)
            store_lanes(hilbert, 2 * j + WIDTH, first)
            store_lanes(hilbert, 2 * j + 2 * WIDTH, second)
        hilbert[WIDTH - 1] = hilbert[WIDTH + length - 1]
        for j in range(0, length, WIDTH):
            samples, quadrature = load_lanes(rows, (row, j)), load_lanes(hilbert, j + WIDTH - 1)
            store_lanes(powers, (row, j), multiply_add(samples, samples, quadrature * quadrature))
