"""Novelty detection for any method: the distance of a recording's spectra from those of the training recordings."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.bands import compute_power
from bearingflow.dsp.envelope import compute_envelope_spectrum
from bearingflow.features.signature.envelopes import compute_envelopes
from bearingflow.features.spectral_shape import compute_log_spectrum
from bearingflow.windows.segmenting import standardise_rows

BAND_COUNT = 32
USED_BAND_COUNT = 27  # higher bands measure the anti-aliasing filter, not the machine
DB_PER_LOG_POWER = 10 / np.log(10)
MIN_LIMIT_DB = 3.0  # a factor of two in power, in every band
LIMIT_FACTOR = 1.5
MAX_FLAT_DB = 0.5
MODULATION_EDGES = np.unique(np.geomspace(2, 128, 19).round().astype(int))
MAX_MODULATION_WINDOWS = 48
# 90% of one bearing's recordings at other speeds and loads are within these distances; other fault types rarely are.
MAX_SPECTRUM_DISTANCE_DB, MAX_MODULATION_DISTANCE_DB = 3.5, 3.0


def compute_spectrum_profile(windows: FloatArray) -> FloatArray:
    """Return the mean log spectrum of `windows` (windows, samples) in `USED_BAND_COUNT` bands, in dB about its mean.

    The profiles of stacked channels, (windows, channels, samples), are concatenated.
    """
    if windows.ndim == 3:
        return np.concatenate([*map(compute_spectrum_profile, windows.swapaxes(0, 1))])
    spectra = [compute_log_spectrum(window[np.newaxis], BAND_COUNT)[0, :USED_BAND_COUNT] for window in windows]
    levels = np.mean(spectra, axis=0)
    return DB_PER_LOG_POWER * (levels - levels.mean())


def compute_modulation_profile(windows: FloatArray) -> FloatArray:
    """Return the envelope modulation of `windows` (windows, samples) in dB, in bands of 2 to 128 cycles a window."""
    if windows.ndim == 3:
        return np.concatenate([*map(compute_modulation_profile, windows.swapaxes(0, 1))])
    power = []
    for window in windows[:: len(windows) // MAX_MODULATION_WINDOWS + 1]:
        window_envelopes = compute_envelopes(standardise_rows(window[np.newaxis]).astype(np.float32))
        spectra = [
            len(envelope) ** 0.5 * compute_envelope_spectrum(envelope, MODULATION_EDGES[-1])
            for (envelope,) in window_envelopes.quarters
        ]
        power.append([np.pad(compute_power(row), (0, MODULATION_EDGES[-1] - len(row)), "edge") for row in spectra])
    bands = np.add.reduceat(np.mean(power, axis=0), MODULATION_EDGES[:-1], axis=1) / np.diff(MODULATION_EDGES)
    return DB_PER_LOG_POWER * np.log(1 + bands.max(axis=0))


@dataclass(frozen=True)
class NoveltyDetector:
    profiles: FloatArray  # of the training recordings
    limit_db: float

    @classmethod
    def fit(cls, profiles: FloatArray, folds: IntArray | None) -> Self:
        """Set the limit from the distances between `profiles` of different `folds` (None for a split by time)."""
        if folds is None:
            return cls(profiles, MIN_LIMIT_DB)
        distances = [_compute_nearest_distance(profiles[i], profiles[folds != fold]) for i, fold in enumerate(folds)]
        return cls(profiles, max(MIN_LIMIT_DB, LIMIT_FACTOR * float(np.quantile(distances, 0.9))))

    def explain_novelty(self, windows: FloatArray) -> str | None:
        """Return a message that says how `windows` (windows, ..., samples) differ from the training data, or None."""
        if not windows.any(axis=(0, -1)).all():
            return "The signal is constant."
        spectrum = compute_spectrum_profile(windows)
        training_ripples = self.profiles.reshape(len(self.profiles), -1, USED_BAND_COUNT).std(axis=2).min(axis=0)
        is_flat = spectrum.reshape(-1, USED_BAND_COUNT).std(axis=1) < MAX_FLAT_DB
        if (is_flat & (training_ripples / 2 > MAX_FLAT_DB)).any():
            return "Its spectrum is flat, like a loose sensor's noise and unlike any training recording's."
        if (distance := _compute_nearest_distance(spectrum, self.profiles)) > self.limit_db:
            return (
                f"Its spectrum is {distance:.1f} dB from the nearest training recording's; "
                f"the limit is {self.limit_db:.1f} dB."
            )
        return None


class ClassProfiles(NamedTuple):
    """One row for each training recording. Bundles store the field names; `rhythms` holds the modulation profiles."""

    spectra: FloatArray
    rhythms: FloatArray
    classes: IntArray

    def find_differing_profile(self, windows: FloatArray, class_index: int) -> str | None:
        """Return the profile in which `windows` differ from all training recordings of `class_index`, or None."""
        in_class = self.classes == class_index
        if (
            _compute_nearest_distance(compute_spectrum_profile(windows), self.spectra[in_class])
            > MAX_SPECTRUM_DISTANCE_DB
        ):
            return "spectrum"
        distance = _compute_nearest_distance(compute_modulation_profile(windows), self.rhythms[in_class])
        return "envelope modulation" if distance > MAX_MODULATION_DISTANCE_DB else None


def _compute_nearest_distance(query: FloatArray, references: FloatArray) -> float:
    return float(np.sqrt(np.mean((references - query) ** 2, axis=1).min()))
