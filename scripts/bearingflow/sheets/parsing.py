"""Parsing of a sample sheet into one `Source` per row. Planning imports this module, so it must not import NumPy."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from bearingflow.bearings.geometry import EstimatedOrders, FaultOrders, adjust_for_rotating_outer_ring
from bearingflow.errors import InputError
from bearingflow.recordings import quantities
from bearingflow.recordings.names import normalise_name
from bearingflow.recordings.quantities import parse_quantity
from bearingflow.recordings.source import Candidate, Source
from bearingflow.recordings.units import UNITS, parse_unit
from bearingflow.sheets.bearing_catalogue import BearingCatalogue, Geometries, parse_stated_orders
from bearingflow.sheets.cell_parser import CellParser
from bearingflow.sheets.labels import HEALTHY
from bearingflow.sheets.paths import PathResolver
from bearingflow.sheets.sheet_table import SAMPLE_SHEET, SheetRow, read_table_rows
from bearingflow.sheets.timestamps import DateOrder, infer_date_order, join_date_and_time, parse_timestamp

NAME_COLUMNS = ("label", "bearing_id", "condition", "machine", "direction")
ROW_COLUMNS = frozenset({"path", "rpm", "date", "time", "replaced", *NAME_COLUMNS})  # too varied to cache
NUMBER_COLUMNS = ("sample_rate", "rpm", "scale", *FaultOrders._fields)
UNUSED_IN_TRAINING = (
    *("known_orders", "line_frequency", "unit", "time", "replaced"),
    *("iso_class", "velocity_limits", "acceleration_limits"),
)
TRUE_VALUES, FALSE_VALUES = ("yes", "y", "true", "x", "1", "new", "replaced"), ("no", "n", "false", "0")


@dataclass(frozen=True)
class InvalidRow:
    """A row that gives no usable recording. Its `source` still identifies the bearing that lacks a measurement."""

    name: str
    origin: str
    message: str  # starts with the origin
    source: Source
    is_well_formed: bool  # so that only its file, or a cell that training needs, is at fault


def read_sheet(path: str | Path, *, require_labels: bool = False, geometries: Geometries | None = None) -> list[Source]:
    """Return the sources of the sheet at `path` like `read_rows`, but raise one `InputError` for all invalid rows."""
    rows = read_rows(path, require_labels=require_labels, geometries=geometries)
    if messages := [row.message for row in rows if isinstance(row, InvalidRow)]:
        heading = [f"{len(messages)} rows cannot be used:"] if len(messages) > 1 else []
        raise InputError("\n".join([*heading, *messages]))
    return [row for row in rows if isinstance(row, Source)]


def read_rows(
    path: str | Path, *, require_labels: bool = False, geometries: Geometries | None = None
) -> list[Source | InvalidRow]:
    """Parse each row of the sheet at `path`, with the user's `geometries`. Raise only for an unusable sheet.

    An invalid cell is ignored and flagged. With `require_labels`, it invalidates its row if training would use it.
    """
    return list(iter_rows(path, require_labels=require_labels, geometries=geometries))


def iter_rows(
    path: str | Path, *, require_labels: bool = False, geometries: Geometries | None = None
) -> Iterator[Source | InvalidRow]:
    """Return the rows of `read_rows` one at a time, to save memory. The call itself raises for an unusable sheet."""
    path = Path(path)
    rows = read_table_rows(path, SAMPLE_SHEET)
    if not rows:
        raise InputError(f"{path.name} lists no recordings. Add one row for each below the header.")
    if require_labels and not any("label" in row.cells for row in rows):
        raise InputError(f"{path.name} gives no labels. Training needs each row's class in a `label` column.")
    catalogue = BearingCatalogue(geometries)
    for row in rows:
        if "date" in row.cells:
            row.cells["time"] = join_date_and_time(row.cells["date"], row.cells.get("time", ""))
    date_order = infer_date_order(row.cells.get(column, "") for column in ("time", "replaced") for row in rows)
    _normalise_cells(rows)
    resolver, sheet_name = PathResolver(path), path.name
    rows.reverse()  # so that each is popped, and freed, in turn
    return (
        _parse_row(rows.pop(), sheet_name, resolver, require_labels, catalogue, date_order) for _ in range(len(rows))
    )


def parse_source(cells: Mapping[str, str], *, geometries: Geometries | None = None) -> Source:
    """Return the source for one row of `cells`. Raise `InputError` for an invalid cell; the file need not exist."""
    parser = CellParser({column: text.strip() for column, text in cells.items() if text.strip()})
    date_order = infer_date_order([parser.texts.get("time", "")])
    source = _build_source(parser, BearingCatalogue(geometries), date_order, {}, parser.texts.get("path", ""))
    if parser.errors:
        raise InputError(" ".join(parser.errors.values()))
    return source


def _parse_row(
    row: SheetRow,
    sheet_name: str,
    resolver: PathResolver,
    require_labels: bool,
    catalogue: BearingCatalogue,
    date_order: DateOrder,
) -> Source | InvalidRow:
    cells = CellParser(row.add_header_units())
    (path, is_file), origin = resolver.resolve_path(row.cells.get("path", "")), f"{sheet_name}, row {row.number}"
    source = _build_source(cells, catalogue, date_order, row.header.units, path, origin, row.list_user_cells())
    for header_cell, column, value in row.list_near_misses() if row.header.near_misses else ():
        if _is_valid_value(column, value, catalogue):
            message = f"The column {header_cell!r} is ignored. If it means `{column}`, rename it."
            source.flags["ignored_column"] = f"{source.flags.get('ignored_column', '')} {message}".lstrip()
    errors = [row.error] if row.error else []
    if not source.name:
        errors.append("`path` is empty. Name the recording's file, relative to the sheet.")
    elif not is_file:
        errors.append(f"{source.name} does not exist as a file at {source.path}. Paths are relative to the sheet.")
    if require_labels:
        if not source.label:
            errors.append("`label` is empty. Training needs every recording's class.")
        errors += [error for column, error in cells.errors.items() if column not in UNUSED_IN_TRAINING]
    if not errors:
        return source
    return InvalidRow(
        source.name, source.origin, f"{source.origin}: {' '.join(errors)}", source, bool(source.name and not row.error)
    )


@lru_cache(maxsize=1024)
def _is_valid_value(column: str, value: str, catalogue: BearingCatalogue) -> bool:
    """Return whether `column` accepts `value`. `Business unit` resembles `unit`, but its values do not."""
    cells = CellParser({column: value})
    _build_source(cells, catalogue, DateOrder(True, True, True, True), {})
    return column not in cells.errors


def _build_source(
    cells: CellParser,
    catalogue: BearingCatalogue,
    date_order: DateOrder,
    units: Mapping[str, str],
    path: str = "",
    origin: str = "",
    user_cells: tuple[tuple[str, str], ...] = (),
) -> Source:
    texts = cells.texts
    point_cells = tuple([item for item in texts.items() if item[0] not in ROW_COLUMNS])
    template, point_errors = _parse_point_cells(point_cells, catalogue)
    min_rpm, max_rpm = cells.parse_cell("rpm", quantities.parse_speed_range) or (None, None)
    time = cells.parse_cell("time", parse_timestamp, date_order, units.get("time") or units.get("date", ""))
    replaced = cells.parse_cell("replaced", _parse_replacement_date, time, date_order, units.get("replaced", ""))
    cells.errors |= point_errors
    return template.replace_fields(
        name=texts.get("path", ""),
        path=path,
        origin=origin,
        label=texts.get("label"),
        bearing_id=texts.get("bearing_id"),
        condition=texts.get("condition"),
        machine=texts.get("machine"),
        direction=texts.get("direction"),
        rpm=min_rpm if min_rpm == max_rpm else None,
        rpm_range=(min_rpm, max_rpm) if min_rpm and max_rpm and min_rpm < max_rpm else None,
        time=time,
        replaced=replaced,
        flags={f"bad_{column}": error for column, error in cells.errors.items()},
        user_cells=user_cells,
    )


@lru_cache(maxsize=4096)
def _parse_point_cells(
    texts: tuple[tuple[str, str], ...], catalogue: BearingCatalogue
) -> tuple[Source, dict[str, str]]:
    """Return the source and the errors of the (column, cell) pairs `texts`, which repeat at each visit."""
    cells = CellParser(dict(texts))
    outer_ring_turns = bool(cells.parse_cell("turning_ring", _is_outer_ring))
    ball_count = cells.parse_cell("balls", quantities.parse_ball_count)
    orders, candidates = _parse_bearings(cells, catalogue, outer_ring_turns, ball_count)
    unit = cells.parse_cell("unit", _parse_unit)
    scale, unit = cells.parse_cell("scale", _parse_scale, unit) or (None, unit)
    tacho_pulses = cells.parse_cell("tacho_pulses", parse_quantity, quantities.PULSES_PER_REVOLUTION)
    fields: dict[str, Any] = {
        "sample_rate": cells.parse_cell("sample_rate", parse_quantity, quantities.SAMPLE_RATE),
        "channel": _strip_zero_fraction(cells.texts.get("channel", "")) or None,
        "tacho": None if "tacho_pulses" in cells.errors else cells.parse_cell("tacho", _strip_zero_fraction),
        "tacho_pulses": tacho_pulses,
        "orders": orders,
        "candidates": candidates,
        "balls": ball_count,
        "outer_ring_turns": outer_ring_turns,
        "known_orders": cells.parse_cell("known_orders", quantities.parse_known_orders) or (),
        "line_frequency": cells.parse_cell("line_frequency", parse_quantity, quantities.LINE_FREQUENCY),
        "unit": None if "scale" in cells.errors else unit,
        "scale": scale,
        "iso_class": cells.parse_cell("iso_class", _parse_iso_class),
        "velocity_limits": cells.parse_cell("velocity_limits", quantities.parse_velocity_limits),
        "acceleration_limits": cells.parse_cell("acceleration_limits", quantities.parse_acceleration_limits),
    }
    return Source("", "", **fields), cells.errors


def _parse_bearings(
    cells: CellParser, catalogue: BearingCatalogue, outer_ring_turns: bool, ball_count: int | None
) -> tuple[FaultOrders | None, tuple[Candidate, ...]]:
    """Return `(orders, ())` if `cells` specify one known geometry, and otherwise `(None, candidates)`."""
    orders = parse_stated_orders(cells)
    candidates: tuple[Candidate, ...] = (
        (Candidate("", orders),) if orders else cells.parse_cell("bearing", catalogue.find_candidates, ball_count) or ()
    )
    if outer_ring_turns:
        candidates = tuple(Candidate(name, adjust_for_rotating_outer_ring(orders)) for name, orders in candidates)
    is_known = len(candidates) == 1 and not isinstance(candidates[0].orders, EstimatedOrders)
    return (candidates[0].orders, ()) if is_known else (None, candidates)


def _strip_zero_fraction(text: str) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", text)


def _is_outer_ring(text: str) -> bool:
    ring = normalise_name(text).removesuffix("ring").removesuffix("race")
    if ring not in ("inner", "outer"):
        raise ValueError("is neither inner nor outer")
    return ring == "outer"


def _parse_unit(text: str) -> str:
    if not (unit := parse_unit(text)):
        raise ValueError(f"is not one of {', '.join(UNITS)}; leave it empty for any other unit")
    return unit


def _parse_scale(text: str, unit: str | None) -> tuple[float, str | None]:
    """Return the factor and the unit that it converts to: `unit`, or the one in a `text` such as `10 g/V`."""
    match = re.fullmatch(r"(.{0,40}\d) ?([a-z].{0,9}?) ?(?:/|per) ?(?:v|volt|counts?|lsb)", text, re.IGNORECASE)
    if not match or (scale_unit := parse_unit(match[2])) not in UNITS:
        return parse_quantity(text, quantities.SCALE), unit
    if unit not in (None, scale_unit):
        raise ValueError(f"converts to {scale_unit}, but `unit` is {unit}; make the two agree")
    return parse_quantity(match[1], quantities.SCALE), scale_unit


def _parse_iso_class(text: str) -> str:
    if not (match := re.fullmatch(r"(?:group)?([12])(rigid|flexible)", normalise_name(text))):
        raise ValueError("is not one of 1-rigid, 1-flexible, 2-rigid, 2-flexible")
    return f"{match[1]}-{match[2]}"


def _parse_replacement_date(text: str, time: str | None, date_order: DateOrder, header_unit: str) -> str | None:
    """Return the replacement date in `text` in ISO 8601, or None. `yes` means `time`, the row's own timestamp."""
    value = normalise_name(_strip_zero_fraction(text))
    if value not in TRUE_VALUES:
        return None if value in FALSE_VALUES else parse_timestamp(text, date_order, header_unit)
    if not time:
        raise ValueError("needs the row's `time`; or write the date of the replacement")
    return time


