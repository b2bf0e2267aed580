"""Classifies the trend of a bearing's levels."""

import math
from collections.abc import Sequence
from itertools import batched

import numpy as np

from bearingflow.monitoring.symptoms import BaselineComparison

type Point = tuple[float, float]
"""A time in days, and a level in dB."""

RISING, STEADY, FALLING = "rising", "steady", "falling"
MIN_POINTS, DEFAULT_WINDOW, SHORT_WINDOW, MAX_FIT_POINTS = 3, 6, 12, 40  # recordings
RECENT_FRACTION = 0.25
LOAD_VARIATION_DB = 3.0  # load changes move the levels this much, so a smaller rise is no trend
MIN_CHANGE_DB, MIN_SLOPE_AGREEMENT = 2.0, 0.5


def get_trend_values(comparison: BaselineComparison) -> tuple[float, float, float, float]:
    """Return the day, the rise (dB), the velocity (mm/s) and the speed (rpm) of `comparison`. NaN marks no level."""
    reading, rise = comparison.reading, comparison.rise
    velocity = reading.velocity
    return (
        comparison.day,
        max(rise.decibels, LOAD_VARIATION_DB) if rise else math.nan,
        max(velocity, reading.limits[0]) if velocity else math.nan,  # changes within zone A are insignificant
        reading.rpm or 0.0,
    )


def classify_trend(values: Sequence[float], last_rpm: float | None) -> str | None:
    """Return the trend of one axis, from its rise and its velocity near `last_rpm`. None with too few recordings.

    `values` are the concatenated `get_trend_values` of its recordings.
    """
    rows = list(batched(values, 4, strict=True))
    rises = [(day, rise_db) for day, rise_db, _, _ in rows if not math.isnan(rise_db)]
    velocities = [
        (day, 20 * math.log10(velocity))
        for day, _, velocity, rpm in rows
        if not math.isnan(velocity) and math.isclose(rpm, last_rpm or 0, rel_tol=0.1)
    ]
    changes = [estimate_change_db(window) for series in (rises, velocities) for window in get_recent_windows(series)]
    if not changes:
        return None
    return RISING if max(changes) > 0 else FALLING if min(changes) < 0 else STEADY


def get_recent_windows(series: list[Point]) -> list[list[Point]]:
    """Return the last quarter of `series` and, if that is long, a short final window that shows a sudden change."""
    count = max(DEFAULT_WINDOW, round(RECENT_FRACTION * len(series)))
    return [
        series[-length:] for length in dict.fromkeys([count, min(count, SHORT_WINDOW)]) if len(series) >= MIN_POINTS
    ]


def estimate_change_db(window: list[Point]) -> float:
    """Return the Theil-Sen change in dB over `window`, or 0 if it is small or the pairwise slopes disagree in sign."""
    days, levels = np.array(window)[np.linspace(0, len(window) - 1, min(MAX_FIT_POINTS, len(window)), dtype=int)].T
    earlier, later = np.nonzero(days[:, None] < days)
    if not len(earlier):
        return 0.0
    slopes = (levels[later] - levels[earlier]) / (days[later] - days[earlier])
    change = float(np.median(slopes) * (days[-1] - days[0]))
    return change if abs(change) >= MIN_CHANGE_DB and abs(np.sign(slopes).mean()) >= MIN_SLOPE_AGREEMENT else 0.0
