"""Feature mode decomposition (Miao et al., 2023): FIR filters that maximise the correlated kurtosis of their output."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.decompositions._fmd_filters import (
    apply_filters,
    factorise_gram_matrices,
    find_redundant_outputs,
    update_filters,
)
from bearingflow.decompositions._fmd_periods import estimate_periods
from bearingflow.errors import InputError
from bearingflow.vmd.arguments import check_integer, check_size, validate_signals
from bearingflow.vmd.threads import map_in_threads, split_into_chunks

SEARCH_SPACE = {"modes": [2, 7], "filter_length": [10, 100]}
MAX_BANDS, MAX_FILTER_LENGTH, MAX_ITERATIONS = 64, 1024, 10_000
MAX_BAND_SAMPLES = 2**26  # bands times samples of one signal, which then needs about 3 GiB
ITERATIONS_PER_ROUND = 2


def decompose(
    signals: ArrayLike, *, modes: int = 2, filter_length: int = 30, band_count: int = 7, iterations: int = 20
) -> FloatArray:
    """Return the float32 modes (..., `modes`, N) of `signals` (..., N), in the order of their initial bands.

    `band_count` band-pass filters of `filter_length` taps adapt to each signal. Then each round drops one of the two
    most correlated outputs, and filters the others again, until `modes` remain after `iterations` iterations in all.
    The filters have unit norm, so the modes do not sum to the signal.
    """
    check_integer("band_count", band_count, 1, MAX_BANDS)
    check_integer("modes", modes, 1, MAX_BANDS)
    if modes > band_count:
        raise InputError(f"modes is {modes}, but band_count is {band_count}. Each mode needs its own initial band.")
    check_integer("filter_length", filter_length, 3, MAX_FILTER_LENGTH)
    check_integer("iterations", iterations, 1, MAX_ITERATIONS)
    array = validate_signals(signals)
    length = array.shape[-1]
    if length < filter_length:
        raise InputError(f"filter_length is {filter_length}, but a signal has {length} samples. Shorten the filter.")
    if int(band_count) * length > MAX_BAND_SAMPLES:
        raise InputError(
            f"{band_count} bands of {length:,} samples exceed the limit of {MAX_BAND_SAMPLES:,} values per signal. "
            "Decompose shorter signals, or lower band_count."
        )
    check_size(array.size, modes)
    rows = array.reshape(-1, length)
    bank = _design_filter_bank(int(band_count), int(filter_length))
    first_iterations = max(int(iterations) - ITERATIONS_PER_ROUND * int(band_count - modes), 1)
    result = np.empty((len(rows), modes, length), np.float32)

    def decompose_chunk(chunk: slice) -> None:
        result[chunk] = _decompose_rows(rows[chunk], bank, modes, first_iterations)

    values_per_row = 2 * len(bank) * max(length, bank.shape[1] ** 2)
    map_in_threads(decompose_chunk, split_into_chunks(len(rows), values_per_row))
    return result.reshape((*array.shape[:-1], modes, length))


@lru_cache(maxsize=8)
def _design_filter_bank(band_count: int, filter_length: int) -> FloatArray:
    """Return Hann-windowed band-pass filters (`band_count`, `filter_length`) for equal bands, with a gain of 1."""
    # scipy.signal.firwin computes the same, but takes longer to import than a job takes to run.
    offsets = np.arange(filter_length) - (filter_length - 1) / 2
    carriers = np.cos(np.pi * np.outer((np.arange(band_count) + 0.5) / band_count, offsets))
    filters = carriers * np.sinc(offsets / (2 * band_count)) * np.hanning(filter_length)
    return filters / np.sum(filters * carriers, axis=1, keepdims=True)


def _decompose_rows(rows: FloatArray, bank: FloatArray, modes: int, iterations: int) -> FloatArray:
    """Return the modes (n, `modes`, N) of `rows` (n, N). The first round, from `bank`, has `iterations` iterations."""
    inputs = rows.astype(np.float64, "C")[:, None]
    filters = np.repeat(bank[None], len(rows), axis=0)
    periods = np.repeat(estimate_periods(inputs), len(bank), axis=1)
    while True:
        factors = np.empty((*inputs.shape[:2], bank.shape[1], bank.shape[1]))
        factorise_gram_matrices(inputs, factors)
        outputs = np.empty((*filters.shape[:2], rows.shape[1]))
        apply_filters(inputs, filters, outputs)
        for remaining in reversed(range(iterations - 1)):
            update_filters(inputs, factors, outputs, periods, filters)
            if remaining:  # an update uses the period of the output before its own
                periods = estimate_periods(outputs)
            apply_filters(inputs, filters, outputs)
        if filters.shape[1] == modes:
            return outputs
        periods = estimate_periods(outputs)
        redundant = np.empty(len(rows), np.int64)
        find_redundant_outputs(outputs - outputs.mean(axis=2, keepdims=True), periods, redundant)
        indices = np.arange(filters.shape[1] - 1)
        kept = np.arange(len(rows))[:, None], indices + (indices >= redundant[:, None])
        inputs, filters, periods, iterations = outputs[kept], filters[kept], periods[kept], ITERATIONS_PER_ROUND
