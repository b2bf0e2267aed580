"""The scalogram as an image: the log power of the continuous wavelet transform with a complex Morlet wavelet.

The wavelet is PyWavelets' `cmorB-1.0`, where B is `bandwidth`. It is Gaussian in frequency, so each scale needs an
inverse FFT of its own band only.
"""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.features.batches import check_integer_option
from bearingflow.features.images import extract_images

HIGHEST_FREQUENCY = 0.4  # cycles a sample
SUPPORT = 4.5  # standard deviations of the wavelet's Gaussian, beyond which it is taken as 0


class _Band(NamedTuple):
    first_bin: int
    response: FloatArray  # complex, from `first_bin` on
    points_per_column: int


def extract(
    signals: FloatArray, *, scales: int = 64, octaves: int = 5, hop: int = 32, bandwidth: float = 1.5
) -> FloatArray:
    """Return images (..., scales, N // hop) of `signals` (..., N), lowest frequency first. The ends are zero-padded.

    The centre frequencies are evenly spaced in log frequency, over `octaves` below 0.4 cycles a sample. A column is
    the mean power over `hop` samples. A greater `bandwidth` resolves frequency better, and time worse.
    """
    check_integer_option("cwt", "scales", scales, 2, 1024)
    check_integer_option("cwt", "octaves", octaves, 1, 12)
    check_integer_option("cwt", "hop", hop, 1, 2**16)
    if not 0.5 <= bandwidth <= 100:
        raise InputError(f"The cwt features' `bandwidth` is {bandwidth!r}. Give a number from 0.5 to 100.")
    signals = np.asarray(signals)
    compute_power = partial(_compute_power, scales=scales, octaves=octaves, hop=hop, bandwidth=bandwidth)
    return extract_images(compute_power, signals, (scales, signals.shape[-1] // hop))


def _compute_power(rows: FloatArray, scales: int, octaves: int, hop: int, bandwidth: float) -> FloatArray:
    padded_columns, bands = _design_bands(rows.shape[1], scales, octaves, hop, bandwidth)
    spectra = fft.fft(rows, padded_columns * hop)
    power = np.empty((len(rows), scales, column_count := rows.shape[1] // hop), np.float32)
    for index, (first_bin, response, points) in enumerate(bands):
        band = spectra.take(np.arange(first_bin, first_bin + len(response)), axis=1, mode="wrap") * response
        parts = fft.ifft(band, points * padded_columns, norm="forward", overwrite_x=True).view(np.float32)
        columns = parts.reshape(len(rows), padded_columns, 2 * points)[:, :column_count]
        power[:, index] = np.einsum("ijk,ijk->ij", columns, columns) / points
    return power


@lru_cache(maxsize=4)
def _design_bands(length: int, scales: int, octaves: int, hop: int, bandwidth: float) -> tuple[int, list[_Band]]:
    """Return the column count of a signal of `length` samples with its padding, and the band of each scale."""
    frequencies = HIGHEST_FREQUENCY * np.logspace(-octaves, 0, scales, base=2)
    padding = SUPPORT * math.sqrt(bandwidth / 2) / frequencies[0]
    padded_columns = fft.next_fast_len(math.ceil((length + padding) / hop))
    size, bands = padded_columns * hop, []
    for frequency in frequencies:
        deviation = size * frequency / (math.pi * math.sqrt(2 * bandwidth))  # bins
        half_width = min(math.ceil(SUPPORT * deviation), (size - 1) // 2)
        bins = round(size * frequency) + np.arange(-half_width, half_width + 1)
        gains = np.exp(-0.5 * ((bins - size * frequency) / deviation) ** 2)
        points = min(fft.next_fast_len(math.ceil(len(bins) / padded_columns)), hop)
        # The delay puts each output point at the centre of the samples that it represents.
        response = gains * np.exp(1j * np.pi * bins / size * (hop / points - 1)) / math.sqrt(size * (gains @ gains))
        bands.append(_Band(int(bins[0]), response.astype(np.complex64), points))
    return padded_columns, bands
