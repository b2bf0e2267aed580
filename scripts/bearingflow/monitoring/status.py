"""Replays each bearing's recordings and events in order of time, to give its status and its history."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import NamedTuple

from bearingflow.monitoring.actions import ACTIONS, MAX_PRIORITY, MEASURE
from bearingflow.monitoring.alarm_rules import AlarmState
from bearingflow.monitoring.axes import AxisTracker
from bearingflow.monitoring.baselines import ALARM_DB
from bearingflow.monitoring.bearing_tracker import SUPPRESSED_STATUSES, BearingState, BearingTracker, PeerLookup, Visit
from bearingflow.monitoring.peers import PeerReferences, select_peer_readings
from bearingflow.monitoring.readings import Reading, to_epoch_days
from bearingflow.monitoring.status_codes import ALARM, OK, UNKNOWN, WATCH
from bearingflow.monitoring.symptoms import FAULT, HIGH_RISE, LOW_RISE, WATCH_SCORE, BaselineComparison
from bearingflow.monitoring.trends import classify_trend
from bearingflow.physics.detection import Reference
from bearingflow.sheets.events import Event

FAULT_WEIGHT = 0.5  # an active fault rule's addition to the ranking score, in alarm limits
# A bearing is overdue when it is this many of its intervals behind the plant, or MAX_AGE_DAYS behind any bearing.
OVERDUE_INTERVALS, MIN_OVERDUE_DAYS, MAX_AGE_DAYS = 3.0, 7.0, 366.0
PLANT_QUANTILE = 0.75  # of the bearings' last times, so that one busy sensor does not make a route overdue


class PointRecords(NamedTuple):
    """The input of one bearing: its `readings`, the ISO 8601 times of the sheet's `replaced`, and its `events`."""

    readings: Sequence[Reading]
    replacements: Sequence[str] = ()
    events: Sequence[Event] = ()
    replay: Replay | None = None
    """To continue with `readings`, which then leave out those that it has replayed. It is changed in place."""
    keep_replay: Callable[[Replay], None] | None = None
    """Is called after the last dated visit, before later events and undated readings change the replay."""

    def list_peer_readings(self) -> list[Reading]:
        """Return readings that include all those that can serve other bearings as a reference."""
        return [*(self.replay.peer_readings if self.replay else ()), *self.readings]


@dataclass
class BearingCondition:
    """A bearing's current state, and its history over `PointRecords.readings`."""

    state: BearingState
    history: list[BearingState] = field(default_factory=list)
    comparisons: list[BaselineComparison] = field(default_factory=list)
    """Every reading's comparison with its baseline, in order of time."""
    axes: list[AxisTracker] = field(default_factory=list)
    """The axes in use, the most severe first."""
    replacements: list[str] = field(default_factory=list)
    unverified_event: Event | None = None
    """A repair that no recording has followed."""
    suppressing_event: Event | None = None
    """The acknowledgement or dismissal that is in force."""
    future_events: list[Event] = field(default_factory=list)
    interval_days: float = math.inf
    is_overdue: bool = False
    geometry_note: str | None = None
    """What is known of an estimated geometry."""

    @property
    def active_alarms(self) -> list[AlarmState]:
        return [alarm for axis in self.axes for alarm in axis.active_alarms]

    @property
    def trend(self) -> str | None:
        return (
            classify_trend(self.axes[0].trend_values, self.axes[0].last.reading.rpm)
            if self.axes and self.state.status != UNKNOWN
            else None
        )

    @property
    def urgency(self) -> tuple[int, int, float]:
        """A sort key that is highest for the most urgent bearing. An unusable sensor keeps a bearing's rank high."""
        state, score = self.state, max(map(_compute_ranking_score, self.axes), default=0.0)
        order = [(OK, OK), (UNKNOWN, OK), (UNKNOWN, WATCH), (WATCH, WATCH), (UNKNOWN, ALARM), (ALARM, ALARM)]
        priority = state.actions[0][1] if state.actions else MAX_PRIORITY + 1
        return order.index((state.status, state.latched_status)), -priority, score


