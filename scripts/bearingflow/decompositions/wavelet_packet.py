"""Wavelet packet decomposition into bands of equal width, computed by PyWavelets."""

import numpy as np
from numpy.typing import ArrayLike

from bearingflow.arrays import FloatArray
from bearingflow.decompositions._libraries import require_package
from bearingflow.errors import InputError
from bearingflow.vmd.arguments import check_integer, check_size, validate_signals

with require_package("wavelet_packet", "PyWavelets"):
    import pywt

SEARCH_SPACE = {"level": [1, 5]}
MAX_LEVEL = 8


def decompose(signals: ArrayLike, *, level: int = 3, wavelet: str = "db4") -> FloatArray:
    """Return the 2 ** `level` bands (..., K, N) of `signals` (..., N), in ascending frequency.

    A band is one node of the packet tree of the discrete `wavelet`, reconstructed alone.
    """
    check_integer("level", level, 1, MAX_LEVEL)
    if wavelet not in pywt.wavelist(kind="discrete"):
        raise InputError(f"wavelet is {wavelet!r}. Name a discrete wavelet of PyWavelets, such as db4, sym8 or coif3.")
    array = validate_signals(signals)
    check_size(array.size, 2**level)
    return _split_bands(array, pywt.Wavelet(wavelet), level).astype(np.float32, copy=False)


def _split_bands(signals: FloatArray, wavelet: pywt.Wavelet, level: int) -> FloatArray:
    if not level:
        return signals[..., np.newaxis, :]
    low, high = (_split_bands(coefficients, wavelet, level - 1) for coefficients in pywt.dwt(signals, wavelet))
    # Downsampling mirrors the spectrum of the detail coefficients, so their bands are in descending frequency.
    bands = pywt.idwt(low, None, wavelet), pywt.idwt(None, high[..., ::-1, :], wavelet)
    return np.concatenate(bands, axis=-2)[..., : signals.shape[-1]]
