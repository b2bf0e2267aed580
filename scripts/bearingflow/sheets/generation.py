"""Generation of sample sheet rows for a directory of recordings, in a new sheet or appended to an existing one."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bearingflow.errors import InputError
from bearingflow.recordings.names import join_names
from bearingflow.recordings.reading import ChannelInfo, list_channels
from bearingflow.recordings.source import Source
from bearingflow.recordings.suffixes import READER_BY_SUFFIX, get_format_suffix
from bearingflow.sheets.columns import COLUMNS
from bearingflow.sheets.events import EVENTS_FILE
from bearingflow.sheets.path_metadata import PathMetadata, infer_direction, parse_paths
from bearingflow.sheets.paths import PathResolver
from bearingflow.sheets.sheet_table import SAMPLE_SHEET, SheetRow, is_sheet, read_table_rows
from bearingflow.sheets.table_writing import append_lines, format_csv, write_table_file
from bearingflow.spreadsheets import FORMULA_PREFIXES

type RowCells = dict[str, str]

DEFAULT_COLUMNS = (
    *("path", "sample_rate", "channel", "label", "machine", "bearing_id", "direction", "condition"),
    *("rpm", "bearing", "unit", "time"),
)
PER_RECORDING_COLUMNS = ("path", "date", "time", "label", "replaced")  # never copied from a point's earlier rows
MAX_SKIP_MESSAGES = 20


@dataclass(frozen=True)
class SheetUpdate:
    """The result of writing or appending to a sample sheet. `str` gives a summary for the user."""

    sheet: Path
    rows: list[RowCells]  # the rows written
    skip_messages: list[str]  # the cause, for each file that produced no row
    is_appended: bool = False

    def __str__(self) -> str:
        rows, file_count = self.rows, len({row["path"] for row in self.rows})
        action = "Added to" if self.is_appended else "Wrote"
        lines = [f"{action} {self.sheet}: {len(rows)} signal(s) in {file_count} file(s)."]
        lines += [f"Skipped: {message}" for message in self.skip_messages[:MAX_SKIP_MESSAGES]]
        if len(self.skip_messages) > MAX_SKIP_MESSAGES:
            lines.append(f"Skipped {len(self.skip_messages) - MAX_SKIP_MESSAGES} more files.")
        if bearings := list(dict.fromkeys(row["bearing_id"] for row in rows if row.get("bearing_id"))):
            lines.append(f"The rows belong to {len(bearings)} bearing(s): {join_names(bearings, 8)}.")
        if len(rows) > file_count and not self.is_appended:
            lines.append("Some files contain several signals. Delete the rows that are not vibration.")
        if missing_count := sum(not row.get("sample_rate") for row in rows):
            lines.append(f"Fill in `sample_rate` in {missing_count} row(s): their files do not state it.")
        for column, alternatives in {"rpm": ("rpm", "tacho"), "bearing": ("bearing", "bpfi", "balls")}.items():
            if missing_count := sum(not any(map(row.get, alternatives)) for row in rows):
                lines.append(f"Add `{column}` in {missing_count} row(s), if known, for a more reliable verdict.")
        return "\n".join(lines)


def generate_sheet(
    directory: str | Path, sheet: str | Path | None = None, values: RowCells | None = None
) -> SheetUpdate:
    """Write a row per signal under `directory` to `sheet` (default: its samples.csv). Every row gets `values`."""
    directory, sheet = _resolve_arguments(directory, sheet)
    if sheet.exists():
        raise InputError(f"{sheet} already exists and is unchanged. Use --append, or name another sheet.")
    files, skip_messages = _find_recordings(directory, sheet), []
    metadata_by_file, rows = _parse_file_paths(directory, files), []
    for file in files:
        try:
            rows += _build_new_rows(file, metadata_by_file[file], directory, sheet, values or {})
        except InputError as error:
            skip_messages.append(str(error))
    if not rows:
        raise InputError("\n".join([f"{directory} has no readable recording.", *skip_messages[:MAX_SKIP_MESSAGES]]))
    columns = [column for column in COLUMNS if column in DEFAULT_COLUMNS or column in (values or {})]
    lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    text = format_csv(lines, "\t" if sheet.suffix == ".tsv" else ",", "\r\n")
    write_table_file(sheet, text.encode("utf-8-sig"))  # Excel needs the byte-order mark
    return SheetUpdate(sheet, rows, skip_messages)


def append_to_sheet(
    directory: str | Path, sheet: str | Path | None = None, values: RowCells | None = None
) -> SheetUpdate:
    """Like `generate_sheet`, but append rows for unlisted files only. The sheet's existing bytes are preserved."""
    directory, sheet = _resolve_arguments(directory, sheet)
    if not sheet.exists():
        return generate_sheet(directory, sheet, values)
    existing_rows = read_table_rows(sheet, SAMPLE_SHEET, include_comments=True)
    if not existing_rows or not existing_rows[-1].header.delimiter:
        raise InputError(f"Cannot append to {sheet}: it must be a CSV or TSV sheet with at least one row.")
    header, values = existing_rows[-1].header, values or {}
    if missing_columns := [column for column in values if column not in header.indices]:
        raise InputError(f"{sheet} has no `{missing_columns[0]}` column. Add it to the header, or omit that option.")
    listed_rows = _group_rows_by_file(existing_rows, sheet)
    new_files = [file for file in _find_recordings(directory, sheet) if file.resolve() not in listed_rows]
    metadata_by_file = _parse_file_paths(directory, new_files, listed_rows)
    histories: dict[str, dict[Path, list[SheetRow]]] = defaultdict(dict)  # by measuring point, in chronological order
    for file in sorted(filter(listed_rows.get, listed_rows), key=lambda file: metadata_by_file[file].time or ""):
        histories[metadata_by_file[file].point][file] = listed_rows[file]

    listed_rates = {row.cells.get("sample_rate") for row in existing_rows}
    rows, lines, skip_messages = [], [], []
    for file in new_files:
        metadata = metadata_by_file[file]
        history = histories[metadata.point]
        try:
            if history:
                new_rows = _copy_latest_rows(file, metadata, sheet, history, values)
            else:
                new_rows = _build_new_rows(file, metadata, directory, sheet, values)
                if len(new_rows) > 1 and "channel" not in header.indices:
                    raise InputError(f"{file.name} has several signals, but {sheet.name} has no `channel` column.")
        except InputError as error:
            skip_messages.append(str(error))
            continue
        for row_index, cells in enumerate(new_rows):
            custom_cells = _find_constant_cells([*history.values()][-2:], row_index) if history else {}
            if "date" in header.indices and (match := re.fullmatch(r"([\d-]{10}) ?(.*)", cells["time"])):
                cells["date"], cells["time"] = match.groups()
            if "sample_rate" in header.units and (rate := cells.get("sample_rate", "")) not in listed_rates:
                cells["sample_rate"] = re.sub(r"(?<=\d)$", " Hz", rate)
            by_index = {index: cells.get(column, "") for column, index in header.indices.items()}
            lines.append([by_index.get(index, custom_cells.get(name, "")) for index, name in enumerate(header.cells)])
            rows.append({column: cells.get(column, "") for column in (*header.indices, "sample_rate")})
    if lines:
        append_lines(sheet, lines, header.delimiter or ",")
    return SheetUpdate(sheet, rows, skip_messages, is_appended=True)


