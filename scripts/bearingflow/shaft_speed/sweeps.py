"""Synchronous tones at a varying speed. They sweep through the spectrum, so whitening cannot remove them."""

import math

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.angle import ShaftAngle, resample_at_positions, resample_by_angle
from bearingflow.dsp.bands import build_taper, compute_power
from bearingflow.shaft_speed.estimation import MAINS_HZ
from bearingflow.shaft_speed.signals import PADDING, compute_peak_ratios, extract_signals

MIN_VARIATION = 0.002
OVERSAMPLING = 1.3
TAPER_FRACTION = 0.05  # of each end
FLOOR_ORDERS = 4.0  # width of the median that estimates the floor
TONE_RATIO = 8.0  # peak-to-floor ratio of a five-bin mean; the harmonics of impacts are lower and broader
INTERFERENCE_RATIO, INTERFERENCE_HARMONICS = 30.0, 3


def remove_swept_tones(samples: FloatArray, sample_rate: float, angle: ShaftAngle) -> FloatArray:
    """Subtract from `samples` (N,) the gear and shaft tones that follow `angle`, whose beats would mask a fault.

    After angular resampling these are narrow lines, while the resonances that impacts excite are smeared and remain.
    """
    duration = len(samples) / sample_rate
    low, high = angle.get_speed_range(duration)
    if high < (1 + MIN_VARIATION) * low:
        return samples
    samples = samples - np.float32(samples.mean(dtype=np.float64))
    scale, samples_per_rev = np.abs(samples).max(), OVERSAMPLING * sample_rate / angle.get_mean_speed(duration)
    resampled = resample_by_angle(samples / scale, sample_rate, angle, samples_per_rev)
    size = fft.next_fast_len(len(resampled), real=True)
    spectrum = fft.rfft(resampled, size)
    power = np.convolve(compute_power(spectrum), np.full(5, 0.2, np.float32), "same") + np.float32(1e-20)
    # Untapered, a loud tone's leakage would raise the floor, stay in the signal and ring at both its ends.
    tapered_power = compute_power(fft.rfft(resampled * build_taper(len(resampled), TAPER_FRACTION), size))
    tapered_power = np.convolve(tapered_power, np.full(5, 0.2, np.float32), "same")
    width = min(len(power), math.ceil(FLOOR_ORDERS * size / samples_per_rev))
    medians = np.median(tapered_power[: len(power) // width * width].reshape(-1, width), axis=1)
    floor = np.interp(np.arange(len(power)), width * (np.arange(len(medians)) + 0.5), medians)
    spectrum *= np.where(power > TONE_RATIO * floor, 1 - np.sqrt(floor / power), 0).astype(np.float32)
    revolutions = angle.to_revolutions(np.arange(len(samples)) / sample_rate) - angle.to_revolutions(0.0)
    return samples - scale * resample_at_positions(fft.irfft(spectrum, size), revolutions * samples_per_rev)


def crosses_interference(samples: FloatArray, sample_rate: float, low_hz: float, high_hz: float) -> bool:
    """Return whether the envelopes of `samples` hold mains interference with a harmonic in `low_hz` to `high_hz`."""
    signals = extract_signals(samples, sample_rate, 3 * max(MAINS_HZ))
    power = signals.compute_spectrogram(np.array([0]), signals.rows.shape[1])
    ratios = compute_peak_ratios(power, 64)[1:, 0]
    frequencies_hz = np.arange(ratios.shape[1]) / (PADDING * signals.duration)
    return any(
        ratios[:, np.abs(frequencies_hz - 2 * mains) < 0.2 + 1 / signals.duration].max(initial=0) > INTERFERENCE_RATIO
        and any(low_hz <= 2 * mains * harmonic <= high_hz for harmonic in range(1, INTERFERENCE_HARMONICS + 1))
        for mains in MAINS_HZ
    )
