import csv
import json
import shutil
import sys
import tracemalloc

import numpy as np
import pytest

from bearingflow.config.loading import load_config
from bearingflow.diagnosis import train
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.in_process import get_output_path, run_jobs
from bearingflow.engine.jobs import Plan
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.errors import InputError
from bearingflow.models.bundle import Bundle
from bearingflow.monitoring.prediction import predict_recording
from bearingflow.plan.experiments import get_grid
from bearingflow.recordings.machine_signals import record
from bearingflow.recordings.machines import Defect, Machine
from bearingflow.recordings.reading import read
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.simulator import simulate
from bearingflow.recordings.source import Source
from bearingflow.sheets.parsing import read_sheet
from bearingflow.windows.store import read_batches, read_windows

CLASSES = ("healthy", "inner", "outer")
TWO_FOLDS = {"experiments": {"train": {"folds": 2}}}  # for tests of the final model, which no fold affects


def make_row(label, bearing=0, rpm=1500, seconds=2.5, sample_rate=12000, **cells):
    samples = simulate(label, bearing=bearing, rpm=rpm, seconds=seconds, sample_rate=sample_rate).samples
    return {
        "samples": samples,
        "sample_rate": sample_rate,
        "label": label,
        "bearing_id": f"{label}{bearing}",
        "rpm": rpm,
    } | cells


def write_sheet(directory, rows):
    with (directory / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["path", "sample_rate", "label", "bearing_id", "rpm"], extrasaction="ignore")
        writer.writeheader()
        for index, row in enumerate(rows):
            np.save(directory / f"{index}.npy", row["samples"])
            writer.writerow(row | {"path": f"{index}.npy"})
    return directory / "samples.csv"


def train_bundle(directory, rows, **config):
    train(write_sheet(directory, rows), directory / "results", **config)
    return Bundle.load(directory / "results" / "model", list(directory.glob("*.py")))


def build_first_fold(directory, rows, stages, **config):
    """Return the path of each of `stages` in the first fold of `train`."""
    directory.mkdir(exist_ok=True)
    plan = Plan(
        load_config(config | {"samples": str(write_sheet(directory, rows))}),
        FileCache(directory / "memo.json"),
        directory / "results",
    )
    jobs = [getattr(get_grid(plan, "train").runs[0], stage) for stage in stages]
    run_jobs(plan, jobs, ResultsDirectory(directory / "results"))
    return [get_output_path(job, directory / "results") for job in jobs]


def cut_training_windows(directory, rows, **config):
    return list(read_batches(*build_first_fold(directory, rows, ["windows"], **config)))


