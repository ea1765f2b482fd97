"""Finding the features that are frequent only because a pair or a sentence is repeated.

Corpora repeat rows, add each pair in reverse, or put one premise before several hypotheses. A model
that kept such features would spell the repeated text out, k words at a time.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.srk.corpus import PairCorpus


class Repeats:
    """Numbers a corpus's sentences and pairs, so that equal ones have equal numbers."""

    def __init__(self, corpus: PairCorpus) -> None:
        known: dict[bytes, int] = {}
        texts = (tokens.tobytes() for tokens in np.split(corpus.tokens, corpus.offsets[1:-1]))
        numbers = [known.setdefault(text, len(known)) for text in texts]
        self._sentences = np.array(numbers, np.int32).reshape(-1, 2)
        _, pairs = np.unique(np.sort(self._sentences, axis=1), axis=0, return_inverse=True)
        self._pairs = pairs.ravel().astype(np.int32)

    def of_one_pair(self, values: csr_array) -> NDArray[np.bool_]:
        """Tell for each column of (pairs, features) whether only copies of one pair have it."""
        return _rows_agree(values, self._pairs)

    def quoting_one_sentence(
        self, rules: NDArray[np.int32], values: csr_array
    ) -> NDArray[np.bool_]:
        """Tell for each rule whether a side spells several words, always of the same sentence."""
        quoting = np.zeros(len(rules), bool)
        for side, sentences in zip(np.hsplit(rules, 2), self._sentences.T, strict=True):
            n_words = (side >= 0).sum(axis=1)
            quoting |= (n_words > 1) & _rows_agree(values, sentences)
        return quoting


def _rows_agree(values: csr_array, numbers: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Tell for each column whether all the rows that have it have the same number."""
    number_of_value = np.repeat(numbers, np.diff(values.indptr))
    some_number = np.zeros(values.shape[1], np.int32)
    some_number[values.indices] = number_of_value
    agree = np.ones(values.shape[1], bool)
    agree[values.indices[some_number[values.indices] != number_of_value]] = False
    return agree
