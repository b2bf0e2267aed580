"""Averaged spectra and quantiles. Time or frequency is on the last axis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingflow.arrays import FloatArray
from bearingflow.dsp.fourier import compute_real_fft_power


def compute_welch_power(
    signals: FloatArray, window: FloatArray, fft_length: int, bin_count: int | None = None
) -> FloatArray:
    """Return the first `bin_count` bins of the Welch spectrum of `signals` (..., N), in squared amplitude.

    Segments overlap by half, are multiplied by `window` and are zero-padded to `fft_length`.
    """
    hop, window = max(1, len(window) // 2), window * (2 / window.sum())
    if signals.shape[-1] < len(window) + hop:
        return compute_real_fft_power(signals[..., : len(window)], fft_length, bin_count, window)
    segments = sliding_window_view(signals, len(window), axis=-1)[..., ::hop, :]
    return compute_real_fft_power(segments, fft_length, bin_count, window).mean(axis=-2)


def compute_quantile(values: FloatArray, fraction: float) -> FloatArray:
    """Return the `fraction` quantile of `values` (..., N). On short rows this is far faster than `np.quantile`."""
    ordered = np.sort(values)
    lower, weight = divmod(fraction * (values.shape[-1] - 1), 1)
    return (1 - weight) * ordered[..., int(lower)] + weight * ordered[..., int(lower) + (weight > 0)]
