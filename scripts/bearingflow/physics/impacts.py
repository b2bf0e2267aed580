"""Detection of periodic, nonsynchronous impacts when the bearing's fault orders are unknown."""

from typing import NamedTuple

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.dsp.harmonic_series import HARMONICS
from bearingflow.physics.detector import CandidateScores, score_candidates
from bearingflow.physics.evidence import CLEAR_RATIO, MIN_IMPACTS, OrderSpectra
from bearingflow.physics.measures import INTERFERENCE_HZ
from bearingflow.physics.names import BEARING_FAULT, FAULT_LOCATIONS

RACE_ORDERS = (2.4, 19.0)  # of bearings with 7 to 30 rolling elements
RACE_FRACTIONS = {"outer": (0.35, 0.485), "inner": (0.515, 0.65)}  # race order / number of rolling elements
MIN_INNER_ORDER = 4.3
DECISION_MARGIN = 1.0  # in log odds
MAX_CANDIDATES = 12
TYPICAL_RATIO = 3.0  # `peak_ratio` of a race fault's weakest harmonic
SEARCH_PENALTY = 2.5  # log odds, for testing many orders; 3% of healthy simulated machines still exceed it
INTERFERENCE_PENALTY = 3.0
LOW_SPEED_RATIO = 0.45  # an unconfirmed speed may be twice the true one
PEAK_TOLERANCE = 0.01
SPEED_ERROR = 0.001
STRONG_SIDEBANDS, SECOND_SIDEBANDS, MIN_SIDEBANDS = 0.45, 0.3, 0.12  # relative to the carrier's depth
CAGE_ORDERS = np.arange(0.35, 0.49, 0.005)


class ImpactSeries(NamedTuple):
    """A series of impacts at `order`, found in the band with index `row`."""

    log_odds: float  # that a bearing defect causes it
    order: float
    row: int  # in `OrderSpectra`
    is_ball_like: bool = False


def find_impact_series(spectra: OrderSpectra, low: float, high: float, tones_hz: FloatArray) -> list[ImpactSeries]:
    """Score the largest peaks between orders `low` and `high`, best first. `tones_hz` are the raw signal's tones."""
    ratios = spectra.peak_ratio.max(axis=0)
    is_eligible = (spectra.orders >= max(low, MIN_IMPACTS * spectra.resolution)) & (ratios >= CLEAR_RATIO)
    points = np.flatnonzero(is_eligible & (spectra.orders <= min(high, spectra.orders[-1] / 2)))
    orders = spectra.orders[points]
    # A fault's fundamental has a second harmonic, and its sidebands have none.
    second = ratios[spectra.to_index(2 * orders + spectra.step * np.array([[-1], [0], [1]]))].max(axis=0)
    ranking = (second >= CLEAR_RATIO) * (ratios[points] + second) / (1 + is_integer_order(spectra, orders) / 4)
    peaks: list[float] = []
    while len(peaks) < MAX_CANDIDATES and ranking.any():
        peaks.append(orders[ranking.argmax()])
        ranking[np.abs(orders - peaks[-1]) < 2 * spectra.resolution + PEAK_TOLERANCE * peaks[-1]] = 0
    if not peaks:
        return []
    cage_order = CAGE_ORDERS[ratios[spectra.to_index(CAGE_ORDERS)].argmax()]
    locations = [location for location in ("inner", "outer", "ball") for _ in peaks]
    scores = score_candidates(spectra, locations, np.array(3 * peaks), cage_order, PEAK_TOLERANCE)
    log_odds = scores.log_odds + (_score_impulsiveness(spectra, scores, tones_hz) - SEARCH_PENALTY)
    is_ball = [location == "ball" for location in locations]
    candidates = map(ImpactSeries, log_odds.tolist(), scores.order.tolist(), scores.row.tolist(), is_ball, strict=True)
    best, *others = sorted(candidates, reverse=True)
    # The second harmonic of short impacts can score as well as the fundamental, so prefer the fundamental.
    for other in others:
        if abs(best.order / other.order - 2) < PEAK_TOLERANCE and other.log_odds > best.log_odds - DECISION_MARGIN:
            return [other._replace(log_odds=best.log_odds), *others]
    return [best, *others]


