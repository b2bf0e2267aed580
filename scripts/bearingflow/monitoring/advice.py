"""Describes a bearing's condition and the recommended actions, for maintenance planners."""

from collections.abc import Iterator
from datetime import datetime

from bearingflow.monitoring import actions
from bearingflow.monitoring.actions import ACTIONS, DANGER_PRIORITY
from bearingflow.monitoring.baselines import WATCH_DB
from bearingflow.monitoring.levels import BAND_EDGES_HZ, HIGH_CUTOFF_HZ
from bearingflow.monitoring.patterns import (
    LIKELY_CAUSES,
    PATTERN_1X,
    PATTERN_2X,
    PATTERN_HARMONICS,
    PATTERN_LINE_FREQUENCY,
)
from bearingflow.monitoring.readings import VISIT_SPAN_DAYS, Reading, to_epoch_days
from bearingflow.monitoring.severity import get_shaft_pattern
from bearingflow.monitoring.status import BearingCondition
from bearingflow.monitoring.status_codes import OK, UNKNOWN
from bearingflow.monitoring.symptoms import (
    ACCELERATION,
    FAULT,
    HIGH_RISE,
    LOW_RISE,
    MODEL,
    VELOCITY,
    WATCH_SCORE,
    BaselineComparison,
    score_accelerations,
)
from bearingflow.monitoring.zones import ISO_LIMITS, MIN_ISO_RPM, classify_zone, get_envelope_limits
from bearingflow.physics.names import FAULT_LOCATIONS, INCONCLUSIVE, NO_FAULT

PATTERN_DESCRIPTIONS = {
    PATTERN_1X: "at the shaft's speed (1x)",
    PATTERN_2X: "at twice the shaft's speed (2x)",
    PATTERN_HARMONICS: "in a row of harmonics",
    PATTERN_LINE_FREQUENCY: "at twice the line frequency",
}
DEADLINES = {DANGER_PRIORITY: " now", 2: " within a week", 3: " at the next stop"}
"""By priority, for work on the machine."""
MEASURING_ACTIONS = (actions.MEASURE_AGAIN, actions.CHECK_SENSOR, actions.CHANGE_SETTINGS, actions.MEASURE)


def build_advice(condition: BearingCondition) -> tuple[str, str]:
    """Return (findings, recommended actions) for `condition`, as sentences. The latter are those of `state.actions`."""
    state, sentences = condition.state, []
    if event := condition.suppressing_event:
        sentences.append(f"{event.event.capitalize()} on {format_date(event.time)}, and no worse since.")
    if state.status == UNKNOWN:
        sentences += _describe_unknown_status(condition)
    else:
        sentences += _describe_symptoms(condition) if condition.active_alarms else _describe_ok_status(condition)
        sentences += _describe_caveats(condition)
    for event in condition.future_events[:1]:
        sentences.append(f"The event `{event.event}` on {format_date(event.time)} is in the future, so it is ignored.")
    return " ".join(sentences), " ".join(describe_action(*action) for action in state.actions)


def describe_action(code: str, priority: int) -> str:
    """Return the instruction for the action `code` at `priority`, as a sentence."""
    if code == actions.REPLACE_BEARING and priority != DANGER_PRIORITY:
        return "Plan to replace the bearing."
    deadline = "" if code in MEASURING_ACTIONS else DEADLINES[priority]
    fallback = ", and inspect the bearing if that does not help" * (code == actions.LUBRICATE)
    return f"{ACTIONS[code].instruction}{deadline}{fallback}."


def format_fault(verdict: str) -> str:
    """Return the fault that the physics `verdict` stands for, such as "outer race fault"."""
    return f"{FAULT_LOCATIONS[verdict]} fault" if verdict in FAULT_LOCATIONS else "bearing fault of an unknown part"


def format_date(time: str) -> str:
    """Format the date of the ISO 8601 `time`, such as "6 Jan 2025"."""
    timestamp = datetime.fromisoformat(time)
    return f"{timestamp.day} {timestamp:%b %Y}"


def describe_disagreement(reading: Reading) -> str | None:
    """Return a sentence if the physics verdict and the model label of `reading` are conclusive and conflict."""
    label, fault = reading.model_label or "", reading.fault
    label_locations = [location for location in FAULT_LOCATIONS if location in label.casefold()]
    is_other_location = fault in FAULT_LOCATIONS and label_locations and fault not in label_locations
    if fault and (reading.model_finds_fault is False or is_other_location):
        return f"The physics and the model disagree: {format_fault(fault)} against {label}."
    if reading.verdict == NO_FAULT and reading.model_finds_fault:
        return f"The physics and the model disagree: no fault found against {label}."
    return None


