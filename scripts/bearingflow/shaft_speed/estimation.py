"""Estimation of a constant shaft speed from its harmonics in the vibration and in its envelopes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from bearingflow.arrays import BoolArray, FloatArray, IntArray
from bearingflow.shaft_speed.signals import MAX_ORDER, PADDING, SpeedSignals, compute_peak_ratios, suppress_leakage

SPEED_TOLERANCE = 0.07  # a small induction motor's speed varies this much between no load and full load
HARMONICS = np.arange(1, 11)
MAX_REVOLUTIONS = 150  # per spectrum; beyond this, drift smears the harmonics
MIN_BINS = 8
NOISE_RATIO = 4.0  # peak-to-floor ratio that noise exceeds at 2% of the points
MIN_SCORE = 2.5  # equals one line at the shaft speed that is 50 times the floor
MAX_BIAS, CLEAR_TONE_SCORE = 0.03, 1.5  # relative bias from sidebands, and the score of a tone that corrects it
MAINS_HZ = (50.0, 60.0)
MAINS_TOLERANCE = 0.001  # grids hold their frequency to about this
# Each row excludes the multiples of one harmonic. From the third on, those could all be lines of one fault.
_NON_MULTIPLE_MASKS = (HARMONICS % HARMONICS[1:, None] != 0).astype(float)
_HARMONIC_DIVISORS = np.sqrt(HARMONICS)[:, None]


class Speed(NamedTuple):
    """A shaft speed with its harmonic score."""

    hz: float
    is_measured: bool  # False for a stated speed that the spectrum does not show
    score: float = 0.0


@dataclass(frozen=True)
class LineSpectrum:
    """A score for each frequency being a shaft harmonic, on a grid of `step_hz`."""

    bin_scores: FloatArray  # (points,): 0 for noise; logarithmic, so several weak harmonics outweigh one strong line
    non_mains_scores: FloatArray  # `bin_scores` without the mains harmonics
    tones: tuple[FloatArray, FloatArray, BoolArray]  # peaks of the raw vibration: Hz, score, and whether mains
    step_hz: float

    @classmethod
    def from_signals(cls, signals: SpeedSignals, shaft_hz: float, *, in_time_domain: bool = True) -> Self:
        """Score `signals` of a shaft at about `shaft_hz`. Mains lines are identifiable only if `in_time_domain`."""
        max_size = min(signals.rows.shape[1], int(MAX_REVOLUTIONS * signals.sample_rate / shaft_hz))
        window_size = fft.prev_fast_len(max_size, real=True)
        bin_hz = signals.sample_rate / window_size
        if signals.max_hz < MIN_BINS * bin_hz:
            return cls(np.zeros(1), np.zeros(1), (np.empty(0), np.empty(0), np.empty(0, bool)), bin_hz / PADDING)
        slack = signals.rows.shape[1] - window_size
        starts = np.linspace(0, slack, 1 + round(2 * slack / window_size)).astype(int)
        ratios = compute_peak_ratios(signals.compute_spectrogram(starts, window_size), 2 * shaft_hz / bin_hz)
        ratios = suppress_leakage(ratios.mean(axis=1))
        envelope_ratios = ratios[1:].max(axis=0) - math.log(len(ratios) - 1)
        levels = np.log(np.maximum(np.stack([ratios[0], envelope_ratios]), 0.5) / NOISE_RATIO)
        levels[:, : 3 * PADDING] = 0  # the window's main lobe at 0 Hz
        scores = np.maximum(levels, 0)
        step_hz, non_mains = bin_hz / PADDING, scores.copy()
        peaks = []
        # Hum has all harmonics. Magnetic forces follow the squared current, so envelopes have only the even ones.
        for row, row_levels, multiple in zip(non_mains, levels, (1, 2), strict=True):
            indices, frequencies_hz = _find_peaks(row_levels, step_hz)
            is_mains = _is_mains_harmonic(frequencies_hz / multiple, step_hz / multiple) & in_time_domain
            peaks.append((frequencies_hz, row[indices], is_mains))
            for index in indices[is_mains]:
                row[max(0, index - 2 * PADDING) : index + 2 * PADDING + 1] = 0
        return cls(scores.sum(axis=0), non_mains.sum(axis=0), peaks[0], step_hz)

    def interpolate_scores(self, frequencies_hz: FloatArray, *, mains: bool = False) -> FloatArray:
        """Return the bin scores at `frequencies_hz`, including mains harmonics only if `mains`."""
        return np.interp(frequencies_hz / self.step_hz, self._score_table[0], self._score_table[1 + mains], right=0)

    @cached_property
    def _score_table(self) -> FloatArray:
        """(3, points): the indices, `non_mains_scores` and `bin_scores`, in the type that `np.interp` needs."""
        return np.array([np.arange(len(self.bin_scores)), self.non_mains_scores, self.bin_scores], np.float64)

    def score_speeds(self, speeds_hz: FloatArray, *, strict: bool = False, mains: bool = False) -> FloatArray:
        """Return the harmonic score of each of `speeds_hz`, less the harmonics that any single fault could explain.

        With `strict`, also exclude those of a shaft at twice the speed. With `mains`, count mains harmonics.
        """
        scores = self.interpolate_scores(HARMONICS[:, None] * speeds_hz, mains=mains) / _HARMONIC_DIVISORS
        totals = (_NON_MULTIPLE_MASKS[0 if strict else 1 :] @ scores).min(axis=0)
        # High harmonics alone match too easily by chance.
        return np.minimum(totals, 3 * scores[:3].sum(axis=0))

    def measure_sharpness(self, shaft_hz: float) -> float:
        """Sum the largest score near each half order of `shaft_hz` up to `MAX_ORDER`. Smearing lowers the sum."""
        edges = (np.arange(0.25, MAX_ORDER, 0.5) * shaft_hz / self.step_hz).astype(int)
        scores = np.append(
            self.bin_scores, np.zeros(max(0, edges[-1] + 1 - len(self.bin_scores)), self.bin_scores.dtype)
        )
        return float(np.maximum(np.maximum.reduceat(scores, edges)[:-1] - 1, 0).sum())

    def build_speed_grid(self, low_hz: float, high_hz: float) -> FloatArray:
        """Return speeds from `low_hz` to `high_hz`, spaced so that the highest harmonic moves by one point."""
        return np.linspace(low_hz, high_hz, math.ceil((high_hz - low_hz) * len(HARMONICS) / self.step_hz) + 1)

    def find_speeds(self, low_hz: float, high_hz: float, count: int = 4) -> list[Speed]:
        """Return up to `count` distinct speeds between `low_hz` and `high_hz`, by descending strict score."""
        speeds = self.build_speed_grid(low_hz, high_hz)
        ranking = self.score_speeds(speeds, strict=True)
        results: list[Speed] = []
        while len(results) < count and (score := float(ranking.max())) >= MIN_SCORE:
            results.append(self._refine_peak(speeds, ranking)._replace(score=score))
            ranking[np.abs(speeds - results[-1].hz) < 0.03 * results[-1].hz + 2 * self.step_hz] = 0
        return results

    def refine_speed(self, stated_hz: float, tolerance: float = SPEED_TOLERANCE) -> Speed:
        """Return the best speed within the relative `tolerance` of `stated_hz`, or else `stated_hz` as unmeasured."""
        speeds = self.build_speed_grid(stated_hz * (1 - tolerance), stated_hz * (1 + tolerance))
        prior = np.exp(-(((speeds / stated_hz - 1) / tolerance) ** 2))
        best = self._refine_peak(speeds, self.score_speeds(speeds) * prior)
        return best if best.is_measured else Speed(stated_hz, False, best.score)

    def _refine_peak(self, speeds: FloatArray, ranking: FloatArray) -> Speed:
        """Refine the best of `speeds`, preferring the 1x tone, which sidebands near an integer order do not bias."""
        coarse = float(speeds[ranking.argmax()])
        score = float(self.score_speeds(np.array([coarse]))[0])
        centre, half_width = coarse, self.step_hz / 2
        frequencies_hz, scores, is_mains = self.tones
        distances = np.abs(frequencies_hz - coarse)
        if len(nearby := np.flatnonzero((distances < MAX_BIAS * coarse + self.step_hz) & (scores > CLEAR_TONE_SCORE))):
            tone = min(nearby, key=lambda index: (is_mains[index], distances[index]))
            overtones_hz = np.array([[frequencies_hz[tone]], [coarse]]) * HARMONICS[1:]
            tone_score, coarse_score = self.interpolate_scores(overtones_hz, mains=True).sum(axis=1)
            if tone_score >= coarse_score / (2 if is_mains[tone] else 6):
                centre, half_width = frequencies_hz[tone], self.step_hz * max(0.08, math.exp(-scores[tone] / 2) / 2)
        grid = centre + half_width * np.array([0, -0.25, 0.25, -0.5, 0.5, -0.75, 0.75, -1, 1])
        fine = grid[self.interpolate_scores(grid[:, None] * HARMONICS, mains=True).sum(axis=1).argmax()]
        return Speed(float(fine), score >= MIN_SCORE, score)


def _find_peaks(levels: FloatArray, step_hz: float) -> tuple[IntArray, FloatArray]:
    """Return the indices of the positive peaks of `levels`, and their frequencies by parabolic interpolation."""
    indices = np.flatnonzero((levels[1:-1] > np.maximum(levels[:-2], 0)) & (levels[1:-1] >= levels[2:])) + 1
    before, peak, after = levels[indices - 1], levels[indices], levels[indices + 1]
    return indices, step_hz * (indices + (after - before) / (2 * (peak - before) + 2 * (peak - after)))


def _is_mains_harmonic(frequencies_hz: FloatArray, step_hz: float) -> BoolArray:
    """Return which of `frequencies_hz` are mains harmonics, which would be mistaken for those of a 49.5 Hz shaft."""
    distances = [np.abs(frequencies_hz - hz * np.maximum(np.rint(frequencies_hz / hz), 1)) for hz in MAINS_HZ]
    return np.min(distances, axis=0) <= step_hz / 4 + MAINS_TOLERANCE * frequencies_hz
