"""Noise from the user's recordings. Windows that can be in different subsets get different spans of each file."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.recordings.reading import read
from bearingflow.recordings.source import Source
from bearingflow.windows.noise import NoiseContext
from bearingflow.windows.noise_files import list_noise_sources
from bearingflow.windows.resampling import resample

MIN_PARTITION_SAMPLES = 4096


def generate(
    length: int,
    rng: np.random.Generator,
    context: NoiseContext,
    *,
    path: str | Sequence[str],
    channel: str | int | None = None,
    sample_rate: float | None = None,
) -> FloatArray:
    """Return `length` consecutive samples of the partition that `context` selects, from a random start, cyclically.

    `path` is a file or a list of files. `channel` and `sample_rate` (Hz) are as in a sample sheet.
    """
    sources = tuple(list_noise_sources(path, channel, sample_rate))
    change_times = tuple(Path(source.path).stat().st_ctime_ns for source in sources)
    samples = _load_partitions(sources, change_times, context.sample_rate, context.partition_count)[context.partition]
    return samples.take(rng.integers(len(samples)) + np.arange(length), mode="wrap")


@lru_cache(maxsize=1)
def _load_partitions(sources: tuple[Source, ...], _change_times: object, rate: float, count: int) -> list[FloatArray]:
    """Return `count` signals at `rate` (Hz). Signal i joins the i-th equal span of each of `sources`, without its mean.

    Spans are resampled separately, so that the filter carries no sample from one partition into the next.
    """
    spans = [
        [resample(span - span.mean(), recording.sample_rate, rate) for span in np.array_split(recording.samples, count)]
        for recording in map(read, sources)
        if len(recording.samples) >= count
    ]
    partitions = [np.concatenate(partition) for partition in zip(*spans, strict=True)]
    if (shortest := min(map(len, partitions), default=0)) < MIN_PARTITION_SAMPLES:
        raise InputError(
            f"The recorded noise in {', '.join(source.name for source in sources)} is too short. Each of {count} "
            f"subsets or folds gets {shortest:,} samples at {rate:g} Hz, and needs {MIN_PARTITION_SAMPLES:,}. List "
            "more files under `path`."
        )
    return partitions
