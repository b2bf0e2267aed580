"""Tests of which jobs rerun after a change. They share one built directory, and each test reverts its changes."""

import copy
import json
import os
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from scipy.io import savemat

from bearingflow.recordings.simulator import simulate
from rig import write_rig

TABLE = "results/tables/mine.csv"
SUMMARY = {"exhibit": 1, "publish_table": 1}
FROM_FEATURES = {"extract_features": 1, "predict": 1, **SUMMARY}
FROM_NOISE = {"add_noise": 1, "search_parameters": 1, "reconstruct": 1, **FROM_FEATURES}


@pytest.fixture(scope="module")
def built(module_workflow):
    module_workflow.settings = write_rig(module_workflow.directory)
    module_workflow.run_snakemake(TABLE, **module_workflow.settings)
    return module_workflow


@pytest.fixture(scope="module")
def editable(built):
    """`built`, run from a copy of the checkout. Each of its runs imports the library again."""
    return copy.copy(built).copy_checkout()


@pytest.fixture
def config(built):
    return copy.deepcopy(built.settings)


@contextmanager
def patch_file(file, old, new):
    original = file.read_text()
    assert old in original
    file.write_text(original.replace(old, new))
    try:
        yield
    finally:
        file.write_text(original)


def test_nothing_reruns_after_touch_comment_edit_core_change_or_metadata_loss(editable, config):
    for file in [*editable.home.rglob("*.*"), *editable.directory.glob("*.*")]:
        file.touch()
    shutil.rmtree(editable.directory / ".snakemake")
    with (
        patch_file(editable.home / "scripts/bearingflow/vmd/kernel.py", "\nimport", "\n# Why.\nimport"),
        patch_file(editable.home / "scripts/bearingflow/engine/job_context.py", "%(asctime)s ", "%(asctime)s, "),
        patch_file(editable.home / "scripts/bearingflow/windows/table.py", '"""\n\n', ' Edited."""\n\n'),
    ):
        assert "Nothing to be done" in editable.run_snakemake(TABLE, cores=2, **config)


def test_nothing_reruns_after_moving_code_and_data(editable, config, tmp_path):
    for file in editable.directory.glob("[!.]*.*"):
        shutil.copy(file, tmp_path)
    config["datasets"]["rig"]["sheet"] = str(tmp_path / "rig.csv")
    assert editable.count_pending_jobs(TABLE, **config) == {}


def test_new_noise_level_or_seed_adds_only_its_jobs(built, config):
    assert built.count_pending_jobs(TABLE, **config, budgets={"smoke": {"runs": 2}}) == FROM_NOISE
    config["experiments"]["mine"]["snr_db"].append(4)
    assert built.count_pending_jobs(TABLE, **config) == FROM_NOISE


def test_only_new_recording_is_imported(built, config):
    savemat(built.directory / "inner.mat", {"signal": simulate("inner", seconds=1).samples})
    with patch_file(built.directory / "rig.csv", "outer.mat", "inner.mat,12000,inner\nouter.mat"):
        assert built.count_pending_jobs(TABLE, **config) == {"import_recording": 1, "cut_windows": 1, **FROM_NOISE}


def test_recording_replaced_by_older_file_is_reimported(built, config):
    file = built.directory / "outer.mat"
    original = file.read_bytes()
    savemat(file, {"signal": simulate("outer", seconds=1, seed=1).samples})
    os.utime(file, (1e9, 1e9))
    pending = built.count_pending_jobs(TABLE, **config)
    file.write_bytes(original)
    assert pending == {"import_recording": 1, "cut_windows": 1, **FROM_NOISE}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("bearingflow/features/sets/statistics.py", FROM_FEATURES),
        ("bearingflow/features/batches.py", FROM_FEATURES),
        ("bearingflow/features/sets/hfratte.py", {}),
        ("bearingflow/models/heads/svm.py", {}),
        ("bearingflow/vmd/kernel.py", {"search_parameters": 1, "reconstruct": 1, **FROM_FEATURES}),
        ("add_noise.py", FROM_NOISE),
    ],
)
def test_module_edit_reruns_only_jobs_that_import_it(editable, config, file, expected):
    with patch_file(editable.home / "scripts" / file, "\nfrom bearingflow", "\nEDITED = 1\nfrom bearingflow"):
        assert editable.count_pending_jobs(TABLE, **config) == expected


