"""Segmentation of a recording into windows."""

from collections.abc import Sequence

import numpy as np

from bearingflow.arrays import FloatArray, IntArray


def extract_windows(samples: FloatArray, offsets: Sequence[int] | IntArray, length: int) -> FloatArray:
    """Return the windows of `length` samples at `offsets` in `samples` (..., N), as (offsets, ..., length)."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, length, axis=-1)
    return np.moveaxis(windows, -2, 0)[np.asarray(offsets, np.intp)]


def space_offsets(start: int, stop: int, length: int, max_count: int) -> IntArray:
    """Return up to `max_count` evenly spaced offsets of `length` samples in [start, stop); at most 50% overlap."""
    count = min(max_count, max(2 * (stop - start - length) // length + 1, 0))
    return np.linspace(start, stop - length, count).astype(np.intp)


def standardise_rows(rows: FloatArray) -> FloatArray:
    """Return `rows` (..., N) with mean 0 and RMS 1 each; a constant row becomes zeros."""
    centred = rows - rows.mean(axis=-1, keepdims=True, dtype=np.float64)
    deviation = np.sqrt(np.einsum("...n,...n", centred, centred) / rows.shape[-1])[..., np.newaxis]
    centred /= np.where(deviation > 0, deviation, np.inf)
    return centred
