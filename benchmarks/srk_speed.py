"""The MSRP Gram matrix, k = 1 to 4, against scipy features and the pairwise closed form."""

import random
import time
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations, permutations, product
from math import comb, factorial, prod

import numpy as np
from _common import STRUCTKIT, WORK, best_cpu_seconds, corpora, measure, report
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array, hstack
from threadpoolctl import threadpool_limits

from structkit.core.formats.pairs import read_pairs
from structkit.core.srk import gram_matrix
from structkit.core.srk.config import KernelConfig
from structkit.core.srk.corpus import encode

LENGTHS = (1, 2, 3, 4)
PAIRWISE_SAMPLE = 150
COMPILED_SAMPLE = 200


def scipy_gram(pairs, k):
    """List every rule, numbering them by sorting, and multiply with scipy."""
    sides = [[sliding_window_view(pair[side], k) for pair in pairs] for side in (0, 1)]
    windows = [np.concatenate(side) for side in sides]
    heights, widths = (np.array([len(w) for w in side]) for side in sides)
    sizes = heights * widths
    owner = np.repeat(np.arange(len(pairs)), sizes)
    i, j = np.divmod(np.arange(len(owner)) - (sizes.cumsum() - sizes)[owner], widths[owner])
    i, j = i + (heights.cumsum() - heights)[owner], j + (widths.cumsum() - widths)[owner]
    equal = np.zeros(len(owner), np.uint16)
    for a, b in product(range(k), repeat=2):
        equal |= (windows[0][i, a] == windows[1][j, b]).astype(np.uint16) << (a * k + b)

    @cache
    def patterns(side, wildcards):
        numbers = np.zeros(len(windows[side]), np.int64)
        for p in set(range(k)) - set(wildcards):
            numbers = np.unique(numbers << 32 | windows[side][:, p], return_inverse=True)[1]
        return numbers

    shared, diagonal = [], np.zeros(len(pairs))
    for m in range(k + 1):
        for left, right in product(combinations(range(k), m), permutations(range(k), m)):
            mask = sum(1 << (a * k + b) for a, b in zip(left, right, strict=True))
            hit = np.flatnonzero(equal & mask == mask)
            keys = patterns(0, left)[i[hit]] << 32 | patterns(1, tuple(sorted(right)))[j[hit]]
            rules, numbers = np.unique(keys, return_inverse=True)
            counts = csr_array((np.ones(len(hit)), (owner[hit], numbers)), (len(pairs), len(rules)))
            diagonal += counts.power(2).sum(axis=1)
            shared.append(counts[:, np.bincount(counts.indices, minlength=len(rules)) > 1])
    features = hstack(shared, format="csr")
    gram = (features @ features.T).toarray()
    np.fill_diagonal(gram, diagonal)
    return gram


def pairwise_value(first, second, k):
    """Algorithm 2 of the paper in plain Python, one value at a time."""
    buckets = [defaultdict(Counter), defaultdict(Counter)]
    for bucket, a, b in zip(buckets, first, second, strict=True):
        for i, j in product(range(len(a) - k + 1), range(len(b) - k + 1)):
            doubles = tuple(sorted(zip(a[i : i + k], b[j : j + k], strict=True)))
            bucket[tuple(d for d in doubles if d[0] != d[1])][doubles] += 1
    return sum(
        m * n * prod(_ways(d, s.count(d), t.count(d)) for d in set(s))
        for key in buckets[0].keys() & buckets[1].keys()
        for (s, m), (t, n) in product(buckets[0][key].items(), buckets[1][key].items())
    )


def _ways(double, a, b):
    if double[0] != double[1]:
        return factorial(a)
    return sum(comb(a, i) * comb(b, i) * factorial(i) for i in range(min(a, b) + 1))


def main():
    path = corpora() / "srk/data/msrp/msr_paraphrase_train.txt"
    # First, because a child's peak memory counts what its parent holds at the start.
    command = measure([*STRUCTKIT, "srk", path, "--stem", "-o", WORK / "srk-gram.npy"])
    corpus, _ = encode(list(read_pairs(path)), KernelConfig(stem=True), {})
    numbered = [(corpus.sentence(2 * n), corpus.sentence(2 * n + 1)) for n in range(len(corpus))]
    words = [[list(map(str, sentence)) for sentence in pair] for pair in numbered]
    matrices = {}
    seconds = best_cpu_seconds(
        {
            "structkit": lambda: matrices.update(ours=gram_matrix(words, k=LENGTHS, threads=1)),
            "scipy": lambda: matrices.update(peer=sum(scipy_gram(numbered, k) for k in LENGTHS)),
        }
    )
    np.testing.assert_array_equal(matrices["ours"], matrices["peer"])
    np.testing.assert_array_equal(matrices["ours"], np.load(WORK / "srk-gram.npy", "r"))

    rng, unordered = random.Random(0), len(words) * (len(words) + 1) // 2
    cells = [rng.choices(range(len(words)), k=2) for _ in range(PAIRWISE_SAMPLE)]
    start = time.process_time()
    values = [sum(pairwise_value(numbered[i], numbered[j], k) for k in LENGTHS) for i, j in cells]
    seconds["pairwise, Python"] = (time.process_time() - start) / len(cells) * unordered
    np.testing.assert_array_equal(values, [matrices["ours"][i, j] for i, j in cells])

    some = rng.sample(range(len(words)), COMPILED_SAMPLE)
    start = time.process_time()
    block = gram_matrix([words[i] for i in some], k=LENGTHS, method="closed-form", threads=1)
    seconds["pairwise, compiled"] = (time.process_time() - start) / block.size * unordered
    np.testing.assert_array_equal(block, matrices["ours"][np.ix_(some, some)])
    report(
        {
            "CPU seconds (pairwise: extrapolated from a sample)": seconds,
            "times structkit": {name: s / seconds["structkit"] for name, s in seconds.items()},
            "whole command": {
                "CPU seconds": command.cpu_seconds,
                "peak MB": command.peak_megabytes,
            },
        }
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
