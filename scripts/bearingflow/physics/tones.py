"""Bearing harmonics in the plain spectrum: late faults and fluting, which give tones instead of impacts."""

import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import BoolArray, FloatArray
from bearingflow.dsp.angle import ShaftAngle, resample_by_angle
from bearingflow.dsp.bands import get_hann_window
from bearingflow.dsp.spectra import compute_quantile, compute_welch_power
from bearingflow.physics.evidence import SEGMENT_REVOLUTIONS

MAX_ORDER = 400  # at a varying speed; fluting lies at 2 to 4 kHz
FLOOR_ORDERS = 3.0  # width of the median that estimates the floor
TONE_RATIO = 20.0  # peak-to-floor power ratio; noise exceeds it at one point in a million
MAX_TONES, SEED_TONES = 120, 10
MIN_VELOCITY_ORDER = 0.8  # below it, integration mostly amplifies sensor noise
HANN_BANDWIDTH = 1.5  # bins
LINE_SPREAD = 0.0005  # relative; slip broadens a harmonic in proportion to its order
MAX_HARMONIC = 80
LEVEL_BANDS = 8


class ToneSeries(NamedTuple):
    """The tones that are harmonics of one order."""

    order: float
    first_harmonic: int = 0  # of the longest run of consecutive harmonics
    run_length: int = 0
    power_fraction: float = 0.0  # of the signal or of its integral, whichever is larger


@dataclass(frozen=True)
class Tones:
    """The strongest tones of a signal."""

    orders: FloatArray  # (tones,), strongest first
    power_fractions: FloatArray  # (2, tones): of the signal, and of its integral
    resolution: float  # in orders
    band_levels_db: FloatArray  # (LEVEL_BANDS,): median floor of equal bands of the spectrum
    shaft_rms: float  # of the 1x tone, in the signal's unit
    kurtosis: float  # of the signal

    def fit_series(self, order: float, tolerance: float, is_eligible: BoolArray) -> ToneSeries:
        """Return the strongest series within the relative `tolerance` of `order`, among the tones `is_eligible`."""
        orders, fractions = self.orders[is_eligible], self.power_fractions[:, is_eligible]
        seeds = (orders[:SEED_TONES, None] / np.arange(1, MAX_HARMONIC + 1)).ravel()
        seeds = seeds[np.abs(seeds / order - 1) <= tolerance, None]
        if not len(seeds):
            return ToneSeries(order)
        harmonics = np.rint(orders / seeds).astype(np.intp)
        is_member = np.abs(orders - harmonics * seeds) < self.resolution + LINE_SPREAD * orders
        is_member &= (harmonics >= 1) & (harmonics <= MAX_HARMONIC)
        totals = (is_member @ fractions.T).max(axis=1)
        best = int((totals * is_member.sum(axis=1)).argmax())
        members = np.unique(harmonics[best, is_member[best]])
        run = max(np.split(members, np.flatnonzero(np.diff(members) > 1) + 1), key=len)
        return ToneSeries(float(seeds[best, 0]), int(run[0]), len(run), float(totals[best]))


def find_tones(samples: FloatArray, sample_rate: float, angle: ShaftAngle) -> Tones:
    """Return the tones of `samples` (N,), taken at `sample_rate` (Hz), in orders of the shaft with `angle`.

    `samples` must not be constant, and must span several revolutions.
    """
    centred = samples - samples.mean(dtype=np.float64)
    deviation = float(centred.std())
    signal = (centred / deviation).astype(np.float32)
    kurtosis = float(np.square(np.square(signal)).mean(dtype=np.float64))
    samples_per_rev = sample_rate / angle.get_mean_speed(len(samples) / sample_rate)
    if not angle.is_steady:
        samples_per_rev = min(samples_per_rev, 2.0 * MAX_ORDER)
        signal = resample_by_angle(signal, sample_rate, angle, samples_per_rev)
    size = fft.prev_fast_len(min(len(signal), int(SEGMENT_REVOLUTIONS * samples_per_rev)), real=True)
    power = compute_welch_power(signal, get_hann_window(size), size).astype(np.float64) + 1e-20
    step = samples_per_rev / size
    orders = step * np.arange(len(power))
    width = min(len(power), math.ceil(FLOOR_ORDERS / step))
    medians = compute_quantile(power[: len(power) // width * width].reshape(-1, width), 0.5)
    floor = np.interp(np.arange(len(power)), width * (np.arange(len(medians)) + 0.5), medians)
    is_peak = (power[1:-1] > np.maximum(power[:-2], TONE_RATIO * floor[1:-1])) & (power[1:-1] >= power[2:])
    peaks = 1 + np.flatnonzero(is_peak)
    before, peak, after = np.log(power[peaks + np.array([[-1], [0], [1]])])
    peak_orders = step * (peaks + (after - before) / (2 * (2 * peak - before - after) + 1e-12))
    weighted = np.stack([power, power / np.maximum(orders, MIN_VELOCITY_ORDER) ** 2]) * (orders >= MIN_VELOCITY_ORDER)
    fractions = sum(weighted[:, peaks + shift] for shift in (-1, 0, 1)) / (weighted.sum(axis=1, keepdims=True) + 1e-30)
    strongest = np.argsort(-fractions.max(axis=0))[:MAX_TONES]
    levels = [statistics.median(band.tolist() or [1.0]) for band in np.array_split(medians, LEVEL_BANDS)]
    shaft_rms = deviation * math.sqrt(power[np.abs(orders - 1) < 2 * step].sum() / (2 * HANN_BANDWIDTH))
    return Tones(peak_orders[strongest], fractions[:, strongest], step, 10 * np.log10(levels), shaft_rms, kurtosis)
