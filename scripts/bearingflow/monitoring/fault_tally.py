"""Chooses a bearing's main fault, and its other faults, from the detections since a fault rule became active."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bearingflow.monitoring.symptoms import BaselineComparison, compute_bearing_level_db
from bearingflow.physics.names import FAULT_LOCATIONS

DECAY = 0.9  # of the weights of earlier detections, at each new one
SWITCH_RATIO = 3.0  # damage spreads to other components, so the first one stays until it is clearly outweighed
MIN_OTHER_RATIO, MIN_OTHER_COUNT = 0.3, 3


@dataclass
class FaultTally:
    """Weights each detection by its power and recency, so that a large fault outweighs earlier faint lines."""

    fault: str | None = None
    _weights: dict[str, float] = field(default_factory=dict)
    _counts: dict[str, int] = field(default_factory=dict)
    _compound_faults: set[str] = field(default_factory=set)

    @property
    def other_faults(self) -> tuple[str, ...]:
        """The other locations of notable weight that were detected repeatedly, or together with another."""
        min_weight = MIN_OTHER_RATIO * self._weights.get(self.fault or "", 0.0)
        return tuple(
            name
            for name in FAULT_LOCATIONS
            if name != self.fault
            and (name in self._compound_faults or self._counts.get(name, 0) >= MIN_OTHER_COUNT)
            and self._weights[name] >= min_weight
        )

    def add_visit(self, comparisons: Iterable[BaselineComparison]) -> None:
        """Add the detections in `comparisons`, which are those of one visit."""
        powers: dict[str, float] = {}
        for comparison in comparisons:
            if (fault := comparison.fault) and (levels := comparison.reading.levels):
                names = (fault, *(comparison.detection.other_faults if comparison.detection else ()))
                for name in names:
                    powers[name] = powers.get(name, 0.0) + 10 ** (compute_bearing_level_db(levels) / 10)
                self._compound_faults.update(names if len(names) > 1 else ())
        if not powers:
            return
        self._counts |= {name: self._counts.get(name, 0) + 1 for name in powers}
        previous = self._weights
        self._weights = {name: DECAY * previous.get(name, 0.0) + powers.get(name, 0.0) for name in previous | powers}
        self.fault = max(self._weights, key=self._rank_fault)

    def _rank_fault(self, name: str) -> tuple[bool, float]:
        return name in FAULT_LOCATIONS, self._weights[name] * (SWITCH_RATIO if name == self.fault else 1.0)
