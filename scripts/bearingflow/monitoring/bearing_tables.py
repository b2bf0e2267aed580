"""Groups a sheet's results by bearing, in order of priority, and writes the tables of `diagnose`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from bearingflow.monitoring.actions import ACTIONS, STAGES
from bearingflow.monitoring.advice import build_advice
from bearingflow.monitoring.bearing_logs import HISTORY_COLUMNS, BearingLog, build_history_columns
from bearingflow.monitoring.checkpoints import BearingInputs, replay_bearings
from bearingflow.monitoring.recording_results import RecordingResult
from bearingflow.monitoring.recording_tables import write_recording_tables
from bearingflow.monitoring.result_cache import ResultCache
from bearingflow.monitoring.status import BearingCondition
from bearingflow.monitoring.status_codes import ALARM, OK, UNKNOWN, WATCH
from bearingflow.recordings.source import Source
from bearingflow.sheets.events import REPLACED, Event, assign_events, fold_name
from bearingflow.spreadsheets import write_csv, write_lines

STATUS_COLUMNS = (
    *("machine", "bearing_id", "status", "fault", "since", "last_time"),
    *("velocity_rms_mm_s", "zone", "trend", "reason"),
    *("other_faults", "severity", "action", "next_measurement", "changed"),
)
WORK_LIST_COLUMNS = (
    *("priority", "machine", "bearing_id", "action", "description", "changed", "previous_priority"),
    *("status", "previous_status", "fault", "severity", "since", "last_time", "next_measurement", "reason"),
)
NEW, WORSE, BETTER, OTHER_ACTION = "new", "worse", "better", "action"
AFTER_ALL_TIMES = "~"  # sorts after each ISO 8601 time
STATUS_RANKS = {OK: 0, UNKNOWN: 1, WATCH: 2, ALARM: 3}


class StatusSnapshot(NamedTuple):
    """The part of a bearing's state that one run compares with the next."""

    status: str
    severity: str | None
    priorities: dict[str, int]  # by action code


@dataclass
class MonitoredBearing:
    """One bearing of one machine, and its condition."""

    machine: str | None
    name: str
    condition: BearingCondition
    events: Sequence[Event] = ()
    """In order of time, including the sheet's `replaced` dates."""
    user_cells: dict[str, str] = field(default_factory=dict)
    """The latest non-empty cell of each of the user's own columns, by header."""
    previous: StatusSnapshot | None = None
    """Of the last run. None if that did not have this bearing."""
    result_indices: Sequence[int] = ()
    """The index among the plant's results of each `Reading.row`."""
    log: BearingLog = field(default_factory=BearingLog)
    """Of all visits. `condition` has no comparisons, and only the history after a checkpoint."""

    @cached_property
    def advice(self) -> tuple[str, str]:
        return build_advice(self.condition)

    @cached_property
    def trend(self) -> str | None:
        return self.condition.trend

    @property
    def snapshot(self) -> StatusSnapshot:
        state = self.condition.state
        return StatusSnapshot(state.status, state.severity, dict(state.actions))

    @property
    def changed(self) -> str | None:
        """`new`, `worse`, `better`, or `action` if only the actions differ from the last run's; or else None."""
        old, new = self.previous, self.snapshot
        if not old:
            return NEW
        change = STATUS_RANKS[new.status] - STATUS_RANKS[old.status]
        if new.status == UNKNOWN and change:  # losing sight of a bearing is no improvement
            return WORSE
        if not change and new.severity in STAGES and old.severity in STAGES:
            change = STAGES.index(new.severity) - STAGES.index(old.severity)
        if change:
            return WORSE if change > 0 else BETTER
        return None if new.priorities == old.priorities else OTHER_ACTION

    def to_status_row(self) -> dict[str, object]:
        """Return the bearing's values of STATUS_COLUMNS."""
        state = self.condition.state
        history_columns = build_history_columns(self.machine, self.name, [state])
        return {column: cells[0] for column, cells in history_columns.items()} | {
            "last_time": state.time,
            "trend": self.trend,
            "reason": " ".join(self.advice).strip(),
            "other_faults": ";".join(state.other_faults),
            "action": state.action,
            "next_measurement": state.next_measurement,
            "changed": self.changed,
        }

    def iter_work_rows(self) -> Iterator[dict[str, object]]:
        """Yield the values of WORK_LIST_COLUMNS for each of the bearing's actions."""
        for action, priority in self.condition.state.actions:
            previous_priority = self.previous.priorities.get(action) if self.previous else None
            if previous_priority is None:
                changed: str | None = NEW
            elif previous_priority != priority:
                changed = WORSE if priority < previous_priority else BETTER
            else:
                changed = None if self.changed == OTHER_ACTION else self.changed
            yield self.to_status_row() | {
                "priority": priority,
                "action": action,
                "description": ACTIONS[action].title,
                "changed": changed,
                "previous_priority": previous_priority,
                "previous_status": self.previous and self.previous.status,
            }


