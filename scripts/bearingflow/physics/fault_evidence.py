"""The measurements of one recording that detection compares with a reference: band levels and fault line levels."""

from typing import NamedTuple

import numpy as np
from scipy import constants, special

from bearingflow.arrays import FloatArray
from bearingflow.bearings.geometry import EstimatedOrders, FaultOrders
from bearingflow.dsp.angle import ShaftAngle
from bearingflow.dsp.harmonic_series import HARMONICS, list_fault_series
from bearingflow.physics.assessment import Assessment
from bearingflow.physics.line_levels import (
    BAND_COUNT,
    BandEnvelopes,
    compute_band_envelopes,
    fit_series,
    remove_series,
)
from bearingflow.physics.names import FAULT_LOCATIONS
from bearingflow.physics.other_sources import STATED_TOLERANCE, list_stated_sources
from bearingflow.physics.thresholds import THRESHOLDS
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source

LOCATIONS = tuple(FAULT_LOCATIONS)
SERIES = (*LOCATIONS, "impacts")  # the last is at `Assessment.impact_hz`, which needs no geometry
CAGE, IMPACTS = SERIES.index("cage"), SERIES.index("impacts")
# Relative order tolerance and harmonic count. They are wider than for one recording alone, since growth is required
# too; the ball's order depends most on the geometry. Modulation at the cage's rate is smooth, so only its
# fundamental counts.
SEARCH_RANGES = {"inner": (0.035, 5), "outer": (0.035, 5), "ball": (0.05, 5), "cage": (0.02, 1), "impacts": (0.005, 5)}
SYNCHRONOUS_TOLERANCE = 0.002  # relative distance from a multiple of half the shaft's rate
EXACT_TOLERANCE = 0.005  # relative distance from the supply's or a stated integer order
QUANTITY_CODES = {None: 0, "g": 1, "m/s2": 1, "mm/s": 2}  # by unit; levels are comparable within one code
MAX_REVOLUTIONS, MIN_SAMPLES = 320, 256

_BANDS = [f"band{index}" for index in range(BAND_COUNT)]  # octaves, from the highest down
_SERIES_BANDS = [f"{series}_{band}" for series in SERIES for band in _BANDS]
_GROUPS = {
    "level": [f"{band}_{half}" for band in _BANDS for half in ("upper", "lower")],
    "impulsiveness": _BANDS,
    "line": _SERIES_BANDS,  # mean level of the series' harmonics in the band's envelope, in dB
    "prominence": _SERIES_BANDS,  # the same above the noise floor
    "line_order": SERIES,
    "order": LOCATIONS,  # as fitted by the assessment
    "log_odds": LOCATIONS,
    "tone_log_odds": LOCATIONS,
    "explained": LOCATIONS,  # 1 if the shaft, a rattle or a known source explains the lines
    "residual": LOCATIONS,  # largest prominence without the lines of the most prominent location
}
EVIDENCE_COLUMNS = (
    "shaft_hz",
    "sample_rate",
    "quantity",  # a value of `QUANTITY_CODES`
    *(f"{group}_{key}" for group, keys in _GROUPS.items() for key in keys),
)
SHAFT_HZ, SAMPLE_RATE, QUANTITY = 0, 1, 2
LEVELS, IMPULSIVENESS, LINES, PROMINENCES, LINE_ORDERS, ORDERS, LOG_ODDS, TONE_LOG_ODDS, EXPLAINED, RESIDUALS = (
    slice(start := EVIDENCE_COLUMNS.index(f"{group}_{keys[0]}"), start + len(keys)) for group, keys in _GROUPS.items()
)


class FaultEvidence(NamedTuple):
    """What one recording contributes to detection. The first four fields are its verdict without a reference."""

    verdict: str
    other_faults: tuple[str, ...]
    score: float | None
    reason: str
    values: FloatArray  # float32, one value for each of `EVIDENCE_COLUMNS`; NaN where it was not measured


