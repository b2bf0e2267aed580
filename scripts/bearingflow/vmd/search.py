"""The search for the options of a decomposition that minimise a fitness function on given windows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched, groupby
from numbers import Integral
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.optimizers.minimise import minimise
from bearingflow.vmd.arguments import check_settings, validate_signals
from bearingflow.vmd.decomposer import Decomposer, SearchSpace, add_channel_axis, load_decomposer
from bearingflow.vmd.padding import score_nonempty_modes
from bearingflow.vmd.threads import CHUNK_VALUES, map_in_threads, split_into_chunks

MAX_GROUP_SIZE = 8  # candidates scored in one call
MAX_CACHED_BINDINGS = 256
type Candidate = tuple[float, ...]
"""A value for each option of a search space, in its order."""


@dataclass(frozen=True)
class SearchResult:
    modes: int
    alpha: int
    fitness: float
    history: list[float]  # the best fitness so far, initially and after each iteration
    decompositions: int  # distinct (modes, alpha) pairs evaluated


class SearchStatistics(TypedDict):
    """The fields of `SearchResult` that every decomposition's search has."""

    fitness: float
    history: list[float]
    decompositions: int


class CachedObjective:
    """Maps points (n, options) of `search_space` to their fitness. Rounds integer options, and caches each value.

    `score` takes several candidates in descending order, since they cost less when scored together.
    """

    def __init__(self, score: Callable[[list[Candidate]], Sequence[float]], search_space: SearchSpace) -> None:
        self._score = score
        self._converters = [round if is_integer_range(bounds) else float for bounds in search_space.values()]
        self.search_space = search_space
        self.cache: dict[Candidate, float] = {}

    def __call__(self, points: ArrayLike) -> FloatArray:
        candidates = [*map(self.round_point, np.asarray(points).tolist())]
        # Larger values usually cost more. They go first, so that the threads finish together.
        if uncached := sorted({candidate for candidate in candidates if candidate not in self.cache}, reverse=True):
            self.cache.update(zip(uncached, self._score(uncached), strict=True))
        return np.array([self.cache[candidate] for candidate in candidates])

    def round_point(self, point: Sequence[float]) -> Candidate:
        """Return `point` with the values of the integer options rounded."""
        return tuple([convert(value) for convert, value in zip(self._converters, point, strict=True)])


def is_integer_range(bounds: Sequence[float]) -> bool:
    """Return whether the `[lowest, highest]` range `bounds` is that of an integer option."""
    return all(isinstance(bound, Integral) for bound in bounds)


def build_objective(windows: ArrayLike, decomposer: Decomposer, fitness: components.ComponentSpec) -> CachedObjective:
    """Return an objective that averages `fitness` over the decompositions of `windows` (n, N) or (n, C, N)."""
    array = add_channel_axis(validate_signals(windows))
    if not array.size:
        raise InputError("The parameter search received no windows. Pass at least one in `windows`.")
    prepared, (window_count, channel_count, length) = decomposer.prepare(array), array.shape
    compute_fitness = components.load_component("fitness", fitness)
    names = list(decomposer.search_space)
    batched_index = names.index(decomposer.batched_option) if decomposer.batched_option in names else None

    # Some optimizers request one candidate at a time, so this work would take as long as its decomposition.
    @lru_cache(maxsize=MAX_CACHED_BINDINGS)
    def bind_options(*values: float) -> tuple[Decomposer, list[FloatArray], int]:
        """Return the decomposer with `values` of the unbatched options, its chunks of windows and its group size."""
        unbatched_names = (name for name in names if name != decomposer.batched_option)
        bound = decomposer.bind(dict(zip(unbatched_names, values, strict=True)))
        values_per_window = bound.typical_mode_count * channel_count * length
        chunks = [prepared[rows] for rows in split_into_chunks(window_count, values_per_window)]
        return bound, chunks, min(max(CHUNK_VALUES // (window_count * values_per_window), 1), MAX_GROUP_SIZE)

    def get_unbatched_values(candidate: Candidate) -> Candidate:
        return candidate if batched_index is None else candidate[:batched_index] + candidate[batched_index + 1 :]

    def score_group(group: Sequence[Candidate]) -> list[float]:
        bound, chunks, _ = bind_options(*get_unbatched_values(group[0]))
        totals = [0.0] * len(group)
        for chunk in chunks:
            if batched_index is None:
                modes = bound.decompose_prepared(chunk)
            else:
                modes = bound.decompose_batched(chunk, [candidate[batched_index] for candidate in group])
            scores = score_nonempty_modes(compute_fitness, modes) if bound.can_pad else compute_fitness(modes)
            for row, score in enumerate(np.ravel(scores).tolist()):
                totals[row // (len(chunk) * channel_count)] += score
        return [total / (window_count * channel_count) for total in totals]

    def score_candidates(candidates: list[Candidate]) -> list[float]:
        runs = groupby(candidates, get_unbatched_values)
        groups = [group for values, run in runs for group in batched(run, bind_options(*values)[2], strict=False)]
        return [score for scores in map_in_threads(score_group, groups) for score in scores]

    return CachedObjective(score_candidates, decomposer.search_space)


def minimise_objective(
    objective: CachedObjective, optimizer: components.ComponentSpec, *, agents: int, iterations: int, seed: int
) -> tuple[dict[str, Any], SearchStatistics]:
    """Return the options that minimise `objective`, and the search's statistics. The rest as for `minimise`."""
    if not (space := objective.search_space):
        fitness = float(objective([[]])[0])
        return {}, {"fitness": fitness, "history": [fitness] * (iterations + 1), "decompositions": 1}
    lower, upper = np.array(list(space.values()), float).T
    best = minimise(optimizer, objective, lower, upper, agents=agents, iterations=iterations, seed=seed)
    options = dict(zip(space, objective.round_point(best.position[0].tolist()), strict=True))
    history = best.history[0].tolist()
    return options, {"fitness": float(best.value[0]), "history": history, "decompositions": len(objective.cache)}


def search_parameters(
    windows: ArrayLike,
    *,
    optimizer: components.ComponentSpec,
    fitness: components.ComponentSpec,
    agents: int,
    iterations: int,
    modes: Sequence[int],
    alpha: Sequence[int],
    stopping: str = "relative",
    seed: int,
) -> SearchResult:
    """Return the integers within the (lowest, highest) ranges `modes` and `alpha` of least mean `fitness`.

    `windows` has shape (..., N). `optimizer` runs with `agents`, `iterations` and `seed`.
    """
    space = {"modes": modes, "alpha": alpha}
    for name, bounds in space.items():
        if np.shape(bounds) != (2,) or not 1 <= bounds[0] <= bounds[1] or np.any(np.mod(bounds, 1)):
            raise InputError(f"The range of {name} is {bounds!r}. Pass (lowest, highest), whole numbers from 1.")
    check_settings(modes[0], alpha[0], stopping)
    check_settings(modes[1], alpha[1], stopping)
    space = {name: [*map(int, bounds)] for name, bounds in space.items()}
    array, decomposer = validate_signals(windows), load_decomposer({"name": "vmd", "stopping": stopping}, space)
    objective = build_objective(array.reshape(-1, array.shape[-1]), decomposer, fitness)
    options, statistics = minimise_objective(objective, optimizer, agents=agents, iterations=iterations, seed=seed)
    return SearchResult(options["modes"], options["alpha"], **statistics)