def _score_impulsiveness(spectra: OrderSpectra, scores: CandidateScores, tones_hz: FloatArray) -> FloatArray:
    """Return log-odds terms that favour short, deep impacts, which distinguish a defect from drive interference."""
    orders, rows = scores.order[:, None], scores.row[:, None]
    harmonics = orders * np.arange(1, HARMONICS + 1)
    max_orders = np.minimum(spectra.orders[-1], spectra.band_widths_hz[rows] / spectra.shaft_hz / 1.5)
    points = spectra.to_index(harmonics + spectra.step * np.arange(-2, 3)[:, None, None])
    is_in_band = harmonics < np.maximum(max_orders, 2 * orders + 1)
    min_ratios = spectra.peak_ratio[rows, points].max(axis=0).min(axis=1, where=is_in_band, initial=np.inf)
    # Magnetic forces also put a tone in the raw signal at their rate. A defect does so only if its depth is 1 or more.
    tone_orders = np.append(tones_hz, INTERFERENCE_HZ) / spectra.shaft_hz
    is_near = np.abs(tone_orders - orders) < spectra.resolution / 2 + SPEED_ERROR * orders
    is_near[scores.depth >= 1, : len(tones_hz)] = False
    terms = (min_ratios - TYPICAL_RATIO).clip(-2, 3) + np.log(scores.depth + 0.01).clip(-2, 1)
    return terms - INTERFERENCE_PENALTY * is_near.any(axis=1)


def is_integer_order(spectra: OrderSpectra, orders: FloatArray | float) -> np.ndarray:
    """Return whether each of `orders` is a shaft harmonic, within the resolution of `spectra` and `SPEED_ERROR`."""
    return np.abs(orders - np.rint(orders)) < 0.3 * spectra.resolution + SPEED_ERROR * np.asarray(orders)


def score_synchronous_impacts(spectra: OrderSpectra) -> ImpactSeries:
    """Score order 1 of `spectra` as a fault, by rescaling it to a typical race order and testing an outer race."""
    race_order = 4.4
    log_odds, order, row, _ = score_candidates(spectra.rescale_speed(1 / race_order), "outer", race_order)
    return ImpactSeries(float(log_odds[0]), float(order[0]) / race_order, int(row[0]))


def measure_sidebands(spectra: OrderSpectra, row: int, order: float, spacing: float = 1.0) -> FloatArray:
    """Return the depths in `row` at -2, -1, 1 and 2 times `spacing` from `order`, relative to the depth at `order`."""
    lines = order + spacing * np.array([0, -2, -1, 1, 2])
    points = spectra.to_index(lines[:, None] + spectra.step * np.array([-1, 0, 1]))
    depths = np.sqrt(np.maximum(spectra.power[row, points] - 2 * spectra.floor[row, points], 0).max(axis=1))
    return depths[1:] / (depths[0] + 1e-9)


def has_sidebands(spectra: OrderSpectra, row: int, order: float, spacing: float = 1.0) -> bool:
    """Return whether `order` has a sideband pair at `spacing` in `row`, or at twice that, as under a two-sided load."""
    lower2, lower1, upper1, upper2 = measure_sidebands(spectra, row, order, spacing)
    return bool(min(lower1, upper1) > MIN_SIDEBANDS or min(lower2, upper2) > SECOND_SIDEBANDS)


