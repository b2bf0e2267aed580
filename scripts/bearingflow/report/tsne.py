"""Exact t-SNE (van der Maaten and Hinton, 2008) of a few hundred points, with scikit-learn's schedule.

At that size, whole-matrix operations are several times as fast as either of scikit-learn's methods.
"""

import numpy as np

from bearingflow.arrays import FloatArray

PHASES = ((12.0, 0.5), (1.0, 0.8))  # the exaggeration of the affinities, and the momentum
PHASE_ITERATIONS = 250
LEARNING_RATE, MIN_GAIN = 50.0, 0.01
BISECTION_STEPS, MAX_LOG_PRECISION = 22, 40.0  # the precision is relative to a point's mean squared distance
MAX_EXPONENT = 50  # larger ones would give slow subnormal numbers


def compute_tsne(points: FloatArray, perplexity: float) -> FloatArray:
    """Return the embedding (n, 2) of `points` (n, features), in which each has about `perplexity` neighbours."""
    affinities = compute_affinities(points, perplexity)
    embedding = 1e-4 * np.random.RandomState(0).standard_normal((len(points), 2))
    for exaggeration, momentum in PHASES:
        exaggerated, step, gains = exaggeration * affinities, np.zeros_like(embedding), np.ones_like(embedding)
        for _ in range(PHASE_ITERATIONS):
            gradient = _compute_gradient(embedding, exaggerated)
            gains = np.maximum(np.where(step * gradient < 0, gains + 0.2, 0.8 * gains), MIN_GAIN)
            step = momentum * step - LEARNING_RATE * gains * gradient
            embedding += step
    return embedding


def compute_affinities(points: FloatArray, perplexity: float) -> FloatArray:
    """Return the float32 joint probabilities (n, n) of `points` (n, features) at `perplexity`."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    norms, is_other = np.vecdot(centred, centred), ~np.eye(len(points), dtype=bool)
    distances = (norms[:, np.newaxis] + norms - 2 * (centred @ centred.T))[is_other].reshape(len(points), -1)
    distances -= distances.min(axis=1, keepdims=True, initial=np.inf)
    totals = distances.sum(axis=1, keepdims=True)
    distances = (distances * (len(points) / np.where(totals > 0, totals, 1))).astype(np.float32)
    log_precisions = np.zeros((len(points), 1), np.float32)
    for step in range(1, BISECTION_STEPS + 1):
        exponents = np.minimum(np.exp(log_precisions) * distances, MAX_EXPONENT)
        weights = np.exp(-exponents)
        totals = np.maximum(weights.sum(axis=1), 1)
        entropies = np.log(totals) + np.vecdot(weights, exponents) / totals
        log_precisions[:, 0] += np.sign(entropies - np.log(perplexity)) * MAX_LOG_PRECISION / 2**step
    conditional = np.zeros(is_other.shape, np.float32)
    conditional[is_other] = (weights / totals[:, np.newaxis]).ravel()
    return (conditional + conditional.T) / (2 * len(points))


def _compute_gradient(embedding: FloatArray, affinities: FloatArray) -> FloatArray:
    """Return the gradient (n, 2) of the Kullback-Leibler divergence of `embedding` (n, 2) from `affinities`."""
    centred = embedding - embedding.mean(axis=0)  # so that the products below lose few digits
    left, right = np.ones((2, 4, len(embedding)), np.float32)
    left[:2], right[:2], left[3] = centred.T, -2 * centred.T, np.vecdot(centred, centred)
    right[2] += left[3]
    kernel = left.T @ right  # 1 + the squared distances
    np.reciprocal(np.maximum(kernel, 1, out=kernel), out=kernel)  # rounding can take it below 1
    np.fill_diagonal(kernel, 0)
    forces = kernel * (-1 / max(kernel.sum(), np.float32(1e-30)))
    forces += affinities
    forces *= kernel
    sums = forces @ left[:3].T
    return 4 * (sums[:, 2:] * centred - sums[:, :2])
