"""The records of the scored search: a location's lines, a hypothesis, and the resulting finding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bearingflow.arrays import FloatArray
from bearingflow.bearings.geometry import FaultOrders
from bearingflow.physics.evidence import Band
from bearingflow.physics.tones import ToneSeries
from bearingflow.recordings.source import Candidate
from bearingflow.shaft_speed.estimation import Speed

MIN_LOG_ODDS = -12.0


class ImpactSize(NamedTuple):
    """The size of a race's impacts, which adds to the detector's log odds."""

    features: tuple[float, ...]  # relative amplitude, impulsiveness, whether the race is stationary, and 1
    max_log_odds: float  # limit of their weighted sum; 0 or less if the impacts may have another source
    base_log_odds: float  # of the detector, less the hypothesis's penalties

    def score(self, weights: Sequence[float]) -> float:
        """Return the log odds of a fault with the `weights` of `features`."""
        return self.base_log_odds + min(math.sumprod(self.features, weights), self.max_log_odds)


class FaultLines(NamedTuple):
    """The best-fitting harmonic series for one fault location, whether or not it has a defect."""

    probability: float  # of impacts, from the detector alone
    order: float
    hz: float
    depth: float  # modulation depth of the band's squared envelope, relative to its mean
    amplitude: float  # root sum of squares of the harmonics in a fixed band's envelope, in the signal's unit
    row: int  # index of the band in `OrderSpectra`
    log_odds: float = MIN_LOG_ODDS  # of a fault: the search's score, from the impacts or the tones
    tone_log_odds: float = MIN_LOG_ODDS  # of a late fault, from harmonics in the plain spectrum
    size: ImpactSize | None = None  # of a race

    @property
    def is_rattle(self) -> bool:
        """Whether the impacts come in one burst per revolution, as when unbalance lifts the shaft off its seat."""
        return bool(self.size and self.size.max_log_odds < 0)


class Hypothesis(NamedTuple):
    """One explanation of a segment: a fault at `location` of `bearing`, with the shaft at `speed`."""

    location: str  # a fault location, or `BEARING_FAULT` if the impacts fit none
    lines: FaultLines
    speed: Speed | None
    bearing: Candidate | None  # None for impacts that were searched at any order
    verdict: str  # if it is detected: `location`, or less if the evidence cannot identify that
    caveat: str = ""  # why `verdict` is not `location`, or how the race was identified
    tones: ToneSeries | None = None  # if they give its score


@dataclass(frozen=True)
class Finding:
    """A verdict with its reason and supporting measurements."""

    verdict: str
    reason: str
    score: float | None = None  # probability of the most probable fault; None if nothing could be tested
    speed: Speed | None = None
    span: slice | None = None  # sample indices of the segment
    band: Band | None = None
    rate_hz: float | None = None  # impact rate of the most probable fault
    spectrum: tuple[FloatArray, FloatArray] | None = None  # frequencies (Hz), and modulation depth in `band`
    lines: dict[str, FaultLines] = field(default_factory=dict)  # by testable fault location
    other_faults: tuple[str, ...] = ()  # further fault locations, most probable first
    orders: FaultOrders | None = None  # of the bearing that the verdict refers to
    other_sources: tuple[str, ...] = ()  # names of the sources whose impacts were found and removed
