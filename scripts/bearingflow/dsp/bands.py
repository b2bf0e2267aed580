"""Tapers, band means and whitening of spectra. Frequency is on the last axis."""

from functools import lru_cache

import numpy as np

from bearingflow.arrays import FloatArray, IntArray

POWER_EPSILON = 1e-7  # relative to the power in one bin of a standardised signal
MAX_CACHED_LENGTH = 2**18


def build_taper(length: int, fraction: float) -> FloatArray:
    """Return a float32 Tukey window of `length` samples, with a cosine ramp over `fraction` of it at each end."""
    taper = np.ones(length, np.float32)
    ramp = np.arange(min(int(fraction * (length - 1)) + 1, length)) / max(fraction * (length - 1), 1e-9)
    taper[: len(ramp)] = np.sin(np.pi / 2 * ramp) ** 2
    return np.minimum(taper, taper[::-1])


def get_hann_window(length: int) -> FloatArray:
    """Return `np.hanning(length)`. Short windows are cached, and must not be modified."""
    return _build_hann_window(length) if length <= MAX_CACHED_LENGTH else np.hanning(length)


_build_hann_window = lru_cache(maxsize=16)(np.hanning)


@lru_cache(maxsize=4)
def build_sine_window(length: int) -> FloatArray:
    """Return half a period of a sine, sampled at the centres of `length` intervals. It must not be modified."""
    return np.sin(np.pi * (np.arange(length) + 0.5) / length)


def compute_power(spectra: np.ndarray) -> FloatArray:
    """Return the squared magnitude of the complex `spectra`."""
    return spectra.real**2 + spectra.imag**2


def average_bands(rows: FloatArray, band_count: int) -> FloatArray:
    """Return the means of `band_count` nearly equal slices of `rows` (..., bins), as (..., band_count)."""
    if band_count == rows.shape[-1]:
        return rows
    width, remainder = divmod(rows.shape[-1], band_count)
    if not remainder:  # several times as fast as `reduceat`
        return rows.reshape(*rows.shape[:-1], band_count, width) @ np.ones(width, rows.dtype) / width
    edges = np.arange(band_count + 1) * rows.shape[-1] // band_count
    return np.add.reduceat(rows, edges[:-1], axis=-1) / np.diff(edges).astype(rows.dtype)


def smooth_spectrum(rows: FloatArray, band_count: int) -> FloatArray:
    """Smooth `rows` (..., bins) by interpolating between `band_count` band means. The shape is unchanged."""
    bin_count = rows.shape[-1]
    levels = average_bands(rows, band_count)
    levels = np.concatenate([levels[..., :1], levels, levels[..., -1:]], axis=-1)
    levels = (levels[..., :-2] + 2 * levels[..., 1:-1] + levels[..., 2:]) / 4
    counts, fraction = _plan_interpolation(bin_count, band_count)
    return (
        levels[..., :-1].repeat(counts, axis=-1) * (1 - fraction) + levels[..., 1:].repeat(counts, axis=-1) * fraction
    )


@lru_cache(maxsize=4)
def _plan_interpolation(bin_count: int, band_count: int) -> tuple[IntArray, FloatArray]:
    """Return the number of bins between each two band centres, and the weight of the upper band in each bin."""
    position = np.clip((np.arange(bin_count) + 0.5) * band_count / bin_count - 0.5, 0, band_count - 1.001)
    lower = position.astype(np.intp)
    return np.bincount(lower, minlength=band_count - 1), (position - lower).astype(np.float32)


def prewhiten_spectrum(spectra: np.ndarray) -> np.ndarray:
    """Scale each bin of `spectra` to magnitude 1. This removes tones and resonances, and keeps impact timing."""
    return spectra * (1 / np.sqrt(compute_power(spectra) + POWER_EPSILON))  # complex division is slow
