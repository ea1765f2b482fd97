"""The kernel without listing a rule (Bu, Li and Zhu 2012, algorithms 1 and 2).

Zip a k-gram of one source with a k-gram of the other into k *doubles*, and likewise for the
targets. The rules that both instances match then weigh a product over the distinct doubles:

    unequal words, n times on both sides     n! lam^2n, and 0 if the counts differ
    equal words, a and b times               sum over i of C(a, i) C(b, i) i! lam^2i

Take "a b" -> "b a" and "c b" -> "b c" at k = 2. Both sides have the doubles (a, c) and (b, b) once.
The first weighs lam^2 and the second 1 + lam^2, so the kernel is lam^2 + lam^4.

Two k-gram pairs meet only within a bucket of the same unequal doubles. One value takes time in
proportion to the k-gram pairs, however many rules there are.
"""

import numpy as np
from numpy.typing import NDArray

from structkit.core.base import limits
from structkit.core.srk import _closed_form
from structkit.core.srk.corpus import PairCorpus


def most_gram_pairs(k: int) -> int:
    """Return the k-gram pairs that one value may hold; at worst they take 1 GB."""
    return limits.KERNEL_RULES // (10 * (k + 6))


def closed_form(
    rows: PairCorpus,
    i: NDArray[np.int64],
    columns: PairCorpus,
    j: NDArray[np.int64],
    k: int,
    lam: float,
) -> NDArray[np.float64]:
    """Return the kernel of `rows` pair `i[n]` and `columns` pair `j[n]`, for each n."""
    heights, widths = rows.windows(k)[i], columns.windows(k)[j]
    gram_pairs = (heights * widths).max(axis=1)
    if gram_pairs.max(initial=0) > most_gram_pairs(k):
        n = gram_pairs.argmax()
        longer = rows.pairs[i[n]] if heights[n].max() >= widths[n].max() else columns.pairs[j[n]]
        raise longer.error(
            f"this pair is too long for k = {k}: one value needs {gram_pairs[n]:,} k-gram pairs, "
            f"and the limit is {most_gram_pairs(k):,}.",
            "Split it into sentences, or use a smaller k.",
        )
    return _closed_form.evaluate(
        rows.tokens, rows.offsets, i, columns.tokens, columns.offsets, j, k, lam
    )