def identify_race(
    spectra: OrderSpectra, series: list[ImpactSeries], ball_count: int | None, outer_rotates: bool, is_unbalanced: bool
) -> tuple[str, str]:
    """Return the race of the first of `series`, or `BEARING_FAULT` if it is ambiguous, and a sentence on why.

    A defect on the rotating ring (the outer if `outer_rotates`) has shaft sidebands. So has one on the stationary ring
    if the load rotates because the rotor `is_unbalanced`. `ball_count` bounds the orders of each race.
    """
    impacts, *others = series
    ambiguous = BEARING_FAULT, "They are out of time with the shaft."
    rotating, stationary = ("outer", "inner") if outer_rotates else ("inner", "outer")
    lower2, lower1, upper1, upper2 = measure_sidebands(spectra, impacts.row, impacts.order)
    is_clear = spectra.peak_ratio[impacts.row, spectra.to_index(impacts.order)] > 2 * CLEAR_RATIO
    # A ball defect can have either race's order, but its sidebands are spaced by the FTF.
    cage_orders = 1 - CAGE_ORDERS if outer_rotates else CAGE_ORDERS
    cage_depth = max(measure_sidebands(spectra, impacts.row, impacts.order, cage)[1:3].min() for cage in cage_orders)
    if cage_depth > (MIN_SIDEBANDS if impacts.is_ball_like else max(2 * MIN_SIDEBANDS, min(lower1, upper1))):
        return ambiguous
    if ball_count:
        race = _classify_race(impacts.order / ball_count)
        # A sideband of one race can fall in the other race's range of orders.
        competitors = [other for other in others if _classify_race(other.order / ball_count) not in (race, None)]
        if not race or (competitors and competitors[0].log_odds > impacts.log_odds - DECISION_MARGIN):
            return ambiguous
        if race == stationary or has_sidebands(spectra, impacts.row, impacts.order):
            return race, f"With {ball_count} rolling elements, that is the {FAULT_LOCATIONS[race]}."
    # Slight unbalance modulates a stationary defect sinusoidally: only a load zone adds a second sideband pair.
    elif min(lower1, upper1) > STRONG_SIDEBANDS and min(lower2, upper2) > SECOND_SIDEBANDS:
        if is_unbalanced:
            return BEARING_FAULT, "Unbalance gives either race these sidebands, so give `bearing` or `balls`."
        # Looseness does the same to a stationary outer ring, but inner-race orders exceed `MIN_INNER_ORDER`.
        if outer_rotates or impacts.order > MIN_INNER_ORDER:
            return rotating, f"With sidebands at the shaft's rate, that is the {FAULT_LOCATIONS[rotating]}."
    elif is_clear and max(lower1, upper1) < MIN_SIDEBANDS and max(lower2, upper2) < SECOND_SIDEBANDS:
        return stationary, f"Without sidebands at the shaft's rate, that is the {FAULT_LOCATIONS[stationary]}."
    return ambiguous


def _classify_race(order_per_ball: float) -> str | None:
    return next((race for race, (low, high) in RACE_FRACTIONS.items() if low <= order_per_ball <= high), None)


def find_free_series(
    spectra: OrderSpectra, tones_hz: FloatArray, ball_count: int | None, is_speed_known: bool
) -> list[ImpactSeries]:
    """Return the series at any order that a race of `ball_count` elements can have, best first.

    `tones_hz` is as in `find_impact_series`. Unless `is_speed_known`, the orders of half the speed are searched too.
    """
    low, high = RACE_ORDERS
    if ball_count and is_speed_known:
        low, high = ball_count * RACE_FRACTIONS["outer"][0], ball_count * RACE_FRACTIONS["inner"][1]
    series = find_impact_series(spectra, low, high, tones_hz)
    if not is_speed_known:
        slow_series = find_impact_series(spectra.rescale_speed(LOW_SPEED_RATIO), low, low / LOW_SPEED_RATIO, tones_hz)
        return max(series, [item._replace(order=item.order * LOW_SPEED_RATIO) for item in slow_series])
    # Synchronous impacts count only if no others do.
    nonsynchronous = [item for item in series if not is_integer_order(spectra, item.order)]
    has_only_synchronous = (
        series and series[0].log_odds >= 0 and not (nonsynchronous and nonsynchronous[0].log_odds >= 0)
    )
    return series if has_only_synchronous else nonsynchronous
