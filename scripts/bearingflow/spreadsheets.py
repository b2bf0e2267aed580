"""CSV output that is safe against formula injection."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write `columns` of `rows` to `path`. None and missing values are empty; formulas get a leading apostrophe."""
    rows = list(rows)
    write_lines(path, columns, format_lines([[row.get(column) for row in rows] for column in columns]))


def write_lines(path: Path, columns: Sequence[str], lines: Iterable[str]) -> None:
    """Write a header of `columns`, and then `lines` from `format_lines`, to `path`."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        stream.writelines(chain(format_lines([[column] for column in columns]), lines))


def format_lines(cells_by_column: Iterable[Sequence[object]]) -> list[str]:
    """Return the text of each row, as `write_csv` writes it, given the cells of each column."""
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\n")
    writer.writerows(zip(*map(_escape_column, cells_by_column), strict=True))
    return lines


def unescape_formula(cell: str) -> str:
    """Return `cell` without the apostrophe that `escape_formula` adds."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_PREFIXES) else cell


def escape_formula(cell: object) -> object:
    """Return `cell`, with a leading apostrophe if a spreadsheet would evaluate it."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_PREFIXES) else cell


def _escape_column(cells: Sequence[object]) -> Sequence[object]:
    """Apply `escape_formula` to `cells`. Most columns need no call for each cell."""
    initials = {cell[:1] for cell in cells if isinstance(cell, str)}
    return cells if initials.isdisjoint(FORMULA_PREFIXES) else [*map(escape_formula, cells)]
