"""Each pair's largest kernel values, without holding the matrix or the rules of all columns.

The columns are indexed a part at a time. All rows pass each part, and keep their best so far.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from structkit.core.base.parallel import chunked
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.srk.config import KernelConfig
from structkit.core.srk.corpus import PairCorpus, encode
from structkit.core.srk.families import RewritingRules, runs
from structkit.core.srk.gram import Gram
from structkit.core.structures.pair import Pair

_PART_BYTES = 400 * 2**20
_PAIRS_AT_ONCE = 2_000


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Column numbers from 0 and their values, both with shape (rows, neighbours)."""

    columns: NDArray[np.int64]
    values: NDArray[np.float64]


def nearest(
    rows: Sequence[Pair],
    columns: Sequence[Pair],
    config: KernelConfig,
    count: int,
    threads: int | None = None,
    scheduler: str | None = None,
    reporter: Reporter = SILENT,
) -> Neighbours:
    """Return each row's `count` largest values, largest first. The earlier column wins a tie."""
    sizes = [
        _index_bytes(encode(pairs, config, {})[0], config)
        for pairs in chunked(columns, _PAIRS_AT_ONCE)
    ]
    best = Neighbours(np.empty((len(rows), 0), np.int64), np.empty((len(rows), 0)))
    for start, stop in runs(np.concatenate(sizes), _PART_BYTES):
        gram = Gram.of(columns[start:stop], config)
        work = partial(_best_in_block, count=count, first_column=start)
        found: list[Neighbours] = []
        for block in gram.map(work, chunked(rows, gram.block_rows), threads, scheduler):
            found.append(block)
            share = min(1, len(found) * gram.block_rows / len(rows))
            reporter.progress("columns", start + share * (stop - start), len(columns))
        del gram  # before the next part is indexed
        best = _largest(
            np.hstack([best.columns, np.vstack([block.columns for block in found])]),
            np.hstack([best.values, np.vstack([block.values for block in found])]),
            count,
        )
    order = np.argsort(-best.values, axis=1, kind="stable")
    return Neighbours(
        np.take_along_axis(best.columns, order, axis=1),
        np.take_along_axis(best.values, order, axis=1),
    )


def _index_bytes(corpus: PairCorpus, config: KernelConfig) -> NDArray[np.float64]:
    """Estimate each pair's memory in an index, which lists its k-grams and its wildcard rules."""
    total = np.zeros(len(corpus))
    longest = corpus.sizes().min(axis=1).max()
    for k in config.lengths:
        if k <= longest:
            windows = corpus.windows(k)
            wildcards = RewritingRules(k, config.lam, config.normalize).bounds(
                corpus
            ) - windows.prod(axis=1)
            total += (wildcards + windows.sum(axis=1)) * (8 * k + 48)
    return np.minimum(total, _PART_BYTES / 8)


def _best_in_block(gram: Gram, pairs: list[Pair], count: int, first_column: int) -> Neighbours:
    values = gram.block(pairs)
    columns = np.arange(first_column, first_column + values.shape[1])
    return _largest(np.broadcast_to(columns, values.shape), values, count)


def _largest(columns: NDArray[np.int64], values: NDArray[np.float64], count: int) -> Neighbours:
    """Keep the `count` largest values of each row, in their order; of equal values, the first."""
    count = min(count, values.shape[1])
    least = np.partition(values, -count, axis=1)[:, [-count]]
    is_larger, is_tied = values > least, values == least
    room = count - is_larger.sum(axis=1, keepdims=True)
    kept = is_larger | (is_tied & (is_tied.cumsum(axis=1, dtype=np.int32) <= room))
    return Neighbours(columns[kept].reshape(-1, count), values[kept].reshape(-1, count))
