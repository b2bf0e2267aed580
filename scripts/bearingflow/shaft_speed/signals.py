"""The signals from which speed is estimated: the low-passed vibration, and the envelopes of several bands."""

import math
from typing import NamedTuple

import numpy as np
from numba import float32, njit
from scipy import fft

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.bands import get_hann_window, smooth_spectrum
from bearingflow.dsp.envelope import compute_envelope_spectrum, iter_squared_envelopes, normalise_envelope
from bearingflow.dsp.fourier import compute_real_fft, compute_real_fft_power
from bearingflow.dsp.running_median import compute_running_median

BANDS = ((0, 1), (0, 1 / 8), (1 / 8, 1 / 4), (1 / 4, 1 / 2), (1 / 2, 3 / 4), (3 / 4, 1))  # of the Nyquist frequency
OVERSAMPLING = 1.4  # resampling by angle is flat up to 0.7 of the Nyquist frequency
WHITENING_BANDS = 64
MAX_TONE_RATIO = 4.5  # relative to the smoothed magnitude; larger tones would beat and mask the impacts
MAX_TRANSIENT_RATIO = 50.0  # relative to the envelope's mean power
PADDING = 2  # points per bin, which limits scalloping loss
LOW_POINTS = 100  # every band's envelope has bandwidth up to this point
FRAME_REVOLUTIONS = 8.0  # of the short-time spectra that track a varying speed
MAX_ORDER = 32  # of the lines that are tracked
TONE_BINS, BACKGROUND_BINS = 4, 12  # half-widths


class SpeedSignals(NamedTuple):
    """Signals at `sample_rate` (Hz) that are band-limited to `max_hz`."""

    rows: FloatArray  # (1 + bands, samples): the vibration, then the squared envelopes
    sample_rate: float
    max_hz: float

    @property
    def duration(self) -> float:
        return self.rows.shape[1] / self.sample_rate

    def compute_stft(self, starts: IntArray, window_size: int) -> np.ndarray:
        """Return the zero-padded spectra (rows, frames, points) of Hann frames at `starts`."""
        return compute_real_fft(*self._select_frames(starts, window_size, self.max_hz))

    def compute_spectrogram(self, starts: IntArray, window_size: int, max_hz: float = math.inf) -> FloatArray:
        """Return the power of `compute_stft`, up to `max_hz`."""
        return compute_real_fft_power(*self._select_frames(starts, window_size, min(max_hz, self.max_hz)))

    def _select_frames(
        self, starts: IntArray, window_size: int, max_hz: float
    ) -> tuple[FloatArray, int, int, FloatArray]:
        """Return the arguments of `compute_real_fft` for the frames at `starts`."""
        frames = np.empty((len(self.rows), len(starts), window_size), self.rows.dtype)
        for index, start in enumerate(starts.tolist()):
            frames[:, index] = self.rows[:, start : start + window_size]
        point_count = int(max_hz / self.sample_rate * PADDING * window_size) + 1
        return frames, PADDING * window_size, point_count, get_hann_window(window_size)


def extract_signals(samples: FloatArray, sample_rate: float, max_hz: float) -> SpeedSignals:
    """Return the vibration and band envelopes of `samples` (N,), up to `max_hz` or the Nyquist frequency."""
    centred = samples - np.float32(samples.mean(dtype=np.float64))
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(centred / (np.abs(centred).max() or 1), size)
    max_bin = min(math.ceil(max_hz * size / sample_rate), len(spectrum) - 1)
    spectra = np.zeros((1 + len(BANDS), max_bin + 1), np.complex64)
    spectra[0] = spectrum[: max_bin + 1]
    whitened = _whiten_spectrum(spectrum)
    bands = [whitened[int(low * len(spectrum)) : math.ceil(high * len(spectrum))] for low, high in BANDS]
    bin_counts = [min(max_bin + 1, len(band)) for band in bands]
    point_counts = [fft.next_fast_len(len(band) + min(max_bin + 1, len(band)), real=True) for band in bands]
    for indices, power in iter_squared_envelopes(bands, point_counts):
        power = np.minimum(normalise_envelope(power), MAX_TRANSIENT_RATIO, out=power)
        for index, row in zip(indices, compute_envelope_spectrum(power, max_bin + 1), strict=True):
            spectra[1 + index, : bin_counts[index]] = power.shape[1] * row[: bin_counts[index]]
    length = fft.next_fast_len(math.ceil(2 * OVERSAMPLING * max_bin) + 2, real=True)
    rows = fft.irfft(spectra, length)[:, : math.ceil(length * len(samples) / size)]
    return SpeedSignals(rows, sample_rate * length / size, max_bin * sample_rate / size)


