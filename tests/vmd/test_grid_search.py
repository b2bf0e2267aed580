from itertools import combinations

import numpy as np

from bearingflow.vmd.decomposer import load_decomposer
from bearingflow.vmd.grid_search import compute_best_rank_probabilities, compute_fitness_grid, search_grid
from bearingflow.vmd.search import build_objective


def test_best_rank_probabilities_match_enumeration():
    best = [min(draw) for draw in combinations(range(7), 3)]
    np.testing.assert_allclose(
        compute_best_rank_probabilities(7, 3), np.bincount(best, minlength=7) / len(best), atol=1e-12
    )


def test_fitness_grid_has_one_row_per_mode_count():
    window = np.random.default_rng(0).standard_normal((1, 256))
    decomposer, axes = load_decomposer("vmd"), {"modes": [3, 4], "alpha": [100, 200, 300]}
    fitness = compute_fitness_grid(window, decomposer, axes, "envelope_entropy")
    assert fitness[1, 2] == build_objective(window, decomposer, "envelope_entropy")([[4, 300]])[0]


def test_search_grid_finds_minimum_and_reports_random_baseline():
    modes, alphas = list(range(3, 10)), list(range(100, 3001, 10))
    paraboloid = (np.array(modes)[:, None] - 5) ** 2 + ((np.array(alphas) - 1230) / 500) ** 2
    result = search_grid(
        paraboloid, {"modes": modes, "alpha": alphas}, optimizer="ibka", agents=30, iterations=20, seed=0
    )
    assert (result["options"], result["gap"]) == ({"modes": 5, "alpha": 1230}, 0)
    assert np.isclose(result["random_hit"], result["decompositions"] / paraboloid.size)
    assert result["random_gap"] > 0