@dataclass
class Replay:
    """A bearing after some of its dated visits."""

    tracker: BearingTracker = field(default_factory=BearingTracker)
    reading_count: int = 0
    event_count: int = 0  # of the events that were applied
    peer_lookups: list[tuple[Reading, float, list[bytes] | None]] = field(default_factory=list)
    """The arguments and the result of each. They are the only input from other bearings."""

    peer_readings: list[Reading] = field(default_factory=list)
    """Those that serve other bearings as a reference."""

    def add_visits(
        self, readings: Sequence[Reading], events: Sequence[Event], find_reference: PeerLookup
    ) -> Iterator[tuple[Visit, BearingState]]:
        """Replay the next dated `readings`, in order of time, among all `events`. Yield each visit and its state."""
        self.reading_count += len(readings)
        self.peer_readings = select_peer_readings([*self.peer_readings, *readings])

        def record_lookup(reading: Reading, day: float) -> Reference | None:
            self.peer_lookups.append((reading, day, _serialise_reference(reference := find_reference(reading, day))))
            return reference

        for time, group in groupby(readings, _get_time):
            visit_readings, day = list(group), to_epoch_days(time)
            visit = self.tracker.compare_visit(visit_readings, day, record_lookup)
            for event in events[self.event_count :]:
                if event.time > time or _precedes_event(visit, time, event, self.tracker):
                    break
                self.tracker, self.event_count = _apply_event(self.tracker, event), self.event_count + 1
                visit = self.tracker.compare_visit(visit_readings, day, record_lookup)
            self.tracker.add_visit(visit)
            yield visit, self.tracker.state

    def has_same_peers(self, find_reference: PeerLookup) -> bool:
        """Return whether `find_reference` gives the references that this replay has used."""
        lookups = self.peer_lookups
        return all(_serialise_reference(find_reference(reading, day)) == used for reading, day, used in lookups)


def find_outdated_replays(points: Sequence[PointRecords]) -> list[int]:
    """Return the indices of a plant's `points` whose `replay` took a reference from others that has since changed."""
    peers = PeerReferences(point.list_peer_readings() for point in points)
    return [
        index
        for index, point in enumerate(points)
        if point.replay and not point.replay.has_same_peers(partial(peers.find_reference, index))
    ]


def compute_conditions(points: Sequence[PointRecords], now: str | None = None) -> list[BearingCondition]:
    """Return the condition of each of a plant's `points`. Events after the ISO 8601 time `now` are only planned.

    By default `now` is the later of the local time and UTC, since a sheet's times may be in either.
    """
    now = now or max(datetime.now(), datetime.now(UTC).replace(tzinfo=None)).isoformat()
    peers = PeerReferences(point.list_peer_readings() for point in points)
    conditions = [_replay_point(point, partial(peers.find_reference, index), now) for index, point in enumerate(points)]
    times = sorted(time for condition in conditions if (time := condition.state.time) and time <= now)
    if times:
        plant_day, newest_day = (to_epoch_days(times[index]) for index in (int(PLANT_QUANTILE * len(times)), -1))
        for condition in conditions:
            _mark_if_overdue(condition, plant_day, newest_day)
    return conditions


def compute_condition(
    readings: Sequence[Reading], replacements: Iterable[str] = (), events: Sequence[Event] = ()
) -> BearingCondition:
    """Return the condition of one bearing alone. The arguments are the fields of `PointRecords`."""
    return compute_conditions([PointRecords(readings, list(replacements), events)])[0]


