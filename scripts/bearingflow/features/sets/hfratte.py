"""The IBKA paper's hierarchical fractional-order attention entropy, in nats."""

import math
from numbers import Real

import numpy as np
from numba import njit
from scipy.special import digamma

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import compile_internal
from bearingflow.errors import InputError
from bearingflow.features.batches import check_integer_option, extract_in_batches

MAX_DEPTH = 10


def extract(signals: FloatArray, *, order: float = -0.5, depth: int = 3) -> FloatArray:
    """Return the entropy of each node of levels 1 to `depth` of `signals` (..., samples); at depth 0, of the signal.

    A node's children are the half sums and half differences of its sample pairs. `order` 0 gives Shannon's entropy.
    """
    check_integer_option("hfratte", "depth", depth, 0, MAX_DEPTH)
    if not isinstance(order, Real) or not -1 < order < 1:
        raise InputError(f"The hfratte features' `order` is {order!r}. Give a number between -1 and 1.")
    offset = float(digamma(1) - digamma(1 - order))

    def extract_batch(rows: FloatArray) -> FloatArray:
        levels = [rows[:, None, :]]
        for _ in range(depth):
            levels.append(_split_nodes(levels[-1]))
        entropies = [_compute_attention_entropy(nodes, float(order), offset) for nodes in levels[1:] or levels]
        return np.concatenate(entropies, axis=1) / (4 * math.gamma(order + 1))

    return extract_in_batches(extract_batch, signals)


def _split_nodes(nodes: FloatArray) -> FloatArray:
    rows, count, length = nodes.shape
    first, second = nodes[..., 0 : length - 1 : 2], nodes[..., 1::2]
    children = np.empty((rows, count, 2, length // 2))
    np.add(first, second, out=children[:, :, 0])
    np.subtract(first, second, out=children[:, :, 1])
    children *= 0.5
    return children.reshape(rows, 2 * count, length // 2)


def _compute_attention_entropy(nodes: FloatArray, order: float, offset: float) -> FloatArray:
    # A probability is a ratio of two counts, so tables replace its power and logarithm.
    counts = np.arange(nodes.shape[2] // 2 + 1).clip(min=1)
    entropies, histogram = np.zeros(nodes.shape[:2]), np.zeros(nodes.shape[2], np.int64)
    _add_entropies(nodes, counts ** (1 - order), np.log(counts), offset, histogram, entropies)
    return entropies


@njit(cache=True, nogil=True)
def _add_entropies(
    nodes: FloatArray, powers: FloatArray, logs: FloatArray, offset: float, histogram: IntArray, entropies: FloatArray
) -> None:
    """Add to `entropies` the sum over each of `nodes`' four kinds of interval. `histogram` is zeroed scratch memory."""
    rows, count, length = nodes.shape
    extrema = np.empty(length, np.int64)
    for row in range(rows):
        for node in range(count):
            extremum_count = _find_extrema(nodes[row, node], extrema)
            # Maxima and minima alternate, so these are the four kinds of interval between them.
            for first in range(2):
                for step in range(1, 3):
                    interval_count = longest = 0
                    for i in range(first, extremum_count - step, 2):
                        interval = extrema[np.uintp(i + step)] - extrema[np.uintp(i)]  # unsigned: no wraparound check
                        histogram[np.uintp(interval)] += 1
                        interval_count += 1
                        longest = max(longest, interval)
                    for interval in range(1, longest + 1):
                        frequency = histogram[interval]
                        if frequency:
                            log_probability = logs[frequency] - logs[interval_count]
                            power = powers[frequency] / powers[interval_count]
                            entropies[row, node] -= power * (log_probability + offset)
                            histogram[interval] = 0


@compile_internal
def _find_extrema(signal: FloatArray, extrema: IntArray) -> int:
    """Write the indices of the extrema of `signal` to `extrema`, and count them. A plateau's is its middle."""
    count = direction = plateau_start = 0
    for i in range(1, len(signal)):
        slope = int(signal[i] > signal[i - 1]) - int(signal[i] < signal[i - 1])
        if slope:
            extrema[np.uintp(count)] = (plateau_start + i - 1) >> 1  # rounded down
            count += slope == -direction
            direction, plateau_start = slope, i
    return count
