"""No state outlasts its evidence, and an alarm still ends only by a repair or by evidence of health."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingflow.monitoring.advice import build_advice
from bearingflow.monitoring.bearing_tracker import BearingState
from bearingflow.monitoring.status import compute_condition
from bearingflow.monitoring.symptoms import BaselineComparison, score_fault
from bearingflow.physics.detection import Detection
from bearingflow.simulation.plant_history import PlantedFault
from benchmarks.status import _score_history
from monitoring.status_records import get_status_initials, make_reading, make_series

HOUR, MONTH = 1 / 24, 30
PARTIAL_BAND = {"is_full_band": False, "velocity_band_hz": [20.0, 1000.0]}
LOUD = {"high_rms_g": 1.2, "envelope_g": 4.0}


def make_history(healthy, *phases, step=MONTH):
    """Return readings `step` days apart: three with the fields `healthy`, then each (count, fields) of `phases`."""
    series = [fields for count, fields in [(3, healthy), *phases] for _ in range(count)]
    return [make_reading(step * index, **fields) for index, fields in enumerate(series)]


@pytest.mark.parametrize(
    ("symptom", "afterwards"),
    [
        ({"verdict": "outer"}, {"verdict": "inconclusive"}),
        ({"verdict": "outer"}, {"high_band_db": 5}),
        ({"model_label": "outer", "model_finds_fault": True}, {"model_label": "outer"}),
        ({"velocity": 5.0}, {}),
        ({"velocity": 4.6}, {"velocity": 4.3}),
        ({"levels": LOUD}, {}),
        ({"high_band_db": 12}, {"high_band_db": 5}),
    ],
)
def test_watch_expires_when_its_symptom_does_not_recur(symptom, afterwards):
    readings = make_history({}, (1, symptom), (5, afterwards))
    assert get_status_initials(readings) == "ooowwwooo"
    state = compute_condition(readings).state
    assert (state.fault, state.severity, state.actions) == (None, "none", ())


def test_watch_of_hourly_sensor_expires_after_week():
    readings = make_history({}, (997, {}), (1, {"verdict": "outer"}), (200, {"verdict": "inconclusive"}), step=HOUR)
    assert get_status_initials(readings)[1000:] == "w" * 168 + "o" * 33


def test_recurring_symptom_keeps_watch():
    phases = [(1, {"verdict": "outer"}), (2, {"verdict": "inconclusive"})] * 4
    assert get_status_initials(make_history({}, *phases)) == "ooo" + "w" * 12


def test_detections_a_year_apart_are_no_streak():
    fault = {"verdict": "outer", "high_band_db": 7}
    assert "a" not in get_status_initials(make_history({}, (1, fault), (11, {"verdict": "inconclusive"}), (1, fault)))


@pytest.mark.parametrize(
    ("afterwards", "expected"),
    [
        ({"verdict": "inconclusive"}, "aooooo"),
        ({"verdict": "inconclusive", "levels": {"kurtosis": 9}}, "aaaaaa"),
        ({"verdict": "inconclusive", "high_band_db": 5}, "aaaaaa"),
    ],
)
def test_inconclusive_recordings_end_fault_alarm_only_with_evidence_of_health(afterwards, expected):
    readings = make_history({}, (2, {"verdict": "outer", "high_band_db": 20}), (6, afterwards))
    assert get_status_initials(readings) == f"ooowa{expected}"


@pytest.mark.parametrize(
    ("growth_db", "has_own_reference", "expected"), [(1, True, 0), (5, True, None), (1, False, None)]
)
def test_lines_back_at_own_reference_are_evidence_of_health(growth_db, has_own_reference, expected):
    comparison = compute_condition(make_series("high_band_db", [0, 0])).comparisons[-1]
    detection = Detection("inconclusive", (), 0.4, "", 0.0, {"inner": 0.0, "outer": growth_db})
    comparison = BaselineComparison(comparison.reading, 0.0, comparison.change, detection)
    assert score_fault(comparison, comparison.reading.levels, has_own_reference, 3.0) == expected


@pytest.mark.parametrize(
    ("rise_db", "growth_db", "fault_level_db", "expected"),
    [(7, 15, 7.0, 2), (7, 8, 7.0, None), (5, 15, 7.0, None), (7, 15, None, None)],
)
def test_inconclusive_growth_of_lines_and_level_confirms_active_fault(rise_db, growth_db, fault_level_db, expected):
    comparison = compute_condition(make_series("high_band_db", [0, rise_db])).comparisons[-1]
    comparison.detection = Detection("inconclusive", (), 0.4, "", rise_db, {"outer": growth_db, "cage": 20.0})
    assert score_fault(comparison, comparison.reading.levels, True, fault_level_db) == expected


@pytest.mark.parametrize(("peak_hz", "expected"), [(25.0, "aooo"), (12.0, "aaaa")])
def test_incomplete_band_ends_velocity_alarm_only_if_it_includes_peak(peak_hz, expected):
    low = {"velocity": 1.0, "levels": PARTIAL_BAND}
    readings = make_history(low, (1, {"velocity": 9.0, "levels": {"peak_hz": peak_hz}}), (4, low))
    assert get_status_initials(readings) == f"oooa{expected}"


def test_change_of_quantity_does_not_make_rise_its_own_baseline():
    readings = make_history(
        {}, (2, {"high_band_db": 15}), (5, {"high_band_db": 15, "levels": {"quantity": "velocity"}})
    )
    assert get_status_initials(readings) == "ooow" + "a" * 6


def test_lasting_watch_does_not_hold_stage_of_cleared_alarm():
    readings = make_history(
        {"levels": LOUD}, (1, {"levels": {"high_rms_g": 6.0, "envelope_g": 20.0}}), (4, {"levels": LOUD})
    )
    stages = [state.severity for state in compute_condition(readings).history]
    assert stages[2:] == ["early", "critical", "critical", "early", "early", "early"]


def test_alarm_on_axis_that_is_no_longer_recorded_states_its_date():
    readings = make_history({"axis": "x"}, (1, {"axis": "x", "velocity": 9.0}), (5, {"axis": "y", "velocity": 1.0}))
    condition = compute_condition(readings)
    assert condition.state.status == "alarm"
    assert "One axis (x) was last recorded on 1 Apr 2025." in build_advice(condition)[0]


ANY_FIELDS = st.fixed_dictionaries(
    {
        "high_band_db": st.floats(0, 25),
        "velocity": st.none() | st.floats(0.5, 20),
        "verdict": st.sampled_from(["outer", "inconclusive", "no_fault_found"]),
        "model_finds_fault": st.sampled_from([None, True]),
        "levels": st.sampled_from([{}, LOUD, PARTIAL_BAND]),
    }
)


@given(st.lists(ANY_FIELDS, max_size=6), st.sampled_from(["inconclusive", "no_fault_found"]))
def test_only_alarm_outlasts_half_year_without_symptom(past, verdict):
    readings = make_history({}, *((1, fields) for fields in past), (6, {"verdict": verdict}))
    assert compute_condition(readings).state.latched_status != "watch"


@pytest.mark.parametrize(
    ("kind", "initials", "expected"),
    [
        ("inner", "oowaoooo", (0, 0, 0)),
        ("inner", "oowawwww", (0, 1, 4)),
        ("inner", "wowaaooo", (1, 1, 2)),
        ("looseness", "oowaaooo", (0, 0, 0)),
        ("looseness", "oowauaoo", (0, 0, 0)),
        ("looseness", "oowaaaao", (1, 0, 2)),
    ],
)
def test_plant_score_counts_status_that_outlasts_repair(kind, initials, expected):
    statuses = {status[0]: BearingState(None, status, status) for status in ("ok", "watch", "alarm")}
    statuses["u"] = replace(statuses["a"], status="unknown")
    row = _score_history([statuses[initial] for initial in initials], PlantedFault(kind, range(2, 4)))
    assert (row["false_alarms"], row["false_watches"], row["false_visits"]) == expected