def describe_velocity_pattern(reading: Reading) -> str:
    """Return a phrase on where the velocity spectrum of `reading` is concentrated, and on the likely cause."""
    levels = reading.levels
    if not levels or not levels.peak_hz:
        return ""
    if levels.pattern in PATTERN_DESCRIPTIONS:
        return f"mostly {PATTERN_DESCRIPTIONS[levels.pattern]}, which suggests {LIKELY_CAUSES[levels.pattern]}"
    order = f" ({levels.peak_hz * 60 / reading.rpm:.1f}x)" if reading.rpm else ""
    return f"with its tallest peak at {levels.peak_hz:.4g} Hz{order}"


def _format_band(band_index: int) -> str:
    low_hz, high_hz = BAND_EDGES_HZ[band_index : band_index + 2]
    if high_hz <= HIGH_CUTOFF_HZ:
        return f"{low_hz:.0f} to {high_hz:,.0f} Hz"
    return f"{low_hz / 1000:.3g} to {high_hz / 1000:.3g} kHz"


def _describe_symptoms(condition: BearingCondition) -> Iterator[str]:
    """Yield a sentence for each active symptom, with its level on the axis whose latest recording shows it most."""
    state, latest = condition.state, {}
    codes = dict(state.actions)
    for symptom in {alarm.rule.symptom for alarm in condition.active_alarms}:
        axes = [axis for axis in condition.axes if symptom in axis.active_symptoms]
        comparisons = (axis.last_usable or axis.last for axis in axes)
        latest[symptom] = max(comparisons, key=lambda item: _rank_comparison(item, symptom))
    if FAULT in latest:
        others = "".join(f", and {format_fault(fault)}" for fault in state.other_faults)
        caveat = ", not yet confirmed" * (actions.MEASURE_AGAIN in codes)
        yield f"{format_fault(state.fault or '').capitalize()}{others}{caveat}."
    has_cause = actions.REPLACE_BEARING not in codes or len(codes) > 1
    if VELOCITY in latest:
        yield _describe_velocity(latest[VELOCITY].reading, with_pattern=has_cause)
    if ACCELERATION in latest:
        yield from _describe_acceleration(latest[ACCELERATION].reading)
    if HIGH_RISE in latest:
        yield from _describe_rise(latest[HIGH_RISE], HIGH_RISE, with_pattern=False)
    if LOW_RISE in latest and VELOCITY not in latest and (has_cause or HIGH_RISE not in latest):
        yield from _describe_rise(latest[LOW_RISE], LOW_RISE, with_pattern=has_cause)
    if MODEL in latest and FAULT not in latest:
        yield f"The model labels it {state.fault}."
    yield from [*filter(None, (describe_disagreement(axis.last.reading) for axis in condition.axes))][:1]
    if all(comparison.scores.get(symptom, 0.0) < WATCH_SCORE for symptom, comparison in latest.items()):
        yield "The latest recording shows less, but that is not yet evidence of health."


def _rank_comparison(comparison: BaselineComparison, symptom: str) -> tuple[float, float]:
    return comparison.scores.get(symptom, 0.0), comparison.rise.decibels if comparison.rise else 0.0


def _describe_velocity(reading: Reading, *, with_pattern: bool) -> str:
    if not reading.zone:
        return "The velocity was high when it was last measured."
    qualifier = "" if reading.levels and reading.levels.is_full_band else "at least "
    pattern = describe_velocity_pattern(reading) if with_pattern and reading.zone in "CD" else ""
    return f"Velocity {qualifier}{reading.velocity:.1f} mm/s (zone {reading.zone}){', ' * bool(pattern)}{pattern}."


def _describe_acceleration(reading: Reading) -> Iterator[str]:
    if not (levels := reading.levels) or levels.envelope_g is None:
        return
    rms_score, envelope_score = score_accelerations(reading, levels)
    if rms_score >= envelope_score and levels.high_rms_g is not None:
        level, limits = f"Acceleration above 1 kHz is {levels.high_rms_g:.3g} g RMS", reading.acceleration_limits
    else:
        level = f"Impacts reach {levels.envelope_g:.3g} g"
        limits = get_envelope_limits(reading.rpm, reading.custom_acceleration_limits)
    origin = "your" if reading.custom_acceleration_limits else "the default"
    yield "{}; {} limits are {:.3g} (watch), {:.3g} (alarm) and {:.3g} g (danger).".format(level, origin, *limits)


def _describe_rise(comparison: BaselineComparison, symptom: str, *, with_pattern: bool) -> Iterator[str]:
    if rise := comparison.change.high_rise if symptom == HIGH_RISE else comparison.change.low_rise:
        quantity = "Velocity" if rise.band is None else f"Vibration at {_format_band(rise.band)}"
        has_pattern = with_pattern and rise.decibels >= WATCH_DB and get_shaft_pattern(comparison, symptom)
        pattern = f", {describe_velocity_pattern(comparison.reading)}" if has_pattern else ""
        ratio = 10 ** (rise.decibels / 20)
        yield f"{quantity} is {ratio:.1f} times its baseline ({round(rise.decibels):+d} dB){pattern}."