def test_head_option_reruns_predict_and_reverting_only_republishes(built, config):
    before = (built.directory / TABLE).read_bytes()
    config["methods"]["quick"]["head"] = {"name": "kelm", "c": 1e-3, "gamma": 1e4}
    shutil.rmtree(built.directory / ".snakemake")
    assert built.count_pending_jobs(TABLE, **config) == {"predict": 1, **SUMMARY}
    built.run_snakemake(TABLE, **config)
    assert (built.directory / TABLE).read_bytes() != before

    config["methods"]["quick"]["head"] = {"name": "kelm", "c": 1e4, "gamma": 1e-3}
    assert built.count_pending_jobs(TABLE, **config) == {"predict": 1, **SUMMARY}

    assert built.count_pending_jobs(TABLE, **built.settings) == {"publish_table": 1}
    built.run_snakemake(TABLE, **built.settings)
    assert (built.directory / TABLE).read_bytes() == before


def test_edited_table_is_backed_up_and_republished(built, config):
    built.run_snakemake(TABLE, **config)
    table = built.directory / TABLE
    before = table.read_bytes()
    table.write_text("my notes")
    os.utime(table, (4e9, 4e9))
    assert "results/kept" in built.run_snakemake(TABLE, **config)
    assert table.read_bytes() == before
    assert [file.read_text() for file in built.results.glob("kept/*/tables/*")] == ["my notes"]


def test_recordings_are_inputs_of_the_rule_that_reads_them(built, config):
    output = built.run_snakemake("mine_windows", "--dry-run", "--forceall", **config)
    assert re.search(r"rule import_recording:\n +input: .*outer\.mat", output)


def test_table_records_provenance(built, config):
    built.run_snakemake("results/tables/mine.json", **config)
    record = json.loads((built.results / "tables/mine.json").read_text())
    assert sorted(entry["file"] for entry in record["data"]) == ["healthy.mat", "outer.mat"]
    assert record["settings"]["add_noise"] == [
        {"snr_db": -2, "noise": "own", "noise_only": False, "fresh_noise": False, "seed": 0}
        | {"noise_type": "white", "held_out": None}
    ]
    assert record["libraries"]["add_noise"]["numpy"] == [np.__version__]
    assert record["seeds"]["predict"] == [0]


def test_user_component_runs_and_is_fingerprinted(built, config):
    component_path = built.directory / "my_head.py"
    component_path.write_text(
        "import numpy as np\n"
        "class Head:\n"
        "    def fit(self, features, labels): return self\n"
        "    def predict(self, features): return np.full(len(features), 1)\n"
    )
    config["methods"]["quick"]["head"] = "my_head.py"
    built.run_snakemake("results/tables/mine.md", **config)
    assert "| Accuracy (%) | strict | 50.0 |" in (built.results / "tables/mine.md").read_text()
    with patch_file(component_path, "1)", "0)"):
        assert built.count_pending_jobs("mine_predictions", **config) == {"predict": 1}


def test_edit_of_run_time_dependency_reruns_job_and_successors(built, config):
    (built.directory / "label0.txt").write_text("1")
    (built.directory / "file_head.py").write_text(
        "import numpy as np\n"
        "class Head:\n"
        "    def fit(self, features, labels): return self\n"
        "    def predict(self, features): return np.full(len(features), np.loadtxt(f'label{0}.txt', int))\n"
    )
    config["methods"]["quick"]["head"] = "file_head.py"
    built.run_snakemake(TABLE, **config)
    assert "label0.txt" in (built.results / "tables/mine.json").read_text()
    shutil.rmtree(built.directory / ".snakemake")
    assert built.count_pending_jobs(TABLE, **config) == {}
    (built.directory / "label0.txt").write_text("0")
    assert built.count_pending_jobs(TABLE, **config) == {"predict": 1, **SUMMARY}


def test_delete_all_output_backs_up_edited_table(built, config, tmp_path):
    copied = copy.copy(built)
    copied.directory = shutil.copytree(built.directory, tmp_path / "copy", ignore=shutil.ignore_patterns("kept"))
    (copied.directory / TABLE).write_text("my notes")
    copied.run_snakemake(TABLE, "--delete-all-output", **config)
    assert not list(copied.directory.glob("results/tables/[!.]*"))
    assert [file.read_text() for file in copied.directory.glob("results/kept/*/tables/*")] == ["my notes"]


def test_prune_lists_unused_files_and_deletes_only_on_request(built, config):
    unused, user_file = built.results / "features/old-0123456789ab.parquet", built.results / "features/notes.txt"
    for file in (unused, user_file):
        file.write_text("x")
    assert unused.name in built.run_snakemake("prune", **config)
    assert unused.exists()
    moved_path = (built.directory / "outer.mat").rename(built.directory / "away")
    assert "Nothing was pruned" in built.expect_failure("prune", prune="delete", **config)
    moved_path.rename(built.directory / "outer.mat")
    assert "Nothing was pruned" in built.expect_failure("prune", prune="delete", cwru_dir="unplugged", **config)
    assert unused.exists()
    built.run_snakemake("prune", prune="delete", **config)
    assert not unused.exists()
    assert user_file.exists()
    assert built.count_pending_jobs("mine_features", "mine_predictions", **config) == {}
