"""A first pass over a data set's recordings, which finds their sizes, duplicates and errors."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError, raise_errors
from bearingflow.windows.filtered_copies import find_filtered_copies
from bearingflow.windows.metadata import RecordingMetadata
from bearingflow.windows.overlaps import compute_content_fingerprints, find_duplicate_pairs, find_equal_pairs
from bearingflow.windows.resampling import resample
from bearingflow.windows.sample_cache import cache_samples

type RecordingLoader = Callable[[int], tuple[FloatArray, float]]  # index -> (samples ([channels,] N), sample rate)

MAX_RECORDINGS = 10_000
MAX_CLASSES = 100


class RecordingSummary(NamedTuple):
    input_index: int
    metadata: RecordingMetadata
    sample_count: int
    sample_rate: float
    sha256: str

    @property
    def location(self) -> str:
        """The recording's origin and name, for messages."""
        return _format_location(self.metadata)


def _format_location(metadata: RecordingMetadata) -> str:
    return ": ".join(filter(None, [metadata.get("origin"), metadata["name"]]))


def check_size(labels: Sequence[str], *, allow_single_class: bool = False) -> None:
    """Raise `InputError` unless the recordings' `labels` have at least two classes and are within the size limits."""
    classes = set(labels)
    if len(classes) < 2 and not allow_single_class:
        raise InputError(
            f"A classifier needs at least two classes, but every recording is {labels[0]!r}. Without labelled "
            "faults, use `diagnose` for the physics verdict."
        )
    if len(classes) > MAX_CLASSES or len(labels) > MAX_RECORDINGS:
        raise InputError(
            f"Training supports up to {MAX_CLASSES} classes and {MAX_RECORDINGS:,} recordings, not "
            f"{len(classes):,} and {len(labels):,}. Merge classes, or list fewer recordings."
        )


def summarise_recordings(
    load: RecordingLoader, recordings: Sequence[RecordingMetadata]
) -> tuple[list[RecordingSummary], list[tuple[int, int]]]:
    """Return a summary of each of `recordings` and the duplicate pairs. One error lists all unusable recordings."""
    rows, errors = [], []
    fingerprints: list[dict[int, FloatArray]] = []
    digests: list[str] = []
    for index, metadata in enumerate(recordings):
        try:
            samples, rate = load(index)
        except InputError as error:
            errors.append(f"{_format_location(metadata)}: {error}")
            continue
        rows.append(RecordingSummary(index, metadata, samples.shape[-1], rate, sha256(samples.tobytes()).hexdigest()))
        channels = np.atleast_2d(samples)
        fingerprints += map(compute_content_fingerprints, channels)
        digests += [sha256(row.tobytes()).hexdigest() for row in channels] if samples.ndim > 1 else [rows[-1].sha256]
        if not np.ptp(channels, axis=1).all():
            errors.append(f"{rows[-1].location} is constant. Check its `channel`, or remove the row.")
    raise_errors(errors)
    channel_count = len(fingerprints) // len(rows)
    duplicates = _to_recording_pairs([*find_duplicate_pairs(fingerprints), *find_equal_pairs(digests)], channel_count)
    raise_errors(
        [
            f"{second.location} is labelled {second.metadata['label']!r}, but holds the same samples as "
            f"{first.location}, labelled {first.metadata['label']!r}. Correct or remove one."
            for first, second in ((rows[index] for index in pair) for pair in duplicates)
            if first.metadata["label"] != second.metadata["label"]
        ]
    )
    return rows, list(dict.fromkeys([*duplicates, *_find_copies(load, rows, channel_count)]))


def _to_recording_pairs(channel_pairs: Iterable[tuple[int, int]], channel_count: int) -> list[tuple[int, int]]:
    """Return the distinct pairs of different recordings in `channel_pairs`, which index all recordings' channels."""
    pairs = ((first // channel_count, second // channel_count) for first, second in channel_pairs)
    return [pair for pair in dict.fromkeys(pairs) if pair[0] != pair[1]]


def _find_copies(load: RecordingLoader, rows: Sequence[RecordingSummary], channel_count: int) -> list[tuple[int, int]]:
    """Return the pairs of files of which one is a resampled or filtered copy of the other."""
    if len({recording.metadata["label"] for recording in rows}) == len(rows):
        return []  # with one recording per class, the split is by time whatever they share
    lowest_rate, names = min(row.sample_rate for row in rows), [row.metadata["name"] for row in rows]
    load_resampled = cache_samples(lambda index: np.atleast_2d(resample(*load(index), lowest_rate)))
    pairs = find_filtered_copies(
        lambda index: load_resampled(index // channel_count)[index % channel_count], channel_count * len(rows)
    )
    return [pair for pair in _to_recording_pairs(pairs, channel_count) if names[pair[0]] != names[pair[1]]]
