"""The likelihood of labelled sentences, as a function of one flat vector of weights."""

from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from structkit.core.crf.chains._kernels import add_gradient, add_scores, add_slopes
from structkit.core.crf.chains.model import ChainWeights, Floats
from structkit.core.crf.chains.rule_scores import RuleScores, TiedSentence
from structkit.core.crf.chains.templates import Template, Words
from structkit.core.structures.factor_graph import offsets, ranges

_WORDS_WORTH_A_THREAD = 5_000
_WORDS_WORTH_A_FULL_ROW = 10


class Likelihood:
    """The vector holds a weight for each feature and label that were seen together, and then the
    transitions. `counts` tells how often each was seen. Features on fewer than `min_count` words
    are left out. With `rules`, the sentences must be in their order.
    """

    def __init__(
        self,
        words: Words,
        gold: NDArray[np.uint16],
        label_count: int,
        templates: Sequence[Template],
        min_count: int,
        rules: RuleScores | None = None,
    ) -> None:
        self._rules = rules
        self._sentence_cuts, self._gold, self._label_count = words.starts, gold, label_count
        self._features = np.empty((len(words), len(templates)), np.int32)
        keys, pairs, counts, first = [], [], [], 0
        for number, template in enumerate(templates):
            distinct, key_of_word, times = np.unique(
                words.keys(template), return_inverse=True, return_counts=True
            )
            kept = times >= min_count
            feature_of_key = np.where(kept, first + np.cumsum(kept) - 1, -1)
            features = feature_of_key[key_of_word]
            self._features[:, number] = features
            with_labels = features * label_count + gold
            seen, times = np.unique(with_labels[features >= 0], return_counts=True)
            keys.append(distinct[kept])
            pairs.append(seen)
            counts.append(times.astype(np.float32))
            first += len(keys[-1])
        self._template_cuts, self._keys = offsets(list(map(len, keys))), np.concatenate(keys)
        owners, labels = np.divmod(np.concatenate(pairs), label_count)
        self._owners, self._labels = owners.astype(np.int32), labels.astype(np.uint16)
        self.counts: Floats = np.concatenate([*counts, self._transition_counts()])
        self._lay_out_rows()

    def _transition_counts(self) -> Floats:
        steps = self._gold[:-1].astype(np.int64) * self._label_count + self._gold[1:]
        within = np.delete(steps, self._sentence_cuts[1:-1] - 1)
        return np.bincount(within, minlength=self._label_count**2).astype(np.float32)

    def _lay_out_rows(self) -> None:
        """Give common features with many labels a whole row, which adds up faster than a list.

        The places of pairs that were never seen stay 0, and their gradient is not read. Features
        are renumbered in the order of their first use, so that the rare ones are read in sequence.
        """
        width = (self._label_count + 7) // 8 * 8  # as in the kernel
        owners = self._owners
        seen = np.bincount(owners, minlength=len(self._keys))
        times = np.bincount(owners, self.counts[: len(owners)], minlength=len(self._keys))
        is_full = (times >= _WORDS_WORTH_A_FULL_ROW) & (seen >= width / 8)
        order = self._order_of_first_use()
        numbers = np.full(len(order) + 1, -1, np.int32)  # the last is for a feature left out
        numbers[order] = np.arange(len(order))
        for column in self._features.T:
            column[:] = numbers[column]
        starts = offsets(np.where(is_full, width, seen)[order])
        ranks = np.where(is_full[owners], self._labels, ranges(np.zeros_like(seen), seen))
        self._places = starts[numbers[owners]] + ranks
        self._row_starts = starts.astype(np.int32)
        self._row_labels = np.zeros(starts[-1], np.uint16)
        self._row_labels[self._places] = self._labels

    def _order_of_first_use(self) -> NDArray[np.intp]:
        first_word = np.full(len(self._keys) + 1, len(self._gold))
        for column in self._features.T:
            np.minimum.at(first_word, column, np.arange(len(column)))
        return np.argsort(first_word[:-1], kind="stable")

    def _transitions(self, vector: Floats) -> Floats:
        return vector[len(self._owners) :].reshape(self._label_count, self._label_count)

    def loss(self, vector: Floats, pool: Executor, threads: int) -> tuple[float, Floats]:
        """Return the negative log likelihood and its gradient."""
        rows = np.zeros(len(self._row_labels), np.float32)
        rows[self._places] = vector[: len(self._places)]
        transitions = self._transitions(vector)
        rules = self._rules
        tied = rules.tied if rules else []

        def share(cuts: NDArray[np.int64]) -> tuple[float, Floats]:
            slopes, transition_slopes = np.zeros_like(rows), np.zeros(transitions.shape)
            value = add_gradient(
                self._features,
                cuts,
                self._gold,
                self._row_starts,
                self._row_labels,
                rows,
                transitions + rules.transitions if rules else transitions,
                rules.words if rules else None,
                slopes,
                transition_slopes,
            )
            return value, self._as_vector(slopes, transition_slopes)

        cuts = self._sentence_cuts[: len(self._sentence_cuts) - len(tied)]
        shares = min(threads, 1 + int(cuts[-1]) // _WORDS_WORTH_A_THREAD)
        bounds = np.searchsorted(cuts, np.linspace(0, cuts[-1], shares + 1))
        results = pool.map(share, [cuts[first : last + 1] for first, last in pairwise(bounds)])
        total, gradient = next(results)
        for value, slopes in results:
            total += value
            gradient += slopes
        if tied:
            value, slopes = self._tied_loss(tied, rows, transitions, pool)
            total += value
            gradient += slopes
        return total, gradient

    def _tied_loss(
        self, tied: Sequence[TiedSentence], rows: Floats, transitions: Floats, pool: Executor
    ) -> tuple[float, Floats]:
        """Return the share of `loss` that comes from the last sentences, which are no chains."""
        cuts = offsets([sentence.n_words for sentence in tied])
        columns = np.ascontiguousarray(self._features[-cuts[-1] :].T)
        scores = np.zeros((cuts[-1], self._label_count), np.float32)
        for features in columns:
            add_scores(features, self._row_starts, self._row_labels, rows, scores)
        results = pool.map(
            TiedSentence.loss, tied, np.split(scores, cuts[1:-1]), repeat(transitions)
        )
        total = 0.0
        word_slopes, transition_slopes = np.zeros_like(scores), np.zeros(transitions.shape)
        for (first, last), (value, of_words, of_pairs) in zip(pairwise(cuts), results, strict=True):
            total += value
            word_slopes[first:last] = of_words
            transition_slopes += of_pairs
        slopes = np.zeros_like(rows)
        for features in columns:
            add_slopes(features, self._row_starts, self._row_labels, word_slopes, slopes)
        return total, self._as_vector(slopes, transition_slopes)

    def _as_vector(self, rows: Floats, transitions: NDArray[np.float64]) -> Floats:
        return np.concatenate([rows[self._places], transitions.ravel()], dtype=np.float32)

    def weights(self, vector: Floats) -> ChainWeights:
        """Return a vector as a model's weights, without those that are 0."""
        used = np.flatnonzero(vector[: len(self._owners)])
        sizes = np.bincount(self._owners[used], minlength=len(self._keys))
        return ChainWeights(
            cuts=offsets(sizes > 0)[self._template_cuts],
            keys=self._keys[sizes > 0],
            starts=offsets(sizes[sizes > 0]).astype(np.int32),
            labels=self._labels[used],
            values=vector[used],
            transitions=self._transitions(vector).copy(),
        )
