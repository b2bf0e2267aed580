"""Absolute levels of a signal's frequency bands, and of harmonic series in those bands' envelopes.

Bands lie on a fixed grid in Hz and are listed from the highest down, so recordings of any two sample rates share some.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import BoolArray, FloatArray
from bearingflow.dsp.angle import ShaftAngle, resample_by_angle
from bearingflow.dsp.bands import build_sine_window, build_taper, compute_power
from bearingflow.dsp.envelope import compute_envelope_spectrum, iter_squared_envelopes
from bearingflow.dsp.running_median import compute_running_median
from bearingflow.dsp.spectra import compute_welch_power
from bearingflow.physics._line_kernels import search_prominent_series

BAND_COUNT = 5  # octaves
TOP_BAND_FRACTION = 0.7  # of the Nyquist frequency: the highest band starts at or below this
SEGMENT_REVOLUTIONS = 64
PADDING = 4
FLOOR_ORDERS = 1.0  # half-width of the running median that estimates the noise floor
TAPER_FRACTION = 0.02
MIN_POWER = 1e-36
LINE_HALF_WIDTH, LINE_SPREAD = 1.5, 0.002  # in bins, and relative to the order
SIDEBAND_COUNT = 3  # on each side
MIN_SHAFT_RATIO = 30.0  # power of the shaft's tone, relative to the median near it


class BandEnvelopes(NamedTuple):
    """The envelope order spectra of `BAND_COUNT` octave bands, in dB of the signal's unit."""

    band_levels: FloatArray  # (2 * bands,): RMS level of each half octave, from the highest down
    impulsiveness: FloatArray  # (bands,): kurtosis of each band relative to that of Gaussian noise
    levels: FloatArray  # (bands, points)
    floors: FloatArray  # (bands, points): running median of `levels`
    step: float  # orders per point
    shaft_order: float | None  # order of the shaft's own tone, if the plain spectrum shows one


class SeriesFit(NamedTuple):
    """The harmonic series that stands out most. Levels are means over its harmonics, in dB."""

    order: float
    levels: FloatArray  # (bands,)
    prominences: FloatArray  # (bands,): `levels` above the noise floor


def get_top_octave(sample_rate: float) -> int:
    """Return the base-2 logarithm of the lower edge (Hz) of the highest band at `sample_rate` (Hz)."""
    return math.floor(math.log2(TOP_BAND_FRACTION * sample_rate / 2))


def get_band_hz(sample_rate: float, band_index: int) -> tuple[float, float]:
    """Return the edges (Hz) of the band at `band_index`, counted from the highest, at `sample_rate` (Hz)."""
    low_hz = 2.0 ** (get_top_octave(sample_rate) - band_index)
    return low_hz, min(2 * low_hz, sample_rate / 2)


