"""The trained detector: the probability that a defect produces impacts at a candidate order."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file
from scipy import special

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.dsp.harmonic_series import TOLERANCE
from bearingflow.physics.evidence import OrderSpectra
from bearingflow.physics.measures import fit_harmonics

type Weights = Mapping[str, FloatArray]
WEIGHTS_PATH = Path(__file__).with_name("weights.safetensors")
DEFAULT_CAGE_ORDER = 0.4
FEATURE_LIMIT = 5.0  # standard deviations; features are clipped to about the range seen in training

_weights_override: ContextVar[Weights | None] = ContextVar("weights_override", default=None)


class CandidateScores(NamedTuple):
    """The detector's result. Each array has shape (candidates,)."""

    log_odds: FloatArray
    order: FloatArray  # best-fitting order
    row: IntArray  # index of the band of `OrderSpectra` with the strongest lines
    depth: FloatArray  # modulation depth of that band's squared envelope, relative to its mean

    @property
    def probability(self) -> FloatArray:
        return special.expit(self.log_odds)


@cache
def read_weights(file: Path) -> Weights:
    """Return the detector's weights in the safetensors `file`, as float32."""
    return {name: values.astype(np.float32) for name, values in load_file(file).items()}


def get_weights() -> Weights:
    """Return the weights of the enclosing `use_weights` block, or else the package's."""
    return _weights_override.get() or read_weights(WEIGHTS_PATH)


@contextmanager
def use_weights(weights: Weights) -> Iterator[None]:
    """Make the detector use `weights` within the block. A stored model applies its own this way."""
    with _weights_override.set(weights):
        yield


def score_candidates(
    spectra: OrderSpectra,
    location: str | Sequence[str],
    orders: FloatArray | float,
    cage_order: FloatArray | float | None = None,
    tolerance: float = TOLERANCE,
) -> CandidateScores:
    """Score a defect within the relative `tolerance` of each of `orders`.

    `location` and `cage_order`, the FTF, are one value for all of `orders`, or one for each.
    """
    orders = np.atleast_1d(np.asarray(orders, float))
    cage_orders = np.full(orders.shape, DEFAULT_CAGE_ORDER if cage_order is None else cage_order, float)
    fits = fit_harmonics(spectra, location, orders, cage_orders, tolerance)
    # The spectral coherence, which is the last method, belongs to no single band.
    best = np.arange(len(orders)), fits.ratio_sums[:, :2].argmax(axis=1)
    depth = np.linalg.norm(fits.depths[best], axis=-1)
    return CandidateScores(
        compute_log_odds(fits.feature_array, get_weights()), fits.orders[best], fits.rows[best], depth
    )


def compute_log_odds(features: FloatArray, weights: Weights) -> FloatArray:
    """Return the calibrated log odds (candidates,) of `features` (candidates, methods, features) under `weights`.

    An ensemble of small networks is averaged. Each encodes all methods alike, and pools them by maximum and mean.
    """

    def apply_layer(values: FloatArray, name: str) -> FloatArray:
        return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    candidate_count, method_count, _ = features.shape
    values: FloatArray = standardise_features(features, weights).reshape(candidate_count * method_count, -1)
    values = np.maximum(apply_layer(np.maximum(apply_layer(values, "first"), 0), "second"), 0)
    values = values.reshape(len(values), candidate_count, method_count, -1)
    pooled = np.concatenate([values.max(axis=2), values.mean(axis=2)], axis=-1)
    logits = apply_layer(np.maximum(apply_layer(pooled, "third"), 0), "last")[..., 0]
    slope, intercept = weights["calibration"]
    return slope * logits.mean(axis=0, dtype=np.float64) + intercept


def standardise_features(features: FloatArray, weights: Weights) -> FloatArray:
    """Standardise `features` (..., features) with the statistics in `weights`, and clip them to `FEATURE_LIMIT`."""
    return np.clip((features - weights["centre"]) / weights["spread"], -FEATURE_LIMIT, FEATURE_LIMIT)
