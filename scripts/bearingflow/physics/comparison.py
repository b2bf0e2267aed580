"""The change of a recording's band levels and fault lines from one healthy profile, allowing for speed and rate."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.physics.fault_evidence import (
    IMPULSIVENESS,
    LEVELS,
    LINES,
    PROMINENCES,
    QUANTITY,
    SAMPLE_RATE,
    SHAFT_HZ,
)
from bearingflow.physics.line_levels import BAND_COUNT, get_top_octave

# Levels grow with speed by between 10 and 50 dB a decade, depending on the band and the machine.
SPEED_SLOPE_DB, SPEED_SLOPE_UNCERTAINTY_DB = 30.0, 20.0


class _Alignment(NamedTuple):
    """The bands that a recording and a profile share, and their indices in `FaultEvidence.values`."""

    bands: slice
    profile_bands: slice
    levels: slice
    profile_levels: slice
    lines: IntArray  # (series, bands)
    profile_lines: IntArray
    prominences: IntArray


class Comparison(NamedTuple):
    """Changes in dB. Rows are `SERIES`, and columns the bands that both share, from the highest down."""

    values: FloatArray  # the recording's `FaultEvidence.values`
    profile: FloatArray  # the reference's
    rise: float  # largest rise of a half octave's level, less `margin`
    growth: FloatArray  # of the lines, less `margin`
    prominence: FloatArray  # of the recording's lines above its noise floor
    excess: FloatArray  # the minimum of `growth` and `prominence`: noise that has grown is no line
    max_excess: list[float]  # of each row
    margin: float  # for the difference in speed, and for a reference from another point
    bands: slice  # band indices of the recording
    profile_bands: slice

    @property
    def prominence_gain(self) -> FloatArray:
        return self.prominence - self.profile[PROMINENCES].reshape(-1, BAND_COUNT)[:, self.profile_bands]

    @property
    def impulsiveness_gain(self) -> float:
        return float((self.values[IMPULSIVENESS][self.bands] - self.profile[IMPULSIVENESS][self.profile_bands]).max())

    def get_depths(self, index: int) -> tuple[FloatArray, FloatArray]:
        """Return the level of the series at `index` relative to each band's, in the recording and in the reference."""
        return _compute_depths(self.values, index)[self.bands], _compute_depths(self.profile, index)[self.profile_bands]


def _compute_depths(values: FloatArray, index: int) -> FloatArray:
    return values[LINES].reshape(-1, BAND_COUNT)[index] - 10 * np.log10(compute_octave_power(values))


def compute_octave_power(values: FloatArray) -> FloatArray:
    """Return the power (bands,) of each octave in the evidence `values`."""
    return (10 ** (values[LEVELS].astype(float) / 10)).reshape(-1, 2).sum(axis=1)


def compare_values(values: FloatArray, profile: FloatArray, margin_db: float = 0.0) -> Comparison | None:
    """Compare the evidence `values` with a reference's `profile`, discounting each change by at least `margin_db`.

    Return None if `values` has no levels, or if they share no band or physical quantity.
    """
    if values.item(QUANTITY) != profile.item(QUANTITY) or math.isnan(values.item(LEVELS.start)):
        return None
    if not (alignment := _align_bands(values.item(SAMPLE_RATE), profile.item(SAMPLE_RATE))):
        return None
    bands, profile_bands, levels, profile_levels, lines, profile_lines, prominences = alignment
    decades = math.log10(values.item(SHAFT_HZ) / profile.item(SHAFT_HZ))
    margin = margin_db + SPEED_SLOPE_UNCERTAINTY_DB * abs(decades)
    offset = SPEED_SLOPE_DB * decades + margin
    rise = max((values[levels] - profile[profile_levels]).tolist()) - offset
    growth, prominence = values[lines] - profile[profile_lines] - offset, values[prominences]
    excess = np.minimum(growth, prominence)
    max_excess = [*map(max, excess.tolist())]
    return Comparison(values, profile, rise, growth, prominence, excess, max_excess, margin, bands, profile_bands)


@lru_cache(maxsize=256)
def _align_bands(rate: float, profile_rate: float) -> _Alignment | None:
    """Return the alignment of a recording at `rate` with a profile at `profile_rate` (Hz), if they share a band."""
    shift = get_top_octave(rate) - get_top_octave(profile_rate)
    # At a lower sample rate the reference lacks part of its highest band, which would pass for growth.
    first = shift + 1 if rate > 1.05 * profile_rate else max(shift, 0)
    stop = min(BAND_COUNT, BAND_COUNT + shift)
    if first >= stop:
        return None
    bands, profile_bands = slice(first, stop), slice(first - shift, stop - shift)
    levels, profile_levels = (
        slice(LEVELS.start + 2 * part.start, LEVELS.start + 2 * part.stop) for part in (bands, profile_bands)
    )
    lines, prominences = (np.r_[group].reshape(-1, BAND_COUNT) for group in (LINES, PROMINENCES))
    indices = (lines[:, bands], lines[:, profile_bands], prominences[:, bands])
    return _Alignment(bands, profile_bands, levels, profile_levels, *map(np.ascontiguousarray, indices))
