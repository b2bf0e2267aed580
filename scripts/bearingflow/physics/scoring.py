"""The score of each fault location of each candidate bearing, at one shaft speed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bearingflow.arrays import BoolArray
from bearingflow.dsp.harmonic_series import HARMONICS, TOLERANCE, list_fault_series
from bearingflow.physics.detector import score_candidates
from bearingflow.physics.evidence import MIN_IMPACTS, SPEED_JITTER, OrderSpectra
from bearingflow.physics.findings import MIN_LOG_ODDS, FaultLines, Hypothesis, ImpactSize
from bearingflow.physics.impacts import has_sidebands, measure_sidebands
from bearingflow.physics.measures import INTERFERENCE_HZ, SMEARING
from bearingflow.physics.names import BEARING_FAULT, FAULT_LOCATIONS, INCONCLUSIVE
from bearingflow.physics.other_sources import is_shaft_harmonic, select_bearing_tones
from bearingflow.physics.thresholds import Thresholds
from bearingflow.physics.tones import Tones, ToneSeries
from bearingflow.recordings.source import Candidate, Source
from bearingflow.shaft_speed.analysis import MAX_SPEED_RATIO
from bearingflow.shaft_speed.estimation import Speed

UNCONFIRMED_TOLERANCE = 0.035  # relative error of a fault order at a speed that the signal does not show
DISTINCT_ORDERS = 0.005  # relative difference below which candidates share one fit
TYPICAL_AMPLITUDE = 0.3  # of a fault's harmonics in the unwhitened envelope, relative to the RMS
TYPICAL_DEPTH, GAUSSIAN_KURTOSIS = 0.5, 3.0
RATTLE_SIDEBANDS = 0.8  # median depth of two pairs of shaft sidebands, relative to their harmonic's
RACES = ("inner", "outer")


class OrderCandidate(NamedTuple):
    """A fault at `location` of `bearing`, to be searched near `order`."""

    location: str
    order: float
    bearing: Candidate
    penalty: float = 0.0  # in log odds


@dataclass(frozen=True)
class SpeedScorer:
    """Scores hypotheses on `spectra`, whose orders refer to `speed`."""

    spectra: OrderSpectra
    speed: Speed
    is_confirmed: bool
    tones: Tones | None  # None at an alternative speed, where another shaft's harmonics would pass for a fault's
    kurtosis: float  # of the signal
    source: Source
    thresholds: Thresholds
    penalty: float = 0.0  # of this speed, in log odds

    def score_locations(self, locations: Iterable[str], bearings: Sequence[Candidate]) -> list[Hypothesis]:
        """Return a hypothesis for each testable one of `locations` of each of `bearings`. Equal orders share a fit."""
        groups = [group for location in locations for group in self._group_orders(location, bearings)]
        if not groups:
            return []
        pairs = zip(self.score_orders([candidate for candidate, _ in groups]), groups, strict=True)
        return [hypothesis._replace(bearing=bearing) for hypothesis, (_, members) in pairs for bearing in members]

    def score_orders(self, candidates: Sequence[OrderCandidate]) -> list[Hypothesis]:
        """Return a hypothesis for each of `candidates`."""
        orders, cage_orders = np.array([(item.order, item.bearing.orders.ftf) for item in candidates]).T
        tolerance = TOLERANCE if self.speed.is_measured else UNCONFIRMED_TOLERANCE
        patterns = [self.get_pattern(candidate.location) for candidate in candidates]
        scores = score_candidates(self.spectra, patterns, orders, cage_orders, tolerance)
        shaft_hz, size_weights, hypotheses = self.spectra.shaft_hz, self.thresholds.get_size_weights(), []
        for candidate, log_odds, order, row, depth in zip(candidates, *(item.tolist() for item in scores), strict=True):
            location, nominal, bearing, penalty = candidate
            amplitude, probability = self._measure_amplitude(order), float(special.expit(log_odds))
            penalty += self.penalty
            lines = FaultLines(probability, order, order * shaft_hz, depth, amplitude, row, log_odds - penalty)
            series = None
            if location in RACES:
                size = self._measure_size(location, lines)
                series, tone_log_odds = self._score_tones(nominal, tolerance)
                lines = lines._replace(log_odds=size.score(size_weights), tone_log_odds=tone_log_odds, size=size)
                if series and tone_log_odds > max(lines.log_odds + penalty, self.thresholds.suspect):
                    hz = series.order * shaft_hz
                    lines = lines._replace(log_odds=tone_log_odds - penalty, order=series.order, hz=hz)
                else:
                    series = None
            verdict, caveat = self._limit_verdict(location, lines, bearing)
            hypotheses.append(Hypothesis(location, lines, self.speed, bearing, verdict, caveat, series))
        return hypotheses

    def get_pattern(self, location: str) -> str:
        """Return the location whose sidebands `location` has: a defect on the rotating ring passes the load zone."""
        is_swapped = self.source.outer_ring_turns and location in RACES
        return RACES[1 - RACES.index(location)] if is_swapped else location

    def _group_orders(
        self, location: str, bearings: Sequence[Candidate]
    ) -> list[tuple[OrderCandidate, list[Candidate]]]:
        """Return each distinct, testable order of `location` among `bearings`, with the bearings that have it."""
        groups: dict[tuple[int, int], tuple[float, list[Candidate]]] = {}
        for bearing in bearings:
            order = next(series.order for series in list_fault_series(bearing.orders) if series.fault == location)
            if MIN_IMPACTS * self.spectra.resolution <= order < self.spectra.orders[-1] / 2:
                cage_key = round(bearing.orders.ftf / DISTINCT_ORDERS) if location == "ball" else 0
                groups.setdefault((round(math.log(order) / DISTINCT_ORDERS), cage_key), (order, []))[1].append(bearing)
        penalty = self.thresholds.geometry_search * math.log(len(groups) or 1)
        return [(OrderCandidate(location, order, members[0], penalty), members) for order, members in groups.values()]

    def _measure_amplitude(self, order: float) -> float:
        spectra, harmonics = self.spectra, order * np.arange(1, HARMONICS + 1)
        half_width = spectra.step + SMEARING / 2 * harmonics
        starts, stops = spectra.to_index(harmonics - half_width), spectra.to_index(harmonics + half_width)
        return math.hypot(*(spectra.amplitude[a : b + 1].max() for a, b in zip(starts, stops, strict=True)))

    def _measure_size(self, race: str, lines: FaultLines) -> ImpactSize:
        """Return the size of the impacts at `lines` of `race`. After a change, rerun `localisation_weights`."""
        amplitude_ratio = lines.amplitude / (TYPICAL_AMPLITUDE * self.spectra.band_rms + 1e-30)
        # Kurtosis counts only as far as this series is deep, since any transient raises it.
        impulsiveness = min(self.kurtosis / GAUSSIAN_KURTOSIS, lines.depth / TYPICAL_DEPTH)
        is_stationary = self.get_pattern(race) == "outer"  # it has no sidebands to add to the detector's evidence
        features = (
            min(math.log(max(amplitude_ratio, 1 / math.e)), 1),
            min(math.log(max(impulsiveness, 1)), 2),
            float(is_stationary),
            1.0,
        )
        return ImpactSize(features, self._limit_size(lines, is_stationary), lines.log_odds)

    def _limit_size(self, lines: FaultLines, is_stationary: bool) -> float:
        """Return the most log odds that size may add: none if `lines` may be the shaft's, the mains' or a rattle's."""
        spectra, order = self.spectra, lines.order
        # Equal sidebands mean one short burst per revolution. A defect under a static load rings all the time.
        if is_stationary and lines.depth >= TYPICAL_DEPTH:
            sidebands = [measure_sidebands(spectra, lines.row, harmonic * order) for harmonic in (1, 2)]
            if np.median(sidebands) > RATTLE_SIDEBANDS:
                return -self.thresholds.rattle
        if not self.tones or is_shaft_harmonic(self.tones, order, spectra.resolution):
            return 0.0
        is_unbalanced = is_stationary and self.tones.shaft_rms > spectra.band_rms
        mains_orders = np.outer(INTERFERENCE_HZ, [1, 2, 3]) / spectra.shaft_hz
        is_mains = np.abs(mains_orders - order).min() < spectra.resolution / 2 + SPEED_JITTER * order
        return 0.0 if is_unbalanced or is_mains else self.thresholds.max_size

    @cached_property
    def _is_bearing_tone(self) -> BoolArray:
        assert self.tones
        return select_bearing_tones(self.tones, self.source, self.spectra.shaft_hz)

    def _score_tones(self, order: float, tolerance: float) -> tuple[ToneSeries | None, float]:
        if not self.tones:
            return None, MIN_LOG_ODDS
        series, table = self.tones.fit_series(order, tolerance, self._is_bearing_tone), self.thresholds
        # Without a measured speed, tones near an integer order may be a shaft harmonic's.
        if not series.run_length or not (self.speed.is_measured or abs(round(order) / series.order - 1) > tolerance):
            return None, MIN_LOG_ODDS
        power_term = table.tone_weight * math.log(series.power_fraction / table.tone_power_fraction + 1e-9)
        return series, max(min(series.run_length - table.tone_run_length, power_term), MIN_LOG_ODDS)

    def _limit_verdict(self, location: str, lines: FaultLines, bearing: Candidate) -> tuple[str, str]:
        """Return the verdict that `lines` can support, and why. At a wrong speed, a stationary race fits any order."""
        if self.is_confirmed or self.get_pattern(location) == "outer":
            return location, ""
        if location == "cage":
            caveat = "That is the cage's rate, or the shaft's if the speed is wrong."
            return (location, "") if lines.order < 1 / MAX_SPEED_RATIO else (INCONCLUSIVE, caveat)
        if has_sidebands(self.spectra, lines.row, lines.order, bearing.orders.ftf if location == "ball" else 1.0):
            return location, ""
        return BEARING_FAULT, (
            f"At the stated speed that is the {FAULT_LOCATIONS[location]}'s rate, but its sidebands are missing and "
            "the speed is not confirmed."
        )
