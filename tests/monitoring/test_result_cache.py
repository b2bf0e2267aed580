"""The status job's outputs do not depend on its cache, whatever was edited since the cache was written."""

import json
import math
import random
from array import array
from collections import UserList
from dataclasses import fields, is_dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from bearingflow.bearings.history import DetectedLine
from bearingflow.monitoring.bearing_tables import group_by_bearing, write_tables
from bearingflow.monitoring.examination import examine_recording
from bearingflow.monitoring.geometry_history import GeometryHistory
from bearingflow.monitoring.history import PLANNED_COUNT, History, build_results
from bearingflow.monitoring.planned_rows import serialise_source
from bearingflow.monitoring.readings import CandidateList
from bearingflow.monitoring.result_cache import CacheSection, ResultCache
from bearingflow.monitoring.store import Measurement
from bearingflow.monitoring.typed_json import build_decoder, encode_json
from bearingflow.recordings.machine_signals import record
from bearingflow.recordings.machines import Defect, Machine
from bearingflow.report.diagnosis_history import serialise_history
from bearingflow.report.diagnosis_plots import iter_plot_requests
from bearingflow.sheets.bearing_catalogue import estimate_candidates
from bearingflow.sheets.events import EVENT_NAMES, Event
from bearingflow.sheets.parsing import parse_source

CELLS = {"sample_rate": "12000", "rpm": "1797", "bearing": "6205", "unit": "g", "machine": "pump"}
BEARINGS, VISIT_COUNT = "ABCD", 13
ESTIMATED_CELLS = {"bearing": "6226"}  # of bearing D: the catalogue lacks it, so its geometry is learned


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """The records of two healthy recordings, of two with a fault and of a dead channel."""
    file, signals = tmp_path_factory.mktemp("recordings") / "signal.npy", []
    for seed, peak_g in enumerate((0, 0, 0.5, 3)):
        machine = Machine(rpm=1797, defects=(Defect("outer", peak_g=peak_g),) if peak_g else ())
        signals.append(record(machine, 1.0, 12_000, seed).samples)
    examinations = []
    for samples in [*signals, np.zeros(12_000)]:
        np.save(file, samples)
        examinations.append(examine_recording(parse_source(CELLS | {"path": str(file)})))
    return [replace(examination, content_sketch=b"").to_record() for examination in examinations]


def format_time(week):
    return (datetime(2024, 1, 1) + timedelta(weeks=week)).isoformat()


class Plant:
    """Rows as (cells, index of the record, prediction), and events."""

    def __init__(self, directory, records):
        self.directory, self.records, self.rows, self.events, self.week = directory, records, [], [], 0
        self.archived_paths = set()
        for _ in range(VISIT_COUNT):
            self.add_visit(lambda: self.week % 2)

    def add_visit(self, get_record_index):
        self.week += 1
        for name in BEARINGS:
            self.add_row(name, format_time(self.week), get_record_index())

    def add_row(self, bearing_id, time, record_index, **cells):
        cells |= {"path": f"{self.week}_{len(self.rows)}.npy", "bearing_id": bearing_id, "time": time}
        self.rows.append((CELLS | cells | (ESTIMATED_CELLS if bearing_id == "D" else {}), record_index, ""))

    def compute_outputs(self, cache):
        """Return the tables and the page's data, and how many visits of each bearing were replayed."""
        rows = [serialise_source(parse_source(cells))._replace(prediction_id="model") for cells, _, _ in self.rows]
        measurements = [
            Measurement(*row[:PLANNED_COUNT], "", "", prediction, *self.records[index])
            for row, (_, index, prediction) in zip(rows, self.rows, strict=True)
        ]
        errors = {index: "gone" for index, row in enumerate(rows) if row.path in self.archived_paths}
        results = build_results(
            History(measurements, rows, {index: index for index in range(len(rows))}, errors), {}, cache
        )
        bearings = group_by_bearing(results, self.events, cache=cache)
        verdicts = write_tables(results, bearings, self.directory, cache)
        tables = {file.name: file.read_text("utf-8") for file in self.directory.glob("*.csv")}
        requests = list(iter_plot_requests(bearings))
        page_data = json.dumps(serialise_history(results, bearings, [request.row for request in requests]))
        replayed_counts = {bearing.name: len(bearing.condition.history) for bearing in bearings}
        return (tables, verdicts, page_data, requests), replayed_counts

    def run_job(self, code_digest="code"):
        """Check the outputs with the cache against those without. Return the counts of the replayed visits."""
        cache = ResultCache(self.directory / "cache", code_digest)
        actual, replayed_counts = self.compute_outputs(cache)
        cache.save()
        assert actual == self.compute_outputs(None)[0]
        return replayed_counts


