"""Scoring of one tool on one labelled recording."""

import time
from typing import TypedDict

from bearingflow.physics.assessment import Assessment, assess
from bearingflow.physics.detector import Weights
from bearingflow.physics.fault_evidence import measure_fault_evidence
from bearingflow.physics.field import baselines
from bearingflow.physics.field.outcomes import parse_ground_truth
from bearingflow.physics.findings import ImpactSize
from bearingflow.physics.names import INCONCLUSIVE
from bearingflow.physics.thresholds import THRESHOLDS, Thresholds
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source

BASELINES = {"peer": baselines.classify_with_reference, "plain": baselines.classify_by_envelope}


class Details(TypedDict):
    """What a comparison with a reference, and the fitting of weights, need."""

    geometry: str  # equal for recordings of one kind of bearing
    rpm: float | None  # as stated
    values: list[float]  # of `FaultEvidence`
    sizes: dict[str, ImpactSize]  # of each race that the search tested, unless tones show a fault
    cpu_seconds: float  # spent on `values`


class VerdictRow(TypedDict):
    """One tool's result on one channel, as stored in JSON."""

    machine: str | None
    bearing_id: str | None
    recording: str
    channel: str | None
    label: str | None
    truth: str | None
    verdict: str
    other_faults: tuple[str, ...]
    score: float | None
    cpu_seconds: float
    details: Details | None  # None for a baseline


def score_recording(recording: Recording, source: Source, tool: str, weights: Weights | None = None) -> VerdictRow:
    """Run `tool`, a key of `TOOLS`, on `recording`, and return its result with the ground truth from `source`.

    `weights` replaces the package's weights that were fitted to real rigs.
    """
    start, details, other_faults = time.process_time(), None, None
    if tool in BASELINES:
        assessment = _run_baseline(recording, source, tool)
    else:
        size_weights = tuple(weights["size"].tolist()) if weights else None
        assessment = assess(recording, source, Thresholds(size_weights=size_weights))
    cpu_seconds = time.process_time() - start
    if tool not in BASELINES:
        evidence = measure_fault_evidence(recording, source, assessment)
        has_tones = any(lines.tone_log_odds >= THRESHOLDS.fault for lines in assessment.lines.values())
        other_faults = evidence.other_faults
        details = Details(
            geometry=repr((source.orders, source.candidates)),
            rpm=source.rpm,
            values=evidence.values.tolist(),
            sizes={race: lines.size for race, lines in assessment.lines.items() if lines.size and not has_tones},
            cpu_seconds=time.process_time() - start - cpu_seconds,
        )
    return {
        "machine": source.machine,
        "bearing_id": source.bearing_id,
        "recording": source.name,
        "channel": source.channel,
        "label": source.label,
        "truth": parse_ground_truth(source.label),
        "verdict": assessment.verdict,
        "other_faults": other_faults or (),
        "score": assessment.score,
        "cpu_seconds": cpu_seconds,
        "details": details,
    }


def _run_baseline(recording: Recording, source: Source, tool: str) -> Assessment:
    if not (source.rpm and source.orders):
        return Assessment(INCONCLUSIVE, "The baseline needs the speed and the geometry.")
    try:
        return Assessment(BASELINES[tool](recording, source.rpm, source.orders), "")
    except ValueError:
        return Assessment(INCONCLUSIVE, "The signal is too short, or its sample rate too low, for the baseline.")
