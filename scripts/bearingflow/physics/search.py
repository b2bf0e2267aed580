"""One scored search of a segment over shaft speed, bearing and fault location.

Each hypothesis gets one score in log odds, by the table in `thresholds.py`. `decision.py` makes the verdict.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from bearingflow.arrays import FloatArray
from bearingflow.bearings.geometry import OrdersWithEstimatedBsf
from bearingflow.dsp.harmonic_series import TOLERANCE
from bearingflow.physics import impacts, reasons
from bearingflow.physics.evidence import OrderSpectra
from bearingflow.physics.findings import FaultLines, Hypothesis
from bearingflow.physics.names import BEARING_FAULT, FAULT_LOCATIONS, INCONCLUSIVE
from bearingflow.physics.other_sources import OtherSource
from bearingflow.physics.scoring import RACES, OrderCandidate, SpeedScorer
from bearingflow.physics.thresholds import Thresholds
from bearingflow.physics.tones import Tones
from bearingflow.recordings.source import Candidate, Source
from bearingflow.shaft_speed.analysis import ALTERNATIVE_FACTOR, EVIDENT_SCORE, SATURATION_SCORE, Segment
from bearingflow.shaft_speed.estimation import CLEAR_TONE_SCORE, SPEED_TOLERANCE, Speed

BALL_ORDER_ERROR = 0.08  # relative; BSF is inversely proportional to the ball diameter, the least known dimension
MIN_CONTACT_COSINE = 0.76  # with `BALL_ORDER_ERROR`, covers contact angles up to 45 degrees
WORN_CONTACT_COSINE = 0.866  # 30 degrees, about the most that a deep groove allows
SPECIFICITY = {INCONCLUSIVE: 0, BEARING_FAULT: 1, "cage": 2, "inner": 3, "outer": 3, "ball": 3}
"""The cage ranks below the other locations, as differences between the balls modulate every fault at the FTF."""


@dataclass(frozen=True)
class SegmentSearch:
    """The search of one segment. `spectra` and `tones` are in orders of its first speed."""

    spectra: OrderSpectra
    tones: Tones
    segment: Segment
    source: Source
    bearings: tuple[Candidate, ...]
    thresholds: Thresholds
    is_unbalanced: bool = False
    removed: tuple[OtherSource, ...] = ()
    _scorers: dict[Speed, SpeedScorer] = field(default_factory=dict, init=False)

    @cached_property
    def speed(self) -> Speed | None:
        """The first speed to test, or None if it is neither measured nor stated closely."""
        speed = self.segment.speed
        return speed if speed and (speed.is_measured or self.segment.uncertainty <= SPEED_TOLERANCE) else None

    @cached_property
    def hypotheses(self) -> list[Hypothesis]:
        """All tested hypotheses, best first. The wider, costlier stages run only until a fault is located."""
        hypotheses: list[Hypothesis] = []
        for stage in self._test_speeds, self._test_implied_speeds, self._test_contact_angle, self._test_other_orders:
            if not any(self.is_located(hypothesis) for hypothesis in hypotheses):
                hypotheses += stage()
        return sorted(hypotheses, key=self.get_rank, reverse=True)

    def is_detected(self, hypothesis: Hypothesis) -> bool:
        """Return whether `hypothesis` reaches the threshold of a fault."""
        return hypothesis.lines.log_odds >= self.thresholds.fault

    def is_located(self, hypothesis: Hypothesis) -> bool:
        """Return whether `hypothesis` is detected, and its evidence identifies a fault location."""
        return self.is_detected(hypothesis) and hypothesis.verdict in FAULT_LOCATIONS

    def get_rank(self, hypothesis: Hypothesis) -> tuple[int, float]:
        """Return the sort key: detected faults first, by specificity and then by their score and their speed's."""
        speed, log_odds, table = hypothesis.speed, hypothesis.lines.log_odds, self.thresholds
        if not self.is_detected(hypothesis):
            return -1 - (speed != self.speed), log_odds  # only the first speed can raise a suspicion
        speed_term = table.speed_weight * math.log1p(min(speed.score, SATURATION_SCORE)) if speed else 0
        nominal_term = table.nominal_speed * (speed is self.segment.nominal)
        return SPECIFICITY[hypothesis.verdict], log_odds + speed_term + nominal_term

    def get_scorer(self, speed: Speed) -> SpeedScorer:
        """Return the scorer of hypotheses at `speed`, with that speed's penalty."""
        if speed not in self._scorers:
            assert self.speed
            segment, ratio = self.segment, speed.hz / self.spectra.shaft_hz
            is_first, is_confirmed = speed == self.speed, segment.is_confirmed(speed)
            is_stronger = is_confirmed and speed.score >= ALTERNATIVE_FACTOR * segment.get_strict_score(self.speed)
            table = self.thresholds
            if segment.nominal and speed is not segment.nominal:  # tones fit a speed that was searched for more easily
                table = replace(table, tone_run_length=table.tone_run_length + table.alternative_speed)
            self._scorers[speed] = SpeedScorer(
                self.spectra if math.isclose(ratio, 1) else self.spectra.rescale_speed(ratio),
                speed,
                is_confirmed,
                self.tones if is_first else None,
                self.tones.kurtosis,
                self.source,
                table,
                0 if is_first or is_stronger or not self._is_alternative(speed) else self.thresholds.alternative_speed,
            )
        return self._scorers[speed]

    def _is_alternative(self, speed: Speed) -> bool:
        return bool(self.speed and speed in self.segment.list_alternative_speeds(self.speed))

    def _test_speed(self, speed: Speed, locations: tuple[str, ...]) -> list[Hypothesis]:
        scorer = self.get_scorer(speed)
        if not self.bearings:
            return self._test_any_order(scorer, self.source.balls)
        return scorer.score_locations(locations, self.bearings)

    @cached_property
    def first_hypotheses(self) -> list[Hypothesis]:
        """The hypotheses at the first speed."""
        return self._test_speed(self.speed, tuple(FAULT_LOCATIONS)) if self.speed else self._test_any_order(None)

    def _test_speeds(self) -> Iterator[Hypothesis]:
        """Test the first speed and its alternatives. A single low-order line, as of a cage, may be another shaft's."""
        yield from self.first_hypotheses
        if not (first := self.speed):
            return
        has_fault = any(self.is_detected(item) and item.verdict != INCONCLUSIVE for item in self.first_hypotheses)
        for speed in self.segment.list_alternative_speeds(first):
            if has_fault and not self.segment.is_confirmed(speed):
                continue
            is_weaker = self.get_scorer(speed).penalty > 0 and self.segment.is_confirmed(first)
            for hypothesis in self._test_speed(speed, ("inner", "outer", "ball")):
                order = hypothesis.lines.hz / first.hz
                # A harmonic of the better speed is no fault, unless that speed is itself the fault's rate.
                is_fault_rate = round(order) == 1 and not self.segment.is_stated(first)
                is_harmonic = is_weaker and impacts.is_integer_order(self.spectra, order) and not is_fault_rate
                if hypothesis.verdict != INCONCLUSIVE and not is_harmonic:
                    yield hypothesis

    def _test_implied_speeds(self) -> Iterator[Hypothesis]:
        """Test each race at the speed that its own lines imply, near the stated one, unless the speed is evident.

        An error in the stated speed or in the sample clock shifts all lines alike, so it rules out no fault.
        """
        first, segment = self.speed, self.segment
        if not (first and self.bearings and self.source.rpm) or segment.has_tachometer:
            return
        if segment.uncertainty > SPEED_TOLERANCE or first.score >= EVIDENT_SCORE:
            return
        stated = Speed(self.source.rpm / 60, is_measured=False)
        hypotheses = self._test_speed(stated, RACES) if first.is_measured else self.first_hypotheses
        for race, hypothesis in select_by_location(hypotheses).items():
            lines, bearing = hypothesis.lines, hypothesis.bearing
            if race not in RACES or not bearing or special.logit(lines.probability) < self.thresholds.retest:
                continue
            if not impacts.is_integer_order(self.spectra, lines.hz / np.array([stated.hz, first.hz])).any():
                nominal = bearing.orders.bpfi if race == "inner" else bearing.orders.bpfo
                scorer = self.get_scorer(stated._replace(hz=lines.hz / nominal))
                penalty = self.thresholds.geometry_search * math.log(len(self.bearings))
                yield from filter(
                    self.is_located, scorer.score_orders([OrderCandidate(race, nominal, bearing, penalty)])
                )

    def _test_contact_angle(self) -> Iterator[Hypothesis]:
        """Test each race at a larger contact angle, which an axial load gives once wear has opened the clearance.

        That raises the BPFO and lowers the BPFI by the same amount, since their sum is the count of rolling elements.
        """
        penalty, candidates = self.thresholds.contact_angle, []
        if not (self.speed and self.speed.is_measured and math.isfinite(penalty) and len(self.bearings) == 1):
            return
        bpfi, bpfo = self.bearings[0].orders[:2]
        shift = (1 - WORN_CONTACT_COSINE) * (bpfi - bpfo) / 2
        for race, order, change in ("inner", bpfi, -shift), ("outer", bpfo, shift):
            if abs(change) > TOLERANCE / 2 * order and any(item.location == race for item in self.first_hypotheses):
                candidates.append(OrderCandidate(race, order + change, self.bearings[0], penalty))
        for hypothesis in self.get_scorer(self.speed).score_orders(candidates) if candidates else ():
            offset = hypothesis.lines.order / (bpfi if hypothesis.location == "inner" else bpfo) - 1
            if self.is_located(hypothesis) and not impacts.is_integer_order(self.spectra, hypothesis.lines.order):
                caveat = f"That is {offset:+.0%} from the rate that its geometry gives, as at a larger contact angle."
                yield hypothesis._replace(caveat=caveat)

    def _test_other_orders(self) -> Iterator[Hypothesis]:
        """Test impacts at any order: as a ball fault of a slightly different geometry, and as an unexplained fault."""
        if not (self.speed and self.bearings and self.is_testable):
            return
        scorer, table = self.get_scorer(self.speed), self.thresholds
        series = impacts.find_free_series(self.spectra, self._tones_hz, None, scorer.is_confirmed)
        # Only impacts that are a fault at any order may contradict a known BSF.
        strong = [item for item in series if scorer.is_confirmed and item.log_odds - table.unexplained >= table.fault]
        for bearing in self.bearings:
            is_unknown = isinstance(bearing.orders, OrdersWithEstimatedBsf)
            if order := _select_ball_order(self.spectra, series if is_unknown else strong, bearing):
                [ball] = scorer.score_orders([OrderCandidate("ball", order, bearing)])
                caveat = f"That is {order / (2 * bearing.orders.bsf) - 1:+.0%} from the rate that its geometry gives."
                yield ball._replace(caveat=ball.caveat or ("" if is_unknown else caveat))
                break
        for hypothesis in self._build_free_hypothesis(series, scorer):
            penalty = scorer.is_confirmed * table.unexplained
            penalty += scorer.is_confirmed * (hypothesis.verdict == INCONCLUSIVE) * table.synchronous
            caveat = f"{hypothesis.caveat or 'They fit no one part of this bearing.'} {reasons.CHECK_ADVICE}"
            lines = hypothesis.lines._replace(log_odds=hypothesis.lines.log_odds - penalty)
            yield hypothesis._replace(lines=lines, caveat=caveat)

    def _test_any_order(self, scorer: SpeedScorer | None, ball_count: int | None = None) -> list[Hypothesis]:
        """Test impacts at any order of an unknown bearing with `ball_count` elements, at the speed of `scorer`."""
        spectra, is_confirmed = (scorer.spectra, scorer.is_confirmed) if scorer else (self.spectra, False)
        series = impacts.find_free_series(spectra, self._tones_hz, ball_count, is_confirmed)
        hypotheses = self._build_free_hypothesis(series, scorer)
        if hypotheses and is_confirmed and hypotheses[0].verdict == BEARING_FAULT:
            outer_rotates = self.source.outer_ring_turns
            race, caveat = impacts.identify_race(spectra, series, ball_count, outer_rotates, self.is_unbalanced)
            return [hypotheses[0]._replace(location=race, verdict=race, caveat=caveat)]
        return hypotheses

    def _build_free_hypothesis(
        self, series: list[impacts.ImpactSeries], scorer: SpeedScorer | None
    ) -> list[Hypothesis]:
        if not series:
            return []
        spectra, (log_odds, order, row, _) = scorer.spectra if scorer else self.spectra, series[0]
        score = log_odds - (scorer.penalty if scorer else 0)
        lines = FaultLines(float(special.expit(log_odds)), order, order * spectra.shaft_hz, 0, 0, row, score)
        is_synchronous = impacts.is_integer_order(spectra, order)
        verdict, caveat = (
            (INCONCLUSIVE, "That may be a harmonic of the shaft.") if is_synchronous else (BEARING_FAULT, "")
        )
        return [Hypothesis(BEARING_FAULT, lines, scorer.speed if scorer else None, None, verdict, caveat)]

    @cached_property
    def _tones_hz(self) -> FloatArray:
        frequencies_hz, scores, _ = self.segment.profile.spectrum.tones
        return frequencies_hz[scores > CLEAR_TONE_SCORE]

    @property
    def is_testable(self) -> bool:
        """Whether the spectra resolve the races and the ball of a stated bearing."""
        tested = {hypothesis.location for hypothesis in self.first_hypotheses}
        return not (self.speed and self.bearings) or tested >= {"inner", "outer", "ball"}


def select_by_location(hypotheses: list[Hypothesis]) -> dict[str, Hypothesis]:
    """Return the best-scoring of `hypotheses` for each location, best first."""
    best: dict[str, Hypothesis] = {}
    for hypothesis in sorted(hypotheses, key=lambda item: -item.lines.log_odds):
        best.setdefault(hypothesis.location, hypothesis)
    return best


def _select_ball_order(spectra: OrderSpectra, series: list[impacts.ImpactSeries], bearing: Candidate) -> float | None:
    """Return the best order of `series` that has cage sidebands and may be the ball order of `bearing`."""
    orders = bearing.orders
    low = (MIN_CONTACT_COSINE if isinstance(orders, OrdersWithEstimatedBsf) else 1) - BALL_ORDER_ERROR
    race_orders = np.outer([orders.bpfi, orders.bpfo], [1, 2])
    for _, order, row, is_ball_like in series:
        is_in_range = is_ball_like and low <= order / (2 * orders.bsf) <= 1 + BALL_ORDER_ERROR
        is_apart = is_in_range and np.abs(order / race_orders - 1).min() > TOLERANCE
        if is_apart and impacts.has_sidebands(spectra, row, order, orders.ftf):
            return order
    return None
