"""Power spectra of standardised windows, in fractions of the sample rate."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.bands import average_bands, build_taper, compute_power
from bearingflow.dsp.fourier import compute_real_fft_power
from bearingflow.features.signature.layout import WIDTHS

POWER_BINS = WIDTHS["power"]
FRAME_LENGTH = WIDTHS["resonances"]
EPSILON = 1e-7


def compute_periodogram(rows: FloatArray) -> FloatArray:
    """Return the mean log periodogram of `rows` (windows, samples), then the periodogram in `POWER_BINS` bands."""
    length = rows.shape[1]
    padded = 2 * POWER_BINS * fft.next_fast_len(-(-length // (2 * POWER_BINS)), real=True)
    power = compute_power(fft.rfft(rows * build_taper(length, 0.025), padded)[:, 1:]) / length + EPSILON
    return np.column_stack([np.log(power).mean(axis=1), average_bands(power, POWER_BINS)])


def compute_resonance_spectra(rows: FloatArray) -> FloatArray:
    """Return two short-frame log spectra of `rows`: the mean, and the power-weighted. Neither resolves fault lines."""
    frame_length = min(FRAME_LENGTH, rows.shape[1])
    taper = np.hanning(frame_length).astype(np.float32)
    frames = sliding_window_view(rows, frame_length, axis=1)[:, :: max(1, frame_length // 4)] * taper
    power = compute_real_fft_power(frames, FRAME_LENGTH)[..., 1:] + EPSILON
    weighted = power.sum(axis=2)[:, np.newaxis] @ power
    levels = np.stack([np.log(power).mean(axis=1), np.log(weighted[:, 0])], axis=1)
    return (levels - levels.mean(axis=2, keepdims=True)).reshape(len(rows), FRAME_LENGTH)
