"""Noise of any type at a given signal-to-noise ratio."""

from contextlib import nullcontext
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingflow import components
from bearingflow.arrays import FloatArray, IntArray
from bearingflow.errors import InputError
from bearingflow.seeds import create_rng, derive_seed, scope_global_seed
from bearingflow.windows.splits import TEST
from bearingflow.windows.table import HeldOut, Windows

BLOCK_SIZE = 1 << 14


class NoiseContext(NamedTuple):
    """The `context` of a noise type. A model's training and test windows never have the same `partition`."""

    sample_rate: float  # Hz
    partition: int  # from 0
    partition_count: int


class NoiseSource:
    """Draws the noise `noise_type` for windows. `held_out` is needed only if the planner draws the test recordings."""

    def __init__(self, noise_type: components.ComponentSpec = "white", held_out: HeldOut = None) -> None:
        self._spec, self._held_out = noise_type, held_out
        self._generate = components.load_component("noise_type", noise_type)
        self._has_context = "context" in components.list_parameters(self._generate)
        # White samples are independent and of unit variance, so they need neither partitions nor normalisation.
        self._is_white = components.get_name(noise_type) == "white"

    def draw_noise(
        self, windows: Windows, name: str, snr_db: float, seed: int, *, fresh_noise: bool = False
    ) -> FloatArray:
        """Return noise of unit power with the shape of `windows.values`, which are of one recording.

        `name`, `snr_db` and `seed` determine one noise signal per channel, which overlapping windows share.
        """
        count, length = len(windows), windows.values.shape[-1]
        noise = np.empty(windows.values.shape, np.float32)
        channels, offsets = noise.reshape(count, -1, length), windows.offset * (length if fresh_noise else 1)
        partitions, partition_count = (np.zeros(count, int), 1) if self._is_white else self._assign_partitions(windows)
        for partition in np.unique(partitions).tolist():
            rows, context = partitions == partition, (windows.metadata["sample_rate"], partition, partition_count)
            # A property of one draw, such as the frequency of a tone, must not identify a recording in both subsets.
            partition_key = [partition] * (partition > 0 and windows.metadata["split_by"] != "window")
            for channel in range(channels.shape[1]):
                key = ("noise", name, snr_db, seed, *partition_key, *[f"channel {channel}"] * (channel > 0))
                channels[rows, channel] = self._cut_windows(key, offsets[rows], length, NoiseContext(*context))
        return noise

    def _assign_partitions(self, windows: Windows) -> tuple[IntArray, int]:
        """Return each window's partition and their count: one per fold, or else one each to train and to test."""
        if windows.has_folds:
            records = windows.metadata["recordings"].values()
            return windows.fold, 1 + max(fold for record in records for fold in record.get("stretch_folds", ()))
        return (windows.assign_subsets(self._held_out).split == TEST).astype(int), 2

    def _cut_windows(self, key: tuple[Any, ...], offsets: IntArray, length: int, context: NoiseContext) -> FloatArray:
        """Return windows (len(offsets), length) of the signal `key`. Each block has its own seed, for random access."""
        spans = (range(offset // BLOCK_SIZE, (offset + length - 1) // BLOCK_SIZE + 1) for offset in offsets.tolist())
        indices = sorted({block for span in spans for block in span})
        blocks = np.concatenate([self._draw_block((*key, index), context) for index in indices])
        # A window's blocks are consecutive, so it is one slice of the concatenated blocks.
        starts = np.searchsorted(indices, offsets // BLOCK_SIZE) * BLOCK_SIZE + offsets % BLOCK_SIZE
        return sliding_window_view(blocks, length)[starts]

    def _draw_block(self, key: tuple[Any, ...], context: NoiseContext) -> FloatArray:
        with scope_global_seed(derive_seed(*key)) if components.is_plugin(self._spec) else nullcontext():
            block = self._generate(BLOCK_SIZE, create_rng(*key), **({"context": context} if self._has_context else {}))
        if self._is_white:
            return block
        name, block = components.get_name(self._spec), np.asarray(block)
        if block.shape != (BLOCK_SIZE,) or block.dtype.kind not in "fiu":
            raise InputError(
                f"The noise type {name} returned {block.dtype} values of shape {block.shape} for `length` "
                f"{BLOCK_SIZE}. Return that many real numbers."
            )
        if not 0 < (power := compute_power(block)) < np.inf:
            raise InputError(
                f"The noise type {name} gave {BLOCK_SIZE:,} samples of power {power:g}, which cannot be scaled to an "
                "SNR. The noise must be finite, and have no long silence."
            )
        return (block / np.sqrt(power)).astype(np.float32)


def add_noise(
    windows: Windows,
    *,
    snr_db: float,
    noise: str,
    seed: int,
    noise_only: bool = False,
    fresh_noise: bool = False,
    source: NoiseSource | None = None,
) -> FloatArray:
    """Return the signals of `windows` with noise at `snr_db` relative to each recording's power or the mean power.

    `noise` is `own` or `pooled`, respectively; each stacked channel has its own power. `noise_only` omits the signals.
    With `fresh_noise`, overlapping windows get independent noise. The default `source` is white.
    """
    source, powers = source or NoiseSource(), windows.metadata["powers"]
    pooled = np.mean([*powers.values()], axis=0)
    noisy = np.zeros_like(windows.values) if noise_only else windows.values.copy()
    edges = [0, *np.flatnonzero(windows.recording[1:] != windows.recording[:-1]) + 1, len(windows)]
    for start, stop in pairwise(edges):
        rows, recording = slice(start, stop), str(windows.recording[start])
        power = pooled if noise == "pooled" else np.array(powers[recording])
        scale = np.sqrt(power / 10 ** (snr_db / 10)).astype(np.float32)[..., np.newaxis]
        drawn = source.draw_noise(windows[rows], recording, snr_db, seed, fresh_noise=fresh_noise)
        noisy[rows] += np.multiply(drawn, scale, out=drawn)
    return noisy


def compute_power(samples: FloatArray) -> Any:
    """Return the mean square of `samples` (..., N): a float, or a list with one for each channel."""
    return np.mean(np.square(samples, dtype=np.float64), axis=-1).tolist()
