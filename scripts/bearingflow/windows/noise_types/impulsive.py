"""Bernoulli-Gaussian noise: a Gaussian background, and Gaussian impulses of one sample at random times."""

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError


def generate(
    length: int, rng: np.random.Generator, *, probability: float = 0.01, power_fraction: float = 0.9
) -> FloatArray:
    """Return `length` samples, each an impulse with `probability`. The impulses have `power_fraction` of the power."""
    if not (0 < probability <= 1 and 0 <= power_fraction <= 1):
        raise InputError(
            f"The noise type impulsive has {probability=} and {power_fraction=}. Give a `probability` above 0, up to "
            "1, and a `power_fraction` from 0 to 1."
        )
    variances = 1 - power_fraction + (rng.random(length) < probability) * (power_fraction / probability)
    return rng.standard_normal(length) * np.sqrt(variances)
