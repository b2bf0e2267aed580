"""Typed records of resolved settings, as job params and model bundles store them. Jobs may import them."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NotRequired, TypedDict

from bearingflow.components import ComponentSpec
from bearingflow.errors import InputError

SEARCH_RECORD_KEYS = ("label", "rows", "keep", "fitness", "history", "decompositions")
"""The keys of a class's entry in a parameter file that are not options of the decomposition."""


class SearchSettings(TypedDict):
    """A search of a decomposition's options. `space` has the config's inclusive `[lowest, highest]` bounds."""

    optimizer: ComponentSpec
    fitness: ComponentSpec
    space: dict[str, list[float]]
    agents: int
    iterations: int


class TrainingSettings(TypedDict):
    """A `TrainingConfig` within the budget."""

    epochs: int
    batch_size: int
    learning_rate: float
    patience: int | None
    warm_up: NotRequired[float]


class MethodSettings(TypedDict):
    """A `MethodConfig` within the budget.

    With a `decomposition` and a `selection`, one of `search`, `by_class` and `fixed` is not None. `fixed` and the
    values of `by_class` hold options of the decomposition; the latter may also list 1-based modes to `keep`.
    """

    title: str
    decomposition: ComponentSpec | None
    search: SearchSettings | None
    by_class: dict[str, dict[str, Any]] | None
    fixed: dict[str, Any] | None
    augment: dict[str, Any] | None
    context: bool
    selection: ComponentSpec | None
    features: ComponentSpec
    network: ComponentSpec | None
    head: ComponentSpec | None
    adapt: ComponentSpec | None
    training: TrainingSettings


def get_class_options(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of the decomposition in one class's `entry` of a parameter file or a bundle."""
    return {key: value for key, value in entry.items() if key not in SEARCH_RECORD_KEYS}


def check_search_space(location: str, space: Any) -> None:
    """Raise `InputError`, citing `location`, unless `space` maps option names to `[lowest, highest]`."""
    if not isinstance(space, Mapping):
        raise InputError(f"{location}: {space!r} is not a mapping of options to ranges, such as band_count: [3, 8].")
    for option, bounds in space.items():
        if option in SEARCH_RECORD_KEYS:
            raise InputError(
                f"{location}: the name {option!r} is reserved for the search's results. Rename the option."
            )
        is_pair = isinstance(bounds, list | tuple) and len(bounds) == 2
        is_numeric = is_pair and all(isinstance(bound, Real) and not isinstance(bound, bool) for bound in bounds)
        if not (is_numeric and -math.inf < bounds[0] <= bounds[1] < math.inf):
            raise InputError(f"{location}: {option} is {bounds!r}. Write two finite numbers, [lowest, highest].")
