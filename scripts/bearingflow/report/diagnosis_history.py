"""The diagnosis page's data on every measurement and bearing, from which diagnose.js builds lists and trends."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, compress
from typing import Any

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.monitoring.baselines import ALARM_DB, WATCH_DB
from bearingflow.monitoring.bearing_tables import MonitoredBearing
from bearingflow.monitoring.levels import MM_S2_PER_UNIT, SPEED_TOLERANCE
from bearingflow.monitoring.recording_results import RecordingResult
from bearingflow.report.diagnosis_text import (
    FAULT_LOCATION_TITLES,
    describe_acquisition,
    describe_bearing,
    describe_findings,
    format_verdict,
)

MAX_DESCRIBED = 2000  # recordings with their findings in words; the others have their row of values
DIGITS_BY_COLUMN = {"velocity": 3, "rpm": 4, "rise": None, "kurtosis": 3, "crest": 2}
SIGNIFICANT_FORMATS = [f".{digits}g" for digits in range(18)]


def serialise_history(
    results: Sequence[RecordingResult], bearings: Sequence[MonitoredBearing], rows_by_priority: Iterable[int]
) -> dict[str, Any]:
    """Return JSON data on `bearings` and all `results`, with descriptions of the first of `rows_by_priority`.

    The measurements are stored by column and indexed like `results`, which compresses to about 40 bytes each.
    """
    indices = [index for bearing in bearings for index in bearing.result_indices]
    positions = np.full(len(results), len(indices))
    positions[indices] = range(len(indices))
    # The appended None is for a result that is part of no bearing's history.
    columns = {
        key: np.array([*values, None], object)[positions].tolist()
        for key, values in _build_columns(bearings, [results[index] for index in indices]).items()
    }
    contexts = columns.pop("context")
    descriptions: dict[int, dict[str, Any]] = {}
    for row in rows_by_priority:
        if len(descriptions) >= MAX_DESCRIBED:
            break
        findings = [("In context", f"{columns['verdict'][row]}. {contexts[row]}")] if contexts[row] is not None else []
        descriptions[row] = descriptions.get(row) or _describe_recording(results[row], findings)
    return {
        "bearings": [_serialise_bearing(bearing, results) for bearing in bearings],
        "columns": columns,
        "descriptions": descriptions,
        "faultLocations": FAULT_LOCATION_TITLES,
        "riseLimits": [WATCH_DB, ALARM_DB],
        "speedTolerance": SPEED_TOLERANCE,
        "unitScales": MM_S2_PER_UNIT,
    }


def round_significant(value: float | None, digits: int = 3) -> float | None:
    """Round `value` to `digits` significant digits. None is returned unchanged."""
    return None if value is None else float(format(value, SIGNIFICANT_FORMATS[digits]))


def _list_rounded(values: FloatArray, digits: int | None) -> list[float | None]:
    """Return `values`, rounded to `digits` significant digits if given, with None for NaN."""
    if digits:
        magnitudes = np.abs(np.where(np.isfinite(values) & (values != 0), values, 1))
        decimals = digits - 1 - np.floor(np.log10(magnitudes))
        scale, divisor = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)  # both are exact
        values = np.rint(values * scale / divisor) * divisor / scale
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]


def _build_columns(bearings: Sequence[MonitoredBearing], results: Sequence[RecordingResult]) -> dict[str, list[Any]]:
    """Return the values of `results`, which are those of each of `bearings` in turn."""

    def join_cells(key: str) -> list[Any]:
        return [*chain.from_iterable(bearing.log.cells[key] for bearing in bearings)]

    def join_numbers(key: str) -> FloatArray:
        return np.concatenate([[], *(bearing.log.numbers[key] for bearing in bearings)])

    factors = np.array([factor or np.nan for bearing in bearings for factor in _list_unit_factors(bearing)])
    return {
        "bearing": [index for index, bearing in enumerate(bearings) for _ in bearing.result_indices],
        "name": [result.source.name or result.source.origin for result in results],
        "time": [result.source.time for result in results],
        "condition": [result.source.condition for result in results],
        "model": [result.overview[2] for result in results],
        "flags": [", ".join(result.flags).replace("_", " ") if result.flags else "" for result in results],
        "verdict": [*map(cache(format_verdict), join_cells("verdict"))],
        "baseline": [
            None if row is None else bearing.result_indices[row]
            for bearing in bearings
            for row in bearing.log.cells["baseline"]
        ],
        "isFullBand": join_cells("is_full_band"),
        **{key: join_cells(key) for key in ("axis", "status", "fault", "zone", "context")},
        **{key: _list_rounded(join_numbers(key), digits) for key, digits in DIGITS_BY_COLUMN.items()},
        **{key: _list_rounded(factors * join_numbers(key), 3) for key in ("high", *FAULT_LOCATION_TITLES)},
    }


def _list_unit_factors(bearing: MonitoredBearing) -> list[float]:
    """Return the factor from the unit of each recording of `bearing` to that of its trends; 0 if it is left out."""
    trend_unit, cells = _get_trend_unit(bearing), bearing.log.cells
    factors = {unit: _get_unit_factor(unit, trend_unit) for unit in set(cells["unit"])}
    return [factors[unit] * is_usable for unit, is_usable in zip(cells["unit"], cells["is_usable"], strict=True)]


def _describe_recording(result: RecordingResult, first_findings: list[tuple[str, str]]) -> dict[str, Any]:
    notes = [("Note", message) for message in result.flags.values()]
    findings = [*first_findings, *describe_findings(result), *notes]
    return {"acquisition": describe_acquisition(result), "findings": findings}


def _serialise_bearing(bearing: MonitoredBearing, results: Sequence[RecordingResult]) -> dict[str, Any]:
    condition, unit, indices = bearing.condition, _get_trend_unit(bearing), bearing.result_indices
    latest = [axis.last.reading for axis in condition.axes] or [results[indices[-1]].to_reading(len(indices) - 1)]
    factor = _get_unit_factor("g", unit)
    return {
        "details": describe_bearing(bearing, results[indices[latest[0].row]]),
        "latestRows": [indices[reading.row] for reading in latest],
        "unit": unit,
        "limits": (condition.state.worst_reading or latest[0]).limits,
        "highLimits": [round_significant(factor * limit) for limit in latest[0].acceleration_limits if factor],
        "events": [[event.time, event.event, event.note] for event in bearing.events],
        "fault": condition.state.fault,
    }


def _get_trend_unit(bearing: MonitoredBearing) -> str | None:
    """Return the unit of the latest usable recording of `bearing`."""
    return next(compress(reversed(bearing.log.cells["unit"]), reversed(bearing.log.cells["is_usable"])), None)


def _get_unit_factor(source_unit: str | None, target_unit: str | None) -> float:
    """Return the factor that converts `source_unit` to `target_unit`, or 0 if there is none."""
    if source_unit in MM_S2_PER_UNIT and target_unit in MM_S2_PER_UNIT:
        return MM_S2_PER_UNIT[source_unit] / MM_S2_PER_UNIT[target_unit]
    return float(source_unit == target_unit)
