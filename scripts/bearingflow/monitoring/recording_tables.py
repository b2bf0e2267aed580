"""Writes the tables with a row for each recording: verdicts.csv and details.csv."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import batched
from operator import attrgetter
from pathlib import Path
from typing import Any

from bearingflow.monitoring.levels import Levels
from bearingflow.monitoring.recording_results import RecordingResult
from bearingflow.monitoring.result_cache import CacheSection, ResultCache
from bearingflow.monitoring.summary import UNREADABLE, VERDICT_COLUMNS
from bearingflow.physics.names import FAULT_LOCATIONS
from bearingflow.spreadsheets import format_lines, write_lines

DETAIL_COLUMNS = (
    *("path", "channel", "label", "bearing_id", "condition", "time", "seconds", "sample_rate", "rpm"),
    *("measured_rpm", "rms", "unit", "velocity_rms_mm_s", "physics_reason", "notes"),
    *("machine", "direction", "zone", "velocity_pattern", "high_frequency_rms", "crest_factor", "kurtosis"),
    *(f"{location}_amplitude" for location in FAULT_LOCATIONS),
)
SOURCE_COLUMNS = ("channel", "label", "bearing_id", "condition", "time", "rpm", "machine", "direction")
EXAMINATION_COLUMNS = (
    *("seconds", "sample_rate", "measured_rpm", "rms", "unit"),
    *("physics_verdict", "physics_score", "physics_reason", "model_label", "model_confidence"),
)
LEVEL_FIELDS = {"velocity_pattern": "pattern", "high_frequency_rms": "high_rms"} | {
    name: name for name in ("crest_factor", "kurtosis")
}
BATCH_SIZE = 256  # rows; their objects stay in the processor's cache from one column to the next

_VerdictCells = tuple[str, str | None, int | float | None, str | None, int | float | None, str]  # of VERDICT_COLUMNS
type _Row = tuple[str, str, _VerdictCells]  # the lines of details.csv and verdicts.csv, and the cells of the latter


def write_recording_tables(
    results: Sequence[RecordingResult], output_directory: Path, cache: ResultCache
) -> list[tuple[object, ...]]:
    """Write the rows of those `results` that the sheet lists to `output_directory`. Return those of verdicts.csv."""
    section = cache.open_section("recording rows", tuple[str, str, _VerdictCells])
    verdict_lines: list[str] = []
    verdict_cells: list[tuple[object, ...]] = []

    def iter_detail_lines() -> Iterator[str]:  # so that they are never all in memory
        for batch in batched((result for result in results if result.is_listed), BATCH_SIZE, strict=False):
            details, verdicts, cells = zip(*_build_rows(batch, section), strict=True)
            verdict_lines.extend(verdicts)
            verdict_cells.extend(cells)
            yield from details

    write_lines(output_directory / "details.csv", DETAIL_COLUMNS, iter_detail_lines())
    write_lines(output_directory / "verdicts.csv", VERDICT_COLUMNS, verdict_lines)
    return verdict_cells


def round_cells(cells: Iterable[object]) -> list[object]:
    """Return `cells` with each float rounded to six significant digits."""
    return [float(f"{cell:.6g}") if isinstance(cell, float) else cell for cell in cells]


def _build_rows(results: Sequence[RecordingResult], section: CacheSection[_Row]) -> list[_Row]:
    """Return the row of each of `results`. Those that `section` lacks are formatted, and put into it."""
    keys = [_hash_flags(result) if result.flags else result.digest for result in results]
    rows: list[Any] = [*map(section.get, keys)]
    if indices := [index for index, row in enumerate(rows) if not row]:
        columns = _build_columns([results[index] for index in indices])
        details, verdicts = ([columns[name] for name in names] for names in (DETAIL_COLUMNS, VERDICT_COLUMNS))
        formatted = zip(format_lines(details), format_lines(verdicts), zip(*verdicts, strict=True), strict=True)
        for index, row in zip(indices, formatted, strict=True):
            rows[index] = row
            if results[index].digest:
                section.put(keys[index], row)
    return rows


def _hash_flags(result: RecordingResult) -> bytes:
    """Return a digest of the flags and the `digest` of `result`."""
    return blake2b(result.digest + ascii(result.flags).encode(), digest_size=16).digest()


def _build_columns(results: Sequence[RecordingResult]) -> dict[str, list[object]]:
    """Return the cells of `results` for each of VERDICT_COLUMNS and DETAIL_COLUMNS."""
    sources, examinations = [result.source for result in results], [result.examination for result in results]
    levels = [examination.levels or Levels() for examination in examinations]
    columns: dict[str, Any] = {
        **{column: map(attrgetter(column), sources) for column in SOURCE_COLUMNS},
        **{column: map(attrgetter(column), examinations) for column in EXAMINATION_COLUMNS},
        **{column: map(attrgetter(name), levels) for column, name in LEVEL_FIELDS.items()},
        "path": [source.name for source in sources],
        "flags": [_format_flags(result.flags) if result.flags else "" for result in results],
        "notes": [" ".join(result.flags.values()) for result in results],
        "velocity_rms_mm_s": [item.velocity_rms if item.is_full_band else None for item in levels],
        "zone": [result.zone for result in results],
    }
    for location in FAULT_LOCATIONS:
        lines = [examination.lines.get(location) for examination in examinations]
        columns[f"{location}_amplitude"] = [line and line["amplitude"] for line in lines]
    return {column: round_cells(cells) for column, cells in columns.items()}


def _format_flags(flags: dict[str, str]) -> str:
    return f"{UNREADABLE}: {flags[UNREADABLE]}" if flags.get(UNREADABLE) else ";".join(flags)