def get_accuracy(bundle):
    return bundle.evaluation["scores"][0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A bundle trained on four bearings per class, at two speeds and sample rates, then moved to another directory."""
    directory = tmp_path_factory.mktemp("training")
    settings = [(1500, 12000), (1800, 25600)] * 2
    train_bundle(
        directory,
        [make_row(label, index, rpm, 2, rate) for label in CLASSES for index, (rpm, rate) in enumerate(settings)],
    )
    moved = shutil.copytree(directory / "results" / "model", tmp_path_factory.mktemp("elsewhere") / "model")
    shutil.rmtree(directory)
    return moved


def test_bundle_has_json_and_safetensors_with_provenance(model):
    assert sorted(file.name for file in model.glob("[!.]*")) == ["model.json", "weights.safetensors"]
    manifest = json.loads((model / "model.json").read_text())
    assert manifest["preprocessing"] == {
        "sample_rate": 9600,
        "samples": 2793,
        "revolutions": 8,
        "rpm": 1650,
        "orders": None,
        "standardise": True,
        "channels": None,
    }
    assert (manifest["evaluation"]["split_by"], manifest["provenance"]["protocol"]) == ("bearing", "strict")
    assert len({recording["samples_sha256"] for recording in manifest["provenance"]["recordings"]}) == 12


@pytest.mark.parametrize("label", CLASSES)
def test_bundle_classifies_unseen_bearing_at_new_speed_rate_and_scale(model, label):
    bundle, recording = Bundle.load(model), simulate(label, bearing=5, rpm=1200, seconds=3, sample_rate=20000)
    predictions = [bundle.predict(Recording(recording.samples * scale, 20000), rpm=1200) for scale in (1, 1e-6, 1e6)]
    assert [(prediction.label, prediction.flags) for prediction in predictions] == [(label, {})] * 3
    assert [prediction.confidence for prediction in predictions] == pytest.approx(
        [predictions[0].confidence] * 3, abs=1e-4
    )
    assert 0.5 < predictions[0].confidence <= 13 / 14


@pytest.mark.parametrize(
    "samples",
    [
        np.random.default_rng(0).standard_normal(40_000),
        np.random.default_rng(0).standard_normal(40_000).cumsum(),
        np.sin(0.3 * np.arange(40_000)),
        np.ones(40_000),
    ],
)
def test_out_of_distribution_signal_gets_flag_and_no_confidence(model, samples):
    prediction = Bundle.load(model).predict(Recording(samples.astype(np.float32), 12000), rpm=1500)
    assert (prediction.label in CLASSES, prediction.confidence, list(prediction.flags)) == (
        True,
        None,
        ["unlike_training_data"],
    )


@pytest.mark.parametrize(
    ("simulation_options", "rpm", "flag"),
    [
        ({"seconds": 0.1}, 1797, "too_short_for_model"),
        ({}, None, "speed_assumed"),
        ({}, 0.1, "speed_assumed"),
        ({"sample_rate": 9000}, 1797, "rate_below_training"),
    ],
)
def test_degraded_input_is_flagged(model, simulation_options, rpm, flag):
    prediction = Bundle.load(model).predict(simulate("outer", **{"seconds": 2} | simulation_options), rpm=rpm)
    assert flag in prediction.flags
    assert (prediction.label is None) == (flag == "too_short_for_model")


def test_predict_on_one_hour_recording_uses_bounded_memory(model):
    bundle, segment = Bundle.load(model), simulate("inner", rpm=1500, seconds=1, sample_rate=51200).samples
    hour = Recording(np.broadcast_to(segment[:1], 3600 * 51200), 51200)
    bundle.predict(Recording(segment, 51200), rpm=1500)  # imports
    tracemalloc.start()
    bundle.predict(hour, rpm=1500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("weights.safetensors", lambda content: content[:-8], "damaged.*checksum"),
        ("model.json", lambda content: content[:200], "damaged"),
        ("model.json", lambda content: content.replace(b'"calibration"', b'"other"'), "damaged"),
        ("model.json", lambda content: content.replace(b'version": 4', b'version": 99'), "format version 99"),
        ("model.json", lambda content: content.replace(b'"samples": 2793', b'"samples": 2792'), "damaged"),
        ("model.json", lambda content: content.replace(b'"evidence"', b'"lost"'), "no features 'lost'"),
        ("model.json", lambda content: content.replace(b'"evidence"', b'"model/plugin.py"'), "only data"),
    ],
)
def test_corrupted_bundle_is_rejected(model, tmp_path, monkeypatch, name, edit, cause):
    monkeypatch.chdir(tmp_path)
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / "plugin.py").write_text("raise SystemExit")
    (copy / name).write_bytes(edit((copy / name).read_bytes()))
    with pytest.raises(InputError, match=cause):
        Bundle.load(copy)


def make_noise_rows(count, **cells):
    noise = np.random.default_rng(0).standard_normal((count, 30_000))
    return [
        {"samples": samples, "sample_rate": 12000, "label": "abcd"[index % 4], **cells}
        for index, samples in enumerate(noise)
    ]


def test_white_noise_scores_at_chance_despite_duplicates_and_class_gain(tmp_path):
    rows = make_noise_rows(8)
    rows += [row | {"samples": row["samples"][500:] * 10 ** "abcd".index(row["label"])} for row in rows]
    bundle = train_bundle(tmp_path, rows)
    assert (bundle.evaluation["split_by"], get_accuracy(bundle)["groups"]) == ("recording", 8)
    assert 15 < get_accuracy(bundle)["value"] < 35
    prediction = bundle.predict(Recording(np.random.default_rng(1).standard_normal(30_000), 12000))
    assert prediction.confidence < 0.6
    assert "untested_on_unseen_bearing" in prediction.flags


def test_sample_rate_does_not_leak_class(tmp_path):
    rows = make_noise_rows(2)
    rows[1] |= {"sample_rate": 48000, "samples": np.random.default_rng(1).standard_normal(120_000)}
    assert get_accuracy(train_bundle(tmp_path, rows))["value"] < 75


def test_split_by_time_drops_duplicate_and_has_no_overlap(tmp_path):
    rows = make_noise_rows(2)
    batches = cut_training_windows(tmp_path, [rows[0] | {"samples": rows[0]["samples"][9000:]}, *rows])
    windows = batches[0]
    assert (windows.metadata["split_by"], list(windows.metadata["recordings"])) == ("time", ["1.npy", "2.npy"])
    for held_out in (None, *({"fold": fold} for fold in range(4))):
        subsets = windows.assign_subsets(held_out).split
        assert set(subsets) == {"train", "validation", *["test"] * bool(held_out)}
        assert np.abs(windows.offset[:, np.newaxis] - windows.offset)[subsets[:, np.newaxis] != subsets].min() >= 2048


@pytest.mark.parametrize(
    ("cells", "revolutions", "samples", "note"),
    [
        ({"rpm": 750}, 8, [3840, 7680], None),
        ({"rpm": None}, None, [2048, 2048], "no `rpm`"),
        ({"seconds": 0.35}, 4, [1920, 1920], "shortened"),
    ],
)
def test_window_length_is_in_revolutions_when_possible(tmp_path, cells, revolutions, samples, note):
    second_row = make_row("outer", rpm=cells.get("rpm") or 1500, seconds=cells.get("seconds", 3)) | cells
    rows = [make_row("inner"), second_row, make_row("inner", 1, second_row["rpm"] or 1500), make_row("outer", 1)]
    batches = cut_training_windows(tmp_path, rows)
    metadata = batches[0].metadata
    lengths = {name: batch.values.shape[1] for batch in batches for name in batch.recording}
    assert (metadata["windowing"]["revolutions"], [lengths["0.npy"], lengths["1.npy"]]) == (revolutions, samples)
    assert [note in text for text in metadata["notes"]] == [True] * bool(note)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([make_row("inner"), make_row("inner", 1)], "at least two classes"),
        (
            [make_row("inner"), make_row("inner") | {"label": "outer"}],
            "row 3: 1.npy is labelled 'outer', but holds the same",
        ),
        ([make_row("inner"), make_row("outer", seconds=0.1)], "row 3: 1.npy has 1,200 samples"),
        (
            [make_row("inner", samples=np.ones(9)), make_row("outer", samples=[1, np.nan])],
            "(?s)0.npy is constant.*1.npy has nan",
        ),
    ],
)
def test_invalid_training_data_leaves_previous_model_intact(model, tmp_path, rows, cause):
    previous_model = shutil.copytree(model, tmp_path / "results" / "model")
    with pytest.raises(InputError, match=cause):
        train_bundle(tmp_path, rows)
    assert not any((previous_model.parent / name).exists() for name in ("tables", "report", "kept"))
    assert (previous_model / "model.json").read_bytes() == (model / "model.json").read_bytes()
    assert Bundle.load(previous_model).labels == list(CLASSES)


def test_train_preserves_user_files_in_model_directory(tmp_path):
    directory = tmp_path / "results" / "model"
    directory.mkdir(parents=True)
    for name in ("notes.txt", "model.json"):
        (directory / name).write_text("mine")
    train_bundle(tmp_path, make_noise_rows(2), methods={"default": {"features": "statistics"}}, **TWO_FOLDS)
    user_files = [directory / "notes.txt", *(tmp_path / "results").glob("kept/*/model/model.json")]
    assert [file.read_text() for file in user_files] == ["mine"] * 2


def test_labels_confounded_with_speed_give_no_confidence_and_a_warning(tmp_path):
    rows = [
        make_row("healthy", index, (1500, 1800)[index % 2], 1) | {"label": ("healthy", "outer")[index % 2]}
        for index in range(6)
    ]
    prediction = train_bundle(tmp_path, rows).predict(simulate("healthy", bearing=7, rpm=1800, seconds=1), rpm=1800)
    assert prediction.confidence is None
    assert "the speed alone tells the classes apart" in (tmp_path / "results/report/train.html").read_text("utf-8")


@pytest.mark.parametrize(
    "method",
    [{"like": "isabo"}, {"like": "ibka", "network": None, "head": "svm"}, {"like": "isabo", "optimizer": None}],
)
def test_paper_methods_train_and_predict_from_bundle(tmp_path, method):
    fixed = {"modes": 3, "alpha": 500} if "optimizer" in method else {"modes": [2, 3]}
    methods = {"mine": method | fixed | {"training": {"batch_size": 8}}}
    rows = [make_row(label, bearing, seconds=1) for label in ("healthy", "outer") for bearing in (0, 1)]
    bundle = train_bundle(tmp_path, rows, method="mine", methods=methods, budget="smoke", window_revolutions=3)
    assert len(bundle.parameters) == (1 if "optimizer" in method else 2)
    for label in ("healthy", "outer"):
        samples = simulate(label, rpm=1500, seconds=1, seed=1).samples
        assert [bundle.predict(Recording(samples * gain, 12000), rpm=1500).label for gain in (1, 1e4)] == [label] * 2


def test_fold_fit_is_independent_of_held_out_windows(tmp_path):
    rows = [make_row(label, bearing, seconds=1) for label in ("healthy", "outer") for bearing in (0, 1)]
    method = {"optimizer": "random", "fitness": "envelope_entropy", "agents": 6, "iterations": 1, "modes": [2, 4]}
    method |= {"alpha": [99, 999], "selection": "wfi", "features": "statistics", "head": "kelm"}
    method |= {"augment": {"shifts": 4, "noise_db": [0]}}
    config = {"method": "mine", "methods": {"mine": method}, "window_revolutions": 2}
    parameters, predictions = build_first_fold(tmp_path / "before", rows, ["parameters", "predictions"], **config)
    scores = read_windows(predictions / "scores.parquet")
    for seed, name in enumerate(np.unique(scores.recording)):
        rows[int(name.removesuffix(".npy"))]["samples"] = np.random.default_rng(seed).standard_normal(12000)
    new_parameters, new_predictions = build_first_fold(
        tmp_path / "after", rows, ["parameters", "predictions"], **config
    )
    assert not np.array_equal(scores.values, read_windows(new_predictions / "scores.parquet").values)
    assert parameters.read_bytes() == new_parameters.read_bytes()
    assert (predictions / "head.safetensors").read_bytes() == (new_predictions / "head.safetensors").read_bytes()


def test_plugin_gets_fixed_length_and_must_be_trusted_and_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    files = {
        "plugin.py": "from gains import numpy, GAIN\ndef extract(signals): return GAIN * abs(numpy.fft.rfft(signals))",
        "gains.py": "import numpy, pathlib\nGAIN = numpy.loadtxt(pathlib.Path(__file__).with_name('the gain.txt'))",
        "the gain.txt": "2",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    methods, plugins = {"mine": {"features": "plugin.py", "head": "lda"}}, [tmp_path / "plugin.py"]
    rows = [make_row("healthy", seconds=1), make_row("outer", seconds=1)]
    bundle = train_bundle(tmp_path, rows, method="mine", methods=methods, window_samples=256, **TWO_FOLDS)
    assert bundle.windowing.get_length(900) == 256
    monkeypatch.chdir(tmp_path / "results")
    assert Bundle.load("model", plugins).predict(simulate("outer", rpm=1500, seconds=1)).label == "outer"
    with pytest.raises(InputError, match=r"would run .*plugin\.py, which your config does not name"):
        Bundle.load("model")
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n3")
        with pytest.raises(InputError, match=f"{name} has changed"):
            Bundle.load("model", plugins)
        (tmp_path / name).write_text(text)


def test_head_without_array_state_is_rejected(tmp_path):
    (tmp_path / "head.py").write_text(
        "from sklearn.pipeline import make_pipeline\nfrom sklearn.linear_model import RidgeClassifier\n"
        "def Head(): return make_pipeline(RidgeClassifier())\n"
    )
    method = {"features": "statistics", "head": str(tmp_path / "head.py")}
    with pytest.raises(InputError, match="cannot be saved"):
        train_bundle(tmp_path, make_noise_rows(2), methods={"default": method}, **TWO_FOLDS)


def test_uestc_model_generalises_to_other_speed(real_data, tmp_path):
    sources = read_sheet(real_data / "uestc" / "samples.csv")
    rows = [
        {"samples": read(item).samples[:60_000], "sample_rate": 20000, "label": item.label, "rpm": item.rpm}
        for item in sources
    ]
    bundle = train_bundle(tmp_path, [item for item in rows if item["rpm"] == 1000], **TWO_FOLDS)
    test_rows = [row for row in rows if row["rpm"] == 1200]
    predictions = [bundle.predict(Recording(row["samples"], 20000), rpm=row["rpm"]) for row in test_rows]
    assert [prediction.label for prediction in predictions] == [row["label"] for row in test_rows]


@pytest.mark.parametrize("bearings", [2, 3])
def test_distinct_faults_get_high_confidence_with_few_bearings(tmp_path, bearings):
    bundle = train_bundle(
        tmp_path, [make_row(label, index, seconds=1.5) for label in CLASSES for index in range(bearings)]
    )
    predictions = [bundle.predict(simulate(label, bearing=5, rpm=1500, seconds=2), rpm=1500) for label in CLASSES]
    assert tuple(prediction.label for prediction in predictions) == CLASSES
    assert min(prediction.confidence for prediction in predictions) > 0.75


def test_model_trained_at_constant_speed_classifies_run_up(tmp_path):
    bundle = train_bundle(tmp_path, [make_row(label, bearing, seconds=1.5) for label in CLASSES for bearing in (0, 1)])
    for location in ("inner", "outer"):
        np.save(tmp_path / "rising.npy", record(Machine(rpm=(1100, 1900), defects=(Defect(location),)), 4).samples)
        source = Source("rising", str(tmp_path / "rising.npy"), sample_rate=12000, rpm_range=(1100, 1900))
        prediction = predict_recording(bundle, source)
        assert prediction["model_label"] == location
        assert "speed_assumed" not in prediction["flags"]
