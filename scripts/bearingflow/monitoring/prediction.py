"""A model's label for one recording. It is stored apart from the examination, which a new model does not repeat."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from bearingflow.errors import InputError
from bearingflow.models.bundle import Bundle
from bearingflow.recordings.quality import is_dead_channel
from bearingflow.recordings.reading import read
from bearingflow.recordings.recording import Recording
from bearingflow.recordings.source import Source
from bearingflow.sheets.labels import is_healthy


class ModelResult(TypedDict, total=False):
    """The fields of an `Examination` that a model sets."""

    model_label: str | None
    model_confidence: float | None
    model_finds_fault: bool | None
    flags: dict[str, str]


def predict_recording(bundle: Bundle, source: Source, channels: Mapping[str, Source] | None = None) -> ModelResult:
    """Apply `bundle` to `source`. The result is empty for a bad file or dead channel, which the examination reports.

    A model of stacked channels is applied to `channels` instead: all rows of the recording of `source`, by name.
    """
    recording: Recording | Mapping[str, Recording]
    if names := bundle.windowing.channels:
        sources = {row.channel: row for row in (channels or {}).values()} | dict(channels or {})
        signals = {name: signal for name in names if name in sources and (signal := _read_signal(sources[name]))}
        recording = {name: signal[0] for name, signal in signals.items()}
        source, rpm = (sources[names[0]], signals[names[0]][1]) if names[0] in signals else (source, None)
    elif signal := _read_signal(source):
        recording, rpm = signal
    else:
        return {}
    label, confidence, flags = bundle.predict(
        recording, rpm=rpm, orders=source.orders, outer_ring_turns=source.outer_ring_turns
    )
    # A model without a healthy class labels everything a fault, and an outlier's label is unreliable.
    is_conclusive = confidence is not None and "unlike_its_class" not in flags and any(map(is_healthy, bundle.labels))
    finds_fault = not is_healthy(label) if is_conclusive else None
    return {"model_label": label, "model_confidence": confidence, "model_finds_fault": finds_fault, "flags": flags}


def save_prediction(bundle: Bundle, source: Source, file: Path, channels: Mapping[str, Source] | None = None) -> None:
    """Write the result of `predict_recording` to the JSON `file`."""
    file.write_text(json.dumps(predict_recording(bundle, source, channels)))


def _read_signal(source: Source) -> tuple[Recording, float | None] | None:
    """Return the recording of `source` at a steady speed, and that speed (rpm); None if it is unreadable or dead."""
    try:
        recording = read(source)
    except InputError:
        return None
    if is_dead_channel(recording.samples):
        return None
    if source.tacho or source.rpm_range:  # as in training
        from bearingflow.shaft_speed.resampling import resample_to_mean_speed

        return resample_to_mean_speed(recording, source)
    return recording, source.rpm
