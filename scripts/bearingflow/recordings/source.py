"""The location and metadata of one recording. Planning imports this module, so it must not import NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from bearingflow.bearings.geometry import EstimatedOrders, FaultOrders, OrdersWithEstimatedBsf

READING_FIELDS = ("sample_rate", "channel", "tacho", "unit", "scale", "least_samples")
"""The fields of `Source` that, with the file's content, determine the result of `read`."""


class Candidate(NamedTuple):
    """One of several bearings whose vibration may reach a sensor."""

    name: str
    orders: FaultOrders


@dataclass(frozen=True)
class Source:
    """The path and metadata of one recording, as given by one row of a sample sheet."""

    name: str  # as written in the sheet; the record number for CWRU
    path: str
    origin: str = ""  # "samples.csv, row 7": the prefix of every message about this recording
    sample_rate: float | None = None
    channel: str | None = None
    label: str | None = None
    bearing_id: str | None = None
    condition: str | None = None
    rpm: float | None = None
    orders: FaultOrders | None = None
    unit: str | None = None  # a key of `units.UNITS`; the validated unit is `Recording.unit`
    time: str | None = None  # ISO 8601
    least_samples: int | None = None  # minimum sample count; a shorter file is truncated
    rpm_range: tuple[float, float] | None = None  # minimum and maximum, instead of `rpm`
    tacho: str | None = None  # a channel of the same file
    tacho_pulses: float | None = None  # pulses per revolution
    candidates: tuple[Candidate, ...] = ()  # instead of `orders`: several bearings, or any `EstimatedOrders`
    balls: int | None = None
    outer_ring_turns: bool = False  # `orders` and `candidates` are already adjusted for it
    known_orders: tuple[tuple[str, float], ...] = ()  # name and shaft order of each source that is not the bearing
    line_frequency: float | None = None  # of the supply, in Hz
    machine: str | None = None
    direction: str | None = None
    scale: float | None = None  # the factor from stored values to `unit`
    iso_class: str | None = None  # "1-rigid", "1-flexible", "2-rigid" or "2-flexible"
    velocity_limits: tuple[float, float, float] | None = None  # between zones A, B, C and D, in mm/s RMS
    acceleration_limits: tuple[float, float] | None = None  # watch and alarm, in g RMS above 1 kHz
    replaced: str | None = None  # ISO 8601; later recordings are of a new bearing
    user_cells: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # other columns: header and cell
    flags: dict[str, str] = field(default_factory=dict, hash=False)  # a message for each ignored cell, by flag

    def replace_fields(self, **fields: Any) -> Self:
        """Return a copy with `fields`, whose names are not checked. It is ten times as fast as the constructor."""
        copy = object.__new__(type(self))
        object.__setattr__(copy, "__dict__", vars(self) | fields)
        return copy

    def to_json(self) -> dict[str, Any]:
        """Return the fields as a JSON-serialisable dict."""
        return vars(self) | {
            "orders": self.orders and serialise_orders(self.orders),
            "candidates": [[name, serialise_orders(orders)] for name, orders in self.candidates],
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """Return the source whose `to_json` result is `fields`."""
        restored: dict[str, Any] = {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
        restored["orders"] = deserialise_orders(**fields["orders"]) if fields.get("orders") else None
        restored["candidates"] = tuple(
            Candidate(name, deserialise_orders(**orders)) for name, orders in fields.get("candidates", ())
        )
        restored["known_orders"] = tuple(map(tuple, fields.get("known_orders", ())))
        restored["user_cells"] = tuple(map(tuple, fields.get("user_cells", ())))
        return cls(**{**fields, **restored})


def serialise_orders(orders: FaultOrders) -> dict[str, Any]:
    """Return `orders` as a JSON-serialisable dict, which also states whether they are estimated."""
    if isinstance(orders, EstimatedOrders):
        return orders._asdict() | {"is_estimated": True}
    return orders._asdict() | ({"is_bsf_estimated": True} if isinstance(orders, OrdersWithEstimatedBsf) else {})


def deserialise_orders(*, is_estimated: bool = False, is_bsf_estimated: bool = False, **orders: float) -> FaultOrders:
    """Return the `orders` from the items of a result of `serialise_orders`."""
    if is_estimated:
        return EstimatedOrders(**orders)
    return (OrdersWithEstimatedBsf if is_bsf_estimated else FaultOrders)(**orders)