def compute_band_envelopes(
    samples: FloatArray, sample_rate: float, angle: ShaftAngle, max_order: float
) -> BandEnvelopes:
    """Return the envelope spectra of `samples` (N,), taken at `sample_rate` (Hz), up to `max_order` of `angle`."""
    duration = len(samples) / sample_rate
    revolutions = angle.count_revolutions(duration)
    centred = (samples - samples.mean(dtype=np.float64)).astype(np.float32)
    spectrum = fft.rfft(centred * build_taper(len(samples), TAPER_FRACTION), norm="forward")
    edges = [get_band_hz(sample_rate, index) for index in range(BAND_COUNT)]
    bands = [spectrum[int(low * duration) : int(high * duration) + 1] for low, high in edges]
    bin_count = math.ceil(max_order * angle.get_speed_range(duration)[1] * duration) + 1
    length = fft.next_fast_len(3 * bin_count, real=True)
    modulations, moments = np.zeros((BAND_COUNT, length // 2 + 1), np.complex64), np.empty((2, BAND_COUNT))
    point_counts = [fft.next_fast_len(max(len(band), bin_count) + bin_count, real=True) for band in bands]
    for indices, squared in iter_squared_envelopes(bands, point_counts):
        modulations[indices, :bin_count] = compute_envelope_spectrum(2 * np.sqrt(squared), bin_count)
        squared = squared.astype(np.float64)
        moments[:, indices] = squared.mean(axis=1), np.vecdot(squared, squared) / squared.shape[1]
    envelopes, samples_per_rev = fft.irfft(modulations, length, norm="forward"), length / revolutions
    if not angle.is_steady:
        samples_per_rev = 3 * max_order
        envelopes = resample_by_angle(envelopes, length / duration, angle, samples_per_rev)
    segment_count = max(1, round(2 * revolutions / SEGMENT_REVOLUTIONS - 1))
    window_size = 2 * (envelopes.shape[1] // (segment_count + 1))
    fft_length = fft.next_fast_len(PADDING * window_size, real=True)
    step = samples_per_rev / fft_length
    power = compute_welch_power(envelopes, build_sine_window(window_size), fft_length, int(max_order / step) + 1)
    floor = compute_running_median(power, FLOOR_ORDERS / step / PADDING, PADDING)
    octave_levels, fourth_moments = _to_db(2 * moments)
    splits = [round((math.sqrt(2) - 1) * low * duration) for low, _ in edges]
    halves = [half for band, split in zip(bands, splits, strict=True) for half in (band[split:], band[:split])]
    band_levels = _to_db(np.array([2 * compute_power(half).sum() for half in halves]))
    shaft_order = _find_shaft_order(spectrum, revolutions) if angle.is_steady else 1.0
    return BandEnvelopes(
        band_levels, fourth_moments - 2 * octave_levels, _to_db(power), _to_db(floor), step, shaft_order
    )


def fit_series(envelopes: BandEnvelopes, order: float, tolerance: float, harmonic_count: int) -> SeriesFit:
    """Fit `harmonic_count` harmonics of an order within the relative `tolerance` of `order` to `envelopes`.

    The mean is taken in dB, so one strong line, such as another fault's sideband, does not make a series.
    """
    grid_size = int(2 * tolerance * order * harmonic_count / envelopes.step) + 2
    grid = np.linspace(order * (1 - tolerance), order * (1 + tolerance), grid_size)
    means = np.empty((grid_size, 2, BAND_COUNT), np.float32)
    best = search_prominent_series(envelopes.levels, envelopes.floors, envelopes.step, grid, harmonic_count, means)
    return SeriesFit(float(grid[best]), *means[best])


def remove_series(envelopes: BandEnvelopes, order: float, sideband_spacing: float) -> BandEnvelopes:
    """Return `envelopes` with the harmonics of `order`, and their sidebands, lowered to the noise floor."""
    orders = envelopes.step * np.arange(envelopes.levels.shape[1])
    offsets = sideband_spacing * np.arange(-SIDEBAND_COUNT, SIDEBAND_COUNT + 1)
    harmonics = (orders - offsets[:, None]) / order
    distances = order * np.abs(harmonics - np.rint(harmonics)).min(axis=0)
    is_line: BoolArray = distances < LINE_HALF_WIDTH * PADDING * envelopes.step + LINE_SPREAD * orders
    return envelopes._replace(levels=np.where(is_line, envelopes.floors, envelopes.levels))


def _find_shaft_order(spectrum: np.ndarray, revolutions: float) -> float | None:
    """Return the order of the largest tone of `spectrum` within 4% of order 1, or None if it does not stand out."""
    low, high = math.floor(0.96 * revolutions), math.ceil(1.04 * revolutions)
    power = compute_power(spectrum[: 2 * high])
    peak = low + int(power[low : high + 1].argmax())
    if power[peak] <= MIN_SHAFT_RATIO * np.median(power[low // 2 :]):
        return None
    before, centre, after = spectrum[peak - 1 : peak + 2]
    return float(peak + ((before - after) / (2 * centre - before - after)).real) / revolutions  # Jacobsen's estimator


def _to_db(power: FloatArray) -> FloatArray:
    return 10 * np.log10(power + MIN_POWER)
