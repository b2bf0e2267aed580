"""The baseline of one sensor axis over all its speeds, and the rise of later recordings above it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from operator import sub
from statistics import median
from typing import NamedTuple, Self

from bearingflow.monitoring.levels import BAND_EDGES_HZ, HIGH_BAND_INDEX, SPEED_TOLERANCE, Levels
from bearingflow.monitoring.readings import Reading

GROWTH_DB, WATCH_DB, ALARM_DB = 4.0, 6.0, 10.0
QUANTILE = 0.9
# After CONSECUTIVE_COUNT members, each must be SPACING_RATIO times as far from the first as the one before it.
# An hourly sensor's baseline then samples five days and nights, and a monthly route's holds six or seven visits.
CONSECUTIVE_COUNT, SPACING_RATIO, MAX_MEMBER_COUNT, MAX_SPAN_DAYS = 8, 1.2, 24, 183.0
# The range of exponents with which a healthy machine's amplitudes follow its speed.
MIN_SPEED_EXPONENT, MAX_SPEED_EXPONENT = 0.5, 2.0
CONDITION_ALLOWANCE_DB = 6.0  # for a `condition` that has no members yet, or a speed that only one side states
MAX_SPEED_DISTANCE = math.log1p(SPEED_TOLERANCE)
_EDGES_HZ = BAND_EDGES_HZ.tolist()


class Rise(NamedTuple):
    """The largest increase of any level over its baseline."""

    decibels: float
    band: int | None
    """The index of the band, or None for the velocity."""


class LevelChange(NamedTuple):
    """A recording's levels relative to a baseline. A rise is None if no level is comparable."""

    low_rise: Rise | None = None
    """Of the velocity and the bands under 1 kHz."""
    high_rise: Rise | None = None
    drop_db: float = 0.0
    """The median over the bands of how far they are below the baseline's minimum."""
    baseline_row: int | None = None
    """The `Reading.row` of the first member of the operating point that was compared."""

    @property
    def rise(self) -> Rise | None:
        low, high = self.low_rise, self.high_rise
        return low if not high or (low and low.decibels > high.decibels) else high


@dataclass
class OperatingPoint:
    """The level statistics of the baseline's members at one speed and `condition`: those of the reading `first`."""

    first: Reading
    first_day: float
    last_day: float
    members: list[Levels] = field(default_factory=list)
    upper_db: list[float] = field(default_factory=list)
    lower_db: list[float] = field(default_factory=list)
    velocity: float | None = None
    origin: OperatingPoint | None = None
    """The statistics of the first member alone. None while that is the only one."""

    @classmethod
    def from_reading(cls, first: Reading, levels: Levels, day: float) -> Self:
        """Return the operating point whose only member is `levels` of `first`, measured at `day`."""
        point = cls(first, day, day)
        point.add_member(levels, day)
        return point

    def add_member(self, levels: Levels, day: float) -> None:
        """Add `levels`, measured at `day`, to the statistics."""
        if len(self.members) == 1:
            self.origin = copy(self)
        self.members = [*self.members, levels]
        self.last_day = day
        # The band count depends on the sample rate.
        masks, bands = [item.mask_db for item in self.members], [item.bands_db for item in self.members]
        self.upper_db = [_compute_quantile(values) for values in zip(*masks, strict=False)]
        self.lower_db = [min(values) for values in zip(*bands, strict=False)]
        velocities = [member.velocity_rms for member in self.members if member.velocity_rms]
        self.velocity = _compute_quantile(velocities) if velocities else None

    def has_vacancy(self, day: float) -> bool:
        """Return whether a recording at `day` may become a member."""
        count, span = len(self.members), day - self.first_day
        if count >= MAX_MEMBER_COUNT or span > MAX_SPAN_DAYS:
            return False
        return count < CONSECUTIVE_COUNT or span >= SPACING_RATIO * (self.last_day - self.first_day)

    def compute_distance(self, reading: Reading) -> tuple[bool, float]:
        """Return whether `reading` has another condition, and the magnitude of the logarithm of its speed ratio."""
        first = self.first
        if reading.rpm and first.rpm:
            return reading.condition != first.condition, abs(math.log(reading.rpm / first.rpm))
        return reading.condition != first.condition or bool(reading.rpm or first.rpm), 0.0

    def compare_levels(self, reading: Reading, levels: Levels) -> LevelChange:
        """Return the change of `levels`, which are those of `reading`, beyond what its speed and condition explain."""
        first = self.first
        ratio = reading.rpm / first.rpm if reading.rpm and first.rpm else 1.0
        is_other_condition, distance = self.compute_distance(reading)
        speed_db, allowance_db = 20 * math.log10(ratio), CONDITION_ALLOWANCE_DB * is_other_condition
        offset_db = max(MIN_SPEED_EXPONENT * speed_db, MAX_SPEED_EXPONENT * speed_db) + allowance_db
        upper_db = self.upper_db if distance <= MAX_SPEED_DISTANCE else _shift_bands(self.upper_db, ratio)
        rises = [rise - offset_db for rise in map(sub, levels.bands_db, upper_db, strict=False)]
        velocity_rise = None
        if self.velocity and levels.velocity_rms:
            # Within zone A the velocity, and with it the lowest band, is harmless whatever its ratio to the baseline.
            if levels.velocity_rms >= reading.limits[0]:
                velocity_rise = Rise(20 * math.log10(levels.velocity_rms / self.velocity) - offset_db, None)
            elif rises and reading.zone:
                rises[0] = min(rises[0], 0.0)
        low_rise = _find_largest_rise(rises, 0, HIGH_BAND_INDEX)
        if velocity_rise and (not low_rise or velocity_rise.decibels > low_rise.decibels):
            low_rise = velocity_rise
        median_drop_db = median([*map(sub, self.lower_db, levels.bands_db, strict=False)] or [0.0])
        drop_db = median_drop_db + min(MIN_SPEED_EXPONENT * speed_db, MAX_SPEED_EXPONENT * speed_db) - allowance_db
        return LevelChange(low_rise, _find_largest_rise(rises, HIGH_BAND_INDEX, len(rises)), drop_db, first.row)


