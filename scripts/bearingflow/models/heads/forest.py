"""scikit-learn's random forest."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.models.estimator import Estimator


class Head(Estimator):
    def __init__(self, *, trees: int = 100, leaf: int = 1, seed: int = 0) -> None:
        self.trees, self.leaf, self.seed = trees, leaf, seed

    def _fit(self, features: FloatArray, classes: IntArray) -> None:
        self.forest_ = RandomForestClassifier(
            self.trees, min_samples_leaf=self.leaf, class_weight="balanced", random_state=self.seed % 2**32
        ).fit(features, classes)

    def _scores(self, features: FloatArray) -> FloatArray:
        return np.log(self.forest_.predict_proba(features) + 1e-3)
