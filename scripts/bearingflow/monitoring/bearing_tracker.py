"""Tracks one bearing through its visits and events, and combines its axes into one state."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from bearingflow.monitoring import actions
from bearingflow.monitoring.actions import ACTIONS, MAX_INTERVAL_DAYS, STAGES
from bearingflow.monitoring.axes import AxisTracker
from bearingflow.monitoring.baselines import GROWTH_DB
from bearingflow.monitoring.fault_tally import FaultTally
from bearingflow.monitoring.geometry_history import GeometryHistory, get_detected_line
from bearingflow.monitoring.readings import VISIT_SPAN_DAYS, Reading, format_epoch_days, to_epoch_days
from bearingflow.monitoring.severity import classify_stage, select_actions
from bearingflow.monitoring.status_codes import ALARM, OK, SEVERITIES, UNKNOWN, WATCH
from bearingflow.monitoring.suppression import Suppression
from bearingflow.monitoring.symptoms import (
    ACCELERATION,
    FAULT,
    HIGH_RISE,
    MACHINE_SYMPTOMS,
    MODEL,
    BaselineComparison,
    score_fault,
)
from bearingflow.physics.detection import Reference, detect_faults
from bearingflow.sheets.events import Event

RETIREMENT_COUNT = 3  # an axis is dropped after this many recordings of another axis without it
DEFAULT_INTERVAL_DAYS, INTERVAL_COUNT = 30.0, 5
STANDBY_DAYS = 7.0  # a stopped machine keeps its status for this long after it last ran
RECOVERY_DAYS = 28.0  # the time without a stage's symptoms that is evidence of an unstated repair
SUPPRESSED_STATUSES = {"acknowledged": WATCH, "dismissed": OK}
REPAIRS = {
    # Routine greasing must not lift the baseline with a growing fault, so only a clear improvement restarts it.
    "lubricated": ((ACCELERATION, HIGH_RISE), -3.0),
    "balanced": (MACHINE_SYMPTOMS, GROWTH_DB),
    "aligned": (MACHINE_SYMPTOMS, GROWTH_DB),
}
"""The arguments of `AxisTracker.apply_repair`, by event."""

type AxisKey = str
"""Whether the axis is undated, its name, and its number among the axes of that name in one visit."""
type Visit = dict[AxisKey, BaselineComparison]
type PeerLookup = Callable[[Reading, float], Reference | None]


@dataclass(slots=True)
class BearingState:
    """A bearing's status at one time."""

    time: str | None
    status: str
    latched_status: str = OK
    """The status that the active alarm rules give: the last known one while `status` is `unknown`."""
    since: str | None = None
    fault: str | None = None
    worst_reading: Reading | None = None
    """Of the axes' latest readings, the one with the highest velocity for its limits."""
    rise_db: float | None = None
    other_faults: tuple[str, ...] = ()
    severity: str | None = None
    """One of `actions.STAGES`. None until a recording has been assessed."""
    actions: tuple[tuple[str, int], ...] = ()
    """The code (a key of `actions.ACTIONS`) and priority of each action, the most urgent first."""
    due_day: float | None = None
    """Of the next measurement, in days since the Unix epoch."""

    @property
    def next_measurement(self) -> str | None:
        """`due_day` as an ISO 8601 time."""
        return None if self.due_day is None else format_epoch_days(self.due_day)

    @property
    def action(self) -> str | None:
        return self.actions[0][0] if self.actions else None


