"""The adaptive filters of feature mode decomposition, for n signals of N samples with F filters of L taps each.

`inputs` is (n, F, N), or (n, 1, N) while a signal's filters share one input. Filtering uses float64, because the Gram
matrix of a filtered input is ill-conditioned.
"""

import math

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import (
    WIDTH,
    allocate_aligned,
    broadcast_float64,
    compile_cached,
    compile_internal,
    compile_reduction,
    load_lanes,
    multiply_add,
    store_lanes,
    sum_lanes,
)

RIDGE = 1e-15  # added to a Gram matrix's diagonal, as a fraction of it
UNROLL = 4  # independent sums per loop, which hide the latency of a multiply-add


@compile_cached
def factorise_gram_matrices(inputs: FloatArray, factors: FloatArray) -> None:
    """Fill `factors` (n, F, L, L) with the upper Cholesky factor of the Gram matrix of each input's delayed copies."""
    length, taps = inputs.shape[2], factors.shape[2]
    padded = _allocate_padded(length, taps)
    start = padded[taps + UNROLL :]
    for row in range(len(inputs)):
        for band in range(inputs.shape[1]):
            samples, matrix = inputs[row, band], factors[row, band]
            _copy_values(samples, start)
            _correlate(padded, start, length, matrix[0])
            matrix[0, 0] *= 1 + RIDGE
            min_pivot = RIDGE * matrix[0, 0]
            for i in range(1, taps):  # one more delay shifts one more sample out of each sum
                for j in range(i, taps):
                    matrix[i, j] = matrix[i - 1, j - 1] - samples[length - i] * samples[length - j]
            for i in range(taps):
                matrix[i, i] = max(matrix[i, i], min_pivot)
                scale = 1 / math.sqrt(matrix[i, i])
                for j in range(i, taps):
                    matrix[i, j] *= scale
                for k in range(i + 1, taps):
                    _add_multiple(matrix[i, k:], -matrix[i, k], matrix[k, k:])


@compile_cached
def apply_filters(inputs: FloatArray, filters: FloatArray, outputs: FloatArray) -> None:
    """Fill `outputs` (n, F, N) with `inputs` filtered by the causal FIR `filters` (n, F, L)."""
    length, taps = inputs.shape[2], filters.shape[2]
    padded, filtered = _allocate_padded(length, taps), _allocate_padded(length, taps)
    for row in range(len(inputs)):
        for band in range(filters.shape[1]):
            if band < inputs.shape[1]:
                _copy_values(inputs[row, band], padded[taps + UNROLL :])
            for j in range(0, length, UNROLL * WIDTH):
                a = b = c = d = broadcast_float64(0.0)
                for tap in range(taps):
                    weight, index = broadcast_float64(filters[row, band, tap]), j + taps + UNROLL - tap
                    a = multiply_add(weight, load_lanes(padded, index), a)
                    b = multiply_add(weight, load_lanes(padded, index + WIDTH), b)
                    c = multiply_add(weight, load_lanes(padded, index + 2 * WIDTH), c)
                    d = multiply_add(weight, load_lanes(padded, index + 3 * WIDTH), d)
                store_lanes(filtered, j, a)
                store_lanes(filtered, j + WIDTH, b)
                store_lanes(filtered, j + 2 * WIDTH, c)
                store_lanes(filtered, j + 3 * WIDTH, d)
            _copy_values(filtered[:length], outputs[row, band])


