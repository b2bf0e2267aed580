import csv
import re
import shutil
from itertools import groupby
from operator import itemgetter

import numpy as np

from bearingflow import diagnosis
from bearingflow.config.loading import load_config
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.jobs import Plan
from bearingflow.plan.diagnose import OUTPUT_PATHS
from bearingflow.plan.targets import Targets
from bearingflow.recordings.simulator import simulate
from bearingflow.simulation.plant import DEAD_SENSOR, DEMO_SCENARIOS

HEADER = "path,sample_rate,rpm,bearing,label\n"


def write_recording(directory, label, seed=0):
    np.save(directory / f"{label} {seed}.npy", simulate(label, seconds=1, seed=seed).samples)
    return f"{label} {seed}.npy,12000,1797,6205,{label}\n"


def read_verdicts(results):
    return list(csv.DictReader((results / "diagnose" / "verdicts.csv").read_text("utf-8").splitlines()))


def list_computed_recordings(workflow, *options, **config):
    """Run `diagnose`, and return the names of the recordings that each rule computed."""
    shutil.rmtree(workflow.results / "logs")
    workflow.run_snakemake("diagnose", *options, **config)
    log_text = "".join(log.read_text() for log in workflow.results.glob("logs/*/*.log"))
    matches = sorted(re.findall(r"(\w+): computing (.*)", log_text))
    return {rule: [name for _, name in group] for rule, group in groupby(matches, itemgetter(0))}


def test_unreadable_files_are_counted_and_only_new_row_is_recomputed(workflow):
    directory, sheet = workflow.directory, workflow.directory / "new.csv"
    (directory / "$(broken).npy").write_text("junk")
    rows = write_recording(directory, "inner") + "$(broken).npy,12000,,,\ngone.npy,12000,,,\n"
    sheet.write_text(HEADER + rows)
    assert "Diagnosed 1 of 3 recordings; 2 could not be read." in workflow.run_snakemake(
        "diagnose", recordings="new.csv"
    )
    diagnosis.diagnose(sheet, directory / "called")
    for file in OUTPUT_PATHS:
        assert (workflow.results / file).read_bytes() == (directory / "called" / file).read_bytes()
    assert read_verdicts(workflow.results)[0]["physics_verdict"] == "inner"

    sheet.write_text(HEADER + write_recording(directory, "outer") + rows)
    pending = workflow.count_pending_jobs("diagnose", recordings="new.csv")
    assert {rule: count for rule, count in pending.items() if "publish" not in rule} == {
        "examine_recording": 1,
        "gather_verdicts": 1,
    }
    assert list_computed_recordings(workflow, recordings="new.csv") == {"examine_recording": ["outer 0.npy"]}
    assert [row["physics_verdict"] for row in read_verdicts(workflow.results)] == ["outer", "inner", "", ""]
    assert workflow.count_pending_jobs("diagnose", recordings="new.csv") == {}
    forced = list_computed_recordings(workflow, "--forceall", recordings="new.csv")
    assert forced == {"examine_recording": ["$(broken).npy", "inner 0.npy", "outer 0.npy"]}


def test_history_outlives_raw_files_clean_up_and_edit_of_measuring_code(workflow):
    workflow.copy_checkout()
    directory, history_file = workflow.directory, workflow.results / "diagnose/history.csv"
    rows = [
        f"DE,2025-0{seed}-01,{write_recording(directory, 'outer' if seed > 1 else 'healthy', seed)}"
        for seed in (1, 2, 3)
    ]
    (directory / "new.csv").write_text("".join(["bearing_id,time,", HEADER, *rows]))
    diagnosis.diagnose(directory / "new.csv", workflow.results)
    expected = history_file.read_text()
    for name in ("healthy 1.npy", "outer 2.npy"):
        (directory / name).unlink()
    workflow.run_snakemake("diagnose", "--delete-all-output", recordings="new.csv")
    assert not history_file.exists()
    with (workflow.home / "scripts/bearingflow/monitoring/levels.py").open("a") as stream:
        stream.write("EDITED = True\n")
    assert list_computed_recordings(workflow, recordings="new.csv") == {"examine_recording": ["outer 3.npy"]}
    assert history_file.read_text() == expected
    assert expected.count("2025-01-01") >= 1


def test_model_is_trained_from_samples_or_loaded_from_bundle(workflow):
    directory = workflow.directory
    (directory / "old.csv").write_text(
        HEADER + write_recording(directory, "healthy") + write_recording(directory, "outer")
    )
    (directory / "new.csv").write_text(
        f"path,sample_rate\n{write_recording(directory, 'outer', 1).partition(',')[0]},12000\n"
    )
    workflow.run_snakemake("diagnose", recordings="new.csv", samples="old.csv", experiments={"train": {"folds": 2}})
    trained = read_verdicts(workflow.results)
    assert trained[0]["model_label"] == "outer"

    model_mtime = (workflow.results / "model" / "model.json").stat().st_mtime_ns
    recomputed = list_computed_recordings(workflow, recordings="new.csv", samples="missing.csv", model="results/model")
    assert recomputed == {"apply_model": ["outer 1.npy"]}
    assert read_verdicts(workflow.results) == trained
    assert (workflow.results / "model" / "model.json").stat().st_mtime_ns == model_mtime


def test_missing_sheet_error_names_config_key(workflow):
    assert "--config recordings=PATH" in workflow.expect_failure("diagnose")


def test_channels_of_file_share_batch_and_only_relevant_columns_change_fingerprint(tmp_path):
    for index in range(5):
        np.save(tmp_path / f"{index}.npy", np.full((100, 40), index))

    def plan_batches(column="", cell=""):
        rows = [f"{index}.npy,{channel + 1},12000,{cell}" for channel in range(40) for index in range(5)]
        (tmp_path / "sheet.csv").write_text("\n".join([f"path,channel,sample_rate,{column or 'label'}", *rows]))
        plan = Plan(load_config({"recordings": str(tmp_path / "sheet.csv")}), FileCache(tmp_path / "cache.json"))
        return Targets(plan).plan_outputs("diagnose")[0].job.inputs["examinations"]

    default_batches = plan_batches()
    assert [len({path for path, *_ in job.params["paths"].values()}) for job in default_batches] == [1] * 5
    names = {job.name for job in default_batches}
    for column, cell in {"machine": "pump", "iso_class": "1-rigid", "replaced": "2025-01-01"}.items():
        assert {job.name for job in plan_batches(column, cell)} == names
    for column, cell in {"scale": 2, "rpm": "600-900", "balls": 8, "tacho": 40, "turning_ring": "outer"}.items():
        assert not {job.name for job in plan_batches(column, cell)} & names


def test_demo_plant_detects_faults_without_alarms_on_healthy_machines(workflow):
    assert "Open results/report/demo_plant.html" in workflow.run_snakemake("demo_plant")
    rows = csv.DictReader(next(workflow.results.glob("plants/*/status.csv")).read_text("utf-8").splitlines())
    faults = {scenario.machine: scenario.fault for scenario in DEMO_SCENARIOS}
    fault_rows = [(faults[row["machine"]], row) for row in rows]
    assert [(fault, row["status"]) for fault, row in fault_rows[4:]] == [(DEAD_SENSOR, "unknown"), *[(None, "ok")] * 2]
    expected_reasons = {
        "outer": "Outer race",
        "imbalance": "imbalance",
        "misalignment": "misalignment",
        "dry": "lubrication",
    }
    assert all(
        row["status"] in ("alarm", "watch") and expected_reasons[fault] in row["reason"]
        for fault, row in fault_rows[:4]
    )
