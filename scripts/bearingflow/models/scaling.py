"""Feature standardisation. Importing scikit-learn's `StandardScaler` would add 1.3 CPU seconds to a job."""

from typing import NamedTuple, Self

import numpy as np

from bearingflow.arrays import FloatArray
from bearingflow.models.state import State


class Scaler(NamedTuple):
    mean: FloatArray
    scale: FloatArray

    @classmethod
    def fit(cls, features: FloatArray) -> Self:
        """Estimate the mean and standard deviation of `features` over the first axis."""
        mean, scale = features.mean(axis=0, dtype=np.float64), features.std(axis=0, dtype=np.float64)
        # A feature that varies only by rounding error must not be amplified into noise.
        return cls(mean, np.where(scale > 1e-6 * np.abs(mean), scale, np.maximum(np.abs(mean), 1.0)))

    @classmethod
    def fit_for_model(cls, model: object, features: FloatArray) -> Self:
        """Fit on `features`, or return the identity if the network or head `model` disables `SCALE_EACH_FEATURE`."""
        if getattr(model, "SCALE_EACH_FEATURE", True):
            return cls.fit(features)
        return cls(np.zeros(features.shape[1:], np.float32), np.ones(features.shape[1:], np.float32))

    def to_state(self) -> State:
        return {"mean": self.mean, "spread": self.scale}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["mean"], state["spread"])

    def __call__(self, features: FloatArray) -> FloatArray:
        centred = features - self.mean
        centred /= self.scale
        return centred
