"""Scoring pairs with a weight for each rule, word edit and measure of overlap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from structkit.core.srk._features import Table
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.corpus import PairCorpus, encode
from structkit.core.srk.explanation import Terms
from structkit.core.srk.families import Edits, Family, RewritingRules, blocks
from structkit.core.srk.features import renumber_columns
from structkit.core.srk.overlap import measure_overlap, quadratic_terms
from structkit.core.srk.scores import PairScores
from structkit.core.structures.pair import Pair


def families_of(config: ClassifierConfig, lengths: Iterable[int]) -> list[Family]:
    """Return the edits, and then the rules of each length."""
    return [Edits(), *(RewritingRules(k, config.lam, config.normalize) for k in lengths)]


@dataclass(frozen=True)
class FamilyWeights:
    """The features of one family that a model knows, and their weights."""

    family: Family
    features: NDArray[np.int32]  # (features, width)
    weights: NDArray[np.float64]  # (features, machines)

    @cached_property
    def table(self) -> Table:
        table = Table(self.family.width)
        table.add(self.features)
        return table

    def __reduce__(self) -> tuple[object, ...]:
        """Leave the table out of a pickle; a worker builds its own."""
        return FamilyWeights, (self.family, self.features, self.weights)

    def values(self, corpus: PairCorpus) -> tuple[csr_array, NDArray[np.bool_]]:
        """Return the pairs' values of the known features, and which pairs could be listed."""
        parts, listed = [], []
        for block in blocks(self.family, corpus):
            listing = self.family.listing(block)
            numbers = listing.features.numbers_in(self.table)
            parts.append(renumber_columns(listing.values, numbers, len(self.features)))
            listed.append(np.isfinite(block.bounds))
        return vstack(parts, format="csr"), np.concatenate(listed)

    def terms(self, values: csr_array, pair: int, machine: int) -> Terms:
        span = slice(values.indptr[pair], values.indptr[pair + 1])
        numbers = values.indices[span]
        weights = values.data[span] * self.weights[numbers, machine]
        return Terms(self.features[numbers], weights, isinstance(self.family, RewritingRules))


@dataclass(frozen=True)
class LinearScorer:
    """The weights of a model. `words` are those that several training pairs have, sorted."""

    config: ClassifierConfig
    words: list[str]
    rarity: NDArray[np.float64]  # (words + 1,), or empty without `idf`
    families: list[FamilyWeights]
    centre: NDArray[np.float64]  # (measures,): the training pairs' mean overlap
    overlap: NDArray[np.float64]  # (quadratic terms, machines)
    bias: NDArray[np.float64]  # (machines,)

    block_size = 512

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def score(self, pairs: Sequence[Pair]) -> PairScores:
        corpus, new_words = encode(pairs, self.config, self.vocabulary)
        measures = measure_overlap(corpus, [*self.words, *new_words], self.rarity)
        # Not a BLAS product, whose rounding would depend on the block's size and on the threads.
        overlap = np.einsum("ij,jm->im", quadratic_terms(measures - self.centre), self.overlap)
        totals = self.bias + overlap
        complete = np.ones(len(pairs), bool)
        found = []
        for known in self.families:
            values, listed = known.values(corpus)
            totals += values @ known.weights
            complete &= listed
            found.append((known, values))

        def terms(pair: int, machine: int) -> list[Terms]:
            return [known.terms(values, pair, machine) for known, values in found]

        return PairScores(corpus, totals, terms, complete)
