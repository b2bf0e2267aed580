"""The accuracy figures of docs/status.md. Each function takes the rigs' `directories` by name, and returns rows."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import theilslopes

from bearingflow.diagnosis import diagnose
from bearingflow.monitoring.actions import NO_DAMAGE, STAGES
from bearingflow.monitoring.baselines import ALARM_DB
from bearingflow.monitoring.bearing_tracker import BearingState
from bearingflow.monitoring.examination import examine_recording
from bearingflow.monitoring.levels import compute_power_spectra, measure_levels
from bearingflow.monitoring.readings import Reading, to_epoch_days
from bearingflow.monitoring.recording_results import build_result
from bearingflow.monitoring.status import PointRecords, compute_condition, compute_conditions
from bearingflow.monitoring.status_codes import ALARM, OK, SEVERITIES, UNKNOWN, WATCH
from bearingflow.monitoring.trends import LOAD_VARIATION_DB, estimate_change_db, get_recent_windows
from bearingflow.recordings.reading import read
from bearingflow.recordings.source import Source
from bearingflow.sheets.events import Event, read_events
from bearingflow.sheets.parsing import read_sheet
from bearingflow.simulation.plant import ROUTE_SCENARIOS, write_route
from bearingflow.simulation.plant_history import FAULT_KINDS, PlantedFault, write_plant_history


def measure_onsets(directories: Mapping[str, Path], strides: Mapping[str, int]) -> Iterator[dict[str, object]]:
    """Yield a row per bearing: its final state, and the fraction of its life that was left at each stage.

    `strides` has, by rig, the step between the snapshots that are used. The last is always among them.
    """
    for rig, directory in directories.items():
        sources = read_sheet(directory / "samples.csv")[:: -strides.get(rig, 1)][::-1]
        points = _measure_points(sources, [])
        for (_, bearing), condition in zip(points, compute_conditions(list(points.values())), strict=True):
            yield {"rig": rig, "bearing": bearing} | _summarise_life(condition.history)


def measure_plant(
    directories: Mapping[str, Path], seed: int, machines: int, visits: int
) -> Iterator[dict[str, object]]:
    """Yield a row for each of the `machines` of the plant of `seed`, which a monthly route measures `visits` times.

    A fault counts as flagged if the first action is the right one at the last visit before its repair.
    """
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        faults = write_plant_history(directory, machines, visits, seed)
        points = _measure_points(read_sheet(directory / "samples.csv"), read_events(directory / "events.csv")[0])
    for (machine, _), condition in zip(points, compute_conditions(list(points.values())), strict=True):
        yield {"machine": machine} | _score_history(condition.history, faults.get(machine or ""))


def measure_route(directories: Mapping[str, Path], seed: int) -> Iterator[dict[str, object]]:
    """Yield each machine's true fault, final status and the initials of its statuses, on the route of `seed`."""
    with tempfile.TemporaryDirectory() as directory:
        sheet = write_route(Path(directory), ROUTE_SCENARIOS, 14, 3, seed)
        statuses, history = _compute_tables(sheet, "status", "history")
    true_faults = {scenario.machine: scenario.fault for scenario in ROUTE_SCENARIOS}
    for row in statuses[["machine", "status", "trend", "reason"]].fillna("").to_dict("records"):
        initials = "".join(history.status[history.machine == row["machine"]].str[0])
        yield row | {"true_fault": true_faults[row["machine"]], "history": initials}


def backtest_forecasts(directories: Mapping[str, Path]) -> Iterator[dict[str, object]]:
    """Yield the median factor by which two forecasts miss the time to alarm, by bearing and for `all`.

    A forecast is made wherever the trend is `rising` before the alarm limit is reached. `line` extrapolates the recent
    rises, and `naive` is the time that those recordings span. `coverage` is that of the line's 90% interval.
    """
    readings = defaultdict(list)
    for source in (source for directory in directories.values() for source in read_sheet(directory / "samples.csv")):
        recording = read(source)
        levels = measure_levels(recording, compute_power_spectra(recording, source.rpm), source.rpm)
        readings[source.bearing_id].append(Reading(0, source.time, source.channel or "", levels, rpm=source.rpm))
    errors = defaultdict(list)
    for bearing, bearing_readings in readings.items():
        condition = compute_condition(bearing_readings)
        for axis in condition.axes:
            comparisons = [item for item in condition.comparisons if item.reading.axis == axis.last.reading.axis]
            series = [(item.day, item.rise.decibels) for item in comparisons if item.rise]
            for error in _compute_forecast_errors(*np.reshape(series, (-1, 2)).T):
                errors[bearing].append(error)
                errors["all"].append(error)
    for bearing, rows in errors.items():
        (line, naive, _), coverage = np.median(rows, axis=0), np.mean(rows, axis=0)[2]
        yield {"bearing": bearing, "forecast_count": len(rows), "line": line, "naive": naive, "coverage": coverage}


