"""Vibration levels of one recording: velocity RMS, high-frequency RMS, crest factor, kurtosis and band levels."""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.bands import get_hann_window
from bearingflow.dsp.spectra import compute_quantile, compute_welch_power
from bearingflow.monitoring.patterns import classify_pattern
from bearingflow.recordings.quality import BLOCK_SAMPLES
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.units import VELOCITY_UNIT

MM_S2_PER_UNIT = {"g": 9806.65, "m/s2": 1000.0}
DEFAULT_LOW_HZ, SLOW_LOW_HZ, HIGH_CUTOFF_HZ = 10.0, 2.0, 1000.0
ENVELOPE_CUTOFF_HZ, ENVELOPE_QUANTILE = 500.0, 0.999
MIN_NYQUIST_RATIO = 1.2  # of a high-pass cutoff
SLOW_RPM, MIN_FFT_REVOLUTIONS = 600, 6
FFT_SECONDS, SLOW_FFT_SECONDS = 2.0, 4.0
MAX_FFT_LENGTH, FFT_LENGTHS_PER_SEGMENT, MAX_SEGMENT_COUNT = 2**20, 2, 24
HANN_ENBW = 1.5  # the equivalent noise bandwidth of a Hann window, in bins
BAND_EDGES_HZ = np.array([10.0, 400.0, *(1000 * 2 ** (np.arange(15) / 2))])  # half octaves from 1 kHz
HIGH_BAND_INDEX = 2  # of the first band above HIGH_CUTOFF_HZ
SPEED_TOLERANCE = 0.1  # the relative speed difference up to which recordings are comparable


class Spectra(NamedTuple):
    """One-sided power spectra of shape (bin_count,). Each sums to its signal's mean square."""

    frequencies_hz: FloatArray
    power: FloatArray
    """In the recording's unit, squared."""
    velocity: FloatArray | None
    """In (mm/s)². None without a unit."""


@dataclass  # not frozen, which would triple the time to load a store
class Levels:
    """The vibration levels of one recording. A level that cannot be measured is None."""

    crest_factor: float | None = None
    kurtosis: float | None = None
    """3 for Gaussian noise."""
    high_rms: float | None = None
    """Above 1 kHz, in the recording's unit."""
    high_rms_g: float | None = None
    """`high_rms` in g. None unless the unit is an acceleration."""
    envelope_g: float | None = None
    """The ENVELOPE_QUANTILE of the envelope above ENVELOPE_CUTOFF_HZ, in g: the amplitude of repeated impacts."""
    velocity_rms: float | None = None
    """In mm/s, over `velocity_band_hz`: the part of the ISO 20816 band that the recording resolves."""
    velocity_band_hz: list[float] | None = None
    is_full_band: bool = False
    pattern: str | None = None
    """The shape of the velocity spectrum: a key of `patterns.LIKELY_CAUSES`."""
    peak_hz: float | None = None
    """The frequency of the velocity spectrum's largest bin."""
    quantity: str | None = None
    """`acceleration`, `velocity`, or None without a unit. Bands are comparable only within one quantity."""
    bands_db: list[float] = field(default_factory=list)
    """The level between consecutive BAND_EDGES_HZ, up to the Nyquist frequency."""
    mask_db: list[float] = field(default_factory=list)
    """Each band's maximum level within SPEED_TOLERANCE, since a speed change can move a tone into it."""


def compute_power_spectra(recording: Recording, rpm: float | None) -> Spectra:
    """Return the power spectra of `recording`. Below SLOW_RPM, `rpm` selects a finer resolution."""
    seconds = max(SLOW_FFT_SECONDS, MIN_FFT_REVOLUTIONS * 60 / rpm) if rpm and rpm < SLOW_RPM else FFT_SECONDS
    frequencies_hz, power = _compute_power_spectrum(recording, seconds)
    if recording.unit not in MM_S2_PER_UNIT:
        return Spectra(frequencies_hz, power, power if recording.unit == VELOCITY_UNIT else None)
    angular_frequencies = 2 * np.pi * np.where(frequencies_hz > 0, frequencies_hz, np.inf)
    return Spectra(frequencies_hz, power, power * (MM_S2_PER_UNIT[recording.unit] / angular_frequencies) ** 2)


