"""Few-shot sets, which hold a fit's test windows and a few training windows of each class, and no others."""

from collections.abc import Sequence

import numpy as np

from bearingflow.errors import InputError
from bearingflow.seeds import create_rng
from bearingflow.windows.layout import WindowPosition
from bearingflow.windows.metadata import ShotDraw, WindowSetMetadata
from bearingflow.windows.splits import TEST, TRAIN
from bearingflow.windows.table import Windows


def draw_shots(
    positions: Sequence[WindowPosition], metadata: WindowSetMetadata, shots: int, draw: ShotDraw
) -> list[WindowPosition]:
    """Return the test `positions` of the fit `draw["held_out"]`, and `shots` random training ones of each class.

    All of these train, so nothing validates. Under one `draw["seed"]`, fewer shots are a subset of more.
    """
    indices, offsets, subsets = map(np.array, zip(*positions, strict=True))
    names = np.array([*metadata["recordings"]])[indices]
    labels = np.array([record["label"] for record in metadata["recordings"].values()])[indices]
    index = Windows(names, offsets, labels, subsets, np.empty((len(positions), 0)), metadata)
    is_test = index.assign_subsets(draw["held_out"]).split == TEST
    is_kept = is_test.copy()
    for label in metadata["labels"]:
        rows = np.flatnonzero((labels == label) & ~is_test)
        if len(rows) < shots:
            raise InputError(
                f"`windows.shots` is {shots}, but class {label!r} has only {len(rows)} training windows to draw from. "
                "Lower it, or raise `windows.per_class`, which the budget may limit."
            )
        is_kept[create_rng("shots", label, draw["seed"]).permutation(rows)[:shots]] = True
    kept_rows: list[int] = np.flatnonzero(is_kept).tolist()
    return [positions[row]._replace(split=TEST if is_test[row] else TRAIN) for row in kept_rows]
