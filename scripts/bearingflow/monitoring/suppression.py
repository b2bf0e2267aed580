"""An analyst's acknowledgement or dismissal of an alarm, which lasts until the symptoms worsen."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from bearingflow.monitoring.axes import AxisTracker
from bearingflow.monitoring.baselines import WATCH_DB, Baseline
from bearingflow.sheets.events import Event


@dataclass
class Suppression:
    """The levels and active rules of a bearing's axes at the time of `event`, `acknowledged` or `dismissed`."""

    event: Event
    _grades: dict[str, int]
    _severity: int
    _baselines: dict[str, Baseline]  # by the axis's key

    @classmethod
    def from_axes(cls, event: Event, axes: Mapping[str, AxisTracker]) -> Self:
        """Return the suppression by `event` of the current state of `axes`."""
        baselines = {key: Baseline() for key in axes}
        for key, baseline in baselines.items():
            for comparison in reversed(axes[key].comparisons):
                if comparison.reading.levels:
                    baseline.add_reading(comparison.reading, comparison.reading.levels, 0.0)
        return cls(event, _grade_symptoms(axes.values()), max(axis.severity for axis in axes.values()), baselines)

    def retain_axes(self, keys: Collection[str]) -> None:
        """Discard the levels of each axis whose key is not in `keys`."""
        self._baselines = {key: baseline for key, baseline in self._baselines.items() if key in keys}

    def has_worsened(self, axes: Mapping[str, AxisTracker]) -> bool:
        """Return whether `axes` show a new symptom, one past a higher limit, or a level WATCH_DB above the event's.

        An acknowledged `watch` also returns when it persists into an alarm. A dismissed one does not.
        """
        if self.event.event == "acknowledged" and max(axis.severity for axis in axes.values()) > self._severity:
            return True
        if any(grade > self._grades.get(symptom, 0) for symptom, grade in _grade_symptoms(axes.values()).items()):
            return True
        for key, baseline in self._baselines.items():
            reading = axes[key].last.reading
            rise = baseline.compare_levels(reading, reading.levels).rise if reading.levels else None
            if rise and rise.decibels >= WATCH_DB:
                return True
        return False


def _grade_symptoms(axes: Iterable[AxisTracker]) -> dict[str, int]:
    """Return the highest limit that each active symptom has reached: 1 for watch, 2 for alarm and 3 for danger."""
    grades: dict[str, int] = {}
    for alarm in (alarm for axis in axes for alarm in axis.active_alarms):
        grades[alarm.rule.symptom] = max(grades.get(alarm.rule.symptom, 0), min(3, math.floor(alarm.peak_score)))
    return grades
