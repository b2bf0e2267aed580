"""The result of a mode selection, and loading a selection rule for callers that need no scores."""

from collections.abc import Callable
from typing import NamedTuple

from bearingflow import components
from bearingflow.arrays import BoolArray, FloatArray


class Selection(NamedTuple):
    chosen: BoolArray  # (..., K): the modes to keep
    scores: FloatArray  # (..., K): the selection criterion
    threshold: FloatArray | None = None  # (...): the score to exceed, if the rule has one


type MaskFunction = Callable[[FloatArray], BoolArray]
"""Maps modes (..., K, N) to `Selection.chosen`."""


def load_mask_function(spec: components.ComponentSpec) -> MaskFunction:
    """Load the selection rule `spec`. A built-in rule's file may define `compute_mask`, which skips the scores."""
    select = components.load_component("selection", spec)
    is_plain = not (components.is_plugin(spec) or components.get_options(spec))
    if is_plain and (compute_mask := getattr(components.load_module("selection", spec), "compute_mask", None)):
        return compute_mask
    return lambda modes: select(modes).chosen
