"""The status of public recordings. These tests skip without the real data."""

from dataclasses import replace
from functools import cache

import pytest

from bearingflow.monitoring.examination import examine_recording
from bearingflow.monitoring.recording_results import build_result
from bearingflow.monitoring.status import compute_condition
from bearingflow.sheets.parsing import read_sheet
from monitoring.status_records import format_time


@pytest.fixture(scope="module")
def compute_history(real_data):
    """A function that returns the states of one bearing of `rig`, with the files `names` at monthly visits."""

    @cache
    def measure_file(rig, name):
        sources = [source for source in read_sheet(real_data / rig / "samples.csv") if source.name == name]
        return [build_result(source, examine_recording(source), {}).to_reading() for source in sources]

    def compute_history(rig, names):
        visits = [(format_time(30 * index), measure_file(rig, name)) for index, name in enumerate(names)]
        return compute_condition([replace(item, time=time) for time, readings in visits for item in readings]).history

    return compute_history


@pytest.mark.parametrize("loads", ["024", "420", "240"])
def test_healthy_hust_bearing_at_three_loads_is_watch_at_most(compute_history, loads):
    history = compute_history("hust", [f"N50{load}.flac" for load in loads * 2])
    assert {state.status for state in history} <= {"ok", "watch"}


def test_outer_fault_outweighs_healthy_hust_bearings_lines(compute_history):
    state = compute_history("hust", ["N500.flac", "N502.flac", "N504.flac", "O500.flac"])[-1]
    assert (state.fault, state.other_faults) == ("outer", ())


def test_last_snapshot_of_xjtu_1_3_alone_calls_for_replacement(compute_history):
    [state] = compute_history("xjtu", ["Bearing1_3/158.flac"])
    assert (state.status, state.actions) == ("alarm", (("replace_bearing", 1),))
