"""Measures one recording. The result depends on no other row of the sheet."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from bearingflow.bearings.geometry import OrdersWithEstimatedBsf
from bearingflow.dsp.harmonic_series import list_fault_series
from bearingflow.errors import InputError
from bearingflow.monitoring import plot_curves
from bearingflow.monitoring.content_sketches import build_content_sketch
from bearingflow.monitoring.levels import Levels, compute_power_spectra, measure_levels
from bearingflow.monitoring.plot_curves import Curve
from bearingflow.monitoring.stored_spectra import pack_spectra
from bearingflow.physics.assessment import Assessment, assess
from bearingflow.physics.fault_evidence import EVIDENCE_COLUMNS, FaultEvidence, measure_fault_evidence
from bearingflow.physics.names import INCONCLUSIVE
from bearingflow.recordings.quality import compute_quality_flags, compute_rms
from bearingflow.recordings.reading import read
from bearingflow.recordings.source import Source

PLOTTED_HARMONIC_COUNT = 4.4  # of the highest fault frequency, in the envelope spectrum
MIN_SPEED_VARIATION = 0.005  # the relative range above which the speed profile is plotted
BINARY_FIELDS = ("curves", "stored_spectra", "content_sketch")
EVIDENCE_HEADER = ",".join(EVIDENCE_COLUMNS)


class ExaminationRecord(NamedTuple):
    """An `Examination` without its plot curves, serialised as columns of the measurement store."""

    scalars: str  # JSON
    evidence_columns: str  # comma-separated names of `evidence_values`
    evidence_values: bytes  # little-endian float32
    stored_spectra: bytes
    content_sketch: bytes


class Demodulation(TypedDict):
    """The method, frequency band and time segment of the envelope spectrum."""

    method: str
    band_hz: list[float]
    seconds: list[float]


class FaultLine(TypedDict):
    """The order of one fault location's line in the envelope spectrum, and the spacing of its sidebands."""

    order: float
    sideband: float | None
    amplitude: float | None
    """In the recording's unit, so that it grows with the defect."""


@dataclass
class Examination:
    """The quality flags, levels, physics verdict, model label and plot curves of one recording."""

    read_error: str | None = None
    """Why the file could not be read."""
    flags: dict[str, str] = field(default_factory=dict)
    seconds: float | None = None
    sample_rate: float | None = None
    unit: str | None = None
    rms: float | None = None
    levels: Levels | None = None
    physics_verdict: str | None = None
    physics_score: float | None = None
    physics_reason: str | None = None
    shaft_rpm: float | None = None
    """The measured speed, or else the nominal one."""
    measured_rpm: float | None = None
    impact_hz: float | None = None
    lines: dict[str, FaultLine] = field(default_factory=dict)
    demodulation: Demodulation | None = None
    model_label: str | None = None
    model_confidence: float | None = None
    model_finds_fault: bool | None = None
    curves: dict[str, Curve] = field(default_factory=dict)
    evidence: FaultEvidence | None = None
    samples_digest: str | None = None
    """Identifies the recording whatever its file's name and compression. None for a dead channel."""
    stored_spectra: bytes = b""
    """The result of `pack_spectra`."""
    content_sketch: bytes = b""
    """The result of `build_content_sketch`."""

    def save(self, file: Path) -> None:
        """Write the examination's record and plot curves to the safetensors `file`."""
        record = self.to_record()._asdict()
        scales = {name: [curve.start, curve.step, curve.peaks] for name, curve in self.curves.items()}
        arrays = {name: curve.values for name, curve in self.curves.items()}
        arrays |= {key: np.frombuffer(value, np.uint8) for key, value in record.items() if isinstance(value, bytes)}
        metadata = {key: value for key, value in record.items() if isinstance(value, str)}
        file.write_bytes(save(arrays, {"examination": json.dumps([metadata, scales])}))

    def to_record(self) -> ExaminationRecord:
        """Return what the measurement store keeps: everything except the plot curves."""
        scalars = {key: value for key, value in vars(self).items() if key not in BINARY_FIELDS}
        scalars["evidence"] = self.evidence and {
            key: value for key, value in self.evidence._asdict().items() if key != "values"
        }
        return ExaminationRecord(
            scalars=json.dumps(scalars, default=vars, separators=(",", ":")),
            evidence_columns=EVIDENCE_HEADER,
            evidence_values=self.evidence.values.astype("<f4").tobytes() if self.evidence else b"",
            stored_spectra=self.stored_spectra,
            content_sketch=self.content_sketch,
        )


