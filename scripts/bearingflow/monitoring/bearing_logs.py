"""What the tables and the page show of each of a bearing's recordings and visits, by column."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Any

from bearingflow.monitoring.bearing_tracker import BearingState
from bearingflow.monitoring.examination import Examination
from bearingflow.monitoring.levels import Levels
from bearingflow.monitoring.recording_tables import round_cells
from bearingflow.monitoring.symptoms import BaselineComparison
from bearingflow.physics.names import FAULT_LOCATIONS
from bearingflow.spreadsheets import format_lines

HISTORY_COLUMNS = (
    *("machine", "bearing_id", "time", "status", "fault", "since"),
    *("velocity_rms_mm_s", "zone", "rise_db", "severity"),
)


@dataclass
class BearingLog:
    """The outcome of a bearing's replay. Each column is indexed by `Reading.row`, which is in order of time."""

    history_text: str = ""
    """The bearing's lines of history.csv."""
    cells: dict[str, list[Any]] = field(default_factory=dict)
    """Strings, integers, booleans and None, which JSON keeps without annotations."""
    numbers: dict[str, array[float]] = field(default_factory=dict)
    """NaN where there is no value. Amplitudes are in each recording's `unit`."""

    def __post_init__(self) -> None:
        for column in self.cells.values():  # a decoded column has a separate copy of each repeated string
            shared: dict[object, object] = {}
            column[:] = map(shared.setdefault, column, column, strict=True)

    def add_visits(self, machine: str | None, name: str, states: Sequence[BearingState]) -> None:
        """Append the `states` of the bearing `name` of `machine` to its history."""
        columns = build_history_columns(machine, name, states)
        self.history_text += "".join(format_lines([columns[column] for column in HISTORY_COLUMNS]))

    def add_recordings(
        self,
        comparisons: Sequence[BaselineComparison],
        examinations: Sequence[Examination],
        states: Iterable[BearingState],
    ) -> None:
        """Append the next `comparisons`, which are of `examinations`, and part of the visits with `states`."""
        statuses = {state.time: state.status for state in states}
        readings = [item.reading for item in comparisons]
        levels = [reading.levels or Levels() for reading in readings]
        cells: dict[str, list[Any]] = {
            "axis": [reading.axis for reading in readings],
            "status": [statuses.get(reading.time) for reading in readings],
            "verdict": [
                item.verdict or other.physics_verdict for item, other in zip(comparisons, examinations, strict=True)
            ],
            "context": [_get_context_reason(item) for item in comparisons],
            "fault": [item.fault for item in comparisons],
            "baseline": [item.baseline_row for item in comparisons],
            "zone": [reading.zone for reading in readings],
            "unit": [reading.unit for reading in readings],
            "is_usable": [bool(reading.levels) for reading in readings],
            "is_full_band": [item.is_full_band for item in levels],
        }
        numbers = {
            "velocity": [item.velocity_rms for item in levels],
            "rpm": [reading.rpm if reading.levels else None for reading in readings],
            "rise": [item.rise and round(item.rise.decibels, 1) for item in comparisons],
            "kurtosis": [item.kurtosis for item in levels],
            "crest": [item.crest_factor for item in levels],
            "high": [item.high_rms for item in levels],
        }
        for location in FAULT_LOCATIONS:
            lines = [examination.lines.get(location) for examination in examinations]
            numbers[location] = [line["amplitude"] if line else None for line in lines]
        for key, column in cells.items():
            self.cells.setdefault(key, []).extend(column)
        for key, values in numbers.items():
            self.numbers.setdefault(key, array("d")).extend([nan if value is None else value for value in values])


def build_history_columns(
    machine: str | None, name: str, states: Sequence[BearingState]
) -> dict[str, Sequence[object]]:
    """Return the cells of the `states` of the bearing `name` of `machine`, for each of HISTORY_COLUMNS."""
    readings = [state.worst_reading for state in states]
    return {
        "machine": [machine] * len(states),
        "bearing_id": [name] * len(states),
        "time": [state.time for state in states],
        "status": [state.status for state in states],
        "fault": [state.fault for state in states],
        "since": [state.since for state in states],
        "velocity_rms_mm_s": round_cells(reading and reading.velocity for reading in readings),
        "zone": [reading and reading.zone for reading in readings],
        "rise_db": [state.rise_db and round(state.rise_db, 1) for state in states],
        "severity": [state.severity for state in states],
    }


def _get_context_reason(comparison: BaselineComparison) -> str | None:
    """Return the reason for the verdict of `comparison`, if that differs from the verdict of its recording alone."""
    detection = comparison.detection
    return detection.reason if detection and detection.verdict != comparison.reading.verdict else None
