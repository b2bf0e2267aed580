import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from bearingflow.recordings.simulator import simulate

MANUAL = (Path(__file__).parents[2] / "docs" / "leaderboard.md").read_text(encoding="utf-8")
PUBLISHED = ("default_untold", "isabo", "ibka", "ctfat", "wdcnn", "minirocket")


def extract_code_block(language, name):
    return re.search(rf"```{language}\n# {name}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture(scope="module")
def config(module_workflow):
    """The manual's example method, on a simulated rig at two speeds."""
    directory, rows = module_workflow.directory, ["path,sample_rate,label,rpm,bearing"]
    for rpm in (1200, 1800):
        for label in ("healthy", "inner", "outer"):
            np.save(directory / f"{label}{rpm}.npy", simulate(label, rpm=rpm, seconds=3).samples)
            rows.append(f"{label}{rpm}.npy,12000,{label},{rpm},6205")
    (directory / "rig.csv").write_text("\n".join(rows))
    (directory / "nearest.py").write_text(extract_code_block("python", "nearest.py"))
    methods = yaml.safe_load(extract_code_block("yaml", "mine.yaml"))["methods"]
    methods |= {name: {"leaderboard": False} for name in PUBLISHED}
    methods["searching"] = {"like": "isabo", "network": None, "head": "lda", "leaderboard": True}
    return {
        "methods": methods,
        "datasets": {"rig": {"sheet": "rig.csv"}},
        "tasks": {
            "speeds": {"data": "rig", "conditions": "across"},
            "surprise": {"data": "rig", "test_snr_db": -30},
        },
        "leaderboard_tasks": ["speeds", "surprise", "uestc_cross_speed"],
        "leaderboard_budgets": {"smoke": {"runs": 2, "costly": ["searching"]}},
    }


@pytest.fixture(scope="module")
def table(module_workflow, config):
    module_workflow.run_snakemake("leaderboard", **config)
    return {(row["task"], row["method"], row["metric"]): row for row in module_workflow.read_table("leaderboard")}


def test_user_method_has_score_interval_p_value_and_costs(module_workflow, table):
    row = table["speeds", "nearest", "accuracy"]
    assert float(row["low"]) <= float(row["value"]) <= float(row["high"])
    assert 0 < float(row["p_value"]) <= 1
    assert (row["protocol"], row["split_by"], row["runs"]) == ("strict", "condition", "2")
    assert table["surprise", "nearest", "accuracy"]["split_by"] == "time"
    for cost in ("train_seconds", "inference_ms", "size_kb"):
        assert float(table["speeds", "nearest", cost]["value"]) > 0
    page = (module_workflow.results / "report" / "leaderboard.html").read_text(encoding="utf-8")
    assert "Nearest spectrum" in page
    assert "uestc_samples=PATH" in page


def test_default_transfers_across_speeds_and_costly_method_has_fewer_runs(table):
    assert float(table["speeds", "default", "accuracy"]["value"]) > 95
    assert table["speeds", "searching", "accuracy"]["runs"] == "1"


def test_inputs_table_lists_inputs_of_each_method(module_workflow, table):
    used_inputs = {
        (row["method"], row["metric"])
        for row in module_workflow.read_table("leaderboard_inputs")
        if row["value"] == "1"
    }
    assert {name for method, name in used_inputs if method == "default"} == {"speed", "geometry", "augmentation"}
    assert not {name for method, name in used_inputs if method == "nearest"}


def test_test_snr_db_adds_noise_to_test_subset(table):
    assert float(table["surprise", "default", "accuracy"]["value"]) < 70


def test_editing_method_reruns_only_its_jobs(module_workflow, config, table):
    assert not module_workflow.count_pending_jobs("leaderboard", **config)
    plugin = module_workflow.directory / "nearest.py"
    plugin.write_text(plugin.read_text() + "\nCHANGED = True\n")
    pending = module_workflow.count_pending_jobs("leaderboard", **config)
    assert pending["predict"] == 2 * (2 + 1)
    assert pending.keys() == {
        "extract_features",
        "predict",
        "exhibit",
        "page",
        "publish",
        "publish_table",
        "publish_figure",
    }


def test_unseen_bearing_task_on_cwru(workflow, real_data):
    methods = {name: {"leaderboard": False} for name in (*PUBLISHED, "default")}
    methods["envelope_forest"] = {"augment": None}
    workflow.run_snakemake(
        "leaderboard",
        cwru_dir=str(real_data / "cwru"),
        datasets={"cwru_both_ends": {"where": {"load_hp": 1}}},  # every bearing, in a quarter of the recordings
        leaderboard_tasks=["unseen_bearing"],
        methods=methods,
    )
    row = workflow.read_table("leaderboard")[0]
    assert (row["metric"], row["split_by"], row["runs"], row["paper_value"]) == ("auroc", "bearing", "1", "0.855")
    assert 0.6 < float(row["value"]) < 1
