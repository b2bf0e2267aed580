import base64
import csv
import json
import re
import tracemalloc
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest

from bearingflow import diagnosis
from bearingflow.dsp import segments
from bearingflow.errors import InputError
from bearingflow.monitoring.examination import examine_recording
from bearingflow.recordings.machine_signals import record
from bearingflow.recordings.machines import Defect, Machine
from bearingflow.recordings.simulator import simulate
from bearingflow.recordings.source import Source

UNSAFE_TEXTS = ["=1+1", "<b>x</b>", "a/b", "NA", "内圈"]
TWO_FOLDS = {"experiments": {"train": {"folds": 2}}}
SHORT_LENGTHS = (1, 2, 5, 70)


def write_sheet(file, rows):
    """Write the sample sheet `file`, and save each row's `samples` under its `path`."""
    for row in rows:
        if "samples" in row:
            (file.parent / row["path"]).parent.mkdir(parents=True, exist_ok=True)
            np.save(file.parent / row["path"], row.pop("samples"))
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list({column: None for row in rows for column in row}))
        writer.writeheader()
        writer.writerows(rows)
    return file


def make_row(path, fault, seed=0, seconds=1, **cells):
    return {"path": path, "samples": simulate(fault, seconds=seconds, seed=seed).samples, "sample_rate": 12000} | cells


class ParsedPage(HTMLParser):
    def __init__(self, results):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.source = (results / "report" / "diagnose.html").read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append(data)


