"""Tracks the baseline, the detection reference and the alarm states of one sensor axis of one bearing."""

import math
from array import array
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from bearingflow.monitoring.alarm_rules import ALARM_RULES, CLEAR_COUNT, AlarmState
from bearingflow.monitoring.baselines import CONSECUTIVE_COUNT, Baseline, LevelChange
from bearingflow.monitoring.levels import Levels
from bearingflow.monitoring.readings import Reading
from bearingflow.monitoring.status_codes import ALARM, SEVERITIES
from bearingflow.monitoring.symptoms import (
    ACCELERATION,
    ALARM_SCORE,
    ELEVATED_SCORE,
    FAULT,
    HIGH_RISE,
    LOW_RISE,
    MODEL,
    VELOCITY,
    WATCH_SCORE,
    BaselineComparison,
    compute_bearing_level_db,
    is_impulsive,
    score_levels,
)
from bearingflow.monitoring.trends import get_trend_values
from bearingflow.physics.detection import Reference, build_reference
from bearingflow.physics.fault_evidence import FaultEvidence
from bearingflow.physics.names import INCONCLUSIVE

QUIET_DROP_DB = 10.0
QUIET_REASON = "it is far quieter than the baseline, as from a stopped machine, a loose sensor or a changed gain"
STOPPED_REASON = "the machine was stopped"
REFERENCE_SIZES = (1, 3, 6, 12, 24)  # the counts of healthy recordings at which the reference is rebuilt


