"""The table of thresholds and weights of the scored search. All are in log odds, unless stated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bearingflow.physics.detector import Weights, read_weights


@cache
def get_localisation_weights() -> Weights:
    """Return the package's weights that were fitted to real rigs. Each model's last weight is its intercept."""
    return read_weights(Path(__file__).with_name("localisation.safetensors"))


@dataclass(frozen=True)
class Thresholds:
    """A hypothesis scores the detector's log odds, plus its size terms, minus its penalties."""

    # Decision
    fault: float = 0.2  # probability 0.55
    suspect: float = -1.1  # probability 0.25; gives `inconclusive`
    suspect_without_speed: float = -2.95  # probability 0.05
    second_fault: float = 1.0
    second_fault_db: float = 18.0  # or this prominence in an octave's envelope, without the first fault's lines,
    second_fault_fraction: float = 0.5  # and this fraction of the first fault's prominence in dB
    tie_margin: float = 1.0  # two locations that explain the same impacts this equally give `bearing_fault`
    retest: float = -4.6  # lines that score less are not tested again at another speed, or without a first fault
    # Size of a race's impacts: healthy bearings show clear but shallow lines.
    size_weights: tuple[float, ...] | None = None  # of `FaultLines.size_features`; None for the fitted ones
    max_size: float = 2.0  # so that size never makes a fault of lines that the detector rejects
    rattle: float = 1.0  # penalty for a stationary race whose impacts come in one burst per revolution
    # Tones at a race's harmonics. The lower of the two terms counts.
    tone_run_length: float = 2.5  # consecutive harmonics that score 0; each further one adds 1
    tone_power_fraction: float = 0.28  # of the signal's power, or the velocity's, that scores 0
    tone_weight: float = 3.0  # per log of the power fraction
    # Penalties
    geometry_search: float = 0.3  # per log of the number of distinct orders of a location
    alternative_speed: float = 1.2  # unless its harmonics are stronger than those of the first speed
    contact_angle: float = 1.2  # for a race's order at a larger contact angle than the geometry's
    unexplained: float = 1.5  # for impacts at none of the stated bearing's orders, at a confirmed speed
    synchronous: float = 1.3  # for unexplained impacts at an integer order
    # Ranking of detected faults at different speeds
    speed_weight: float = 2.0  # per log of 1 + the speed's harmonic score
    nominal_speed: float = 2.0
    masks_sources: bool = True  # whether to remove shaft-locked impacts and electrical spikes

    def get_size_weights(self) -> Sequence[float]:
        """Return `size_weights`, or else the package's."""
        return self.size_weights or get_localisation_weights()["size"].tolist()


THRESHOLDS = Thresholds()
# A model's confidence is calibrated against the detector's probability of impacts, so its check adds no evidence.
DETECTOR_ONLY = Thresholds(
    size_weights=(0, 0, 0, 0), rattle=0, tone_run_length=math.inf, contact_angle=math.inf, masks_sources=False
)
