"""The iteration of successive VMD, as in its authors' code, without dual ascent.

As in `bearingflow.vmd.kernel`, a mode is the signal's DCT times a real filter, and only the filter is iterated. With
x = alpha (f - centre)^2, the update is gain <- (1 + x^2 gain) / (1 + x^2 (1 + 2 x) + penalty), where `penalty` is the
sum of 1 / x^2 over the modes that were already extracted.
"""

import math

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    compile_internal,
    load_lanes,
    multiply_add,
    store_lanes,
    sum_lanes,
)

TOLERANCE = 1e-6  # an iteration's squared change, as a fraction of the mode's energy
MAX_ITERATIONS = 299  # for each alpha
MAX_PENALTY = 1e9  # keeps the squared gain at an extracted mode's centre clear of slow subnormal numbers
FREQUENCY, POWER, OFFSET, GAIN, ROW_COUNT = range(5)  # the rows of the grid; OFFSET is 1 + penalty


@compile_cached
def extract_modes(
    spectrum: FloatArray,
    alphas: FloatArray,
    penalty_alpha: float,
    min_power_change: float,
    min_residual: float,
    modes: FloatArray,
) -> FloatArray:
    """Write the DCT of each mode of the DCT `spectrum` (N,) to a row of `modes` (K, N); return the modes' centres.

    A mode converges at each of `alphas` in turn. Extraction ends when its power differs from the previous mode's by
    less than `min_power_change` of the first mode's, or the residual has less than `min_residual` of the energy.
    """
    length = len(spectrum)
    size = -(-length // WIDTH) * WIDTH
    grid = allocate_aligned(ROW_COUNT * size).reshape(ROW_COUNT, size)
    residual, centres = np.empty(length), np.empty(len(modes))
    energy = 0.0
    for j in range(length):
        residual[j] = spectrum[j]
        energy += residual[j] ** 2
    if energy == 0:
        return centres[:0]
    for j in range(size):
        grid[FREQUENCY, j], grid[OFFSET, j] = j / (2 * length), 1
        grid[POWER, j] = residual[j] ** 2 * (2.0**60 / energy) if j < length else 0

    first_power = previous_power = 0.0
    for k in range(len(modes)):
        for j in range(size):
            grid[GAIN, j] = 0
        centre = mode_energy = 0.0
        for alpha in alphas:
            for _ in range(MAX_ITERATIONS):
                centres[k], previous_energy = centre, mode_energy
                mode_energy, moment, change = _update_filter(grid, alpha, centre)
                if mode_energy > 0:
                    centre += moment / mode_energy
                if change <= TOLERANCE * previous_energy:
                    break

        power = residual_energy = 0.0
        for j in range(length):
            modes[k, j] = grid[GAIN, j] * spectrum[j]
            residual[j] -= modes[k, j]
            residual_energy += residual[j] ** 2
            x = penalty_alpha * (grid[FREQUENCY, j] - centres[k]) ** 2
            power += (np.float64(modes[k, j]) ** 2 / (1 + 2 * x)) ** 2
            grid[OFFSET, j] += 1 / (x * x + 1 / MAX_PENALTY)
        power = math.sqrt(power)
        if k == 0:
            first_power = power
        elif abs(power - previous_power) < min_power_change * first_power:
            return centres[: k + 1]
        if residual_energy < min_residual * energy:
            return centres[: k + 1]
        previous_power = power
    return centres


@compile_internal
def _update_filter(grid: FloatArray, alpha: float, centre: float) -> tuple[float, float, float]:
    """Update the gains in `grid`; return the mode's energy, its first moment about `centre`, and its squared change."""
    scale = math.sqrt(alpha)
    one, scales, shifts = broadcast(1.0), broadcast(scale), broadcast(-scale * centre)
    energy = moment = change = broadcast(0.0)
    for j in range(0, grid.shape[1], WIDTH):
        distance = multiply_add(load_lanes(grid, (FREQUENCY, j)), scales, shifts)
        x = distance * distance
        square, old_gain, power = x * x, load_lanes(grid, (GAIN, j)), load_lanes(grid, (POWER, j))
        denominator = multiply_add(square, multiply_add(x, broadcast(2.0), one), load_lanes(grid, (OFFSET, j)))
        gain = multiply_add(square, old_gain, one) / denominator
        store_lanes(grid, (GAIN, j), gain)
        mode_power, step = gain * power * gain, gain - old_gain
        energy, moment = energy + mode_power, multiply_add(mode_power, distance, moment)
        change = multiply_add(step * power, step, change)
    return sum_lanes(energy), sum_lanes(moment) / scale, sum_lanes(change)