@dataclass
class BearingTracker:
    """The axes and state of one bearing."""

    axes: dict[AxisKey, AxisTracker] = field(default_factory=dict)
    state: BearingState = field(default_factory=lambda: BearingState(None, UNKNOWN))
    suppression: Suppression | None = None
    unverified_event: Event | None = None
    """An event that ended a rule, and that no recording has followed."""
    geometry_history: GeometryHistory = field(default_factory=GeometryHistory)
    _visit_keys: list[AxisKey] = field(default_factory=list)
    _intervals_days: list[float] = field(default_factory=list)  # the last INTERVAL_COUNT
    _fault_tally: FaultTally = field(default_factory=FaultTally)
    _stage: int | None = None
    _was_lubricated: bool = False
    _last_day: float = -math.inf
    _last_symptom_day: float = -math.inf
    _last_assessed_day: float = -math.inf

    @property
    def interval_days(self) -> float:
        """The usual time between this bearing's recordings."""
        return median(self._intervals_days) if self._intervals_days else DEFAULT_INTERVAL_DAYS

    def compare_visit(self, readings: Iterable[Reading], day: float, find_peer_reference: PeerLookup) -> Visit:
        """Score the `readings` of one time, `day`. Several with the same axis name count as separate axes.

        `find_peer_reference` serves an axis that has no reference of its own.
        """
        axis_counts: dict[str, int] = {}
        visit, usable, pairs = {}, [], []
        for reading in readings:
            axis_counts[reading.axis] = count = axis_counts.get(reading.axis, 0) + 1
            key = f"{'dated' if reading.time else 'undated'} {reading.axis} {count}"
            axis = self.axes.get(key) or AxisTracker()
            visit[key] = comparison = axis.compare_reading(reading, day)
            if levels := comparison.reading.levels:
                reference = axis.get_reference(reading) if comparison.rise else None
                usable.append((axis, comparison, levels, reference))
                if reading.evidence:
                    pairs.append((reading.evidence, reference or find_peer_reference(reading, day)))
        detection = detect_faults(pairs) if pairs else None
        line = None
        if detection and usable[0][1].reading.candidates:
            line = get_detected_line(detection, pairs[detection.axis_index][0])
            detection = self.geometry_history.relocate_fault(detection, line)
        for axis, comparison, levels, reference in usable:
            comparison.detection, comparison.detected_line = detection, line
            if (score := score_fault(comparison, levels, reference is not None, axis.fault_level_db)) is not None:
                comparison.scores[FAULT] = score
        return visit

    def add_visit(self, visit: Visit) -> None:
        """Update the axes and the state with `visit`, the result of `compare_visit` for the next time."""
        self._visit_keys, updated_axes = [*visit], []
        first_usable = None
        for key, comparison in visit.items():
            axis = self.axes.get(key) or self.axes.setdefault(key, AxisTracker())
            axis.add_comparison(comparison)
            updated_axes.append(axis)
            if comparison.reading.levels and not first_usable:
                first_usable = comparison
        first = updated_axes[0].last
        if len(updated_axes) < len(self.axes):
            self._join_earlier_axes(updated_axes, first.day)
        if first.reading.time:
            self._last_day = first.day
            if len(updated_axes[0].comparisons) > 1:
                self._intervals_days.append(first.day - updated_axes[0].comparisons[-2].day)
                del self._intervals_days[:-INTERVAL_COUNT]
        if first_usable:
            self.unverified_event = None
            self.geometry_history.add_line(first_usable.reading.candidates, first_usable.detected_line)
        axes = [*self.axes.values()]
        severity = max([axis.severity for axis in axes])
        if severity and any(FAULT in axis.active_symptoms for axis in axes):
            self._fault_tally.add_visit(visit.values())
        elif self._fault_tally.fault:
            self._fault_tally = FaultTally()
        if self.suppression and (not severity or self.suppression.has_worsened(self.axes)):
            self.suppression = None
        self.state = self._compute_state(first.reading.time, axes, severity)

    def apply_event(self, event: Event) -> None:
        """Apply `event`, of any kind but `replaced`, which needs a new tracker."""
        axes = list(self.axes.values())
        if not axes:
            return
        severity = max(axis.severity for axis in axes)
        if event.event in SUPPRESSED_STATUSES:
            self.suppression = Suppression.from_axes(event, self.axes) if severity else None
        else:
            for axis in axes:
                axis.apply_repair(*REPAIRS[event.event]) if event.event in REPAIRS else axis.restart_baseline()
            self._was_lubricated |= event.event == "lubricated"
            if severity and not any(axis.severity for axis in axes):
                self.unverified_event, self.suppression = event, None
        if event.event != "acknowledged" and (event.event == "dismissed" or not classify_stage(axes)):
            self._stage = self._stage and 0
        self.state = self._compute_state(self.state.time, axes, max(axis.severity for axis in axes))

    def _join_earlier_axes(self, updated_axes: list[AxisTracker], day: float) -> None:
        """Add the axes that were recorded shortly before `day` to the visit, and drop those no longer recorded."""
        retirement_day, previous_day = (_get_earlier_day(updated_axes, offset) for offset in (RETIREMENT_COUNT - 1, 1))
        # An axis in alarm stays, since no measurement has cleared it.
        self.axes = {
            key: axis
            for key, axis in self.axes.items()
            if axis.last.day >= retirement_day or SEVERITIES[axis.severity] == ALARM
        }
        if self.suppression:
            self.suppression.retain_axes(self.axes)
        self._visit_keys = [
            key
            for key, axis in self.axes.items()
            if axis in updated_axes
            or (axis.last.day > previous_day and (day == math.inf or day - axis.last.day < VISIT_SPAN_DAYS))
        ]

    def _select_faults(self) -> tuple[str | None, tuple[str, ...]]:
        """Return the main fault (a location, or else `bearing_fault`, or else a model's label) and the others."""
        if self._fault_tally.fault:
            return self._fault_tally.fault, self._fault_tally.other_faults
        alarms = (alarm for axis in self.axes.values() for alarm in axis.active_alarms if alarm.rule.symptom == MODEL)
        return next((alarm.last_trigger.reading.model_label for alarm in alarms if alarm.last_trigger), None), ()

    def _update_stage(self, axes: Sequence[AxisTracker], stage: int, is_assessed: bool) -> None:
        """Raise the stage to `stage`, that of `axes`. Lower it RECOVERY_DAYS after its status has cleared."""
        held_stage = self._stage or 0
        if stage and stage >= min(held_stage, STAGES.index(actions.MODERATE)):
            self._stage = max(stage, held_stage)
            self._last_symptom_day = max(
                alarm.last_trigger.day for axis in axes for alarm in axis.active_alarms if alarm.last_trigger
            )
        elif is_assessed and (not held_stage or self._last_day - self._last_symptom_day >= RECOVERY_DAYS):
            self._stage = stage
        if is_assessed and not stage:
            self._was_lubricated = False

    def _compute_state(self, time: str | None, axes: Sequence[AxisTracker], severity: int) -> BearingState:
        """Return the state at `time`. `severity` is the highest of `axes`, which are all those in use."""
        visit_axes, previous = [self.axes[key] for key in self._visit_keys], self.state
        is_worst_assessed = is_visit_assessed = False
        for axis in () if self.unverified_event else axes:
            if axis.is_assessed:
                is_worst_assessed |= axis.severity == severity
                is_visit_assessed |= axis in visit_axes
        is_assessed = is_worst_assessed and is_visit_assessed
        latched_status = SEVERITIES[severity]
        if self.suppression:
            latched_status = SUPPRESSED_STATUSES[self.suppression.event.event]
        is_dismissed = bool(self.suppression) and latched_status == OK
        if not is_dismissed:
            self._update_stage(axes, classify_stage(axes) if severity else 0, is_assessed)
        priorities = select_actions(axes, self._was_lubricated) if severity and not self.suppression else {}
        status = latched_status
        if is_assessed:
            self._last_assessed_day = self._last_day
        elif not self.unverified_event and any(axis.last.reading.is_stopped for axis in visit_axes):
            status = latched_status if self._last_day - self._last_assessed_day <= STANDBY_DAYS else UNKNOWN
        else:
            status, has_signal = UNKNOWN, all(axis.last.reading.levels for axis in visit_axes)
            code = actions.CHANGE_SETTINGS if has_signal and not severity else actions.CHECK_SENSOR
            code = actions.MEASURE if self.unverified_event else code
            priorities[code] = ACTIONS[code].priority
        since = previous.since if status == previous.status else None
        if not since:
            alarms = (alarm for axis in axes for alarm in axis.active_alarms if alarm.rule.status == status)
            since = min(filter(None, (alarm.onset.reading.time for alarm in alarms if alarm.onset)), default=time)
        worst_reading, rise_db = _find_extremes(visit_axes)
        fault, other_faults = self._select_faults() if severity and not is_dismissed else (None, ())
        return BearingState(
            time or previous.time,
            status,
            latched_status,
            since,
            fault,
            worst_reading,
            rise_db,
            other_faults,
            None if self._stage is None else STAGES[self._stage],
            tuple(sorted(priorities.items(), key=_rank_action)) if priorities else (),
            self._schedule_measurement(latched_status, priorities.values()),
        )

    def _schedule_measurement(self, status: str, priorities: Iterable[int]) -> float | None:
        if self.unverified_event or self._last_day == -math.inf:
            return to_epoch_days(self.unverified_event.time) if self.unverified_event else None
        # A symptom of the machine, or an unconfirmed one, shortens the interval as a stage of damage does.
        urgency = actions.NO_DAMAGE if status == OK else actions.MODERATE
        urgency = actions.CRITICAL if actions.DANGER_PRIORITY in priorities else urgency
        stage = STAGES[self._stage or 0]
        return self._last_day + min(self.interval_days, MAX_INTERVAL_DAYS[stage], MAX_INTERVAL_DAYS[urgency])


def _find_extremes(axes: Iterable[AxisTracker]) -> tuple[Reading | None, float | None]:
    """Return `BearingState.worst_reading` and `BearingState.rise_db` from the last recordings of `axes`."""
    worst_reading, worst_ratio, rise_db = None, -math.inf, None
    for axis in axes:
        reading, rise = axis.last.reading, axis.last.rise
        if reading.zone and (ratio := (reading.velocity or 0.0) / reading.limits[2]) > worst_ratio:
            worst_reading, worst_ratio = reading, ratio
        if rise and (rise_db is None or rise.decibels > rise_db):
            rise_db = rise.decibels
    return worst_reading, rise_db


def _rank_action(action: tuple[str, int]) -> tuple[int, int]:
    return action[1], list(ACTIONS).index(action[0])


def _get_earlier_day(axes: Iterable[AxisTracker], offset: int) -> float:
    """Return the latest day on which any of `axes` was recorded, `offset` recordings before its last."""
    return max(
        (axis.comparisons[-1 - offset].day for axis in axes if len(axis.comparisons) > offset), default=-math.inf
    )
