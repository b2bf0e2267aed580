"""White Gaussian noise."""

import numpy as np

from bearingflow.arrays import FloatArray


def generate(length: int, rng: np.random.Generator) -> FloatArray:
    """Return `length` independent samples of unit variance, drawn from `rng`."""
    return rng.standard_normal(length, np.float32)
