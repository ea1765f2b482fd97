import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from structkit.core.metrics.ranking import average_precision


@pytest.mark.parametrize("seed", range(10))
def test_average_precision_equals_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    gold, scores = rng.random(40) < 0.4, rng.integers(6, size=40)
    assert average_precision(gold, scores) == pytest.approx(average_precision_score(gold, scores))


def test_infinite_scores_rank_and_one_class_has_no_score():
    assert average_precision([1, 0, 1], [np.inf, -np.inf, 0]) == 1
    assert average_precision([1, 1], [0, 1]) is None
    assert average_precision([], []) is None
