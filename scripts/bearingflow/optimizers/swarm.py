"""The state that every optimizer shares: bounds, random generator, objective and best point."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numba import njit

from bearingflow.arrays import BoolArray, FloatArray, IntArray

type Objective = Callable[[FloatArray], FloatArray]


class Swarm:
    """Vectorised independent runs of one search. Positions are (runs, agents, dimensions); values (runs, agents)."""

    def __init__(
        self,
        objective: Objective,
        lower: FloatArray,
        upper: FloatArray,
        *,
        agents: int,
        iterations: int,
        runs: int,
        seed: int,
        max_evaluations: int | None,
    ) -> None:
        self.lower, self.upper = lower, upper
        self.runs, self.agents, self.dimensions = self.shape = (runs, agents, len(lower))
        self.random = np.random.default_rng(seed)
        self.run_indices = np.arange(runs)
        self._best_position = np.tile((lower + upper) / 2, (runs, 1))
        self._best_value = np.full(runs, np.inf)
        self.evaluations = np.zeros(runs, dtype=np.int64)
        self.history: list[tuple[FloatArray, IntArray]] = []  # best values and evaluation counts
        self._objective = objective
        # NumPy compares with a scalar several times faster than with a short broadcast row.
        self._bounds = [bound[0] if np.ptp(bound) == 0 else bound for bound in (lower, upper)]
        self._iterations = iterations
        self._budget = math.inf if max_evaluations is None else max_evaluations
        self._requested = 0  # upper bound on any run's evaluations, cheaper to test than the counts

    @property
    def best_position(self) -> FloatArray:
        return self._best_position.copy()

    @property
    def best_value(self) -> FloatArray:
        return self._best_value.copy()

    @property
    def best(self) -> FloatArray:
        """Each run's best point so far, (runs, 1, dimensions): a copy, which later evaluations do not change."""
        return self.best_position[:, None]

    def scatter(self) -> FloatArray:
        """Return positions drawn uniformly within the bounds."""
        return self._scale_to_bounds(self.random.random(self.shape))

    def draw_chaotic_positions(self, chaotic_map: Callable[[FloatArray], FloatArray]) -> FloatArray:
        """Return positions whose coordinates are an orbit of `chaotic_map` on [0, 1], from a uniform first one."""
        orbit: list[FloatArray] = [self.random.random((self.runs, self.agents))]
        while len(orbit) < self.dimensions:
            orbit.append(chaotic_map(orbit[-1]))
        return self._scale_to_bounds(np.stack(orbit, axis=-1))

    def draw_per_agent(self) -> FloatArray:
        """Return one uniform number in [0, 1) per agent, (runs, agents, 1)."""
        return self.random.random((self.runs, self.agents, 1))

    def clip(self, points: FloatArray) -> FloatArray:
        """Return `points` (..., dimensions) limited to the bounds."""
        return np.asarray(points).clip(*self._bounds)

    def evaluate(self, points: FloatArray, where: BoolArray | None = None) -> FloatArray:
        """Return the values (runs, n) of `points` (runs, n, dimensions), from one call of the objective.

        Points outside the mask `where` or beyond a run's budget are not evaluated. They, and NaNs, get infinity.
        """
        count = points.shape[1]
        self._requested += count
        if self._requested > self._budget:
            self._requested = int(self.evaluations.max()) + count
        if self._requested > self._budget:
            requested = np.ones((self.runs, count), dtype=bool) if where is None else where
            where = requested & (self.evaluations[:, None] + requested.cumsum(axis=1) <= self._budget)
        if where is None:
            values = np.array(self._objective(points.reshape(-1, self.dimensions)), float).reshape(self.runs, count)
            self.evaluations += count
        else:
            values = np.full((self.runs, count), np.inf)
            if where.any():
                values[where] = self._objective(points[where])
            self.evaluations += where.sum(axis=1)
        _update_best(points, values, self._best_position, self._best_value)
        return values

    def keep_better(
        self, positions: FloatArray, values: FloatArray, candidates: FloatArray, where: BoolArray | None = None
    ) -> BoolArray:
        """Clip and evaluate `candidates`, copy strict improvements into `positions` and `values`; return the mask."""
        candidates = self.clip(candidates)
        candidate_values = self.evaluate(candidates, where)
        is_better = candidate_values < values
        positions[is_better], values[is_better] = candidates[is_better], candidate_values[is_better]
        return is_better

    def iterations(self, evaluations_per_agent: int = 1) -> Iterator[tuple[int, int]]:
        """Yield (t, T) for t = 1..T, and record the best values after each iteration.

        An iteration evaluates each agent at least `evaluations_per_agent` times. T is reduced to fit the evaluation
        budget, so that a schedule in t / T still completes.
        """
        budget_iterations = (self._budget - self.evaluations.min()) / (evaluations_per_agent * self.agents)
        total = math.ceil(min(self._iterations, budget_iterations))
        if self.evaluations.any():
            self._append_history()
        for iteration in range(1, total + 1):
            yield iteration, total
            if not self.history:  # the initial positions were first evaluated in this iteration
                self._append_history()
            self._append_history()
            if self._requested >= self._budget and self.evaluations.min() >= self._budget:
                return

    def _append_history(self) -> None:
        self.history.append((self.best_value, self.evaluations.copy()))

    def _scale_to_bounds(self, unit_points: FloatArray) -> FloatArray:
        lower, upper = self._bounds
        return self.clip(lower + unit_points * (upper - lower))


@njit(cache=True, boundscheck=True)
def _update_best(points: FloatArray, values: FloatArray, best_position: FloatArray, best_value: FloatArray) -> None:
    """Update `best_position` and `best_value` in place, and replace NaN in `values` by infinity."""
    for run in range(values.shape[0]):
        for agent in range(values.shape[1]):
            if math.isnan(values[run, agent]):
                values[run, agent] = np.inf
            elif values[run, agent] < best_value[run]:
                best_value[run] = values[run, agent]
                for axis in range(best_position.shape[1]):
                    best_position[run, axis] = points[run, agent, axis]
