"""Squared envelopes that emphasise impacts."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.bands import POWER_EPSILON, build_taper, compute_power, prewhiten_spectrum, smooth_spectrum
from bearingflow.dsp.envelope import compute_squared_envelope, normalise_envelope

WHITENING_BANDS = 64


class Envelopes(NamedTuple):
    """Squared envelopes of mean 1. Each spans the whole window, whatever its number of points."""

    plain: FloatArray
    whitened: FloatArray
    """Of the spectrum divided by its smoothed magnitude, which shortens each impact's decay."""
    prewhitened: FloatArray
    """From the phases alone, which removes tones too."""
    quarters: list[FloatArray]
    """Of each quarter of the whitened spectrum."""


def compute_envelopes(rows: FloatArray) -> Envelopes:
    """Return the squared envelopes of the standardised `rows` (windows, samples)."""
    length = rows.shape[1]
    spectra = fft.rfft(rows * build_taper(length, 0.025))[:, 1:]
    bins = spectra.shape[1]
    whitened = spectra / np.sqrt(
        smooth_spectrum(compute_power(spectra) + POWER_EPSILON, min(WHITENING_BANDS, bins // 4))
    )
    # Bands of one length share a transform, which fills its SIMD lanes.
    quarters = np.zeros((4, len(rows), -(-bins // 4)), spectra.dtype)
    for padded, quarter in zip(quarters, np.array_split(whitened, 4, axis=1), strict=True):
        padded[:, : quarter.shape[1]] = quarter
    plain, whitened = _compute_unit_mean_squared_envelope(np.stack([spectra, whitened]), length)
    prewhitened = _compute_unit_mean_squared_envelope(prewhiten_spectrum(spectra), bins)
    return Envelopes(plain, whitened, prewhitened, list(_compute_unit_mean_squared_envelope(quarters, bins // 2)))


def _compute_unit_mean_squared_envelope(band: np.ndarray, min_points: int) -> FloatArray:
    return normalise_envelope(compute_squared_envelope(band, fft.next_fast_len(min_points, real=True)), POWER_EPSILON)
