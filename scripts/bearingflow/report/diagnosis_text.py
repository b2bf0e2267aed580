"""Format diagnosis results as text, for the page and for `bearingflow check`."""

from datetime import datetime

from bearingflow.monitoring.actions import ACTIONS, NO_DAMAGE
from bearingflow.monitoring.advice import describe_velocity_pattern, format_date, format_fault
from bearingflow.monitoring.bearing_tables import OTHER_ACTION, MonitoredBearing
from bearingflow.monitoring.levels import HIGH_CUTOFF_HZ
from bearingflow.monitoring.recording_results import RecordingResult
from bearingflow.monitoring.status_codes import OK
from bearingflow.physics.names import INCONCLUSIVE, NO_FAULT

ESTIMATED_GEOMETRY = "estimated_geometry"
FAULT_LOCATION_TITLES = {
    "outer": "Outer race (BPFO)",
    "inner": "Inner race (BPFI)",
    "ball": "Ball (2 BSF)",
    "cage": "Cage (FTF)",
}


def format_verdict(verdict: str | None) -> str:
    """Return the display text of the physics `verdict`, or "" for None."""
    if verdict in (None, NO_FAULT, INCONCLUSIVE):
        return (verdict or "").replace("_", " ").capitalize()
    return format_fault(verdict).capitalize()


def format_time(time: str | None) -> str:
    """Format the ISO 8601 `time` as a date, with hours and minutes unless it is midnight. None gives ""."""
    if not time:
        return ""
    timestamp = datetime.fromisoformat(time)
    return format_date(time) + (f", {timestamp:%H:%M}" if timestamp.hour or timestamp.minute else "")


def format_bearing_name(bearing: MonitoredBearing) -> str:
    """Return the machine and the name of `bearing`."""
    return ", ".join(dict.fromkeys(filter(None, [bearing.machine, bearing.name])))


def describe_change(bearing: MonitoredBearing) -> str:
    """Return how `bearing` differs from the last run, or "" if it is the same or was not in that run."""
    previous = bearing.previous
    if not (previous and bearing.changed):
        return ""
    if bearing.changed == OTHER_ACTION:
        return "actions changed"
    is_same_status = previous.status == bearing.condition.state.status
    return f"{bearing.changed}, was {f'{previous.severity} damage' if is_same_status else previous.status}"


def describe_bearing(bearing: MonitoredBearing, latest: RecordingResult) -> list[tuple[str, str]]:
    """Return (title, text) pairs on the state of `bearing`, whose `latest` recording gives its geometry."""
    state = bearing.condition.state
    details = {
        "Damage": state.severity != NO_DAMAGE and state.severity,
        "Other faults": ", ".join(map(format_fault, state.other_faults)),
        "Actions": "; ".join(f"{ACTIONS[code].title} (priority {priority})" for code, priority in state.actions),
        "Since": state.status != OK and format_time(state.since),
        "Since the last run": describe_change(bearing),
        "Trend": bearing.trend,
        "Last recorded": format_time(state.time),
        "Measure by": state.next_measurement and format_date(state.next_measurement),
        "Geometry": ESTIMATED_GEOMETRY in latest.flags and "estimated from the designation",
    }
    entries = [(title, text[0].upper() + text[1:]) for title, text in details.items() if text]
    return entries + [(header, cell) for header, cell in bearing.user_cells.items() if cell]


def describe_findings(verdict: RecordingResult) -> list[tuple[str, str]]:
    """Return (title, text) pairs for the physics result, model label and vibration levels of `verdict`."""
    examination, reading = verdict.examination, verdict.to_reading()
    lines = []
    if examination.physics_verdict:
        score = "" if examination.physics_score is None else f" (score {examination.physics_score:.2f})"
        lines.append(("Physics", f"{format_verdict(examination.physics_verdict)}{score}. {examination.physics_reason}"))
    if reading.fault and examination.impact_hz:
        rpm = examination.shaft_rpm
        order = f", {examination.impact_hz * 60 / rpm:.2f} times per revolution" if rpm else ""
        line = examination.lines.get(reading.fault)
        geometry = "estimated geometry" if ESTIMATED_GEOMETRY in verdict.flags else "geometry"
        expected = f"; the {geometry} gives {line['order']:.2f}" if line else ""
        lines.append(("Impacts", f"At {examination.impact_hz:.1f} Hz{order}{expected}."))
    if examination.model_label:
        confidence = examination.model_confidence
        suffix = "" if confidence is None else f", with a confidence of {confidence:.0%}"
        lines.append(("Model", f"{examination.model_label} is its guess{suffix}."))
    levels = reading.levels
    if levels and levels.velocity_rms is not None and levels.velocity_band_hz:
        text = "{:.2f} mm/s RMS from {:.3g} to {:,.0f} Hz".format(levels.velocity_rms, *levels.velocity_band_hz)
        if reading.zone:
            text += ": zone {} (B, C and D begin at {:g}, {:g} and {:g})".format(reading.zone, *reading.limits)
        if not levels.is_full_band:
            text += ". This covers only part of the standard's band"
        lines.append(
            ("Velocity", f"{text}, {describe_velocity_pattern(reading)}." if reading.zone in ("C", "D") else f"{text}.")
        )
    elif levels:
        cause = "the recording is too short" if examination.unit else "no unit is known"
        lines.append(("Velocity", f"Not assessed: {cause}."))
    if levels:
        unit = f" {examination.unit}" if examination.unit else ""
        measurements = [
            ("RMS", examination.rms, unit),
            (f"above {HIGH_CUTOFF_HZ / 1000:g} kHz", levels.high_rms, unit),
            ("crest factor", levels.crest_factor, ""),
            ("kurtosis", levels.kurtosis, ""),
        ]
        lines.append(("Levels", _format_measurements(measurements)))
        if amplitudes := _format_measurements(
            [(key, line["amplitude"], unit) for key, line in examination.lines.items()]
        ):
            lines.append(("Fault lines", amplitudes))
    return lines


def describe_acquisition(verdict: RecordingResult) -> list[str]:
    """Return phrases that describe how the recording of `verdict` was acquired."""
    source, examination = verdict.source, verdict.examination
    rpm = "{:,.5g} to {:,.5g}".format(*source.rpm_range) if source.rpm_range else source.rpm and f"{source.rpm:,.5g}"
    phrases = [
        format_time(source.time),
        source.direction and f"direction {source.direction}",
        source.channel and f"channel {source.channel}",
        source.condition,
        source.label and f"labelled {source.label}",
        examination.seconds and f"{examination.seconds:,.4g} s at {examination.sample_rate:,.0f} Hz",
        rpm and f"{rpm} rpm nominal",
        examination.measured_rpm and f"{examination.measured_rpm:,.1f} rpm measured",
        source.origin,
    ]
    return [str(phrase) for phrase in phrases if phrase]


def _format_measurements(measurements: list[tuple[str, float | None, str]]) -> str:
    text = ", ".join(f"{name} {value:.3g}{unit}" for name, value, unit in measurements if value is not None)
    return text and f"{text}."
