from itertools import product

import numpy as np
import pytest

from bearingflow.shaft_speed._path_kernels import correlate_frames, trace_paths
from bearingflow.shaft_speed.alignment import _build_rotations


@pytest.mark.parametrize("gap", [0, 1, 3])
def test_correlate_frames_matches_its_definition(gap):
    generator, size = np.random.default_rng(gap), 60
    frames = generator.standard_normal((3, 9, 64)).astype(np.float32).view(np.complex64)
    paths, gains = generator.integers(-100, 100, (2, 9)), generator.random((2, 9), np.float32)
    products = np.empty((2, 9, 64), np.float32)
    correlate_frames(frames.view(np.float32), _build_rotations(size), paths, gains, gap, products)
    factors = gains[..., None] * np.exp(2j * np.pi * paths[..., None] * np.arange(32) / size)
    is_apart = np.abs(np.arange(9) - np.arange(9)[:, None]) >= gap
    expected = np.einsum("rtk,tu,ruk,puk->ptk", frames, is_apart, frames.conj(), factors.conj())
    np.testing.assert_allclose(products.view(np.complex64), expected, atol=1e-4)


@pytest.mark.parametrize(("max_shift", "max_step"), [(2, 7), (9, 3)])
def test_trace_paths_finds_the_best_of_all_paths(max_shift, max_step):
    correlations = np.random.default_rng(0).standard_normal((20, 3, 32), np.float32) * np.float32([[1], [5], [2]])
    shifts, frames = np.arange(-max_shift, max_shift + 1), np.arange(3)
    deviations = correlations[..., shifts].std(axis=-1, keepdims=True)
    scores = 2 * correlations / (deviations + deviations.mean(axis=1, keepdims=True))
    candidates = np.array(list(product(shifts, repeat=3)))
    candidates = candidates[np.abs(np.diff(candidates)).max(axis=1) <= max_step]
    totals = scores[:, frames, candidates].sum(axis=-1) - 0.1 * (np.diff(candidates) ** 2).sum(axis=1)
    paths, on_path = np.empty((20, 3), int), np.empty((2, 20, 3), np.float32)
    trace_paths(correlations, max_shift, np.float32(0.1 * np.arange(-max_step, max_step + 1) ** 2), paths, on_path)
    np.testing.assert_array_equal(paths, candidates[totals.argmax(axis=1)])
    expected = np.array([scores, correlations])[:, np.arange(20)[:, None], frames, paths]
    np.testing.assert_allclose(on_path, expected, rtol=1e-5)
