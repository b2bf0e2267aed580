"""The entropy of non-negative values along the last axis. An all-zero row counts as uniform."""

import numpy as np

from bearingflow.arrays import FloatArray


def normalise_sum(values: FloatArray) -> FloatArray:
    """Scale each row of `values` (..., N) to sum to 1."""
    fractions = values + np.finfo(np.result_type(values, np.float32)).tiny
    fractions /= fractions.sum(axis=-1, keepdims=True)
    return fractions


def compute_entropy(values: FloatArray) -> FloatArray:
    """Return the Shannon entropy (nats) of normalised `values` (..., N): ln N if uniform, 0 for a single spike."""
    fractions = normalise_sum(values)
    terms = fractions + np.finfo(fractions.dtype).tiny
    np.log(terms, out=terms)
    terms *= fractions
    return -terms.sum(axis=-1).astype(np.float64)
