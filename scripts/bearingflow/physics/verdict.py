"""Fault detection over a whole recording: searches each segment, for each reading of the stated speed."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.bearings.geometry import FaultOrders
from bearingflow.dsp.angle import ShaftAngle
from bearingflow.dsp.harmonic_series import list_fault_series
from bearingflow.physics.decision import find_fault
from bearingflow.physics.evidence import compute_order_spectra, get_max_order
from bearingflow.physics.findings import Finding
from bearingflow.physics.impacts import RACE_FRACTIONS
from bearingflow.physics.names import BEARING_FAULT, FAULT_LOCATIONS, FAULT_VERDICTS, INCONCLUSIVE, NO_FAULT
from bearingflow.physics.search import SegmentSearch
from bearingflow.physics.thresholds import THRESHOLDS, Thresholds
from bearingflow.physics.tones import find_tones
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Candidate, Source
from bearingflow.shaft_speed.analysis import Segment, SpeedAnalysis, analyse_speed, reinterpret_rpm_as_hz
from bearingflow.shaft_speed.sweeps import crosses_interference, remove_swept_tones

MIN_REVOLUTIONS = 8
MIN_SAMPLES_PER_IMPACT = 8
DEFAULT_RACE_ORDER, HIGH_RACE_ORDER = 5.0, 10.0  # for an unknown bearing
SWEEP_RATIO = 1.02
UNBALANCE_MM_S = 2.8  # RMS at 1x: ISO 20816-3's lowest limit of zone C
_ACCELERATION_MM_S2 = {"g": 9806.65, "m/s2": 1000.0}
_SEVERITY = {NO_FAULT: 0, INCONCLUSIVE: 1, BEARING_FAULT: 2} | dict.fromkeys(FAULT_LOCATIONS, 3)


class Verdict(NamedTuple):
    """The finding for a recording, with the speed analysis and the finding of each segment."""

    finding: Finding
    analysis: SpeedAnalysis
    segment_findings: list[Finding]


def judge(samples: FloatArray, sample_rate: float, rpm: float, orders: FaultOrders) -> Finding:
    """Detect a fault in `samples` (N,), taken at `sample_rate` (Hz) and about `rpm`, of the bearing with `orders`."""
    return detect_fault(Recording(samples, sample_rate), Source("", "", rpm=rpm, orders=orders)).finding


def detect_fault(recording: Recording, source: Source, thresholds: Thresholds = THRESHOLDS) -> Verdict:
    """Detect a fault in `recording` by `thresholds`. If a low `rpm` of `source` is not evident, also try it as Hz."""
    stated = _search_segments(recording, source, thresholds)
    if stated.analysis.is_evident or not (hz_source := reinterpret_rpm_as_hz(source)):
        return stated
    in_hz = _search_segments(recording, hz_source, thresholds)
    if in_hz.finding.verdict == NO_FAULT:  # never report healthy at a speed that contradicts the sheet
        reason = f"{in_hz.finding.reason} That holds only if `rpm` was given in Hz."
        in_hz = in_hz._replace(finding=replace(in_hz.finding, verdict=INCONCLUSIVE, reason=reason))

    def rank_reading(result: Verdict) -> tuple[bool, bool, bool]:
        verdict = result.finding.verdict
        return verdict in FAULT_LOCATIONS, result.analysis.is_evident, verdict in FAULT_VERDICTS

    return max(stated, in_hz, key=rank_reading)


def _search_segments(recording: Recording, source: Source, thresholds: Thresholds) -> Verdict:
    """Return the verdict of the most severe segment, or `bearing_fault` if segments give unrelated locations."""
    analysis = analyse_speed(recording, source)
    findings = [_search_segment(recording, segment, source, thresholds) for segment in analysis.segments]
    best = max(findings, key=lambda item: (item.score is not None, _SEVERITY[item.verdict], item.score or 0))
    locations = {finding.verdict for finding in findings} & set(FAULT_LOCATIONS)
    if locations - {best.verdict, *best.other_faults}:
        names = " and the ".join(FAULT_LOCATIONS[fault] for fault in sorted(locations))
        best = replace(best, verdict=BEARING_FAULT, reason=f"Segments point to the {names}.", other_faults=())
    return Verdict(best, analysis, findings)


def _search_segment(recording: Recording, segment: Segment, source: Source, thresholds: Thresholds) -> Finding:
    samples, rate, speed = recording.samples[segment.span], recording.sample_rate, segment.speed
    bearings = source.candidates or ((Candidate("", source.orders),) if source.orders else ())
    max_order = max((series.order for _, orders in bearings for series in list_fault_series(orders)), default=None)
    max_order = max_order or (source.balls and RACE_FRACTIONS["inner"][1] * source.balls)
    angle = segment.scale_angle(speed.hz) if speed else segment.profile.angle
    if reason := _explain_unusable(samples, rate, segment, angle, max_order or DEFAULT_RACE_ORDER):
        return Finding(INCONCLUSIVE, reason)
    tones = find_tones(samples, rate, angle)
    samples = remove_swept_tones(samples, rate, angle)
    spectra = compute_order_spectra(samples, rate, angle, get_max_order(max_order or HIGH_RACE_ORDER))
    to_velocity = _ACCELERATION_MM_S2.get(recording.unit or "", 0) / (2 * math.pi * spectra.shaft_hz)
    is_unbalanced = tones.shaft_rms * (1 if recording.unit == "mm/s" else to_velocity) > UNBALANCE_MM_S
    finding, row = find_fault(SegmentSearch(spectra, tones, segment, source, bearings, thresholds, is_unbalanced))
    if finding.score is not None:
        spectrum = spectra.orders * spectra.shaft_hz, np.sqrt(spectra.power[row])
        finding = replace(finding, band=spectra.bands[row], spectrum=spectrum)
    low, high = angle.get_speed_range(segment.duration)
    # Angular resampling smears mains interference, which leaves shallow lines at the orders where it dwells.
    if (lines := finding.lines.get(finding.verdict)) and lines.depth < 1 and high > SWEEP_RATIO * low:
        order, name = lines.hz / spectra.shaft_hz, FAULT_LOCATIONS[finding.verdict]
        if crosses_interference(samples, rate, order * low, order * high):
            reason = f"Shallow lines fit the {name}, but its rate sweeps through a buzz of the mains."
            finding = replace(finding, verdict=INCONCLUSIVE, reason=reason, other_faults=())
    return replace(finding, speed=finding.speed or speed, span=segment.span)


def _explain_unusable(
    samples: FloatArray, sample_rate: float, segment: Segment, angle: ShaftAngle, max_order: float
) -> str | None:
    """Return why `samples` cannot show impacts at up to `max_order` of the shaft with `angle`, or None."""
    min_rate = MIN_SAMPLES_PER_IMPACT * angle.get_mean_speed(segment.duration) * max_order
    revolutions = angle.count_revolutions(segment.duration)
    if not segment.speed and (sample_rate < min_rate or revolutions < MIN_REVOLUTIONS):
        return "No speed is given, and the signal is too short or too slowly sampled to show one."
    if sample_rate < min_rate:
        return f"Impacts at this speed need {min_rate:,.0f} samples a second or more."
    if revolutions < MIN_REVOLUTIONS:
        return f"{revolutions:.1f} revolutions are too few to tell the lines apart."
    return "The signal is constant." if samples.min() == samples.max() else None
