"""Twin extreme learning machine (Wan et al. 2017): two planes for each pair of classes, and a vote."""

import copy
from functools import lru_cache
from typing import ClassVar

import clarabel
import numpy as np
from scipy import sparse

from bearingflow.arrays import FloatArray, IntArray
from bearingflow.models.estimator import Estimator, count_votes, list_class_pairs
from bearingflow.models.random_layer import compute_hidden_layer, draw_hidden_layer


class Head(Estimator):
    GRID: ClassVar = {"c": (1.0, 0.1, 10.0), "ridge": (1e-2, 1.0)}

    def __init__(self, *, c: float = 1.0, ridge: float = 1e-2, hidden: int | None = None, seed: int = 0) -> None:
        self.c, self.ridge, self.hidden, self.seed = c, ridge, hidden, seed

    def _fit(self, features: FloatArray, classes: IntArray) -> None:
        self.layer_ = draw_hidden_layer(features.shape[1], self.hidden, self.seed)
        hidden = [compute_hidden_layer(features[classes == index], self.layer_) for index in range(len(self.classes_))]
        class_pairs = [(hidden[first], hidden[second]) for first, second in list_class_pairs(len(hidden))]
        self.first_planes_ = np.transpose([-solve_twin_plane(u, v, self.c, self.ridge) for u, v in class_pairs])
        self.second_planes_ = np.transpose([solve_twin_plane(v, u, self.c, self.ridge) for u, v in class_pairs])

    def _scores(self, features: FloatArray) -> FloatArray:
        hidden = compute_hidden_layer(features, self.layer_)
        return count_votes(
            np.abs(hidden @ self.second_planes_) - np.abs(hidden @ self.first_planes_), len(self.classes_)
        )


def solve_twin_plane(near_rows: FloatArray, far_rows: FloatArray, c: float, ridge: float) -> FloatArray:
    """Return the hyperplane that is near the rows of `near_rows` and maps those of `far_rows` to at least 1.

    With N = `near_rows` and F = `far_rows`, solve the dual: maximise sum(a) - |w|^2 / 2 over 0 <= a <= `c`, where w =
    L^-1 F' a and L L' = N' N + `ridge` I. With w as a variable, the cost is linear in the row count.
    """
    row_count, width = far_rows.shape
    cholesky = np.linalg.cholesky(near_rows.T @ near_rows + ridge * np.eye(width))
    whitened = np.linalg.solve(cholesky, far_rows.T)
    hessian, pattern = _build_matrices(row_count, width)
    constraints = copy.copy(pattern)  # scipy.sparse would take longer to assemble it than Clarabel takes to solve
    constraints.data = pattern.data.copy()
    constraints.data[:-width].reshape(row_count, -1)[:, :width] = whitened.T
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.direct_solve_method = False, "qdldl"  # single-threaded, so deterministic
    settings.iterative_refinement_enable = False  # the tolerances still apply to the result
    solution = clarabel.DefaultSolver(
        hessian,
        np.repeat([-1.0, 0.0], [row_count, width]),
        constraints,
        np.repeat([0.0, c], [width + row_count, row_count]),
        [clarabel.ZeroConeT(width), clarabel.NonnegativeConeT(2 * row_count)],
        settings,
    ).solve()
    if solution.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        raise ArithmeticError(f"TELM's dual problem ended with {solution.status}.")
    return np.linalg.solve(cholesky.T, np.array(solution.x[row_count:]))


@lru_cache(maxsize=4)
def _build_matrices(row_count: int, width: int) -> tuple[sparse.csc_array, sparse.csc_array]:
    """Return the Hessian of the dual in (a, w), and its constraints with ones in place of L^-1 F'."""
    box = sparse.eye_array(row_count, row_count + width)
    equalities = sparse.coo_array(np.hstack([np.ones((width, row_count)), -np.eye(width)]))
    constraints = sparse.vstack([equalities, -box, box], "csc")
    constraints.sort_indices()
    return sparse.diags_array(np.repeat([0.0, 1.0], [row_count, width]), format="csc"), constraints
