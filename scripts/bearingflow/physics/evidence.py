"""Envelope order spectra of a signal in many frequency bands. They do not depend on the bearing's geometry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from scipy import fft, special

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.angle import ShaftAngle, resample_by_angle
from bearingflow.dsp.bands import (
    POWER_EPSILON,
    build_sine_window,
    build_taper,
    compute_power,
    prewhiten_spectrum,
    smooth_spectrum,
)
from bearingflow.dsp.envelope import (
    compute_band_envelope_spectrum,
    compute_envelope_spectrum,
    compute_squared_envelope,
    normalise_envelope,
)
from bearingflow.dsp.harmonic_series import HARMONICS
from bearingflow.dsp.lanes import WIDTH
from bearingflow.dsp.running_median import compute_running_median
from bearingflow.dsp.spectra import compute_quantile, compute_welch_power
from bearingflow.physics._line_kernels import compute_excess

METHODS = ("prewhitened band", "levelled band", "spectral coherence")
DEFAULT_MAX_ORDER = 40.0
SEGMENT_REVOLUTIONS = 120  # resolves a line 1% from a shaft harmonic; in longer segments slip only smears it
FLOOR_ORDERS = 1.5  # half-width of the running median that estimates the noise floor
WHITENING_BANDS = 256
TAPER_FRACTION = 0.02  # of each end; whitening would amplify the discontinuity between the ends into an impulse
CLIP_QUANTILE = 0.75
MAX_BANDS_PER_WIDTH = 15  # bands of 1/8 cover the whole spectrum, and narrower bands only its lower part
MIN_BAND_ORDERS = 14
USABLE_WIDTH = 0.85  # of a band's width; its envelope has almost no power at higher frequencies
NOISE_RATIO = 0.5  # typical maximum `peak_ratio` of three points of noise
SPEED_JITTER = 0.001
PEAK_COUNT = 96
BATCH_BINS = 2**17
MIN_IMPACTS = 10  # per Welch segment; with fewer, the harmonics are not resolved
CLEAR_RATIO = 2.0  # of `OrderSpectra.peak_ratio`: 6 standard deviations above the floor
AMPLITUDE_BAND_START = 0.1  # of the Nyquist frequency: above the strong shaft harmonics


class Band(NamedTuple):
    """A demodulation band, and the entry of `METHODS` that was applied to it."""

    method: str
    low_hz: float
    high_hz: float


@dataclass(frozen=True)
class OrderSpectra:
    """One envelope order spectrum per band (row). Points are `step` shaft orders apart, from order 0."""

    bands: list[Band]
    power: FloatArray  # (rows, points): squared modulation depth of the band's squared envelope
    floor: FloatArray  # (rows, points): expected `power` of noise
    peak_ratio: FloatArray  # (rows, points): log(1 + standard deviations of `power` above `floor`)
    kurtosis: FloatArray  # (rows,): of the envelope; 2 for noise, higher for impacts
    amplitude: FloatArray  # (points,): envelope amplitude spectrum of one fixed band, in the signal's unit
    step: float
    resolution: float  # in orders: 1 / revolutions per Welch segment
    average_count: float
    shaft_hz: float  # mean speed
    band_rms: float  # of the band of `amplitude`, in the signal's unit

    @cached_property
    def orders(self) -> FloatArray:
        return np.arange(self.power.shape[1]) * self.step

    @cached_property
    def rows_by_method(self) -> list[IntArray]:
        methods = np.array([band.method for band in self.bands])
        return [np.flatnonzero(methods == method) for method in METHODS]

    @cached_property
    def synchronous_ratios(self) -> tuple[IntArray, FloatArray]:
        """The shaft harmonic at each point, or 0, and (harmonics, rows): the part of `ratio_columns` that it explains.

        That is the mean of the adjacent harmonics, less the noise. It is zero for harmonic 0.
        """
        harmonics = np.arange(1, int(self.orders[-1]) + 1)
        expected = np.zeros((1 + len(harmonics), self.ratio_columns.shape[1]), np.float32)
        if len(harmonics) < 3:
            return np.zeros(len(self.orders), np.intp), expected
        peaks = self.ratio_columns[self.to_index(harmonics + self.step * np.array([[-1], [0], [1]]))].max(axis=0)
        padded = np.concatenate([peaks[1:2], peaks, peaks[-2:-1]])
        np.maximum((padded[:-2] + padded[2:]) / 2 - NOISE_RATIO, 0, out=expected[1:])
        nearest = np.rint(self.orders).clip(1, len(harmonics))
        is_harmonic = np.abs(self.orders - nearest) <= 1.2 * self.resolution + SPEED_JITTER * nearest
        return nearest.astype(np.intp) * is_harmonic, expected

    @cached_property
    def ratio_columns(self) -> FloatArray:
        """(points, rows): `peak_ratio` transposed, with zero columns up to a multiple of the SIMD width."""
        columns = np.zeros((self.peak_ratio.shape[1], -(-len(self.bands) // WIDTH) * WIDTH), np.float32)
        columns[:, : len(self.bands)] = self.peak_ratio.T
        return columns

    @cached_property
    def band_widths_hz(self) -> FloatArray:
        return np.array([band.high_hz - band.low_hz for band in self.bands])

    @cached_property
    def band_table(self) -> FloatArray:
        """(rows, 4): the same band's row under the other whitening, width (Hz), kurtosis, maximum depth above 1.5x."""
        prewhitened, whitened, coherence = self.rows_by_method
        max_depths = np.sqrt(self.power[:, self.to_index(1.5) :].max(axis=1))
        counterpart_rows = np.concatenate([whitened, prewhitened, coherence])
        return np.column_stack([counterpart_rows, self.band_widths_hz, self.kurtosis, max_depths])

    @cached_property
    def _peaks_by_row(self) -> dict[int, IntArray]:
        return {}

    def find_largest_peaks(self, rows: IntArray) -> IntArray:
        """Return (rows, peaks): the unsorted indices of the largest local maxima of `peak_ratio` in `rows`."""
        cache, requested = self._peaks_by_row, rows.tolist()
        if missing := list(set(requested) - cache.keys()):
            ratios = self.peak_ratio[missing]
            inner, count = ratios[:, 1:-1], min(PEAK_COUNT, ratios.shape[1] - 2)
            for row, values, is_peak in zip(
                missing, inner, (inner > ratios[:, :-2]) & (inner >= ratios[:, 2:]), strict=True
            ):
                # Partitioning is slow if most values are equal, so other points are included only if they are needed.
                if len(indices := is_peak.nonzero()[0]) >= count:
                    cache[row] = 1 + indices[values[indices].argpartition(-count)[-count:]]
                else:
                    cache[row] = 1 + (values * is_peak).argpartition(-count)[-count:]
        return np.array([cache[row] for row in requested])

    def to_index(self, orders: FloatArray | float) -> IntArray:
        """Return the index of the point nearest to each of `orders`, clipped to the last point."""
        return np.minimum((np.abs(orders) / self.step + 0.5).astype(np.intp), self.power.shape[1] - 1)

    def rescale_speed(self, ratio: float) -> Self:
        """Return the same spectra with the order axis of a shaft that rotates `ratio` times as fast."""
        copy = replace(self, step=self.step / ratio, resolution=self.resolution / ratio, shaft_hz=self.shaft_hz * ratio)
        for name in "_peaks_by_row", "ratio_columns", "rows_by_method", "band_widths_hz":
            vars(copy)[name] = getattr(self, name)  # independent of the speed
        return copy


