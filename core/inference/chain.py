"""Linear chains: the forest recurrence, with one transition table shared by every step.

A path y scores `sum(emissions[i, y[i]]) + sum(transitions[y[i], y[i + 1]])`. Scores are in log
space, and `-inf` forbids. Both functions take O(n k^2) time, and release the GIL.
"""

import numpy as np
from numpy.typing import ArrayLike

from structkit.core.inference._messages import Messages
from structkit.core.structures.factor_graph import Indices, Scores


def viterbi(emissions: ArrayLike, transitions: ArrayLike) -> Indices:
    """Give the best path `labels[n]` for `emissions[n, k]` and `transitions[k, k]`."""
    chain, unary, table = _chain(emissions, transitions)
    chain.load(unary.ravel(), table.ravel())
    chain.sweep(summing=False, both_ways=False)
    return chain.backtrack()


def forward_backward(emissions: ArrayLike, transitions: ArrayLike) -> tuple[float, Scores, Scores]:
    """Give log Z, the marginals `[n, k]`, and the expected count of each transition `[k, k]`.

    The last two are the gradients of log Z. If every path is forbidden, log Z is `-inf`.
    """
    chain, unary, table = _chain(emissions, transitions)
    shift = float(table.max(initial=-1e300))
    chain.load(unary.ravel(), table.ravel(), np.exp(table.ravel() - shift), shift)
    chain.sweep(summing=True)
    nodes, pairs = np.zeros(unary.shape), np.zeros(table.shape)
    return chain.marginals(nodes.ravel(), pairs.ravel()), nodes, pairs


def _chain(emissions: ArrayLike, transitions: ArrayLike) -> tuple[Messages, Scores, Scores]:
    unary, table = np.asarray(emissions, np.float64), np.asarray(transitions, np.float64)
    n, k = unary.shape
    if table.shape != (k, k) or (n and not k):
        raise ValueError(f"emissions {unary.shape} do not fit transitions {table.shape}")
    ends = np.arange(1, 2 * n - 1) // 2
    towards_the_last = np.arange(1, len(ends), 2)
    shared = np.zeros(len(towards_the_last), np.int64)
    return Messages(np.arange(n + 1) * k, ends, shared, towards_the_last), unary, table
