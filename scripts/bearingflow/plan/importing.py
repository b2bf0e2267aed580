"""Plans one job per recording that converts it to Parquet, from a local file, a download or the simulator."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bearingflow.engine.code import find_module_files as module_sources
from bearingflow.engine.file_cache import hash_json
from bearingflow.engine.jobs import Job, Plan
from bearingflow.errors import InputError, raise_errors
from bearingflow.recordings.source import READING_FIELDS, Source
from bearingflow.recordings.suffixes import get_reader_module

if TYPE_CHECKING:
    from bearingflow.plan.datasets import RecordingEntry

SPEED_FIELDS = ("rpm", "rpm_range", "tacho_pulses")


def has_variable_speed(source: Source) -> bool:
    """Return whether `source` has a tachometer channel or a speed range, and so needs order tracking."""
    return bool(source.tacho or source.rpm_range)


def plan_imports(plan: Plan, recordings: Sequence[RecordingEntry]) -> list[Job]:
    """Check that the local `recordings` are readable and not constant, and return a job for each."""
    local_sources = [entry.source for entry in recordings if not (entry.download or entry.simulation)]
    raise_errors([*filter(None, (_find_read_error(plan, source, allow_constant=False) for source in local_sources))])
    return [_plan_recording(plan, entry) for entry in recordings]


def check_readable(plan: Plan, sources: Sequence[Source], other_errors: Sequence[str] = ()) -> None:
    """Raise one `InputError` that lists `other_errors` and every unreadable file of `sources`, if there are any."""
    raise_errors([*other_errors, *filter(None, (_find_read_error(plan, source) for source in sources))])


@cache
def _find_read_error(plan: Plan, source: Source, *, allow_constant: bool = True) -> str | None:
    """Return the read error of `source`, or None. A success is cached until the file or its reader changes."""
    modules = ("bearingflow.recordings.reading", get_reader_module(source.path))
    code = plan.code.compute_digest(file for module in modules for file in module_sources(module))
    try:
        if Path(source.path).is_file():
            has_signal = plan.file_cache.get_or_compute(
                Path(source.path),
                f"has signal {hash_json([code, _get_reading_fields(source)])}",
                partial(_read_source, source),
            )
        else:
            has_signal = _read_source(source)
    except InputError as error:
        return str(error)
    if has_signal or allow_constant:
        return None
    return f"{source.origin}: {source.name} is constant. Check its `channel`, or remove the row."


def _read_source(source: Source) -> bool:
    """Read `source`, and return whether its samples vary."""
    from bearingflow.recordings.reading import read

    samples = read(source).samples
    return bool(samples.min() < samples.max())


def _get_reading_fields(source: Source) -> dict[str, Any]:
    return {field: getattr(source, field) for field in READING_FIELDS}


def _plan_recording(plan: Plan, entry: RecordingEntry) -> Job:
    if entry.simulation:
        return plan.add_job("simulate", entry.source.name, entry.simulation)
    download = entry.download and _plan_download(plan, entry.source.path, **entry.download)
    return _plan_import(plan, entry.source, download or None)


@cache
def _plan_download(plan: Plan, path: str, urls: tuple[str, ...], sha256: str, catalogue: str) -> Job:
    label = f"{catalogue}_{Path(path).stem}"
    return plan.add_job("download", label, {"sha256": sha256}, unhashed={"urls": list(urls)}, hash_code=False)


@cache
def _plan_import(plan: Plan, source: Source, download: Job | None) -> Job:
    speed = {field: getattr(source, field) for field in SPEED_FIELDS} if has_variable_speed(source) else {}
    return plan.add_job(
        "steady_recording" if speed else "import_recording",
        Path(source.path).stem,
        {"reading": _get_reading_fields(source) | speed},
        inputs={"download": download} if download else {},
        files=[] if download else [Path(source.path)],
        modules=[get_reader_module(source.path)],
        unhashed={"listed": {"name": source.name, "origin": source.origin, "path": source.path}},
    )
