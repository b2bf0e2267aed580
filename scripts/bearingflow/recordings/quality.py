"""Measurement quality checks. Their results are flags: a mapping from a flag code to its message."""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.recordings.recording import RATE_TOLERANCE, Recording

BLOCK_SAMPLES = 2**20  # samples; checking by blocks avoids a second copy of a long signal
MAX_DEAD_CHANNEL_LEVELS = 4
PREVIEW_SAMPLES = 256  # enough to show that most channels are not dead
RAIL_WIDTH_FRACTION = 0.01  # of the peak-to-peak range; an ADC's filter adds ripple to clipped samples
MIN_CLIPPED_SAMPLES, MIN_RAIL_DENSITY_RATIO = 8, 3  # a sine has 2.4 times more samples in its top band than the next
MIN_FINE_LEVELS = 2000
MIN_DROPOUT_SAMPLES = 16
MIN_REVOLUTIONS = 30  # needed to resolve the harmonics of the cage frequency
MAX_RMS_RATIO = 30.0


def compute_quality_flags(recording: Recording, rpm: float | None = None) -> dict[str, str]:
    """Return the reader's flags and the quality flags of `recording`. `rpm` enables the check of its duration."""
    samples, flags = recording.samples, dict(recording.flags)
    low, high = float(samples.min()), float(samples.max())
    if is_dead_channel(samples):
        flags["dead_channel"] = "The signal is constant or takes only a few values. Check the sensor and `channel`."
    else:
        rails = {rail: count for rail in (low, high) if (count := _count_clipped_samples(samples, rail, high - low))}
        if rails:
            flags["clipping"] = f"{sum(rails.values()):,} samples lie at the converter's limit. Use a wider range."
        elif _has_clipped_peaks(samples, low, high):
            flags["clipping"] = "A few peaks stop at the converter's limit. Use a wider range."
        if dropouts := _find_dropouts(samples, list(rails)):
            start, length = max(dropouts, key=lambda run: run[1])
            flags["dropouts"] = (
                f"The signal is constant in {len(dropouts):,} segment{'s' * (len(dropouts) > 1)}; the longest is "
                f"{length:,} samples, from {start / recording.sample_rate:.3f} s."
            )
    if rpm and (revolutions := recording.seconds * rpm / 60) < MIN_REVOLUTIONS:
        flags["few_revolutions"] = f"It covers {revolutions:.1f} revolutions. Record {MIN_REVOLUTIONS} or more."
    if recording.stated_rate and abs(recording.sample_rate / recording.stated_rate - 1) > RATE_TOLERANCE:
        flags["rate_mismatch"] = (
            f"The sheet says {recording.sample_rate:g} Hz, which was used, but the file says "
            f"{recording.stated_rate:g} Hz."
        )
    return flags


def compute_scale_flags(rms_levels: Sequence[float | None]) -> list[dict[str, str]]:
    """Return the flags for each of a sheet's `rms_levels`: `amplitude_scale` if it is far from their median."""
    median = statistics.median_high([level for level in rms_levels if level] or [1.0])
    flags = []
    for level in rms_levels:
        ratio = max(level / median, median / level) if level else 1.0
        flags.append(
            {"amplitude_scale": _describe_scale(ratio, level > median)} if level and ratio > MAX_RMS_RATIO else {}
        )
    return flags


def _describe_scale(ratio: float, is_above: bool) -> str:
    direction, other_cause = ("above", ", or severe wear") if is_above else ("below", "")
    return f"Its RMS is {ratio:,.0f} times {direction} the sheet's median: mixed units or gains{other_cause}."


def compute_rms(samples: FloatArray) -> float:
    """Return the RMS of `samples` about their mean, which excludes the sensor's DC offset."""
    mean = samples.mean(dtype=np.float64)
    return math.sqrt(sum(float(np.square(block - mean).sum()) for block in _iter_blocks(samples)) / len(samples))


def _iter_blocks(samples: FloatArray) -> Iterator[FloatArray]:
    return (samples[start : start + BLOCK_SAMPLES] for start in range(0, len(samples), BLOCK_SAMPLES))


def is_dead_channel(samples: FloatArray) -> bool:
    """Return whether `samples` has at most `MAX_DEAD_CHANNEL_LEVELS` distinct values."""
    levels = samples[:0]
    for block in chain([samples[:PREVIEW_SAMPLES]], _iter_blocks(samples)):
        levels = np.union1d(levels, block)
        if len(levels) > MAX_DEAD_CHANNEL_LEVELS:
            return False
    return True


def _count_clipped_samples(samples: FloatArray, rail: float, peak_to_peak: float) -> int:
    """Return the number of `samples` near the extreme value `rail` if their density peaks there, or else 0."""
    width = RAIL_WIDTH_FRACTION * peak_to_peak
    rail_count = adjacent_count = next_level_count = 0
    next_level = math.inf
    for block in _iter_blocks(samples):
        distances = np.abs(block - np.float64(rail))
        outside = distances[distances >= width]
        rail_count += len(block) - len(outside)
        adjacent_count += int(np.count_nonzero(outside < 2 * width))
        if (nearest := outside.min(initial=math.inf)) < next_level:
            next_level, next_level_count = nearest, 0
        next_level_count += int(np.count_nonzero(outside == next_level))
    # A coarsely quantised or looped signal repeats all of its values, not only the extreme.
    is_dense = rail_count > MIN_RAIL_DENSITY_RATIO * max(adjacent_count, next_level_count)
    return rail_count if is_dense and rail_count >= MIN_CLIPPED_SAMPLES else 0


def _has_clipped_peaks(samples: FloatArray, low: float, high: float) -> bool:
    """Return whether finely quantised `samples` reach equal and opposite extremes rarely but repeatedly."""
    if abs(high + low) > (high - low) / MIN_FINE_LEVELS or len(np.unique(samples[:BLOCK_SAMPLES])) < MIN_FINE_LEVELS:
        return False
    threshold = (1 - 2 * RAIL_WIDTH_FRACTION) * high
    near_count = sum(np.count_nonzero(np.abs(block) > threshold) for block in _iter_blocks(samples))
    hit_count = sum(np.count_nonzero((block == low) | (block == high)) for block in _iter_blocks(samples))
    return bool(hit_count > 2 and near_count < 4 * MIN_CLIPPED_SAMPLES)


def _find_dropouts(samples: FloatArray, rails: list[float]) -> list[tuple[int, int]]:
    """Return (start, length) of each constant run that quantisation and clipping at `rails` do not explain."""
    runs: list[tuple[int, int]] = []
    repeat_count = start = 0
    for offset in range(0, len(samples), BLOCK_SAMPLES):
        block = samples[offset : offset + BLOCK_SAMPLES + 1]
        changes = np.flatnonzero(block[1:] != block[:-1]) + offset + 1
        repeat_count += len(block) - 1 - len(changes)
        edges = np.r_[start, changes, [len(samples)] * (offset + BLOCK_SAMPLES >= len(samples))].astype(int)
        long_runs = np.flatnonzero(np.diff(edges) >= MIN_DROPOUT_SAMPLES)
        runs += zip(edges[long_runs].tolist(), np.diff(edges)[long_runs].tolist(), strict=True)
        start = edges[-1]
    chance_length = math.log(len(samples)) / -math.log(max(repeat_count, 1) / len(samples))
    return [(start, length) for start, length in runs if length > 3 * chance_length and samples[start] not in rails]