def get_max_order(fault_order: float) -> float:
    """Return the order up to which a spectrum must extend to hold all lines of a fault at `fault_order`."""
    return max(DEFAULT_MAX_ORDER, (HARMONICS + 0.5) * fault_order)


def compute_order_spectra(
    samples: FloatArray, sample_rate: float, angle: ShaftAngle, max_order: float = DEFAULT_MAX_ORDER
) -> OrderSpectra:
    """Return the envelope order spectra of `samples` (N,), taken at `sample_rate` (Hz), up to `max_order`.

    Bands are filtered in the time domain, where resonances are fixed, and their envelopes are resampled by `angle`,
    where impacts are periodic. `samples` must not be constant, and must span several revolutions.
    """
    return list_order_spectra(samples[np.newaxis], sample_rate, angle, max_order)[0]


def list_order_spectra(
    signals: FloatArray, sample_rate: float, angle: ShaftAngle, max_order: float
) -> list[OrderSpectra]:
    """Return `compute_order_spectra` of each of `signals` (count, N). Short signals are faster together than alone."""
    sample_count = signals.shape[1]
    duration, bin_count = sample_count / sample_rate, sample_count // 2 + 1
    revolutions, max_hz = angle.count_revolutions(duration), angle.get_speed_range(duration)[1]
    centred = signals - signals.mean(axis=1, dtype=np.float64, keepdims=True)
    scales = centred.std(axis=1, keepdims=True)
    spectra = fft.rfft((centred / scales).astype(np.float32) * build_taper(sample_count, TAPER_FRACTION))
    max_order = min(max_order, USABLE_WIDTH * bin_count / revolutions)
    max_bin = min(math.ceil(max_order * max_hz * duration), bin_count)
    # Angular resampling needs a guard band above the highest frequency.
    length = fft.next_fast_len(math.ceil((2.05 if angle.is_steady else 2.9) * max_bin) + 2, real=True)

    spans = list(_iter_band_slices(bin_count, MIN_BAND_ORDERS * max_hz * duration))
    magnitude = smooth_spectrum(
        np.sqrt(compute_power(spectra) + POWER_EPSILON), max(2, min(WHITENING_BANDS, bin_count // 32))
    )
    # Prewhitening removes gear and motor tones. Smooth whitening keeps tones, which low-slip impacts also are.
    whitened = np.stack([prewhiten_spectrum(spectra), spectra * (1 / magnitude)], axis=1)
    # The rows are the prewhitened bands, the whitened ones, and the fixed band.
    modulations = np.zeros((len(signals), 2 * len(spans) + 1, length // 2 + 1), np.complex64)
    kurtosis = np.empty((len(signals), 2 * len(spans) + 1), np.float32)
    for batch in _batch_bands(spans, len(signals)):
        rows = np.add.outer([0, len(spans)], batch)
        band_bins = np.stack([whitened[..., spans[index]] for index in batch], axis=2)
        modulations[:, rows, : max_bin + 1], kurtosis[:, rows] = _demodulate_bands(band_bins, max_bin, revolutions)
    fixed_band = spectra[:, int(AMPLITUDE_BAND_START * bin_count) :] / sample_count
    point_count = fft.next_fast_len(bin_count + max_bin + 1, real=True)
    modulations[:, -1, : max_bin + 1] = compute_band_envelope_spectrum(fixed_band, point_count, max_bin + 1)
    envelopes = fft.irfft(modulations, length, norm="forward")
    samples_per_rev = length / revolutions
    if not angle.is_steady:
        samples_per_rev = 2.9 * max_order
        envelopes = resample_by_angle(envelopes, length / duration, angle, samples_per_rev)

    segment_count = max(1, math.ceil(2 * revolutions / SEGMENT_REVOLUTIONS - 1))
    window_size = 2 * (envelopes.shape[-1] // (segment_count + 1))
    fft_length = fft.next_fast_len(2 * window_size, real=True)
    step = samples_per_rev / fft_length
    power = compute_welch_power(envelopes, build_sine_window(window_size), fft_length, int(max_order / step) + 1)
    amplitude = scales * np.sqrt(power[:, -1], dtype=np.float64)
    power = np.ascontiguousarray(power)
    power += np.float32(1e-12)

    # The mean over narrow prewhitened bands is the spectral coherence, summed over all carrier frequencies.
    # It replaces the fixed band in the last row.
    widths = np.array([span.stop - span.start for span in spans])
    finest = np.flatnonzero(widths == widths[widths >= bin_count // 8].min())
    power[:, -1], kurtosis[:, -1] = power[:, finest].mean(axis=1), kurtosis[:, finest].mean(axis=1)
    bands = [Band(method, span.start / duration, span.stop / duration) for method in METHODS[:2] for span in spans]
    bands.append(Band(METHODS[2], 0.0, sample_rate / 2))
    averages = np.full(len(bands), 1 + 0.85 * (segment_count - 1))  # overlapping segments are not independent
    averages[-1] *= max(1, 0.7 * len(finest))

    resolution = samples_per_rev / window_size
    floor = compute_running_median(power, FLOOR_ORDERS / resolution, padding=2)
    gains = np.array([averages / special.gammaincinv(averages, 0.5), np.sqrt(averages)], np.float32)
    usable_counts = (USABLE_WIDTH * np.r_[widths, widths, widths[finest[0]]] / revolutions / step).astype(np.intp) + 1
    ratio = np.empty_like(power)
    # `to_index` maps orders beyond the spectrum to the last point.
    compute_excess(power, floor, gains, np.minimum(usable_counts, power.shape[-1] - 1), ratio)
    np.log1p(ratio, out=ratio)
    band_rms = scales[:, 0] * np.sqrt(2 * compute_power(fixed_band).sum(axis=1), dtype=np.float64)
    common = step, resolution, float(averages[0]), revolutions / duration
    return [
        OrderSpectra(bands, power[row], floor[row], ratio[row], kurtosis[row], amplitude[row], *common, rms)
        for row, rms in enumerate(band_rms.tolist())
    ]


def _iter_band_slices(bin_count: int, min_width: float) -> Iterator[slice]:
    """Yield bands of successively halved width. They overlap by half, so some band contains each resonance."""
    for level in range(7):
        width = bin_count >> level
        if level and width < min_width:
            return
        for index in range(min(2 ** (level + 1) - 1, MAX_BANDS_PER_WIDTH if level <= 3 else MAX_BANDS_PER_WIDTH // 2)):
            yield slice(index * width // 2, index * width // 2 + width)


def _batch_bands(spans: list[slice], signal_count: int) -> Iterator[list[int]]:
    """Yield the indices of `spans` of equal width, in batches that bound the memory for `signal_count` signals."""
    for width, group in groupby(range(len(spans)), lambda index: spans[index].stop - spans[index].start):
        members, count = list(group), max(1, BATCH_BINS // (width * signal_count))
        yield from (members[first : first + count] for first in range(0, len(members), count))


def _demodulate_bands(bands: np.ndarray, max_bin: int, revolutions: float) -> tuple[np.ndarray, FloatArray]:
    """Return the spectrum of each band's normalised squared envelope, and that envelope's kurtosis."""
    power = compute_squared_envelope(bands, fft.next_fast_len(max(bands.shape[-1], max_bin) + max_bin + 1, real=True))
    # A defect causes impacts in most revolutions. Clip larger, isolated transients, which would mask them.
    block_count = max(1, round(revolutions / 2))
    starts = (np.arange(block_count) * (power.shape[-1] / block_count)).astype(np.intp)
    limits = compute_quantile(np.maximum.reduceat(power, starts, axis=-1), CLIP_QUANTILE)
    power = normalise_envelope(np.minimum(power, limits[..., None], out=power))
    return compute_envelope_spectrum(power, max_bin + 1), np.vecdot(power, power) / power.shape[-1]
