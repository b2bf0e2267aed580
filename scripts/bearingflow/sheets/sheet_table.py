"""Reading of a CSV file or workbook as rows of named cells, with detection of its delimiter and header."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bearingflow.errors import InputError
from bearingflow.recordings.decoding import decode
from bearingflow.recordings.workbooks import Row, StrayCellError, drop_empty_rows, is_workbook, read_worksheets
from bearingflow.sheets.columns import ALIASES, COLUMNS, HEADER_UNITS, KEYWORDS
from bearingflow.sheets.csv_records import FILE_NAME_PATTERN, parse_records
from bearingflow.sheets.sheet_header import Header, TableSchema

DELIMITERS = ",\t;|"
MAX_BYTES = 50_000_000
MAX_ROWS = 200_000
HEADER_SEARCH_ROWS = 100
HEADER_SEARCH_BYTES = 1 << 16
EXTRA_CELLS_ERROR = "The row has more cells than the header. Quote each cell that contains the delimiter."
MULTILINE_CELL_ERROR = "A cell spans several lines. Close its quote, or remove the line break."
AMBIGUOUS_COMMENT_ERROR = "The row starts with # and may be a comment. Remove the #, or write `# ` to skip it."
SUMMARY_LABEL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|average|mean|итого|合计|合計):?", re.IGNORECASE)
SAMPLE_SHEET = TableSchema("sample sheet", (*COLUMNS, "date"), ALIASES, HEADER_UNITS, KEYWORDS)


class SheetRow(NamedTuple):
    """One row below a table's header. `number` is 1-based."""

    number: int
    cells: dict[str, str]  # the non-empty cells of the known columns
    error: str | None  # why the row is malformed
    raw_cells: list[str]  # all cells, by index
    header: Header
    is_comment: bool = False

    def add_header_units(self) -> dict[str, str]:
        """Return `cells`, with the header's unit after each number that has none."""
        if not self.header.units:
            return self.cells
        return self.cells | {
            column: f"{cell} {unit}"
            for column, unit in self.header.units.items()
            if column not in ("time", "date", "replaced") and (cell := self.cells.get(column, ""))[-1:].isdigit()
        }

    def list_user_cells(self) -> tuple[tuple[str, str], ...]:
        """Return the header and this row's cell of each named column that is not a known one."""
        cells = self.raw_cells
        return tuple([(name, cells[index] if index < len(cells) else "") for index, name in self.header.user_columns])

    def list_near_misses(self) -> list[tuple[str, str, str]]:
        """Return the header cell, the column that it resembles and this row's value, for each ignored value."""
        return [
            (self.header.cells[index], column, self.raw_cells[index])
            for index, column in self.header.near_misses
            if index < len(self.raw_cells) and self.raw_cells[index]
        ]


