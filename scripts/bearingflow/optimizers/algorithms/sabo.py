"""Subtraction-average-based optimizer (Trojovsky and Dehghani 2023), following its reference code."""

import numpy as np
from numba import njit

from bearingflow.arrays import BoolArray, FloatArray, IntArray
from bearingflow.optimizers.swarm import Swarm

# The nearest integer to 1 plus two uniform numbers is 1, 2 or 3 with probabilities 1/8, 3/4 and 1/8.
WEIGHTS = np.array([1.0, 2, 2, 2, 2, 2, 2, 3])


def search(swarm: Swarm) -> None:
    """Apply the subtraction-average step to every agent of `swarm` in each iteration."""
    positions = swarm.scatter()
    values = swarm.evaluate(positions)
    for _ in swarm.iterations():
        apply_subtraction_steps(swarm, positions, values)


def apply_subtraction_steps(swarm: Swarm, positions: FloatArray, values: FloatArray) -> BoolArray:
    """Update `positions` and `values` in place, one agent after another; return the mask of improved agents."""
    draws = swarm.random.integers(len(WEIGHTS), size=(swarm.runs, swarm.agents, swarm.agents))
    step_sizes = swarm.random.random(swarm.shape) / swarm.agents
    previous_values = values.copy()
    by_axis = positions.transpose(0, 2, 1).copy()  # so that the sums over agents are SIMD-vectorised
    all_moves = np.empty((swarm.agents, swarm.runs, 1, swarm.dimensions))
    for agent, moves in enumerate(all_moves):
        _propose_move(by_axis, values, agent, draws, step_sizes, swarm.lower, swarm.upper, moves)
        _accept_move(by_axis, values, agent, moves, swarm.evaluate(moves))
    positions[...] = by_axis.transpose(0, 2, 1)
    return values < previous_values


@njit(cache=True, fastmath={"reassoc", "contract"})
def _propose_move(
    by_axis: FloatArray,
    values: FloatArray,
    agent: int,
    draws: IntArray,
    step_sizes: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    moves: FloatArray,
) -> None:
    """Fill `moves` (runs, 1, dimensions) with the next position of `agent` in each run, within the bounds."""
    runs, dimensions, agents = by_axis.shape
    signs = np.empty(agents)
    for run in range(runs):
        weight = 0.0
        for other in range(agents):
            # Comparisons, not a difference, which would be NaN between two infinite values.
            signs[other] = int(values[run, agent] > values[run, other]) - int(values[run, agent] < values[run, other])
            weight += signs[other] * WEIGHTS[draws[run, agent, other]]
        for axis in range(dimensions):
            coordinate, drift = by_axis[run, axis, agent], 0.0
            for other in range(agents):
                drift += signs[other] * by_axis[run, axis, other]
            candidate = coordinate + step_sizes[run, agent, axis] * (drift - weight * coordinate)
            moves[run, 0, axis] = min(max(candidate, lower[axis]), upper[axis])


@njit(cache=True)
def _accept_move(by_axis: FloatArray, values: FloatArray, agent: int, moves: FloatArray, trials: FloatArray) -> None:
    for run in range(len(values)):
        if trials[run, 0] < values[run, agent]:
            values[run, agent] = trials[run, 0]
            for axis in range(moves.shape[2]):
                by_axis[run, axis, agent] = moves[run, 0, axis]
