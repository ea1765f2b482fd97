"""Measures of how much two sentences share, which need no weight for any one word."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.srk._features import Table
from structkit.core.srk.corpus import PairCorpus
from structkit.core.srk.families import changes
from structkit.core.srk.features import count_grams

N_MEASURES = 21
N_TERMS = N_MEASURES + N_MEASURES * (N_MEASURES + 1) // 2
_MINOR = 0.7
"""The scale of the measures that cross-validation found less useful than shared words."""

_TYPICAL_RARITY = 8
"""The rarity of one or two content words, at which an amount of text counts as a half."""


def word_recall_and_precision(
    corpus: PairCorpus, rarity: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return each pair's recall and precision of words, plain and then weighted by `rarity`.

    The last rarity stands for all later words. An empty `rarity` gives two zeros.
    """
    bags = corpus.bags()
    return np.hstack([_shares(bags), _shares(_weighted(bags, rarity))])


def measure_overlap(
    corpus: PairCorpus, words: Sequence[str], rarity: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return `N_MEASURES` numbers for each pair, each about between 0 and 1.

    `words` spells the corpus's word numbers.
    """
    bags = corpus.bags()
    deleted, inserted = changes(corpus)
    kept = bags[0::2] - deleted
    amounts = np.column_stack([_weighted(m, rarity).sum(axis=1) for m in (deleted, inserted, kept)])
    present = np.unique(corpus.tokens).tolist()
    has_digit = np.zeros(corpus.n_words)
    has_digit[present] = [any(map(str.isdigit, words[word])) for word in present]
    loses_number, gains_number = deleted @ has_digit > 0, inserted @ has_digit > 0
    log_sizes = np.log1p(corpus.sizes())

    major = [
        word_recall_and_precision(corpus, rarity),
        _shares(bags @ _letter_trigrams(present, words)),
        amounts / (amounts + _TYPICAL_RARITY),
    ]
    minor = [
        _shares(_gram_bags(corpus, 2)),
        _shares(_gram_bags(corpus, 3)),
        _shares_in_order(corpus),
        log_sizes / 3,
        np.abs(log_sizes[:, 0] - log_sizes[:, 1]),
        np.column_stack([loses_number, gains_number, loses_number & gains_number]) / 2,
    ]
    return np.hstack([np.column_stack(major), _MINOR * np.column_stack(minor)])


def quadratic_terms(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the measures and the product of every two, so that a linear model can bend."""
    first, second = np.triu_indices(centred.shape[1])
    return np.hstack([centred, centred[:, first] * centred[:, second]])


def _shares(bags: csr_array) -> NDArray[np.float64]:
    """Return the share of each source's bag that its target has, and the reverse."""
    shared = bags[0::2].minimum(bags[1::2]).sum(axis=1)
    totals = bags.sum(axis=1).reshape(-1, 2)
    shares: NDArray[np.float64] = shared[:, None] / np.where(totals > 0, totals, 1)
    return shares


def _weighted(bags: csr_array, rarity: NDArray[np.float64]) -> csr_array:
    weights = np.take(rarity, bags.indices, mode="clip") if len(rarity) else 0
    return csr_array((bags.data * weights, bags.indices, bags.indptr), bags.shape)


def _gram_bags(corpus: PairCorpus, k: int) -> csr_array:
    return count_grams(corpus, Table(k), corpus.windows(k))


def _letter_trigrams(present: list[int], words: Sequence[str]) -> csr_array:
    """Count the runs of three letters in each word that is present, its two ends included."""
    numbers: dict[str, int] = {}
    rows, columns = [], []
    for word in present:
        padded = f" {words[word]} "
        for start in range(len(padded) - 2):
            rows.append(word)
            columns.append(numbers.setdefault(padded[start : start + 3], len(numbers)))
    places = np.array(rows, np.int32), np.array(columns, np.int32)
    return csr_array((np.ones(len(rows)), places), (len(words), len(numbers)))


def _shares_in_order(corpus: PairCorpus) -> NDArray[np.float64]:
    common = [
        longest_common_subsequence(corpus.sentence(2 * i), corpus.sentence(2 * i + 1))
        for i in range(len(corpus))
    ]
    shares: NDArray[np.float64] = np.array(common)[:, None] / np.maximum(corpus.sizes(), 1)
    return shares


def longest_common_subsequence(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the length, holding a row of the usual table as bits (Crochemore et al. 2001)."""
    places: dict[int, int] = {}
    for position, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << position
    everywhere = (1 << len(first)) - 1
    flat = everywhere  # a bit is 0 where the row steps up
    for word in second:
        matched = flat & places.get(word, 0)
        flat = ((flat + matched) | (flat - matched)) & everywhere
    return len(first) - flat.bit_count()