def measure_levels(recording: Recording, spectra: Spectra, rpm: float | None, line_hz: float | None = None) -> Levels:
    """Return the levels of `recording`, from its `spectra`, its shaft speed `rpm` and its supply's `line_hz`."""
    frequencies_hz, power, velocity = spectra
    rms, crest_factor, kurtosis = _compute_moments(recording.samples)
    high_fraction, envelope = _measure_high_frequencies(recording)
    high_rms = None if high_fraction is None else rms * math.sqrt(high_fraction)
    g_per_unit = MM_S2_PER_UNIT.get(recording.unit or "", 0.0) / MM_S2_PER_UNIT["g"]
    scaled_power = power * np.float64(MM_S2_PER_UNIT.get(recording.unit or "", 1.0)) ** 2
    edges = BAND_EDGES_HZ[frequencies_hz[-1] >= BAND_EDGES_HZ]
    speed_ratios = [(1 + SPEED_TOLERANCE) ** step for step in (-1, -0.5, 0, 0.5, 1)]
    shifted_db = _compute_bands_db(frequencies_hz, scaled_power, np.outer(speed_ratios, edges))
    velocity_rms = band_hz = pattern = peak_hz = None
    low_hz, whole_band = compute_low_cutoff_hz(rpm), False
    if velocity is not None and len(frequencies_hz) > 1:
        # Sensor drift leaks into the first bins, and integration amplifies it.
        start_hz, stop_hz = max(low_hz, 2 * float(frequencies_hz[1])), min(HIGH_CUTOFF_HZ, float(frequencies_hz[-1]))
        if (band := (frequencies_hz >= start_hz) & (frequencies_hz <= stop_hz)).any():
            velocity_rms, band_hz = math.sqrt(velocity[band].sum()), [start_hz, stop_hz]
            whole_band = start_hz <= 1.01 * low_hz and stop_hz >= 0.99 * HIGH_CUTOFF_HZ
            pattern, peak_hz = classify_pattern(frequencies_hz[band], velocity[band], rpm, line_hz)
    return Levels(
        crest_factor=crest_factor,
        kurtosis=kurtosis,
        high_rms=high_rms,
        high_rms_g=g_per_unit * high_rms if g_per_unit and high_rms is not None else None,
        envelope_g=g_per_unit * envelope if g_per_unit and envelope is not None else None,
        velocity_rms=velocity_rms,
        velocity_band_hz=band_hz,
        is_full_band=whole_band,
        pattern=pattern,
        peak_hz=peak_hz,
        quantity=recording.unit and ("velocity" if recording.unit == VELOCITY_UNIT else "acceleration"),
        bands_db=shifted_db[2].round(2).tolist(),
        mask_db=np.max(shifted_db, axis=0).round(2).tolist(),
    )


def compute_low_cutoff_hz(rpm: float | None) -> float:
    """Return the velocity band's lower edge at `rpm`. It is lowered where that keeps the whole 1x peak."""
    if not rpm:
        return DEFAULT_LOW_HZ
    if rpm >= SLOW_RPM:
        return min(DEFAULT_LOW_HZ, 0.8 * rpm / 60)
    return SLOW_LOW_HZ if 0.8 * rpm / 60 >= SLOW_LOW_HZ else 0.5 * rpm / 60


