"""The kernel of one length k as a dot product of sparse features, one for each rule.

A rule without wildcards is any source k-gram with any target k-gram. Its count is the product of
theirs, so these rules, which are most of them, never need listing:

    K = (S S') * (T T') + W W'

S and T count the k-grams of the sources and of the targets, `*` multiplies cell by cell, and W
counts the rules with m >= 1 aligned wildcards, times lam^m. A rule is stored as 2k numbers: the
source pattern and then the target pattern. Words are their numbers; a source wildcard is -1 minus
the target position that it aligns with, and a target wildcard is -1.

At k = 2, the pair "a b" -> "b a" has three rules with wildcards: `* b -> b *`, `a * -> * a`, and
the swap of any two words. The pair "c b" -> "b c" shares the first and the last of them, and
neither k-gram. So their kernel is 0 + lam^2 + lam^4.

Repeated words multiply the rules: two windows of 8 equal words match 1,441,729. Such a pair is
left unlisted, and its values come from the closed form.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.base import limits
from structkit.core.srk import _features
from structkit.core.srk._features import Sparse, Table
from structkit.core.srk.closed_form import closed_form, most_gram_pairs
from structkit.core.srk.config import KernelConfig
from structkit.core.srk.corpus import PairCorpus

_ALWAYS_LISTED = 20_000
"""So few rules are listed even where the closed form would be quicker, as explanations use them."""

_GRAM_PAIRS_PER_RULE = 8
"""The closed form visits about this many k-gram pairs in the time that listing one rule takes."""


class Matrices(NamedTuple):
    """S, T and W, or their transposes."""

    sources: csr_array
    targets: csr_array
    rules: csr_array


@dataclass(frozen=True, slots=True)
class KernelFeatures:
    """A corpus's features at one length. `diagonal` is each pair's kernel with itself."""

    corpus: PairCorpus
    k: int
    grams: Table
    rules: Table
    matrices: Matrices
    listed: NDArray[np.bool_]
    diagonal: NDArray[np.float64]


def find_features(
    corpus: PairCorpus, k: int, config: KernelConfig, partners: int
) -> KernelFeatures:
    """List the rules of each pair for which that pays, given how many pairs it will meet."""
    windows = corpus.windows(k)
    grams, rules = Table(k), Table(2 * k)
    wanted = windows.prod(axis=1) * k <= limits.KERNEL_RULES
    if config.method == "closed-form" or windows[wanted].sum() * k > limits.KERNEL_RULES:
        wanted = windows[:, 0] == 0
    counts = count_grams(corpus, grams, windows * wanted[:, None])
    most = _most_rules(windows, k, partners if config.method == "auto" else None)
    bounds = _features.bound_rules(grams, view(counts), corpus.n_words, most)
    listed = _fewest_first(np.where(wanted, bounds, np.inf), limits.KERNEL_RULES * 4 // (k + 4))
    unlisted = np.flatnonzero(~listed)
    if config.method == "features" and len(unlisted):
        cause = f"this pair has too many re-writing rules to list at k = {k}."
        raise corpus.pairs[unlisted[0]].error(cause, "Use the method 'auto' or 'closed-form'.")
    self_values = closed_form(corpus, unlisted, corpus, unlisted, k, config.lam)

    bound = int(bounds[listed].sum())
    parts = _features.list_rules(
        rules, grams, view(counts), corpus.n_words, listed, bound, config.lam
    )
    matrices = Matrices(counts[0::2], counts[1::2], csr_array(parts, (len(corpus), len(rules))))
    matrices.rules.sum_duplicates()
    with np.errstate(over="ignore"):
        sources, targets, wildcards = map(squared_norms, matrices)
    diagonal = sources * targets + wildcards
    diagonal[unlisted] = self_values
    # No value exceeds the larger of its two self-values, and 1e300 leaves room to sum over k.
    if not (in_range := diagonal < 1e300).all():
        cause = f"this pair's kernel at k = {k} is too large for a floating-point number."
        raise corpus.pairs[int(in_range.argmin())].error(cause, "Use a smaller lam or k.")
    return KernelFeatures(corpus, k, grams, rules, matrices, listed, diagonal)


def count_grams(corpus: PairCorpus, grams: Table, windows: NDArray[np.int64]) -> csr_array:
    """Return how often each sentence has each k-gram among its first `windows`, numbering them."""
    starts = np.concatenate([[0], windows.cumsum()]).astype(np.int32)
    numbers = _features.number_grams(grams, corpus.tokens, corpus.offsets, starts)
    counts = csr_array((np.ones(len(numbers)), numbers, starts), (windows.size, len(grams)))
    counts.sum_duplicates()
    return counts


def _most_rules(windows: NDArray[np.int64], k: int, partners: int | None) -> NDArray[np.float64]:
    """Return the rules worth listing for each pair; with no partners given, all that fit."""
    fitting = np.full(len(windows), float(limits.KERNEL_RULES // (4 * (k + 4))))
    if partners is None:
        return fitting
    gram_pairs = windows**2
    paying = np.maximum(partners * gram_pairs.sum(axis=1) / _GRAM_PAIRS_PER_RULE, _ALWAYS_LISTED)
    has_choice = gram_pairs.max(axis=1) <= most_gram_pairs(k)
    return np.where(has_choice, np.minimum(paying, fitting), fitting)


def _fewest_first(bounds: NDArray[np.float64], budget: int) -> NDArray[np.bool_]:
    """Choose as many pairs as the budget of rules allows."""
    order = np.argsort(bounds, kind="stable")
    chosen = np.empty(len(bounds), bool)
    chosen[order] = bounds[order].cumsum() <= budget
    return chosen


def squared_norms(matrix: csr_array) -> NDArray[np.float64]:
    """Return each row's sum of squares."""
    squares = csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    norms: NDArray[np.float64] = squares @ np.ones(matrix.shape[1])
    return norms


