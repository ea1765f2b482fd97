"""Choosing the features that several training pairs have, without ever holding all the others.

Most rules occur in one pair only. A first pass counts the pairs behind each hash value, which can
only overcount a feature. A second pass stores the features whose hash is frequent enough, and
counts those exactly. In a large corpus, the pairs that a feature needs rise until it all fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from structkit.core.base.parallel import parallel_map
from structkit.core.srk._features import Table
from structkit.core.srk.families import Family, Listing, PairBlock
from structkit.core.srk.features import renumber_columns

_MOST_COUNTERS = 2**26
_MOST_FEATURES = 500_000


@dataclass(frozen=True, slots=True)
class Selection:
    """Features in sorted order, which tells nothing of the pairs' order, and their values.

    `mean_square` is the mean over the pairs of their squared length, with every feature counted.
    """

    features: NDArray[np.int32]  # (features, width)
    values: csr_array  # (pairs, features), float32
    mean_square: float


def select_features(
    family: Family,
    blocks: Sequence[PairBlock],
    min_pairs: int,
    most_values: int,
    threads: int | None,
) -> Selection:
    """Return the features that `min_pairs` pairs have; or more pairs, to fit in `most_values`."""
    bound = sum(block.bounds[np.isfinite(block.bounds)].sum() for block in blocks)
    counters = np.zeros(int(min(4 * bound + 1024, _MOST_COUNTERS)), np.int32)
    squares = 0.0
    for listing in parallel_map(family.listing, blocks, threads=threads):
        np.add.at(counters, _counters_of(listing, counters), _pairs_having(listing.values))
        squares += float(np.square(listing.values.data).sum())
    sizes = np.bincount(counters[counters >= min_pairs], minlength=min_pairs)
    min_pairs = max(min_pairs, _least_count(sizes * np.arange(len(sizes)), most_values))

    candidates, parts = Table(family.width), []
    for listing in parallel_map(family.listing, blocks, threads=threads):
        frequent = np.flatnonzero(counters[_counters_of(listing, counters)] >= min_pairs)
        numbers = np.full(len(listing.features), -1, np.int32)
        numbers[frequent] = candidates.add(listing.features.take(frequent.astype(np.int32)))
        parts.append(renumber_columns(listing.values.astype(np.float32), numbers, len(candidates)))
    del counters
    for part in parts:
        part.resize(part.shape[0], len(candidates))
    values = vstack(parts, format="csr")

    counts = _pairs_having(values)
    min_pairs = max(min_pairs, _least_count(np.bincount(counts), _MOST_FEATURES))
    kept = np.flatnonzero(counts >= min_pairs)
    features = candidates.take(kept.astype(np.int32))
    order = np.lexsort(features.T[::-1])
    numbers = np.full(len(counts), -1, np.int32)
    numbers[kept[order]] = np.arange(len(kept))
    values = renumber_columns(values, numbers, len(kept))
    return Selection(features[order], values, squares / values.shape[0])


def _counters_of(listing: Listing, counters: NDArray[np.int32]) -> NDArray[np.uint32]:
    return listing.features.hashes() % np.uint32(len(counters))


def _pairs_having(values: csr_array) -> NDArray[np.int32]:
    return np.bincount(values.indices, minlength=values.shape[1]).astype(np.int32)


def _least_count(cost_by_count: NDArray[np.int64], budget: int) -> int:
    """Return the least count such that the costs from it upwards fit in the budget."""
    from_count_upwards = np.cumsum(cost_by_count[::-1])
    return int((from_count_upwards > budget).sum())
