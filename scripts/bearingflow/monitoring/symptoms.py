"""Scores each symptom of a recording on one scale: 1 at its watch limit, 2 at its alarm limit and 3 at danger."""

import math
from dataclasses import dataclass, field

from bearingflow.bearings.history import DetectedLine
from bearingflow.monitoring.baselines import ALARM_DB, GROWTH_DB, WATCH_DB, LevelChange, Rise
from bearingflow.monitoring.levels import Levels
from bearingflow.monitoring.readings import Reading
from bearingflow.monitoring.zones import DANGER_RATIO, Limits, get_envelope_limits
from bearingflow.physics.detection import Detection
from bearingflow.physics.names import FAULT_VERDICTS, NO_FAULT

FAULT, ACCELERATION, HIGH_RISE = BEARING_SYMPTOMS = ("fault", "acceleration", "high_rise")
VELOCITY, LOW_RISE = MACHINE_SYMPTOMS = ("velocity", "low_rise")
MODEL = "model"
ELEVATED_SCORE, WATCH_SCORE, ALARM_SCORE, DANGER_SCORE = 0.5, 1.0, 2.0, 3.0
IMPULSIVE_KURTOSIS = 5.0
PRONOUNCED_FRACTION = 0.1  # of the envelope's watch limit
RECOVERY_DB = 10.0  # the fall from a fault's level that is evidence of health without a baseline or a verdict


@dataclass(slots=True, eq=False)
class BaselineComparison:
    """A reading, its `change` from the baseline, the `detection` of its visit, and its symptoms' `scores`."""

    reading: Reading
    day: float = math.inf
    """Since the Unix epoch. Infinite for an undated reading, which counts as the newest."""
    change: LevelChange = LevelChange()  # noqa: RUF009
    detection: Detection | None = None
    detected_line: DetectedLine | None = None
    """The line behind `detection`, with its location before the bearing's history was applied."""
    scores: dict[str, float] = field(default_factory=dict)
    """A symptom is absent if the recording is no evidence for or against it."""
    rise: Rise | None = field(init=False)
    """The larger rise of `change`."""

    def __post_init__(self) -> None:
        self.rise = self.change.rise

    @property
    def baseline_row(self) -> int | None:
        """The `Reading.row` of the baseline's member that is nearest in speed."""
        return self.change.baseline_row

    @property
    def verdict(self) -> str | None:
        """The verdict against the reference, or else that of the recording alone."""
        return self.detection.verdict if self.detection else self.reading.verdict

    @property
    def fault(self) -> str | None:
        return verdict if (verdict := self.verdict) in FAULT_VERDICTS else None


def score_levels(reading: Reading, levels: Levels, change: LevelChange, peak_hz: float | None) -> dict[str, float]:
    """Return the scores of all symptoms but FAULT, from `levels` of `reading` and their `change` from the baseline.

    `peak_hz` is the velocity peak behind an active rule. An incomplete band that includes it is evidence of health.
    """
    scores = {}
    band_hz = levels.velocity_band_hz
    if reading.zone or (peak_hz and band_hz and band_hz[0] <= peak_hz <= band_hz[1] and not reading.is_below_standard):
        _, watch, alarm = reading.limits
        scores[VELOCITY] = score_level(levels.velocity_rms, (watch, alarm, DANGER_RATIO * alarm))
    if levels.envelope_g is not None:
        scores[ACCELERATION] = max(score_accelerations(reading, levels))
    for symptom, rise in ((LOW_RISE, change.low_rise), (HIGH_RISE, change.high_rise)):
        if rise:  # a ratio alone is never a danger
            scores[symptom] = min(ALARM_SCORE, WATCH_SCORE + (rise.decibels - WATCH_DB) / (ALARM_DB - WATCH_DB))
    if reading.model_finds_fault is not None:
        scores[MODEL] = WATCH_SCORE * reading.model_finds_fault
    return scores


def score_accelerations(reading: Reading, levels: Levels) -> tuple[float, float]:
    """Return the scores of the high-frequency RMS and of the envelope level, which are `levels` of `reading`."""
    envelope_limits = get_envelope_limits(reading.rpm, reading.custom_acceleration_limits)
    return score_level(levels.high_rms_g, reading.acceleration_limits), score_level(levels.envelope_g, envelope_limits)


def score_level(level: float | None, limits: Limits) -> float:
    """Return the score of `level`, interpolated logarithmically between the watch, alarm and danger `limits`."""
    if not level:
        return -math.inf
    index = int(level >= limits[1])
    return WATCH_SCORE + index + math.log(level / limits[index]) / math.log(limits[index + 1] / limits[index])


def score_fault(
    comparison: BaselineComparison, levels: Levels, has_own_reference: bool, fault_level_db: float | None
) -> float | None:
    """Return the score of FAULT for `comparison`, whose other symptoms are scored, or None if it is inconclusive.

    `fault_level_db` is `compute_bearing_level_db` of the latest recording that scored an alarm for the active fault.
    """
    scores, change, detection = comparison.scores, comparison.change, comparison.detection
    rise = change.high_rise or change.low_rise
    growth_db = detection.growth_db if detection and has_own_reference else {}
    acceleration = scores.get(ACCELERATION, 0.0)
    if fault := comparison.fault:
        if acceleration >= ALARM_SCORE:  # two independent symptoms confirm each other at once
            return DANGER_SCORE
        has_grown = growth_db.get(fault, 0.0) >= WATCH_DB or (rise is not None and rise.decibels >= WATCH_DB)
        is_large = max(acceleration, scores.get(VELOCITY, 0.0) - 1) >= WATCH_SCORE
        is_pronounced = not growth_db and _has_pronounced_impacts(comparison.reading, levels)
        return ALARM_SCORE if has_grown or is_large or is_pronounced else WATCH_SCORE
    # Lines that grow at several locations leave the detection inconclusive, but they confirm an active fault.
    if fault_level_db is not None and comparison.verdict != NO_FAULT and scores.get(HIGH_RISE, 0.0) >= WATCH_SCORE:
        impact_growths_db = [value for name, value in growth_db.items() if name != "cage"]
        if max(impact_growths_db, default=0.0) >= ALARM_DB:
            return ALARM_SCORE
    # Spreading damage smears the fault lines, so their absence alone is no evidence of health.
    has_recovered = fault_level_db is not None and compute_bearing_level_db(levels) <= fault_level_db - RECOVERY_DB
    if not (rise.decibels < GROWTH_DB if rise else fault_level_db is None or has_recovered):
        return None
    if comparison.verdict == NO_FAULT:
        return 0.0
    # Some machines are always inconclusive. Their evidence is lines back at the reference's, or a fall of the level.
    is_at_reference = max(growth_db.values(), default=math.inf) < GROWTH_DB
    return 0.0 if is_at_reference or (has_recovered and not is_impulsive(levels)) else None


def compute_bearing_level_db(levels: Levels) -> float:
    """Return the largest band level of `levels` above the lowest band, which holds the shaft's harmonics."""
    return max(levels.bands_db[1:] or levels.bands_db, default=0.0)


def is_impulsive(levels: Levels) -> bool:
    """Return whether impacts dominate the signal with `levels`."""
    return (levels.kurtosis or 0.0) >= IMPULSIVE_KURTOSIS


def _has_pronounced_impacts(reading: Reading, levels: Levels) -> bool:
    """Return whether the impacts are too large for the faint lines that a healthy bearing can have."""
    limit = PRONOUNCED_FRACTION * get_envelope_limits(reading.rpm, reading.custom_acceleration_limits)[0]
    return is_impulsive(levels) and (levels.envelope_g is None or levels.envelope_g >= limit)
