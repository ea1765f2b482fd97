"""The classifier's sparse features, in families: the rules of each length, and the word edits.

A feature is a row of numbers, in which words are their numbers and all else is negative. A rule is
stored as in `features.py`. The pair "a man sings" → "a woman sings" has these edits:

    (DELETED, man, -1)   (INSERTED, woman, -1)   (CHANGED, man, -1)   (CHANGED, woman, -1)
    (EXCHANGED, man, woman)

The last two kinds ignore the direction, so that what is learnt from one serves the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.srk import _features
from structkit.core.srk._features import Table
from structkit.core.srk.corpus import PairCorpus
from structkit.core.srk.features import count_grams, squared_norms, view

DELETED, INSERTED, CHANGED, EXCHANGED = -1, -2, -3, -4
_PAIR_CELLS = 12_000_000
"""The memory for one pair's features, in numbers: a million rules at k = 4."""

_BLOCK_FEATURES = 50_000
_LARGEST_COUNT = 1e15


@dataclass(frozen=True, slots=True)
class PairBlock:
    """A run of pairs, with a bound on each one's features: infinity if too many to list."""

    corpus: PairCorpus
    bounds: NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Listing:
    """A block's distinct features, and their values with shape (pairs, features)."""

    features: Table
    values: csr_array


class Family(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int:
        """The numbers in one feature."""

    def bounds(self, corpus: PairCorpus) -> NDArray[np.float64]:
        """Return a bound on each pair's features, or infinity if they are too many to list."""

    def listing(self, block: PairBlock) -> Listing:
        """Return the features of a block's pairs."""


def blocks(family: Family, corpus: PairCorpus) -> list[PairBlock]:
    """Cut a corpus into runs whose features take little memory."""
    bounds = family.bounds(corpus)
    return [
        PairBlock(corpus.part(start, stop), bounds[start:stop])
        for start, stop in runs(np.where(np.isfinite(bounds), bounds, 0), _BLOCK_FEATURES)
    ]


def runs(sizes: NDArray[np.float64], budget: float) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of runs of items whose sizes, less the last, fit in the budget."""
    run_of_item = (np.cumsum(sizes) - sizes) // budget
    starts = np.flatnonzero(np.diff(run_of_item, prepend=-1)).tolist()
    return pairwise([*starts, len(sizes)])


@dataclass(frozen=True, slots=True)
class RewritingRules:
    """The re-writing rules of one length, so that the dot product of two pairs is their kernel.

    With `normalize` a pair's values have unit length, and the dot product is a cosine.
    """

    k: int
    lam: float
    normalize: bool

    @property
    def name(self) -> str:
        return f"rules_{self.k}"

    @property
    def width(self) -> int:
        return 2 * self.k

    def bounds(self, corpus: PairCorpus) -> NDArray[np.float64]:
        windows = corpus.windows(self.k)
        literal = windows.prod(axis=1)
        room = np.asarray(_PAIR_CELLS // (self.width + 4) - literal, float)
        grams = Table(self.k)
        counts = count_grams(corpus, grams, windows * (room >= 0)[:, None])
        wildcards = _features.bound_rules(grams, view(counts), corpus.n_words, room)
        bounds: NDArray[np.float64] = literal + wildcards
        return bounds

    def listing(self, block: PairBlock) -> Listing:
        corpus, listed = block.corpus, np.isfinite(block.bounds)
        grams, rules = Table(self.k), Table(self.width)
        counts = count_grams(corpus, grams, corpus.windows(self.k) * listed[:, None])
        bound = int(block.bounds[listed].sum())
        parts = _features.list_rules(
            rules, grams, view(counts), corpus.n_words, listed, bound, self.lam, literal=True
        )
        values = csr_array(parts, (len(corpus), len(rules)))
        values.sum_duplicates()
        if (too_large := values.data > _LARGEST_COUNT).any():
            row = int(np.searchsorted(values.indptr, too_large.argmax(), side="right")) - 1
            cause = f"this pair's rules at k = {self.k} weigh too much for the classifier."
            raise corpus.pairs[row].error(cause, "Use a smaller lam or k.")
        if self.normalize:
            values.data /= np.repeat(np.sqrt(squared_norms(values)), np.diff(values.indptr))
        return Listing(rules, values)


@dataclass(frozen=True, slots=True)
class Edits:
    """The words that a pair deletes and inserts. Each kind of edit has a fixed squared length."""

    name = "edits"
    width = 3

    def bounds(self, corpus: PairCorpus) -> NDArray[np.float64]:
        deleted, inserted = (np.diff(words.indptr).astype(float) for words in changes(corpus))
        bounds = deleted * inserted + 2 * (deleted + inserted)
        return np.where(bounds <= _PAIR_CELLS // (self.width + 4), bounds, np.inf)

    def listing(self, block: PairBlock) -> Listing:
        deleted, inserted = changes(block.corpus)
        n_deleted, n_inserted = np.diff(deleted.indptr), np.diff(inserted.indptr)
        pairs = np.arange(len(block.corpus))
        deleting, inserting = np.repeat(pairs, n_deleted), np.repeat(pairs, n_inserted)
        changing = np.concatenate([deleting, inserting])
        changed = np.concatenate([deleted.indices, inserted.indices])

        # Every deleted word meets every inserted word of its pair, unless those are too many.
        n_exchanges = np.where(np.isfinite(block.bounds), n_deleted * n_inserted, 0)
        exchanging = np.repeat(pairs, n_exchanges)
        rank = np.arange(len(exchanging)) - (np.cumsum(n_exchanges) - n_exchanges)[exchanging]
        nth_deleted, nth_inserted = np.divmod(rank, n_inserted[exchanging])
        old = deleted.indices[deleted.indptr[exchanging] + nth_deleted]
        new = inserted.indices[inserted.indptr[exchanging] + nth_inserted]

        # The squared lengths 1, 0.5 and 2 did best in cross-validation on three corpora.
        n_changed = n_deleted + n_inserted
        edits = np.concatenate(
            [
                _edit_rows(DELETED, deleted.indices),
                _edit_rows(INSERTED, inserted.indices),
                _edit_rows(CHANGED, changed),
                _edit_rows(EXCHANGED, np.minimum(old, new), np.maximum(old, new)),
            ]
        )
        squares = [1 / n_changed[changing], 0.5 / n_changed[changing], 2 / n_exchanges[exchanging]]
        rows = np.concatenate([changing, changing, exchanging])
        table = Table(self.width)
        columns = table.add(edits)
        values = np.sqrt(np.concatenate(squares))
        return Listing(table, csr_array((values, (rows, columns)), (len(pairs), len(table))))


def changes(corpus: PairCorpus) -> tuple[csr_array, csr_array]:
    """Return how many copies of each word each pair deletes, and how many it inserts."""
    bags = corpus.bags()
    surplus = bags[0::2] - bags[1::2]
    return surplus.maximum(0), (-surplus).maximum(0)


def _edit_rows(
    edit_type: int, first: NDArray[np.int32], second: NDArray[np.int32] | int = -1
) -> NDArray[np.int32]:
    rows = np.empty((len(first), Edits.width), np.int32)
    rows[:, 0], rows[:, 1], rows[:, 2] = edit_type, first, second
    return rows