def _resolve_arguments(directory: str | Path, sheet: str | Path | None) -> tuple[Path, Path]:
    directory = Path(directory)
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory. Specify the directory of the recordings.")
    return directory, Path(sheet) if sheet else directory / "samples.csv"


def _find_recordings(directory: Path, sheet: Path) -> list[Path]:
    def is_recording(file: Path) -> bool:
        components, suffix = file.relative_to(directory).parts, file.suffix.lower()
        if components[0] == "results" or any(name.startswith((".", "~$")) for name in components) or not file.is_file():
            return False
        may_be_text = get_format_suffix(file) or not re.match(r"\.[a-z]", suffix)
        return suffix in READER_BY_SUFFIX or bool(
            may_be_text and file.name != EVENTS_FILE and file.resolve() != sheet.resolve() and not is_sheet(file)
        )

    return sorted(filter(is_recording, directory.rglob("*")))


def _group_rows_by_file(rows: list[SheetRow], sheet: Path) -> dict[Path, list[SheetRow]]:
    """Group `rows` by resolved path. A commented-out file maps to an empty list, so that it is not added again."""
    rows_by_file: dict[Path, list[SheetRow]] = {}
    resolver = PathResolver(sheet)
    for row in rows:
        name = row.cells.get("path", "").lstrip("# " if row.is_comment else "")
        file_rows = rows_by_file.setdefault(Path(resolver.resolve_path(name)[0]), [])
        if name and not row.is_comment:
            file_rows.append(row)
    return rows_by_file


