"""Replays a plant's bearings, each from its checkpoint in the last run's cache if that is still valid.

A checkpoint is valid while the bearing's names, its recordings and events up to the checkpoint's last visit, and the
references that it took from other bearings are unchanged. Otherwise the bearing is replayed from its first visit.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

from bearingflow.monitoring.bearing_logs import BearingLog
from bearingflow.monitoring.recording_results import RecordingResult
from bearingflow.monitoring.result_cache import ResultCache
from bearingflow.monitoring.status import (
    BearingCondition,
    PointRecords,
    Replay,
    compute_conditions,
    find_outdated_replays,
)
from bearingflow.sheets.events import Event

MIN_RECORDING_COUNT = 12  # fewer are replayed about as fast as their checkpoint is read and written


class BearingInputs(NamedTuple):
    """One bearing's `results` and `events`, in order of time. The undated results come last."""

    machine: str | None
    name: str
    results: Sequence[RecordingResult]
    events: Sequence[Event]


class Checkpoint(NamedTuple):
    """A bearing's `replay` of its dated recordings, whose inputs have `digest`. Its log is cached separately."""

    digest: bytes
    replay: Replay


def replay_bearings(
    bearings: Sequence[BearingInputs], cache: ResultCache
) -> Iterator[tuple[BearingCondition, BearingLog]]:
    """Yield the condition and the log of each of `bearings`. The checkpoints in `cache` do not change them."""
    checkpoints, logs = cache.open_section("checkpoints", Checkpoint), cache.open_section("logs", BearingLog)
    keys = [ascii(bearing[:2]).encode() for bearing in bearings]
    log_keys: dict[int, bytes] = {}

    def keep_replay(index: int, replay: Replay) -> None:
        bearing = bearings[index]
        if replay.reading_count >= MIN_RECORDING_COUNT and all(result.digest for result in bearing.results):
            digest = _hash_inputs(bearing, replay.reading_count)
            checkpoints.put(keys[index], Checkpoint(digest, replay))
            log_keys[index] = keys[index] + digest

    def build_point(index: int, checkpoint: Checkpoint | None) -> tuple[PointRecords, BearingLog]:
        bearing, replay, log = bearings[index], Replay(), BearingLog()
        if (
            checkpoint
            and _is_checkpoint_valid(checkpoint, bearing)
            and (cached_log := logs.get(keys[index] + checkpoint.digest, keep=False))
        ):
            replay, log = checkpoint.replay, cached_log
        readings = [bearing.results[row].to_reading(row) for row in range(replay.reading_count, len(bearing.results))]
        return PointRecords(readings, (), bearing.events, replay, partial(keep_replay, index)), log

    starts = [build_point(index, checkpoints.get(key, keep=False)) for index, key in enumerate(keys)]
    for index in find_outdated_replays([point for point, _ in starts]):
        starts[index] = build_point(index, None)
    conditions = compute_conditions([point for point, _ in starts])
    for index, (bearing, condition, (_, log)) in enumerate(zip(bearings, conditions, starts, strict=True)):
        dated = [item for item in condition.comparisons if item.reading.time]
        undated = condition.comparisons[len(dated) :]
        log.add_visits(bearing.machine, bearing.name, condition.history)
        log.add_recordings(dated, [bearing.results[item.reading.row].examination for item in dated], condition.history)
        if index in log_keys:
            logs.put(log_keys[index], log)
        if undated:
            log.add_recordings(undated, [bearing.results[item.reading.row].examination for item in undated], ())
        condition.comparisons.clear()  # the log replaces them, in less memory
        yield condition, log


def _is_checkpoint_valid(checkpoint: Checkpoint, bearing: BearingInputs) -> bool:
    """Return whether `checkpoint` has whole visits of `bearing`, and their inputs are unchanged."""
    if (count := checkpoint.replay.reading_count) > len(bearing.results):
        return False
    times = [result.source.time for result in bearing.results[count - 1 : count + 1]]
    return len(set(times)) == len(times) and checkpoint.digest == _hash_inputs(bearing, count)


def _hash_inputs(bearing: BearingInputs, count: int) -> bytes:
    """Return a digest of the first `count` results of `bearing`, and of the events up to the last of them."""
    last_time = bearing.results[count - 1].source.time or ""
    events = ascii([event for event in bearing.events if event.time <= last_time]).encode()
    return blake2b(b"".join([events, *[result.digest for result in bearing.results[:count]]])).digest()