def compute_peak_ratios(power: FloatArray, floor_bins: float = 32) -> FloatArray:
    """Return `power` (rows, frames, points) over the mean noise power in a window of `floor_bins`."""
    floor = compute_running_median(power, floor_bins / 2, PADDING)
    _divide_by_floor(np.ascontiguousarray(power, np.float32), floor)
    return floor


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"}, error_model="numpy")
def _divide_by_floor(power: FloatArray, floor: FloatArray) -> None:
    """Replace `floor`, the running median of `power` (rows, frames, points), by the ratio of `power` to its mean."""
    for row in range(len(power)):
        for frame in range(power.shape[1]):
            highest, lowest = float32(0), floor[row, frame, 0]
            for point in range(power.shape[2]):
                highest = max(highest, floor[row, frame, point])
            for point in range(min(power.shape[2], LOW_POINTS)):
                lowest = min(lowest, floor[row, frame, point])
            # Beyond a band's width its envelope holds only rounding errors, which must not count as lines.
            min_floor = float32(1e-7 * highest + 1e-30 + 0.03 * lowest * (row > 0))
            for point in range(power.shape[2]):
                median = max(floor[row, frame, point], min_floor)
                floor[row, frame, point] = power[row, frame, point] / median * float32(math.log(2.0))


def suppress_leakage(ratios: FloatArray) -> FloatArray:
    """Clip `ratios` (..., points) to 1 beside a line ten times larger, whose leakage would pass for other lines."""
    maxima = ratios.copy()
    for step in (1, 2, 4):
        maxima[..., step:] = np.maximum(maxima[..., step:], maxima[..., :-step])
        maxima[..., :-step] = np.maximum(maxima[..., step:], maxima[..., :-step])
    return np.where(10 * ratios > maxima, ratios, np.minimum(ratios, 1))


def _whiten_spectrum(spectrum: np.ndarray) -> np.ndarray:
    magnitudes = np.abs(spectrum) + np.float32(1e-20)
    band_count = min(WHITENING_BANDS, len(magnitudes))
    baseline = np.exp(smooth_spectrum(np.log(magnitudes), band_count)) if band_count > 1 else magnitudes
    return spectrum / np.maximum(baseline, magnitudes / MAX_TONE_RATIO)


def remove_stationary_tones(signals: SpeedSignals) -> SpeedSignals:
    """Remove from `signals` the tones that stay in one bin: at a varying speed, the mains' or another machine's."""
    length = signals.rows.shape[1]
    spectra = fft.rfft(signals.rows)
    max_bin = min(int(signals.max_hz * signals.duration), spectra.shape[1] - 2)
    if max_bin < 4 * BACKGROUND_BINS:
        return signals
    # A Hann window, applied in the frequency domain.
    windowed = np.abs(spectra[:, 1 : max_bin + 1] - (spectra[:, :max_bin] + spectra[:, 2 : max_bin + 2]) / 2) ** 2
    padded = np.pad(windowed, ((0, 0), (BACKGROUND_BINS + 1, BACKGROUND_BINS)), mode="reflect")
    sums = np.cumsum(padded, axis=1, dtype=np.float64)
    peak_power, total_power = (
        sums[:, BACKGROUND_BINS + half_width + 1 :][:, :max_bin] - sums[:, BACKGROUND_BINS - half_width :][:, :max_bin]
        for half_width in (2, BACKGROUND_BINS)
    )
    rows, bins = np.nonzero((peak_power > 2 * (total_power - peak_power)) & (windowed > peak_power / 3))
    spectra[rows[:, None], 1 + np.clip(bins[:, None] + np.arange(-TONE_BINS, TONE_BINS + 1), 0, max_bin - 1)] = 0
    return signals._replace(rows=fft.irfft(spectra, length))