def _normalise_cells(rows: list[SheetRow]) -> None:
    """Normalise the names and numbers of `rows` in place, against the rest of the sheet.

    Names that differ only in case, such as `Inner` and `inner`, take their first spelling. The sheet's decimal mark
    disambiguates numbers: 1,797 is 1797 beside 1480.5, and a scale of 9,807 is 9.807 beside 0,5.
    """
    spellings = {("label", HEALTHY): HEALTHY}
    present_columns = set().union(*[row.cells for row in rows])
    decimal_mark = quantities.infer_decimal_separator(
        {row.cells.get(column, "") for column in present_columns.intersection(NUMBER_COLUMNS) for row in rows}
    )

    @cache
    def normalise_cell(column: str, cell: str) -> str:
        if column in NAME_COLUMNS:
            cell = cell.replace("\N{NO-BREAK SPACE}", " ")
            return spellings.setdefault((column, unicodedata.normalize("NFC", cell).casefold()), cell)
        if decimal_mark and column in ("rpm", "scale") and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
            if decimal_mark not in cell and (column == "rpm" or decimal_mark == "."):
                return re.sub("[.,]", "", cell)
            if column == "scale":
                return cell.replace(",", ".")
        return cell

    for column in present_columns.intersection([*NAME_COLUMNS, *(("rpm", "scale") if decimal_mark else ())]):
        for row in rows:
            if cell := row.cells.get(column):
                row.cells[column] = normalise_cell(column, cell)