def read_table(results, name):
    return list(csv.DictReader((results / "diagnose" / f"{name}.csv").read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def diagnosed_sheet(tmp_path_factory):
    directory = tmp_path_factory.mktemp("survey")
    machine_cells = {"rpm": 1797, "bearing": 6205, "unit": "g"}
    (directory / "broken.mat").write_bytes(b"not a recording")
    rows = [
        make_row("healthy.npy", "healthy", seconds=2, bearing_id="pump", time="2026-01-05", **machine_cells),
        {"path": "broken.mat", "sample_rate": 12000},
        make_row("worn.npy", "outer", seconds=2, bearing_id="pump", time="2026-03-05", **machine_cells),
        {"path": "gone.wav"},
        make_row("copy.npy", "outer", seconds=2),
        {"path": "dead.npy", "samples": np.zeros(24000), "sample_rate": 12000, **machine_cells},
        {"path": "volts.npy", "samples": 1000 * simulate("healthy", seed=5, seconds=2).samples, "sample_rate": 12000},
        make_row("typo.npy", "healthy", 9, seconds=2, rpm="fast"),
    ]
    return directory / "results", diagnosis.diagnose(write_sheet(directory / "sheet.csv", rows), directory / "results")


def test_every_row_gets_verdict_or_flag_in_sheet_order(diagnosed_sheet):
    results, frame = diagnosed_sheet
    rows = read_table(results, "verdicts")
    assert list(rows[0]) == ["path", "physics_verdict", "physics_score", "model_label", "model_confidence", "flags"]
    assert [row["path"] for row in rows][:4] == ["healthy.npy", "broken.mat", "worn.npy", "gone.wav"]
    verdicts = [rows[index]["physics_verdict"] for index in (0, 1, 2, 3, 5)]
    assert verdicts == ["no_fault_found", "", "outer", "", "inconclusive"]
    flags = ["", "unreadable", "duplicate", "unreadable", "duplicate", "dead_channel", "amplitude_scale", "bad_rpm"]
    assert all(flag in re.split("[:;]", row["flags"]) for flag, row in zip(flags, rows, strict=True))
    assert rows[1]["flags"].startswith("unreadable: sheet.csv, row 3: broken.mat cannot be read")
    assert list(frame["flags"]) == [row["flags"] for row in rows]


def test_details_table_has_measured_speed_and_velocity(diagnosed_sheet):
    rows = read_table(diagnosed_sheet[0], "details")
    assert float(rows[0]["measured_rpm"]) == pytest.approx(1797, abs=2)
    assert [bool(row["velocity_rms_mm_s"]) for row in rows[:5]] == [True, False, True, False, False]


@pytest.fixture(scope="module")
def special_cases(tmp_path_factory):
    """The results directory of one sheet, with the rows of each case under a prefix of `path`."""
    directory = tmp_path_factory.mktemp("cases")
    cells = {"sample_rate": 12000, "rpm": 1797, "bearing": 6205}
    counts = (8000 * simulate("healthy", seconds=1).samples).astype(np.int16)
    defects = {peak_g: record(Machine(rpm=1797, defects=(Defect("outer", peak_g),)), 1).samples for peak_g in (2, 8)}
    short_cells = {"sample_rate": 100, "rpm": 60, "bearing": 6205, "unit": "g"}
    rows = [
        *({"path": f"defect {peak_g}.npy", "samples": samples, **cells} for peak_g, samples in defects.items()),
        *(
            {"path": "counts.npy", "samples": counts, "sample_rate": 12000, "unit": "g", "scale": s}
            for s in ("", 1 / 8000)
        ),
        *({"path": f"short {n}.npy", "samples": np.sin(np.arange(n)), **short_cells} for n in SHORT_LENGTHS),
        make_row("a.npy", "outer", machine="pump", bearing_id="DE", time="2026-01-05", **cells),
        {"path": "b.npy", "machine": "pump", "bearing_id": "DE", "time": "2026-02-05", **cells},
        make_row("c.npy", "healthy", machine="fan", bearing_id="DE", time="2026-01-05", **cells),
    ]
    diagnosis.diagnose(write_sheet(directory / "sheet.csv", rows), directory)
    return directory


def select_rows(results, name, prefix):
    return [row for row in read_table(results, name) if row["path"].startswith(prefix)]


def test_fault_line_amplitude_is_proportional_to_impact_peak(special_cases):
    small, large = (float(row["outer_amplitude"]) for row in select_rows(special_cases, "details", "defect"))
    assert large / small == pytest.approx(4, rel=0.2)


def test_status_table_has_one_row_per_bearing_or_unassigned_recording(diagnosed_sheet):
    rows = read_table(diagnosed_sheet[0], "status")
    assert list(rows[0]) == [
        *("machine", "bearing_id", "status", "fault", "since", "last_time"),
        *("velocity_rms_mm_s", "zone", "trend", "reason"),
        *("other_faults", "severity", "action", "next_measurement", "changed"),
    ]
    pump = next(row for row in rows if row["bearing_id"] == "pump")
    assert [pump[column] for column in ("status", "fault", "since")] == ["watch", "outer", "2026-03-05T00:00:00"]
    assert {row["bearing_id"] for row in rows if row["status"] == "unknown"} >= {
        "broken.mat",
        "gone.wav",
        "dead.npy",
    }
    assert [(row["time"][:10], row["status"]) for row in read_table(diagnosed_sheet[0], "history")] == [
        ("2026-01-05", "ok"),
        ("2026-03-05", "watch"),
    ]


def test_missing_file_makes_only_its_bearing_unknown(special_cases):
    actual = [(row["machine"], row["status"], row["fault"]) for row in read_table(special_cases, "status")]
    assert [row for row in actual if row[0]] == [("pump", "unknown", "outer"), ("fan", "ok", "")]


def test_integer_counts_without_scale_give_no_velocity(special_cases):
    rows = select_rows(special_cases, "details", "counts")
    actual = [(row["unit"], bool(row["velocity_rms_mm_s"]), bool(row["zone"])) for row in rows]
    assert actual == [("", False, False), ("g", True, True)]


def test_page_has_no_external_links(diagnosed_sheet):
    page = ParsedPage(diagnosed_sheet[0])
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert "2 recordings could not be read." in "".join(page.texts)


def test_normal_label_counts_as_healthy_and_disagreement_is_flagged(tmp_path):
    # The labels are deliberately swapped: the model labels an outer-race fault `Normal`.
    labels = {"outer": "Normal", "healthy": "worn"}
    samples = write_sheet(
        tmp_path / "old.csv", [make_row(f"{fault}.npy", fault, label=text) for fault, text in labels.items()]
    )
    rows = [make_row(f"new {fault}.npy", fault, 1, rpm=1797, bearing=6205) for fault in labels]
    frame = diagnosis.diagnose(write_sheet(tmp_path / "new.csv", rows), tmp_path, samples=samples, **TWO_FOLDS)
    assert list(frame["model_label"]) == ["Normal", "worn"]
    assert all("model_disagrees" in flags for flags in frame["flags"])
    reasons = " ".join(row["reason"] for row in read_table(tmp_path, "status"))
    assert "outer race fault against Normal" in reasons
    assert "no fault found against worn" in reasons


def test_user_text_is_escaped_through_training_and_diagnosis(tmp_path):
    faults = dict(zip(UNSAFE_TEXTS, ["healthy", "inner", "outer", "ball", "cage"], strict=True))
    samples = write_sheet(
        tmp_path / "old.csv", [make_row(f"{fault}.npy", fault, label=text) for text, fault in faults.items()]
    )
    rows = [make_row(f"{text}.npy", fault, seed=1, bearing_id=text) for text, fault in faults.items()]
    frame = diagnosis.diagnose(write_sheet(tmp_path / "new.csv", rows), tmp_path, samples=samples, **TWO_FOLDS)
    assert list(frame["model_label"]) == UNSAFE_TEXTS
    assert [row["model_label"] for row in read_table(tmp_path, "verdicts")] == ["'=1+1", *UNSAFE_TEXTS[1:]]
    packed = re.search(r'id="packed-history">(.*?)<', ParsedPage(tmp_path).source)[1]
    assert json.loads(zlib.decompress(base64.b64decode(packed)))["columns"]["model"] == UNSAFE_TEXTS
    assert frame.equals(diagnosis.diagnose(tmp_path / "new.csv", tmp_path / "again", model=tmp_path / "model"))


@pytest.mark.parametrize("length", SHORT_LENGTHS)
def test_very_short_recording_is_inconclusive_or_unreadable(special_cases, length):
    [row] = select_rows(special_cases, "verdicts", f"short {length}.npy")
    assert row["physics_verdict"] == "inconclusive" or "unreadable" in row["flags"]


def test_model_directory_without_bundle_is_rejected(tmp_path):
    with pytest.raises(InputError, match="is not a model"):
        diagnosis.diagnose(write_sheet(tmp_path / "sheet.csv", [make_row("a.npy", "inner")]), tmp_path, model=tmp_path)


def test_peak_memory_grows_only_by_recording_size(tmp_path, monkeypatch):
    # The search's cost is fixed once a recording fills its segments, so smaller ones leave the difference unchanged.
    monkeypatch.setattr(segments, "MAX_SEGMENTS", 2)
    monkeypatch.setattr(segments, "MAX_REVOLUTIONS", 40)

    def measure_peak_bytes(minutes):
        np.save(tmp_path / "long.npy", np.tile(simulate("healthy", seconds=6).samples, 10 * minutes))
        tracemalloc.start()
        examine_recording(Source("long", str(tmp_path / "long.npy"), sample_rate=12000, rpm=1797, unit="g"))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    measure_peak_bytes(1)  # imports and caches
    assert measure_peak_bytes(16) - measure_peak_bytes(6) < 1.2 * 4 * 10 * 60 * 12000
