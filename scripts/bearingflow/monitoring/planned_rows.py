"""A sheet's rows in the form that the plan passes to the job, and that the store keeps. Must not import NumPy."""

import json
from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple

from bearingflow.recordings.source import Source

STORE_PATH, STATUS_RECORD_PATH = "diagnose/measurements.parquet", "diagnose/.last_status.json"
RECEIPT_FILE = "receipt.json"
IDENTITY_FIELDS = ("name", "channel", "time", "machine", "bearing_id", "direction")
GEOMETRY_FIELDS = ("orders", "candidates")
SETTING_FIELDS = (
    *("sample_rate", "unit", "scale", "least_samples", "rpm", "rpm_range", "tacho", "tacho_pulses"),
    *("balls", "outer_ring_turns", "known_orders", "line_frequency"),
)
MEASUREMENT_FIELDS = ("channel", *GEOMETRY_FIELDS, *SETTING_FIELDS)
"""The source fields that a recording's results depend on. A change of its row, label or time reruns nothing."""
SOURCE_FIELDS = tuple(field.name for field in fields(Source))
METADATA_FIELDS = tuple(
    name for name in SOURCE_FIELDS if name not in (*IDENTITY_FIELDS, *MEASUREMENT_FIELDS, "path", "origin", "flags")
)


class PlannedRow(NamedTuple):
    """One row of a sheet. The fields up to `prediction_id` are the first fields of a `Measurement`."""

    path: str
    channel: str
    time: str
    machine: str
    bearing_id: str
    direction: str
    metadata: str
    settings: str
    geometry: str
    file_digest: str = ""
    examination_id: str = ""  # empty if the row has no file to examine
    prediction_id: str = ""
    origin: str = ""
    error: str = ""  # why it has none; starts with `origin`
    is_file_missing: bool = False  # and the row is otherwise valid


SOURCE_CELL_COUNT = PlannedRow._fields.index("file_digest")
_EMPTY_SOURCE = Source("", "")
_get_identity, _get_metadata, _get_settings, _get_geometry = (
    attrgetter(*names) for names in (IDENTITY_FIELDS, METADATA_FIELDS, SETTING_FIELDS, GEOMETRY_FIELDS)
)


def serialise_source(source: Source) -> PlannedRow:
    """Return `source` as a row, without the fields that depend on its file."""
    return PlannedRow(*serialise_cells(source), origin=source.origin)  # type: ignore[arg-type, misc]


def serialise_cells(source: Source) -> tuple[str, ...]:
    """Return the fields of the `PlannedRow` of `source`, up to `geometry`."""
    return (
        *[text or "" for text in _get_identity(source)],
        _format_fields(METADATA_FIELDS, _get_metadata(source), tuple(source.flags.items())),
        _format_fields(SETTING_FIELDS, _get_settings(source)),
        _format_fields(GEOMETRY_FIELDS, _get_geometry(source)),
    )


def restore_source(row: tuple[Any, ...], origin: str) -> Source:
    """Return the source of `row`, a `PlannedRow` or a `Measurement`, with `origin` and an empty `path`."""
    name, channel, time, machine, bearing_id, direction, metadata, settings, geometry = row[:SOURCE_CELL_COUNT]
    template = _build_template(metadata, settings, geometry)
    return template.replace_fields(
        name=name,
        origin=origin,
        channel=channel or None,
        time=time or None,
        machine=machine or None,
        bearing_id=bearing_id or None,
        direction=direction or None,
    )


def encode_rows(rows: Iterable[PlannedRow]) -> str:
    """Return `rows` as JSON, by column. A column whose cells repeat has its distinct values, and indices into them."""
    columns: list[Any] = []
    for cells in zip(*rows, strict=True):
        if len(set(cells)) > len(cells) / 2:
            columns.append([cells, None])
        else:
            indices = dict(zip(dict.fromkeys(cells), count(), strict=False))
            columns.append([list(indices), [*map(indices.__getitem__, cells)]])
    return json.dumps(columns, separators=(",", ":"))


def decode_rows(text: str) -> list[PlannedRow]:
    """Return the rows that `encode_rows` encoded as `text`."""
    columns = [map(values.__getitem__, indices) if indices else values for values, indices in json.loads(text)]
    return [*map(PlannedRow._make, zip(*columns, strict=True))]


@lru_cache(maxsize=4096)
def _build_template(metadata: str, settings: str, geometry: str) -> Source:
    """Return a source with the fields in these JSON cells of a row."""
    fields = _parse_fields(metadata) | _parse_fields(settings) | _parse_fields(geometry)
    return _EMPTY_SOURCE.replace_fields(**fields)


@lru_cache(maxsize=4096)
def _format_fields(names: tuple[str, ...], values: tuple[Any, ...], flags: tuple[tuple[str, str], ...] = ()) -> str:
    """Return JSON with `flags` and the `values` of the `Source` fields `names`, except the unset ones."""
    serialised = _EMPTY_SOURCE.replace_fields(**dict(zip(names, values, strict=True))).to_json()
    content = {name: serialised[name] for name in names if serialised[name] not in (None, (), [])}
    return json.dumps(content | ({"flags": dict(flags)} if flags else {}), separators=(",", ":"))


@lru_cache(maxsize=4096)
def _parse_fields(text: str) -> dict[str, Any]:
    """Return the `Source` fields in the JSON `text`, except those that another release wrote and this one lacks."""
    stored = {name: value for name, value in json.loads(text).items() if name in SOURCE_FIELDS}
    source = Source.from_json(stored | {"name": "", "path": ""})
    return {name: getattr(source, name) for name in stored}
