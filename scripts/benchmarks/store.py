"""The measurement store: the cost of an update to a large one, and its history after raw files are deleted."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from bearingflow.config.home import HOME
from bearingflow.config.loading import load_config
from bearingflow.engine.file_cache import FileCache
from bearingflow.engine.files import read_json, remove_path
from bearingflow.engine.jobs import STATE_DIRECTORY, Plan
from bearingflow.monitoring.examination import Examination, examine_recording
from bearingflow.monitoring.history import PLANNED_COUNT
from bearingflow.monitoring.planned_rows import STORE_PATH
from bearingflow.monitoring.result_cache import CACHE_FILE
from bearingflow.monitoring.store import Measurement, read_distinct_values, write_measurements
from bearingflow.monitoring.stored_spectra import MAX_BYTE
from bearingflow.physics.fault_evidence import LEVELS
from bearingflow.plan.diagnose import MAX_CACHED_ROWS, serialise_rows
from bearingflow.recordings.machine_signals import record
from bearingflow.recordings.machines import Defect, Machine
from bearingflow.sheets.parsing import parse_source, read_rows
from benchmarks import usage

SAMPLE_RATE, SECONDS, RPM = 12_000, 2.0, 1797
CELLS = {"sample_rate": str(SAMPLE_RATE), "rpm": str(RPM), "bearing": "6205", "unit": "g"}
FIRST_VISIT = datetime(2022, 1, 3)
TEMPLATE_COUNT = 8  # healthy recordings, and as many faulty ones
FAULTY_STRIDE, FAULTY_VISIT_COUNT = 20, 10  # every 20th bearing has a fault in its last 10 stored visits
PERTURBED_LEVELS = ("crest_factor", "kurtosis", "high_rms", "velocity_rms")
DIAGNOSE = ("diagnose", "--config", "recordings=samples.csv")


def measure_update(
    directories: Mapping[str, Path], stored_count: int, added_count: int, sheets: Sequence[str]
) -> Iterator[dict[str, object]]:
    """Yield the cost of adding a file for each of `added_count` bearings to `stored_count` weekly measurements.

    Each of `sheets` is `all_files` (every row, with its file), `all_rows` (the old files are gone) or `new_rows`.
    `analysis_seconds` is the CPU time of the jobs that analyse the new files, the only ones that run in parallel.
    `status_seconds` is that of the job that updates the store and writes the tables and the page.
    The `uncached_` columns are of the run before, which adds no file, but replays every stored measurement.
    """
    visit_count = stored_count // added_count
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory, results = Path(temporary_directory), Path(temporary_directory, "results")
        build_store(directory, visit_count, added_count)
        uncached_cost = run_workflow(directory, DIAGNOSE)
        cache_file = directory / STATE_DIRECTORY / CACHE_FILE
        initial_results, initial_cache = results.rename(directory / "initial_results"), cache_file.read_bytes()
        remove_path(initial_results / "logs")
        for index in range(added_count):
            samples = _simulate_samples(index % FAULTY_STRIDE == 0, 2 * TEMPLATE_COUNT + index)
            np.save(directory / _get_file_name(visit_count, index), samples)
        for sheet in sorted(sheets):  # `all_files` first, since the others delete its files
            remove_path(results)
            shutil.copytree(initial_results, results)
            cache_file.write_bytes(initial_cache)
            for visit, index in np.ndindex(0 if sheet == "all_files" else visit_count, added_count):
                (directory / _get_file_name(visit, index)).unlink(missing_ok=True)
            _write_sheet(directory, range(visit_count if sheet == "new_rows" else 0, visit_count + 1), added_count)
            cost = run_workflow(directory, DIAGNOSE)
            yield {
                "sheet": sheet,
                "measurement_count": len(read_distinct_values(results / STORE_PATH, ["path"])),
                **cost,
                "analysis_seconds": _sum_job_seconds(results, "examine_recording"),
                "status_seconds": _sum_job_seconds(results, "gather_verdicts"),
                "page_mb": round((results / "report/diagnose.html").stat().st_size / 1e6, 1),
                "store_mb": round((results / STORE_PATH).stat().st_size / 1e6),
                **{f"uncached_{column}": value for column, value in uncached_cost.items()},
            }


def measure_archiving(directories: Mapping[str, Path], kept_days: float) -> Iterator[dict[str, object]]:
    """Yield, for each rig and step, how many rows of the first run's history.csv are unchanged.

    The steps delete the files before the last `kept_days`, prune, edit the measuring code and drop the files' rows.
    `stage_file_count` is that of the examinations before the step's run, which analyses `analysed_count` recordings.
    """
    for rig, rig_directory in directories.items():
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory, home = shutil.copytree(rig_directory, Path(temporary_directory, rig)), Path(temporary_directory)
            for name in ("rules", "scripts", "config", "envs", "profiles"):
                shutil.copytree(HOME / name, home / name)
            shutil.copy(HOME / "Snakefile", home)
            expected: set[str] = set()
            for step in _iter_archiving_steps(directory, home, kept_days):
                stage_file_count = len(list(directory.glob("results/examinations/*/[!.]*")))
                remove_path(directory / "results/logs")
                run_workflow(directory, DIAGNOSE, home)
                logs = "".join(file.read_text("utf-8") for file in directory.glob("results/logs/*/*.log"))
                history = set((directory / "results/diagnose/history.csv").read_text("utf-8").splitlines()[1:])
                expected = expected or history
                yield {
                    "rig": rig,
                    "step": step,
                    "stage_file_count": stage_file_count,
                    "analysed_count": logs.count(": computing "),
                    "row_count": len(history),
                    "unchanged_count": len(history & expected),
                }


def build_store(directory: Path, visit_count: int, bearing_count: int) -> None:
    """Leave `directory` as a run on `visit_count` visits to `bearing_count` bearings would, without analysing them.

    The measurements are a few real examinations with random changes, so that they neither compress nor duplicate.
    The raw files are placeholders: a stored measurement's file is not read again.
    """
    templates, generator = [], np.random.default_rng(0)
    for index in range(2 * TEMPLATE_COUNT):
        np.save(file := directory / "template.npy", _simulate_samples(index >= TEMPLATE_COUNT, index))
        templates.append(examine_recording(parse_source(CELLS | {"path": str(file)})))
    for visit, index in np.ndindex(visit_count, bearing_count):
        (directory / (name := _get_file_name(visit, index))).write_text(name)
    sheet, results = _write_sheet(directory, range(visit_count), bearing_count), directory / "results"
    plan = Plan(load_config({}), FileCache(directory / STATE_DIRECTORY / "files.json"), results)
    (batch_directory := results / "examinations" / f"npy_-{0:012}").mkdir(parents=True)
    measurements = []
    for row_index, row in enumerate(serialise_rows(plan, read_rows(sheet))[0]):
        visit, index = divmod(row_index, bearing_count)
        is_faulty = index % FAULTY_STRIDE == 0 and visit >= visit_count - FAULTY_VISIT_COUNT
        examination = _perturb(templates[TEMPLATE_COUNT * is_faulty + generator.integers(TEMPLATE_COUNT)], generator)
        if row_index >= visit_count * bearing_count - MAX_CACHED_ROWS:
            examination.save(batch_directory / row.examination_id)
        identity = str(sheet.resolve()), examination.samples_digest, ""
        measurements.append(Measurement._make((*row[:PLANNED_COUNT], *identity, *examination.to_record())))
    write_measurements(results / STORE_PATH, measurements)
    plan.add_job("gather_verdicts", "", {})  # caches the digests of its code
    plan.file_cache.save()


def run_workflow(directory: Path, arguments: Sequence[str], home: Path = HOME) -> dict[str, float]:
    """Run the workflow under `home` in `directory` on two cores. Return its time, and its processes' peak memory.

    `peak_mb` sums their proportional set sizes, and so counts a page that they share once. `peak_rss_mb` sums their
    resident set sizes.
    """
    # As for the `snakemake` command, `directory` is not on the module path, where each search would list its files.
    command = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        "--snakefile",
        str(home / "Snakefile"),
        "--cores",
        "2",
        *arguments,
    ]
    environment = os.environ | {"PYTHONPATH": str(home / "scripts")}
    environment.pop("BEARINGFLOW_FORCE_ID", None)
    peak_pss = peak_rss = 0
    with (directory / "output.log").open("w+") as log:
        process = psutil.Popen(
            [sys.executable, usage.__file__, *command],
            cwd=directory,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=log,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                usages = [child.memory_full_info() for child in process.children(recursive=True)]
                peak_pss = max(peak_pss, sum(getattr(item, "pss", item.rss) for item in usages))  # only Linux has it
                peak_rss = max(peak_rss, sum(item.rss for item in usages))
            time.sleep(0.5)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{log.read()[-3000:]}")
    wall_seconds, cpu_seconds, _ = map(float, process.communicate()[0].split())
    return {
        "wall_seconds": round(wall_seconds),
        "cpu_seconds": round(cpu_seconds),
        "peak_mb": round(peak_pss / 1e6),
        "peak_rss_mb": round(peak_rss / 1e6),
    }


def _iter_archiving_steps(directory: Path, home: Path, kept_days: float) -> Iterator[str]:
    """Apply each step to the recordings in `directory` or the code under `home`, and yield its description."""
    yield "all files"
    lines = (directory / "samples.csv").read_text("utf-8").splitlines(keepends=True)
    rows = list(csv.DictReader(lines))
    cutoff = max(datetime.fromisoformat(row["time"]) for row in rows) - timedelta(days=kept_days)
    old_paths = {row["path"] for row in rows if datetime.fromisoformat(row["time"]) < cutoff}
    for path in old_paths:
        (directory / path).unlink()
    yield f"{len(old_paths)} of {len({row['path'] for row in rows})} files deleted"
    run_workflow(directory, ["prune", *DIAGNOSE[1:], "prune=delete"], home)
    yield "pruned"
    with (home / "scripts/bearingflow/monitoring/levels.py").open("a", encoding="utf-8") as stream:
        stream.write("EDITED = True\n")
    yield "the measuring code edited"
    kept_lines = [line for line, row in zip(lines[1:], rows, strict=True) if row["path"] not in old_paths]
    (directory / "samples.csv").write_text("".join([lines[0], *kept_lines]), "utf-8")
    yield "their rows dropped"


def _sum_job_seconds(results: Path, rule: str) -> int:
    return round(sum(read_json(file)["seconds"] for file in results.glob(f"logs/{rule}/*.json")))


def _simulate_samples(is_faulty: bool, seed: int) -> np.ndarray:
    machine = Machine(rpm=RPM, defects=(Defect("outer", peak_g=3),) if is_faulty else ())
    return record(machine, SECONDS, SAMPLE_RATE, seed).samples


def _perturb(examination: Examination, generator: np.random.Generator) -> Examination:
    """Return `examination` with its levels, line amplitudes and speed changed at random, as between two visits."""
    levels, evidence = examination.levels, examination.evidence
    if not (levels and evidence and examination.shaft_rpm):
        raise ValueError(f"The template has no levels, evidence or speed: {examination.read_error}")
    factors = iter(generator.normal(1, 0.05, len(PERTURBED_LEVELS) + len(examination.lines)).tolist())
    values, rpm = evidence.values.copy(), examination.shaft_rpm * generator.normal(1, 0.002)
    values[LEVELS.start :] *= generator.normal(1, 1e-3, len(values) - LEVELS.start)
    spectra = np.frombuffer(examination.stored_spectra, np.uint8).copy()
    spectra[-150:] ^= generator.integers(8, size=150, dtype=np.uint8) * (spectra[-150:] < MAX_BYTE)  # keeps the maximum
    return replace(
        examination,
        levels=replace(levels, **{name: getattr(levels, name) * next(factors) for name in PERTURBED_LEVELS}),
        lines={
            location: line | {"amplitude": (line["amplitude"] or 0.0) * next(factors)}
            for location, line in examination.lines.items()
        },
        shaft_rpm=rpm,
        measured_rpm=rpm,
        evidence=evidence._replace(values=values),
        samples_digest=generator.bytes(12).hex(),
        stored_spectra=spectra.tobytes(),
        content_sketch=generator.bytes(len(examination.content_sketch)),
    )


def _get_file_name(visit: int, bearing_index: int) -> str:
    return f"{visit}_{bearing_index}.npy"


def _write_sheet(directory: Path, visits: range, bearing_count: int) -> Path:
    with (sheet := directory / "samples.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["path", "time", "machine", "bearing_id", "asset", *CELLS])
        for visit in visits:
            for index in range(bearing_count):
                names = f"machine {index // 2}", ("DE", "NDE")[index % 2], f"A-{index}"
                timestamp = FIRST_VISIT + timedelta(weeks=visit, minutes=index)
                writer.writerow([_get_file_name(visit, index), timestamp, *names, *CELLS.values()])
    return sheet
