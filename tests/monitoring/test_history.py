"""Which stored measurement a sheet's row describes, after each kind of edit to the sheet and its files."""

import random

import pytest

from bearingflow.monitoring.bearing_tables import group_by_bearing
from bearingflow.monitoring.examination import Examination
from bearingflow.monitoring.history import build_results, merge_rows
from bearingflow.monitoring.planned_rows import decode_rows, encode_rows, serialise_source
from bearingflow.recordings.source import Source

JANUARY, FEBRUARY, MARCH = (f"2025-0{month}-01T00:00:00" for month in (1, 2, 3))


class Plant:
    """A store in memory. A row's `content` is a number that stands for its samples and becomes its RMS."""

    def __init__(self, directory):
        self.directory, self.measurements, self.notices = directory, [], []

    def run(self, *rows, sheet="samples.csv"):
        """Merge `rows`, and return the (machine, time, content) of the results that enter the status."""
        (self.directory / sheet).touch()
        files, planned_rows = {}, []
        for path, time, content, fields in rows:
            fields = {"machine": "pump", "bearing_id": "DE", "time": time} | fields
            row = serialise_source(Source(path, "", "row", **fields))._replace(error="gone", is_file_missing=True)
            if content is not None:
                name = f"{path.replace('/', '_')} {content} {row.channel} {fields.get('rpm')}"
                digest = f"{int(content)}{path.endswith('.gz')}"  # the channels of a file share the integer part
                row = row._replace(error="", is_file_missing=False, examination_id=name, file_digest=digest)
                examination = Examination(rms=content, samples_digest=str(content) if content else None)
                files[name] = self.directory / name
                (Examination(read_error="junk") if content < 0 else examination).save(files[name])
            planned_rows.append(row)
        history = merge_rows(
            self.measurements, decode_rows(encode_rows(planned_rows)), files, str(self.directory / sheet)
        )
        self.measurements, self.notices, self.results = (
            list(history.measurements),
            history.notices,
            build_results(history, {}),
        )
        counted = [
            (item.source.machine, item.source.time, item.examination.rms) for item in self.results if item.is_counted
        ]
        return sorted(counted, key=lambda item: (item[0], item[1] or "", item[2] or 0))


def make_row(path, time, content=None, **fields):
    return path, time, content, fields


@pytest.fixture
def plant(tmp_path):
    plant = Plant(tmp_path)
    plant.run(make_row("a.csv", JANUARY, 1), make_row("b.csv", FEBRUARY, 2))
    return plant


WHOLE_HISTORY = [("pump", JANUARY, 1), ("pump", FEBRUARY, 2)]


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([], id="row dropped"),
        pytest.param([make_row("a.csv", JANUARY)], id="file deleted"),
        pytest.param([make_row("a.csv", JANUARY, -1)], id="file damaged"),
        pytest.param([make_row("a.csv.gz", JANUARY, 1)], id="gzipped"),
        pytest.param([make_row("a.csv.gz", JANUARY, -1)], id="gzipped and unreadable"),
        pytest.param([make_row("a.csv", JANUARY), make_row("a.csv.gz", JANUARY, 1)], id="gzipped and appended"),
        pytest.param([make_row("a.csv", JANUARY, 1), make_row("a.csv.gz", JANUARY, 1)], id="gzipped and kept"),
        pytest.param([make_row("a.csv", JANUARY), make_row("old/a.csv", JANUARY, 1)], id="moved and appended"),
        pytest.param([make_row("old/a.csv", JANUARY)], id="moved offline"),
        pytest.param([make_row("renamed.csv", JANUARY, 1)], id="renamed"),
        pytest.param([make_row("a.csv", JANUARY, 1, rpm=1500.0)], id="measured again"),
    ],
)
def test_recording_is_counted_once(plant, rows):
    for _ in range(2):
        assert plant.run(*rows, make_row("b.csv", FEBRUARY, 2)) == WHOLE_HISTORY
    assert plant.run(make_row("b.csv", FEBRUARY, 2)) == WHOLE_HISTORY


