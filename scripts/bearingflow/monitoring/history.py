"""Merges a sheet's rows into the stored measurements, and returns the results that the status is computed from."""

import json
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from bearingflow.monitoring.content_sketches import find_duplicate_sketches
from bearingflow.monitoring.examination import EVIDENCE_HEADER, Examination, ExaminationRecord, load_record
from bearingflow.monitoring.matching import (
    find_overwritten_rows,
    find_related_sheets,
    get_point_and_time,
    get_row_key,
    match_rows,
)
from bearingflow.monitoring.planned_rows import SOURCE_CELL_COUNT, PlannedRow, restore_source
from bearingflow.monitoring.recording_results import Overview, RecordingResult, add_comparison_flags
from bearingflow.monitoring.result_cache import ResultCache
from bearingflow.monitoring.store import Measurement
from bearingflow.monitoring.stored_examinations import CachedResult, restore_result
from bearingflow.monitoring.summary import UNREADABLE
from bearingflow.recordings.names import join_names

ARCHIVED = "archived"
STORE_ORIGIN = "the measurement store"
UNLISTED_MESSAGE = "The sheet no longer lists this recording, so its stored measurement is used."
CELL_COUNT = Measurement._fields.index("settings")  # the leading fields, which an edit changes without the raw file
PLANNED_COUNT = Measurement._fields.index("sheet")
RECORD_LENGTH = len(ExaminationRecord._fields)


@dataclass
class History:
    """The store's `measurements` after a sheet's rows were merged into them."""

    measurements: list[Measurement]
    rows: Sequence[PlannedRow]
    indices: dict[int, int] = field(default_factory=dict)
    """The index in `measurements` of each row that has one, by row index."""
    errors: dict[int, str] = field(default_factory=dict)
    """Why a row's file was not measured, by row index."""
    unlisted_indices: list[int] = field(default_factory=list)
    """The measurements of this plant that no row describes."""
    notices: list[str] = field(default_factory=list)
    is_complete: bool = True
    """False if a file changed while it was read."""


class _Entry(NamedTuple):
    """A sheet's `row`, a stored `measurement`, or both. `error` says why the row's file was not measured."""

    row: PlannedRow | None
    measurement: Measurement | None
    error: str | None = None
    is_counted: bool = True


def merge_rows(
    stored: Sequence[Measurement], rows: Sequence[PlannedRow], result_files: Mapping[str, Path], sheet: str
) -> History:
    """Add the `rows` of the sheet at the path `sheet` to the `stored` measurements. None of those is dropped.

    `result_files` has this run's examinations and predictions by ID. A row with neither reuses the stored ones.
    """
    history = History(list(stored), rows)
    measured = _load_measured_rows(history, result_files, sheet)
    for index in find_overwritten_rows(stored, measured):
        history.errors[index] = f"{rows[index].origin}: {measured.pop(index).path} now holds a later recording."
    unmeasured = {
        index: Measurement(*row[:PLANNED_COUNT])._replace(sheet=sheet)  # type: ignore[arg-type]
        for index in history.errors
        if (row := rows[index]).time and (row.is_file_missing or row.examination_id)
    }
    history.indices = match_rows(stored, measured, unmeasured, sheet)
    former_sheets = {stored[index].sheet for index in history.indices.values()}
    # In reverse, so that the row of a file's former name does not overwrite the row that owns the measurement.
    for row_index, index in reversed(history.indices.items()):
        old = stored[index]
        if not (new := measured.get(row_index)):
            new = Measurement._make(unmeasured[row_index][:CELL_COUNT] + old[CELL_COUNT:])._replace(sheet=sheet)
        elif old.prediction_id and not new.prediction_id:
            new = new._replace(prediction_id=old.prediction_id, prediction=old.prediction)
        history.measurements[index] = old if new is old or new == old else new
    for row_index in sorted(measured.keys() - history.indices.keys()):
        history.indices[row_index] = len(history.measurements)
        history.measurements.append(measured[row_index])
    if moved_sheets := {path for path in former_sheets - {sheet} if not Path(path).exists()}:
        history.measurements = [
            row._replace(sheet=sheet) if row.sheet in moved_sheets else row for row in history.measurements
        ]
    _select_unlisted(history, sheet)
    return history


