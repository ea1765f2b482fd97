"""MSRP's Gram matrix beside explicit sparse features and the paper's pairwise algorithm."""

import time
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations, permutations, product
from math import comb, factorial, prod
from random import Random
from typing import Any

import numpy as np
from _common import best_cpu_seconds, corpus
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from structkit.core.formats.pairs import read_pairs
from structkit.core.srk import gram_matrix
from structkit.core.srk.config import KernelConfig
from structkit.core.srk.corpus import encode
from timed import Run, Table

LENGTHS = (1, 2, 3, 4)
NumberedPair = tuple[list[int], list[int]]
Double = tuple[int, int]


def gram(run: Run) -> Table:
    pairs = list(read_pairs(corpus("srk/data/msrp/msr_paraphrase_train.txt")))
    pairs = pairs[: run.size(len(pairs), 30)]
    encoded, _ = encode(pairs, KernelConfig(stem=True), {})
    numbered = [(encoded.sentence(2 * n), encoded.sentence(2 * n + 1)) for n in range(len(pairs))]
    words = [(list(map(str, source)), list(map(str, target))) for source, target in numbered]
    random = Random(0)
    cells = [random.choices(range(len(pairs)), k=2) for _ in range(run.size(100, 2))]

    found: dict[str, Any] = {}
    contenders = {
        "ours": lambda: found.update(ours=gram_matrix(words, k=LENGTHS, threads=1)),
        "scipy": lambda: found.update(scipy=sum(explicit_gram(numbered, k) for k in LENGTHS)),
    }
    repeats = run.size(2)
    seconds = best_cpu_seconds(contenders, repeats)
    ours, explicit, start = found["ours"], found["scipy"], time.process_time()
    sampled = [sum(pairwise_value(numbered[i], numbered[j], k) for k in LENGTHS) for i, j in cells]
    seconds_a_cell = (time.process_time() - start) / len(cells)
    np.testing.assert_array_equal(ours, explicit)
    np.testing.assert_array_equal([ours[i, j] for i, j in cells], sampled)

    pairwise_seconds = seconds_a_cell * len(pairs) * (len(pairs) + 1) / 2
    return Table(
        f"The Gram matrix of MSRP's {len(pairs):,} training pairs, stemmed, for k = 1 to 4. All "
        "start from the same tokens and give equal values; both baselines are ours. The first two "
        f"are the best of {repeats}, and the last is extrapolated from {len(cells)} values.",
        [
            ["Method", "Seconds"],
            ["structkit", f"{seconds['ours']:.2f}"],
            ["Every rule as a sparse feature, in scipy", f"{seconds['scipy']:.2f}"],
            ["The paper's algorithm 2, in plain Python", f"{round(pairwise_seconds, -3):,.0f}"],
        ],
    )


def explicit_gram(pairs: list[NumberedPair], k: int) -> NDArray[Any]:
    """List every rule of every pair, number the rules by sorting, and multiply with scipy."""
    sides = [[sliding_window_view(pair[side], k) for pair in pairs] for side in (0, 1)]
    windows = [np.concatenate(side) for side in sides]
    heights, widths = (np.array([len(own) for own in side]) for side in sides)
    # One entry for each source window i and target window j of the same pair, its `owner`.
    sizes = heights * widths
    owner = np.repeat(np.arange(len(pairs)), sizes)
    i, j = np.divmod(np.arange(len(owner)) - (sizes.cumsum() - sizes)[owner], widths[owner])
    i += (heights.cumsum() - heights)[owner]
    j += (widths.cumsum() - widths)[owner]
    equal_words = np.zeros(len(owner), np.uint16)
    for a, b in product(range(k), repeat=2):
        equal_words |= (windows[0][i, a] == windows[1][j, b]).astype(np.uint16) << (a * k + b)

    @cache
    def patterns(side: int, wildcards: tuple[int, ...]) -> NDArray[Any]:
        """Number one side's windows by their words outside the wildcards."""
        numbers: NDArray[Any] = np.zeros(len(windows[side]), np.int64)
        for place in set(range(k)) - set(wildcards):
            numbers = np.unique(numbers << 32 | windows[side][:, place], return_inverse=True)[1]
        return numbers

    shared, diagonal = [], np.zeros(len(pairs))
    for m in range(k + 1):
        for left, right in product(combinations(range(k), m), permutations(range(k), m)):
            mask = sum(1 << (a * k + b) for a, b in zip(left, right, strict=True))
            hit = np.flatnonzero(equal_words & mask == mask)
            keys = patterns(0, left)[i[hit]] << 32 | patterns(1, tuple(sorted(right)))[j[hit]]
            rules, numbers = np.unique(keys, return_inverse=True)
            counts = csr_array((np.ones(len(hit)), (owner[hit], numbers)), (len(pairs), len(rules)))
            diagonal += counts.power(2).sum(axis=1)
            shared.append(counts[:, np.bincount(counts.indices, minlength=len(rules)) > 1])
    features = hstack(shared, format="csr")
    matrix: NDArray[Any] = (features @ features.T).toarray()
    np.fill_diagonal(matrix, diagonal)
    return matrix


def pairwise_value(first: NumberedPair, second: NumberedPair, k: int) -> int:
    """Return one value by the paper's algorithm 2, in which a double is two aligned words."""
    sources, targets = (_doubles_by_difference(a, b, k) for a, b in zip(first, second, strict=True))
    total = 0
    for difference in sources.keys() & targets.keys():
        for (s, m), (t, n) in product(sources[difference].items(), targets[difference].items()):
            total += m * n * prod(_ways(d, s.count(d), t.count(d)) for d in set(s))
    return total


def _doubles_by_difference(
    first: list[int], second: list[int], k: int
) -> dict[tuple[Double, ...], Counter[tuple[Double, ...]]]:
    """Count the doubles of each two k-grams, grouped by those of them whose words differ."""
    groups: dict[tuple[Double, ...], Counter[tuple[Double, ...]]] = defaultdict(Counter)
    for i, j in product(range(len(first) - k + 1), range(len(second) - k + 1)):
        doubles = tuple(sorted(zip(first[i : i + k], second[j : j + k], strict=True)))
        groups[tuple(d for d in doubles if d[0] != d[1])][doubles] += 1
    return groups


def _ways(double: Double, a: int, b: int) -> int:
    if double[0] != double[1]:
        return factorial(a)
    return sum(comb(a, i) * comb(b, i) * factorial(i) for i in range(min(a, b) + 1))
