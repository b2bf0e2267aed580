"""The inner loops over envelope order spectra, which have shape (rows, points) and `step` orders a point."""

import math

from numba import float32, uint64

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    compile_internal,
    load_lanes,
    multiply_add,
    sort_lanes,
    store_lanes,
)


@compile_internal
def to_index(order: float, step: float, point_count: int) -> int:
    """Return `OrderSpectra.to_index` of one `order`."""
    position = abs(order) / step + 0.5
    return int(position) if position < point_count else point_count - 1


@compile_cached
def compute_excess(
    power: FloatArray, floor: FloatArray, gains: FloatArray, usable_counts: IntArray, excess: FloatArray
) -> None:
    """Scale each row of `floor` by `gains[0]`, and fill `excess` with the relative excess of `power` times `gains[1]`.

    The spectra have shape (signals, rows, points). `excess` is 0 below the floor and after a row's `usable_counts`.
    """
    for signal in range(len(power)):
        for row in range(power.shape[1]):
            floor_gain, excess_gain, usable_count = gains[0, row], gains[1, row], usable_counts[row]
            for point in range(power.shape[2]):
                floor[signal, row, point] *= floor_gain
                value = (power[signal, row, point] / floor[signal, row, point] - float32(1)) * excess_gain
                excess[signal, row, point] = value if value > 0 and point < usable_count else float32(0)


@compile_cached
def search_orders(
    ratios: FloatArray,
    harmonics: IntArray,
    expected: FloatArray,
    step: float,
    grid: tuple[float, float, int],
    lines: FloatArray,
    spacing: float,
    best: FloatArray,
) -> None:
    """Fill `best` (2, rows) with the order at which `lines` have the largest sum of `ratios`, and that sum.

    The orders are `np.linspace(*grid)`. Each of `lines` is a harmonic, a multiple of `spacing` and a weight.
    `ratios` is `OrderSpectra.ratio_columns`, which is reduced by its `synchronous_ratios`, `harmonics` and `expected`.
    """
    (low, high, count), row_count = grid, best.shape[1]
    totals = allocate_aligned(row_count + WIDTH)
    for position in range(count):
        order = high if position == count - 1 else position * ((high - low) / (count - 1)) + low
        for line in range(len(lines)):
            index = to_index(lines[line, 0] * order + lines[line, 1] * spacing, step, len(ratios))
            harmonic, weight = harmonics[index], broadcast(lines[line, 2])
            for row in range(0, row_count, WIDTH):
                excess = load_lanes(ratios, (index, row)) - load_lanes(expected, (harmonic, row))
                total = load_lanes(totals, row) if line else broadcast(0.0)
                store_lanes(totals, row, multiply_add(weight, sort_lanes(excess, broadcast(0.0))[1], total))
        for row in range(row_count):
            if position == 0 or totals[row] > best[1, row]:
                best[0, row], best[1, row] = order, totals[row]


@compile_cached
def search_prominent_series(
    levels: FloatArray, floors: FloatArray, step: float, orders: FloatArray, harmonic_count: int, means: FloatArray
) -> int:
    """Return the index of the one of `orders` whose harmonics have the largest squared prominences over all rows.

    `means` (orders, 2, rows) gets the mean of each series' `levels`, at least `floors`, and its prominence over them.
    """
    best_index, best_score = 0, float32(-math.inf)
    for index in range(len(orders)):
        score = float32(0)
        for row in range(len(levels)):
            level_sum = floor_sum = float32(0)
            for harmonic in range(1, harmonic_count + 1):
                point = uint64(to_index(harmonic * orders[index], step, levels.shape[1]))
                level, floor = levels[row, point], floors[row, point]
                level_sum, floor_sum = level_sum + (level if level > floor else floor), floor_sum + floor
            means[index, 0, row] = level_sum / float32(harmonic_count)
            means[index, 1, row] = means[index, 0, row] - floor_sum / float32(harmonic_count)
            score += means[index, 1, row] * means[index, 1, row]
        if score > best_score:
            best_index, best_score = index, score
    return best_index
