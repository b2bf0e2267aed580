"""Tests of the workflow outside its checkout: installed from a wheel, and imported as a Snakemake module."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

from bearingflow.config.home import HOME
from rig import write_rig


def run_bearingflow(directory, *arguments, **environment):
    command = [sys.executable, "-c", "from bearingflow.cli import main; main()", *arguments]
    process = subprocess.run(
        command, cwd=directory, env=os.environ | environment, capture_output=True, text=True, timeout=600
    )
    assert process.returncode == 0, process.stderr
    return process.stdout + process.stderr


def test_wheel_contains_workflow_and_has_same_fingerprints_as_checkout(workflow, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=HOME, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    config = write_rig(workflow.directory)
    (workflow.directory / "mine.yaml").write_text(yaml.safe_dump(config | {"budget": "smoke"}))
    run_bearingflow(workflow.directory, "mine_noisy", "--configfile", "mine.yaml", PYTHONPATH=str(tmp_path / "site"))
    log = next(workflow.directory.glob(".snakemake/log/*.log"))
    assert str(tmp_path / "site/bearingflow/workflow/Snakefile") in log.read_text()
    assert len(list(workflow.results.glob("noisy/*.parquet"))) == 1
    assert workflow.count_pending_jobs("mine_noisy", **config) == {}


def test_environment_path_may_contain_space(workflow, tmp_path):
    (tmp_path / "my env").symlink_to(sys.prefix)
    python = tmp_path / "my env" / Path(sys.executable).relative_to(sys.prefix)
    command = workflow.build_command("mine_windows", **write_rig(workflow.directory))
    subprocess.run([python, *command[1:]], check=True, timeout=600)
    assert len(list(workflow.results.glob("windows/*.parquet"))) == 1


def test_help_lists_targets(tmp_path):
    tokens = run_bearingflow(tmp_path, "--help").replace(",", " ").split()
    assert {"demo", "isabo_table6", "ibka", "train", "diagnose", "speed", "prune"} <= set(tokens)
    assert not list(tmp_path.iterdir())


def test_init_does_not_overwrite_existing_file(tmp_path):
    (tmp_path / "samples.csv").write_text("mine")
    assert "Kept samples.csv" in run_bearingflow(tmp_path, "init")
    assert (tmp_path / "samples.csv").read_text() == "mine"
    assert yaml.safe_load((tmp_path / "bearingflow.yaml").read_text()) == {"recordings": "samples.csv"}


def test_workflow_runs_as_snakemake_module_and_supports_report(workflow):
    (workflow.directory / "Snakefile").write_text(
        f"module bearings:\n    snakefile: {str(HOME / 'Snakefile')!r}\n    config: config\n"
        "use rule * from bearings as bearings_*\n"
        "rule host:\n    output: 'host.txt'\n    script: 'host.py'\n"
    )
    workflow.home, config = workflow.directory, write_rig(workflow.directory)
    config["methods"]["quick"]["selection"] = None
    (workflow.directory / "host.py").write_text("import os; open('host.txt', 'w').write(os.getenv('PYTHONPATH', ''))")
    workflow.run_snakemake("results/tables/mine.csv", "host.txt", **config)
    assert (workflow.directory / "host.txt").read_text() == os.getenv("PYTHONPATH", "")
    assert {row["method"] for row in workflow.read_table("mine")} == {"quick"}
    assert "Nothing to be done" in workflow.run_snakemake("bearings_mine_predictions", **config)
    workflow.run_snakemake("results/tables/mine.csv", "--report", "run.html", cores=None, **config)
    assert "mine.csv" in (workflow.directory / "run.html").read_text("utf-8")


def test_conda_environment_matches_pinned_requirements():
    pins = {line for line in (HOME / "envs/requirements.txt").read_text().splitlines() if not line.startswith("#")}
    conda_pins = yaml.safe_load((HOME / "envs/environment.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(conda_pins) <= pins
    assert {"numba", "numpy", "torch"} <= {pin.partition("==")[0] for pin in conda_pins}
