"""The inputs of the alarm rules from one recording."""

import math
from collections import UserList
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bearingflow.bearings.geometry import FaultOrders
from bearingflow.monitoring.levels import MM_S2_PER_UNIT, SLOW_RPM, Levels
from bearingflow.monitoring.patterns import MAINS_HZ, SHAFT_PATTERNS
from bearingflow.monitoring.zones import (
    DEFAULT_LIMITS,
    ISO_LIMITS,
    MIN_ISO_RPM,
    Limits,
    classify_zone,
    get_acceleration_limits,
)
from bearingflow.physics.fault_evidence import FaultEvidence
from bearingflow.physics.names import INCONCLUSIVE, NO_FAULT
from bearingflow.recordings.source import Candidate

EPOCH, SECONDS_PER_DAY = datetime(1970, 1, 1), 86_400.0
VISIT_SPAN_DAYS = 0.9  # recordings that are made within this time belong to one visit
HUM_TOLERANCE_HZ = 1.0
IDLE_G, IDLE_MM_S = 0.005, 0.3  # RMS; a machine that turns at SLOW_RPM or more exceeds one of them

type PointKind = tuple[FaultOrders | None, tuple[Candidate, ...], str | None, float | None, str | None]
"""A point's orders or else its candidates, and its unit, sample rate and direction."""


class CandidateList(UserList[Candidate]):
    """Candidates in a type of their own, so that their JSON encoding can keep which orders are `EstimatedOrders`."""


@dataclass(slots=True)
class Reading:
    """One recording's time, operating point, levels, physics verdict and model label."""

    row: int
    """The index among the bearing's readings, in order of time."""
    time: str | None = None
    axis: str = ""
    levels: Levels | None = None
    """None if the recording is unusable. `unusable_reason` then gives the cause."""
    unusable_reason: str | None = None
    rpm: float | None = None
    is_speed_measured: bool = False
    unit: str | None = None
    condition: str | None = None
    limits: Limits = DEFAULT_LIMITS
    has_default_limits: bool = False
    """Whether the sheet gives neither `iso_class` nor `velocity_limits`."""
    custom_acceleration_limits: tuple[float, float] | None = None
    """The sheet's `acceleration_limits`."""
    is_stopped: bool = False
    """Whether the recording is flagged `stopped`."""
    kind: PointKind | None = None
    """Equal for points that can be each other's reference: the same bearing, unit, sample rate and direction."""
    candidates: CandidateList | None = None
    """The source's, which are estimates if only a designation is known."""
    evidence: FaultEvidence | None = None
    verdict: str | None = None
    model_label: str | None = None
    model_finds_fault: bool | None = None
    """None if there is no model, it has no healthy class, or its label is unreliable."""
    zone: str | None = field(init=False)
    """The ISO velocity zone. An incomplete band gives a lower bound, so it can establish only C or D."""

    def __post_init__(self) -> None:
        self.zone = classify_levels(self.levels, self.rpm, self.limits)

    @property
    def fault(self) -> str | None:
        return None if self.verdict in (NO_FAULT, INCONCLUSIVE) else self.verdict

    @property
    def velocity(self) -> float | None:
        return self.levels.velocity_rms if self.levels else None

    @property
    def acceleration_limits(self) -> Limits:
        """The watch, alarm and danger limits of `Levels.high_rms_g`."""
        return get_acceleration_limits(self.rpm, self.custom_acceleration_limits)

    @property
    def shows_rotation(self) -> bool:
        """Whether the recording itself shows that the shaft turns."""
        return self.is_speed_measured or bool(self.levels and self.levels.pattern in SHAFT_PATTERNS)

    @property
    def is_idle(self) -> bool:
        """Whether the levels are too low for a running machine, which mains hum can hide from the flag `stopped`."""
        levels = self.levels
        if not levels or levels.quantity != "acceleration" or (levels.velocity_rms or IDLE_MM_S) >= IDLE_MM_S:
            return False
        rms_g = math.sqrt(sum(10 ** (level / 10) for level in levels.bands_db)) / MM_S2_PER_UNIT["g"]
        # Hum near the shaft's frequency passes for a measured speed, and for a 1x peak.
        is_hum = any(abs((levels.peak_hz or 0.0) - hz) <= HUM_TOLERANCE_HZ for hz in MAINS_HZ)
        has_shaft_peak = levels.pattern in SHAFT_PATTERNS and not is_hum
        return rms_g < IDLE_G and (self.rpm or 0) >= SLOW_RPM and not has_shaft_peak and not self.fault

    @property
    def is_below_standard(self) -> bool:
        """Whether the limits are the standard's, and the shaft is slower than the standard covers."""
        return _is_below_standard(self.rpm, self.limits)


def classify_levels(levels: Levels | None, rpm: float | None, limits: Limits) -> str | None:
    """Return `Reading.zone` for `levels` at `rpm` under the velocity `limits`."""
    if not levels or levels.velocity_rms is None or _is_below_standard(rpm, limits):
        return None
    zone = classify_zone(levels.velocity_rms, limits)
    return zone if levels.is_full_band or zone in "CD" else None


def _is_below_standard(rpm: float | None, limits: Limits) -> bool:
    return (rpm or MIN_ISO_RPM) < MIN_ISO_RPM and limits in ISO_LIMITS.values()


def to_epoch_days(time: str) -> float:
    """Convert the ISO 8601 `time` to days since the Unix epoch."""
    return (datetime.fromisoformat(time) - EPOCH).total_seconds() / SECONDS_PER_DAY


def format_epoch_days(day: float) -> str:
    """Convert `day`, in days since the Unix epoch, to an ISO 8601 time in whole seconds."""
    return (EPOCH + timedelta(seconds=round(day * SECONDS_PER_DAY))).isoformat()
