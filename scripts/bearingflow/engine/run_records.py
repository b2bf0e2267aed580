"""A record of each target's last complete run, `results/logs/runs/<target>.json`, for `bearingflow explain`."""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict

from bearingflow.engine.code import LIBRARY, SCRIPTS, is_library_file
from bearingflow.engine.files import format_path, write_atomically
from bearingflow.engine.in_process import find_missing_jobs
from bearingflow.engine.jobs import Job, Plan, PublishedOutput, collect_ancestors, collect_code_roots

RECORD_DIRECTORY = Path("logs/runs")
MAX_TEXT_BYTES = 1_000_000


class RunInputs(TypedDict):
    """What the fingerprints of some jobs depend on, apart from the config."""

    files: dict[str, str]  # the SHA-256 of each recording, sheet and other data file, by path
    code: dict[str, str]  # the digest of each module's syntax tree and of each data file that it names, by path
    packages: dict[str, str]  # versions by distribution name
    texts: dict[str, str]  # the content of each of the user's modules and sheets of up to MAX_TEXT_BYTES, by path


def collect_inputs(plan: Plan, jobs: Collection[Job]) -> RunInputs:
    """Return the inputs that `plan` assumes for `jobs`."""
    files = {file: digest for job in jobs for file, digest in job.assumptions["file_digests"].items()}
    # A batch of `diagnose` lists its recordings in the param `paths`.
    files |= {path: digest for job in jobs for path, digest, *_ in job.params.get("paths", {}).values()}
    tables = [*plan.tables, *filter(None, [plan.environment_file])]
    files |= {str(table): plan.file_cache.compute_digest(table) for table in tables}
    distributions = {name for job in jobs for name in job.assumptions["package_versions"].values()}
    code = plan.code.list_digests(collect_code_roots(jobs))
    text_files = [*plan.tables, *(file for file in code if not is_library_file(file))]
    return RunInputs(
        files={format_path(file): digest for file, digest in files.items()},
        code={_format_code_path(file): digest for file, digest in code.items()},
        packages=dict(name.partition("-")[::2] for name in distributions),
        texts={format_path(file): text for file in text_files if (text := _read_text(file))},
    )


def write_run_record(plan: Plan, target: str, outputs: Sequence[Job | PublishedOutput]) -> None:
    """Record `target` if all its `outputs` exist, so that a failed run keeps the record of the last complete one."""
    results_directory = plan.dependencies.results_directory
    if find_missing_jobs(outputs, results_directory):
        return
    jobs = collect_ancestors(outputs)
    with suppress(OSError):  # a read-only directory
        record: dict[str, Any] = {
            "time": datetime.now().isoformat(" ", "minutes"),
            "config": plan.merged_config,
            "jobs": sorted(job.identity for job in jobs),
            "traces": sorted([*dependency, digest] for dependency, digest in plan.read_traces(jobs).items()),
            **collect_inputs(plan, jobs),
        }
        with write_atomically(results_directory / RECORD_DIRECTORY / f"{target}.json") as temporary_path:
            temporary_path.write_text(json.dumps(record, default=str))


def _format_code_path(file: Path) -> str:
    """Name the library's files as in the checkout, so that a wheel and a checkout give the same record."""
    if not is_library_file(file):
        return format_path(file)
    root = SCRIPTS if file.is_relative_to(SCRIPTS) else LIBRARY.parent
    return os.fspath("scripts" / file.relative_to(root))


def _read_text(file: Path) -> str | None:
    content = file.read_bytes() if file.is_file() and file.stat().st_size <= MAX_TEXT_BYTES else b"\0"
    return None if b"\0" in content else content.decode(errors="replace")
