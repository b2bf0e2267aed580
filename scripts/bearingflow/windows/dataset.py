"""Segmentation of a data set, whose recordings are loaded one at a time, for every experiment and for `train`."""

import logging
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any, cast

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError, raise_errors
from bearingflow.windows.confounds import get_context_speeds, is_confounded
from bearingflow.windows.layout import SEGMENT_COUNT, WindowPosition, place_fold_windows, place_windows
from bearingflow.windows.metadata import RecordingMetadata, WindowLayout, WindowSetMetadata
from bearingflow.windows.noise import compute_power
from bearingflow.windows.overlaps import select_longest
from bearingflow.windows.resampling import choose_common_rate, get_resampled_length
from bearingflow.windows.resampling import resample as resample_signal
from bearingflow.windows.sample_cache import cache_samples
from bearingflow.windows.segmenting import extract_windows
from bearingflow.windows.shots import draw_shots
from bearingflow.windows.splits import RecordingInfo, Split, get_fold_count, identify_bearings, split_recordings
from bearingflow.windows.summaries import RecordingLoader, RecordingSummary, check_size, summarise_recordings
from bearingflow.windows.table import BATCH_SIZE, Windows
from bearingflow.windows.windowing import Windowing, choose_windowing

log = logging.getLogger(__name__)

MAX_SAMPLES = 2**29  # in all windows: 2 GB
HOLDOUT_OPTIONS = ("length", "hop", "test_share", "per_class", "long_tail", "few_shot", "interleaved", "shots")


def iter_window_batches(
    load: RecordingLoader,
    recordings: Sequence[RecordingMetadata],
    *,
    sample_rate: float | None,
    resample: bool,
    layout: WindowLayout,
    split_by: str,
    seed: int,
    folds: int | None = None,
    unlabelled: bool = False,
) -> Iterator[Windows]:
    """Yield batches of windows of `recordings`, with one test subset or in `folds`.

    `load(index)` returns a recording's samples ([channels,] N) and rate. `sample_rate` (Hz) defaults to their common
    rate; without `resample` they are assumed to have it. `unlabelled` recordings have one blank label, which cannot
    affect the set.
    """
    if not unlabelled:
        check_size([row["label"] for row in recordings], allow_single_class=layout.get("single_class", False))
    fold_count = folds or get_fold_count(layout.get("test_share", 0.25))
    kept, split, notes = _split_data_set(*summarise_recordings(load, recordings), split_by, fold_count, seed)
    rate = sample_rate or choose_common_rate([row.sample_rate for row in kept])
    if not resample:
        kept = [row._replace(sample_rate=rate) for row in kept]
    records, confounds = _build_metadata(kept, split, layout.get("context", True))
    speeds = [rpm for record in records if (rpm := record["told_rpm"])]
    if folds:
        windowing, positions = _plan_folds(kept, records, split, folds, rate, layout, notes)
    else:
        windowing = Windowing(rate, layout["length"])
        options: dict[str, Any] = {key: value for key, value in layout.items() if key in HOLDOUT_OPTIONS}
        positions = place_windows(_describe_recordings(kept, rate), split, seed=seed, **options)
    geometries = [tuple(record["told_orders"] or ()) for record in records]
    windowing = replace(
        windowing,
        rpm=statistics.median(speeds) if speeds else None,
        orders=list(statistics.mode(geometries)) or None,
        standardise=layout.get("standardise", True),
        channels=layout.get("channel_names"),
    )
    if any(row.sample_rate != windowing.sample_rate for row in kept):
        notes.append(f"The recordings were resampled to {windowing.sample_rate:g} Hz.")

    @cache_samples
    def load_resampled(index: int) -> FloatArray:
        return resample_signal(load(kept[index].input_index)[0], kept[index].sample_rate, windowing.sample_rate)

    names = _make_unique_names(kept)
    metadata: WindowSetMetadata = {
        "labels": list(dict.fromkeys(record["label"] for record in records)),
        "sample_rate": windowing.sample_rate,
        "split_by": split.by,
        "windowing": asdict(windowing),
        "confounds": confounds,
        "notes": notes,
        "powers": {name: compute_power(load_resampled(index)) for index, name in enumerate(names)},
        "recordings": dict(zip(names, records, strict=True)),
    }
    if shots := layout.get("shots"):
        positions = draw_shots(positions, metadata, shots, layout["shot_draw"])
        metadata["shots"] = shots
    for index, group in groupby(positions, key=lambda window: window.recording):
        samples, length = load_resampled(index), windowing.get_length(records[index]["told_rpm"])
        _, offsets, subsets = map(np.array, zip(*group, strict=True))
        for start in range(0, len(offsets), BATCH_SIZE):
            starts = offsets[start : start + BATCH_SIZE]
            name, label = np.full(len(starts), names[index]), np.full(len(starts), records[index]["label"])
            signals = extract_windows(samples, starts, length)
            yield Windows(name, starts, label, subsets[start : start + BATCH_SIZE], signals, metadata)


