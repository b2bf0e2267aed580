"""Applies the geometry that a bearing's earlier visits agree on to its next detection, if it is only estimated."""

from dataclasses import dataclass, field

from bearingflow.bearings.estimation import describe_estimate
from bearingflow.bearings.history import DetectedLine, LearnedGeometry, learn_geometry
from bearingflow.monitoring.readings import CandidateList
from bearingflow.physics.detection import Detection
from bearingflow.physics.fault_evidence import IMPACTS, LINE_ORDERS, LOCATIONS, ORDERS, FaultEvidence
from bearingflow.physics.names import BEARING_FAULT, FAULT_LOCATIONS, FAULT_VERDICTS

MAX_LINE_COUNT = 15  # only the latest lines count, so that a long run of faint ones cannot hide a later fault


@dataclass
class GeometryHistory:
    """The fault lines of one bearing's visits, and the estimated geometry that they agree on."""

    _candidates: CandidateList | None = None
    _lines: list[DetectedLine] = field(default_factory=list)
    _geometry: LearnedGeometry | None = None

    def add_line(self, candidates: CandidateList | None, line: DetectedLine | None) -> None:
        """Record a visit of the bearing with `candidates`. `line` is its `get_detected_line`, before relocation."""
        self._candidates = candidates
        if line and line.location in FAULT_LOCATIONS:
            self._lines = [*self._lines[1 - MAX_LINE_COUNT :], line]
            geometry = self._geometry
            if not (geometry and line.location in geometry.locations and geometry.locate_line(line) == line.location):
                self._geometry = learn_geometry(candidates or (), self._lines)

    def relocate_fault(self, detection: Detection, line: DetectedLine | None) -> Detection:
        """Return `detection`, whose impacts are `line`, with the location that the learned geometry gives them."""
        if not (self._geometry and line):
            return detection
        verdict = self._geometry.locate_line(line) or BEARING_FAULT
        if verdict == detection.verdict:
            return detection
        growth_db = dict(detection.growth_db)
        if detection.verdict in growth_db:
            growth_db[verdict] = growth_db.pop(detection.verdict)
        name = f"the {FAULT_LOCATIONS[verdict]}'s" if verdict in FAULT_LOCATIONS else "no fault order"
        reason = f"{detection.reason} In the geometry that earlier visits fit, order {line.order:.2f} is {name}."
        return detection._replace(verdict=verdict, other_faults=(), reason=reason, growth_db=growth_db)

    def describe_geometry(self) -> str | None:
        """Return a sentence on the estimate and what was learned of it, or None if the geometry is not estimated."""
        return self._geometry.describe() if self._geometry else describe_estimate(self._candidates or (), None, "")


def get_detected_line(detection: Detection, evidence: FaultEvidence) -> DetectedLine | None:
    """Return the line behind the fault in `detection`, or None without one. `evidence` is that of its axis."""
    verdict = detection.verdict
    if verdict not in FAULT_VERDICTS:
        return None
    index = LOCATIONS.index(verdict) if verdict in LOCATIONS else IMPACTS
    orders = ORDERS if verdict == evidence.verdict and index != IMPACTS else LINE_ORDERS
    return DetectedLine(verdict, float(evidence.values[orders][index]))