def renumber_columns(matrix: csr_array, numbers: NDArray[np.int32], n_columns: int) -> csr_array:
    """Return a matrix with column j moved to `numbers[j]`, or left out where that is -1."""
    columns = numbers[matrix.indices]
    kept = np.flatnonzero(columns >= 0)
    starts = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return csr_array((matrix.data[kept], columns[kept], starts), (matrix.shape[0], n_columns))


def view(
    matrix: csr_array, numbers: NDArray[np.int32] | None = None, part: slice = slice(0, None)
) -> Sparse:
    """Show some rows of a matrix to the compiled loops, with its columns renumbered."""
    columns = matrix.indices if numbers is None else numbers[matrix.indices]
    starts = matrix.indptr[part.start :]
    return Sparse(np.asarray(starts, np.int32), np.asarray(columns, np.int32), matrix.data)


class InvertedIndex:
    """The columns of a Gram matrix at one length: for each k-gram and rule, who has it."""

    def __init__(self, corpus: PairCorpus, k: int, config: KernelConfig) -> None:
        self.config = config
        self.features = find_features(corpus, k, config, len(corpus))
        self.postings = Matrices(*(matrix.T.tocsr() for matrix in self.features.matrices))

    def features_of(self, rows: PairCorpus) -> KernelFeatures:
        return find_features(rows, self.features.k, self.config, len(self.features.corpus))

    def numbers(self, rows: KernelFeatures) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the numbers here of another corpus's k-grams and rules; -1 for those unseen."""
        return (
            rows.grams.numbers_in(self.features.grams),
            rows.rules.numbers_in(self.features.rules),
        )

    def fill(self, out: NDArray[np.float64], rows: KernelFeatures, first: int = 0) -> None:
        """Write the kernel of `len(out)` pairs of `rows`, from `first` on, with every column."""
        columns, part = self.features, slice(first, first + len(out))
        grams, rules = (None, None) if rows is columns else self.numbers(rows)
        _features.multiply(
            out,
            view(rows.matrices.sources, grams, part),
            view(rows.matrices.targets, grams, part),
            view(rows.matrices.rules, rules, part),
            *map(view, self.postings),
        )
        if not (rows.listed[part].all() and columns.listed.all()):
            i, j = np.divmod(
                np.flatnonzero(~np.outer(rows.listed[part], columns.listed)), out.shape[1]
            )
            out[i, j] = closed_form(
                rows.corpus, i + first, columns.corpus, j, columns.k, self.config.lam
            )
        if self.config.normalize:
            _features.to_cosines(out, rows.diagonal[part], columns.diagonal)
