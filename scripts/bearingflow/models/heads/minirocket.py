"""MiniRocket (Dempster et al., 2021) as aeon fits it, and a ridge classifier. Its input is the waveform."""

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.errors import InputError
from bearingflow.models.estimator import Estimator, expand_binary_scores
from bearingflow.models.heads._minirocket_features import compute_features

try:
    from aeon.transformations.collection.convolution_based import MiniRocket
except ImportError:
    raise InputError("The head minirocket needs aeon: run `pip install --no-deps aeon Deprecated`.") from None

MAX_WINDOWS = 20_000  # their features take 40 kB each


class Head(Estimator):
    SCALE_EACH_FEATURE = False

    def __init__(self, *, kernels: int = 10_000, alpha: float = 30_000.0, seed: int = 0) -> None:
        self.kernels, self.alpha, self.seed = kernels, alpha, seed

    def _fit(self, features: FloatArray, classes: IntArray) -> None:
        if len(features) > MAX_WINDOWS:
            raise InputError(f"The minirocket head takes up to {MAX_WINDOWS:,} windows, not {len(features):,}.")
        series = features[:, np.newaxis].astype(np.float32)
        fitted = MiniRocket(self.kernels, random_state=self.seed % 2**31).fit(series)
        self.parameters_ = fitted.parameters[-3:]  # the dilations, their bias counts and the biases
        self.model_ = make_pipeline(
            StandardScaler(copy=False), RidgeClassifier(self.alpha, class_weight="balanced", copy_X=False)
        ).fit(compute_features(features, *self.parameters_), classes)

    def _scores(self, features: FloatArray) -> FloatArray:
        return expand_binary_scores(self.model_.decision_function(compute_features(features, *self.parameters_)))
