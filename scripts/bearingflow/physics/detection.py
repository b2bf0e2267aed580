"""Fault detection against a reference: healthy recordings of the same point, or of points of the same kind."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.physics.comparison import Comparison, compare_values, compute_octave_power
from bearingflow.physics.detector import Weights
from bearingflow.physics.fault_evidence import (
    CAGE,
    EXPLAINED,
    IMPACTS,
    IMPULSIVENESS,
    LEVELS,
    LINE_ORDERS,
    LINES,
    LOCATIONS,
    PROMINENCES,
    QUANTITY,
    QUANTITY_CODES,
    SAMPLE_RATE,
    SHAFT_HZ,
    TONE_LOG_ODDS,
    FaultEvidence,
    list_residual_faults,
)
from bearingflow.physics.line_levels import BAND_COUNT, get_band_hz
from bearingflow.physics.localisation import VERDICTS, compute_probabilities
from bearingflow.physics.names import BEARING_FAULT, FAULT_LOCATIONS, FAULT_VERDICTS, INCONCLUSIVE, NO_FAULT
from bearingflow.physics.thresholds import get_localisation_weights


class Thresholds(NamedTuple):
    """All thresholds of detection against a reference."""

    growth_db: float = 7.0  # lines have grown if they exceed both the reference's and the noise floor by this
    probability: float = 0.5  # of the localiser, to report a location
    suspect_probability: float = 0.25  # gives `inconclusive`
    rise_db: float = 6.0  # of a band's level; modulation at the cage's rate counts only with it
    other_point_margin_db: float = 3.0  # subtracted from each change against a reference from another point
    second_fault_db: float = 18.0  # growth of a second fault that the recording alone does not show
    strong_prominence_db: float = 16.0  # lines this prominent are not declared healthy, though the reference has them
    severe_impulsiveness_db: float = 3.0  # such lines remain a fault if the signal has this kurtosis over noise's,
    severe_line_g: float = 0.1  # or if they have this amplitude
    same_order_tolerance: float = 0.02  # relative, between impacts of unknown origin and the reference's
    speed_group_ratio: float = 1.15  # a reference's recordings within this speed ratio form one profile


THRESHOLDS = Thresholds()
_RANKS = {INCONCLUSIVE: 0, NO_FAULT: 1, BEARING_FAULT: 3} | dict.fromkeys(FAULT_LOCATIONS, 4)
_SUSPECT_RANK = 2  # of an `inconclusive` axis that was tested


class Reference(NamedTuple):
    """The result of `build_reference`."""

    profiles: tuple[FloatArray, ...]  # median `FaultEvidence.values` of each speed, sample rate and quantity
    is_same_point: bool


class Detection(NamedTuple):
    """The result for one point at one visit."""

    verdict: str
    other_faults: tuple[str, ...]
    score: float | None
    reason: str
    rise_db: float | None  # largest rise of a band's level over the reference; None without a reference
    growth_db: dict[str, float]  # of each fault location's lines above the noise floor; empty without a reference
    axis_index: int = 0  # of the axis that shows the verdict most clearly


def build_reference(evidence: Sequence[FaultEvidence], is_same_point: bool = True) -> Reference:
    """Return the reference of one axis from the `evidence` of one or more healthy recordings, at any speeds.

    `is_same_point` is False if they are of other points of the same kind.
    """

    def get_acquisition(values: FloatArray) -> tuple[float, float]:
        return float(values[QUANTITY]), round(50 * math.log(values[SAMPLE_RATE]))  # equal within about 2%

    measured = [item.values for item in evidence if not math.isnan(item.values[LEVELS.start])]
    measured.sort(key=lambda values: (get_acquisition(values), values[SHAFT_HZ]))
    groups: list[list[FloatArray]] = []
    for _, members in groupby(measured, get_acquisition):
        max_hz = 0.0
        for values in members:
            if values[SHAFT_HZ] > max_hz:
                groups.append([])
                max_hz = THRESHOLDS.speed_group_ratio * float(values[SHAFT_HZ])
            groups[-1].append(values)
    return Reference(tuple(map(_compute_median, groups)), is_same_point)


def detect_faults(axes: Sequence[tuple[FaultEvidence, Reference | None]], weights: Weights | None = None) -> Detection:
    """Detect and locate faults from the evidence and reference of each of one point's `axes` at one visit.

    An axis without a comparable reference contributes the verdict of its recording alone. `weights` replaces the
    localiser's.
    """
    if len(axes) == 1:
        return _detect_on_axis(*axes[0], weights)
    results = [_detect_on_axis(evidence, reference, weights) for evidence, reference in axes]
    # A defect may show on one axis only, so any axis suffices. Among locations, the axes' probabilities add up.
    support = {result.verdict: 0.0 for result in results}
    for result in results:
        support[result.verdict] += result.score or 0
    ranks = [
        (
            _SUSPECT_RANK if result.verdict == INCONCLUSIVE and result.score is not None else _RANKS[result.verdict],
            support[result.verdict],
            result.score or 0,
        )
        for result in results
    ]
    order = sorted(range(len(results)), key=ranks.__getitem__, reverse=True)
    best = results[order[0]]
    reported = dict.fromkeys(name for index in order for name in (results[index].verdict, *results[index].other_faults))
    growth_db: dict[str, float] = {}
    for result in results:
        growth_db |= {name: max(value, growth_db.get(name, value)) for name, value in result.growth_db.items()}
    return best._replace(
        other_faults=tuple(name for name in reported if name in LOCATIONS[:CAGE] and name != best.verdict),
        rise_db=max((result.rise_db for result in results if result.rise_db is not None), default=None),
        growth_db=growth_db,
        axis_index=order[0],
    )


def compare_with_reference(evidence: FaultEvidence, reference: Reference) -> Comparison | None:
    """Compare `evidence` with the comparable profile of `reference` that is nearest in speed, or return None."""
    values, profiles = evidence.values, reference.profiles
    if len(profiles) > 1:
        profiles = tuple(sorted(profiles, key=lambda profile: abs(math.log(profile[SHAFT_HZ] / values[SHAFT_HZ]))))
    margin_db = 0.0 if reference.is_same_point else THRESHOLDS.other_point_margin_db
    for profile in profiles:
        if comparison := compare_values(values, profile, margin_db):
            return comparison
    return None


def list_candidates(comparison: Comparison) -> list[int]:
    """Return the indices of the `LOCATIONS` whose lines have grown in `comparison`, and have no other source."""
    excess = comparison.max_excess
    grown = [index for index in range(len(LOCATIONS)) if excess[index] >= THRESHOLDS.growth_db]
    if not grown or math.isnan(sum(excess[:CAGE])):
        return []
    has_risen = comparison.rise >= THRESHOLDS.rise_db
    return [index for index in grown if not comparison.values[EXPLAINED][index] and (index != CAGE or has_risen)]


def _compute_median(rows: list[FloatArray]) -> FloatArray:
    """Return the median of each column of `rows`, ignoring NaN. This is ten times as fast as `np.nanmedian`."""
    ordered = np.sort(rows, axis=0)
    counts, columns = np.count_nonzero(~np.isnan(ordered), axis=0), np.arange(ordered.shape[1])
    return (ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2


def _detect_on_axis(evidence: FaultEvidence, reference: Reference | None, weights: Weights | None) -> Detection:
    if not (reference and (comparison := compare_with_reference(evidence, reference))):
        return Detection(*evidence[:4], None, {})
    excess = comparison.max_excess
    growth_db = {name: value for name, value in zip(LOCATIONS, excess, strict=False) if not math.isnan(value)}
    candidates = list_candidates(comparison)
    if not candidates and evidence.verdict == NO_FAULT:  # most of a store, so the localiser is skipped
        return Detection(NO_FAULT, (), 0.0, _add_rise(evidence.reason, comparison), comparison.rise, growth_db)
    scores = compute_probabilities(comparison, candidates, weights or get_localisation_weights())
    totals = {index: sum(scores[other] for other in scores if VERDICTS[other] == VERDICTS[index]) for index in scores}
    best = max(scores, key=lambda index: (totals[index], scores[index]), default=None)
    is_new = evidence.verdict in FAULT_VERDICTS and _is_new(evidence.verdict, comparison)
    is_close = comparison.margin < THRESHOLDS.other_point_margin_db
    score: float | None
    # The recording alone can tell a cage's impacts from a ball's modulation, and shows tones, which have no envelope.
    is_decided = is_new and (evidence.verdict == "cage" or _has_new_tones(evidence.verdict, comparison))
    if best is not None and totals[best] >= THRESHOLDS.probability and not is_decided:
        verdict, score, reason = VERDICTS[best], totals[best], _describe_growth(comparison, best)
        # Two healthy machines, or one at two speeds, can differ by as much as a small defect.
        if evidence.verdict not in FAULT_VERDICTS and not is_close:
            reason = f"The {FAULT_LOCATIONS[verdict]} is suspect only against another point or speed. {reason}"
            return Detection(INCONCLUSIVE, (), score, reason, comparison.rise, growth_db)
        if verdict == evidence.verdict:
            score = max(score, evidence.score or 0)
    elif is_new:
        verdict, score, reason = evidence.verdict, evidence.score, evidence.reason
        if growth_db.get(verdict, 0) >= THRESHOLDS.growth_db:
            reason += " " + _describe_growth(comparison, LOCATIONS.index(verdict))
    else:
        verdict, reason = _classify_without_growth(evidence, comparison, reference.is_same_point)
        score = max(totals.values(), default=0.0) if verdict == NO_FAULT else evidence.score
        if best is not None and totals[best] >= THRESHOLDS.suspect_probability and verdict == NO_FAULT and is_close:
            verdict, reason = INCONCLUSIVE, f"{_describe_growth(comparison, best)} That is too little to be sure."
        other_faults = evidence.other_faults if verdict in FAULT_LOCATIONS else ()
        return Detection(verdict, other_faults, score, reason, comparison.rise, growth_db)
    other_faults = _list_other_faults(evidence, excess, verdict) if verdict in FAULT_LOCATIONS else ()
    reason += "".join(" " + _describe_growth(comparison, LOCATIONS.index(name)) for name in other_faults)
    return Detection(verdict, other_faults, score, reason, comparison.rise, growth_db)


def _has_new_tones(verdict: str, comparison: Comparison) -> bool:
    if verdict not in LOCATIONS:
        return False
    index = LOCATIONS.index(verdict)
    return bool(comparison.values[TONE_LOG_ODDS][index] > 0 and not comparison.profile[TONE_LOG_ODDS][index] > 0)


def _is_new(verdict: str, comparison: Comparison) -> bool:
    """Return whether the reference may lack the lines behind `verdict`, a fault found in the recording alone."""
    values, profile = comparison.values, comparison.profile
    index = LOCATIONS.index(verdict) if verdict in LOCATIONS else IMPACTS
    if math.isnan(comparison.growth[index, 0]):
        index = IMPACTS
    if index == IMPACTS:  # a source keeps either its order or, if it is not on this shaft, its frequency
        ratio = values[LINE_ORDERS][index] / profile[LINE_ORDERS][index]
        offsets = abs(ratio - 1), abs(ratio * values[SHAFT_HZ] / profile[SHAFT_HZ] - 1)
        if not min(offsets) <= THRESHOLDS.same_order_tolerance:
            return True
    # Here the margin counts the other way: the reference explains the lines only if they surely have not grown.
    max_growth = comparison.growth[index] + 2 * comparison.margin
    has_grown = (max_growth >= THRESHOLDS.growth_db) & (comparison.prominence_gain[index] > 0)
    return _has_new_tones(verdict, comparison) or bool(
        (has_grown & (comparison.prominence[index] >= THRESHOLDS.growth_db / 2)).any()
    )


def _classify_without_growth(evidence: FaultEvidence, comparison: Comparison, is_same_point: bool) -> tuple[str, str]:
    """Return the verdict and reason for a recording in which no location's lines have grown and lead."""
    values, verdict = evidence.values, evidence.verdict
    has_geometry, has_risen = not math.isnan(comparison.growth[0, 0]), comparison.rise >= THRESHOLDS.rise_db
    if verdict == NO_FAULT or (verdict == INCONCLUSIVE and (has_risen or not has_geometry)):
        return verdict, _add_rise(evidence.reason, comparison)
    prominences = values[PROMINENCES].reshape(-1, BAND_COUNT)[: CAGE if has_geometry else None]
    is_strong = bool((prominences >= THRESHOLDS.strong_prominence_db).any())
    has_tones = verdict in LOCATIONS and values[TONE_LOG_ODDS][LOCATIONS.index(verdict)] > 0
    if verdict != INCONCLUSIVE and (has_tones or (is_strong and _is_severe(values))):
        return verdict, f"{evidence.reason} The reference shows this strongly too, so it was probably not healthy."
    if is_strong or not is_same_point:
        origin = "The reference has" if is_same_point else "Other points of this kind have"
        return INCONCLUSIVE, evidence.reason + (f" {origin} the same lines." if verdict != INCONCLUSIVE else "")
    return NO_FAULT, "No fault's lines have grown clearly against the reference."