def _compute_forecast_errors(days: np.ndarray, rises_db: np.ndarray) -> Iterator[tuple[float, float, bool]]:
    """Yield each forecast's error factors (line, naive), and whether the line's interval covers the alarm date."""
    alarm_index = next((i for i in range(len(days) - 2) if rises_db[i : i + 3].min() >= ALARM_DB), 0)
    for count in range(1, alarm_index + 1):
        points = list(zip(days[:count], np.maximum(rises_db[:count], LOAD_VARIATION_DB), strict=True))
        if rising := [window for window in get_recent_windows(points) if estimate_change_db(window) > 0]:
            recent = slice(count - len(rising[0]), count)
            offsets, days_left = days[recent] - days[count - 1], days[alarm_index] - days[count - 1]
            slope, level, low_slope, high_slope = theilslopes(rises_db[recent], offsets, 0.9)
            if level < ALARM_DB and slope > 0:
                line, earliest, latest = (ALARM_DB - level) / np.maximum([slope, high_slope, low_slope], 1e-9)
                line_error, naive_error = (max(value / days_left, days_left / value) for value in (line, -offsets[0]))
                yield line_error, naive_error, earliest <= days_left <= latest


def _compute_tables(sheet: Path, *names: str) -> list[pd.DataFrame]:
    """Diagnose `sheet`, and return the tables `diagnose/<name>.csv`."""
    with tempfile.TemporaryDirectory() as results_directory:
        diagnose(sheet, results_directory)
        return [pd.read_csv(Path(results_directory, "diagnose", f"{name}.csv")) for name in names]


def _measure_points(sources: Sequence[Source], events: Sequence[Event]) -> dict[tuple[str | None, ...], PointRecords]:
    """Measure `sources` as `diagnose` does, and group them and `events` by machine and bearing."""
    readings = defaultdict(list)
    for source in sources:
        reading = build_result(source, examine_recording(source), {}).to_reading()
        readings[source.machine, source.bearing_id].append(reading)
    return {
        key: PointRecords(items, events=[event for event in events if (event.machine, event.bearing_id) == key])
        for key, items in readings.items()
    }


def _summarise_life(history: Sequence[BearingState]) -> dict[str, object]:
    """Summarise the `history` of a run to failure. Its life is counted from the first state."""
    days = np.array([to_epoch_days(state.time or "") for state in history])
    fractions_left = ((days[-1] - days) / (days[-1] - days[0])).round(3)
    stages = np.array([STAGES.index(state.severity or NO_DAMAGE) for state in history])
    is_alarm = np.array([state.status == ALARM for state in history])
    masks = {"alarm": is_alarm} | {stage: stages >= index for index, stage in enumerate(STAGES) if index}
    row = {"status": history[-1].status, "fault": history[-1].fault, "stage_falls": int((np.diff(stages) < 0).sum())}
    return row | {f"left_at_{name}": fractions_left[mask][0] if mask.any() else None for name, mask in masks.items()}


def _score_history(history: Sequence[BearingState], fault: PlantedFault | None) -> dict[str, object]:
    """Score the `history` of a machine with `fault`. An alarm or watch is false if it begins or lasts without a fault.

    After a repair without an event, it may last until the second visit that finds the machine running.
    """
    true_visits = fault.visits if fault else range(0)
    if fault and not FAULT_KINDS[fault.kind].event:
        running = [visit for visit in range(fault.visits.stop, len(history)) if history[visit].status != UNKNOWN]
        true_visits = range(fault.visits.start, running[1] if running[1:] else len(history))
    statuses = [OK if visit in true_visits else state.latched_status for visit, state in enumerate(history)]
    false_onsets = [
        status
        for previous, status in pairwise([OK, *statuses])
        if SEVERITIES.index(status) > SEVERITIES.index(previous)
    ]
    final = history[fault.visits[-1]] if fault else None
    return {
        "true_fault": fault and fault.kind,
        "status": final and final.status,
        "fault": final and final.fault,
        "action": final and final.action,
        "is_right": fault and final and final.action == FAULT_KINDS[fault.kind].action,
        "false_alarms": false_onsets.count(ALARM),
        "false_watches": false_onsets.count(WATCH),
        "false_visits": len(statuses) - statuses.count(OK),
        "history": "".join(state.status[0] for state in history),
    }
