"""Detect recordings of which one is a resampled or filtered copy of the other.

A linear filter scales each frequency, so the times at which a frequency's power peaks do not move. Hashes of those
times propose a pair and its lag, without a comparison of all pairs. The phase of the cross-spectrum then confirms it.
"""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.windows.overlaps import HASH_MULTIPLIER

FRAME_LENGTH, FRAME_HOP = 256, 64
PEAK_HALF_WIDTH = 15  # frames over which a peak is the maximum
DELAYS_PER_HASH = 4
CHUNK_SAMPLES, MAX_HASHES = 2**18, 1024  # hashes kept of each chunk of a recording
MAX_COLLISIONS = 4  # earlier recordings compared for each hash
MIN_VOTES = 6  # equal hashes at one lag
MAX_CANDIDATES = 8  # lags verified for each recording; a periodic signal also gets votes at wrong ones
LAG_BITS = 32
MIN_OVERLAP, VERIFIED_SAMPLES = 2048, 2**14
BLOCK_BINS, BIN_LAG = 64, 3  # bins that are BIN_LAG apart are independent under a Hann window
MIN_PHASE_CONSISTENCY, MIN_BAND_FRACTION = 0.97, 1 / 16


def find_filtered_copies(load: Callable[[int], FloatArray], recording_count: int) -> list[tuple[int, int]]:
    """Return pairs of indices, the lower first. `load(index)` returns that recording's samples, all at one rate."""
    columns = []
    for index, samples in enumerate(map(load, range(recording_count))):
        for start in range(0, len(samples), CHUNK_SAMPLES):
            hashes, frames = _hash_peaks(samples[start : start + CHUNK_SAMPLES])
            columns.append((hashes, frames + start // FRAME_HOP, np.full(len(hashes), index)))
    hashes, frames, indices = map(np.concatenate, zip(*columns, strict=True))
    order = np.argsort(hashes, kind="stable")
    hashes, frames, indices = hashes[order], frames[order], indices[order]
    matches = []
    for distance in range(1, MAX_COLLISIONS + 1):
        rows = np.flatnonzero((hashes[distance:] == hashes[:-distance]) & (indices[distance:] != indices[:-distance]))
        pairs = indices[rows + distance] * recording_count + indices[rows]
        matches.append(pairs << LAG_BITS | (frames[rows] - frames[rows + distance] + 2 ** (LAG_BITS - 1)))
    keys, votes = np.unique(np.concatenate(matches), return_counts=True)
    keys, votes = keys[votes >= MIN_VOTES], votes[votes >= MIN_VOTES]
    attempt_counts: Counter[int] = Counter()
    copies: set[tuple[int, int]] = set()
    # A recording's candidates are consecutive, so that a caching `load` reads it once. The most votes come first.
    for key in keys[np.lexsort((-votes, (keys >> LAG_BITS) // recording_count))].tolist():
        second, first = divmod(key >> LAG_BITS, recording_count)
        lag = (key % 2**LAG_BITS - 2 ** (LAG_BITS - 1)) * FRAME_HOP
        if attempt_counts[second] < MAX_CANDIDATES and (first, second) not in copies:
            attempt_counts[second] += 1
            if _is_filtered_copy(load(first)[max(lag, 0) :], load(second)[max(-lag, 0) :]):
                copies.add((first, second))
    return sorted(copies)


def _hash_peaks(samples: FloatArray) -> tuple[IntArray, IntArray]:
    """Return hashes of spectrogram peaks, and their frames.

    A hash holds a peak's bin, and the delay to the next peak in that bin and in each of the bins just above it.
    """
    if len(samples) < MIN_OVERLAP:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    centred = (samples - samples.mean()).astype(np.float32)
    frames = sliding_window_view(centred, FRAME_LENGTH)[::FRAME_HOP] * _build_hann_window(FRAME_LENGTH)
    # Folding a frame in half gives every second bin, and those between would repeat their peaks.
    magnitudes = np.abs(np.fft.rfft(frames[:, : FRAME_LENGTH // 2] + frames[:, FRAME_LENGTH // 2 :]))[:, 1:]
    maxima = np.pad(magnitudes, ((PEAK_HALF_WIDTH, PEAK_HALF_WIDTH), (0, 0)))
    for shift in (1, 2, 4, 8, PEAK_HALF_WIDTH):
        maxima = np.maximum(maxima[shift:], maxima[:-shift])
    bins, peak_frames = np.nonzero(((magnitudes == maxima) & (magnitudes > 0)).T)
    # The padding keeps a delay from reaching into the next bin.
    stride, hashes = len(frames) + 128, bins
    positions = np.append(bins * stride + peak_frames, np.iinfo(np.int32).max)
    for bin_offset in range(DELAYS_PER_HASH):
        origins = positions[:-1] + bin_offset * stride
        hashes = hashes << 7 | np.minimum(positions[np.searchsorted(positions, origins, "right")] - origins, 127)
    # The same hashes rank first in every recording, so a copy keeps those that its source keeps.
    kept = np.argsort(hashes.astype(np.uint64) * HASH_MULTIPLIER, kind="stable")[:MAX_HASHES]
    return hashes[kept], peak_frames[kept]


@lru_cache(maxsize=2)
def _build_hann_window(length: int) -> FloatArray:
    return np.hanning(length).astype(np.float32)


def _is_filtered_copy(first: FloatArray, second: FloatArray) -> bool:
    """Return whether the roughly aligned `first` and `second` differ by a smooth phase, in a band of random phase.

    Shared tones fill too few bins to pass, and a single transient has a smooth phase of its own.
    """
    overlap = min(len(first), len(second))
    if overlap < MIN_OVERLAP:
        return False
    length = min(overlap, VERIFIED_SAMPLES)
    segments = np.stack([signal[(overlap - length) // 2 :][:length] for signal in (first, second)], dtype=np.float32)
    spectra = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * _build_hann_window(length))
    phases = spectra * (1 / np.maximum(np.abs(spectra), np.finfo(np.float32).tiny))
    steps = phases[:, BIN_LAG:] * phases[:, :-BIN_LAG].conj()
    blocks = steps[:, : steps.shape[1] // BLOCK_BINS * BLOCK_BINS].reshape(2, -1, BLOCK_BINS)
    is_consistent = np.abs((blocks[0] * blocks[1].conj()).mean(axis=1)) > MIN_PHASE_CONSISTENCY
    return bool(np.mean(is_consistent & (np.abs(blocks[0].mean(axis=1)) < 0.5)) >= MIN_BAND_FRACTION)
