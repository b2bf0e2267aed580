"""`train` and `diagnose` as calls within a longer Python session."""

import logging
import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest

from bearingflow.diagnosis import Bundle, diagnose, train
from bearingflow.errors import InputError
from bearingflow.monitoring import examination
from bearingflow.recordings.simulator import simulate

FAST_CONFIG = {"method": "quick", "methods": {"quick": {"features": "statistics", "head": "lda"}}, "budget": "smoke"}


@pytest.fixture
def sheet(tmp_path):
    lines = ["path,sample_rate,rpm,bearing,label,bearing_id,condition"]
    for label in ("healthy", "outer"):
        for index, condition in enumerate(("used", "held_out")):
            np.save(tmp_path / f"{label}{index}.npy", simulate(label, bearing=index, seconds=1).samples)
            lines.append(f"{label}{index}.npy,12000,1797,6205,{label},{label}{index},{condition}")
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    return tmp_path / "sheet.csv"


def list_finished_jobs(results):
    return {(file.parent.name, file.stem, file.stat().st_mtime_ns) for file in results.glob("logs/*/*-*.json")}


def test_train_applies_experiment_keys(sheet, tmp_path):
    experiment = {"where": {"condition": "used"}, "folds": 2, "snr_db": [3], "windows": {"revolutions": 4}}
    bundle = train(sheet, tmp_path / "results", experiments={"train": experiment}, **FAST_CONFIG)
    assert [recording["name"] for recording in bundle.provenance["recordings"]] == ["healthy0.npy", "outer0.npy"]
    assert (bundle.evaluation["folds"], bundle.windowing.revolutions) == (2, 4)
    assert list((tmp_path / "results" / "noisy").iterdir())


def test_tuned_head_trains_on_two_folds_of_one_recording_per_class(sheet, tmp_path):
    config = FAST_CONFIG | {"methods": {"quick": {"features": "statistics", "head": "kelm"}}}
    train(sheet, tmp_path, experiments={"train": {"where": {"condition": "used"}, "folds": 2}}, **config)
    verdicts = diagnose(sheet, tmp_path, model=tmp_path / "model")
    assert verdicts["model_label"].tolist() == ["healthy", "healthy", "outer", "outer"]


def test_second_call_runs_only_changed_jobs(sheet, tmp_path):
    results = tmp_path / "results"
    bundle = train(sheet, results, **FAST_CONFIG)
    verdicts = diagnose(sheet, results, model=bundle)
    finished = list_finished_jobs(results)
    assert isinstance(second_bundle := train(sheet, results, **FAST_CONFIG), Bundle)
    assert diagnose(sheet, results, model=second_bundle).equals(verdicts)
    assert list_finished_jobs(results) == finished

    np.save(tmp_path / "healthy1.npy", simulate("healthy", bearing=5, seconds=1).samples)
    assert train(sheet, results, **FAST_CONFIG).provenance != bundle.provenance
    assert [rule for rule, *_ in list_finished_jobs(results) - finished].count("import_recording") == 1


def test_call_preserves_process_state_and_reloads_edited_module(sheet, tmp_path, monkeypatch, capsys):
    def get_process_state():
        logger = logging.getLogger("bearingflow")
        logging_state = logger.level, logger.propagate, logger.handlers[:], logging.root.handlers[:]
        random_state = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
        return Path.cwd(), [*Path.cwd().iterdir()], dict(os.environ), sys.argv[:], logging_state, random_state

    (tmp_path / "notebook").mkdir()
    monkeypatch.chdir(tmp_path / "notebook")
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "column_settings.py").write_text("COUNT = 2")
    (tmp_path / "columns.py").write_text(
        "import random, numpy\nfrom column_settings import COUNT\n"
        "def extract(signals):\n    random.seed(1), numpy.random.seed(1)\n    return abs(signals[..., :COUNT])\n"
    )
    config = FAST_CONFIG | {"methods": {"quick": {"features": str(tmp_path / "columns.py"), "head": "lda"}}}
    state = get_process_state()
    bundle = train(sheet, tmp_path / "results", **config)
    assert get_process_state() == state
    assert capsys.readouterr() == ("", "")

    (tmp_path / "column_settings.py").write_text("COUNT = 11")
    widths = [
        {size for array in model.classifier.to_state()[1].values() for size in array.shape}
        for model in (bundle, train(sheet, tmp_path / "results", **config))
    ]
    assert [11 in sizes for sizes in widths] == [False, True]


def test_failing_job_raises_input_error(sheet, tmp_path):
    np.save(tmp_path / "outer1.npy", simulate("outer", seconds=0.01).samples)
    with pytest.raises(InputError, match=r"outer1\.npy has 120 samples"):
        train(sheet, tmp_path / "results", **FAST_CONFIG)


@pytest.mark.parametrize("change", ["grows", "vanishes"])
def test_file_changed_during_diagnose_is_flagged_until_restored(sheet, tmp_path, monkeypatch, change):
    file, read = tmp_path / "outer1.npy", examination.read
    content = file.read_bytes()

    def change_and_read(source):
        if source.path == str(file):
            file.write_bytes(content + bytes(8)) if change == "grows" else file.unlink()
        return read(source)

    with monkeypatch.context() as patch:
        patch.setattr(examination, "read", change_and_read)
        verdicts = diagnose(sheet, tmp_path / "results")
    assert ["changed or vanished" in flags for flags in verdicts["flags"]] == [False, False, False, True]
    assert verdicts["physics_verdict"][2] == "outer"
    assert "outer1,unknown" in (tmp_path / "results/diagnose/status.csv").read_text()

    file.write_bytes(content)
    assert diagnose(sheet, tmp_path / "results")["physics_verdict"][3] == "outer"
    assert "outer1,unknown" not in (tmp_path / "results/diagnose/status.csv").read_text()


def test_bundle_moves_with_plugin_and_pins_its_data_files(sheet, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    old_directory, new_directory = tmp_path / "old", tmp_path / "new"
    old_directory.mkdir()
    (old_directory / "gain_1.txt").write_text("2")
    (old_directory / "offset.txt").write_text("1")
    (old_directory / "scaled.py").write_text(
        "import numpy, pathlib\ndef extract(signals, *, offset):\n"
        "    gain = numpy.loadtxt(pathlib.Path(__file__).with_name(f'gain_{1}.txt'))\n"
        "    return gain * abs(signals).mean(axis=-1, keepdims=True) + numpy.loadtxt(offset)\n"
    )

    def get_methods(directory):
        features = {"name": str(directory / "scaled.py"), "offset": str(directory / "offset.txt")}
        return {"quick": {"features": features, "head": "lda"}}

    recording = simulate("outer", bearing=3, seconds=1)
    expected = train(sheet, old_directory, **FAST_CONFIG | {"methods": get_methods(old_directory)}).predict(
        recording, rpm=1797
    )
    old_directory.rename(new_directory)
    assert Bundle.load(new_directory / "model", [new_directory / "scaled.py"]).predict(recording, rpm=1797) == expected
    verdicts = diagnose(sheet, tmp_path / "results", model=new_directory / "model", methods=get_methods(new_directory))
    assert list(verdicts["model_label"]) == ["healthy", "healthy", "outer", "outer"]
    with pytest.raises(InputError, match="your config does not name"):
        Bundle.load(new_directory / "model")
    (new_directory / "gain_1.txt").write_text("3")
    with pytest.raises(InputError, match=r"gain_1\.txt has changed"):
        Bundle.load(new_directory / "model", [new_directory / "scaled.py"])
