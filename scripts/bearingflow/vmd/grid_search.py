"""A grid search of a decomposition's options, and the optimizers' regret relative to its optimum."""

import math
from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

from bearingflow import components
from bearingflow.arrays import FloatArray
from bearingflow.errors import InputError
from bearingflow.optimizers.minimise import minimise
from bearingflow.vmd.decomposer import Decomposer
from bearingflow.vmd.search import build_objective, is_integer_range

MAX_AXIS_POINTS = 64
REAL_AXIS_POINTS = 21
MAX_GRID_POINTS = 20_000
type GridAxes = Mapping[str, Sequence[float]]
"""The evenly spaced values of each searched option."""


class GridSearchResult(TypedDict):
    options: dict[str, float]
    decompositions: int  # distinct grid points evaluated
    gap: float  # fitness above the grid's minimum
    random_gap: float  # the expected gap of random search with as many decompositions
    random_hit: float  # the probability that such a random search finds the minimum


def build_grid_axes(decomposer: Decomposer, alpha_step: int, max_points: int | None) -> GridAxes:
    """Return a grid over the search space of `decomposer`, which must have one or two options.

    An integer `alpha` has steps of `alpha_step`. It, and a real option, have about `max_points` values at most.
    """
    if len(space := decomposer.search_space) not in (1, 2):
        raise InputError(
            f"A survey needs one or two searched options, but the decomposition {decomposer.name} has {len(space)}. "
            "Fix the other options in `decomposition`, or remove the survey from `exhibits`."
        )
    axes: dict[str, Sequence[float]] = {}
    for name, (low, high) in space.items():
        if not is_integer_range((low, high)):
            axes[name] = np.unique(
                np.linspace(low, high, min(REAL_AXIS_POINTS, max_points or REAL_AXIS_POINTS))
            ).tolist()
            continue
        low, high = int(low), int(high)
        if name == "alpha":
            points = min((high - low) // alpha_step + 1, max_points or high - low + 1)
            axes[name] = range(low, high + 1, max(alpha_step, (high - low) // max(points - 1, 1)))
        else:
            axes[name] = range(low, high + 1, (high - low) // MAX_AXIS_POINTS + 1)
    if (size := math.prod(map(len, axes.values()))) > MAX_GRID_POINTS:
        raise InputError(
            f"config.survey.alpha_step: the grid has {size:,} points, and the limit is {MAX_GRID_POINTS:,}. "
            "Increase the step, or narrow the search space."
        )
    return {name: list(values) for name, values in axes.items()}


def compute_fitness_grid(
    windows: FloatArray, decomposer: Decomposer, axes: GridAxes, fitness: components.ComponentSpec
) -> FloatArray:
    """Return the mean `fitness` of `windows` at every point of the grid `axes`, with one array axis for each option."""
    grid = np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1)
    return build_objective(windows, decomposer, fitness)(grid.reshape(-1, len(axes))).reshape(grid.shape[:-1])


def search_grid(
    fitness: FloatArray, axes: GridAxes, *, optimizer: components.ComponentSpec, agents: int, iterations: int, seed: int
) -> GridSearchResult:
    """Run `optimizer` on `fitness`, tabulated on the grid `axes`, so that its gap to the optimum is exact."""
    lower, upper = np.array([(values[0], values[-1]) for values in axes.values()], float).T
    step = np.where(upper > lower, (upper - lower) / np.maximum(np.array(fitness.shape) - 1, 1), 1)
    is_evaluated = np.zeros(fitness.shape, bool)

    def look_up_fitness(points: FloatArray) -> FloatArray:
        indices = tuple(np.rint((points - lower) / step).astype(int).T)
        is_evaluated[indices] = True
        return fitness[indices]

    minimise(optimizer, look_up_fitness, lower, upper, agents=agents, iterations=iterations, seed=seed)
    best = np.unravel_index(np.where(is_evaluated, fitness, np.inf).argmin(), fitness.shape)
    count = int(is_evaluated.sum())
    probabilities = compute_best_rank_probabilities(fitness.size, count)
    gaps = np.sort(fitness, axis=None) - fitness.min()
    return {
        "options": {name: values[int(index)] for (name, values), index in zip(axes.items(), best, strict=True)},
        "decompositions": count,
        "gap": float(fitness[best] - fitness.min()),
        "random_gap": float(probabilities @ gaps),
        "random_hit": float(probabilities[gaps == 0].sum()),
    }


def compute_best_rank_probabilities(size: int, draw_count: int) -> FloatArray:
    """Return the probability that each of `size` ranks is the best among `draw_count` drawn without replacement."""
    ranks = np.arange(size)
    survival = np.cumprod(np.clip((size - draw_count - ranks) / (size - ranks), 0, None))
    return -np.diff(survival, prepend=1.0)
