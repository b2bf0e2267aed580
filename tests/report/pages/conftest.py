"""One browser and one plant's page for the package, so that the browser is closed before other tests run."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from bearingflow.monitoring.bearing_tables import StatusSnapshot, group_by_bearing, write_tables
from bearingflow.monitoring.examination import Examination, examine_recording
from bearingflow.monitoring.recording_results import build_result
from bearingflow.recordings.machine_signals import record
from bearingflow.recordings.machines import Defect, Machine
from bearingflow.report import diagnosis_page
from bearingflow.sheets.events import Event
from bearingflow.sheets.parsing import parse_source
from report.pages.browsing import AXES, MARKUP, PUMP_COUNT, RPM, SLIP, SPEEDS, open_shared_page, show_route


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def plant(tmp_path_factory):
    """Return the results and the bearings of a plant, whose rows share a few examinations."""
    directory, results = tmp_path_factory.mktemp("plant"), []

    def examine_machine(name, rpm=RPM, bearing="6205", **faults):
        np.save(path := directory / f"{name}.npy", record(Machine(rpm=rpm, **faults), 1.5, seed=1).samples)
        source = parse_source(
            {"path": str(path), "sample_rate": "12000", "rpm": str(rpm), "unit": "g", "bearing": bearing}
        )
        examination = examine_recording(source)
        examination.save(file := directory / name)
        return replace(source, name=path.name), examination, file

    def add_result(examined, machine, month, prediction=None, is_archived=False, **fields):
        source, examination, file = examined
        source = replace(source, machine=machine, time=f"2025-{month:02}-01T00:00:00", **{"bearing_id": "DE"} | fields)
        results.append(build_result(source, examination, prediction or {}, None if is_archived else file))

    healthy, unbalanced = examine_machine("healthy"), examine_machine("unbalanced", imbalance_mm_s=12)
    damaged = examine_machine("damaged", defects=(Defect("inner", 4.0, jitter=0.001),), slip=SLIP, imbalance_mm_s=0.5)
    at_speeds = [examine_machine(f"{rpm} rpm", rpm) for rpm in SPEEDS]
    for month in range(1, 10):
        for axis in AXES:
            is_damaged = axis == "vertical" and month > 3
            add_result(damaged if is_damaged else healthy, "Mixer", month, is_archived=month < 6, direction=axis)
            add_result(at_speeds[month % 3], "Conveyor", month, direction=axis)
    for month in (8, 9):
        add_result(healthy, MARKUP, month, {"model_label": MARKUP, "model_confidence": 0.7}, direction=MARKUP)
    add_result(unbalanced, "Mixer", 9, bearing_id="NDE", velocity_limits=(3.0, 6.0, 11.9))
    add_result(unbalanced, "Fan", 9)
    for number in range(1, PUMP_COUNT + 1):
        add_result(healthy, f"Pump {number}", 9)
    add_result((healthy[0], Examination(read_error="No such file."), None), "Aerator", 9)
    bearings = group_by_bearing(results, [Event("2025-02-15T00:00:00", "Mixer", "DE", "lubricated", MARKUP)])
    for bearing in bearings:
        if bearing.machine == "Fan":
            bearing.previous, bearing.user_cells = StatusSnapshot("watch", None, {"balance": 3}), {"asset": MARKUP}
    return results, bearings


@pytest.fixture(scope="package")
def plant_directory(plant, tmp_path_factory):
    directory, (results, bearings) = tmp_path_factory.mktemp("page"), plant
    write_tables(results, bearings, directory)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diagnosis_page, "MAX_INLINE_BEARINGS", 20)
        diagnosis_page.write_page(results, bearings, directory / "diagnose.html", notices=[MARKUP])
    return directory


@pytest.fixture(scope="package")
def shared_desktop(browser, plant_directory):
    return open_shared_page(browser, plant_directory)


@pytest.fixture
def page(shared_desktop):
    yield from show_route(*shared_desktop, "machines")
