"""Multinomial logistic regression: a softmax layer for methods that have no network to supply one."""

from typing import ClassVar

import numpy as np

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.models.estimator import Estimator


class Head(Estimator):
    GRID: ClassVar = {"c": (1.0, 0.1, 10.0)}

    def __init__(self, *, c: float = 1.0) -> None:
        self.c = c

    def _fit(self, features: FloatArray, classes: IntArray) -> None:
        from sklearn.linear_model import LogisticRegression  # only fitting needs it

        model = LogisticRegression(alpha=1 / self.c, class_weight="balanced", max_iter=2000).fit(features, classes)
        layer = np.column_stack([model.coef_, model.intercept_])
        # With two classes scikit-learn keeps only the second's log odds.
        self.layer_ = np.vstack([-layer, layer]) / 2 if len(layer) == 1 else layer

    def _scores(self, features: FloatArray) -> FloatArray:
        return features @ self.layer_[:, :-1].T + self.layer_[:, -1]
