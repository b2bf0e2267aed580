"""Tacholess speed tracking. A profile gives relative speed only; its `spectrum` gives the absolute value."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.dsp.angle import ShaftAngle, extrapolate_linear, resample_by_angle
from bearingflow.dsp.spectra import compute_quantile
from bearingflow.shaft_speed.alignment import COARSE_SEARCH, FINE_SEARCH, align_spectra
from bearingflow.shaft_speed.estimation import LineSpectrum
from bearingflow.shaft_speed.phases import track_phases
from bearingflow.shaft_speed.signals import MAX_ORDER, SpeedSignals, extract_signals, remove_stationary_tones

SAMPLES_PER_REV = 90
HEADROOM = 1.6  # maximum over mean speed in a 4:1 run-up
MIN_REVOLUTIONS = 12
STEADY_SCORE = 15.0  # a speed with this harmonic score cannot have varied much
STATIONARY_FRACTION = 0.6  # of the sharpness; if stationary tones hold this much, there is no drift to track
MIN_GAIN, MIN_RELATIVE_GAIN = 4.0, 0.1  # in sharpness; noise gains nothing, and one clear line about 3
MIN_VARIATION = 0.004  # a smaller speed change is indistinguishable from slip
LARGE_VARIATION = 0.04
MIN_COVERAGE = 0.8  # fraction of the time with phase lock


class SpeedProfile(NamedTuple):
    """The shaft angle over a segment, and the line spectrum along it."""

    angle: ShaftAngle
    spectrum: LineSpectrum  # of the signal resampled by `angle`, at its mean speed
    coverage: float = 1.0  # fraction of the time in which the tracked lines were above the noise


def build_profile(samples: FloatArray, sample_rate: float, angle: ShaftAngle) -> SpeedProfile:
    """Return the profile of `samples` (N,), taken at `sample_rate` (Hz), for a known `angle`."""
    signals = extract_signals(samples, sample_rate, MAX_ORDER * angle.get_speed_range(len(samples) / sample_rate)[1])
    return SpeedProfile(angle, _score_lines(signals, angle))


def track_speed(samples: FloatArray, sample_rate: float, initial_hz: float) -> SpeedProfile:
    """Return the profile, possibly constant, that gives `samples` (N,) the sharpest lines. Its mean is `initial_hz`."""
    signals = extract_signals(samples, sample_rate, MAX_ORDER * HEADROOM * initial_hz)
    angle = ShaftAngle.from_speed(initial_hz)
    steady = SpeedProfile(angle, _score_lines(signals, angle))
    if signals.duration * initial_hz < MIN_REVOLUTIONS or signals.max_hz < 4 * initial_hz:
        return steady
    filtered, speed = remove_stationary_tones(signals), steady.spectrum.refine_speed(initial_hz)
    sharpness = steady.spectrum.measure_sharpness(initial_hz)

    @cache
    def measure_filtered_sharpness() -> float:
        return _score_lines(filtered, steady.angle).measure_sharpness(initial_hz)

    if speed.is_measured and measure_filtered_sharpness() < (1 - STATIONARY_FRACTION) * sharpness:
        return steady
    if speed.score < STEADY_SCORE:
        angle = _correct_angle(angle, signals.duration, *align_spectra(filtered, initial_hz, COARSE_SEARCH))
    times, speeds = align_spectra(_resample_signals(filtered, angle), initial_hz, FINE_SEARCH)
    angle = _correct_angle(angle, signals.duration, times, speeds)
    coverage = 0.0
    for _ in range(2):
        if not (track := track_phases(_resample_signals(filtered, angle), initial_hz)):
            return steady
        periods = 1 / angle.get_speed(angle.to_time(track.times * initial_hz))
        coverage = float(np.average(track.is_locked, weights=periods))
        angle = _correct_angle(angle, signals.duration, track.times, track.speeds)
    speeds = angle.get_speed(np.linspace(0, signals.duration, 100))
    variation = compute_quantile(speeds, 0.95) / compute_quantile(speeds, 0.05) - 1
    if variation < MIN_VARIATION or (variation < LARGE_VARIATION and coverage < MIN_COVERAGE):
        return steady
    spectrum = _score_lines(signals, angle)
    # Strong low-order lines survive smearing, so a large variation only has to preserve the sharpness.
    is_large = variation > LARGE_VARIATION
    is_preserved = is_large and spectrum.measure_sharpness(initial_hz) > max(sharpness, 2 * MIN_GAIN)
    if is_preserved or _is_sharper(spectrum, sharpness, initial_hz):
        return SpeedProfile(angle, spectrum, coverage)
    # A correct profile can smear strong stationary tones by more than it sharpens a quiet machine's lines.
    if is_large and _is_sharper(spectrum := _score_lines(filtered, angle), measure_filtered_sharpness(), initial_hz):
        return SpeedProfile(angle, spectrum, coverage)
    return steady


def _resample_signals(signals: SpeedSignals, angle: ShaftAngle) -> SpeedSignals:
    """Resample `signals` by `angle` to a constant speed, which is the mean speed."""
    hz = angle.get_mean_speed(signals.duration)
    if angle.is_steady:
        return signals._replace(max_hz=min(signals.max_hz, MAX_ORDER * hz))
    rows = resample_by_angle(signals.rows, signals.sample_rate, angle, SAMPLES_PER_REV)
    return SpeedSignals(rows, SAMPLES_PER_REV * hz, min(signals.max_hz, MAX_ORDER * hz))


def _score_lines(signals: SpeedSignals, angle: ShaftAngle) -> LineSpectrum:
    low, high = angle.get_speed_range(signals.duration)
    mean_hz = angle.get_mean_speed(signals.duration)
    return LineSpectrum.from_signals(_resample_signals(signals, angle), mean_hz, in_time_domain=high < 1.01 * low)


def _is_sharper(spectrum: LineSpectrum, sharpness: float, shaft_hz: float) -> bool:
    return spectrum.measure_sharpness(shaft_hz) > (1 + MIN_RELATIVE_GAIN) * sharpness + MIN_GAIN


def _correct_angle(angle: ShaftAngle, duration: float, knots: FloatArray, speeds: FloatArray) -> ShaftAngle:
    """Multiply the speed of `angle` by the relative `speeds` at `knots` (s of resampled time), keeping its mean."""
    total = angle.count_revolutions(duration)
    revolutions = np.linspace(0, total, max(64, 2 * int(total)))
    centres, knots = (revolutions[1:] + revolutions[:-1]) / 2, knots * total / duration
    ratios = extrapolate_linear(centres, knots, speeds)
    corrected = np.concatenate([[0], np.cumsum(np.maximum(ratios, speeds.min() / 2))])
    return ShaftAngle(angle.to_time(revolutions), corrected * total / corrected[-1])
