"""Linear discriminant analysis with equal priors and a shrunk covariance."""

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.errors import InputError

MAX_FEATURES = 8192


def compute_class_means(features: FloatArray, classes: IntArray) -> FloatArray:
    """Return the means (classes, features) of `features` (windows, features) for the class indices `classes`."""
    return np.stack([features[classes == index].mean(axis=0) for index in range(classes.max() + 1)])


def fit_linear_discriminant(features: FloatArray, classes: IntArray, shrinkage: float) -> tuple[FloatArray, FloatArray]:
    """Return the weights (features, classes) and offsets (classes,) for `features` (windows, features).

    `shrinkage` moves the covariance from its estimate (0) to a multiple of the identity with the same trace (1).
    """
    if not 0 < shrinkage <= 1:
        raise InputError(f"The head's `shrinkage` is {shrinkage!r}. Give a number above 0, up to 1.")
    feature_count = features.shape[1]
    if feature_count > MAX_FEATURES:
        raise InputError(f"A linear discriminant takes up to {MAX_FEATURES} features, not {feature_count}.")
    counts, means = np.bincount(classes), compute_class_means(features, classes)
    # Each class has the same weight, whatever its window count.
    residuals = features - means[classes]
    residuals /= np.sqrt(counts[classes, np.newaxis] * len(counts))
    is_wide = len(features) < feature_count  # then Woodbury's identity gives a smaller system
    gram = residuals @ residuals.T if is_wide else residuals.T @ residuals
    ridge = shrinkage * (np.trace(gram) / feature_count or 1.0)
    gram *= 1 - shrinkage
    gram[np.diag_indices_from(gram)] += ridge
    if is_wide:
        weights = (means.T - (1 - shrinkage) * (residuals.T @ np.linalg.solve(gram, residuals @ means.T))) / ridge
    else:
        weights = np.linalg.solve(gram, means.T)
    return weights, -np.sum(means.T * weights, axis=0) / 2
