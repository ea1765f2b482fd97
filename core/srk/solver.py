"""Linear SVMs and ridge regression by dual coordinate descent (Hsieh et al., ICML 2008).

Both minimise `|w|^2 / 2 + sum_i cost_i loss_i`. The loss is `(y_i - w x_i)^2`, but for an SVM,
whose targets are -1 and 1, it is 0 once `y_i w x_i` reaches 1. At the optimum `w = sum_i d_i x_i`,
and each step sets one dual variable `d_i` to its best value given the others.

LIBLINEAR solves the same problems. This solver reads each fold from the one float32 matrix without
copying it, starts each C from the last solution, and repeats exactly on any number of threads.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.srk import _solver

_MOST_SWEEPS = 200


@dataclass(frozen=True, slots=True)
class SVMProblem:
    """Some `rows` of a float32 matrix, and a target and a relative cost for each of them.

    Columns where `usable` is 0 keep a weight of 0. `one_sided` chooses the SVM's loss.
    """

    matrix: csr_array
    rows: NDArray[np.int64]
    usable: NDArray[np.float32]
    targets: NDArray[np.float64]
    costs: NDArray[np.float64]
    one_sided: bool


@dataclass(frozen=True, slots=True)
class SVMSolution:
    weights: NDArray[np.float64]
    duals: NDArray[np.float64]
    converged: bool


def solve(
    problem: SVMProblem, penalties: Iterable[float], seed: int, tolerance: float = 0.02
) -> Iterator[SVMSolution]:
    """Yield the solution for each penalty C, which multiplies the costs. Rising C is quickest.

    A solution is reached when the root mean square of the dual gradient is below `tolerance`.
    """
    matrix, rows = problem.matrix, problem.rows
    starts, columns = np.asarray(matrix.indptr, np.int32), np.asarray(matrix.indices, np.int32)
    data = starts, columns, matrix.data, rows, problem.usable
    norms = _solver.squared_norms(*data)
    duals, weights = np.zeros(len(rows)), np.zeros(matrix.shape[1])
    random = np.random.default_rng(seed)
    for penalty in penalties:
        ridges = 1 / (2 * penalty * problem.costs)
        converged = False
        for _ in range(_MOST_SWEEPS):
            order = random.permutation(len(rows))
            squared_gradient = _solver.sweep(
                *data, order, problem.targets, norms, ridges, problem.one_sided, duals, weights
            )
            converged = squared_gradient < tolerance**2
            if converged:
                break
        yield SVMSolution(weights.copy(), duals.copy(), converged)
