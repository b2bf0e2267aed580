"""Scores of individual modes. Samples are on the last axis."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
from numba import njit
from scipy import fft

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.lanes import compile_internal
from bearingflow.vmd.envelopes import compute_squared_envelopes

MIN_GINI = 1e-6  # keeps the score of a flat envelope finite
EPSILON = np.finfo(np.float32).tiny  # added to envelopes, so that an all-zero one counts as flat
MANTISSA_BITS, SQRT_HALF_BITS = 23, np.float32(math.sqrt(0.5)).view(np.int32)
_compile_sums = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


def compute_envelope_entropy(modes: FloatArray) -> FloatArray:
    """Return the entropy in nats of the envelope of each of `modes` (..., N), normalised to sum to 1."""
    return _compute_envelope_statistics(modes)[1].reshape(modes.shape[:-1])


def compute_entropy_over_gini(modes: FloatArray) -> FloatArray:
    """Return the envelope's base-10 entropy over its Gini index for `modes` (..., N). Impulsive modes score low."""
    amplitudes, entropies, _ = _compute_envelope_statistics(modes)
    return np.array([*map(_sort_and_score, amplitudes, entropies.tolist(), strict=True)]).reshape(modes.shape[:-1])


def compute_min_entropy_over_gini(modes: FloatArray) -> FloatArray:
    """Return the minimum entropy over Gini index of `modes` (..., K, N)."""
    return np.array([score for score, _ in _find_minima(modes)]).reshape(modes.shape[:-2])


def find_min_entropy_over_gini(modes: FloatArray) -> IntArray:
    """Return the index (...) of the first of `modes` (..., K, N) with the minimum entropy over Gini index."""
    return np.array([index for _, index in _find_minima(modes)], np.intp).reshape(modes.shape[:-2])


def _find_minima(modes: FloatArray) -> Iterator[tuple[float, int]]:
    """Yield each signal's lowest entropy over Gini index and its mode. A lower bound avoids most of the sorting."""
    amplitudes, entropies, bounds = _compute_envelope_statistics(modes)
    mode_count, entropy_list = modes.shape[-2], entropies.tolist()
    for first_row, signal_bounds in zip(count(0, mode_count), bounds.reshape(-1, mode_count).tolist()):
        best = math.inf, 0
        for bound, index in sorted(zip(signal_bounds, count())):
            if bound > best[0]:
                break
            best = min(best, (_sort_and_score(amplitudes[first_row + index], entropy_list[first_row + index]), index))
        yield best


def _sort_and_score(envelope: FloatArray, entropy: float) -> float:
    """Sort `envelope` (N,) in place, and return its `entropy`, converted from nats to base 10, over its Gini index."""
    envelope.sort()
    return entropy / math.log(10) / max(_compute_sorted_gini(envelope), MIN_GINI)


def compute_wfi(modes: FloatArray) -> FloatArray:
    """Return Gini index x log10(1 + kurtosis) of the squared envelope spectra of `modes`. Impact trains score high."""
    powers = compute_squared_envelopes(modes).reshape(-1, modes.shape[-1])
    powers -= powers.mean(axis=1, keepdims=True)
    spectra = np.abs(fft.rfft(powers, overwrite_x=True))  # neither factor depends on the scale or the order
    spectra.sort()
    return _compute_sorted_wfi(spectra).reshape(modes.shape[:-1])


def _compute_envelope_statistics(modes: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return, for each of `modes`, its envelope, its entropy and a lower bound on its entropy over Gini index."""
    envelopes = np.ascontiguousarray(compute_squared_envelopes(modes), np.float32).reshape(-1, modes.shape[-1])
    entropies, bounds = np.empty(len(envelopes)), np.empty(len(envelopes))
    _summarise_envelopes(envelopes, entropies, bounds)
    return envelopes, entropies, bounds


@_compile_sums
def _summarise_envelopes(envelopes: FloatArray, entropies: FloatArray, bounds: FloatArray) -> None:
    """Replace the squared `envelopes` (n, N) by their roots, and fill `entropies` and `bounds` (n,)."""
    row_count, length = envelopes.shape
    logs = np.empty(length, np.float32)
    for row in range(row_count):
        _take_roots_and_logs(envelopes[row], logs)
        total = squares = weighted_logs = 0.0
        for j in range(length):
            amplitude = np.float64(envelopes[row, j])
            total += amplitude
            squares += amplitude * amplitude
            weighted_logs += amplitude * logs[j]
        entropies[row] = max(math.log(total) - weighted_logs / total, 0.0)
        # A Gini index is at most the coefficient of variation divided by sqrt(3).
        max_gini = math.sqrt(max(length * squares / total**2 - 1, 0.0) / 3)
        bounds[row] = entropies[row] / math.log(10) / (max_gini + MIN_GINI)


@compile_internal
def _take_roots_and_logs(values: FloatArray, logs: FloatArray) -> None:
    """Replace the float32 `values` by their roots plus `EPSILON`, and fill `logs`. `math.log` would not vectorise."""
    for j in range(len(values)):
        values[j] = root = np.float32(np.sqrt(values[j]) + EPSILON)
        # root = 2^exponent m with m within a factor of sqrt(2) of 1, and log m = 2 artanh((m - 1) / (m + 1)).
        bits = np.float32(root).view(np.int32)
        exponent = np.int32(bits - SQRT_HALF_BITS) >> MANTISSA_BITS
        mantissa = np.int32(bits - (exponent << MANTISSA_BITS)).view(np.float32)
        ratio, series = (mantissa - np.float32(1)) / (mantissa + np.float32(1)), np.float32(0)
        for power in range(9, 0, -2):
            series = series * (ratio * ratio) + np.float32(2 / power)
        logs[j] = np.float32(np.int32(exponent)) * np.float32(math.log(2)) + ratio * series


@_compile_sums
def _compute_sorted_gini(ascending: FloatArray) -> float:
    total = rank_sum = 0.0
    for j in range(len(ascending)):
        total += ascending[j]
        rank_sum += ascending[j] * np.float64(np.int32(j))
    return (2 * rank_sum / total + 1) / len(ascending) - 1


@_compile_sums
def _compute_sorted_wfi(ascending: FloatArray) -> FloatArray:
    """Return Gini index x log10(1 + kurtosis) of each row of `ascending`; 0 for a constant row."""
    row_count, length = ascending.shape
    scores = np.empty(row_count)
    for row in range(row_count):
        total = squares = fourths = 0.0
        for j in range(length):
            total += ascending[row, j]
        for j in range(length):
            square = (ascending[row, j] - total / length) ** 2
            squares += square
            fourths += square * square
        scores[row] = 0
        if squares * squares > 0:
            scores[row] = _compute_sorted_gini(ascending[row]) * math.log10(1 + length * fourths / (squares * squares))
    return scores