@dataclass
class Baseline:
    """The early recordings of one axis in one quantity, grouped into operating points."""

    points: list[OperatingPoint] = field(default_factory=list)

    def compare_levels(self, reading: Reading, levels: Levels) -> LevelChange:
        """Return the change of `levels` of `reading` from the nearest operating point."""
        return self._find_nearest(reading).compare_levels(reading, levels) if self.points else LevelChange()

    def add_reading(self, reading: Reading, levels: Levels, day: float) -> bool:
        """Add `levels` of `reading` at `day` if there is a vacancy for them, and return whether there was.

        They must be near the first member, or for a new operating point near the first point, so that a developing
        fault cannot raise the baseline step by step.
        """
        if self.points:
            point = self._find_nearest(reading)
            if point.compute_distance(reading) <= (False, MAX_SPEED_DISTANCE):
                if not point.has_vacancy(day):
                    return False
                if _exceeds(point.origin or point, reading, levels, WATCH_DB):
                    return False
                point.add_member(levels, day)
                return True
            if any(_exceeds(other, reading, levels, GROWTH_DB) for other in (point, self.points[0])):
                return False
        self.points.append(OperatingPoint.from_reading(reading, levels, day))
        return True

    def _find_nearest(self, reading: Reading) -> OperatingPoint:
        points = self.points
        return points[0] if len(points) == 1 else min(points, key=lambda point: point.compute_distance(reading))


def _find_largest_rise(rises_db: list[float], start: int, stop: int) -> Rise | None:
    if not (selected_db := rises_db[start:stop]):
        return None
    decibels = max(selected_db)
    return Rise(decibels, start + selected_db.index(decibels))


def _exceeds(point: OperatingPoint, reading: Reading, levels: Levels, limit_db: float) -> bool:
    rise = point.compare_levels(reading, levels).rise
    return rise is not None and rise.decibels >= limit_db


def _shift_bands(levels_db: list[float], speed_ratio: float) -> list[float]:
    """Return each band's maximum with the bands whose tones `speed_ratio` moves into it. Resonances do not move."""
    shifted_db = []
    for band, level in enumerate(levels_db):
        start = max(0, bisect_right(_EDGES_HZ, _EDGES_HZ[band] / speed_ratio) - 1)
        shifted_db.append(max([level, *levels_db[start : bisect_left(_EDGES_HZ, _EDGES_HZ[band + 1] / speed_ratio)]]))
    return shifted_db


def _compute_quantile(values: Sequence[float]) -> float:
    """Return the QUANTILE of `values`. On so few values this is far faster than NumPy."""
    ordered = sorted(values)
    index, weight = divmod(QUANTILE * (len(ordered) - 1), 1)
    return (1 - weight) * ordered[int(index)] + weight * ordered[int(index) + (weight > 0)]
