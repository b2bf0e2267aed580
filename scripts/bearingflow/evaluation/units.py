"""The test units of a run: the groups of windows that a paired test treats as independent."""

import statistics
from collections.abc import Sequence

import numpy as np

from bearingflow.evaluation.paired_tests import RunPredictions
from bearingflow.windows.table import Windows

SEGMENT_WINDOW_LENGTHS = 4
UNIT_KINDS = {
    "machine": "machine",
    "bearing": "bearing",
    "draw": "bearing",
    "condition": "recording",
    "recording": "recording",
    "time": "segment",
    "window": "segment",
}
"""The test unit, by the level at which the training and test sets are disjoint."""


def get_unit_kind(split_by: str, transfer_split_by: str | None) -> str:
    """Return the test unit for a window set's `split_by`, or for `transfer_split_by` if another set is tested.

    A transfer names its target machine, so that machine is no random sample, and its bearings are the units.
    """
    return UNIT_KINDS[transfer_split_by].replace("machine", "bearing") if transfer_split_by else UNIT_KINDS[split_by]


def pool_predictions(
    folds: Sequence[Windows], labels: Sequence[str], unit_kind: str, test_fraction: float
) -> RunPredictions:
    """Return the predicted labels of one run's `folds` as indices into `labels`, with each window's unit.

    `test_fraction` is the fraction of the data that a split without cross-validation holds out.
    """
    folds, indices = [fold for fold in folds if len(fold)], {label: index for index, label in enumerate(labels)}
    units = [name_units(fold, unit_kind) for fold in folds]
    training_ratio = max(len(folds) - 1, 1) if folds[0].has_folds else (1 - test_fraction) / test_fraction
    return RunPredictions(
        np.array([indices[label] for fold in folds for label in fold.label.tolist()]),
        np.array([indices[label] for fold in folds for label in fold.values.tolist()]),
        np.concatenate(units),
        len(labels),
        training_ratio * statistics.fmean(len(set(names)) for names in units),
    )


def name_units(windows: Windows, unit_kind: str) -> list[str]:
    """Return the name of the unit of each of `windows`. The channels of a file are in the same units."""
    files = windows.get_recording_field("name")
    if unit_kind == "segment":
        segments = windows.offset // (SEGMENT_WINDOW_LENGTHS * windows.metadata["windowing"]["samples"])
        return [*map(repr, zip(files, segments.tolist(), strict=True))]
    if windows.metadata["split_by"] == "recording":  # recordings that share samples have one group
        first_files = {row.get("group"): row.get("name") for row in reversed(windows.metadata["recordings"].values())}
        return [str(first_files[group]) for group in windows.get_recording_field("group")]
    machines = windows.get_recording_field("machine")
    if unit_kind == "machine":
        return machines
    bearings = windows.get_recording_field("bearing_id") if unit_kind == "bearing" else [None] * len(files)
    return [
        repr((machine, bearing)) if bearing else file
        for file, machine, bearing in zip(files, machines, bearings, strict=True)
    ]
