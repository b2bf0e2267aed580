"""Windows with different mode counts share one array by padding with all-zero modes, which no component sees."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bearingflow.arrays import BoolArray, FloatArray, IntArray
from bearingflow.vmd.selection import MaskFunction


def stack_padded(batches: Sequence[FloatArray]) -> FloatArray:
    """Concatenate `batches` of modes (n, ..., K, N), after appending all-zero modes up to the largest K."""
    mode_count = max(batch.shape[-2] for batch in batches)
    result = np.zeros((sum(map(len, batches)), *batches[0].shape[1:-2], mode_count, batches[0].shape[-1]), np.float32)
    start = 0
    for batch in batches:
        result[start : start + len(batch), ..., : batch.shape[-2], :] = batch
        start += len(batch)
    return result


def find_nonempty_modes(modes: FloatArray) -> BoolArray:
    """Return which of `modes` (n, K, N) are not all zero, as (n, K). If none of a signal's is, its first counts."""
    is_nonempty = (modes != 0).any(axis=-1)
    is_nonempty[:, 0] |= ~is_nonempty.any(axis=-1)
    return is_nonempty


def score_nonempty_modes(compute_fitness: Callable[[FloatArray], FloatArray], modes: FloatArray) -> FloatArray:
    """Return the fitness (n,) of `modes` (n, K, N), computed without their empty modes."""
    scores = np.empty(len(modes))
    for rows, columns in _iter_groups(modes):
        scores[rows] = compute_fitness(modes[np.ix_(rows, columns)])
    return scores


def select_nonempty_modes(compute_mask: MaskFunction, modes: FloatArray) -> BoolArray:
    """Return which of `modes` (n, K, N) `compute_mask` keeps when it is not given the empty ones, as (n, K)."""
    is_selected = np.zeros(modes.shape[:2], bool)
    for rows, columns in _iter_groups(modes):
        is_selected[np.ix_(rows, columns)] = compute_mask(modes[np.ix_(rows, columns)])
    return is_selected


def _iter_groups(modes: FloatArray) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the indices of signals that have the same non-empty modes, and the indices of those modes."""
    masks, groups = np.unique(find_nonempty_modes(modes), axis=0, return_inverse=True)
    for group, mask in enumerate(masks):
        yield np.flatnonzero(groups == group), np.flatnonzero(mask)
