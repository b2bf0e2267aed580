"""Relative speed from aligning short-time spectra: on a log frequency axis, all synchronous lines shift together."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.fourier import compute_real_fft
from bearingflow.dsp.lanes import WIDTH
from bearingflow.dsp.spectra import compute_quantile
from bearingflow.shaft_speed._path_kernels import correlate_frames, interpolate_columns, trace_paths
from bearingflow.shaft_speed.signals import FRAME_REVOLUTIONS, PADDING, SpeedSignals, compute_peak_ratios
from bearingflow.shaft_speed.smoothing import smooth_whittaker

MAX_FRAMES = 64


class FrameSettings(NamedTuple):
    """A spectrogram's time scale. Short frames keep high orders sharp in a sweep; long ones resolve low orders."""

    length: float  # relative to the default frame
    low_order: float
    high_order: float


class SearchSettings(NamedTuple):
    """Settings of `align_spectra`. Shifts are differences of log speed."""

    max_shift: float
    step: float
    typical_change: float  # over the whole signal; steeper paths are penalised
    scales: tuple[FrameSettings, ...]
    anchor_count: int  # frames that each start a path as its template; with 0, the initial path is constant


COARSE_SEARCH = SearchSettings(1.2, 0.008, 1.3, (FrameSettings(1.0, 0.45, 14), FrameSettings(0.35, 3, 40)), 5)
FINE_SEARCH = SearchSettings(0.1, 0.0025, 0.25, (FrameSettings(1.0, 0.7, 32),), 0)


def align_spectra(signals: SpeedSignals, shaft_hz: float, search: SearchSettings) -> tuple[FloatArray, FloatArray]:
    """Return frame times (s) and the relative speed at each, for `signals` of a shaft at about `shaft_hz`."""
    frame = min(max(FRAME_REVOLUTIONS / shaft_hz, 2 * signals.duration / MAX_FRAMES), signals.duration / 4)
    margin = frame * min(scale.length for scale in search.scales) / 2
    centres = np.linspace(margin, signals.duration - margin, min(MAX_FRAMES, int(4 * signals.duration / frame)))
    spectrograms = [_compute_salience(signals, shaft_hz, centres, frame, scale, search) for scale in search.scales]
    max_shift = math.ceil(search.max_shift / search.step)
    size = fft.next_fast_len(max(spectrogram.shape[-1] for spectrogram in spectrograms) + max_shift, real=True)
    frames = np.zeros((len(spectrograms), *spectrograms[0].shape[:2], (size // 2 // WIDTH + 1) * WIDTH), np.complex64)
    for spectra, spectrogram in zip(frames, spectrograms, strict=True):
        spectra[..., : size // 2 + 1] = compute_real_fft(spectrogram, size)
    overlap = frame / 2 / (centres[1] - centres[0])
    path, correlations = _find_best_path(frames.reshape(-1, *frames.shape[2:]), size, max_shift, overlap, search)
    # Extrapolate linearly over frames that correlate poorly, such as the quiet start of a run-up.
    weights = np.clip(correlations / (compute_quantile(correlations, 0.5) + 1e-9), 0.02, 1) ** 2
    speeds = np.exp(path * search.step)
    return centres, np.maximum(smooth_whittaker(speeds, max(4.0, 3 * overlap), 1, weights), speeds.min() / 2)


def _compute_salience(
    signals: SpeedSignals, hz: float, centres: FloatArray, frame: float, scale: FrameSettings, search: SearchSettings
) -> FloatArray:
    """Return the line salience (rows, frames, log frequency) in frames at `centres` (s), for a shaft at about `hz`."""
    window_size = fft.prev_fast_len(int(scale.length * frame * signals.sample_rate), real=True)
    requested = np.rint(centres * signals.sample_rate - window_size / 2).astype(int)
    starts = np.clip(requested, 0, signals.rows.shape[1] - window_size)
    max_hz = min(scale.high_order * hz, signals.max_hz)
    salience = compute_peak_ratios(signals.compute_spectrogram(starts, window_size, max_hz))
    salience *= 0.5
    np.log(np.maximum(salience, 1, out=salience), out=salience)
    salience[..., : 2 * PADDING] = 0
    if search.anchor_count:  # a peak that is stationary in most frames is a resonance
        salience -= np.minimum(salience, np.sort(salience, axis=1)[:, len(centres) // 3, None])
    salience -= salience.mean(axis=(1, 2), keepdims=True)
    salience[:, np.abs(starts - requested) > 0.1 * window_size] = 0
    min_hz = min(scale.low_order * hz, max_hz / 2)
    frequencies_hz = np.exp(np.arange(math.log(min_hz), math.log(max_hz), search.step))
    points = frequencies_hz * PADDING * window_size / signals.sample_rate
    lower = np.minimum(points.astype(int), salience.shape[-1] - 2)
    # Low-frequency lines are wider on this axis, so weight each FFT bin equally.
    weights = np.column_stack([lower + 1 - points, points - lower]) * np.sqrt(points * search.step / PADDING)[:, None]
    rows = salience.reshape(-1, salience.shape[-1])
    spectrogram = np.empty((len(rows), len(points)), np.float32)
    interpolate_columns(rows, lower, weights.astype(np.float32), spectrogram)
    return spectrogram.reshape(*salience.shape[:-1], -1)


def _find_best_path(
    frames: np.ndarray, size: int, max_shift: int, overlap: float, search: SearchSettings
) -> tuple[IntArray, FloatArray]:
    """Return each frame's shift of up to `max_shift`, and its correlation with the other frames at that shift.

    `frames` (rows, frames, terms) holds FFTs of `size` points, so the product of two is a cross-correlation. Zeros
    pad the terms to a multiple of `WIDTH`.
    """
    _, count, terms = frames.shape
    typical_step = search.typical_change / count / search.step
    max_step = math.ceil(3.5 * typical_step)
    penalties = (0.25 * (np.arange(-max_step, max_step + 1) / typical_step) ** 2).astype(np.float32)

    def solve_paths(paths: IntArray, gains: FloatArray, gap: int) -> tuple[IntArray, FloatArray, FloatArray]:
        """Align each frame with the sum of the frames at `gap` or more, shifted by `paths` and scaled by `gains`."""
        products = np.empty((len(paths), count, 2 * terms), np.float32)
        correlate_frames(frames.view(np.float32), _build_rotations(size), paths, gains, gap, products)
        correlations = fft.irfft(products.view(np.complex64)[..., : size // 2 + 1], size)
        best_paths, on_path = np.empty_like(paths), np.empty((2, *paths.shape), np.float32)
        trace_paths(correlations, max_shift, penalties, best_paths, on_path)
        return best_paths, on_path[0].mean(axis=1), on_path[1]

    paths = np.zeros((1, count), int)
    if search.anchor_count:
        anchors = np.linspace(0, count - 1, search.anchor_count + 2)[1:-1].astype(int)
        paths = solve_paths(paths.repeat(len(anchors), axis=0), np.eye(count, dtype=np.float32)[anchors], 0)[0]
    for _ in range(3 if search.anchor_count else 2):
        paths -= (paths.max(axis=1, keepdims=True) + paths.min(axis=1, keepdims=True)) // 2
        # Overlapping frames share noise, which would correlate spuriously.
        paths, path_scores, correlations = solve_paths(paths, np.ones(paths.shape, np.float32), math.floor(overlap) + 1)
        best = np.argsort(-path_scores)[: max(1, len(paths) // 2)]
        paths, correlations = paths[best], correlations[best]
    return paths[0], correlations[0]


@lru_cache(maxsize=8)
def _build_rotations(size: int) -> FloatArray:
    return np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)