def _replay_point(point: PointRecords, find_peer_reference: PeerLookup, now: str) -> BearingCondition:
    dated = sorted((reading for reading in point.readings if reading.time), key=_get_time)
    replacements = [Event(time, None, None, "replaced", "") for time in set(point.replacements)]
    events = sorted([*replacements, *point.events], key=lambda event: event.time)
    replay, condition = point.replay or Replay(), BearingCondition(BearingState(None, UNKNOWN))
    for visit, state in replay.add_visits(dated, events, find_peer_reference):
        condition.comparisons += visit.values()
        condition.history.append(state)
    if point.keep_replay:
        point.keep_replay(replay)
    now = max(now, replay.tracker.state.time or "")
    past_events = [event for event in events if event.time <= now]
    tracker, pending = replay.tracker, past_events[replay.event_count :]
    condition.future_events = events[len(past_events) :]
    condition.replacements = sorted({event.time for event in past_events if event.event == "replaced"})
    # An undated recording is left out of the history, but it may be the newest, so it affects the current state.
    undated = [reading for reading in point.readings if not reading.time]
    for event in pending:
        tracker = _apply_event(tracker, event)
    if undated:
        tracker.add_visit(visit := tracker.compare_visit(undated, math.inf, find_peer_reference))
        condition.comparisons += visit.values()
        for event in (event for event in pending if event.event in SUPPRESSED_STATUSES and not replay.reading_count):
            tracker.apply_event(event)
    condition.state, condition.unverified_event = tracker.state, tracker.unverified_event
    condition.suppressing_event = tracker.suppression.event if tracker.suppression else None
    condition.interval_days = tracker.interval_days
    condition.geometry_note = tracker.geometry_history.describe_geometry()
    condition.axes = sorted(
        tracker.axes.values(), key=lambda axis: (axis.severity, _compute_ranking_score(axis)), reverse=True
    )
    return condition


def _get_time(reading: Reading) -> str:
    return reading.time or ""


def _serialise_reference(reference: Reference | None) -> list[bytes] | None:
    return [profile.tobytes() for profile in reference.profiles] if reference else None


def _apply_event(tracker: BearingTracker, event: Event) -> BearingTracker:
    if event.event != "replaced":
        tracker.apply_event(event)
        return tracker
    new_tracker = BearingTracker()
    new_tracker.unverified_event = event
    actions = ((MEASURE, ACTIONS[MEASURE].priority),)
    new_tracker.state = BearingState(
        tracker.state.time, UNKNOWN, since=event.time, actions=actions, due_day=to_epoch_days(event.time)
    )
    return new_tracker


def _precedes_event(visit: Visit, time: str, event: Event, tracker: BearingTracker) -> bool:
    """Return whether `visit`, at `time`, came before `event`, which is dated no later.

    An event with a date alone may be at any time of that day, so it follows the recordings that show a symptom.
    """
    if event.event in SUPPRESSED_STATUSES and event.time == time:
        return True
    if event.time[:10] != time[:10] or event.time[11:].strip("0:.") or not tracker.axes:
        return False
    has_alarm = any(axis.severity for axis in tracker.axes.values())
    scores = [item for comparison in visit.values() for item in comparison.scores.items()]
    if not scores:
        return has_alarm
    # A new bearing may be louder than the old one's baseline, so a rise counts only if it continues a symptom.
    return any(score >= WATCH_SCORE and (has_alarm or name not in (LOW_RISE, HIGH_RISE)) for name, score in scores)


def _mark_if_overdue(condition: BearingCondition, plant_day: float, newest_day: float) -> None:
    state = condition.state
    if not state.time or condition.unverified_event or any(not axis.last.reading.time for axis in condition.axes):
        return
    day, allowed_days = to_epoch_days(state.time), max(OVERDUE_INTERVALS * condition.interval_days, MIN_OVERDUE_DAYS)
    if plant_day - day > allowed_days or newest_day - day > max(allowed_days, MAX_AGE_DAYS):
        actions = (*state.actions, (MEASURE, ACTIONS[MEASURE].priority))
        condition.state, condition.is_overdue = replace(state, actions=actions), True
        if state.status in (OK, WATCH):  # an alarm does not end by neglect
            condition.state = replace(condition.state, status=UNKNOWN, since=state.next_measurement)


def _compute_ranking_score(axis: AxisTracker) -> float:
    """Return the level as a fraction of its alarm limit, so that defect size, not line clarity, decides the rank."""
    last = axis.last_usable or axis.last
    reading, high_rms_g = last.reading, last.reading.levels and last.reading.levels.high_rms_g
    level = max(
        (reading.velocity or 0.0) / reading.limits[2],
        (high_rms_g or 0.0) / reading.acceleration_limits[1],
        last.rise.decibels / ALARM_DB if last.rise else 0.0,
    )
    return level + FAULT_WEIGHT * (FAULT in axis.active_symptoms)