def assert_identical(actual, expected, path="value"):
    """Compare types and values recursively, including the attributes of a dataclass that are not fields."""
    assert type(actual) is type(expected), path
    if is_dataclass(expected):
        for name in {*getattr(expected, "__dict__", ()), *(field.name for field in fields(expected))}:
            if name == "kind":  # only its equality is used, which ignores the subclass of its orders
                assert actual.kind == expected.kind, path
            else:
                assert_identical(getattr(actual, name), getattr(expected, name), f"{path}.{name}")
    elif isinstance(expected, dict):
        assert_identical([*actual.items()], [*expected.items()], path)
    elif isinstance(expected, list | tuple | UserList):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_identical(*pair, f"{path}[{index}]")
    elif isinstance(expected, np.ndarray | array):
        assert (memoryview(actual).format, actual.tobytes()) == (memoryview(expected).format, expected.tobytes()), path
    else:
        assert actual == expected or (math.isnan(actual) and math.isnan(expected)), path


@pytest.fixture
def plant(tmp_path, records):
    plant = Plant(tmp_path, records)
    assert plant.run_job() == dict.fromkeys(BEARINGS, VISIT_COUNT)
    return plant


def test_only_new_visits_are_replayed(plant):
    for record_index, event in ((3, "dismissed"), (3, "lubricated"), (4, "replaced"), (0, "acknowledged")):
        plant.events.append(Event(format_time(plant.week + 0.5), "pump", "A", event))
        plant.add_visit(lambda: record_index)  # noqa: B023
        plant.archived_paths.add(plant.rows[plant.week][0]["path"])
        plant.rows.reverse()
        assert plant.run_job() == dict.fromkeys(BEARINGS, 1)


def test_further_axis_of_last_visit_replays_its_bearing(plant):
    plant.add_row("B", format_time(plant.week), 3, direction="axial")
    assert plant.run_job() == {"A": 0, "B": VISIT_COUNT, "C": 0, "D": 0}


def test_changed_peer_reference_replays_bearings_that_used_it(plant):
    plant.rows[0] = (plant.rows[0][0], 0, "")
    assert plant.run_job() == dict.fromkeys("ABC", VISIT_COUNT) | {"D": 0}


def test_cache_of_other_code_is_ignored(plant):
    assert plant.run_job("edited code") == dict.fromkeys(BEARINGS, VISIT_COUNT)


def test_damaged_cache_is_ignored(plant):
    content = (file := plant.directory / "cache").read_bytes()
    for damaged in (content[:-9], content.replace(b"pump", b"pomp")):
        file.write_bytes(damaged)
        assert plant.run_job() == dict.fromkeys(BEARINGS, VISIT_COUNT)


@pytest.mark.parametrize("content", [b"", b"\x80\x05K\x01.", b'"code"\n{}\n[]\n', b'"code"\n["logs",0]\n'])
def test_foreign_file_is_ignored(tmp_path, content):
    (tmp_path / "cache").write_bytes(content)
    assert ResultCache(tmp_path / "cache", "code").open_section("logs", int).get(b"key") is None


