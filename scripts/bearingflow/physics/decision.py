"""The finding of one segment: removes other sources' impacts, and turns the best hypothesis into a verdict."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bearingflow.physics import impacts, other_sources, reasons
from bearingflow.physics.findings import Finding, Hypothesis
from bearingflow.physics.measures import LINE_HALF_WIDTH
from bearingflow.physics.names import BEARING_FAULT, FAULT_LOCATIONS, INCONCLUSIVE, NO_FAULT
from bearingflow.physics.other_sources import OtherSource
from bearingflow.physics.search import SegmentSearch, select_by_location
from bearingflow.shaft_speed.estimation import SPEED_TOLERANCE

SAME_RATE = 0.01  # relative difference within which two hypotheses explain the same impacts
SIDEBAND_PAIRS = 4
MAX_SOURCES = 2  # series that are identified and removed, beside the stated ones


def find_fault(search: SegmentSearch) -> tuple[Finding, int]:
    """Return the finding of `search`, and the row of its spectra that shows it, after removing other sources."""
    for stated in other_sources.list_stated_sources(search.source, search.spectra.shaft_hz) if search.speed else ():
        if other_source := other_sources.find_stated_source(search.spectra, stated):
            search = _remove_source(search, other_source)
    for _ in range(MAX_SOURCES):
        if not (other_source := _identify_source(search)):
            break
        search = _remove_source(search, other_source)
    return _decide(search)


def _get_suspect(search: SegmentSearch) -> Hypothesis | None:
    """Return the best hypothesis if it rules out `no_fault_found`."""
    best, table = next(iter(search.hypotheses), None), search.thresholds
    if not best or search.get_rank(best)[0] < -1:
        return None
    is_exact = best.bearing or (best.speed and search.get_scorer(best.speed).is_confirmed)
    return best if best.lines.log_odds >= (table.suspect if is_exact else table.suspect_without_speed) else None


def _identify_source(search: SegmentSearch) -> OtherSource | None:
    """Return the source of the best hypothesis's impacts, if that is the shaft or the electrical system."""
    if not (search.thresholds.masks_sources and (best := _get_suspect(search))) or best.tones:
        return None
    spectra, order = search.spectra, best.lines.hz / search.spectra.shaft_hz
    # A defect's impacts can be as broadband as spikes, so only a geometry can rule the defect out.
    if search.bearings and not best.bearing and other_sources.is_electrical(spectra, search.tones, order):
        return OtherSource("electrical system", order)
    # The lines of a bearing whose nominal order is so near an integer cannot be told from the shaft's.
    nominal_orders = np.array([bearing.orders[:2] for bearing in search.bearings])
    is_ambiguous = (np.abs(nominal_orders - round(order)) < LINE_HALF_WIDTH * spectra.resolution).any()
    is_locked = (
        search.speed
        and search.segment.is_stated(search.speed)
        and search.segment.is_confirmed(search.speed)
        and other_sources.is_shaft_harmonic(search.tones, order, spectra.resolution)
        and other_sources.is_free_of_slip(spectra, best.lines.row, order)
    )
    return OtherSource("shaft", order) if is_locked and not is_ambiguous else None


def _remove_source(search: SegmentSearch, other_source: OtherSource) -> SegmentSearch:
    spectra = other_sources.remove_series(search.spectra, other_source.order)
    return replace(search, spectra=spectra, removed=(*search.removed, other_source))


def _find_second_faults(search: SegmentSearch, best: Hypothesis) -> list[Hypothesis]:
    """Score the other locations of the bearing of `best` without its harmonics and their sidebands."""
    if not (best.bearing and best.speed) or best.location == "cage":
        return []
    scorer, table = search.get_scorer(best.speed), search.thresholds
    # The estimates of one bearing are alternatives, so only the winning one can have a second fault.
    bearings = [item for item in search.bearings if item == best.bearing or item.name != best.bearing.name]
    others = [item for item in search.hypotheses if item.speed == best.speed and item.bearing in bearings]
    locations = {item.location for item in others if item.lines.log_odds >= table.retest} - {best.location, "cage"}
    if not locations:
        return []
    spacing = best.bearing.orders.ftf if best.location == "ball" else 1.0
    pair_count = 1 if scorer.get_pattern(best.location) == "outer" else SIDEBAND_PAIRS
    harmonics = best.lines.order * np.arange(scorer.spectra.orders[-1] / best.lines.order + 1)
    lines = (harmonics[:, None] + spacing * np.arange(-pair_count, pair_count + 1)).ravel()
    scorer = replace(scorer, spectra=other_sources.remove_lines(scorer.spectra, lines), tones=None)
    hypotheses = scorer.score_locations(sorted(locations), bearings)
    return [
        item
        for item in select_by_location(hypotheses).values()
        if item.lines.log_odds >= table.second_fault and item.verdict == item.location
    ]