@compile_cached
def update_filters(
    inputs: FloatArray, factors: FloatArray, outputs: FloatArray, periods: IntArray, filters: FloatArray
) -> None:
    """Replace `filters` by one fixed-point step towards the maximum correlated kurtosis of `outputs` at `periods`.

    The step is the least-squares filter from the input to y[j] (y[j - T]^2 + y[j + T]^2), scaled to unit norm. A
    filter for which that is undefined, such as that of a zero input, is kept.
    """
    length, taps = inputs.shape[2], filters.shape[2]
    padded, target, solution = _allocate_padded(length, taps), _allocate_padded(length, taps), np.empty(taps)
    output, start = _allocate_padded(2 * length, 0), length // 2  # a period is at most half the length
    for row in range(len(inputs)):
        for band in range(filters.shape[1]):
            if band < inputs.shape[1]:
                _copy_values(inputs[row, band], padded[taps + UNROLL :])
            _copy_values(outputs[row, band], output[start:])
            for j in range(start, start + length, WIDTH):
                earlier, later = load_lanes(output, j - periods[row, band]), load_lanes(output, j + periods[row, band])
                store_lanes(target, j - start, load_lanes(output, j) * multiply_add(earlier, earlier, later * later))
            _correlate(padded, target, length, solution)

            factor = factors[row, min(band, inputs.shape[1] - 1)]
            for i in range(taps):
                solution[i] /= factor[i, i]
                _add_multiple(factor[i, i + 1 :], -solution[i], solution[i + 1 :])
            for i in range(taps - 1, -1, -1):
                solution[i] = (solution[i] - _sum_products(factor[i, i + 1 :], solution[i + 1 :])) / factor[i, i]
            norm = math.sqrt(_sum_products(solution, solution))
            if 0 < norm < math.inf:
                for i in range(taps):
                    filters[row, band, i] = solution[i] / norm


@compile_cached
def find_redundant_outputs(centred: FloatArray, periods: IntArray, indices: IntArray) -> None:
    """Fill `indices` (n,) with the output that has the lower correlated kurtosis in each most correlated pair.

    `centred` (n, F, N) holds the outputs minus their means.
    """
    count = centred.shape[1]
    norms, kurtoses = np.empty(count), np.empty(count)
    for row in range(len(centred)):
        largest = -1.0
        indices[row] = 0
        for second in range(count):
            output = centred[row, second]
            norms[second] = math.sqrt(_sum_products(output, output))
            kurtoses[second] = _sum_squared_products(output[periods[row, second] :], output) / norms[second] ** 4
            for first in range(second):
                correlation = abs(_sum_products(centred[row, first], output)) / (norms[first] * norms[second])
                if correlation > largest:
                    largest, indices[row] = correlation, second if kurtoses[first] > kurtoses[second] else first


@compile_internal
def _allocate_padded(length: int, taps: int) -> FloatArray:
    """Return zeros for `length` samples from the index `taps` + `UNROLL`, with space for whole vectors after them."""
    padded = allocate_aligned(2 * (taps + UNROLL + length + UNROLL * WIDTH)).view(np.float64)
    for j in range(len(padded)):
        padded[j] = 0
    return padded


@compile_internal
def _correlate(padded: FloatArray, target: FloatArray, length: int, sums: FloatArray) -> None:
    """Fill `sums` (L,) with the products of `target`, of `length` values, and the `padded` input at each delay."""
    taps = len(sums)
    for tap in range(0, taps, UNROLL):
        a = b = c = d = broadcast_float64(0.0)
        for j in range(0, length, WIDTH):
            values, index = load_lanes(target, j), j + taps + UNROLL - tap
            a = multiply_add(values, load_lanes(padded, index), a)
            b = multiply_add(values, load_lanes(padded, index - 1), b)
            c = multiply_add(values, load_lanes(padded, index - 2), c)
            d = multiply_add(values, load_lanes(padded, index - 3), d)
        block = sum_lanes(a), sum_lanes(b), sum_lanes(c), sum_lanes(d)
        for offset in range(min(UNROLL, taps - tap)):
            sums[tap + offset] = block[offset]


@compile_internal
def _copy_values(source: FloatArray, target: FloatArray) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@compile_internal
def _add_multiple(source: FloatArray, factor: float, target: FloatArray) -> None:
    for j in range(len(source)):
        target[j] += factor * source[j]


@compile_reduction
def _sum_products(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@compile_reduction
def _sum_squared_products(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for j in range(len(first)):
        total += (first[j] * second[j]) ** 2
    return total
