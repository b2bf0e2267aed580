"""Synthesises any number of distinct recordings, with prime sample counts, from the few recordings of a test rig."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from bearingflow.arrays import FloatArray
from bearingflow.seeds import create_rng
from bearingflow.spreadsheets import write_csv

RELATIVE_NOISE = 0.3  # fraction of the signal's RMS; enough that no two recordings are flagged as duplicates
MAX_CLASS_COUNT = 4
BEARINGS_PER_CLASS = 3
BEARING = "6205"  # used for every rig, because the detector's run time does not depend on the geometry
FIRST_VISIT = datetime(2024, 1, 1)


class SourceRecording(NamedTuple):
    """A labelled recording: `samples` of shape (sample_count,), at `sample_rate` Hz."""

    samples: FloatArray
    sample_rate: float
    label: str
    rpm: float


class Rig:
    """A generator of benchmark inputs from the labelled `recordings` of one test rig."""

    def __init__(self, recordings: Sequence[SourceRecording]) -> None:
        """Pool the labels into at most `MAX_CLASS_COUNT` classes, so that benchmark sizes do not depend on the rig."""
        labels = list(dict.fromkeys(recording.label for recording in recordings))
        self.labels = labels[:MAX_CLASS_COUNT]
        pools = [
            [
                recording._replace(label=label)
                for recording in recordings
                if recording.label in labels[class_index::MAX_CLASS_COUNT]
            ]
            for class_index, label in enumerate(self.labels)
        ]
        self._bearings = [
            [pool[index] for index in np.linspace(0, len(pool) - 1, BEARINGS_PER_CLASS, dtype=int)] for pool in pools
        ]

    def synthesise_recording(self, index: int, seconds: float) -> SourceRecording:
        """Return a source recording, looped from a random offset to last `seconds`, with independent noise.

        `index` cycles through the classes, and then through the bearings of each class.
        """
        repetition, class_index = divmod(index, len(self.labels))
        source, rng = self._bearings[class_index][repetition % BEARINGS_PER_CLASS], create_rng("speed", index, seconds)
        length = find_next_prime(round(seconds * source.sample_rate))
        samples = np.resize(np.roll(source.samples, rng.integers(len(source.samples))), length)
        samples += RELATIVE_NOISE * source.samples.std() * rng.standard_normal(length, np.float32)
        return source._replace(samples=samples)

    def synthesise_windows(self, row_count: int, length: int) -> tuple[FloatArray, np.ndarray]:
        """Return overlapping windows (row_count, length) that cycle through the classes, and their class indices."""
        rng = create_rng("speed windows", row_count)
        signals = [self.synthesise_recording(index, 10).samples for index in range(len(self.labels))]
        classes = np.arange(row_count) % len(signals)
        return np.stack(
            [signals[index][rng.integers(len(signals[index]) - length) :][:length] for index in classes]
        ), classes

    def write_sheet(self, directory: Path, row_count: int, seconds: float) -> Path:
        """Write `row_count` WAV files of `seconds` and their sheet to `directory`, once. Return the sheet's path."""
        sheet = directory / f"{row_count} of {seconds} s.csv"
        if not sheet.exists():
            rows = [self.write_recording(directory, index, seconds) for index in range(row_count)]
            write_csv(sheet, list(rows[0]), rows)
        return sheet

    def write_recording(self, directory: Path, index: int, seconds: float) -> dict[str, Any]:
        """Write recording `index` of `seconds` to `directory` as a WAV file, and return its row of a sheet."""
        samples, rate, label, rpm = self.synthesise_recording(index, seconds)
        file = directory / f"{index} of {seconds} s.wav"
        samples *= 1 / max(samples.max(), -samples.min())
        soundfile.write(file, samples, round(rate), "PCM_16")
        bearing_id = f"{label} {index // len(self.labels) % BEARINGS_PER_CLASS}"
        cells = {"path": file.name, "label": label, "bearing_id": bearing_id, "rpm": rpm, "bearing": BEARING}
        return cells | {"time": (FIRST_VISIT + timedelta(hours=index)).isoformat()}


def find_next_prime(minimum: int) -> int:
    """Return the smallest prime that is at least `minimum`."""
    return next(n for n in count(max(minimum, 2)) if all(n % factor for factor in range(2, math.isqrt(n) + 1)))
