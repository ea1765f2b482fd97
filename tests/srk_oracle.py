"""The kernel from its definition: list every rule that a pair matches, and count."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product


def windows(sentence, k):
    return [tuple(sentence[i : i + k]) for i in range(len(sentence) - k + 1)]


def rule_counts(source, target, k):
    """Map (source pattern, target pattern, alignment from 1) to its matches. None is a wildcard."""
    counts = Counter()
    for s, t in product(windows(source, k), windows(target, k)):
        for m in range(k + 1):
            for left, right in product(combinations(range(k), m), permutations(range(k), m)):
                links = list(zip(left, right, strict=True))
                if all(s[i] == t[j] for i, j in links):
                    counts[
                        tuple(None if i in left else word for i, word in enumerate(s)),
                        tuple(None if j in right else word for j, word in enumerate(t)),
                        tuple((i + 1, j + 1) for i, j in links),
                    ] += 1
    return counts


def enumerated_matrix(rows, columns, k, lam=1):
    left, right = ([rule_counts(*pair, k) for pair in pairs] for pairs in (rows, columns))
    decay = Fraction(lam) ** 2
    return [
        [float(sum(a[r] * b[r] * decay ** len(r[2]) for r in a.keys() & b.keys())) for b in right]
        for a in left
    ]
