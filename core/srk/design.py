"""The training matrix: a row for each pair, and the way back from its weights to a scorer.

Its columns are the selected features of each family, the quadratic terms of the overlap measures,
and last a 1 for the bias. Scaling a group of columns by s weighs its kernel by s squared.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.base.reporting import Reporter
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.corpus import PairCorpus, encode
from structkit.core.srk.families import Family, RewritingRules, blocks
from structkit.core.srk.features import renumber_columns
from structkit.core.srk.linear_scorer import FamilyWeights, LinearScorer, families_of
from structkit.core.srk.overlap import N_TERMS, measure_overlap, quadratic_terms
from structkit.core.srk.repeats import Repeats
from structkit.core.srk.selection import Selection, select_features
from structkit.core.structures.pair import Pair

_FAMILY_VALUES = 16_000_000
"""The most non-zero values that one family adds to the matrix, at 8 bytes each."""

_VALUES_PER_PAIR = 600
"""Twice what news sentences need. Characters would bring ten times as many, and train as slowly."""


@dataclass(frozen=True, slots=True)
class _Group:
    """One family's columns."""

    family: Family
    features: NDArray[np.int32]
    columns: slice
    scale: float

    def is_within(self, largest_k: int) -> bool:
        return not isinstance(self.family, RewritingRules) or self.family.k <= largest_k


