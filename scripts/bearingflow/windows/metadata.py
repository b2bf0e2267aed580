"""Typed records of a window set's settings and metadata, which are stored as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict


class ShotDraw(TypedDict):
    seed: int
    held_out: Mapping[str, Any] | None  # of the fit that the shots are for


class WindowLayout(TypedDict, total=False):  # an experiment's `windows` config, and the planner's additions
    length: int
    hop: int
    revolutions: int | None
    test_share: float
    per_class: int | None
    long_tail: Mapping[str, int] | None
    standardise: bool
    shots: int | None
    shot_draw: ShotDraw
    channels: str
    channel_names: list[str]  # of stacked channels
    single_class: bool  # allowed for a set that is only tested on
    context: bool  # whether components receive speed and geometry
    few_shot: bool
    interleaved: bool
    most_samples: int  # limit on the samples in the windows of all folds


class RecordingMetadata(TypedDict, total=False):
    name: str
    label: str
    channel: str | int | None
    bearing_id: str | None
    machine: str | None
    condition: str | None
    time: str | None
    rpm: float | None
    orders: Sequence[float] | None
    origin: str  # the sheet row or catalogue entry, for messages; not stored
    samples_sha256: str
    group: int  # see `Split.groups`
    told_rpm: float | None  # `told_` values go into the `Context`; None if missing or confounded with the class
    told_orders: Sequence[float] | None
    told_bearing: str | None
    stretch_starts: list[int]  # the first sample of each segment, with folds only
    stretch_folds: list[int]  # the fold of each segment
    source: str  # the original recording of an augmented copy, which has only this and `added_db`
    added_db: float | None


class WindowSetMetadata(TypedDict, total=False):
    labels: list[str]  # in class order
    sample_rate: float
    split_by: str
    windowing: dict[str, Any]  # `asdict` of a `Windowing`
    confounds: list[str]
    notes: list[str]
    powers: dict[str, Any]  # the mean square of each recording; a list if channels are stacked
    shots: int  # only in a few-shot set
    recordings: dict[str, RecordingMetadata]
