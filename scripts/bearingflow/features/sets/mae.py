"""Multiscale approximate entropy (Pincus, 1991), in nats."""

from numbers import Real

import numpy as np
from numba import njit

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.errors import InputError
from bearingflow.features.batches import check_integer_option
from bearingflow.features.multiscale import compute_multiscale_entropy

MAX_SAMPLES = 2**17  # the number of close pairs grows with the square of the length
COUNT_BITS = 32


def extract(signals: FloatArray, *, scales: int = 14, dimension: int = 2, radius: float = 0.2) -> FloatArray:
    """Return the entropy of `signals` (..., samples) at each of `scales`, with templates of `dimension` samples.

    Two templates match if no samples differ by more than `radius` times that scale's standard deviation.
    """
    check_integer_option("mae", "dimension", dimension, 1, 10)
    if not isinstance(radius, Real) or not 0 <= radius < np.inf:
        raise InputError(f"The mae features' `radius` is {radius!r}. Give a number from 0 up, such as 0.2.")

    def compute_entropy(rows: FloatArray) -> FloatArray:
        if rows.shape[1] > MAX_SAMPLES:
            raise InputError(
                f"The mae features take at most {MAX_SAMPLES:,} samples a signal, not {rows.shape[1]:,}. "
                "Use shorter windows."
            )
        template_count = rows.shape[1] - dimension + 1
        order = np.argsort(rows[:, :template_count], axis=1)
        counts = _count_matches(rows, order, radius * rows.std(axis=1), dimension)
        long, short = counts >> COUNT_BITS, counts & (2**COUNT_BITS - 1)
        return np.log(short / template_count).mean(axis=1) - np.log(long[:, :-1] / (template_count - 1)).mean(axis=1)

    return compute_multiscale_entropy("mae", compute_entropy, signals, scales, min_length=dimension + 1)


@njit(cache=True, nogil=True)
def _count_matches(rows: FloatArray, order: IntArray, radii: FloatArray, dimension: int) -> IntArray:
    """Count each template's matches, including itself: at `dimension` in the low bits, and one more in the high bits.

    `order` sorts the templates by their first sample, so only a short range after each can match it.
    """
    template_count = order.shape[1]
    counts, sorted_counts = np.empty(order.shape, np.int64), np.empty(template_count, np.int64)
    samples, is_match = np.empty((dimension + 1, template_count)), np.empty(template_count, np.int64)
    last_samples, extra_samples = samples[dimension - 1], samples[dimension]
    for row in range(len(rows)):
        radius = radii[row]
        for i in range(template_count):
            start, sorted_counts[i], is_match[i] = order[row, i], 2**COUNT_BITS + 1, 1
            for lag in range(dimension + 1):
                # The last template has no further sample, and NaN matches nothing.
                samples[lag, i] = rows[row, start + lag] if start + lag < rows.shape[1] else np.nan
        end = 0
        for i in range(template_count):
            while end < template_count and samples[0, end] - samples[0, i] <= radius:
                end += 1
            others = range(np.uintp(i + 1), np.uintp(end))  # unsigned, or the wraparound check would prevent SIMD
            for lag in range(1, dimension - 1):
                sample = samples[lag, i]
                for j in others:
                    is_match[j] = (is_match[j] | (lag == 1)) & (abs(samples[lag, j] - sample) <= radius)
            last_sample, extra_sample, total = last_samples[i], extra_samples[i], 0
            for j in others:
                short = is_match[j] & (abs(last_samples[j] - last_sample) <= radius)
                both = short + ((short & (abs(extra_samples[j] - extra_sample) <= radius)) << COUNT_BITS)
                sorted_counts[j] += both
                total += both
            counts[row, order[row, i]] = sorted_counts[i] + total
    return counts
