"""The ISABO paper's selection rule."""

import numpy as np

from bearingflow.arrays import BoolArray, FloatArray
from bearingflow.vmd.scores import compute_entropy_over_gini, find_min_entropy_over_gini
from bearingflow.vmd.selection import Selection


def select(modes: FloatArray) -> Selection:
    """Keep the one of `modes` (..., K, N) with the lowest envelope entropy over envelope Gini index."""
    scores = compute_entropy_over_gini(modes)
    return Selection(np.arange(scores.shape[-1]) == scores.argmin(axis=-1, keepdims=True), scores)


def compute_mask(modes: FloatArray) -> BoolArray:
    """Return `select(modes).chosen`, without sorting the envelopes of the modes that cannot have the lowest score."""
    return np.arange(modes.shape[-2]) == find_min_entropy_over_gini(modes)[..., np.newaxis]
