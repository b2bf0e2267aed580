"""The spectrogram as an image: the log power of the short-time Fourier transform under a periodic Hann window.

With frames this short, a library FFT spends most of its time on copies and set-up. The kernel transforms `LANES`
frames at once instead, one in each SIMD lane, which also yields the image's layout.
"""

from functools import partial

import numpy as np
from numba import njit, uint64

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.errors import InputError
from bearingflow.features.batches import check_integer_option
from bearingflow.features.images import extract_images

LANES = 64


def extract(signals: FloatArray, *, frame: int = 128, hop: int = 32) -> FloatArray:
    """Return images (..., frame // 2 + 1, (N - frame) // hop + 1) of `signals` (..., N), lowest frequency first.

    A column is the spectrum of `frame` samples, a power of two, and columns are `hop` samples apart.
    """
    check_integer_option("stft", "frame", frame, 4, 2**14)
    check_integer_option("stft", "hop", hop, 1, 2**16)
    if frame & (frame - 1):
        raise InputError(f"The stft features' `frame` is {frame}. Give a power of two, such as 64 or 256.")
    signals, taper, half = np.asarray(signals), np.hanning(frame + 1)[:-1], frame // 2
    compute_power = partial(
        _compute_power,
        taper=(taper / np.linalg.norm(taper)).astype(np.float32),
        twiddles=np.exp(-1j * np.pi * np.arange(half + 1) / half).astype(np.complex64),
        bit_reversal=np.arange(half).reshape([2] * (half.bit_length() - 1)).T.ravel(),
        hop=hop,
    )
    return extract_images(compute_power, signals, (half + 1, (signals.shape[-1] - frame) // hop + 1))


@njit(cache=True, nogil=True, fastmath=True)
def _compute_power(
    rows: FloatArray, taper: FloatArray, twiddles: FloatArray, bit_reversal: IntArray, hop: int
) -> FloatArray:
    """Return the power (n, bins, frames) of `rows` (n, N). A frame's even and odd samples form one complex signal."""
    half, frame_count = len(bit_reversal), (rows.shape[1] - len(taper)) // hop + 1
    power = np.empty((len(rows), half + 1, frame_count), np.float32)
    # A complex point is its real lanes followed by its imaginary lanes.
    points, spare = np.zeros(2 * half * LANES, np.float32), np.zeros(2 * half * LANES, np.float32)
    strided = np.zeros(LANES + 2 * half, np.float32)
    for row in range(len(rows)):
        for first in range(0, frame_count, LANES):
            lane_count = min(LANES, frame_count - first)
            for phase in range(min(hop, 2 * half)):  # overlapping frames share these strided reads
                start = first * hop + phase
                for step in range(lane_count + (2 * half - 1 - phase) // hop):
                    strided[step] = rows[row, uint64(start + step * hop)]
                for shift, sample in enumerate(range(phase, 2 * half, hop)):
                    gain = taper[sample]
                    for lane in range(LANES):
                        points[uint64(sample * LANES + lane)] = gain * strided[uint64(shift + lane)]
            span = 1
            while span < half:
                _apply_butterflies(points, spare, twiddles, span)
                points, spare, span = spare, points, 2 * span
            for index in range(half + 1):
                low, high = 2 * LANES * bit_reversal[index % half], 2 * LANES * bit_reversal[-index % half]
                twiddle = twiddles[index]
                for lane in range(lane_count):
                    low_real, low_imag = points[uint64(low + lane)], points[uint64(low + LANES + lane)]
                    high_real, high_imag = points[uint64(high + lane)], points[uint64(high + LANES + lane)]
                    odd_real, odd_imag = low_imag + high_imag, high_real - low_real
                    real = low_real + high_real + twiddle.real * odd_real - twiddle.imag * odd_imag
                    imag = low_imag - high_imag + twiddle.real * odd_imag + twiddle.imag * odd_real
                    power[row, index, uint64(first + lane)] = np.float32(0.25) * (real * real + imag * imag)
    return power


@njit(cache=True, nogil=True, fastmath=True)
def _apply_butterflies(source: FloatArray, destination: FloatArray, twiddles: FloatArray, span: int) -> None:
    """Compute the stage `span` (1, 2, 4, ...) of Pease's radix-2 FFT, whose last stage gives bit-reversed order.

    Its stores are at constant distances, and its indices are unsigned, so that LLVM can vectorise the loop.
    """
    for index in range(len(source) // (4 * LANES)):
        twiddle, low, output = twiddles[2 * (index & -span)], 2 * LANES * index, 4 * LANES * index
        high = low + len(source) // 2
        for lane in range(LANES):
            low_real, low_imag = source[uint64(low + lane)], source[uint64(low + LANES + lane)]
            high_real, high_imag = source[uint64(high + lane)], source[uint64(high + LANES + lane)]
            real, imag = low_real - high_real, low_imag - high_imag
            destination[uint64(output + lane)] = low_real + high_real
            destination[uint64(output + LANES + lane)] = low_imag + high_imag
            destination[uint64(output + 2 * LANES + lane)] = twiddle.real * real - twiddle.imag * imag
            destination[uint64(output + 3 * LANES + lane)] = twiddle.real * imag + twiddle.imag * real