def load_record(file: Path) -> ExaminationRecord:
    """Read the record from the examination `file`."""
    with safe_open(file, "numpy") as saved:
        record, _ = json.loads(saved.metadata()["examination"])
        record |= {key: saved.get_tensor(key).tobytes() for key in ExaminationRecord._fields if key not in record}
    return ExaminationRecord(**record)


def load_curves(file: Path) -> dict[str, Curve]:
    """Read the plot curves, by name, from the examination `file`."""
    with safe_open(file, "numpy") as saved:
        _, scales = json.loads(saved.metadata()["examination"])
        return {name: Curve(saved.get_tensor(name), *scale) for name, scale in scales.items()}


def examine_recording(source: Source) -> Examination:
    """Read and measure the recording `source`. A read error is reported in the result, not raised."""
    try:
        recording = read(source)
    except InputError as error:
        return Examination(read_error=str(error).removeprefix(f"{source.origin}: "))
    flags = compute_quality_flags(recording, source.rpm)
    is_dead = "dead_channel" in flags
    physics = Assessment(INCONCLUSIVE, "There is no signal to judge.") if is_dead else assess(recording, source)
    rpm = physics.rpm or source.rpm or (source.rpm_range and sum(source.rpm_range) / 2)
    spectra = compute_power_spectra(recording, rpm or None)
    result = Examination(
        flags=flags | physics.flags,
        seconds=recording.seconds,
        sample_rate=recording.sample_rate,
        unit=recording.unit,
        rms=compute_rms(recording.samples),
        physics_verdict=physics.verdict,
        physics_score=physics.score,
        physics_reason=physics.reason,
        shaft_rpm=rpm or None,
        measured_rpm=physics.measured_rpm,
        impact_hz=physics.impact_hz,
        lines=_build_fault_lines(physics, source),
    )
    result.curves = plot_curves.build_signal_curves(recording, spectra, result.shaft_rpm)
    if is_dead:
        return result
    result.levels = measure_levels(recording, spectra, result.shaft_rpm, source.line_frequency)
    result.evidence = measure_fault_evidence(recording, source, physics)
    result.samples_digest = hashlib.sha256(np.ascontiguousarray(recording.samples).data).hexdigest()[:24]
    result.content_sketch = build_content_sketch(recording.samples)
    if physics.band_method and physics.band_hz and physics.segment_seconds:
        result.demodulation = Demodulation(
            method=physics.band_method, band_hz=list(physics.band_hz), seconds=list(physics.segment_seconds)
        )
    spectrum = physics.spectrum or plot_curves.compute_broadband_envelope_spectrum(recording)
    if spectrum and (envelope := plot_curves.build_envelope_curve(*spectrum, _compute_max_plot_hz(result))):
        result.curves["envelope"] = envelope
    if physics.speed_track and np.ptp(physics.speed_track[1]) > MIN_SPEED_VARIATION * physics.speed_track[1].max():
        result.curves["speed"] = plot_curves.build_speed_curve(*physics.speed_track)
    result.stored_spectra = pack_spectra(result.curves)
    return result


def _build_fault_lines(physics: Assessment, source: Source) -> dict[str, FaultLine]:
    orders = physics.orders or source.orders
    if isinstance(orders, OrdersWithEstimatedBsf) and physics.verdict == "ball":
        orders = orders._replace(bsf=physics.lines["ball"].order / 2)
    sidebands = {series.fault: series.sideband for series in (list_fault_series(orders) if orders else [])}
    if orders and source.outer_ring_turns:  # the defect on the rotating ring is the modulated one
        sidebands |= {"inner": sidebands["outer"], "outer": sidebands["inner"]}
    amplitudes = {location: float(lines.amplitude) for location, lines in physics.lines.items()}
    return {
        location: FaultLine(order=order, sideband=sidebands[location], amplitude=amplitudes.get(location))
        for location, order, _ in (list_fault_series(orders) if orders else [])
    }


def _compute_max_plot_hz(examination: Examination) -> float:
    """Return the upper frequency limit of the plotted envelope spectrum."""
    impact_limit_hz = PLOTTED_HARMONIC_COUNT * (examination.impact_hz or 0.0)
    if not examination.shaft_rpm:
        return max(impact_limit_hz, plot_curves.ENVELOPE_HZ)
    max_order = max(
        (PLOTTED_HARMONIC_COUNT * line["order"] for line in examination.lines.values()),
        default=plot_curves.ENVELOPE_ORDERS,
    )
    return max(impact_limit_hz, max_order * examination.shaft_rpm / 60)
