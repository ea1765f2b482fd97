"""Gram matrices in blocks of rows, on threads or on a dask cluster."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from structkit.core.base.parallel import chunked, parallel_map
from structkit.core.srk.config import KernelConfig
from structkit.core.srk.corpus import PairCorpus, encode
from structkit.core.srk.features import InvertedIndex, KernelFeatures
from structkit.core.srk.workers import check_threads, map_with
from structkit.core.structures.pair import Pair

Item = TypeVar("Item")
Result = TypeVar("Result")
_BLOCK_CELLS = 2**19
_BLOCK_ROWS = 128


class Gram:
    """The kernel against fixed columns, summed over the lengths, each with a weight.

    Without `weights`, every length of the config counts once; or, when it normalises, they are
    averaged. The indexes are built on first use, and left out of a pickle.
    """

    def __init__(
        self,
        columns: PairCorpus,
        vocabulary: Mapping[str, int],
        config: KernelConfig,
        weights: Mapping[int, float] | None = None,
    ) -> None:
        self.columns, self.vocabulary, self.config = columns, vocabulary, config
        self.divisor = len(config.lengths) if config.normalize and weights is None else 1
        weights = dict.fromkeys(config.lengths, 1.0) if weights is None else weights
        longest = columns.sizes().min(axis=1).max(initial=0)
        self.weights = {k: weight for k, weight in weights.items() if k <= longest}
        self.block_rows = min(_BLOCK_ROWS, max(1, _BLOCK_CELLS // max(1, len(columns))))
        self._indexes: list[InvertedIndex] | None = None
        self._lock = threading.Lock()

    @classmethod
    def of(cls, columns: Sequence[Pair], config: KernelConfig) -> "Gram":
        return cls(*encode(columns, config, {}), config)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_indexes": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def indexes(self, threads: int | None = 1) -> list[InvertedIndex]:
        """Return one index for each length that some column is long enough for."""
        with self._lock:
            if self._indexes is None:
                build = partial(InvertedIndex, self.columns, config=self.config)
                self._indexes = list(parallel_map(build, self.weights, threads=threads))
            return self._indexes

    def encode(self, pairs: Sequence[Pair]) -> PairCorpus:
        return encode(pairs, self.config, self.vocabulary)[0]

    def values(
        self, rows: Iterable[KernelFeatures], count: int, first: int = 0
    ) -> NDArray[np.float64]:
        """Return `count` rows of the matrix from `first` on, from their features for each index."""
        total = np.zeros((count, len(self.columns)))
        part = np.empty_like(total)
        for index, features in zip(self.indexes(), rows, strict=True):
            index.fill(part, features, first)
            if (weight := self.weights[features.k]) != 1:
                part *= weight
            total += part
        if self.divisor != 1:
            total /= self.divisor
        return total

    def map(
        self,
        work: Callable[["Gram", Item], Result],
        items: Iterable[Item],
        threads: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Result]:
        """Yield `work(self, item)` in order. A cluster's workers each build their own indexes."""
        check_threads(threads)
        if scheduler is None:
            self.indexes(threads)
        return map_with(self, work, items, threads, scheduler)

    def block(self, pairs: list[Pair]) -> NDArray[np.float64]:
        """Return the rows of a few pairs, computed on this thread."""
        rows = self.encode(pairs)
        return self.values((index.features_of(rows) for index in self.indexes()), len(rows))

    def blocks(
        self,
        rows: Iterable[Pair] | None = None,
        threads: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[NDArray[np.float64]]:
        """Yield the matrix from the top down. Without `rows` it is square."""
        if rows is None:
            starts = range(0, len(self.columns), self.block_rows)
            return self.map(_square_block, starts, threads, scheduler)
        return self.map(Gram.block, chunked(rows, self.block_rows), threads, scheduler)

    def matrix(
        self, rows: Sequence[Pair] | None = None, threads: int | None = None
    ) -> NDArray[np.float64]:
        result = np.empty((len(self.columns if rows is None else rows), len(self.columns)))
        for n, block in enumerate(self.blocks(rows, threads)):
            result[n * self.block_rows :][: len(block)] = block
        return result


def _square_block(gram: Gram, first: int) -> NDArray[np.float64]:
    count = min(gram.block_rows, len(gram.columns) - first)
    return gram.values((index.features for index in gram.indexes()), count, first)
