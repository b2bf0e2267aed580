"""Gaussian noise whose power spectral density is proportional to 1 / f**exponent."""

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.windows.noise import NoiseContext

MAX_EXPONENT = 4


def generate(
    length: int, rng: np.random.Generator, context: NoiseContext, *, exponent: float = 1.0, lowest_hz: float = 10.0
) -> FloatArray:
    """Return `length` samples with no power below `lowest_hz`. An `exponent` of 2 is brown noise, and -1 is blue.

    Without the lower limit, much of the power would be a drift that standardising a window removes.
    """
    if abs(exponent) > MAX_EXPONENT or not 0 <= lowest_hz < context.sample_rate / 2:
        raise InputError(
            f"The noise type pink has {exponent=} and {lowest_hz=}. Give an `exponent` from -{MAX_EXPONENT} to "
            f"{MAX_EXPONENT}, and a `lowest_hz` from 0 to below half the sample rate of {context.sample_rate:g} Hz."
        )
    frequencies = np.fft.rfftfreq(length, 1 / context.sample_rate)[1:]
    amplitudes = (frequencies >= lowest_hz) * (frequencies / frequencies[-1]) ** (-exponent / 2)
    spectrum = rng.standard_normal(2 * len(frequencies)).view(np.complex128) * amplitudes
    return np.fft.irfft(np.append(0, spectrum), length)
