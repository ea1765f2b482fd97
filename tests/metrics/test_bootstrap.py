from itertools import product
from statistics import fmean

import pytest

from structkit.core.metrics.bootstrap import paired_bootstrap


def compare(first, second, **options):
    def summarize(totals):
        return {"accuracy": 100 * totals["right"] / totals["all"]}

    sides = (
        [{} if x is None else {"right": x, "all": 1} for x in side] for side in (first, second)
    )
    return paired_bootstrap(*sides, summarize, ["accuracy"], **options)["accuracy"]


def test_the_p_value_approaches_that_of_all_resamples():
    first, second = [1, 1, 1, 0, 1], [0, 1, 0, 1, 0]
    gains = [a - b for a, b in zip(first, second, strict=True)]
    exact = fmean(abs(sum(draw) - sum(gains)) >= sum(gains) for draw in product(gains, repeat=5))

    result = compare(first, second, resamples=4000)

    assert (result["system"], result["other"], result["difference"]) == (80, 40, 40)
    assert result["p_value"] == pytest.approx(exact, abs=0.025)


def test_equal_systems_do_not_differ():
    result = compare([1, 0, 1], [1, 0, 1], resamples=50)

    assert (result["low"], result["high"], result["p_value"]) == (0, 0, 1)


def test_a_clear_lead_is_significant_from_either_side():
    better, worse = [1] * 100, [1, 0] * 50

    forward, backward = compare(better, worse), compare(worse, better)

    assert forward["p_value"] == backward["p_value"] == 1 / 1001
    assert 38 < forward["low"] < 42 and 58 < forward["high"] < 62
    assert backward["high"] == pytest.approx(-forward["low"])


def test_the_seed_decides_the_draws():
    sides = [1, 0, 1, 1, 0, 1], [0, 0, 1, 0, 1, 1]

    assert compare(*sides, seed=1) == compare(*sides, seed=1) != compare(*sides, seed=2)


def test_a_sentence_without_counts_goes_with_the_one_before():
    result = compare([1, 0], [1, None], resamples=20)

    assert result["low"] == result["high"] == -50
