"""Joins a sheet's rows with their examinations, and adds the flags that compare rows: duplicates and scale."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bearingflow.monitoring.advice import describe_disagreement
from bearingflow.monitoring.examination import Examination
from bearingflow.monitoring.levels import MM_S2_PER_UNIT
from bearingflow.monitoring.readings import CandidateList, Reading, classify_levels
from bearingflow.monitoring.summary import DISAGREEMENT, UNREADABLE
from bearingflow.monitoring.zones import get_zone_limits
from bearingflow.recordings.quality import compute_scale_flags
from bearingflow.recordings.source import Source
from bearingflow.recordings.units import VELOCITY_UNIT

UNUSABLE_REASONS = {
    UNREADABLE: "its file is missing or unreadable",
    "dead_channel": "the sensor gives no signal",
    "stopped": "the machine was stopped",
}
"""The reason, by flag, why a recording gives no information on its bearing."""

type Overview = tuple[float | None, str | None, str | None]
"""An examination's `rms`, `unit` and `model_label`."""


@dataclass
class RecordingResult:
    """One row of a sheet, or one stored measurement, with its examination and all its flags."""

    source: Source
    examination: Examination
    flags: dict[str, str]
    file: Path | None = None
    """The examination's file, with the plot curves. None once the raw file is archived or that file is pruned."""
    is_listed: bool = True
    """False for a stored measurement that has no row in the sheet."""
    is_counted: bool = True
    """False for a further row of one recording, such as its compressed copy's. It is part of no bearing's history."""
    digest: bytes = b""
    """Of all that determines `source`, except its origin, and `examination`. Empty if unknown."""

    @cached_property
    def overview(self) -> Overview:
        """The part of `examination` that is read of every result in each run."""
        return self.examination.rms, self.examination.unit, self.examination.model_label

    @property
    def zone(self) -> str | None:
        """The `zone` of `to_reading`."""
        source, examination = self.source, self.examination
        levels = examination.levels if UNUSABLE_REASONS.keys().isdisjoint(self.flags) else None
        return classify_levels(levels, examination.shaft_rpm, get_zone_limits(source.iso_class, source.velocity_limits))

    def to_reading(self, row: int = 0) -> Reading:
        """Return the inputs of the alarm rules. `row` is that of `Reading`."""
        source, examination = self.source, self.examination
        reasons = [reason for code, reason in UNUSABLE_REASONS.items() if code in self.flags] if self.flags else None
        unusable_reason = reasons[0] if reasons else None
        orders, candidates = source.orders, source.candidates
        kind = orders, () if orders else candidates, examination.unit, examination.sample_rate, source.direction
        return Reading(
            row=row,
            time=source.time,
            axis=source.direction or source.channel or "",
            levels=None if unusable_reason else examination.levels,
            unusable_reason=unusable_reason,
            rpm=examination.shaft_rpm,
            is_speed_measured=bool(examination.measured_rpm),
            unit=examination.unit,
            condition=source.condition,
            limits=get_zone_limits(source.iso_class, source.velocity_limits),
            has_default_limits=not (source.iso_class or source.velocity_limits),
            custom_acceleration_limits=source.acceleration_limits,
            is_stopped="stopped" in self.flags,
            kind=kind if orders or candidates else None,
            candidates=CandidateList(candidates) if candidates else None,
            evidence=None if unusable_reason else examination.evidence,
            verdict=None if unusable_reason else examination.physics_verdict,
            model_label=examination.model_label,
            model_finds_fault=None if unusable_reason else examination.model_finds_fault,
        )


def build_result(
    source: Source, examination: Examination, prediction: Mapping[str, Any], file: Path | None = None
) -> RecordingResult:
    """Merge the model's `prediction` and all flags into the `examination` of `source`, which is stored in `file`."""
    if prediction:
        examination = replace(examination, **{**prediction, "flags": examination.flags | prediction.get("flags", {})})
    error_flags = {}
    if examination.read_error:
        error_flags[UNREADABLE] = f"{source.origin}: " * bool(source.origin) + examination.read_error
    result = RecordingResult(source, examination, error_flags | source.flags | examination.flags, file)
    if examination.model_label and (sentence := describe_disagreement(result.to_reading())):
        result.flags[DISAGREEMENT] = sentence
    return result


def add_comparison_flags(results: Sequence[RecordingResult], duplicate_pairs: Iterable[tuple[int, int]]) -> None:
    """Add the flags `duplicate` and `amplitude_scale` to `results`. `duplicate_pairs` has indices into them."""
    for pair in duplicate_pairs:
        for index, other_index in (pair, pair[::-1]):
            other = results[other_index].source
            results[index].flags.setdefault("duplicate", f"It shares samples with {other.name} ({other.origin}).")
    for result, flags in zip(results, compute_scale_flags(_list_acceleration_rms(results)), strict=True):
        result.flags.update(flags)


def _list_acceleration_rms(results: Sequence[RecordingResult]) -> list[float | None]:
    """Return the RMS of each usable accelerometer recording: in mm/s² if all have a unit, or else as stored."""
    overviews = [result.overview for result in results]
    levels = [
        None if unit == VELOCITY_UNIT or not UNUSABLE_REASONS.keys().isdisjoint(result.flags) else rms
        for result, (rms, unit, _) in zip(results, overviews, strict=True)
    ]
    factors = [MM_S2_PER_UNIT.get(unit or "", 0.0) for _, unit, _ in overviews]
    converted = [level and level * factor for level, factor in zip(levels, factors, strict=True)]
    return levels if 0.0 in converted else converted
