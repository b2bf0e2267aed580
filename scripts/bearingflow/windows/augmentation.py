"""Augmentation of the training windows: shifted windows between neighbours, and copies with added noise."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bearingflow import components
from bearingflow.arrays import FloatArray, IntArray
from bearingflow.windows.noise import NoiseSource
from bearingflow.windows.splits import BUFFER, TEST
from bearingflow.windows.table import HeldOut, Windows, concatenate_windows, drop_values, extract_row_groups

MAX_CLASS_WINDOWS = 240  # per class: the count that shifting may reach, and the limit on noisy copies


def augment_windows(
    batches: Iterable[Windows],
    *,
    shifts: int,
    noise_db: Sequence[float],
    seed: int,
    noise_type: components.ComponentSpec = "white",
    held_out: HeldOut = None,
) -> Iterator[Windows]:
    """Yield `batches`, then `shifts` windows per window length, and noisy copies at each SNR in `noise_db`.

    A new window is named `recording [suffix]`. It holds only samples of its source's segment, so it belongs to that
    segment's fold. `noise_type` and `held_out` are as for `NoiseSource`.
    """
    index, noise_source = drop_values(batches), NoiseSource(noise_type, held_out)
    copies, recordings = [], dict(index.metadata["recordings"])

    def append_copy(windows: Windows, suffix: str, added_db: float | None = None) -> None:
        name = str(windows.recording[0])
        recordings[f"{name} [{suffix}]"] = {"source": name, "added_db": added_db}
        copies.append(replace(windows, recording=np.char.add(windows.recording, f" [{suffix}]")))

    class_rows = [np.flatnonzero((index.label == label) & (index.split != TEST)) for label in index.metadata["labels"]]
    source_batches = extract_row_groups(
        batches, [rows[:: math.ceil(len(rows) / MAX_CLASS_WINDOWS)] for rows in class_rows]
    )
    for rows in class_rows:
        sources = _group_by_recording(source_batches.pop(0))
        for position, source in enumerate(sources):
            if shifted := _cut_shifted_windows(source, shifts, max_steps=MAX_CLASS_WINDOWS // len(rows)):
                append_copy(shifted, "shifted")
                merged = concatenate_windows([source, shifted])
                sources[position] = merged[np.argsort(merged.offset, kind="stable")]
        first_rows = np.cumsum([0, *map(len, sources)])
        source_powers = [*map(_compute_segment_powers, sources)] if noise_db else []
        for added_db, selected in assign_noise_levels(int(first_rows[-1]), noise_db):
            for source, powers, first_row in zip(sources, source_powers, first_rows, strict=False):
                if (is_copied := np.isin(first_row + np.arange(len(source)), selected)).any():
                    noisy = _add_copy_noise(
                        copied := source[is_copied], powers[is_copied], noise_source, added_db, seed
                    )
                    append_copy(replace(copied, values=noisy), f"{added_db:g} dB", added_db)
    metadata = index.metadata | {"recordings": recordings}
    yield from (replace(windows, metadata=metadata) for group in (batches, copies) for windows in group)


def assign_noise_levels(count: int, noise_db: Sequence[float]) -> Iterator[tuple[float, IntArray]]:
    """Yield each level of `noise_db` with its rows to copy, assigned round-robin among a class's `count` windows."""
    step = len(noise_db) * math.ceil(count / MAX_CLASS_WINDOWS)
    for level_index, added_db in enumerate(noise_db):
        yield added_db, np.arange(level_index * step // len(noise_db) % count, count, step)


def _group_by_recording(batches: Iterable[Windows]) -> list[Windows]:
    groups: dict[str, list[Windows]] = {}
    for batch in batches:
        for name in np.unique(batch.recording).tolist():
            groups.setdefault(name, []).append(batch[batch.recording == name])
    return [concatenate_windows(groups[name]) for name in sorted(groups)]


def _compute_segment_powers(windows: Windows) -> FloatArray:
    """Return the variance of the segment of each of one recording's `windows`, as another segment may be tested."""
    segments, indices = np.unique(windows.segment, return_inverse=True)
    variances = windows.values.var(axis=-1, dtype=np.float64)
    return np.array([variances[indices == index].mean(axis=0) for index in range(len(segments))])[indices]


def _add_copy_noise(
    windows: Windows, powers: FloatArray, noise_source: NoiseSource, added_db: float, seed: int
) -> FloatArray:
    """Return one recording's `windows` with noise at `added_db` below their `powers`."""
    # A distinct name makes this noise independent of the noise that an experiment adds, also to test windows.
    noise = noise_source.draw_noise(windows, f"copy of {windows.recording[0]}", added_db, seed)
    noise *= np.float32(np.sqrt(1 / 10 ** (added_db / 10)))
    return windows.values + noise * np.sqrt(powers, dtype=np.float32)[..., np.newaxis]


def _cut_shifted_windows(windows: Windows, shifts: int, max_steps: int) -> Windows | None:
    """Return windows that start between contiguous or overlapping `windows`, `shifts` per window length, or None."""
    length, segments, shifted = windows.values.shape[-1], windows.segment, []
    for row in range(len(windows) - 1):
        gap = int(windows.offset[row + 1] - windows.offset[row])
        if segments[row] != segments[row + 1] or not 0 < gap <= length:
            continue
        steps = min(round(gap * shifts / length), max_steps)
        samples = np.concatenate([windows.values[row, ..., :gap], windows.values[row + 1]], axis=-1)
        split = windows.split[row] if windows.split[row] == windows.split[row + 1] else BUFFER
        starts = [step * gap // steps for step in range(1, steps)]
        shifted += [(row, windows.offset[row] + start, split, samples[..., start : start + length]) for start in starts]
    if not shifted:
        return None
    rows, offsets, splits, signals = map(np.array, zip(*shifted, strict=True))
    return replace(windows[rows], offset=offsets, split=splits, values=signals)