def build_results(
    history: History, examination_files: Mapping[str, Path], cache: ResultCache | None = None
) -> list[RecordingResult]:
    """Return a result for each row of `history`, in order, and then for each of its unlisted measurements.

    `examination_files` has the files with plot curves that still exist, by ID. This empties `history.measurements`,
    so that each is freed once it is parsed.
    """
    has_model = any(row.prediction_id for row in history.rows)
    entries = deque(_iter_entries(history))
    history.measurements.clear()
    # This comes first, so that its temporary arrays do not add to the memory of the results.
    sketches = [item.content_sketch if item and is_counted else b"" for _, item, _, is_counted in entries]
    duplicate_pairs = list(find_duplicate_sketches(sketches))
    del sketches
    overviews = (cache or ResultCache()).open_section("overviews", tuple[dict[str, str], Overview])
    results = []
    while entries:
        row, measurement, error, is_counted = entries.popleft()
        source = restore_source(row, row.origin) if row else restore_source(measurement or (), STORE_ORIGIN)
        if not measurement:
            results.append(
                RecordingResult(source, Examination(), {UNREADABLE: error or ""}, digest=_hash_inputs(row or ()))
            )
            continue
        message = (error and _describe_archived_row(row, error, measurement)) if row else UNLISTED_MESSAGE
        prediction = measurement.prediction if has_model else ""
        record = ExaminationRecord._make((*measurement[-RECORD_LENGTH:-1], b""))  # without the sketch
        header = "" if record.evidence_columns == EVIDENCE_HEADER else record.evidence_columns
        digest = _hash_inputs(row or measurement, record.evidence_values, record.scalars, prediction, header)
        if cached := overviews.get(digest):
            result: RecordingResult = CachedResult(source, *cached, record, prediction)
        else:
            result = restore_result(source, record, prediction)
            if UNREADABLE not in result.flags:  # its message has the origin
                overviews.put(digest, (result.flags, result.overview))
        result.file = None if message else examination_files.get(measurement.examination_id)
        if message:
            result.flags[ARCHIVED] = message
        result.is_listed, result.is_counted, result.digest = bool(row), is_counted, digest
        results.append(result)
    add_comparison_flags(results, duplicate_pairs)
    return results


def _hash_inputs(row: Sequence[Any], evidence_values: bytes = b"", *texts: str) -> bytes:
    """Return a digest of the cells of `row` that `restore_source` reads, and of the other inputs of its result."""
    text = "\0".join([*row[:SOURCE_CELL_COUNT], *texts, ""])
    return blake2b(text.encode("utf-8", "surrogatepass") + evidence_values, digest_size=16).digest()


def _iter_entries(history: History) -> Iterator[_Entry]:
    """Yield an entry for each row of `history`, and then for each unlisted measurement that no earlier one repeats."""
    counted_keys: set[Hashable] = set()

    def count_measurement(index: int) -> bool:
        """Return whether the recording at `index` is new. A file and its compressed copy are one recording."""
        measurement = history.measurements[index]
        is_identified = measurement.time and measurement.bearing_id and measurement.samples_digest
        key = (measurement.samples_digest, get_point_and_time(measurement)) if is_identified else index
        is_new = key not in counted_keys
        counted_keys.add(key)
        return is_new

    for row_index, row in enumerate(history.rows):
        error, index = history.errors.get(row_index), history.indices.get(row_index)
        if index is None:
            yield _Entry(row, None, error)
        else:
            yield _Entry(row, history.measurements[index], error, count_measurement(index))
    for index in filter(count_measurement, history.unlisted_indices):
        yield _Entry(None, history.measurements[index])


