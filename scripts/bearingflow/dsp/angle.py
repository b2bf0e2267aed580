"""Shaft angle as a function of time, and angular resampling (order tracking)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba import float32, uint64

from bearingflow.arrays import FloatArray
from bearingflow.dsp.lanes import WIDTH, broadcast, compile_cached, load_lanes, multiply_add, store_lanes
from bearingflow.dsp.spectra import compute_quantile

LOBES = 6  # per side of the interpolating sinc, which is flat up to 0.7 of the Nyquist frequency
POINTS_PER_LOBE = 2048
MAX_WIDTH_RATIO = 8  # limit of the kernel's width, relative to the median spacing of the positions
BLOCK_POSITIONS = 2**20  # bounds the temporary memory
_OFFSETS = np.arange(LOBES * POINTS_PER_LOBE + 1) / POINTS_PER_LOBE
_KAISER = np.i0(5 * np.sqrt(1 - (_OFFSETS / LOBES) ** 2)) / np.i0(5)
_KERNEL = (np.sinc(_OFFSETS) * _KAISER).astype(np.float32)


@dataclass(frozen=True, eq=False)
class ShaftAngle:
    """A piecewise-linear shaft angle, extrapolated at constant speed beyond its first and last time."""

    times: FloatArray  # s from the signal's first sample: two or more, increasing
    revolutions: FloatArray  # cumulative, at each of `times`; increasing

    @classmethod
    def from_speed(cls, speed_hz: float) -> Self:
        """Return the angle of a shaft that rotates at a constant `speed_hz`."""
        return cls(np.array([0.0, 1.0]), np.array([0.0, speed_hz]))

    @classmethod
    def from_speeds(cls, times: FloatArray, speeds_hz: FloatArray) -> Self:
        """Integrate `speeds_hz` over `times` (s) with the trapezoidal rule."""
        times, speeds_hz = np.asarray(times, float), np.asarray(speeds_hz, float)
        return cls(times, np.concatenate([[0.0], np.cumsum(np.diff(times) * (speeds_hz[1:] + speeds_hz[:-1]) / 2)]))

    @property
    def is_steady(self) -> bool:
        return len(self.times) == 2

    def to_revolutions(self, times: FloatArray | float) -> FloatArray:
        """Return the cumulative revolutions at `times` (s)."""
        return extrapolate_linear(times, self.times, self.revolutions)

    def to_time(self, revolutions: FloatArray | float) -> FloatArray:
        """Return the times (s) at which the shaft reaches `revolutions`."""
        return extrapolate_linear(revolutions, self.revolutions, self.times)

    def get_speed(self, times: FloatArray | float) -> FloatArray:
        """Return the speed (Hz) at `times` (s), interpolated between the midpoints of the intervals."""
        return np.asarray(np.interp(times, *self._interval_speeds))

    @cached_property
    def _interval_speeds(self) -> tuple[FloatArray, FloatArray]:
        """The midpoints (s) of the intervals, and the speed (Hz) in each."""
        return (self.times[1:] + self.times[:-1]) / 2, np.diff(self.revolutions) / np.diff(self.times)

    def count_revolutions(self, duration: float) -> float:
        """Return the revolutions in the first `duration` seconds."""
        return float(self.to_revolutions(duration) - self.to_revolutions(0.0))

    def get_mean_speed(self, duration: float) -> float:
        """Return the mean speed (Hz) over the first `duration` seconds."""
        return self.count_revolutions(duration) / duration

    def get_speed_range(self, duration: float) -> tuple[float, float]:
        """Return the minimum and maximum speed (Hz) over the first `duration` seconds."""
        if self.is_steady:
            return (float(self._interval_speeds[1][0]),) * 2
        speeds_hz = self.get_speed(np.clip(np.concatenate([[0.0, duration], self.times]), 0, duration))
        return float(speeds_hz.min()), float(speeds_hz.max())

    def shift_origin(self, start: float) -> Self:
        """Return the angle with its time origin moved to `start` (s)."""
        return type(self)(self.times - start, self.revolutions)

    def scale_speed(self, ratio: float) -> Self:
        """Return the angle of a shaft that rotates `ratio` times as fast."""
        return type(self)(self.times, self.revolutions * ratio)


def resample_by_angle(signals: FloatArray, sample_rate: float, angle: ShaftAngle, samples_per_rev: float) -> FloatArray:
    """Resample `signals` (..., N) at equal angle steps from their first sample, as float32.

    `sample_rate` is in Hz. Orders above `samples_per_rev / 2` are filtered out to prevent aliasing.
    """
    count = math.floor(angle.count_revolutions(signals.shape[-1] / sample_rate) * samples_per_rev + 1e-6)
    values = np.empty((*signals.shape[:-1], count), np.float32)
    for start in range(0, count, BLOCK_POSITIONS):
        revolutions = np.arange(start, min(start + BLOCK_POSITIONS, count)) / samples_per_rev
        positions = angle.to_time(angle.to_revolutions(0.0) + revolutions) * sample_rate
        values[..., start : start + len(positions)] = resample_at_positions(signals, positions)
    return values


def resample_at_positions(signals: FloatArray, positions: FloatArray) -> FloatArray:
    """Interpolate `signals` (..., N) at increasing fractional indices `positions`, with anti-aliasing."""
    if not len(positions):
        return np.empty((*signals.shape[:-1], 0), np.float32)
    widths = np.maximum(np.gradient(positions), 1) if len(positions) > 1 else np.ones(1)
    # A pause of the shaft would otherwise need a filter as long as the pause.
    widths = np.minimum(widths, MAX_WIDTH_RATIO * compute_quantile(widths, 0.5), dtype=np.float64)
    rows, half_width = signals.reshape(-1, signals.shape[-1]), math.ceil(LOBES * widths.max())
    positions = np.clip(positions, 0, rows.shape[1] - 1, dtype=np.float64)
    first, stop = int(positions.min()) - half_width, int(positions.max()) + half_width + WIDTH + 1
    padded = np.empty((stop - first, len(rows)), np.float32)  # with the edge values
    start, inside = max(-first, 0), rows.T[max(first, 0) : stop]
    padded[:start], padded[start : start + len(inside)], padded[start + len(inside) :] = inside[0], inside, inside[-1]
    values = np.empty((len(positions) + WIDTH, len(rows)), np.float32)
    _interpolate(padded, first, positions, widths, _KERNEL, values)
    return np.ascontiguousarray(values[:-WIDTH].T).reshape(*signals.shape[:-1], -1)


@compile_cached
def _interpolate(
    samples: FloatArray, first: int, positions: FloatArray, widths: FloatArray, kernel: FloatArray, values: FloatArray
) -> None:
    """Fill `values` (positions, signals) by the windowed sinc `kernel`, stretched by `widths` at each of `positions`.

    `samples` (samples, signals) starts at the index `first`. A vector of fewer than `WIDTH` signals extends into the
    next rows, so both arrays have `WIDTH` additional ones.
    """
    for row in range(len(positions)):
        index, half_width = int(positions[row]), math.ceil(LOBES * widths[row])
        fraction, scale = float32(positions[row] - index), float32(POINTS_PER_LOBE / widths[row])
        for signal in range(0, samples.shape[1], WIDTH):
            total, weight_sum = broadcast(0.0), float32(0)
            for tap in range(1 - half_width, half_width + 1):
                weight = kernel[uint64(min(int(abs(float32(tap) - fraction) * scale + float32(0.5)), len(kernel) - 1))]
                total = multiply_add(broadcast(weight), load_lanes(samples, (index + tap - first, signal)), total)
                weight_sum += weight
            store_lanes(values, (row, signal), total * broadcast(float32(1) / weight_sum))


def extrapolate_linear(x: FloatArray | float, xs: FloatArray, ys: FloatArray) -> FloatArray:
    """Interpolate (`xs`, `ys`) linearly at `x`, continuing the first and the last slope beyond the ends."""
    is_array = not isinstance(x, float)  # most calls have one value inside the range
    values: Any = np.interp(x, xs, ys)
    if is_array or x < xs[0]:
        values += (ys[1] - ys[0]) / (xs[1] - xs[0]) * np.minimum(x - xs[0], 0)
    if is_array or x > xs[-1]:
        values += (ys[-1] - ys[-2]) / (xs[-1] - xs[-2]) * np.maximum(x - xs[-1], 0)
    return values
