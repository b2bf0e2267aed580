"""Shared by the decompositions that run on an optional library."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.vmd.arguments import validate_signals
from bearingflow.vmd.padding import stack_padded

MIN_SIFTED_SAMPLES = 4


@contextmanager
def require_package(decomposition: str, package: str) -> Iterator[None]:
    """Convert a failed import in the block to an `InputError` with the command that installs `package`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"The decomposition {decomposition} needs the package {package} ({error}). Run: pip install {package}"
        ) from None


def sift_each_signal(signals: ArrayLike, sift: Callable[[FloatArray], FloatArray]) -> FloatArray:
    """Return the padded modes (..., K, N) of `signals` (..., N). `sift` maps one float64 signal to its modes.

    Each signal is scaled to unit standard deviation, because EMD-signal's thresholds are absolute. A constant or very
    short signal is its own single mode.
    """
    array = validate_signals(signals)

    def compute_modes(signal: FloatArray) -> FloatArray:
        if len(signal) < MIN_SIFTED_SAMPLES or not np.ptp(signal):
            return signal[np.newaxis]
        return sift(signal / (scale := signal.std())) * scale

    rows = array.reshape(-1, array.shape[-1]).astype(np.float64)
    modes = stack_padded([compute_modes(row)[np.newaxis] for row in rows])
    return modes.reshape(*array.shape[:-1], *modes.shape[1:])
