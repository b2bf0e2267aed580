"""What the time-frequency feature sets share: batching, scaling and size limits."""

from collections.abc import Callable

import numpy as np
from numba import njit

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.features.batches import BATCH_SAMPLES

MIN_POWER = 1e-6  # relative to a window's variance, so that an empty band has a finite logarithm
MAX_PIXELS = 2**19


def extract_images(
    compute_power: Callable[[FloatArray], FloatArray], signals: FloatArray, shape: tuple[int, int]
) -> FloatArray:
    """Return the base-10 logarithm of `compute_power` of the standardised `signals` (..., N), as (..., *shape).

    `compute_power` maps float32 rows (n, N) to (n, *shape), with a mean of 1 for white noise of unit variance.
    """
    if not 1 <= shape[1] <= MAX_PIXELS // shape[0]:
        raise InputError(
            f"Windows of {signals.shape[-1]} samples give images of {shape[0]} frequencies by {max(shape[1], 0)} "
            f"times, and the range is 1 to {MAX_PIXELS:,} pixels. Change the features' options, or the window length."
        )
    rows = signals.reshape(-1, signals.shape[-1])
    images, batch_size = np.empty((len(rows), *shape), np.float32), max(1, BATCH_SAMPLES // rows.shape[1])
    for start in range(0, len(rows), batch_size):
        power = compute_power(_standardise_rows(np.ascontiguousarray(rows[start : start + batch_size])))
        power += MIN_POWER
        np.log10(power, out=images[start : start + batch_size])
    return images.reshape(*signals.shape[:-1], *shape)


@njit(cache=True, nogil=True, fastmath=True)
def _standardise_rows(rows: FloatArray) -> FloatArray:
    """Compute `standardise_rows` as float32, without its temporary arrays, which would cost as much as an STFT."""
    standardised = np.empty(rows.shape, np.float32)
    for row in range(len(rows)):
        first, total, squares = np.float64(rows[row, 0]), 0.0, 0.0
        for index in range(rows.shape[1]):
            difference = rows[row, index] - first
            total, squares = total + difference, squares + difference * difference
        mean = total / rows.shape[1]
        variance = squares / rows.shape[1] - mean * mean
        gain = 1 / np.sqrt(variance) if variance > 0 else 0.0
        for index in range(rows.shape[1]):
            standardised[row, index] = (rows[row, index] - first - mean) * gain
    return standardised
