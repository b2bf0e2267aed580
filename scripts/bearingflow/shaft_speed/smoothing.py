"""Whittaker smoothing of equally spaced values."""

from functools import lru_cache

import numpy as np

from bearingflow.arrays import FloatArray


def smooth_whittaker(values: FloatArray, period: float, degree: int, weights: FloatArray | None = None) -> FloatArray:
    """Smooth `values` (N,) with `weights`: halve a sinusoid of `period` steps, and keep polynomials up to `degree`."""
    from scipy.linalg.lapack import dpbsv  # slow to import, and not needed at a constant speed

    if len(values) <= degree + 1:
        return values
    weights = np.ones(len(values)) if weights is None else weights / weights.mean()
    bands = _build_penalty(len(values), period, degree + 1).copy()
    bands[0] += weights
    _, smoothed, status = dpbsv(bands, weights * values, lower=True)
    if status:
        raise np.linalg.LinAlgError(f"The smoothing system for period {period} is not positive definite.")
    return smoothed


@lru_cache(maxsize=4)
def _build_penalty(count: int, period: float, order: int) -> FloatArray:
    """Return the lower diagonals (`order` + 1, `count`) of the penalty on the differences of that `order`."""
    difference = np.diff(np.eye(order + 1), order)[:, 0] / (2 * np.sin(np.pi / period)) ** order
    bands = np.zeros((order + 1, count))
    for lag in range(order + 1):
        diagonal = np.convolve(np.ones(count - order), difference[: order + 1 - lag] * difference[lag:])
        bands[lag, : count - lag] = diagonal
    return bands
