"""End-to-end benchmarks of `snakemake` and `bearingflow`, including start-up, each in its own working directory."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from bearingflow.config.home import HOME
from bearingflow.errors import InputError
from bearingflow.report.timings import OUR_METHOD, BenchmarkRow
from benchmarks import usage
from benchmarks.rigs import Rig
from benchmarks.scaling import SCALES, append_growth
from benchmarks.sheets import get_model_path
from benchmarks.signals import RATE, WINDOW

PROGRAMS = {
    "snakemake": ["-m", "snakemake", "--snakefile", str(HOME / "Snakefile")],
    "command": ["-c", "from bearingflow.cli import main; main()"],
}
# Each target depends on the previous one, so each run executes only one stage.
STAGES = {
    "windows": "timed_windows",
    "noise": "timed_noisy",
    "search": "timed_parameters",
    "reconstruction": "timed_reconstructions",
    "features": "timed_features",
    "network": "timed_networks",
    "head": "timed_predictions",
    "report": "timed",
    "no_op": "timed",
}
SHORT_SECONDS = 1
WITHOUT_CORES = ("explain", "archive")  # commands that take a config, but run no jobs


class Command(NamedTuple):
    """The `arguments` and `config` of one timed run; `description` labels its rows."""

    description: str
    group: str
    """Commands with the same `group` and scale share a working directory."""
    arguments: Sequence[str]
    config: dict[str, Any] | None = None
    preparation: Command | None = None
    """An untimed run that builds the input of this one."""


def iter_commands(
    rig: Rig,
    directory: Path,
    method: str,
    *,
    recordings: int,
    seconds: float,
    per_class: int,
    short_recordings: int,
    long_seconds: float,
) -> Iterator[tuple[str, str, Callable[[int], Command]]]:
    """Yield each benchmark's name, its interface, and a function that builds its command for a scale factor.

    Inputs are synthesised from `rig` into `directory`. `method` names the method whose stages are timed. The keyword
    parameters are the sizes at scale 1: counts of recordings and of windows per class, and durations in seconds.
    """

    def build_sheet_command(target: str, row_count: int, duration_s: float, interface: str = "command") -> Command:
        sheet = str(rig.write_sheet(directory, row_count, duration_s))
        config = (
            {"samples": sheet} if target == "train" else {"recordings": sheet, "model": str(get_model_path(directory))}
        )
        return Command(
            f"{row_count:,} recording{'s' * (row_count > 1)} of {duration_s:,} s",
            f"{interface} {target} {Path(sheet).stem}",
            [target],
            config,
        )

    def build_short_diagnosis(scale: int) -> Command:
        row_count = scale * short_recordings
        config = {"recordings": str(rig.write_sheet(directory, row_count, SHORT_SECONDS))}
        return Command(
            f"{row_count:,} dated recordings of {SHORT_SECONDS} s, without a model", "short", ["diagnose"], config
        )

    def build_default_command(target: str, interface: str, scale: int) -> Command:
        return build_sheet_command(target, scale * recordings, seconds, interface)

    def build_sheet_listing(scale: int) -> Command:
        row_count, input_directory = scale * short_recordings, directory / f"unlisted {scale}"
        input_directory.mkdir()
        rig.write_sheet(input_directory, row_count, SHORT_SECONDS / 10)
        return Command(f"{row_count:,} files", "sheet", ["sheet", str(input_directory)])

    def build_check(scale: int, *, with_reference: bool = False) -> Command:
        row = next(csv.DictReader(rig.write_sheet(directory, 1, scale * seconds).read_text("utf-8-sig").splitlines()))
        arguments = ["check", str(directory / row["path"]), "--rpm", row["rpm"], "--bearing", row["bearing"]]
        if with_reference:
            arguments += ["--reference", str(directory / rig.write_recording(directory, 1, scale * seconds)["path"])]
        return Command(
            f"a recording of {scale * seconds:,} s{', with a reference' * with_reference}", "check", arguments
        )

    def build_event(scale: int) -> Command:
        sheet = rig.write_sheet(directory / f"unlisted {scale}", scale * short_recordings, SHORT_SECONDS / 10)
        arguments = ["event", str(sheet), "lubricated", "--bearing-id", f"{rig.labels[0]} 0"]
        return Command(f"a sheet of {scale * short_recordings:,} rows", "event", arguments)

    def build_export(scale: int) -> Command:
        training = build_default_command("train", "command", scale)
        method_config = {"method": "timed", "methods": {"timed": {"like": "wdcnn", "training": {"epochs": 1}}}}
        preparation = training._replace(config={**(training.config or {}), **method_config})
        return Command(
            f"WDCNN, trained on {training.description}", "export", ["export", "results/model"], None, preparation
        )

    def build_inspection(name: str, scale: int) -> Command:
        """Run the command `name` on the target that the stages have built."""
        stage = build_stage_command("timed", scale)
        return stage._replace(arguments=[name, "timed"])

    def build_stage_command(target: str, scale: int) -> Command:
        windows = {"length": WINDOW, "per_class": scale * per_class}
        experiment_config = {
            "data": "timed",
            "windows": windows,
            "snr_db": [-2],
            "runs": 1,
            "methods": ["default", method],
        }
        data = {"sheet": str(rig.write_sheet(directory, scale * recordings, seconds)), "sample_rate": RATE}
        description = f"{scale * per_class * len(rig.labels):,} windows of {WINDOW} samples, for default and {method}"
        return Command(
            description, "stages", [target], {"datasets": {"timed": data}, "experiments": {"timed": experiment_config}}
        )

    def build_dry_run(scale: int) -> Command:
        experiment_config = {"like": method, "data": "simulated_rig", "runs": 2 * scale}
        config = {"experiments": {"timed": experiment_config}}
        return Command(f"{2 * scale} runs of the experiment {method}", "dry", ["timed", "--dry-run"], config)

    yield "sheet", "command", build_sheet_listing
    yield "check", "command", build_check
    for interface in PROGRAMS:
        for target in ("diagnose", "train"):
            yield target, interface, partial(build_default_command, target, interface)
    yield "diagnose", "command", build_short_diagnosis
    yield "diagnose", "command", lambda scale: build_sheet_command("diagnose", 1, scale * long_seconds)
    for benchmark, target in STAGES.items():
        yield benchmark, "snakemake", partial(build_stage_command, target)
    yield "dry_run", "snakemake", build_dry_run
    for name in WITHOUT_CORES:
        yield name, "command", partial(build_inspection, name)
    yield "check", "command", partial(build_check, with_reference=True)
    yield "event", "command", build_event
    if find_spec("onnxscript"):
        yield "export", "command", build_export


def measure_command(
    benchmark: str, interface: str, build_command: Callable[[int], Command], directory: Path, *, budget: str, cores: int
) -> list[BenchmarkRow]:
    """Return the CPU time, wall time and peak memory of `build_command(scale)`, run under `directory` at each scale."""

    def run_command(command: Command, working_directory: Path) -> list[float]:
        arguments = list(command.arguments)
        if command.config:
            config = command.config | {"budget": budget, "device": "cpu"}
            (working_directory / "config.json").write_text(json.dumps(config))
            arguments += ["--cores", str(cores)] * (arguments[0] not in WITHOUT_CORES) + ["--configfile", "config.json"]
        return _measure_usage([sys.executable, *PROGRAMS[interface], *arguments], working_directory)

    rows = []
    for scale in SCALES:
        command = build_command(scale)
        (working_directory := directory / f"{command.group} {scale}").mkdir(exist_ok=True)
        if command.preparation:
            run_command(command.preparation, working_directory)
        wall_seconds, seconds, peak_bytes = run_command(command, working_directory)
        values = {"seconds": seconds, "wall_seconds": wall_seconds, "peak_megabytes": peak_bytes / 1e6}
        rows += [
            BenchmarkRow(benchmark, command.description, OUR_METHOD, *value, interface=interface, scale=scale)
            for value in values.items()
        ]
    return append_growth(rows)


def _measure_usage(command: Sequence[str], directory: Path) -> list[float]:
    environment = {name: value for name, value in os.environ.items() if name != "SNAKEMAKE_PROFILE"}
    wrapped_command = [sys.executable, "-P", usage.__file__, *command]
    process = subprocess.run(wrapped_command, cwd=directory, env=environment, capture_output=True, text=True)
    if process.returncode:
        raise InputError(
            f"Benchmark exited with code {process.returncode}: {' '.join(command)}\n{process.stderr[-2000:]}"
        )
    return list(map(float, process.stdout.split()))
