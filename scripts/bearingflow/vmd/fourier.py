"""A float32 FFT of power-of-two size on 16-lane vectors, for kernels that transform thousands of short signals.

It is several times as fast as SciPy's, which has four lanes. M complex values are the coefficients of a polynomial in
t, which the transform evaluates at the M roots of t^M = c, in a permuted order. Each stage splits every modulus
t^2m - w^2 into t^m - w and t^m + w, in place. Once m is below the vector width, interleaving two vectors moves the
coefficients at distance m into the same lane.

A complex array has a real and an imaginary row, and a complex vector is a pair of a real and an imaginary vector.
"""

from typing import Any

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.dsp.lanes import (
    WIDTH,
    compile_internal,
    deinterleave_lanes,
    interleave_lanes,
    load_lanes,
    multiply_add,
    store_lanes,
)

REAL, IMAGINARY = range(2)
MIN_SIZE = 2 * WIDTH
ROW_PADDING = 5 * WIDTH  # rows at a distance of a power of two would compete for the same cache sets
REGISTER_STAGES = WIDTH.bit_length()  # the last stages, which combine values of two adjacent vectors only


def build_twiddles(size: int, angle: float) -> tuple[FloatArray, FloatArray]:
    """Return each stage's factors w for t^`size` = exp(i `angle`), and the roots' angles in the transform's order."""
    angles, factors = np.full(size, angle), []  # the angle of w^2 in each coefficient's modulus
    for distance in size >> np.arange(1, size.bit_length()):
        pairs = angles.reshape(-1, 2, max(distance, WIDTH))
        if distance < WIDTH:
            pairs = pairs.transpose(0, 2, 1).reshape(pairs.shape)
        factors.append(np.exp(0.5j * pairs[:, 0, :WIDTH]).ravel())
        angles = (pairs / 2 + [[0], [np.pi]]).ravel()
    return pack_complex(np.concatenate(factors)), angles


def pack_complex(values: np.ndarray) -> FloatArray:
    """Return the real and imaginary parts of `values` as the rows of a float32 array that starts on a cache line."""
    buffer = np.empty(2 * len(values) + WIDTH, np.float32)
    packed = buffer[-buffer.ctypes.data // buffer.itemsize % WIDTH :][: 2 * len(values)].reshape(2, -1)
    packed[:] = values.real, values.imag
    return packed


@compile_internal
def apply_transform(values: FloatArray, twiddles: FloatArray, size: int) -> None:
    """Replace the `size` coefficients in the complex array `values` by their polynomial's values at the roots."""
    distance, index = size // 2, np.int64(0)
    while distance > WIDTH:
        for block in range(0, size, 2 * distance):
            factor, index = load_complex(twiddles, index), index + WIDTH
            for j in range(block, block + distance, WIDTH):
                low, high = _split_modulus(load_complex(values, j), load_complex(values, j + distance), factor)
                store_complex(values, j, low)
                store_complex(values, j + distance, high)
        distance //= 2
    for j in range(0, size, 2 * WIDTH):
        low, high = load_complex(values, j), load_complex(values, j + WIDTH)
        for stage in range(REGISTER_STAGES):
            if stage:
                (a, c), (b, d) = interleave_lanes(low[0], high[0]), interleave_lanes(low[1], high[1])
                low, high = (a, b), (c, d)
            low, high = _split_modulus(low, high, load_complex(twiddles, index + (stage * size + j) // 2))
        store_complex(values, j, low)
        store_complex(values, j + WIDTH, high)


@compile_internal
def invert_transform(values: FloatArray, twiddles: FloatArray, size: int) -> None:
    """Undo `apply_transform` on `values`, except for a factor of `size`."""
    distance, index = 2 * WIDTH, size // 2 - WIDTH
    for j in range(0, size, 2 * WIDTH):
        low, high = load_complex(values, j), load_complex(values, j + WIDTH)
        for stage in range(REGISTER_STAGES - 1, -1, -1):
            low, high = _merge_moduli(low, high, load_complex(twiddles, index + (stage * size + j) // 2))
            if stage:
                (a, c), (b, d) = deinterleave_lanes(low[0], high[0]), deinterleave_lanes(low[1], high[1])
                low, high = (a, b), (c, d)
        store_complex(values, j, low)
        store_complex(values, j + WIDTH, high)
    while distance < size:
        for block in range(size - 2 * distance, -1, -2 * distance):
            index -= WIDTH
            factor = load_complex(twiddles, index)
            for j in range(block, block + distance, WIDTH):
                low, high = _merge_moduli(load_complex(values, j), load_complex(values, j + distance), factor)
                store_complex(values, j, low)
                store_complex(values, j + distance, high)
        distance *= 2


@compile_internal
def _split_modulus(low: Any, high: Any, factor: Any) -> Any:
    """Return `low` + `factor` `high` and `low` - `factor` `high`, for complex vectors."""
    real, imaginary = multiply_complex(high, factor)
    return (low[0] + real, low[1] + imaginary), (low[0] - real, low[1] - imaginary)


@compile_internal
def _merge_moduli(low: Any, high: Any, factor: Any) -> Any:
    """Undo `_split_modulus`, except for a factor of 2."""
    real, imaginary = low[0] - high[0], low[1] - high[1]
    rotated = multiply_add(real, factor[0], imaginary * factor[1]), imaginary * factor[0] - real * factor[1]
    return (low[0] + high[0], low[1] + high[1]), rotated


@compile_internal
def multiply_complex(first: Any, second: Any) -> Any:
    """Return the product of the complex vectors `first` and `second`."""
    return first[0] * second[0] - first[1] * second[1], multiply_add(first[0], second[1], first[1] * second[0])


@compile_internal
def load_complex(array: FloatArray, index: int) -> Any:
    """Return the complex vector at `index` of the complex `array`."""
    return load_lanes(array, (REAL, index)), load_lanes(array, (IMAGINARY, index))


@compile_internal
def store_complex(array: FloatArray, index: int, value: Any) -> None:
    """Store the complex vector `value` at `index` of the complex `array`."""
    store_lanes(array, (REAL, index), value[0])
    store_lanes(array, (IMAGINARY, index), value[1])