@pytest.mark.parametrize(("path", "content"), [("a.csv", 1), ("a.csv", None), ("renamed.csv", 1)])
@pytest.mark.parametrize(("machine", "time"), [("fan", JANUARY), ("pump", MARCH), ("fan", MARCH)])
def test_corrected_cells_leave_no_second_measurement(plant, path, content, machine, time):
    actual = plant.run(make_row(path, time, content, machine=machine), make_row("b.csv", FEBRUARY, 2))
    assert set(actual) == {(machine, time, 1), ("pump", FEBRUARY, 2)}
    assert len(plant.measurements) == 2


def test_corrected_channel_replaces_measurement(plant):
    assert plant.run(make_row("a.csv", JANUARY, 1.5, channel="2")) == [("pump", JANUARY, 1.5), ("pump", FEBRUARY, 2)]


@pytest.mark.parametrize("runs_before_sheet_is_updated", [False, True])
@pytest.mark.parametrize("keeps_old_row", [False, True])
def test_reused_file_name_adds_to_history(plant, runs_before_sheet_is_updated, keeps_old_row):
    if runs_before_sheet_is_updated:
        assert plant.run(make_row("b.csv", FEBRUARY, 3)) == [("pump", JANUARY, 1), ("pump", FEBRUARY, 3)]
    rows = [make_row("b.csv", FEBRUARY, 3)] * keeps_old_row + [make_row("b.csv", MARCH, 3)]
    for _ in range(2):
        assert plant.run(*rows) == [*WHOLE_HISTORY, ("pump", MARCH, 3)]


def test_identical_files_of_dead_sensor_are_separate_measurements(tmp_path):
    plant = Plant(tmp_path)
    plant.run(make_row("a.csv", JANUARY, 0))
    assert plant.run(make_row("b.csv", FEBRUARY, 0)) == [("pump", JANUARY, 0), ("pump", FEBRUARY, 0)]


def test_missing_file_that_was_never_measured_is_unreadable(plant):
    assert plant.run(make_row("c.csv", MARCH)) == [*WHOLE_HISTORY, ("pump", MARCH, None)]
    assert [list(result.flags) for result in plant.results] == [["unreadable"], ["archived"], ["archived"]]


def test_other_plant_is_left_out_and_announced(plant):
    assert plant.run(make_row("a.csv", MARCH, 3, machine="mill"), sheet="other.csv") == [("mill", MARCH, 3)]
    assert "leaves out 2 stored measurements" in plant.notices[0]
    assert plant.run(make_row("b.csv", FEBRUARY)) == WHOLE_HISTORY


def test_sheet_with_same_bearings_continues_history_and_is_announced(plant):
    assert plant.run(make_row("c.csv", MARCH, 3, machine="Pump"), sheet="march.csv")[1:] == WHOLE_HISTORY
    assert "includes 2 stored measurements of" in plant.notices[0]
    assert [(bearing.machine, bearing.name) for bearing in group_by_bearing(plant.results)] == [("Pump", "DE")]


def test_moved_sheet_keeps_history_without_notice(plant):
    (plant.directory / "samples.csv").unlink()
    assert plant.run(make_row("b.csv", FEBRUARY, 2), sheet="moved.csv") == WHOLE_HISTORY
    assert plant.notices == []


def test_dropped_row_without_time_stays_stored_but_leaves_status(plant):
    plant.run(make_row("c.csv", None, 3))
    assert plant.run(make_row("a.csv", JANUARY, 1)) == WHOLE_HISTORY
    assert len(plant.measurements) == 3


@pytest.mark.parametrize("seed", range(5))
def test_random_edits_never_lose_or_repeat_recording(tmp_path, seed):
    generator, plant, rows, expected = random.Random(seed), Plant(tmp_path), {}, {}
    for content in range(1, 16):
        rows[content] = make_row(f"{content}.csv", f"2025-01-{content:02}T00:00:00", content)
        key = generator.choice(list(rows))
        path, time, present, fields = rows[key]
        match generator.randrange(5) if key != content else None:
            case 0:
                del rows[key]
            case 1:
                rows[key] = path, time, None, fields
            case 2:
                rows[key] = path.removesuffix(".gz") + ".gz", time, present, fields
            case 3:
                rows[key] = path, time.replace("2025", "2024"), present, fields
            case 4:
                rows[key] = path, time, present, {"machine": "fan"}
        expected |= {key: (row[3].get("machine", "pump"), row[1], key) for key, row in rows.items()}
        assert plant.run(*rows.values()) == sorted(expected.values())