def measure_fault_evidence(recording: Recording, source: Source, assessment: Assessment) -> FaultEvidence:
    """Return the evidence in `recording`, at the speed and fault orders that `assessment` found for `source`."""
    values = np.full(len(EVIDENCE_COLUMNS), np.nan, np.float32)
    values[[SHAFT_HZ, SAMPLE_RATE]] = (assessment.rpm or np.nan) / 60, recording.sample_rate
    values[QUANTITY] = QUANTITY_CODES[recording.unit]
    evidence = FaultEvidence(assessment.verdict, assessment.other_faults, assessment.score, assessment.reason, values)
    if not (assessment.rpm and assessment.segment_seconds):
        return evidence
    samples, angle = _get_segment(recording, assessment, assessment.rpm / 60, assessment.segment_seconds)
    if len(samples) < MIN_SAMPLES:
        return evidence
    if recording.unit == "m/s2":
        samples = samples / constants.g
    all_series = list_fault_series(assessment.orders) if assessment.orders else []
    orders = {series.fault: series.order for series in all_series if series.fault in assessment.lines}
    if isinstance(assessment.orders, EstimatedOrders):  # the best candidate varies, but each location's lines do not
        orders = {location: assessment.lines[location].order for location in orders}
    if assessment.impact_hz:
        orders["impacts"] = 60 * assessment.impact_hz / assessment.rpm
    max_order = (1.05 * HARMONICS + 0.25) * max([*orders.values(), 2])
    envelopes = compute_band_envelopes(samples, recording.sample_rate, angle, max_order)
    values[LEVELS], values[IMPULSIVENESS] = envelopes.band_levels, envelopes.impulsiveness
    for name, order in orders.items():
        index, fit = SERIES.index(name), fit_series(envelopes, order, *SEARCH_RANGES[name])
        values[LINES].reshape(-1, BAND_COUNT)[index] = fit.levels
        values[PROMINENCES].reshape(-1, BAND_COUNT)[index] = fit.prominences
        values[LINE_ORDERS][index] = fit.order
        if lines := assessment.lines.get(name):
            values[ORDERS][index] = lines.order
            values[LOG_ODDS][index] = np.clip(special.logit(lines.probability), -20, 20)
            values[TONE_LOG_ODDS][index] = np.clip(lines.tone_log_odds, -20, 20)
            has_other_source = _has_other_source(envelopes, fit.order, source, assessment.rpm / 60)
            # A located fault on the rotating race gives all other lines the sidebands of a rattle.
            is_rattle = lines.is_rattle and assessment.verdict not in FAULT_LOCATIONS
            values[EXPLAINED][index] = has_other_source or is_rattle
    if assessment.orders and set(LOCATIONS[:CAGE]) <= set(orders):
        values[RESIDUALS][:CAGE] = _measure_residuals(envelopes, values, assessment.orders)
        return _add_other_faults(evidence)
    return evidence


def _add_other_faults(evidence: FaultEvidence) -> FaultEvidence:
    """Return `evidence` with each further location whose lines remain prominent without those of its verdict.

    The detector misses such a fault if it is much weaker than the first, whose impacts dominate every envelope.
    """
    values, residuals = evidence.values, evidence.values[RESIDUALS][:CAGE]
    if evidence.verdict != LOCATIONS[residuals.argmax()]:
        return evidence
    for index in list_residual_faults(values):
        if (name := LOCATIONS[index]) not in (evidence.verdict, *evidence.other_faults):
            hz = values[LINE_ORDERS][index] * values[SHAFT_HZ]
            reason = f"{evidence.reason} Lines at {hz:.4g} Hz fit the {FAULT_LOCATIONS[name]} too."
            evidence = evidence._replace(other_faults=(*evidence.other_faults, name), reason=reason)
    return evidence


def list_residual_faults(values: FloatArray) -> list[int]:
    """Return the indices of the `LOCATIONS` that stand out in the evidence `values` without the leading one's lines."""
    residuals = values[RESIDUALS][:CAGE].tolist()
    min_residual = max(THRESHOLDS.second_fault_db, THRESHOLDS.second_fault_fraction * max(residuals))
    return [index for index in range(CAGE) if residuals[index] >= min_residual and not values[EXPLAINED][index]]


def _get_segment(
    recording: Recording, assessment: Assessment, shaft_hz: float, segment_seconds: tuple[float, float]
) -> tuple[FloatArray, ShaftAngle]:
    """Return up to `MAX_REVOLUTIONS` from the middle of `segment_seconds`, and the shaft angle over them."""
    start, stop = segment_seconds
    excess = max(0.0, stop - start - MAX_REVOLUTIONS / shaft_hz) / 2
    angle = ShaftAngle.from_speed(shaft_hz)
    if assessment.speed_track:
        times, rpm = assessment.speed_track
        is_inside = (times >= start) & (times < stop)
        if is_inside.sum() > 2:
            angle = ShaftAngle.from_speeds(times[is_inside] - start - excess, rpm[is_inside] / 60)
    rate = recording.sample_rate
    return recording.samples[round((start + excess) * rate) : round((stop - excess) * rate)], angle


def _has_other_source(envelopes: BandEnvelopes, order: float, source: Source, shaft_hz: float) -> bool:
    """Return whether `order` is a multiple of half the shaft's rate, or a low harmonic of one that `source` states."""
    if envelopes.shaft_order:
        half_orders = 2 * order / envelopes.shaft_order
        if abs(round(half_orders) / half_orders - 1) < SYNCHRONOUS_TOLERANCE:
            return True
    return any(
        abs(order / (harmonic * stated.order) - 1) < (EXACT_TOLERANCE if is_exact else STATED_TOLERANCE)
        for stated in list_stated_sources(source, shaft_hz)
        for is_exact in [stated.name == "supply" or float(stated.order).is_integer()]
        for harmonic in (1, 2, 3)
    )


def _measure_residuals(envelopes: BandEnvelopes, values: FloatArray, orders: FaultOrders) -> list[float]:
    """Return the prominence of the races and the ball, after removing the lines of the most prominent."""
    prominences = values[PROMINENCES].reshape(-1, BAND_COUNT)[:CAGE].max(axis=1)
    first = int(prominences.argmax())
    # Even a defect on the fixed ring has sidebands at the shaft's rate, from imbalance.
    spacing = orders.ftf if LOCATIONS[first] == "ball" else 1.0
    residual = remove_series(envelopes, float(values[LINE_ORDERS][first]), spacing)
    return [
        float(prominences[index])
        if index == first
        else float(fit_series(residual, series.order, *SEARCH_RANGES[series.fault]).prominences.max())
        for index, series in enumerate(list_fault_series(orders)[:CAGE])
    ]
