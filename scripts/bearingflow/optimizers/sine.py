"""A SIMD-vectorised sine. NumPy's takes ten times as long and would dominate a trial's time."""

import math

import numpy as np
from numba import njit

from bearingflow.arrays import FloatArray

# Pi as a sum of three terms. The first two have short mantissas, so that their multiples are exact.
PI_HIGH = float(np.float32(np.pi))
PI_MIDDLE, PI_LOW = np.pi - PI_HIGH, math.sin(np.pi)
TAYLOR_COEFFICIENTS = np.array([(-1) ** term / math.factorial(2 * term + 1) for term in range(11)])[::-1].copy()


def compute_sine(angles: FloatArray) -> FloatArray:
    """Return the sine of `angles` in radians, accurate to 1e-15 for magnitudes up to 1e7."""
    sines = np.empty(angles.shape)
    _fill_sines(angles.ravel(), sines.ravel())
    return sines


@njit(cache=True, fastmath={"contract"})
def _fill_sines(angles: FloatArray, sines: FloatArray) -> None:
    for index in range(len(angles)):
        multiple = np.rint(angles[index] * (1 / np.pi))
        remainder = angles[index] - multiple * PI_HIGH - multiple * PI_MIDDLE - multiple * PI_LOW
        series = 0.0
        for term in range(len(TAYLOR_COEFFICIENTS)):
            series = series * (remainder * remainder) + TAYLOR_COEFFICIENTS[term]
        sign = 1 - 2 * (multiple - 2 * np.floor(multiple / 2))
        sines[index] = sign * remainder * series


def compute_cosine(angles: FloatArray) -> FloatArray:
    """Return the cosine of `angles` in radians."""
    return 1 - 2 * compute_sine(angles / 2) ** 2
