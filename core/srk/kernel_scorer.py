"""Scoring pairs through the kernel with support pairs, which models of format 1 hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.srk._features import Table
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.explanation import Terms
from structkit.core.srk.features import InvertedIndex, KernelFeatures
from structkit.core.srk.gram import Gram
from structkit.core.srk.overlap import word_recall_and_precision
from structkit.core.srk.scores import PairScores
from structkit.core.structures.pair import Pair


@dataclass(frozen=True, slots=True)
class KernelScorer:
    """An SVM in its dual form. The columns of `gram` are the support pairs."""

    config: ClassifierConfig
    gram: Gram
    support: NDArray[np.float64]  # (support pairs, machines): label times dual coefficient
    overlap: NDArray[np.float64]  # (4, machines): weights of `word_recall_and_precision`
    bias: NDArray[np.float64]  # (machines,)
    rarity: NDArray[np.float64]  # (words + 1,), or empty without `idf`

    @property
    def block_size(self) -> int:
        return self.gram.block_rows

    def score(self, pairs: Sequence[Pair]) -> PairScores:
        corpus = self.gram.encode(pairs)
        found = [(index, index.features_of(corpus)) for index in self.gram.indexes()]
        kernel = self.gram.values([features for _, features in found], len(pairs))
        # Not a BLAS product, whose rounding would depend on the block's size and on the threads.
        rewriting = np.einsum("ij,jm->im", kernel, self.support)
        shares = word_recall_and_precision(corpus, self.rarity)
        totals = self.bias + np.einsum("ij,jm->im", shares, self.overlap) + rewriting
        complete = np.ones(len(pairs), bool)
        for index, features in found:
            complete &= features.listed & index.features.listed.all()

        def terms(pair: int, machine: int) -> list[Terms]:
            return [
                group
                for index, features in found
                if features.listed[pair]
                for group in self._terms(index, features, pair, machine)
            ]

        return PairScores(corpus, totals, terms, complete)

    def _terms(
        self, index: InvertedIndex, rows: KernelFeatures, pair: int, machine: int
    ) -> list[Terms]:
        """Return the rules without wildcards and those with, each summed over the support pairs."""
        scaled = self.support[:, machine] * self.gram.weights[rows.k] * index.features.listed
        if self.config.normalize:  # a self-value is 0, or at least 1
            scaled /= np.sqrt(max(rows.diagonal[pair], 1) * np.maximum(index.features.diagonal, 1))
        known, postings = index.features, index.postings
        sources, left = _shared(
            rows.matrices.sources, pair, rows.grams, known.grams, postings.sources
        )
        targets, right = _shared(
            rows.matrices.targets, pair, rows.grams, known.grams, postings.targets
        )
        rules, products = _shared(
            rows.matrices.rules, pair, rows.rules, known.rules, postings.rules
        )
        left.data *= scaled[left.indices]
        literal = (left @ right.T).tocoo()
        return [
            Terms(np.hstack([sources[literal.row], targets[literal.col]]), literal.data),
            Terms(rules, products @ scaled),
        ]


def _shared(
    matrix: csr_array, row: int, table: Table, known: Table, postings: csr_array
) -> tuple[NDArray[np.int32], csr_array]:
    """Return a row's features that some support pair has, and the products of their values."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    features = table.take(np.asarray(matrix.indices[span], np.int32))
    numbers = known.find(features)
    seen = numbers >= 0
    products = postings[numbers[seen]]
    products.data *= np.repeat(matrix.data[span][seen], np.diff(products.indptr))
    return features[seen], products
