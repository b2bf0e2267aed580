"""Decides which stored measurement each row of a sheet describes, and which stored measurements belong to its plant."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from bearingflow.monitoring.store import Measurement
from bearingflow.sheets.events import fold_name

type KeyFunction = Callable[[Measurement], Hashable]

COMPRESSION_SUFFIX = re.compile(r"\.(?:gz|bz2|xz|zip)$", re.IGNORECASE)


def get_point_and_time(row: Measurement) -> tuple[str, ...]:
    """Return where and when `row` was recorded: its machine, bearing, direction and time."""
    return fold_name(row.machine), fold_name(row.bearing_id), fold_name(row.direction), row.time


def get_row_key(row: Measurement) -> Hashable:
    """Return what identifies `row` without its file's content. Compressing the file does not change it."""
    return _get_signal_name(row), get_point_and_time(row)


def match_rows(
    stored: Sequence[Measurement],
    measured: Mapping[int, Measurement],
    unmeasured: Mapping[int, Measurement],
    sheet: str,
) -> dict[int, int]:
    """Return, by row index, the index in `stored` of the measurement that the row describes, if there is one.

    `measured` rows have a readable file and are matched by its content. `unmeasured` rows are matched by their cells.
    Each pass allows one kind of edit, and a measurement goes to one row. Only the last pass shares one: with the row
    of a file's former name. `sheet` is the path of the rows' sheet.
    """
    matches: dict[int, int] = {}
    unmatched = dict(enumerate(stored))

    def match(rows: Mapping[int, Measurement], get_key: KeyFunction, *, is_unique: bool = False) -> None:
        """Pair remaining `rows` and measurements by key, except for None and, if `is_unique`, repeated keys."""
        if not unmatched or not (pending := [index for index in rows if index not in matches]):
            return
        indices_by_key = defaultdict(list)
        for index, measurement in unmatched.items():
            indices_by_key[get_key(measurement)].append(index)
        indices_by_key.pop(None, None)
        keys = {index: key for index in pending if (key := get_key(rows[index])) in indices_by_key}
        counts = Counter(
            map(get_key, [*stored, *measured.values(), *unmeasured.values()] if keys and is_unique else [])
        )
        for row_index, key in keys.items():
            if (indices := indices_by_key[key]) and not (is_unique and counts[key] > 2):
                del unmatched[matches.setdefault(row_index, indices.pop())]

    @cache
    def is_same_sheet(path: str) -> bool:
        return path == sheet or not Path(path).exists()  # a sheet that is gone may have been moved

    match(measured, lambda row: (row[:6], row.file_digest))
    match(measured, lambda row: (row.file_digest, row.channel, row.path))  # corrected cells
    match(measured, lambda row: (row.samples_digest, get_point_and_time(row)) if row.samples_digest else None)  # moved
    match(measured, lambda row: (row.file_digest, get_point_and_time(row)))  # a corrected channel
    match(unmeasured, lambda row: row[:6])
    match(unmeasured, get_row_key)
    match(measured, lambda row: row.samples_digest or None, is_unique=True)  # moved, with corrected cells
    match(unmeasured, lambda row: (_get_signal_name(row), row.time) if is_same_sheet(row.sheet) else None)
    missing = {index: row for index, row in unmeasured.items() if not row.file_digest}
    match(missing, lambda row: _get_signal_name(row) if is_same_sheet(row.sheet) else None, is_unique=True)
    if remaining := unmeasured.keys() - matches.keys():
        index_by_key = {_get_moved_key(measurement): index for index, measurement in enumerate(stored)}
        keys = {index: _get_moved_key(unmeasured[index]) for index in sorted(remaining)}
        matches |= {index: index_by_key[key] for index, key in keys.items() if key in index_by_key}
    return matches


def find_overwritten_rows(stored: Sequence[Measurement], measured: Mapping[int, Measurement]) -> list[int]:
    """Return the `measured` rows whose file now holds a later row's recording, and whose own one is `stored`."""
    if len({row.path for row in measured.values()}) == len(measured):
        return []
    last_times: dict[tuple[str, str], str] = {}
    for row in measured.values():
        last_times[row.path, row.channel] = max(row.time, last_times.get((row.path, row.channel), ""))
    earlier = {index: row for index, row in measured.items() if "" < row.time < last_times[row.path, row.channel]}
    digests = defaultdict(set)
    for measurement in stored if earlier else ():
        digests[measurement.path, measurement.channel, measurement.time].add(measurement.file_digest)
    return [index for index, row in earlier.items() if digests[row.path, row.channel, row.time] - {row.file_digest}]


def find_related_sheets(measurements: Iterable[Measurement], sheets: Collection[str]) -> set[str]:
    """Return `sheets`, and the sheets that share a bearing with them, directly or through another sheet."""
    bearings_by_sheet = defaultdict(set)
    for sheet, machine, bearing_id in {(row.sheet, row.machine, row.bearing_id) for row in measurements}:
        if bearing_id:
            bearings_by_sheet[sheet].add((fold_name(machine), fold_name(bearing_id)))
    related, added = set(), set(sheets)
    while added:
        related |= added
        bearings = set().union(*(bearings_by_sheet.pop(sheet, ()) for sheet in added))
        added = {sheet for sheet, others in bearings_by_sheet.items() if not bearings.isdisjoint(others)}
    return related


def _get_signal_name(row: Measurement) -> tuple[str, str]:
    return COMPRESSION_SUFFIX.sub("", row.path.replace("\\", "/")), row.channel


def _get_moved_key(row: Measurement) -> Hashable:
    return _get_signal_name(row)[0].rpartition("/")[2], row.channel, get_point_and_time(row)