def _add_rise(reason: str, comparison: Comparison) -> str:
    """Return `reason`, followed by a sentence on the level if it has risen in `comparison`."""
    has_risen = comparison.rise >= THRESHOLDS.rise_db
    return f"{reason} The level is {comparison.rise:.0f} dB above the reference's." if has_risen else reason


def _is_severe(values: FloatArray) -> bool:
    """Return whether impacts dominate the signal behind the evidence `values`, or its lines are large in g."""
    if np.average(values[IMPULSIVENESS], weights=compute_octave_power(values)) >= THRESHOLDS.severe_impulsiveness_db:
        return True
    amplitude = 10 ** (np.nanmax(values[LINES]) / 20)
    return bool(values[QUANTITY] == QUANTITY_CODES["g"] and amplitude >= THRESHOLDS.severe_line_g)


def _list_other_faults(evidence: FaultEvidence, excess: Sequence[float], verdict: str) -> tuple[str, ...]:
    """Return the locations beside `verdict` whose lines have grown, and are not the first fault's sidebands."""
    distinct = list_residual_faults(evidence.values)

    def is_fault(index: int) -> bool:
        if LOCATIONS[index] in (evidence.verdict, *evidence.other_faults):
            return excess[index] >= THRESHOLDS.growth_db
        return index in distinct and excess[index] >= THRESHOLDS.second_fault_db

    indices = sorted(filter(is_fault, range(CAGE)), key=excess.__getitem__, reverse=True)
    return tuple(LOCATIONS[index] for index in indices if LOCATIONS[index] != verdict)


def _describe_growth(comparison: Comparison, index: int) -> str:
    """Return a sentence that gives the frequency, band, growth and prominence of the lines at `index`."""
    values, column = comparison.values, int(comparison.excess[index].argmax())
    order = float(values[LINE_ORDERS][index])
    low_hz, high_hz = get_band_hz(float(values[SAMPLE_RATE]), comparison.bands.start + column)
    name, harmonics = FAULT_LOCATIONS[LOCATIONS[index]], "" if index == CAGE else " and its harmonics"
    sentence = (
        f"The {name}'s lines, at {order * values[SHAFT_HZ]:.4g} Hz ({order:.3g}x){harmonics}, are "
        f"{comparison.growth[index, column]:.0f} dB above the reference's and "
        f"{comparison.prominence[index, column]:.0f} dB above the noise floor in the envelope of "
        f"{low_hz:,.0f} to {high_hz:,.0f} Hz."
    )
    if index == CAGE:
        sentence += f" The level has risen by {comparison.rise:.0f} dB: a damaged rolling element does both."
    return sentence