def _find_tie(search: SegmentSearch, best: Hypothesis) -> Hypothesis | None:
    """Return a hypothesis that explains the signal as well as `best`, at another location and speed or bearing."""
    specificity, score = search.get_rank(best)
    for other in filter(search.is_located, search.hypotheses):
        is_close = search.get_rank(other) > (specificity, score - search.thresholds.tie_margin)
        is_same_rate = math.isclose(other.lines.hz, best.lines.hz, rel_tol=SAME_RATE)
        is_rival = other.speed != best.speed or (other.bearing != best.bearing and is_same_rate)
        if is_close and is_rival and other.location != best.location:
            return other
    return None


def _decide(search: SegmentSearch) -> tuple[Finding, int]:
    if not search.is_testable:
        return Finding(INCONCLUSIVE, "The recording is too short to tell this bearing's lines apart."), 0
    suspect = _get_suspect(search)
    first_by_location = select_by_location(search.first_hypotheses)
    best = suspect or next((item for item in first_by_location.values() if item.bearing), None)
    speed = best.speed if best else search.speed
    scorer, second_faults = speed and search.get_scorer(speed), []
    spectra = scorer.spectra if scorer else search.spectra
    row = best.lines.row if best else int(spectra.peak_ratio.max(axis=1).argmax())
    rate_hz = best and best.lines.hz
    if not suspect:
        verdict, reason, synchronous = _qualify_healthy(search)
        row, rate_hz = (synchronous.row, synchronous.order * spectra.shaft_hz) if synchronous else (row, rate_hz)
    elif not search.is_detected(suspect):
        verdict, reason = INCONCLUSIVE, reasons.explain_suspicion(suspect, spectra)
    elif search.is_located(suspect) and (rival := _find_tie(search, suspect)):
        verdict, reason = BEARING_FAULT, reasons.explain_tie(suspect, rival)
    else:
        pattern = scorer.get_pattern(suspect.location) if scorer else suspect.location
        verdict, reason = suspect.verdict, reasons.explain_fault(suspect, spectra, pattern)
        second_faults = _find_second_faults(search, suspect) if search.is_located(suspect) else []
    sentences = [reason]
    sentences += (
        f"Lines at {item.lines.hz:.4g} Hz fit the {FAULT_LOCATIONS[item.location]} too." for item in second_faults
    )
    sentences += (
        f"Impacts at {order * search.spectra.shaft_hz:.4g} Hz, order {order:.2f}, come from the {name}."
        for name, order in search.removed
    )
    if not search.speed:
        sentences.append("The signal does not show the shaft's speed. Give it in `rpm`.")
    tested = _collect_lines(search, best)
    return Finding(
        verdict,
        " ".join(sentences),
        float(special.expit(best.lines.log_odds)) if best else 0.0,
        speed,
        rate_hz=rate_hz,
        lines={location: item.lines for location, item in tested.items()},
        other_faults=tuple(item.location for item in second_faults),
        orders=next((item.bearing.orders for item in (best, *tested.values()) if item and item.bearing), None),
        other_sources=tuple(name for name, _ in search.removed),
    ), row


def _collect_lines(search: SegmentSearch, best: Hypothesis | None) -> dict[str, Hypothesis]:
    """Return each location's best hypothesis at the speed of `best`, or at the first speed if it has none there."""
    tested = [item for item in search.hypotheses if item.bearing]
    by_location = select_by_location([item for item in tested if item.speed == search.speed])
    by_location |= select_by_location([item for item in tested if best and item.speed == best.speed])
    return by_location | ({best.location: best} if best and best.bearing else {})


def _qualify_healthy(search: SegmentSearch) -> tuple[str, str, impacts.ImpactSeries | None]:
    """Return the verdict and reason without a suspect, and the impacts at order 1 if they may be a fault's."""
    speed, segment = search.speed, search.segment
    if not speed:
        return INCONCLUSIVE, "No regular impacts stand out.", None
    if segment.uncertainty > SPEED_TOLERANCE and not segment.is_confirmed(speed):
        reason = "No fault's lines stand out, but the speed could not be followed surely. Record a tachometer."
        return INCONCLUSIVE, reason, None
    if not segment.is_stated(speed) and (series := impacts.score_synchronous_impacts(search.spectra)).log_odds >= 0:
        rate = f"Impacts repeat {series.order * search.spectra.shaft_hz:.4g} times a second."
        return INCONCLUSIVE, f"{rate} Without the exact speed, they may be the shaft's or a bearing's.", series
    if speed is not segment.nominal:
        advice = reasons.CHECK_ADVICE if segment.nominal else "Give the speed in `rpm`."
        reason = f"No fault's lines stand out at {60 * speed.hz:,.0f} rpm, where the shaft seems to turn. {advice}"
        return INCONCLUSIVE, reason, None
    if not search.bearings:
        return NO_FAULT, "No impacts repeat out of time with the shaft.", None
    is_cage_tested = any(item.location == "cage" for item in search.first_hypotheses)
    untested = "" if is_cage_tested else " The recording is too short to test the cage."
    return NO_FAULT, f"No fault's lines stand out.{untested}", None
