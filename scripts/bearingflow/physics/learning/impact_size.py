"""Fitting of the weights of a race's impact size, which the search adds to the detector's log odds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from bearingflow.arrays import FloatArray
from bearingflow.physics.findings import ImpactSize
from bearingflow.physics.learning.localiser import weigh_by_bearing
from bearingflow.physics.thresholds import THRESHOLDS

FALSE_ALARM_COST = 2.0  # relative to a missed fault
L2_PENALTY = 1.0  # with zero weights, the detector decides alone
SHARPNESS = 2.0  # of the smooth step that stands for the decision, per log odds
LABEL_NOISE = 0.02  # bounds the loss of a recording that does not show its label, as in a run to failure


class SizeExample(NamedTuple):
    """The races of one recording that would make its verdict right if it is faulty, or wrong if it is healthy."""

    sizes: Sequence[ImpactSize]
    is_faulty: bool
    bearing: str  # identifies the physical bearing


def fit_size_weights(examples: Sequence[SizeExample]) -> FloatArray | None:
    """Return the float32 weights of `ImpactSize.features`, or None if `examples` are all faulty or all healthy."""
    is_faulty = np.array([example.is_faulty for example in examples], bool)
    if is_faulty.all() or not is_faulty.any():
        return None
    row_weights = weigh_by_bearing([(example.bearing, example.is_faulty) for example in examples])
    row_weights *= np.where(is_faulty, 1, FALSE_ALARM_COST)
    features, limits, bases = map(np.array, zip(*(size for example in examples for size in example.sizes), strict=True))
    starts = np.cumsum([0, *(len(example.sizes) for example in examples[:-1])])

    def compute_loss(weights: FloatArray) -> float:
        margins = np.maximum.reduceat(bases + np.minimum(features @ weights, limits), starts) - THRESHOLDS.fault
        correct = special.expit(SHARPNESS * np.where(is_faulty, margins, -margins))
        likelihoods = LABEL_NOISE + (1 - 2 * LABEL_NOISE) * correct
        return L2_PENALTY * weights @ weights / 2 - row_weights @ np.log(likelihoods)

    bounds = [(0, math.inf)] * (features.shape[1] - 1) + [(-math.inf, math.inf)]
    return optimize.minimize(compute_loss, np.zeros(len(bounds)), bounds=bounds).x.astype(np.float32)
