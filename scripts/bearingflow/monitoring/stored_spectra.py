"""Coarse copies of a recording's spectra, small enough to keep with each measurement after its raw file is archived."""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bearingflow.monitoring.plot_curves import Curve

SPECTRUM_NAMES = ("velocity", "envelope", "spectrum")
MAX_POINT_COUNT, MAX_BYTE = 200, 255
ROOT = 4  # amplitudes are stored as fourth roots, which resolves the noise floor
HEADER = struct.Struct("<BHfff")  # index into SPECTRUM_NAMES, point count, start in Hz, step in Hz, maximum


class PackedSpectrum(NamedTuple):
    """A spectrum whose amplitude at `start_hz + i * step_hz` is `maximum * (roots[i] / MAX_BYTE) ** ROOT`."""

    name: str
    roots: bytes
    start_hz: float
    step_hz: float
    maximum: float


def pack_spectra(curves: Mapping[str, Curve]) -> bytes:
    """Encode the spectra among `curves`, each max-pooled to MAX_POINT_COUNT bytes. The measurement store keeps this."""
    packed = b""
    for index, name in enumerate(SPECTRUM_NAMES):
        if curve := curves.get(name):
            pool_size = -(-len(curve.values) // MAX_POINT_COUNT)
            maxima = np.maximum.reduceat(curve.values, np.arange(0, len(curve.values), pool_size))
            start_hz, maximum = curve.start + (pool_size - 1) * curve.step / 2, float(maxima.max())
            packed += HEADER.pack(index, len(maxima), start_hz, pool_size * curve.step, maximum)
            packed += np.rint(MAX_BYTE * (maxima / (maximum or 1)) ** (1 / ROOT)).astype(np.uint8).tobytes()
    return packed


def iter_spectra(packed: bytes) -> Iterator[PackedSpectrum]:
    """Yield the spectra that `pack_spectra` encoded as `packed`."""
    offset = 0
    while offset < len(packed):
        index, point_count, *scales = HEADER.unpack_from(packed, offset)
        offset += HEADER.size + point_count
        yield PackedSpectrum(SPECTRUM_NAMES[index], packed[offset - point_count : offset], *scales)
