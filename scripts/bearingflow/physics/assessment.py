"""The complete physics-based result for one recording: verdict, speed, flags and envelope spectrum."""

from dataclasses import dataclass, field

from bearingflow.arrays import FloatArray
from bearingflow.bearings.estimation import describe_estimate
from bearingflow.bearings.geometry import FaultOrders
from bearingflow.physics.findings import FaultLines
from bearingflow.physics.names import INCONCLUSIVE, NO_FAULT
from bearingflow.physics.thresholds import THRESHOLDS, Thresholds
from bearingflow.physics.verdict import detect_fault
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source
from bearingflow.shaft_speed.analysis import SpeedAnalysis
from bearingflow.shaft_speed.estimation import Speed
from bearingflow.shaft_speed.flags import build_speed_flags, build_speed_track
from bearingflow.shaft_speed.standstill import is_sensor_noise

STOPPED_MESSAGE = "The signal holds only the sensor's noise: the machine was stopped, or the sensor is not on it."


@dataclass(frozen=True)
class Assessment:
    """The result of `assess`. A field is None where it could not be determined."""

    verdict: str
    reason: str
    score: float | None = None
    flags: dict[str, str] = field(default_factory=dict)  # warnings about the speed or the geometry, by flag code
    rpm: float | None = None  # mean speed that `spectrum` refers to
    speed_source: str | None = None  # `tachometer`, `vibration`, or `sheet` if stated and not confirmed
    speed_track: tuple[FloatArray, FloatArray] | None = None  # times (s) and speeds (rpm)
    orders: FaultOrders | None = None  # of the bearing that the verdict refers to
    impact_hz: float | None = None  # impact rate of the most probable fault, at `rpm`
    spectrum: tuple[FloatArray, FloatArray] | None = None  # envelope spectrum: Hz at `rpm`, and modulation depth
    band_method: str | None = None
    band_hz: tuple[float, float] | None = None
    segment_seconds: tuple[float, float] | None = None
    lines: dict[str, FaultLines] = field(default_factory=dict)  # by testable fault location of a known bearing
    other_faults: tuple[str, ...] = ()  # further fault locations beside `verdict`, most probable first
    other_sources: tuple[str, ...] = ()  # with impacts: names of `known_orders`, `supply`, `shaft`, `electrical system`

    @property
    def measured_rpm(self) -> float | None:
        return None if self.speed_source == "sheet" else self.rpm

    @property
    def order_spectrum(self) -> tuple[FloatArray, FloatArray] | None:
        """`spectrum` with its frequencies in shaft orders."""
        return (self.spectrum[0] * 60 / self.rpm, self.spectrum[1]) if self.spectrum and self.rpm else None


def assess(recording: Recording, source: Source, thresholds: Thresholds = THRESHOLDS) -> Assessment:
    """Detect and locate a bearing fault in `recording`, using the speed and geometry that `source` states.

    `thresholds` replaces the search's table of thresholds.
    """
    finding, analysis, findings = detect_fault(recording, source, thresholds)
    speeds = [result.speed or segment.speed for result, segment in zip(findings, analysis.segments, strict=True)]
    flags = {"tacho_unusable": analysis.tachometer_error} if analysis.tachometer_error else {}
    if finding.verdict in (NO_FAULT, INCONCLUSIVE) and _is_stopped(recording, analysis, speeds):
        return Assessment(INCONCLUSIVE, "The machine seems to stand still.", flags={"stopped": STOPPED_MESSAGE})
    track = build_speed_track(analysis.segments, speeds, recording.sample_rate)
    flags |= build_speed_flags(source, analysis.segments, speeds, track)
    if note := describe_estimate(source.candidates, finding.orders, finding.verdict):
        flags["estimated_geometry"] = note
    speed = finding.speed or speeds[0]
    speed_source = "tachometer" if analysis.segments[0].has_tachometer else "vibration"
    band, span, rate = finding.band, finding.span, recording.sample_rate
    return Assessment(
        finding.verdict,
        finding.reason,
        finding.score,
        flags,
        rpm=speed and 60 * speed.hz,
        speed_source=speed and (speed_source if speed.is_measured else "sheet"),
        speed_track=track,
        orders=finding.orders or source.orders,
        impact_hz=finding.rate_hz,
        spectrum=finding.spectrum,
        band_method=band and band.method,
        band_hz=band and (band.low_hz, band.high_hz),
        segment_seconds=span and (span.start / rate, span.stop / rate),
        lines=finding.lines,
        other_faults=finding.other_faults,
        other_sources=finding.other_sources,
    )


def _is_stopped(recording: Recording, analysis: SpeedAnalysis, speeds: list[Speed | None]) -> bool:
    """Return whether all segments hold only sensor noise. An idle tachometer is no proof, as it may be broken."""
    return all(
        not (speed and speed.is_measured)
        and is_sensor_noise(recording.samples[segment.span], recording.unit, segment.profile.spectrum)
        for segment, speed in zip(analysis.segments, speeds, strict=True)
    )
