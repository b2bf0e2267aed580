"""Hilbert envelopes and amplitude spectra. Time is on the last axis, and float32 stays float32."""

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.dsp.envelope import compute_envelope_spectrum


def compute_hilbert_transform(signals: FloatArray) -> FloatArray:
    """Return the imaginary part of the analytic signal of `signals` (..., N), with the same shape."""
    spectra = fft.rfft(signals)
    # This leaves the constant and Nyquist terms purely imaginary, so the inverse drops them.
    spectra *= -1j
    return fft.irfft(spectra, np.shape(signals)[-1], overwrite_x=True)


def compute_hilbert_power(signals: FloatArray) -> FloatArray:
    """Return the squared magnitude of the analytic signal of `signals` (..., N), with the same shape."""
    power = compute_hilbert_transform(signals)
    power *= power
    power += np.square(signals, dtype=power.dtype)
    return power


def compute_squared_envelope_spectrum(signals: FloatArray) -> FloatArray:
    """Return the one-sided amplitudes of the squared envelope of `signals` (..., N), at `rfftfreq(N)`."""
    return 2 * np.abs(compute_envelope_spectrum(compute_hilbert_power(signals)))
