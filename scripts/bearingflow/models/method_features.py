"""A method's features of new windows, under the decomposition parameters that were fitted in training."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bearingflow.arrays import FloatArray
from bearingflow.config.records import MethodSettings, get_class_options
from bearingflow.features.extraction import FeatureExtractor
from bearingflow.windows.context import Context


def compute_features(
    signals: FloatArray, method: MethodSettings, parameters: Sequence[Mapping[str, Any]], context: Context | None
) -> FloatArray:
    """Return the features of `signals` (windows, samples), with shape (windows, channels, features).

    Each entry of `parameters` gives one channel, a reconstruction. Without any, the one channel is the signal.
    """
    if parameters and method["decomposition"] and method["selection"]:
        from bearingflow.vmd.by_class import reconstruct_per_class  # Numba is slow to import

        signals = reconstruct_per_class(
            signals, parameters, decomposition=method["decomposition"], selection=method["selection"]
        )
    return FeatureExtractor(method["features"])(signals, context)


def drop_search_records(entries: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return each class's entry of `entries` with only its options and its mode numbers to `keep`, if any."""
    return [get_class_options(entry) | ({"keep": entry["keep"]} if entry.get("keep") else {}) for entry in entries]


def list_fixed_parameters(method: MethodSettings) -> list[dict[str, Any]]:
    """Return the one parameter set of `method` if its decomposition's options are fixed, or else an empty list."""
    return [] if method["fixed"] is None else [method["fixed"]]
