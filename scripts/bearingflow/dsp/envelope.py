"""Envelopes of frequency bands, and their spectra. Time or frequency is on the last axis; float32 stays float32."""

from collections.abc import Iterator, Sequence

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.dsp.fourier import compute_inverse_fft_power, compute_real_fft


def compute_squared_envelope(band: np.ndarray, point_count: int) -> FloatArray:
    """Return the squared envelope of `band`, a slice (..., bin_count) of a spectrum, with shape (..., point_count).

    The points span the whole signal. Shifted to 0 Hz, a band keeps its envelope and needs fewer than the signal has.
    """
    return compute_inverse_fft_power(band, point_count)


def iter_squared_envelopes(
    bands: Sequence[np.ndarray], point_counts: Sequence[int]
) -> Iterator[tuple[list[int], FloatArray]]:
    """Yield the indices of the `bands` (bins,) that have equal `point_counts`, and their squared envelopes as rows.

    Rows that are transformed together cost less.
    """
    for point_count in dict.fromkeys(point_counts):
        indices = [index for index, count in enumerate(point_counts) if count == point_count]
        padded = np.zeros((len(indices), point_count), bands[0].dtype)
        for row, index in zip(padded, indices, strict=True):
            row[: len(bands[index])] = bands[index]
        yield indices, compute_squared_envelope(padded, point_count)


def normalise_envelope(envelope: FloatArray, offset: float = 0.0) -> FloatArray:
    """Add `offset` to `envelope` (..., point_count) and scale each row to mean 1, in place. Zeros stay zeros."""
    if offset:
        envelope += offset
    means = envelope.mean(axis=-1, keepdims=True)
    envelope /= np.where(means > 0, means, 1)
    return envelope


def compute_envelope_spectrum(envelope: FloatArray, bin_count: int | None = None, padding: int = 1) -> np.ndarray:
    """Return the first `bin_count` complex Fourier coefficients of `envelope` (..., point_count), less its mean.

    Bin k lies at k / `padding` cycles per signal. A cosine of amplitude A gives a coefficient of magnitude A / 2.
    """
    if padding > 1:
        envelope = envelope - envelope.mean(axis=-1, keepdims=True)
    spectrum = compute_real_fft(envelope, padding * envelope.shape[-1], bin_count)
    spectrum *= 1 / envelope.shape[-1]
    spectrum[..., 0] = 0
    return spectrum


def compute_band_envelope_spectrum(
    band: np.ndarray, point_count: int, bin_count: int | None = None, padding: int = 1
) -> np.ndarray:
    """Return `compute_envelope_spectrum` of the envelope of `band`, not squared, at `point_count` points.

    It is in the signal's unit if `band` is a slice (..., bins) of `rfft(signal, norm="forward")`.
    """
    return compute_envelope_spectrum(2 * np.sqrt(compute_squared_envelope(band, point_count)), bin_count, padding)