@dataclass(eq=False)
class AxisTracker:
    """The history of one axis: its latest baseline comparisons, its trend, and the state of each alarm rule."""

    comparisons: list[BaselineComparison] = field(default_factory=list)
    """The last CONSECUTIVE_COUNT, in order of time."""
    trend_values: array[float] = field(default_factory=lambda: array("d"))
    """`get_trend_values` of each dated comparison."""
    alarm_states: list[AlarmState] = field(default_factory=lambda: [AlarmState(rule) for rule in ALARM_RULES])
    last_usable: BaselineComparison | None = None
    fault_level_db: float | None = None
    """The level at which the active fault last scored an alarm."""
    _first_day: float = math.inf
    _restart_limit_db: float | None = None
    _velocity_peak_hz: float | None = None  # of the latest recording in zone C or D
    _baselines: dict[str, Baseline] = field(default_factory=dict)  # by quantity; "" without one
    _healthy_evidence: dict[str, list[FaultEvidence]] = field(default_factory=dict)  # by unit; "" without one
    _references: dict[str, Reference] = field(default_factory=dict)  # likewise
    _has_seen_rotation: bool = False
    _quiet_count: int = 0

    def __post_init__(self) -> None:
        """Set the attributes that derive from the fields. A checkpoint has only the fields."""
        if self.comparisons:
            self.last: BaselineComparison = self.comparisons[-1]
        self._refresh_alarms()

    @property
    def is_assessed(self) -> bool:
        """Whether the last recording was able to reveal a fault."""
        last = self.last
        return bool(
            last.reading.levels and (last.rise or self.active_alarms or MODEL in last.scores or _is_tested(last))
        )

    def get_reference(self, reading: Reading) -> Reference | None:
        """Return the reference from this axis's healthy recordings in the unit of `reading`, if it has any."""
        return self._references.get(reading.unit or "")

    def compare_reading(self, reading: Reading, day: float) -> BaselineComparison:
        """Return the comparison of `reading` at `day` with the baseline, without the score of FAULT."""
        if reading.is_idle:
            reading = replace(reading, levels=None, unusable_reason=STOPPED_REASON, is_stopped=True)
        if not (levels := reading.levels):
            return BaselineComparison(reading, day)
        baseline = self._baselines.get(levels.quantity or "")
        change = baseline.compare_levels(reading, levels) if baseline else LevelChange()
        if change.drop_db >= QUIET_DROP_DB and not reading.shows_rotation and self._restart_limit_db is None:
            return BaselineComparison(replace(reading, levels=None, unusable_reason=QUIET_REASON), day)
        if baseline and not self._has_seen_rotation and self._is_first_start(reading, levels, baseline):
            change = LevelChange()
        scores = score_levels(reading, levels, change, self._velocity_peak_hz)
        return BaselineComparison(reading, day, change, None, None, scores)

    def add_comparison(self, comparison: BaselineComparison) -> None:
        """Update the alarm states and the baseline with `comparison`, the next in time."""
        if not self.comparisons:
            self._first_day = comparison.day
        self.comparisons = [*self.comparisons[1 - CONSECUTIVE_COUNT :], comparison]
        if comparison.reading.time:
            self.trend_values.extend(get_trend_values(comparison))
        self.last, scores = comparison, comparison.scores
        if not (levels := comparison.reading.levels):
            return
        previous, self.last_usable = self.last_usable, comparison
        if not self._is_idle or (scores and max(scores.values()) >= ELEVATED_SCORE):
            interval_days = comparison.day - previous.day if previous else math.inf
            history_days = comparison.day - self._first_day
            for alarm in self.alarm_states:
                alarm.update(comparison, history_days, interval_days)
            self._refresh_alarms()
        if scores.get(VELOCITY, 0.0) >= WATCH_SCORE:
            self._velocity_peak_hz = levels.peak_hz
        if scores.get(FAULT, 0.0) >= ALARM_SCORE:
            self.fault_level_db = compute_bearing_level_db(levels)
        elif FAULT not in self.active_symptoms:
            self.fault_level_db = None
        if comparison.reading.time:
            self._update_baseline(comparison, levels)

    def restart_baseline(self) -> None:
        """Discard the baseline and the rules that depend on it."""
        self._clear_baseline()
        self.alarm_states = [
            AlarmState(alarm.rule) if alarm.rule.symptom in (HIGH_RISE, LOW_RISE) else alarm
            for alarm in self.alarm_states
        ]
        self._refresh_alarms()

    def apply_repair(self, symptoms: Collection[str], restart_limit_db: float) -> None:
        """Suspend the rules of `symptoms` until the next recording.

        That recording restarts the baseline if its high-frequency rise is under `restart_limit_db`.
        """
        for alarm in self.active_alarms:
            alarm.is_repaired = alarm.rule.symptom in symptoms
        self._restart_limit_db = restart_limit_db
        self._refresh_alarms()

    def _clear_baseline(self) -> None:
        self._baselines, self._healthy_evidence, self._references = {}, {}, {}
        self._has_seen_rotation = False
        self._quiet_count = 0

    def _refresh_alarms(self) -> None:
        """Derive the summaries of `alarm_states`. `severity` is an index into SEVERITIES."""
        self.active_alarms = [alarm for alarm in self.alarm_states if alarm.onset and not alarm.is_repaired]
        self.active_symptoms = {alarm.rule.symptom for alarm in self.active_alarms}
        self._is_idle = all(alarm.is_idle for alarm in self.alarm_states)
        self.severity = max((SEVERITIES.index(alarm.rule.status) for alarm in self.active_alarms), default=0)

    def _is_first_start(self, reading: Reading, levels: Levels, baseline: Baseline) -> bool:
        """Return whether `baseline` is of a stopped machine: `reading` shows rotation, and all bands jump."""
        if not reading.shows_rotation or reading.fault or is_impulsive(levels):
            return False
        point = baseline.points[0]
        rises = [level - upper for level, upper in zip(levels.bands_db, point.upper_db, strict=False)]
        return not point.first.shows_rotation and min(rises, default=0.0) >= QUIET_DROP_DB

    def _update_baseline(self, comparison: BaselineComparison, levels: Levels) -> None:
        reading, scores, change = comparison.reading, comparison.scores, comparison.change
        quantity, unit = levels.quantity or "", reading.unit or ""
        restart_limit_db, self._restart_limit_db = self._restart_limit_db, None
        self._quiet_count = self._quiet_count + 1 if change.drop_db >= QUIET_DROP_DB else 0
        if self.fault_level_db is not None or scores.get(ACCELERATION, 0.0) >= ALARM_SCORE:
            return
        rise = change.high_rise or change.low_rise
        is_improved = restart_limit_db is not None and rise is not None and rise.decibels < restart_limit_db
        is_first_start = quantity in self._baselines and change.baseline_row is None
        if (is_improved and not self.active_alarms) or is_first_start or self._quiet_count >= CLEAR_COUNT:
            self.restart_baseline()
        elif self._quiet_count:
            return
        self._has_seen_rotation = self._has_seen_rotation or reading.shows_rotation
        if not self.active_symptoms.isdisjoint((HIGH_RISE, LOW_RISE)):
            return
        if quantity in self._baselines:
            if SEVERITIES[self.severity] == ALARM and scores.get(FAULT, 0.0) >= WATCH_SCORE:
                return
        elif is_impulsive(levels) and not _is_tested(comparison):  # the impacts may be those of a fault
            return
        else:
            self._baselines[quantity] = Baseline()
        is_added = self._baselines[quantity].add_reading(reading, levels, comparison.day)
        if is_added and reading.evidence and not comparison.fault:
            evidence = self._healthy_evidence.setdefault(unit, [])
            evidence.append(reading.evidence)
            if len(evidence) in REFERENCE_SIZES:
                self._references[unit] = build_reference(evidence)


def _is_tested(comparison: BaselineComparison) -> bool:
    """Return whether the physics was able to search the recording for fault lines."""
    evidence = comparison.reading.evidence
    return comparison.verdict not in (None, INCONCLUSIVE) or (evidence is not None and evidence.score is not None)
