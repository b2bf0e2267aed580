import json
from dataclasses import asdict

import numba
import numpy as np
import pytest

from bearingflow.errors import InputError
from bearingflow.recordings.simulator import simulate
from bearingflow.vmd import decompose, threads
from bearingflow.vmd.decomposer import load_decomposer
from bearingflow.vmd.fitnesses import envelope_entropy
from bearingflow.vmd.fitnesses.envelope_entropy import fitness
from bearingflow.vmd.search import CachedObjective, build_objective, search_parameters

WINDOWS = simulate("outer", seconds=1).samples[:1024].reshape(2, 512)
SETTINGS = {"windows": WINDOWS, "optimizer": "ibka", "fitness": "envelope_entropy", "agents": 12, "iterations": 8}
SETTINGS |= {"modes": (2, 5), "alpha": (100, 104), "stopping": "relative", "seed": 0}


@pytest.mark.parametrize("optimizer", ["ibka", "isabo"])
def test_search_parameters_finds_minimum_of_small_grid(optimizer):
    grid = {(k, a): fitness(decompose(WINDOWS, k, a).modes).mean() for k in range(2, 6) for a in range(100, 105)}
    result = search_parameters(**SETTINGS | {"optimizer": optimizer})
    assert (result.modes, result.alpha) == min(grid, key=grid.get)
    assert result.fitness == result.history[-1] == min(grid.values())
    assert len(result.history) == 9
    assert result.decompositions <= len(grid)
    assert json.loads(json.dumps(asdict(result))) == asdict(result)


def test_objective_scores_windows_in_chunks(monkeypatch):
    windows, batches = np.random.default_rng(0).normal(size=(7, 64)), []
    expected = fitness(decompose(windows, 3, 500).modes).mean()
    monkeypatch.setattr(threads, "CHUNK_VALUES", 3 * 3 * 64)
    monkeypatch.setattr(envelope_entropy, "fitness", lambda modes: batches.append(len(modes)) or fitness(modes))
    assert build_objective(windows, load_decomposer("vmd"), "envelope_entropy")([[3, 500]]) == [expected]
    assert batches == [3, 3, 1]


def test_objective_caches_each_pair():
    calls = []
    objective = CachedObjective(
        lambda pairs: calls.extend(pairs) or [*map(sum, pairs)], {"modes": (2, 5), "alpha": (1, 999)}
    )
    assert objective([[3.2, 100.4], [2.8, 99.6], [4, 200]]).tolist() == [103, 103, 204]
    assert objective([[4.1, 200]]).tolist() == [204]
    assert sorted(calls) == [(3, 100), (4, 200)]


def test_batched_candidates_score_as_separate_ones():
    points = [[modes, alpha] for alpha in range(100, 3000, 250) for modes in (3, 2)]
    batched = build_objective(WINDOWS, load_decomposer("vmd"), "envelope_entropy")(points)
    assert batched == pytest.approx([fitness(decompose(WINDOWS, *point).modes).mean() for point in points], rel=1e-7)


def test_search_result_is_independent_of_thread_count(monkeypatch):
    results = []
    for count in (1, 3):
        monkeypatch.setattr(numba, "get_num_threads", lambda count=count: count)
        results.append(search_parameters(**SETTINGS | {"alpha": (100, 3000)}))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"modes": (5, 2)}, "range of modes"),
        ({"alpha": 2000}, "range of alpha"),
        ({"alpha": (100.5, 200)}, "whole numbers"),
        ({"modes": (100, 3000)}, "modes is 3000"),
        ({"windows": np.empty((0, 512))}, "no windows"),
        ({"fitness": "entropy"}, "no fitness 'entropy'"),
    ],
)
def test_search_parameters_rejects_invalid_arguments(change, message):
    with pytest.raises(InputError, match=message):
        search_parameters(**SETTINGS | change)