def group_by_bearing(
    results: Sequence[RecordingResult],
    events: Iterable[Event] = (),
    notices: list[str] | None = None,
    cache: ResultCache | None = None,
) -> list[MonitoredBearing]:
    """Group `results` by machine and `bearing_id`, most urgent first. A row without an ID is a bearing by itself.

    A message for each of `events` that applies to no bearing is appended to `notices`. `cache` has the checkpoints.
    """
    indices_by_bearing = _group_indices(results)
    assigned_events, messages = assign_events(events, {key[:2] for key in indices_by_bearing})
    if notices is not None:
        notices += messages
    inputs, user_cells = [], []
    for (machine, name, _), indices in indices_by_bearing.items():
        sources = [results[index].source for index in indices]
        user_cells.append(_merge_user_cells(sources))
        dates = {source.replaced for source in sources if source.replaced}
        replacements = [Event(date, machine, name, REPLACED) for date in dates]
        bearing_events = sorted([*replacements, *assigned_events.get((machine, name), [])], key=attrgetter("time"))
        indices.sort(key=lambda index: results[index].source.time or AFTER_ALL_TIMES)
        inputs.append(BearingInputs(machine, name, [results[index] for index in indices], bearing_events))
    bearings = [
        MonitoredBearing(machine, name, condition, bearing_events, cells, None, indices, log)
        for (machine, name, _, bearing_events), (condition, log), cells, indices in zip(
            inputs,
            replay_bearings(inputs, cache or ResultCache()),
            user_cells,
            indices_by_bearing.values(),
            strict=True,
        )
    ]
    return sorted(bearings, key=lambda bearing: bearing.condition.urgency, reverse=True)


def write_tables(
    results: Sequence[RecordingResult],
    bearings: Sequence[MonitoredBearing],
    output_directory: Path,
    cache: ResultCache | None = None,
) -> list[tuple[object, ...]]:
    """Write the CSV tables of `results` and `bearings` to `output_directory`. Return the cells of verdicts.csv."""
    # A user's column with the name of one of ours, such as `status`, gets a prefix.
    reserved = {*STATUS_COLUMNS, *WORK_LIST_COLUMNS}
    headers = dict.fromkeys(header for bearing in bearings for header in bearing.user_cells)
    user_columns = {f"sheet_{header}" if header.casefold() in reserved else header: header for header in headers}
    status_rows, work_rows = [], []
    for bearing in bearings:
        user_cells = {column: bearing.user_cells.get(header) for column, header in user_columns.items()}
        status_rows.append(bearing.to_status_row() | user_cells)
        work_rows += [row | user_cells for row in bearing.iter_work_rows()]
    work_rows.sort(key=itemgetter("priority"))
    write_csv(output_directory / "status.csv", (*STATUS_COLUMNS, *user_columns), status_rows)
    write_csv(output_directory / "work_list.csv", (*WORK_LIST_COLUMNS, *user_columns), work_rows)
    write_lines(output_directory / "history.csv", HISTORY_COLUMNS, [bearing.log.history_text for bearing in bearings])
    return write_recording_tables(results, output_directory, cache or ResultCache())


def _group_indices(results: Sequence[RecordingResult]) -> dict[tuple[str | None, str, int | None], list[int]]:
    """Return the indices of `results` by machine, bearing and, for a row without a `bearing_id`, its own index."""
    machine_spellings: dict[str, str] = {}
    bearing_spellings: dict[str, str] = {}
    machines_by_bearing = defaultdict(set)
    for machine, bearing_id in dict.fromkeys((result.source.machine, result.source.bearing_id) for result in results):
        name = bearing_spellings.setdefault(fold_name(bearing_id), bearing_id or "")
        if machine:
            machines_by_bearing[name].add(machine_spellings.setdefault(fold_name(machine), machine))
    indices_by_bearing: dict[tuple[str | None, str, int | None], list[int]] = defaultdict(list)
    for index, result in enumerate(results):
        if not result.is_counted:
            continue
        source = result.source
        machine = machine_spellings.get(fold_name(source.machine))
        if name := bearing_spellings[fold_name(source.bearing_id)]:
            machines = machines_by_bearing[name]
            indices_by_bearing[machine or (min(machines) if len(machines) == 1 else None), name, None].append(index)
        else:
            name = (source.name or source.origin) + (f" ({source.channel})" if source.channel else "")
            indices_by_bearing[machine, name, index].append(index)
    return indices_by_bearing


def _merge_user_cells(sources: Sequence[Source]) -> dict[str, str]:
    """Return the latest non-empty cell of each of the user's columns in `sources`, in the first one's column order."""
    cells = dict(sources[0].user_cells)
    rows = [source.user_cells for source in sorted(sources, key=lambda source: source.time or "")]
    for row, _ in groupby(rows):
        cells |= {header: cell for header, cell in row if cell}
    return cells