def _compute_power_spectrum(recording: Recording, seconds: float) -> tuple[FloatArray, FloatArray]:
    """Return (frequencies in Hz, power), averaged over evenly spaced segments, whose bounded count limits the cost."""
    samples = recording.samples
    fft_length = max(1, min(len(samples), MAX_FFT_LENGTH, round(seconds * recording.sample_rate)))
    segment_length = min(len(samples), FFT_LENGTHS_PER_SEGMENT * fft_length)
    segment_count = min(MAX_SEGMENT_COUNT, math.ceil(len(samples) / segment_length))
    starts = np.linspace(0, len(samples) - segment_length, segment_count, dtype=int)
    window = get_hann_window(fft_length + 2)[1:-1]
    segments = (samples[start : start + segment_length].astype(np.float64) for start in starts)
    power = sum(compute_welch_power(segment, window, fft_length) for segment in segments)
    return fft.rfftfreq(fft_length, 1 / recording.sample_rate), np.asarray(power) / (2 * HANN_ENBW * len(starts))


def _compute_bands_db(frequencies_hz: FloatArray, power: FloatArray, edges_hz: FloatArray) -> FloatArray:
    cumulative_power = np.concatenate([[0.0], np.cumsum(power, dtype=np.float64)])
    band_powers = np.diff(cumulative_power[np.searchsorted(frequencies_hz, edges_hz)])
    return 10 * np.log10(np.maximum(band_powers, 1e-12 * cumulative_power[-1] + np.finfo(float).tiny))


def _measure_high_frequencies(recording: Recording) -> tuple[float | None, float | None]:
    """Return the fraction of the power above HIGH_CUTOFF_HZ, and the envelope level in the recording's unit.

    The cosine transform needs no window, which would overweight an impact in the middle of a segment.
    """
    samples, nyquist_hz = recording.samples, recording.sample_rate / 2
    if nyquist_hz <= MIN_NYQUIST_RATIO * ENVELOPE_CUTOFF_HZ:
        return None, None
    target_length = min(MAX_FFT_LENGTH, round(SLOW_FFT_SECONDS * recording.sample_rate))
    segment_count = math.ceil(len(samples) / target_length)
    length = fft.prev_fast_len(len(samples) // segment_count, real=True)
    high_power, total_power, envelopes = 0.0, 0.0, []
    for start in np.linspace(0, len(samples) - length, min(segment_count, MAX_SEGMENT_COUNT), dtype=int):
        segment = samples[start : start + length]
        coefficients = fft.dct(segment - segment.mean(), norm="ortho")
        power = np.square(coefficients, dtype=np.float64)
        high_power += power[math.ceil(length * HIGH_CUTOFF_HZ / nyquist_hz) :].sum()
        total_power += power.sum()
        coefficients[: math.ceil(length * ENVELOPE_CUTOFF_HZ / nyquist_hz)] = 0
        # The quadrature signal, a sine transform, is the cosine transform of the reversed terms, but for its signs.
        pair = np.zeros((2, length), coefficients.dtype)
        pair[0], pair[1, 1:] = coefficients, coefficients[:0:-1]
        analytic = np.empty(length, np.result_type(pair, np.complex64))
        analytic.real, analytic.imag = fft.idct(pair, norm="ortho", overwrite_x=True)
        envelope = np.abs(analytic)
        envelopes.append(float(compute_quantile(envelope, ENVELOPE_QUANTILE)))
    has_high_band = total_power and nyquist_hz > MIN_NYQUIST_RATIO * HIGH_CUTOFF_HZ
    return float(high_power / total_power) if has_high_band else None, statistics.median(envelopes)


def _compute_moments(samples: FloatArray) -> tuple[float, float | None, float | None]:
    """Return the RMS, crest factor and kurtosis of `samples` about their mean. A constant signal has only an RMS."""
    mean = samples.mean(dtype=np.float64)
    square_sum = quartic_sum = max_square = 0.0
    for start in range(0, len(samples), BLOCK_SAMPLES):
        squares = np.square(samples[start : start + BLOCK_SAMPLES] - mean)
        square_sum, quartic_sum = square_sum + squares.sum(), quartic_sum + squares @ squares
        max_square = max(max_square, squares.max())
    if not square_sum:
        return 0.0, None, None
    rms = math.sqrt(square_sum / len(samples))
    return rms, math.sqrt(max_square) / rms, float(len(samples) * quartic_sum / square_sum**2)