class Design:
    """The features of the training pairs, as the float32 `matrix`."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        config: ClassifierConfig,
        threads: int | None,
        reporter: Reporter,
    ) -> None:
        self.config = config
        corpus, vocabulary = encode(pairs, config, {})
        repeats = Repeats(corpus)
        corpus, spellings, n_common = _common_words_first(corpus, vocabulary, repeats, config)
        self.words = spellings[:n_common]
        self.rarity = _rarities(corpus, n_common) if config.idf else np.empty(0)
        longest = corpus.sizes().min(axis=1).max()
        self.lengths = [k for k in config.lengths if k <= longest]
        if not self.lengths:
            cause = f"no pair has {config.lengths[0]} or more tokens in both of its sentences."
            raise InputError(pairs[0].path, None, cause, "Use a smaller k.")

        self.groups: list[_Group] = []
        parts: list[csr_array] = []
        families = families_of(config, self.lengths)
        for family in families:
            reporter.progress("features", len(parts), len(families))
            parts.append(self._add_family(family, corpus, repeats, threads, reporter))

        measures = measure_overlap(corpus, spellings, self.rarity)
        self.centre = measures.mean(axis=0)
        terms = quadratic_terms(measures - self.centre)
        self.mean_terms = terms.mean(axis=0)  # centred columns let the solver converge sooner
        terms = ((terms - self.mean_terms) * config.overlap**0.5).astype(np.float32)
        parts += [csr_array(terms), csr_array(np.ones((len(pairs), 1), np.float32))]
        self.matrix: csr_array = hstack(parts, format="csr")
        self._pairs_having = _count_columns(self.matrix)

    def _add_family(
        self,
        family: Family,
        corpus: PairCorpus,
        repeats: Repeats,
        threads: int | None,
        reporter: Reporter,
    ) -> csr_array:
        parts = blocks(family, corpus)
        unlisted = np.flatnonzero(np.isinf(np.concatenate([part.bounds for part in parts])))
        if isinstance(family, RewritingRules) and len(unlisted):
            first = corpus.pairs[unlisted[0]]
            cause = f"too many re-writing rules to list at k = {family.k}"
            if self.config.method == "features":
                raise first.error(f"this pair has {cause}.", "Use the method 'auto'.")
            reporter.warn(
                f"{first.path}:{first.line}: {len(unlisted):,} pair(s) have {cause}, "
                "and are learnt from their other features."
            )
        share = limits.KERNEL_RULES * 4 // (sum(2 * k + 4 for k in self.lengths) + 7)
        most_values = min(_FAMILY_VALUES, share, _VALUES_PER_PAIR * max(len(corpus), 100))
        selection = select_features(family, parts, self.config.min_pairs, most_values, threads)
        selection = _without_repeated_text(selection, family, repeats)
        scale = 1.0
        if not isinstance(family, RewritingRules):
            scale = self.config.edits**0.5
        elif not family.normalize and selection.mean_square:
            # Raw values run into the thousands, where one grid of C would suit no length.
            scale = selection.mean_square**-0.5
        selection.values.data *= scale
        start = self.groups[-1].columns.stop if self.groups else 0
        columns = slice(start, start + len(selection.features))
        self.groups.append(_Group(family, selection.features, columns, scale))
        return selection.values

    def usable_columns(self, largest_k: int, held_out: csr_array | None) -> NDArray[np.float32]:
        """Return 1 for each column that training without the `held_out` rows would have chosen."""
        counts = self._pairs_having
        if held_out is not None:
            counts = counts - _count_columns(held_out)
        usable = np.ones(len(counts), np.float32)
        for group in self.groups:
            is_common = counts[group.columns] >= self.config.min_pairs
            usable[group.columns] = is_common & group.is_within(largest_k)
        return usable

    def scorer(self, weights: NDArray[np.float64], largest_k: int) -> LinearScorer:
        """Return the scorer that gives `matrix @ weights`, for weights (columns, machines)."""
        families = []
        for group in self.groups:
            if group.is_within(largest_k):
                # Rounded as the model file rounds them, so that saving changes no score.
                scaled = group.scale * weights[group.columns]
                scaled = scaled.astype(np.float32).astype(np.float64)
                used = scaled.any(axis=1)
                families.append(FamilyWeights(group.family, group.features[used], scaled[used]))
        overlap = weights[-1 - N_TERMS : -1] * self.config.overlap**0.5
        bias = weights[-1] - np.einsum("j,jm->m", self.mean_terms, overlap)
        return LinearScorer(
            self.config, self.words, self.rarity, families, self.centre, overlap, bias
        )


def _count_columns(matrix: csr_array) -> NDArray[np.int32]:
    counts = np.zeros(matrix.shape[1], np.int32)
    np.add.at(counts, matrix.indices, np.int32(1))  # bincount would copy the indices to 64 bits
    return counts


def _without_repeated_text(selection: Selection, family: Family, repeats: Repeats) -> Selection:
    """Leave out the features that would give away a pair or a sentence that is repeated."""
    is_private = repeats.of_one_pair(selection.values)
    if isinstance(family, RewritingRules):
        is_private |= repeats.quoting_one_sentence(selection.features, selection.values)
    features = selection.features[~is_private]
    numbers = np.full(len(is_private), -1, np.int32)
    numbers[~is_private] = np.arange(len(features))
    values = renumber_columns(selection.values, numbers, len(features))
    return replace(selection, features=features, values=values)


def _common_words_first(
    corpus: PairCorpus, vocabulary: dict[str, int], repeats: Repeats, config: ClassifierConfig
) -> tuple[PairCorpus, list[str], int]:
    """Return the corpus renumbered, its words, and how many of those `min_pairs` pairs have.

    Such words come first, and sorted: numbered as they appear, they would spell out the sentences.
    """
    bags = corpus.bags()
    by_pair = bags[0::2] + bags[1::2]
    is_common = (_count_columns(by_pair) >= config.min_pairs) & ~repeats.of_one_pair(by_pair)
    words = sorted(vocabulary, key=lambda word: (not is_common[vocabulary[word]], word))
    numbers = np.empty(len(words), np.int32)
    numbers[[vocabulary[word] for word in words]] = np.arange(len(words))
    return replace(corpus, tokens=numbers[corpus.tokens]), words, int(is_common.sum())


def _rarities(corpus: PairCorpus, n_common: int) -> NDArray[np.float64]:
    """Return each common word's inverse document frequency, and last that of any other word."""
    sentences_having = np.append(_count_columns(corpus.bags())[:n_common], 0)
    rarities: NDArray[np.float64] = np.log((2 * len(corpus) + 1) / (sentences_having + 1))
    return rarities
