"""MiniRocket's transform on 16-lane vectors, for dilations and biases that aeon has fitted.

Each of 84 kernels has nine taps: three of weight 2, and six of weight -1. A feature is the fraction of a kernel's
outputs that exceed a bias. Every second kernel omits the outputs that depend on the zero padding.
"""

from itertools import combinations

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast,
    compile_cached,
    compile_internal,
    count_greater,
    load_lanes,
    store_lanes,
    sum_lanes,
)

CENTRE_TAP = 4
POSITIVE_TAPS = np.array([*combinations(range(-CENTRE_TAP, CENTRE_TAP + 1), 3)])  # each kernel's, from the centre
UNROLL = 4  # biases for each pass over the outputs


def compute_features(signals: FloatArray, dilations: IntArray, bias_counts: IntArray, biases: FloatArray) -> FloatArray:
    """Return the float32 features (n, biases) of `signals` (n, N). Each kernel has `bias_counts` at `dilations`."""
    features = np.empty((len(signals), len(biases)), np.float32)
    _fill_features(np.ascontiguousarray(signals, np.float32), dilations, bias_counts, biases, features)
    return features


@compile_cached
def _fill_features(
    signals: FloatArray, dilations: IntArray, bias_counts: IntArray, biases: FloatArray, features: FloatArray
) -> None:
    length = signals.shape[1]  # also the index of the first sample in the zero-padded arrays
    samples, tripled = allocate_aligned(3 * length + WIDTH), allocate_aligned(3 * length + WIDTH)
    baseline, outputs = allocate_aligned(length + 2 * WIDTH), allocate_aligned(length + WIDTH)
    for j in range(len(samples)):
        samples[j] = tripled[j] = 0
    store_lanes(baseline, length, broadcast(0.0))
    for row in range(len(signals)):
        for j in range(length):
            samples[length + j], tripled[length + j] = signals[row, j], 3 * signals[row, j]
        first = 0
        for index in range(len(dilations)):
            dilation = dilations[index]
            for j in range(0, length, WIDTH):  # the output with all weights at -1, summed in aeon's order
                total = broadcast(0.0) - load_lanes(samples, length + j)
                for tap in range(-CENTRE_TAP, CENTRE_TAP + 1):
                    if tap:
                        total = total - load_lanes(samples, length + j + tap * dilation)
                store_lanes(baseline, j, total)
            for kernel in range(len(POSITIVE_TAPS)):
                start = (index + kernel) % 2 * CENTRE_TAP * dilation
                output_count, stop = length - 2 * start, first + bias_counts[index]
                for j in range(0, output_count, WIDTH):
                    total = load_lanes(baseline, start + j)
                    for k in range(3):
                        total = total + load_lanes(tripled, length + start + j + POSITIVE_TAPS[kernel, k] * dilation)
                    store_lanes(outputs, j, total)
                store_lanes(outputs, output_count, broadcast(-np.inf))
                _fill_fractions(outputs, output_count, biases[first:stop], features[row, first:stop])
                first = stop


@compile_internal
def _fill_fractions(outputs: FloatArray, output_count: int, biases: FloatArray, fractions: FloatArray) -> None:
    """Fill `fractions` with the fraction of the first `output_count` of `outputs` that exceed each of `biases`."""
    last = len(biases) - 1
    for first in range(0, len(biases), UNROLL):
        bias_a, bias_b = broadcast(biases[first]), broadcast(biases[min(first + 1, last)])
        bias_c, bias_d = broadcast(biases[min(first + 2, last)]), broadcast(biases[min(first + 3, last)])
        a = b = c = d = broadcast(0.0)
        for j in range(0, output_count, WIDTH):
            values = load_lanes(outputs, j)
            a, b = count_greater(a, values, bias_a), count_greater(b, values, bias_b)
            c, d = count_greater(c, values, bias_c), count_greater(d, values, bias_d)
        counts = sum_lanes(a), sum_lanes(b), sum_lanes(c), sum_lanes(d)
        for offset in range(min(UNROLL, len(biases) - first)):
            fractions[first + offset] = counts[offset] / output_count
