"""The position of each window in its recording, and its subset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bearingflow.errors import InputError
from bearingflow.seeds import create_rng, derive_seed
from bearingflow.sheets.labels import is_healthy
from bearingflow.windows.segmenting import space_offsets
from bearingflow.windows.splits import BUFFER, TEST, TRAIN, VALIDATION, RecordingInfo, Split, select_test_recordings

VALIDATION_FRACTION = 0.2
SEGMENT_COUNT = 4  # of a recording that is held out whole; the last one validates
MAX_BLOCKS = 8  # of a recording whose subsets are interleaved


class WindowPosition(NamedTuple):
    recording: int
    offset: int
    split: str


class _Span(NamedTuple):
    recording: int
    start: int
    stop: int


def place_windows(
    recordings: Sequence[RecordingInfo],
    split: Split,
    *,
    length: int,
    hop: int,
    test_share: float = 0.25,
    per_class: int | None = None,
    long_tail: Mapping[str, int] | None = None,
    few_shot: bool = False,
    interleaved: bool = False,
    shots: int | None = None,
    seed: int = 0,
) -> list[WindowPosition]:
    """Return window positions for one test subset, by recording and time: `per_class` per class, or all that fit.

    Windows have `length` samples. `hop` shrinks where a subset is too short for its count. Only a split by `window`
    lets subsets share samples; one by `draw` leaves the test recordings to be drawn later. `long_tail` replaces
    `per_class`: the training windows of the `healthy` class and of each `fault` class, and the `test` windows of every
    class. With `few_shot` or `long_tail`, `seed` draws the training windows from all that fit. With `interleaved`, the
    subsets of a split by time alternate along each recording, so each covers the speed profile. With `shots`, the
    training subset is all that fit and at least that many per class, and has no validation windows.
    """
    test_count = max(1, round(per_class * test_share)) if per_class else None
    train_count = per_class - test_count if per_class and test_count else None
    subsets: dict[tuple[int, int], str] = {}
    if long_tail:
        subsets = _sample_long_tail(recordings, length, hop, split, test_share, long_tail, seed)
    elif split.by == "window":
        for label, spans in _group_by_label(recordings, _get_full_spans(recordings)).items():
            starts = _select_starts(recordings, spans, length, hop, per_class)
            ranks = create_rng("split", label, seed).permutation(len(starts))
            count = max(1, round(len(starts) * test_share))
            subsets |= {start: TEST if rank < count else TRAIN for start, rank in zip(starts, ranks, strict=True)}
    else:
        if interleaved:
            training, test = _interleave_spans(recordings, length, test_share)
        else:
            training, test = _split_spans(recordings, split, test_share)
        for subset, subset_spans, requested in ((TRAIN, training, train_count), (TEST, test, test_count)):
            draw_seed = seed if few_shot and subset == TRAIN else None
            for spans in _group_by_label(recordings, subset_spans).values():
                takes_all = shots and subset == TRAIN and split.by != "draw"
                starts = _select_starts(recordings, spans, length, hop, None if takes_all else requested, draw_seed)
                if takes_all and len(starts) < (shots or 0):
                    starts = _select_starts(recordings, spans, length, hop, shots)
                subsets |= dict.fromkeys(starts, subset)
    positions = [WindowPosition(*start, subsets[start]) for start in sorted(subsets)]
    if shots:
        return positions
    positions = _assign_validation(positions, length)
    if split.by != "draw":
        _check_subsets(recordings, positions, length, long_tailed=bool(long_tail))
    return positions


def place_fold_windows(
    recordings: Sequence[RecordingInfo], lengths: Sequence[int], segment_count: int, per_class: int | None
) -> tuple[list[WindowPosition], list[list[int]]]:
    """Return positions of windows of `lengths`, and the starts of each recording's `segment_count` segments.

    No window crosses a segment boundary, so any segment can test or validate. The returned subsets are those of a fit
    that holds nothing out.
    """
    positions, segment_starts = [], []
    recording_counts = Counter(recording.label for recording in recordings)
    for index, (recording, length) in enumerate(zip(recordings, lengths, strict=True)):
        count = min(segment_count, recording.sample_count // length)
        edges = [number * recording.sample_count // count for number in range(count + 1)]
        max_count = max(1, (per_class or recording.sample_count) // (recording_counts[recording.label] * count))
        for number in range(count):
            subset = VALIDATION if number == count - 1 else TRAIN
            starts = space_offsets(edges[number], edges[number + 1], length, max_count).tolist()
            positions += [WindowPosition(index, start, subset) for start in starts]
        segment_starts.append(edges[:-1])
    return positions, segment_starts


def _sample_long_tail(
    recordings: Sequence[RecordingInfo],
    length: int,
    hop: int,
    split: Split,
    test_fraction: float,
    counts: Mapping[str, int],
    seed: int,
) -> dict[tuple[int, int], str]:
    """Return the subset by (recording, offset). In long enough recordings, sets are nested and share test windows."""
    subsets: dict[tuple[int, int], str] = {}
    test_count = counts["test"]
    train_counts = {info.label: counts["healthy" if is_healthy(info.label) else "fault"] for info in recordings}
    if split.by == "window":
        for label, spans in _group_by_label(recordings, _get_full_spans(recordings)).items():
            starts = _select_starts(recordings, spans, length, hop, None)
            if len(starts) < test_count + train_counts[label]:
                starts = _select_starts(recordings, spans, length, hop, test_count + train_counts[label])
            drawn = create_rng("split", label, seed).permutation(len(starts))[: test_count + train_counts[label]]
            subsets |= {starts[index]: TEST if rank < test_count else TRAIN for rank, index in enumerate(drawn)}
        return subsets
    for subset, subset_spans in zip((TRAIN, TEST), _split_spans(recordings, split, test_fraction), strict=True):
        for label, spans in _group_by_label(recordings, subset_spans).items():
            count, draw_seed = (test_count, None) if subset == TEST else (train_counts[label], seed)
            subsets |= dict.fromkeys(_select_starts(recordings, spans, length, hop, count, draw_seed), subset)
    return subsets


def _get_full_spans(recordings: Sequence[RecordingInfo]) -> list[_Span]:
    return [_Span(index, 0, recording.sample_count) for index, recording in enumerate(recordings)]


def _split_spans(
    recordings: Sequence[RecordingInfo], split: Split, test_fraction: float
) -> tuple[list[_Span], list[_Span]]:
    spans = _get_full_spans(recordings)
    if split.by == "draw":
        return spans, []
    if split.folds is None:
        cuts = [round(recording.sample_count * (1 - test_fraction)) for recording in recordings]
        pairs = list(zip(spans, cuts, strict=True))
        return [span._replace(stop=cut) for span, cut in pairs], [span._replace(start=cut) for span, cut in pairs]
    is_test = select_test_recordings(recordings, split.folds, test_fraction)
    return [span for span in spans if not is_test[span.recording]], [span for span in spans if is_test[span.recording]]


def _interleave_spans(
    recordings: Sequence[RecordingInfo], length: int, fraction: float
) -> tuple[list[_Span], list[_Span]]:
    """Return the training and test spans of equal blocks, whose last `fraction` is tested; each span fits two windows.

    The blocks depend on their recording alone, so windows cut for an adaptation never overlap the test windows.
    """
    blocks = []
    for index, recording in enumerate(recordings):
        block_count = int(np.clip(recording.sample_count * min(fraction, 1 - fraction) // (2 * length), 1, MAX_BLOCKS))
        for block in range(block_count):
            start, stop = (edge * recording.sample_count // block_count for edge in (block, block + 1))
            # Where windows are fewer than blocks, the first spans get them: another block of each recording.
            rank = (block + index) % block_count
            blocks.append((rank, index, start, stop - round((stop - start) * fraction), stop))
    blocks.sort()
    training = [_Span(index, start, cut) for _, index, start, cut, _ in blocks]
    return training, [_Span(index, cut, stop) for _, index, _, cut, stop in blocks]


def _group_by_label(recordings: Sequence[RecordingInfo], spans: Sequence[_Span]) -> dict[str, list[_Span]]:
    grouped: dict[str, list[_Span]] = {}
    for span in spans:
        grouped.setdefault(recordings[span.recording].label, []).append(span)
    return grouped


def _select_starts(
    recordings: Sequence[RecordingInfo],
    spans: Sequence[_Span],
    length: int,
    hop: int,
    total: int | None,
    draw_seed: int | None = None,
) -> list[tuple[int, int]]:
    """Return (recording, offset) of `total` windows shared among `spans`: the first ones, or drawn by `draw_seed`."""
    if draw_seed is not None:
        spans = sorted(spans, key=lambda span: derive_seed("spans", span.recording, draw_seed))
    starts = []
    for rank, span in enumerate(spans):
        last_offset = span.stop - span.start - length
        count = max(1, last_offset // hop + 1) if total is None else len(range(rank, total, len(spans)))
        if last_offset < count - 1:
            raise InputError(
                f"{recordings[span.recording].name} is too short: {span.stop - span.start} samples in one subset "
                f"cannot hold {count} window(s) of {length}. Use fewer or shorter windows."
            )
        step = min(hop, last_offset // max(count - 1, 1))
        indices = list(range(count))
        if draw_seed is not None and step == hop:
            rng = create_rng("windows", span.recording, draw_seed)
            indices = rng.permutation(last_offset // hop + 1)[:count].tolist()
        starts += [(span.recording, span.start + index * step) for index in indices]
    return starts


def _assign_validation(positions: list[WindowPosition], length: int) -> list[WindowPosition]:
    """Return `positions` with the last fifth of each recording's training windows assigned to validation."""
    offsets: dict[int, list[int]] = {}
    for window in positions:
        if window.split == TRAIN:
            offsets.setdefault(window.recording, []).append(window.offset)
    boundaries: dict[int, float] = {}
    for recording, starts in offsets.items():
        start = starts[-max(1, round(len(starts) * VALIDATION_FRACTION))]
        boundaries[recording] = start if starts[0] + length <= start else np.inf

    def get_subset(window: WindowPosition) -> str:
        if window.split == TEST or window.offset + length <= boundaries[window.recording]:
            return window.split
        return VALIDATION if window.offset >= boundaries[window.recording] else BUFFER

    return [window._replace(split=get_subset(window)) for window in positions]


def _check_subsets(
    recordings: Sequence[RecordingInfo], positions: Sequence[WindowPosition], length: int, *, long_tailed: bool
) -> None:
    present = {(recordings[window.recording].label, window.split) for window in positions}
    tested = {label for label, subset in present if subset == TEST}
    for label in dict.fromkeys(recording.label for recording in recordings):
        # A rare class with many recordings has too few windows in each to reserve one for validation.
        needed = (TRAIN,) if long_tailed and not is_healthy(label) else (TRAIN, VALIDATION)
        if not tested or any((label, subset) not in present for subset in needed):
            raise InputError(
                f"Class {label!r} has too few windows of {length} samples to train, validate and test on. "
                "Use longer recordings, more windows or shorter ones."
            )
