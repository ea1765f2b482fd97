"""Which re-writing rules weighed most in a decision.

The kernel is a dot product, so a score is a sum with one term for each rule that the pair
matches: the pair's feature times that feature's weighted sum over the support pairs.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.srk.corpus import tokenize
from structkit.core.srk.features import Features, Index
from structkit.core.srk.gram import Gram

Term: TypeAlias = tuple[float, list[int]]
"""A weight, and a rule stored as in `features.py`."""


@dataclass(frozen=True, slots=True)
class WeightedRule:
    """A rule's share of a score. None is a wildcard; the alignment counts positions from 1."""

    source: tuple[str | None, ...]
    target: tuple[str | None, ...]
    alignment: tuple[tuple[int, int], ...]
    weight: float

    def __str__(self) -> str:
        """Spell the rule, as in `* wrote * → * by * [1-3 3-1]`."""
        source, target = (" ".join(map(_spell, side)) for side in (self.source, self.target))
        links = " ".join(f"{i}-{j}" for i, j in self.alignment)
        return f"{source} → {target} [{links}]" if links else f"{source} → {target}"


def _spell(word: str | None) -> str:
    """Keep a word apart from the notation, and from what starts a formula or a quoted cell."""
    if word is None:
        return "*"
    visible = re.sub(r"[\s\x00-\x1f\x7f-\x9f]", "␣", word)
    return f"\\{visible}" if re.match(r'$|[*→\\"=+@-]', word) else visible


def heaviest_rules(
    gram: Gram, features: Sequence[Features], coefficients: NDArray[np.float64], n_rules: int
) -> list[list[WeightedRule]]:
    """Give each row's largest terms, whatever their sign. `coefficients` is (rows, columns)."""
    rows = features[0].corpus
    terms: list[list[Term]] = [[] for _ in range(len(rows))]
    for index, own in zip(gram.indexes(), features, strict=True):
        scaled = coefficients * gram.weights[own.k] * index.features.listed
        if gram.config.normalize:  # a self-value is 0, or at least 1
            scaled /= np.sqrt(np.maximum(own.diagonal, 1))[:, None]
            scaled /= np.sqrt(np.maximum(index.features.diagonal, 1))
        grams, rules = index.numbers(own)
        for i in np.flatnonzero(own.listed).tolist():
            terms[i] += _word_terms(index, own, grams, i, scaled[i], n_rules)
            terms[i] += _wildcard_terms(index, own, rules, i, scaled[i], n_rules)
    explained = []
    for i, pair in enumerate(rows.pairs):
        # A stem is shown as the pair spells it.
        source, target = (
            dict(zip(rows.sentence(2 * i + side), tokenize(text, gram.config), strict=True))
            for side, text in enumerate((pair.source, pair.target))
        )
        heaviest = sorted(terms[i], key=lambda term: -abs(term[0]))[:n_rules]
        explained.append([_readable(term, source, target) for term in heaviest])
    return explained


def _shared(
    matrix: csr_array, row: int, numbers: NDArray[np.int32], postings: csr_array
) -> tuple[NDArray[np.int32], csr_array]:
    """Give a row's features that some column has, and the products of their values."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    seen = numbers[matrix.indices[span]] >= 0
    own, values = matrix.indices[span][seen], matrix.data[span][seen]
    products = postings[numbers[own]]
    products.data *= np.repeat(values, np.diff(products.indptr))
    return own, products


def _word_terms(
    index: Index,
    own: Features,
    grams: NDArray[np.int32],
    i: int,
    scaled: NDArray[np.float64],
    n: int,
) -> Iterator[Term]:
    sources, left = _shared(own.matrices.sources, i, grams, index.postings.sources)
    targets, right = _shared(own.matrices.targets, i, grams, index.postings.targets)
    left.data *= scaled[left.indices]
    weights = (left @ right.T).tocoo()
    return _largest(
        weights.data,
        n,
        lambda j: own.grams.row(sources[weights.row[j]]) + own.grams.row(targets[weights.col[j]]),
    )


def _wildcard_terms(
    index: Index,
    own: Features,
    rules: NDArray[np.int32],
    i: int,
    scaled: NDArray[np.float64],
    n: int,
) -> Iterator[Term]:
    numbers, products = _shared(own.matrices.rules, i, rules, index.postings.rules)
    return _largest(products @ scaled, n, lambda j: own.rules.row(numbers[j]))


def _largest(
    weights: NDArray[np.float64], n: int, rule: Callable[[int], list[int]]
) -> Iterator[Term]:
    order = np.argsort(-np.abs(weights), kind="stable")[:n].tolist()
    return ((float(weights[j]), rule(j)) for j in order if weights[j])


def _readable(term: Term, source: Mapping[int, str], target: Mapping[int, str]) -> WeightedRule:
    weight, rule = term
    k = len(rule) // 2
    return WeightedRule(
        source=tuple(map(source.get, rule[:k])),
        target=tuple(map(target.get, rule[k:])),
        alignment=tuple((i, -number) for i, number in enumerate(rule[:k], 1) if number < 0),
        weight=weight,
    )