def test_decoded_values_are_identical_to_originals(plant, monkeypatch):
    put_value, encoded_values = CacheSection.put, []

    def put_and_compare(section, key, value):
        put_value(section, key, value)
        encoded_values.append(encode_json(value))
        assert_identical(section._decode(encoded_values[-1]), value)

    monkeypatch.setattr(CacheSection, "put", put_and_compare)
    for record_index, event in ((3, "aligned"), *[(3, "acknowledged")] * 3, (4, "lubricated")):
        plant.events.append(Event(format_time(plant.week + 0.5), "pump", "A", event))
        plant.add_visit(lambda: record_index)  # noqa: B023
        plant.add_row("A", format_time(plant.week), record_index, direction="axial")
        plant.run_job()
    for name in ("suppression", "onset", "origin", "_candidates"):  # the optional parts of the state were covered
        assert any(f'"{name}":{bracket}'.encode() in value for value in encoded_values for bracket in "[{"), name


def test_decoded_geometry_is_still_an_estimate():
    history = GeometryHistory()
    for order in (3.58, math.nan, 3.58, 3.58, 3.58):
        history.add_line(CandidateList(estimate_candidates("6205")), DetectedLine("outer", order))
    assert "several visits fit" in history.describe_geometry()
    assert_identical(build_decoder(GeometryHistory).decode(encode_json(history)), history)


def test_floats_and_text_are_exact_or_not_cached(tmp_path):
    numbers = [math.nan, math.inf, -math.inf, -0.0, 5e-324, 1.7976931348623157e308, None]
    numbers += np.random.default_rng(0).lognormal(0, 100, 1000).tolist()
    texts, value_type = ["NaN", "null", "", 'é\n\0"\U0001f600', None], tuple[list[float | None], list[str | None]]
    cache = ResultCache(tmp_path / "cache")
    section = cache.open_section("values", value_type)
    section.put(b"valid", (numbers, texts))
    section.put(b"numpy", ([np.float64(0.1)], [np.str_("g")]))
    section.put(b"surrogate", ([], ["caf\udce9.wav"]))
    cache.save()
    section = ResultCache(tmp_path / "cache").open_section("values", value_type)
    assert repr(section.get(b"valid")) == repr((numbers, texts))
    assert section.get(b"numpy") == ([0.1], ["g"])
    assert section.get(b"surrogate") is None


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_give_outputs_of_full_replay(plant, seed):
    generator, resumed_count = random.Random(seed), 0
    edits = [{"iso_class": "2-rigid"}, {"condition": "loaded"}, {"machine": "PUMP"}, {"time": ""}, {"replaced": "yes"}]
    for _ in range(10):
        index, name = generator.randrange(len(plant.rows)), generator.choice(BEARINGS)
        cells, record_index, prediction = plant.rows[index]
        time = format_time(generator.choice([plant.week, plant.week + 1, generator.randrange(2 * plant.week) / 2]))
        match generator.randrange(7):
            case 0:
                plant.add_row(name, generator.choice([time, time, ""]), generator.randrange(5))
            case 1 if cells["time"] and "replaced" not in cells:
                plant.rows[index] = (cells | generator.choice(edits), record_index, prediction)
            case 2:
                plant.rows[index] = (cells, (record_index + 2) % 5, prediction)
            case 3:
                plant.rows[index] = (cells, record_index, '{"model_label": "inner", "model_finds_fault": true}')
            case 4:
                del plant.rows[index]
            case 5:
                plant.events.append(Event(time, "pump", name, generator.choice(list(EVENT_NAMES))))
            case _:
                plant.events = plant.events[1:]
                generator.shuffle(plant.rows)
        if generator.random() < 0.7:
            plant.add_visit(lambda: generator.randrange(5))
        resumed_count += sum(count <= 2 for count in plant.run_job().values())
    assert resumed_count >= 15
