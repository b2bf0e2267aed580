"""A model's window length, and its segmentation of a new recording."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.recordings.recording import Recording
from bearingflow.windows.context import Context
from bearingflow.windows.resampling import resample
from bearingflow.windows.segmenting import standardise_rows

MIN_REVOLUTIONS = 2
MAX_FILL_FRACTION = 0.995  # of a segment that a window may fill, since resampling only approximates the rate
MIN_WINDOW_LENGTH, MAX_WINDOW_LENGTH = 64, 2**18  # samples per window


@dataclass(frozen=True)
class Windowing:
    sample_rate: float
    samples: int  # per window; at the training data's median speed if `revolutions` is set
    revolutions: int | None = None
    # The training data's typical values, if every recording has them. A model trained without them never gets them.
    rpm: float | None = None
    orders: Sequence[float] | None = None
    standardise: bool = True
    channels: Sequence[str] | None = None  # the names of stacked channels, in order

    def build_context(self, count: int, rpm: float | None, orders: Sequence[float] | None) -> Context:
        """Return the context of `count` windows of one recording; `rpm` and `orders` default to the typical values."""
        values = self.rpm and (rpm or self.rpm), self.orders and (orders or self.orders)
        return Context.for_recording(count, self.sample_rate, *values)

    def get_length(self, rpm: float | None) -> int:
        """Return the window length in samples at the speed `rpm`."""
        return round(self.revolutions * 60 * self.sample_rate / rpm) if self.revolutions and rpm else self.samples

    def get_span(self, length: int, sample_rate: float) -> int:
        """Return the number of samples at `sample_rate` (Hz) needed for a window of `length` at the model's rate."""
        # Resampling is within 0.05% of the requested rate, so a 0.1% margin is added.
        return length if sample_rate == self.sample_rate else math.ceil(1.001 * length * sample_rate / self.sample_rate)

    def cut_windows(self, recording: Recording, starts: IntArray, length: int) -> FloatArray:
        """Return windows (starts, [channels,] length) of `recording` at the model's rate. Only they are resampled."""
        span = self.get_span(length, recording.sample_rate)
        scale_rows = standardise_rows if self.standardise else np.asarray
        windows = np.empty((len(starts), *recording.samples.shape[:-1], length), np.float32)
        for row, start in enumerate(starts):
            segment = scale_rows(recording.samples[..., start : start + span])
            windows[row] = scale_rows(resample(segment, recording.sample_rate, self.sample_rate)[..., :length])
        return windows


def choose_windowing(
    rate: float, seconds: Sequence[float], speeds: Sequence[float] | None, length: int, revolutions: int | None
) -> Windowing:
    """Return windows of `revolutions`, or of `length` samples without `speeds` (rpm), that fit all of `seconds`."""
    if not (revolutions and speeds):
        return Windowing(rate, min(length, max(int(min(seconds) * rate * MAX_FILL_FRACTION), MIN_WINDOW_LENGTH)))
    available = min(duration * rpm / 60 for duration, rpm in zip(seconds, speeds, strict=True))
    revolutions = min(revolutions, max(int(available * MAX_FILL_FRACTION), MIN_REVOLUTIONS))
    revolutions = max(revolutions, math.ceil(MIN_WINDOW_LENGTH * max(speeds) / (60 * rate)))
    rate = min(rate, math.floor(MAX_WINDOW_LENGTH * min(speeds) / (60 * revolutions)))
    return Windowing(rate, round(revolutions * 60 * rate / statistics.median(speeds)), revolutions)
