"""Correlations of float32 rows at a few lags, which cost less than the FFTs that would give all of them."""

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import WIDTH, broadcast, compile_cached, load_lanes, multiply_add, store_lanes, sum_lanes

BLOCK_SAMPLES = 1024  # fit the L1 cache, and are summed in float32


def correlate_at_lags(first: FloatArray, second: FloatArray, lags: IntArray) -> FloatArray:
    """Return (rows, lags): the dot product of each row of `first` (rows, N) with that of `second` from each of `lags`.

    `second` must have N + the largest of the non-negative `lags` columns, or more.
    """
    if len(first) != len(second) or lags.min() < 0 or first.shape[1] + lags.max() > second.shape[1]:
        raise ValueError(f"Lags of {lags.min()} to {lags.max()} do not fit the shapes {first.shape}, {second.shape}.")
    sums = np.zeros((len(first), len(lags)))
    _add_products(*(np.ascontiguousarray(rows, np.float32) for rows in (first, second)), lags.astype(np.intp), sums)
    return sums


def filter_rows(rows: FloatArray, taps: FloatArray) -> FloatArray:
    """Return `np.correlate(row, taps, "valid")` of each of `rows` (count, N): at least `WIDTH` values each."""
    if (width := rows.shape[1] - len(taps) + 1) < WIDTH:
        raise ValueError(f"{len(taps)} taps leave fewer than {WIDTH} of {rows.shape[1]} samples.")
    filtered = np.empty((len(rows), width), np.float32)
    _apply_taps(np.ascontiguousarray(rows, np.float32), taps.astype(np.float32), filtered)
    return filtered


@compile_cached
def _add_products(first: FloatArray, second: FloatArray, lags: IntArray, sums: FloatArray) -> None:
    vector_end = first.shape[1] // (2 * WIDTH) * (2 * WIDTH)
    for row in range(len(first)):
        for start in range(0, vector_end, BLOCK_SAMPLES):
            for index in range(len(lags)):
                lag, even, odd = lags[index], broadcast(0.0), broadcast(0.0)
                for j in range(start, min(start + BLOCK_SAMPLES, vector_end), 2 * WIDTH):
                    even = multiply_add(load_lanes(first, (row, j)), load_lanes(second, (row, j + lag)), even)
                    k = j + WIDTH
                    odd = multiply_add(load_lanes(first, (row, k)), load_lanes(second, (row, k + lag)), odd)
                sums[row, index] += sum_lanes(even + odd)
        for j in range(vector_end, first.shape[1]):
            for index in range(len(lags)):
                sums[row, index] += first[row, j] * second[row, j + lags[index]]


@compile_cached
def _apply_taps(rows: FloatArray, taps: FloatArray, filtered: FloatArray) -> None:
    for row in range(len(rows)):
        for column in range(0, filtered.shape[1], WIDTH):
            start, total = min(column, filtered.shape[1] - WIDTH), broadcast(0.0)
            for tap in range(len(taps)):
                total = multiply_add(broadcast(taps[tap]), load_lanes(rows, (row, start + tap)), total)
            store_lanes(filtered, (row, start), total)
