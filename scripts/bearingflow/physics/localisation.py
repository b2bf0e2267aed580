"""The trained localiser: the log odds of a defect at each location, from a recording's change against its reference.

There are two linear models. One scores the harmonics of a race or ball, and treats the three locations alike. The
other scores modulation at the cage's rate, which is often the only sign of a damaged rolling element. A softmax over
the candidates and "no fault" gives the probabilities. After a change to the features, rerun `localisation_weights`.
"""

import math
from collections.abc import Sequence

import numpy as np

from bearingflow.physics.comparison import Comparison
from bearingflow.physics.detector import Weights
from bearingflow.physics.fault_evidence import CAGE, LOG_ODDS

VERDICTS = ("inner", "outer", "ball", "ball")  # by index in `LOCATIONS`
MODEL_NAMES = ("harmonics", "harmonics", "harmonics", "cage_rate")  # by index in `LOCATIONS`


def compute_features(comparison: Comparison, index: int) -> list[float]:
    """Return the features of the location at `index` in `LOCATIONS`. Each is larger for a defect, and is clipped."""
    values = comparison.values
    band = int(comparison.excess[index].argmax())
    if index == CAGE:
        depths, profile_depths = comparison.get_depths(CAGE)
        return [_clip(float(depths.max()), -25, -5), _clip(depths[band] - profile_depths[band], -5, 15)]
    mean_excess = (np.maximum(comparison.excess, 0).sum(axis=1) / comparison.excess.shape[1]).tolist()
    log_odds = [_clip(value, -8, 4) for value in values[LOG_ODDS].tolist()]
    return [
        _clip(_get_lead(mean_excess, index), -10, 10),
        _clip(_get_lead(log_odds, index), -5, 5),
        _clip(comparison.prominence_gain[index, band], -5, 20),
        _clip(log_odds[index] - comparison.profile[LOG_ODDS][index], -3, 6),
        _clip(comparison.impulsiveness_gain, 0, 6),
    ]


def compute_probabilities(comparison: Comparison, indices: Sequence[int], weights: Weights) -> dict[int, float]:
    """Return the probability under `weights` that each of `indices` in `LOCATIONS` shows the leading defect."""
    odds = {
        index: math.exp(math.sumprod([*compute_features(comparison, index), 1.0], weights[MODEL_NAMES[index]].tolist()))
        for index in indices
    }
    total = 1 + sum(odds.values())
    return {index: value / total for index, value in odds.items()}


def _get_lead(scores: list[float], index: int) -> float:
    """Return the margin of `scores[index]` over the other scores of the races and the ball."""
    return scores[index] - max(scores[other] for other in range(CAGE) if other != index)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(float(value), low), high)
