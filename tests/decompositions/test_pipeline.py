"""Decompositions in the planned stages, which run in this process."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from bearingflow.config.loading import load_config
from bearingflow.diagnosis import train
from bearingflow.engine.code import LIBRARY
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.in_process import get_output_path, run_jobs
from bearingflow.engine.jobs import Plan
from bearingflow.engine.publishing import ResultsDirectory
from bearingflow.errors import InputError
from bearingflow.models.bundle import Bundle
from bearingflow.plan.experiments import get_grid
from bearingflow.recordings.simulator import simulate
from bearingflow.windows.store import read_windows
from manual.pages import list_code_blocks

LABELS = ("healthy", "outer")
METHOD = {"optimizer": "gwo", "fitness": "envelope_entropy", "agents": 4, "iterations": 1, "selection": "wfi"}
METHOD |= {"features": "statistics", "head": "lda"}
# The library that each built-in decomposition needs, and options that make it quick.
QUICK_SETTINGS = {
    "emd": ("PyEMD", {"search_space": {"max_imfs": [1, 2]}}),
    "ceemdan": ("PyEMD", {"trials": 1, "max_imfs": 1, "search_space": {"epsilon": [0.2, 0.2]}}),
    "wavelet_packet": ("pywt", {}),
    "pysdkit": ("pysdkit", {"class": "HVD", "search_space": {"K": [2, 4]}}),
    "fmd": ("numba", {"iterations": 2, "search_space": {"filter_length": [10, 20]}}),
}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    directory, rows = tmp_path_factory.mktemp("rig"), ["path,sample_rate,label"]
    for label in LABELS:
        np.save(directory / f"{label}.npy", simulate(label, seconds=1.5, sample_rate=12000).samples)
        rows.append(f"{label}.npy,12000,{label}")
    (directory / "samples.csv").write_text("\n".join(rows))
    return directory / "samples.csv"


def compute_p_value_on_noise(sheet, decomposition, protocol):
    """Return the probability that guessing classifies as many windows of pure noise correctly."""
    experiment = {"data": {"sheet": str(sheet)}, "methods": ["mine"], "protocols": [protocol], "runs": 1}
    experiment |= {"snr_db": [0], "noise_only": True}
    experiment["windows"] = {"length": 128, "hop": 128, "per_class": 80, "test_share": 0.5}
    config = {"methods": {"mine": METHOD | {"decomposition": decomposition}}, "experiments": {"mine": experiment}}
    results = sheet.parent / "results"
    plan = Plan(load_config(config), FileCache(sheet.parent / "files.json"), results)
    job = get_grid(plan, "mine").runs[0].predictions
    run_jobs(plan, [job], ResultsDirectory(results))
    scores = read_windows(get_output_path(job, results) / "scores.parquet")
    correct_count = int((scores.values.argmax(axis=1) == scores.classes).sum())
    return binomtest(correct_count, len(scores), alternative="greater").pvalue


@pytest.mark.parametrize("name", sorted(file.stem for file in (LIBRARY / "decompositions").glob("[!_]*.py")))
def test_built_in_decomposition_scores_at_chance_on_noise_under_strict(sheet, name):
    library, options = QUICK_SETTINGS.get(name, ("numba", {}))
    pytest.importorskip(library)
    assert compute_p_value_on_noise(sheet, {"name": name, **options}, "strict") > 0.01


def test_published_protocol_leaks_labels_of_noise(sheet):
    assert compute_p_value_on_noise(sheet, "mvmd", "published") < 0.001


def test_user_decomposition_is_searched_stored_and_applied_and_new_head_repeats_no_search(sheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    blocks = list_code_blocks("docs/decompositions.md")
    Path("bands.py").write_text(next(block.content for block in blocks if block.content.startswith("# bands.py")))

    def train_with_head(head):
        methods = {"mine": METHOD | {"decomposition": "bands.py", "head": head}}
        train(sheet, method="mine", methods=methods, budget="smoke", experiments={"train": {"folds": 3}})
        files = {stage: Path("results", stage).iterdir() for stage in ("parameters", "reconstructions", "predictions")}
        return {stage: {path: path.stat().st_mtime_ns for path in paths} for stage, paths in files.items()}

    before, after = train_with_head("lda"), train_with_head("kelm")
    assert {stage: before[stage] == after[stage] for stage in before} == {
        "parameters": True,
        "reconstructions": True,
        "predictions": False,
    }
    bundle = Bundle.load("results/model", ["bands.py"])
    assert [list(entry) for entry in bundle.parameters] == [["band_count", "width"]] * 2
    assert tuple(bundle.predict(simulate(label, seconds=1, seed=1)).label for label in LABELS) == LABELS
    with pytest.raises(InputError, match=r"would run .*bands\.py"):
        Bundle.load("results/model")
    Path("bands.py").write_text(Path("bands.py").read_text().replace("** 2", "** 4"))
    with pytest.raises(InputError, match=r"bands\.py has changed"):
        Bundle.load("results/model", ["bands.py"])
