"""Fine speed correction from the phase advance of the largest spectral lines."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.bands import compute_power
from bearingflow.dsp.spectra import compute_quantile
from bearingflow.shaft_speed.signals import FRAME_REVOLUTIONS, PADDING, SpeedSignals, compute_peak_ratios
from bearingflow.shaft_speed.smoothing import smooth_whittaker

MAX_LINES, LOCK_LINES = 40, 4
NOISE_LEVEL, NOISE_DEVIATION = 0.75, 2.5  # noise's mean log(1 + ratio) over n frames is below level + deviation / √n
LINE_LEVEL = 1.5  # log(1 + peak ratio) of a line in one frame


class PhaseTrack(NamedTuple):
    """Relative `speeds` at `times` (s)."""

    times: FloatArray
    speeds: FloatArray  # up to a common factor
    is_locked: FloatArray  # 1 where the lines exceed `LINE_LEVEL`, else 0


def track_phases(signals: SpeedSignals, shaft_hz: float) -> PhaseTrack | None:
    """Track the lines of `signals`, which must be stable to about 1% at about `shaft_hz`. None if there are none."""
    frame_duration = min(FRAME_REVOLUTIONS / shaft_hz, signals.duration / 4)
    window_size = fft.prev_fast_len(int(signals.sample_rate * frame_duration), real=True)
    hop = window_size // 3
    starts = np.arange(0, signals.rows.shape[1] - window_size + 1, hop)
    stft = signals.compute_stft(starts, window_size)
    ratios = compute_peak_ratios(compute_power(stft))
    levels = np.log1p(ratios).mean(axis=1)
    peaks = (levels > np.roll(levels, 1, axis=1)) & (levels >= np.roll(levels, -1, axis=1))
    peaks[:, : 3 * PADDING] = False
    rows, indices = np.nonzero(peaks & (levels > NOISE_LEVEL + NOISE_DEVIATION / math.sqrt(len(starts))))
    if not len(rows):
        return None
    largest = np.argsort(-levels[rows, indices])[:MAX_LINES]
    rows, indices = rows[largest], indices[largest]
    radians_per_hop = 2 * np.pi * indices[:, None] * hop / (PADDING * window_size)
    phases, ratios = np.angle(stft[rows, :, indices]), ratios[rows, :, indices] + 1e-9
    strengths = 1 / (1 / ratios[:, 1:] + 1 / ratios[:, :-1])
    changes = _fit_speed_changes(np.diff(phases), radians_per_hop, strengths)
    levels = np.log1p(ratios[:LOCK_LINES]).mean(axis=0)
    is_locked = (levels[1:] + levels[:-1]) / 2 > LINE_LEVEL
    times = (starts[:-1] + (window_size + hop) / 2) / signals.sample_rate
    return PhaseTrack(times, np.exp(changes), is_locked.astype(float))


def _fit_speed_changes(advances: FloatArray, radians_per_hop: FloatArray, strengths: FloatArray) -> FloatArray:
    """Return the relative speed change per hop that best explains the phase `advances` (lines, hops).

    Outlying lines are down-weighted, as is a high line whose phase wraps until the low lines correct the estimate.
    """
    changes: FloatArray = np.zeros(advances.shape[1])
    for _ in range(4):
        residuals = np.exp(1j * (advances - radians_per_hop * changes))
        errors = np.angle(residuals * (residuals * np.minimum(strengths, 3)).sum(axis=1, keepdims=True).conj())
        variances = np.mean(errors**2, axis=1, keepdims=True)
        weights = radians_per_hop**2 * np.exp(-2 * variances) / (variances + 0.3 / strengths)
        total = weights.sum(axis=0)
        changes = changes + (weights * errors / radians_per_hop).sum(axis=0) / total
        changes = smooth_whittaker(changes - changes.mean(), 4, 1, np.minimum(total, compute_quantile(total, 0.5)))
    return changes