def _parse_file_paths(directory: Path, files: list[Path], resolved: Iterable[Path] = ()) -> dict[Path, PathMetadata]:
    names = {file: Path(os.path.relpath(file, directory.resolve())).as_posix() for file in resolved}
    names |= {file: file.relative_to(directory).as_posix() for file in files}
    metadata_by_name = parse_paths(list(names.values()))
    return {file: metadata_by_name[name] for file, name in names.items()}


def _list_file_channels(file: Path, cells: RowCells) -> list[ChannelInfo]:
    return list_channels(Source(file.name, str(file), channel=cells.get("channel"), tacho=cells.get("tacho")))


def _build_new_rows(
    file: Path, metadata: PathMetadata, directory: Path, sheet: Path, values: RowCells
) -> list[RowCells]:
    """Return a row per channel of `file`. If it has a timestamp, its point sets `machine` and `bearing_id`."""
    channels, rows = _list_file_channels(file, values), []
    directions = [infer_direction(channel.selector) for channel in channels]
    is_one_sensor = len(channels) == 1 or (all(directions) and len(set(directions)) == len(channels))
    point = (metadata.point or directory.resolve().name).lstrip("=+-@# ")
    for channel, direction in zip(channels, directions, strict=True):
        row = _build_file_cells(file, metadata, sheet) | {"sample_rate": _format_sample_rate(channel)}
        if len(channels) > 1:
            row |= {"channel": channel.selector, "direction": direction or ""}
        if metadata.time:
            row |= {"machine": point, "bearing_id": point if is_one_sensor else f"{point} {channel.selector}"}
        rows.append(row | dict(values))
    return rows


def _copy_latest_rows(
    file: Path, metadata: PathMetadata, sheet: Path, history: Mapping[Path, list[SheetRow]], values: RowCells
) -> list[RowCells]:
    """Return the rows of the last file in `history`, the point's files in chronological order, adapted to `file`.

    `sample_rate` may be the user's correction. It is replaced only if `file` states a different rate than the latest
    readable file that was listed at that `sample_rate`.
    """
    rows = []
    for latest_row in history[[*history][-1]]:
        row = {column: cell for column, cell in latest_row.cells.items() if column not in PER_RECORDING_COLUMNS}
        rate = _format_sample_rate(_list_file_channels(file, row | dict(values))[0])
        previous_rate = rate if "sample_rate" in row else ""
        for path in reversed([*history]):
            if any(other.cells.get("sample_rate") == row.get("sample_rate", "") for other in history[path]):
                with suppress(InputError):  # the file may have been archived
                    previous_rate = _format_sample_rate(_list_file_channels(path, row)[0])
                    break
        if rate and rate != previous_rate:
            row["sample_rate"] = rate
        rows.append(row | _build_file_cells(file, metadata, sheet) | dict(values))
    return rows


def _find_constant_cells(rows_per_file: list[list[SheetRow]], row_index: int) -> RowCells:
    """Return the cells, by header, that row `row_index` of each file shares: an area, but not one day's note."""
    rows = [rows[row_index] for rows in rows_per_file if row_index < len(rows)]
    cells = [dict(zip(row.header.cells, row.raw_cells, strict=False)) for row in rows]
    return {name: cell for name, cell in cells[-1].items() if cells[0].get(name) == cell}


def _build_file_cells(file: Path, metadata: PathMetadata, sheet: Path) -> RowCells:
    path = Path(os.path.relpath(file.parent.resolve() / file.name, sheet.parent.resolve())).as_posix()
    time = (metadata.time or "").replace("T", " ").removesuffix(" 00:00:00")
    return {"path": f"./{path}" if path.startswith((*FORMULA_PREFIXES, "#", " ")) else path, "time": time}


def _format_sample_rate(channel: ChannelInfo) -> str:
    return f"{channel.stated_rate:.10g}" if channel.stated_rate else ""