def _load_measured_rows(history: History, result_files: Mapping[str, Path], sheet: str) -> dict[int, Measurement]:
    """Return the measurement of each row whose file is readable, by row index. Record the other rows' errors."""
    examined = {row.examination_id: row for row in history.measurements}
    predictions = {row.prediction_id: row.prediction for row in history.measurements} | {"": ""}
    measured = {}
    for index, row in enumerate(history.rows):
        if row.error:
            history.errors[index] = row.error
            continue
        file, prediction_file = result_files.get(row.examination_id), result_files.get(row.prediction_id)
        prediction = prediction_file.read_text("utf-8") if prediction_file else predictions.get(row.prediction_id)
        if prediction is None or not (file or row.examination_id in examined):
            message = f"{row.path} changed or vanished during the run. Run again once it is completely written."
            history.errors[index], history.is_complete = f"{row.origin}: {message}", False
            continue
        if file:
            record: tuple[str | bytes, ...] = (loaded := load_record(file))
            scalars = json.loads(loaded.scalars)
            if scalars["read_error"]:
                history.errors[index] = f"{row.origin}: {scalars['read_error']}"
                continue
            samples_digest = scalars["samples_digest"] or ""
        else:
            old = examined[row.examination_id]
            if row[:PLANNED_COUNT] == old[:PLANNED_COUNT] and old.sheet == sheet and old.prediction == prediction:
                measured[index] = old
                continue
            record, samples_digest = old[-RECORD_LENGTH:], old.samples_digest
        measured[index] = Measurement._make((*row[:PLANNED_COUNT], sheet, samples_digest, prediction, *record))
    return measured


def _select_unlisted(history: History, sheet: str) -> None:
    """Select the measurements without a row that are part of a bearing's history, and describe their sources."""
    measurements, listed = history.measurements, set(history.indices.values())
    dated = {
        index: row for index, row in enumerate(measurements) if index not in listed and row.time and row.bearing_id
    }
    if not dated:
        return
    related_sheets = find_related_sheets(measurements, [sheet])
    # Of the versions of a file that was rewritten while its row stayed the same, only the last one counts.
    latest = {get_row_key(row): index for index, row in dated.items() if row.sheet in related_sheets}
    for index in listed:
        latest.pop(get_row_key(measurements[index]), None)
    history.unlisted_indices = sorted(latest.values())
    unlisted = [measurements[index] for index in history.unlisted_indices]
    if counts := Counter(row.sheet for row in unlisted if row.sheet != sheet):
        history.notices.append(
            f"The status includes {counts.total():,} stored measurements of {join_names(list(counts), 5)}, whose "
            "machines and bearings have the same names as this sheet's. If that is another plant, give each its own "
            "results directory."
        )
    if counts := Counter(row.sheet for row in dated.values() if row.sheet not in related_sheets):
        history.notices.append(
            f"The status leaves out {counts.total():,} stored measurements of {join_names(list(counts), 5)}, "
            "because no bearing there is in this sheet."
        )
    listed_bearings = {get_point_and_time(row)[:2] for row in history.rows}  # type: ignore[arg-type]
    absent = {key: row for row in unlisted if (key := get_point_and_time(row)[:2]) not in listed_bearings}
    if names := [" ".join(filter(None, [row.machine, row.bearing_id])) for row in absent.values()]:
        history.notices.append(
            f"The sheet has no row for {join_names(names, 5)}, whose status comes from stored measurements. "
            "`bearingflow forget` removes a bearing that is out of service."
        )


def _describe_archived_row(row: PlannedRow, error: str, measurement: Measurement) -> str:
    cause = "The file is gone." if row.is_file_missing else error.removeprefix(f"{row.origin}: ")
    is_outdated = (row.settings, row.geometry) != (measurement.settings, measurement.geometry)
    suffix = " It keeps the speed, bearing and unit that it was measured with." if is_outdated else ""
    return f"{cause} The stored measurement is used.{suffix}"
