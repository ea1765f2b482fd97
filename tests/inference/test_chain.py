from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from structkit.core.inference.chain import forward_backward, viterbi


def path_score(path, emissions, transitions):
    emitted = sum(emissions[i, label] for i, label in enumerate(path))
    return emitted + sum(transitions[a, b] for a, b in pairwise(path))


@pytest.mark.parametrize("scale", [1, 1000])
def test_chains_match_enumeration(scale):
    random = np.random.default_rng(scale)
    for _ in range(150):
        n, k = random.integers(0, 5), random.integers(1, 4)
        emissions, transitions = (random.integers(-3, 4, (r, k)) * float(scale) for r in (n, k))
        for scores in (emissions, transitions):
            scores[random.random(scores.shape) < 0.15] = -np.inf
        paths = list(product(range(k), repeat=n))
        scores = np.array([path_score(path, emissions, transitions) for path in paths], float)

        log_z, nodes, pairs = forward_backward(emissions, transitions)

        assert path_score(viterbi(emissions, transitions), emissions, transitions) == scores.max()
        assert log_z == pytest.approx(logsumexp(scores), abs=1e-9)
        if log_z > -np.inf:
            for path, probability in zip(paths, np.exp(scores - log_z), strict=True):
                nodes[range(n), path] -= probability
                for step in pairwise(path):
                    pairs[step] -= probability
            assert np.allclose(nodes, 0) and np.allclose(pairs, 0)


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        viterbi(np.zeros((3, 2)), np.zeros((3, 3)))