def _describe_ok_status(condition: BearingCondition) -> list[str]:
    latest = [axis.last_usable or axis.last for axis in condition.axes]
    verdicts = {comparison.verdict for comparison in latest}
    findings, caveats = [], []
    if stable_fault := next(filter(None, (item.reading.fault for item in latest)), None):
        findings.append(f"lines of the {FAULT_LOCATIONS.get(stable_fault, 'bearing')} show, but have not grown")
    elif NO_FAULT in verdicts:
        findings.append("no bearing fault found")
    elif INCONCLUSIVE in verdicts:
        caveats.append("The physics was inconclusive.")
    if any(item.reading.model_finds_fault is False for item in latest):
        findings.append("the model finds it healthy")
    if highest := condition.state.worst_reading:
        findings.append(f"velocity {highest.velocity:.1f} mm/s (zone {highest.zone})")
    elif not any(item.reading.zone or item.reading.is_below_standard for item in latest):
        has_unit = any(item.reading.levels and item.reading.levels.quantity for item in latest)
        caveats.append(f"Velocity is not judged: {'the recording lacks part of its band' if has_unit else 'no unit'}.")
    if (rise := condition.state.rise_db) is not None:
        findings.append("levels near the baseline" if rise < WATCH_DB else f"levels {rise:.0f} dB up, but not for long")
    sentence = ", ".join(findings) or "no symptom"
    return [f"{sentence[:1].upper()}{sentence[1:]}.", *caveats]


def _describe_caveats(condition: BearingCondition) -> Iterator[str]:
    readings = [axis.last.reading for axis in condition.axes]
    if condition.is_overdue:
        yield f"Overdue: last recorded on {format_date(condition.state.time or '')}."
    if unusable := next((reading for reading in readings if reading.unusable_reason), None):
        if unusable.is_stopped and not any(reading.levels for reading in readings):
            yield "The machine is not running at present."
        else:
            yield f"One axis{f' ({unusable.axis})' * bool(unusable.axis)} is not judged: {unusable.unusable_reason}."
    for axis in condition.axes:
        last = axis.last.reading
        if axis.severity and last.time and to_epoch_days(condition.state.time or "") - axis.last.day > VISIT_SPAN_DAYS:
            yield f"One axis{f' ({last.axis})' * bool(last.axis)} was last recorded on {format_date(last.time)}."
    if condition.geometry_note:
        yield condition.geometry_note
    yield from _describe_velocity_scope(condition)


def _describe_velocity_scope(condition: BearingCondition) -> Iterator[str]:
    """Yield the velocity of a shaft too slow for the standard, or the assumed class where another changes the zone."""
    readings = [axis.last.reading for axis in condition.axes]
    if slow := [reading.velocity for reading in readings if reading.is_below_standard and reading.velocity]:
        yield f"Velocity {max(slow):.1f} mm/s has no zone: the standard starts at {MIN_ISO_RPM:.0f} rpm."
    reading = condition.state.worst_reading
    if reading and reading.has_default_limits and reading.velocity:
        zones = {name: classify_zone(reading.velocity, limits) for name, limits in ISO_LIMITS.items()}
        # Zones A and B give the same status.
        others = [f"{zone} as {name}" for name, zone in zones.items() if max(zone, "B") != max(reading.zone or "", "B")]
        if others:
            yield f"Without an `iso_class`, 2-flexible is assumed; the zone would be {', or '.join(others)}."


def _describe_unknown_status(condition: BearingCondition) -> Iterator[str]:
    state, readings = condition.state, [axis.last.reading for axis in condition.axes]
    if event := condition.unverified_event:
        yield f"{event.event.capitalize()} on {format_date(event.time)}, and not recorded since."
    elif condition.is_overdue:
        yield f"It is overdue: last recorded on {format_date(state.time or '')}."
    elif any(reading.is_stopped for reading in readings):
        yield "The machine is not running, or the sensor is not on it."
    elif reason := next(filter(None, (reading.unusable_reason for reading in readings)), None):
        yield f"The latest recording cannot be used: {reason}."
    else:
        yield "The recording could not show a bearing fault: the physics is inconclusive, and there is no baseline."
        if highest := state.worst_reading:
            yield f"Velocity {highest.velocity:.1f} mm/s (zone {highest.zone})."
        yield from _describe_velocity_scope(condition)
    if state.latched_status != OK:
        has_fault = state.fault and any(alarm.rule.symptom == FAULT for alarm in condition.active_alarms)
        fault = f", {format_fault(state.fault or '')}" if has_fault else ""
        yield f"Its last known status was {state.latched_status}{fault}."
