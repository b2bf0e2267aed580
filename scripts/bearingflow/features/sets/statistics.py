"""The ISABO paper's nine statistics. Its "peak" is the peak-to-peak value."""

import math

import numpy as np
from numba import njit

from bearingflow.arrays import FloatArray
from bearingflow.features.batches import extract_in_batches

STATISTIC_NAMES = (
    "mean",
    "variance",
    "peak_to_peak",
    "kurtosis",
    "rms",
    "crest_factor",
    "impulse_factor",
    "shape_factor",
    "clearance_factor",
)
# Relative to the RMS. A centred window's mean is rounding error, which scaling would amplify into a feature.
MIN_RELATIVE_MEAN = 1e-5


def extract(signals: FloatArray) -> FloatArray:
    """Return the statistics (..., 9) of `signals` (..., samples), in the order of `STATISTIC_NAMES`."""
    return extract_in_batches(lambda rows: _compute_statistics(rows, np.ptp(rows, axis=1)), signals)


@njit(cache=True, nogil=True, fastmath=True)
def _compute_statistics(rows: FloatArray, peak_to_peaks: FloatArray) -> FloatArray:
    """`peak_to_peaks` come from NumPy, because Numba does not vectorise a loop that takes a maximum."""
    features = np.empty((len(rows), len(STATISTIC_NAMES)))
    count = rows.shape[1]
    for index in range(len(rows)):
        row, peak_to_peak = rows[index], peak_to_peaks[index]
        total = absolute_sum = root_sum = 0.0
        for i in range(count):
            total += row[i]
            absolute_sum += abs(row[i])
            root_sum += math.sqrt(abs(row[i]))
        mean = total / count if peak_to_peak else row[0]  # rounding would give a constant a variance
        squares = fourths = 0.0
        for i in range(count):
            square = (row[i] - mean) ** 2
            squares += square
            fourths += square**2
        variance, mean_absolute = squares / count, absolute_sum / count
        rms = math.sqrt(variance + mean**2)
        if abs(mean) < MIN_RELATIVE_MEAN * rms:
            mean = 0.0
        crest, impulse = _divide_or_zero(peak_to_peak, rms), _divide_or_zero(peak_to_peak, mean_absolute)
        shape, clearance = _divide_or_zero(rms, mean_absolute), _divide_or_zero(peak_to_peak, (root_sum / count) ** 2)
        kurtosis = _divide_or_zero(fourths / count, variance**2)
        values = (mean, variance, peak_to_peak, kurtosis, rms, crest, impulse, shape, clearance)
        for column in range(len(values)):  # a slice assignment would take seconds to compile
            features[index, column] = values[column]
    return features


@njit(cache=True, nogil=True)
def _divide_or_zero(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else 0.0
