"""`explain`, `archive` and provenance, on one small experiment with a component and a sheet outside its directory."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import yaml

from bearingflow.config.home import HOME
from bearingflow.diagnosis import diagnose
from bearingflow.diagnosis.building import build_target
from bearingflow.engine import jobs
from bearingflow.engine.revision import read_revision
from bearingflow.plan.targets import Targets
from bearingflow.recordings.simulator import simulate

FEATURES = """\
from pathlib import Path
import numpy as np
from band_levels import average_bands
def extract(signals):
    band_count = int((Path(__file__).parent / "bands").with_suffix(".txt").read_text())
    return average_bands(np.abs(np.fft.rfft(signals)), band_count)
"""
HELPER = """\
import numpy as np
def average_bands(spectra, count):
    return np.stack([band.mean(-1) for band in np.array_split(spectra, count, -1)], -1)
"""
OPTIONS = ("mine", "--configfile", "mine.yaml")


def write_config(directory, **overrides):
    experiment = {"data": "rig", "methods": ["bands"], "windows": {"length": 512}, "snr_db": [-12]}
    config = {
        "budget": "smoke",
        "datasets": {"rig": {"sheet": str(directory.parent / "lab data/sheets/rig.csv")}},
        "methods": {"bands": {"features": "parts/bands.py", "head": "lda"}},
        "experiments": {"mine": experiment | {"exhibits": {"scores": {"show": "scores"}}}},
    }
    (directory / "mine.yaml").write_text(yaml.safe_dump(config | overrides))
    return config | overrides


def build_experiment(directory):
    config = yaml.safe_load((directory / "mine.yaml").read_text())
    with chdir(directory):
        build_target("mine", lambda plan: Targets(plan).plan_outputs("mine"), config, Path("results"), "page")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("commands") / "author"
    for name in ("paper/parts", "lab data/sheets", "lab data/raw"):
        (root / name).mkdir(parents=True)
    for label in ("healthy", "outer"):
        np.save(root / f"lab data/raw/{label}.npy", simulate(label, seconds=1).samples)
    rows = "".join(f"../raw/{label}.npy,12000,{label}\n" for label in ("healthy", "outer"))
    (root / "lab data/sheets/rig.csv").write_text(f"path,sample_rate,label\n{rows}")
    for name, text in {"bands.py": FEATURES, "band_levels.py": HELPER, "bands.txt": "8"}.items():
        (root / "paper/parts" / name).write_text(text)
    write_config(root / "paper")
    build_experiment(root / "paper")
    shutil.copytree(root, root.with_name("backup"))
    return root


@pytest.fixture
def paper(original, monkeypatch):
    """The working directory, restored to its state after the first run."""
    shutil.rmtree(original, ignore_errors=True)
    shutil.copytree(original.with_name("backup"), original)
    monkeypatch.chdir(original / "paper")
    return original / "paper"


def replace_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def list_causes(report):
    return [line.split(maxsplit=1) for line in report.partition("mine would run")[0].splitlines()[1:]]


def test_explain_ignores_comments_and_unused_settings_and_writes_nothing(paper, run_command, read_tree):
    replace_text(paper / "parts/bands.py", "import numpy", "# A comment.\nimport numpy")
    before = read_tree(paper.parent)
    assert run_command("explain", *OPTIONS, "--config", "window_samples=512") == "mine is up to date.\n"
    assert read_tree(paper.parent) == before


def test_explain_names_only_the_settings_that_matter_with_inherited_old_values(paper, run_command):
    replace_text(paper / "mine.yaml", "head: lda", "head: {name: kelm, c: 3}")
    report = run_command("explain", *OPTIONS, "--config", "window_samples=512")
    assert list_causes(report) == [["setting", "methods.bands.head: lda -> kelm (c: 3)"]]
    assert report.endswith("predict 1, exhibit 1, page 1\n")
    write_config(paper)
    assert list_causes(run_command("explain", *OPTIONS, "--config", "seed=5")) == [["setting", "seed: 0 -> 5"]]


def test_explain_gives_checksums_of_recording_and_changed_rows_of_sheet(paper, run_command):
    file = paper.parent / "lab data/raw/outer.npy"
    old_digest = hashlib.sha256(file.read_bytes()).hexdigest()
    np.save(file, simulate("inner", seconds=1).samples)
    new_digest = hashlib.sha256(file.read_bytes()).hexdigest()
    replace_text(paper.parent / "lab data/sheets/rig.csv", ",outer", ",inner")
    causes = list_causes(run_command("explain", *OPTIONS))
    assert causes[0] == ["file", f"{file}: {old_digest[:12]} -> {new_digest[:12]}"]
    assert causes[2:] == [["-", "../raw/outer.npy,12000,outer"], ["+", "../raw/outer.npy,12000,inner"]]


def test_explain_names_imported_module_and_file_read_at_run_time(paper, run_command):
    replace_text(paper / "parts/band_levels.py", "band.mean", "band.max")
    (paper / "parts/bands.txt").write_text("9")
    causes = [(kind, text.partition(":")[0]) for kind, text in list_causes(run_command("explain", *OPTIONS))]
    assert causes[:2] == [("file", "parts/bands.txt"), ("code", "parts/band_levels.py")]
    assert [kind for kind, _ in causes[2:]] == ["-", "+"]


def test_explain_gives_both_versions_of_package(paper, run_command, monkeypatch):
    find_versions = jobs.find_package_versions
    monkeypatch.setattr(jobs, "find_package_versions", lambda cache: find_versions(cache) | {"numpy": "numpy-9.0"})
    assert list_causes(run_command("explain", *OPTIONS)) == [["package", f"numpy: {np.__version__} -> 9.0"]]


def test_explain_tells_edited_copy_from_deleted_stage_and_from_first_run(paper, run_command):
    (paper / "results/tables/scores.csv").write_text("edited")
    assert run_command("explain", *OPTIONS).endswith("files again:\n  results/tables/scores.csv\n")
    shutil.rmtree(paper / "results/pages")
    assert "stage files have been deleted.\nmine would run 1 of" in run_command("explain", *OPTIONS)
    shutil.rmtree(paper / "results")
    assert "no record of a complete run" in run_command("explain", *OPTIONS)
    assert "mine" in run_command("explain", "mien", *OPTIONS[1:]).removeprefix("Error: ")


def test_explain_names_changed_recording_of_diagnose(tmp_path, run_command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text("path,sample_rate\npump.npy,12000\n")
    np.save("pump.npy", simulate("healthy", seconds=0.2).samples)
    diagnose("new.csv", results="results")
    assert run_command("explain", "diagnose", "--config", "recordings=new.csv") == "diagnose is up to date.\n"
    np.save("pump.npy", simulate("outer", seconds=0.2).samples)
    assert "file     pump.npy: " in run_command("explain", "diagnose", "--config", "recordings=new.csv")


def test_provenance_has_revision_command_config_and_checksums(paper):
    provenance = json.loads((paper / "results/tables/scores.json").read_text())
    assert provenance.items() >= {**read_revision(HOME), "command": sys.orig_argv}.items()
    assert provenance["config"]["methods"]["bands"]["agents"] == 30  # inherited
    files = ["parts/band_levels.py", "parts/bands.py", str(paper.parent / "lab data/sheets/rig.csv")]
    assert provenance["files"] == {file: hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files}


def test_revision_is_that_of_the_checkout_and_not_of_an_enclosing_repository(tmp_path):
    def run_git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True).strip()

    (tmp_path / "scripts").mkdir()
    (tmp_path / "Snakefile").touch()
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--message", "First"]):
        run_git(*arguments)
    (tmp_path / "notes.txt").touch()
    assert read_revision(tmp_path) == {"commit": run_git("rev-parse", "HEAD"), "dirty": False}
    (tmp_path / "scripts/new.py").touch()
    assert read_revision(tmp_path)["dirty"]
    assert read_revision(tmp_path / "scripts") == {"commit": None, "dirty": None}


def test_archive_rebuilds_identical_tables_without_the_original_files(paper, run_command, tmp_path):
    assert run_command("archive", *OPTIONS, "--output", tmp_path / "a.zip").startswith("Wrote")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for directory in (paper.parents[1], HOME / "scripts", HOME / "config"):
            assert not [name for name in archive.namelist() if os.fsencode(directory) in archive.read(name)]
        archive.extractall(tmp_path)
    tables = {path.name: path.read_bytes() for path in paper.glob("results/tables/scores.*") if path.suffix != ".json"}
    shutil.rmtree(paper.parent)

    copy = tmp_path / "mine"
    assert "snakemake mine --cores all --configfile rebuild.yaml" in (copy / "README.md").read_text()
    assert f"numpy=={np.__version__}" in (copy / "requirements.txt").read_text().split()
    arguments = ["mine", "--cores", "1", "--configfile", "rebuild.yaml"]
    environment = os.environ | {"PYTHONPATH": ""}
    subprocess.run([sys.executable, "-m", "snakemake", *arguments], cwd=copy, env=environment, check=True, timeout=600)
    for directory in ("expected", "results"):
        assert {name: (copy / directory / "tables" / name).read_bytes() for name in tables} == tables
    provenance = json.loads((copy / "results/tables/scores.json").read_text())
    assert provenance["command"] == ["snakemake", *arguments]
    assert provenance["commit"] == read_revision(HOME)["commit"]
    assert "rebuild.yaml" in provenance["files"]
    assert json.loads((copy / "results/logs/runs/mine.json").read_text())["config"]["budget"] == "smoke"


def test_archive_refuses_existing_file_outdated_target_and_excess_size(paper, run_command):
    (paper / "mine.zip").write_text("older")
    assert "mine.zip exists" in run_command("archive", *OPTIONS)
    assert "not up to date" in run_command("archive", *OPTIONS, "--force", "--config", "seed=1")
    assert "the limit is 1e-05 GB" in run_command("archive", *OPTIONS, "--force", "--max-gigabytes", "0.00001")
    assert (paper / "mine.zip").read_text() == "older"


def test_archive_refuses_absolute_path_in_component_or_sheet(paper, run_command):
    replace_text(paper / "parts/bands.py", "import numpy", f"# See {paper}/notes.txt\nimport numpy")
    assert "parts/bands.py contains the absolute path" in run_command("archive", *OPTIONS)
    replace_text(paper.parent / "lab data/sheets/rig.csv", "../raw", str(paper.parent / "lab data/raw"))
    build_experiment(paper)
    assert "rig.csv, row 2: " in run_command("archive", *OPTIONS)
    assert not (paper / "mine.zip").exists()