def _split_data_set(
    rows: list[RecordingSummary], duplicates: Sequence[tuple[int, int]], by: str, folds: int, seed: int
) -> tuple[list[RecordingSummary], Split, list[str]]:
    """Return the recordings to use, their split, and a note for each of the pairs `duplicates`."""
    split = split_recordings(_describe_recordings(rows), by, folds, seed, duplicates)
    names = [row.metadata["name"] for row in rows]
    notes = [f"{names[copy]} shares samples with {names[first]}, so they count as one." for first, copy in duplicates]
    for note in notes:
        log.warning("%s", note)
    if split.folds is None:  # a copy may be shifted in time, so only the longest is kept
        same_label = [pair for pair in duplicates if len({rows[index].metadata["label"] for index in pair}) == 1]
        kept = select_longest([row.sample_count / row.sample_rate for row in rows], same_label)
        return [rows[index] for index in kept], split._replace(groups=[split.groups[index] for index in kept]), notes
    return rows, split, notes


def _describe_recordings(rows: Sequence[RecordingSummary], rate: float | None = None) -> list[RecordingInfo]:
    return [
        RecordingInfo(
            row.metadata["name"],
            row.metadata["label"],
            get_resampled_length(row.sample_count, row.sample_rate, rate or row.sample_rate),
            *cast("Any", map(row.metadata.get, ("bearing_id", "machine", "condition", "rpm"))),
        )
        for row in rows
    ]


def _build_metadata(
    kept: Sequence[RecordingSummary], split: Split, has_context: bool
) -> tuple[list[RecordingMetadata], list[str]]:
    """Return each recording's metadata with its context values, and the fields that are withheld as confounds."""
    labels = [row.metadata["label"] for row in kept]

    def get_complete_field(field: str) -> list[Any] | None:
        """Return every recording's `field`, or None if any lacks it, as its presence could identify the class."""
        values: list[Any] = [row.metadata.get(field) for row in kept]
        return values if all(values) else None

    speeds, orders = map(get_complete_field, ("rpm", "orders"))
    bearings = get_complete_field("bearing_id") and identify_bearings(_describe_recordings(kept))
    confounds = []
    if speeds and not (speeds := get_context_speeds(speeds, labels, split)):
        confounds.append("rpm")
    if orders and is_confounded([bpfi for bpfi, *_ in orders], labels, split):
        confounds.append("bearing")
        orders = None
    speeds = speeds if has_context else None
    records = [row.metadata.copy() for row in kept]
    for index, record in enumerate(records):
        record.pop("origin", None)
        record["samples_sha256"], record["group"] = kept[index].sha256, split.groups[index]
        record["told_rpm"] = speeds[index] if speeds else None
        record["told_orders"] = list(orders[index]) if speeds and orders else None
        record["told_bearing"] = bearings[index] if bearings else None
    return records, confounds


def _plan_folds(
    kept: Sequence[RecordingSummary],
    records: Sequence[RecordingMetadata],
    split: Split,
    folds: int,
    rate: float,
    layout: WindowLayout,
    notes: list[str],
) -> tuple[Windowing, list[WindowPosition]]:
    """Return windows that fit every recording and their positions. Add the segments to `records`; extend `notes`."""
    segment_count, min_segments = (SEGMENT_COUNT, 2) if split.folds else (folds, folds)
    speeds = [rpm for record in records if (rpm := record["told_rpm"])]
    durations = [row.sample_count // min_segments / row.sample_rate for row in kept]
    revolutions = layout.get("revolutions") or 0
    windowing = choose_windowing(rate, durations, speeds, layout["length"], revolutions)
    if revolutions and 0 < sum(bool(record.get("rpm")) for record in records) < len(records):
        notes.append("Some rows have no `rpm`, so windows are not sized in revolutions.")
    actual, requested = (
        (windowing.revolutions, revolutions) if windowing.revolutions else (windowing.samples, layout["length"])
    )
    if actual < requested:
        notes.append("Windows were shortened to fit the shortest recording. Longer recordings may score better.")
    infos = _describe_recordings(kept, windowing.sample_rate)
    lengths = [windowing.get_length(record["told_rpm"]) for record in records]
    raise_errors(
        [
            f"{row.location} has {row.sample_count:,} samples, and training needs at least "
            f"{min_segments * windowing.get_span(length, row.sample_rate):,} of it. Use a longer "
            "one, or remove the row."
            for row, info, length in zip(kept, infos, lengths, strict=True)
            if info.sample_count < min_segments * length
        ]
    )
    channel_count = len(layout.get("channel_names", [""]))
    if segment_count * channel_count * sum(lengths) > MAX_SAMPLES:
        raise InputError(
            f"{len(kept):,} recordings would produce over {MAX_SAMPLES:,} samples of windows. List fewer, or lower "
            "`window_revolutions` or `window_samples`."
        )
    class_count = len({info.label for info in infos})
    window_size = channel_count * round(statistics.fmean(lengths))
    max_per_class = layout.get("most_samples", MAX_SAMPLES) // (class_count * window_size)
    per_class = min(layout.get("per_class") or max_per_class, max_per_class)
    positions, starts = place_fold_windows(infos, lengths, segment_count, per_class)
    for index, record in enumerate(records):
        record["stretch_starts"] = starts[index]
        record["stretch_folds"] = [split.folds[index]] * len(starts[index]) if split.folds else list(range(folds))
    return windowing, positions


def _make_unique_names(kept: Sequence[RecordingSummary]) -> list[str]:
    """Return a unique name for each of `kept`: channels of one file need separate noise and power."""
    counts: Counter[str] = Counter()
    names = []
    for row in kept:
        name = row.metadata["name"]
        names.append(f"{name} ({row.input_index + 1})" if counts[name] else name)
        counts[name] += 1
    return names
