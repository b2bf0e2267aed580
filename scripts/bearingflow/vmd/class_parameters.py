"""The decomposition parameters of each class, and the modes that it keeps."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bearingflow import components
from bearingflow.config.records import SearchSettings, get_class_options
from bearingflow.errors import InputError
from bearingflow.seeds import derive_seed
from bearingflow.vmd.decomposer import add_channel_axis, load_decomposer
from bearingflow.vmd.padding import select_nonempty_modes
from bearingflow.vmd.search import build_objective, minimise_objective
from bearingflow.vmd.selection import load_mask_function
from bearingflow.windows.splits import TRAIN
from bearingflow.windows.table import HeldOut, Windows, drop_values, select_row_groups

log = logging.getLogger(__name__)

SEARCH_WINDOW_COUNT = 3
# A decomposition's options act on frequencies in cycles per sample, so the start of a window suffices for the search.
MAX_SEARCH_SAMPLES = 4096


def select_search_rows(index: Windows, label: str, first_window: bool = False) -> list[int]:
    """Return the rows of `index` to search for class `label`: evenly spaced training windows, or its `first_window`."""
    if first_window:
        return np.flatnonzero(index.label == label)[:1].tolist()
    rows = np.flatnonzero((index.label == label) & (index.split == TRAIN))
    if not len(rows):
        raise InputError(f"The class {label!r} has no training window to search. Add recordings or folds.")
    return rows[np.unique(np.linspace(0, len(rows) - 1, SEARCH_WINDOW_COUNT).round().astype(int))].tolist()


def search_class_parameters(
    batches: Iterable[Windows],
    *,
    decomposition: components.ComponentSpec,
    search: SearchSettings,
    seed: int,
    held_out: HeldOut = None,
    first_window: bool = False,
) -> list[dict[str, Any]]:
    """Return the best options of `decomposition` under `search` for each class, with its label and searched rows."""
    index, results = drop_values(batches).assign_subsets(held_out), []
    decomposer = load_decomposer(decomposition, search["space"])
    budget = {"agents": search["agents"], "iterations": search["iterations"]}
    rows_by_label = {label: select_search_rows(index, label, first_window) for label in index.metadata["labels"]}
    class_windows = select_row_groups(batches, list(rows_by_label.values()))
    for (label, rows), windows in zip(rows_by_label.items(), class_windows, strict=True):
        signals = windows.signals[..., :MAX_SEARCH_SAMPLES]
        objective = build_objective(signals, decomposer, search["fitness"])
        options, statistics = minimise_objective(
            objective, search["optimizer"], seed=derive_seed("search", label, seed), **budget
        )
        values = "".join(f"{name} {value:g}, " for name, value in options.items())
        log.info("%s: %safter %d candidates", label, values, statistics["decompositions"])
        results.append({"label": label, "rows": rows, **options, **statistics})
    return results


def get_configured_parameters(
    batches: Iterable[Windows], by_class: Mapping[str, Any], held_out: HeldOut = None, first_window: bool = False
) -> list[dict[str, Any]]:
    """Return the parameters `by_class`, from the config or a paper, in the form that `search_class_parameters` has."""
    index = drop_values(batches).assign_subsets(held_out)
    if missing := [label for label in index.metadata["labels"] if label not in by_class]:
        raise InputError(f"The method's `by_class` has no entry for the class {missing[0]!r}. Add one for each class.")
    return [
        {"label": label, "rows": select_search_rows(index, label, first_window), **by_class[label]}
        for label in index.metadata["labels"]
    ]


def fix_modes(
    batches: Iterable[Windows],
    parameters: Sequence[Mapping[str, Any]],
    decomposition: components.ComponentSpec,
    selection: components.ComponentSpec,
) -> list[dict[str, Any]]:
    """Return `parameters` with `keep`, unless set: the mode numbers that `selection` picks on a window of the class.

    Of stacked windows, the first channel decides.
    """
    decomposer, compute_mask = load_decomposer(decomposition), load_mask_function(selection)

    def select_modes(entry: Mapping[str, Any], window: Windows) -> list[int]:
        bound = decomposer.bind(get_class_options(entry))
        modes, numbers = bound.decompose_numbered(add_channel_axis(window.signals))
        is_selected = select_nonempty_modes(compute_mask, modes) if decomposer.can_pad else compute_mask(modes)
        return sorted(numbers[0][is_selected[0]].tolist())

    pairs = zip(parameters, select_row_groups(batches, [entry["rows"][:1] for entry in parameters]), strict=True)
    return [{**entry, "keep": entry.get("keep") or select_modes(entry, window)} for entry, window in pairs]
