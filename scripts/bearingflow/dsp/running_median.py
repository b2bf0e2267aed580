"""The running median of a spectrum, which estimates its noise floor. Frequency is on the last axis."""

from functools import lru_cache

import numpy as np
from numba import uint64

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    load_lanes,
    multiply_add,
    sort_lanes,
    store_lanes,
)

MIN_HALF_WIDTH = 8


def compute_running_median(power: FloatArray, max_half_width: float, padding: int = 1) -> FloatArray:
    """Return the float32 median of `power` (..., points) within `max_half_width` bins of `padding` points each."""
    rows = np.ascontiguousarray(power.reshape(-1, power.shape[-1]), np.float32)
    medians = np.empty(rows.size + WIDTH, np.float32)
    _fill_medians(rows, padding, *_plan_windows(rows.shape[1], int(max_half_width), padding), medians)
    return medians[: rows.size].reshape(power.shape)


@lru_cache(maxsize=64)
def _plan_windows(point_count: int, max_half_width: int, padding: int) -> tuple[IntArray, FloatArray, IntArray]:
    """Return the `windows`, `fractions` and `comparators` of `_fill_medians`."""
    bin_count = -(-point_count // padding)
    rows: list[tuple[int, int]] = []
    centre = 1
    while centre < bin_count or len(rows) < 2:
        # The window shrinks near 0 Hz, where a noise floor often rises steeply.
        half_width = int(max(MIN_HALF_WIDTH, min(max_half_width, 0.75 * centre)))
        rows.append((centre, half_width))
        centre += half_width // 2
    centres, half_widths = np.array(rows).T
    starts = np.maximum(1, centres - half_widths)
    sizes = np.minimum(centres + half_widths + 1, bin_count) - starts
    position = np.interp(np.arange(point_count), centres * padding, np.arange(len(rows)))
    lower = np.minimum(position.astype(np.intp), len(rows) - 2)
    windows = np.column_stack([starts, sizes, np.searchsorted(lower, np.arange(len(rows)))])
    return windows, np.pad(position - lower, (0, WIDTH)).astype(np.float32), _build_sorting_network(int(sizes.max()))


@lru_cache(maxsize=64)
def _build_sorting_network(size: int) -> IntArray:
    """Return Batcher's merge exchange, which sorts up to `size` vectors, as consecutive pairs of their offsets."""
    stages, top = [np.empty((0, 2), np.intp)], 1 << max(size - 1, 1).bit_length() - 1
    for bit in top >> np.arange(top.bit_length()):
        limit, remainder, distance = top, 0, bit
        while limit >= bit:
            lower = np.flatnonzero(np.arange(size - distance) & bit == remainder)
            stages.append(np.column_stack([lower, lower + distance]))
            limit, remainder, distance = limit // 2, bit, limit - bit
    return WIDTH * np.concatenate(stages).astype(np.uint32).ravel()


@compile_cached
def _fill_medians(
    rows: FloatArray, padding: int, windows: IntArray, fractions: FloatArray, comparators: IntArray, output: FloatArray
) -> None:
    """Sort each window of sixteen `rows` at once, one in each lane, and interpolate between the medians.

    Each of `windows` is its first bin, its size, and the first point at which it is the lower of two neighbours.
    `fractions` is the upper one's weight at each point. It and the flat `output` have `WIDTH` additional values.
    """
    point_count = rows.shape[1]
    bin_count = -(-point_count // padding)
    bins = allocate_aligned(WIDTH * (2 * bin_count + len(windows)))
    values, medians = bins[WIDTH * bin_count :], bins[2 * WIDTH * bin_count :]
    for first_row in range(0, len(rows), WIDTH):
        for index in range(bin_count):
            for lane in range(WIDTH):
                row = min(first_row + lane, len(rows) - 1)
                bins[uint64(WIDTH * index + lane)] = rows[uint64(row), uint64(index * padding)]
        for window in range(len(windows)):
            start, size = windows[window, 0], windows[window, 1]
            store_lanes(values, 0, broadcast(np.inf))  # the median of an empty window
            for index in range(size):
                store_lanes(values, WIDTH * index, load_lanes(bins, WIDTH * (start + index)))
            for index in range(0, len(comparators), 2):
                lower, upper = comparators[uint64(index)], comparators[uint64(index + 1)]
                if upper < WIDTH * size:
                    low, high = sort_lanes(load_lanes(values, lower), load_lanes(values, upper))
                    store_lanes(values, lower, low)
                    store_lanes(values, upper, high)
            low, high = load_lanes(values, WIDTH * (max(size - 1, 0) // 2)), load_lanes(values, WIDTH * (size // 2))
            store_lanes(medians, WIDTH * window, broadcast(0.5) * low + broadcast(0.5) * high)
        for row in range(first_row, min(first_row + WIDTH, len(rows))):
            for window in range(len(windows) - 1):
                index = WIDTH * window + row - first_row
                low, high = broadcast(medians[index]), broadcast(medians[index + WIDTH])
                for point in range(windows[window, 2], windows[window + 1, 2], WIDTH):  # the next overwrites any excess
                    fraction = load_lanes(fractions, point)
                    median = multiply_add(high, fraction, low * (broadcast(1.0) - fraction))
                    store_lanes(output, row * point_count + point, median)