def read_table_rows(path: Path, schema: TableSchema, *, include_comments: bool = False) -> list[SheetRow]:
    """Return the rows of the table at `path`, except blank rows, headers and, unless `include_comments`, comments."""
    if not path.is_file():
        raise InputError(f"The {schema.title} {path} " + ("is not a file." if path.exists() else "does not exist."))
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over {MAX_BYTES // 10**6} MB, too large for a {schema.title}.")
    rows, delimiter = _read_raw_rows(path, schema)
    best_header_cells = max(rows[:HEADER_SEARCH_ROWS], key=lambda row: schema.score_header(row[1]))[1]
    header, directory = None, path.parent
    data_rows: list[SheetRow] = []
    required_spellings = _find_required_spellings(set().union(*[cells for _, cells in rows]), schema)
    for number, cells in rows:
        if cells == best_header_cells or (not required_spellings.isdisjoint(cells) and _is_header_row(cells, schema)):
            if not header or cells != header.cells:
                header = schema.parse_header(cells, delimiter, f"{path.name}, row {number}")
        elif header and not data_rows and (header_with_units := schema.parse_units_row(header, cells)):
            header = header_with_units
        elif header:
            data_rows.append(_build_row(number, cells, header, schema, directory))
    if len(data_rows) > MAX_ROWS or len(rows) > MAX_ROWS + HEADER_SEARCH_ROWS:
        raise InputError(f"{path.name} has too many rows; the limit is {MAX_ROWS:,}. Split it.")
    return [row for row in data_rows if include_comments or not row.is_comment]


def read_header(path: Path, schema: TableSchema) -> Header:
    """Return the header that a row appended to the table at `path` would have."""
    if rows := read_table_rows(path, schema, include_comments=True):
        return rows[-1].header
    raw_rows, delimiter = _read_raw_rows(path, schema)
    number, cells = max(raw_rows, key=lambda row: schema.score_header(row[1]))
    return schema.parse_header(cells, delimiter, f"{path.name}, row {number}")


def is_sheet(path: Path) -> bool:
    """Return whether `path` is a sample sheet. Of a text file, often a long recording, only the start is read."""
    try:
        if is_workbook(path):
            return bool(read_table_rows(path, SAMPLE_SHEET))
        with path.open("rb") as file:
            lines = _decode_lines(file.read(HEADER_SEARCH_BYTES))
        leading_rows = (_iter_rows(lines[:HEADER_SEARCH_ROWS], delimiter) for delimiter in DELIMITERS)
        return any(_is_header_row(cells, SAMPLE_SHEET) for rows in leading_rows for _, cells in rows)
    except InputError, OSError, csv.Error:
        return False


def _read_raw_rows(path: Path, schema: TableSchema) -> tuple[list[Row], str | None]:
    """Return the rows of the worksheet or delimiter with the best header score, and that delimiter if any."""
    try:
        if is_workbook_file := is_workbook(path):
            row_iterators = dict(read_worksheets(path, fill_merged=True))
        else:
            lines = _decode_lines(path.read_bytes())
            row_iterators = {delimiter: _iter_rows(lines, delimiter) for delimiter in DELIMITERS}
        heads = {key: list(islice(rows, HEADER_SEARCH_ROWS)) for key, rows in row_iterators.items()}
        scores = {key: max((schema.score_header(cells) for _, cells in heads[key]), default=0) for key in heads}
        best_key = max(scores, key=scores.__getitem__)
        rows = [*heads[best_key], *islice(row_iterators[best_key], MAX_ROWS + 1)]
    except MemoryError:
        raise
    except StrayCellError as error:
        raise InputError(f"{path.name} {error}") from error
    except Exception as error:  # csv, calamine and the file system raise unrelated exception types
        raise InputError(f"{path.name} cannot be read ({error}). Save it again as CSV or xlsx.") from error
    if not scores[best_key]:
        raise InputError(
            f"{path.name} has no `{schema.columns[0]}` column. A {schema.title} is a CSV, TSV or xlsx table under a "
            f"header such as: {','.join(schema.columns[:4])}"
        )
    matching_keys = [key for key in heads if scores[key] >= min(2, scores[best_key]) and len(heads[key]) > 1]
    if is_workbook_file and len(matching_keys) > 1:
        raise InputError(
            f"{path.name} has a `{schema.columns[0]}` column in the worksheets {' and '.join(matching_keys)}. "
            "Put all rows in one worksheet, or rename that column in the others."
        )
    # Most cells repeat, so each is stripped, and held in memory, only once.
    distinct_cells = set().union(*[cells for _, cells in rows])
    stripped = {cell: cell.strip().strip("\0\u200b\ufeff").strip() for cell in distinct_cells}
    rows = [(number, [stripped[cell] for cell in cells]) for number, cells in rows]
    return rows, None if is_workbook_file else best_key


def _decode_lines(data: bytes) -> list[str]:
    return decode(data).text.rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _iter_rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    return drop_empty_rows(enumerate(parse_records(lines, delimiter), 1))


def _find_required_spellings(cells: Iterable[str], schema: TableSchema) -> set[str]:
    """Return those of `cells` that name the required column of `schema`."""
    names = (cell for cell in cells if "." not in cell and not cell[:1].isdigit() and len(cell) < 20)
    return {name for name in names if schema.find_column(name) == schema.columns[0]}


def _is_header_row(cells: list[str], schema: TableSchema) -> bool:
    """Return whether `cells` are a header, as in concatenated sheets, whose column orders may differ."""
    if not _find_required_spellings(cells, schema):
        return False
    return schema.score_header(cells) > max(1, sum(map(bool, cells)) / 2)


def _build_row(number: int, cells: list[str], header: Header, schema: TableSchema, directory: Path) -> SheetRow:
    values = {column: cells[index] for column, index in header.indices.items() if index < len(cells) and cells[index]}
    error = MULTILINE_CELL_ERROR if "\n" in "".join(values.values()) else None
    row = SheetRow(number, values, EXTRA_CELLS_ERROR if any(cells[len(header.cells) :]) else error, cells, header)
    name = values.get(schema.columns[0], "")

    def is_file(name: str) -> bool:
        return os.path.isfile(directory / name)  # noqa: PTH113 (Path.is_file raises on a name that is too long)

    if not cells[0].startswith("#"):
        is_summary = SUMMARY_LABEL.fullmatch(name or next(filter(None, cells), "")) and not is_file(name)
        return row._replace(is_comment=True) if is_summary else row
    is_numbered = re.match(r"# ?\d", cells[0])
    if header.indices[schema.columns[0]] == 0:
        is_missing_file = is_numbered and FILE_NAME_PATTERN.search(name) and not is_file(name.lstrip("# "))
        return row._replace(is_comment=not (is_file(name) or is_missing_file))
    if not (is_file(name) or FILE_NAME_PATTERN.search(name)) or (cells[0][1:2] in (" ", "#") and not is_numbered):
        return row._replace(is_comment=True)
    return row if is_numbered else row._replace(error=AMBIGUOUS_COMMENT_ERROR)
