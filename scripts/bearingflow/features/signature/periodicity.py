"""The impulsiveness of a squared envelope, and its periodicity by shaft angle."""

import math

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.bands import average_bands, compute_power
from bearingflow.dsp.correlation import correlate_at_lags, filter_rows
from bearingflow.dsp.low_bins import compute_low_bins

QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
BLOCK_LENGTHS = (16, 64)  # samples
LAGS = np.linspace(0.01, 0.6, 60)  # revolutions: from a defect's width to two impact periods
ORDER_EDGES = np.concatenate([np.arange(0.5, 12, 0.5), 12 * 1.15 ** np.arange(16)])
IMPACT_EDGES = np.linspace(-0.1, 0.1, 41)  # revolutions from an impact
LAG_BLUR, BLUR_HALF_WIDTH = 2.0, 12  # samples: a Gaussian's standard deviation, and where it is negligible
POWER_FLOOR = 1e-9


def compute_impulsiveness(squared: FloatArray, length: int) -> FloatArray:
    """Return 2 log moments and 12 log quantiles of block power of `squared`, for windows of `length` samples."""
    columns = [np.vecdot(squared, squared) / squared.shape[1], np.sqrt(squared).mean(axis=1)]
    for block in BLOCK_LENGTHS:
        ordered = np.sort(average_bands(squared, max(1, length // block)), axis=1)
        columns.append(ordered[:, (QUANTILES * ordered.shape[1]).astype(np.intp)] + 1e-4)
    return np.log(np.column_stack(columns))


def compute_periodicity(squared: FloatArray, revolutions: float) -> FloatArray:
    """Return the autocorrelation by shaft angle and the log order spectrum of `squared`, which spans `revolutions`."""
    points = squared.shape[1]
    envelope = np.sqrt(squared)
    # The logarithm lets a weak impact count nearly as much as a strong one.
    envelope = np.log(envelope / envelope.mean(axis=1, keepdims=True) + 0.5)
    envelope -= envelope.mean(axis=1, keepdims=True)
    lags = np.minimum(np.rint(LAGS * points / revolutions).astype(np.intp), points - 1)
    correlation = _compute_blurred_autocorrelation(envelope, np.append(0, lags))
    by_angle = correlation[:, 1:] / correlation[:, :1] / (1 - 0.8 * lags / points)

    edges = np.minimum(np.rint(2 * ORDER_EDGES * revolutions).astype(np.intp), points)
    power = compute_power(compute_low_bins(envelope, 2 * points, int(edges[-1]) + 1)) + POWER_FLOOR
    sums = np.cumsum(power, axis=1, dtype=np.float64)[:, edges]
    bands = np.diff(sums) / np.maximum(np.diff(edges), 1)
    by_order = np.log(bands + 1e-3 * bands.mean(axis=1, keepdims=True) + 1e-12)
    return np.column_stack([by_angle, by_order - by_order.mean(axis=1, keepdims=True)])


def _compute_blurred_autocorrelation(rows: FloatArray, lags: IntArray) -> FloatArray:
    """Return (rows, lags): the circular autocorrelation of `rows`, zero-padded to twice their length, and blurred."""

    def compute_blur(offsets: IntArray) -> FloatArray:
        return np.exp(-0.5 * (offsets / LAG_BLUR) ** 2) / (LAG_BLUR * math.sqrt(math.tau))

    points = rows.shape[1]
    padded = np.zeros((len(rows), points + lags.max() + 2 * BLUR_HALF_WIDTH), np.float32)
    padded[:, BLUR_HALF_WIDTH : BLUR_HALF_WIDTH + points] = rows
    wrapped = padded[:, BLUR_HALF_WIDTH + 2 * points :]
    wrapped[:] = rows[:, : wrapped.shape[1]]
    taps = np.arange(2 * BLUR_HALF_WIDTH + 1)
    blurred = filter_rows(padded, compute_blur(taps - BLUR_HALF_WIDTH))
    return correlate_at_lags(rows, blurred, lags) + POWER_FLOOR * compute_blur(lags)


def compute_impact_shape(squared: FloatArray, revolutions: float) -> FloatArray:
    """Return the mean log of the envelopes `squared` (windows, points) around their impacts, a measure of defect size.

    The result has one column per shaft-angle bin of `IMPACT_EDGES`, and zero-mean rows. A window spans `revolutions`.
    """
    points = squared.shape[1]
    impact_weights = squared**2
    impact_weights /= impact_weights.sum(axis=1, keepdims=True)
    edges = points // 2 + IMPACT_EDGES * min(points / revolutions, 4 * points)
    indices = np.minimum(edges.astype(np.intp), points - 2)
    # The cumulative sum of the circular correlation is the correlation with a cumulative sum, up to a constant.
    levels = np.log(squared + 0.1)
    levels -= levels.mean(axis=1, keepdims=True)  # which keeps that sum small
    first, stop = indices[0] - points // 2, indices[-1] + 2 - points // 2
    extended = np.concatenate([levels[:, points + first :], levels, levels[:, :stop]], axis=1)
    lags = np.array([indices, indices + 1]) - indices[0]
    sums = correlate_at_lags(impact_weights, np.cumsum(extended, axis=1, out=extended), lags.ravel())
    lower, upper = np.split(sums, 2, axis=1)
    shape = np.diff(lower + (edges - indices) * (upper - lower)) / np.diff(edges)
    return shape - shape.mean(axis=1, keepdims=True)
