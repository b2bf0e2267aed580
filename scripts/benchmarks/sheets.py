"""Benchmarks of `train` and `diagnose` through the Python API."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bearingflow import diagnosis
from bearingflow.report.timings import BenchmarkRow
from benchmarks.rigs import Rig
from benchmarks.scaling import Case, measure_at_scales


def measure_sheet_calls(
    rig: Rig, directory: Path, *, recordings: int, seconds: float, budget: str, rounds: int
) -> list[BenchmarkRow]:
    """Time the method `default` on `recordings` recordings of `seconds`, synthesised from `rig` into `directory`."""

    def write_sheet(scale: int) -> tuple[str, Path]:
        return f"{scale * recordings} recordings of {seconds} s", rig.write_sheet(
            directory, scale * recordings, seconds
        )

    def build_train_case(scale: int) -> Case:
        description, samples = write_sheet(scale)
        train = partial(diagnosis.train, samples, budget=budget, device="cpu")
        return Case(description, partial(_call_without_cache, train, directory / f"called {scale}"))

    def build_diagnose_case(scale: int) -> Case:
        description, sheet_path = write_sheet(scale)
        diagnose = partial(diagnosis.diagnose, sheet_path, model=get_model_path(directory))
        return Case(description, partial(_call_without_cache, diagnose, directory / "diagnosed"))

    cases = {"train": build_train_case, "diagnose": build_diagnose_case}
    return [row for benchmark, case in cases.items() for row in measure_at_scales(benchmark, case, rounds=rounds)]


def _call_without_cache(call: Callable[[Path], object], results_directory: Path) -> None:
    """Run `call` on an empty `results_directory`, since it would reuse the stage files of an earlier call."""
    shutil.rmtree(results_directory, ignore_errors=True)
    call(results_directory)


def get_model_path(directory: Path) -> Path:
    """Return the path of the model that `measure_sheet_calls` trains in `directory` at scale 1."""
    return directory / "called 1" / "model"
