"""Unigram recall and precision: how much of each sentence the other one has."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from structkit.core.srk.corpus import Corpus


def rarities(corpus: Corpus) -> NDArray[np.float64]:
    """Give each word's inverse document frequency, and last that of an unseen word."""
    n_sentences = 2 * len(corpus)
    words = [word for j in range(n_sentences) for word in set(corpus.sentence(j))]
    return np.log((n_sentences + 1) / (np.bincount(words, minlength=corpus.n_words + 1) + 1))


def unigram_overlap(corpus: Corpus, rarity: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give each pair's recall and precision, and then both with words weighted by `rarity`.

    A word counts as often as it occurs in both sentences. An empty `rarity` gives two zeros.
    """
    weights = np.take(rarity, corpus.tokens, mode="clip") if len(rarity) else 0 * corpus.tokens
    weight_of = dict(zip(corpus.tokens.tolist(), weights.tolist(), strict=True))

    def mass(bag: Counter[int]) -> float:
        return float(sum(count * weight_of[word] for word, count in bag.items()))

    overlap = np.zeros((len(corpus), 4))
    for i in range(len(corpus)):
        bags = [Counter(corpus.sentence(2 * i + side)) for side in (0, 1)]
        if shared := bags[0] & bags[1]:
            overlap[i, :2] = [shared.total() / bag.total() for bag in bags]
            overlap[i, 2:] = [mass(shared) / (mass(bag) or 1) for bag in bags]
    return overlap
