"""References from other points of the same kind, for a point that has no healthy recording of its own."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice, takewhile

from bearingflow.monitoring.readings import VISIT_SPAN_DAYS, Reading, to_epoch_days
from bearingflow.monitoring.symptoms import WATCH_SCORE, score_accelerations
from bearingflow.physics.detection import Reference, build_reference
from bearingflow.physics.names import NO_FAULT

MIN_PEER_COUNT, MAX_PEER_COUNT = 2, 8
MAX_SPEED_RATIO = 1.25


class PeerReferences:
    """Holds each point's first healthy recording of each `Reading.kind`. `points` has the readings of each point."""

    def __init__(self, points: Iterable[Sequence[Reading]]) -> None:
        self._peers: dict[Hashable, list[tuple[float, int, Reading]]] = defaultdict(list)
        self._cache: dict[tuple[Hashable, tuple[int, ...]], Reference] = {}
        for point_index, readings in enumerate(points):
            for reading in select_peer_readings(readings):
                day = to_epoch_days(reading.time) if reading.time else -math.inf
                self._peers[reading.kind].append((day, point_index, reading))
        for peers in self._peers.values():
            peers.sort(key=lambda peer: peer[:2])

    def find_reference(self, point_index: int, reading: Reading, day: float) -> Reference | None:
        """Return a reference for `reading` of the point at `point_index`, from visits up to that of `day`."""
        rpm = reading.rpm or math.inf
        earlier = takewhile(lambda peer: peer[0] <= day + VISIT_SPAN_DAYS, self._peers.get(reading.kind, ()))
        matches = (
            (index, peer.evidence)
            for _, index, peer in earlier
            if index != point_index
            and peer.evidence
            and 1 / MAX_SPEED_RATIO <= (peer.rpm or 0) / rpm <= MAX_SPEED_RATIO
        )
        peers = dict(islice(matches, MAX_PEER_COUNT))
        if len(peers) < MIN_PEER_COUNT:
            return None
        if (key := (reading.kind, tuple(peers))) not in self._cache:
            self._cache[key] = build_reference(list(peers.values()), is_same_point=False)
        return self._cache[key]


def select_peer_readings(readings: Iterable[Reading]) -> list[Reading]:
    """Return the first healthy one of each kind among one point's `readings`. Only those serve other points."""
    selected: dict[Hashable, Reading] = {}
    for reading in sorted(readings, key=lambda reading: reading.time or ""):
        if reading.kind and reading.kind not in selected and reading.evidence and reading.rpm and _is_healthy(reading):
            selected[reading.kind] = reading
    return list(selected.values())


def _is_healthy(reading: Reading) -> bool:
    if not reading.levels or reading.verdict != NO_FAULT or reading.is_idle:
        return False
    return max(score_accelerations(reading, reading.levels)) < WATCH_SCORE
