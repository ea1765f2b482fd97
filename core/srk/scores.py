"""What a classifier needs of its scorer, whichever way that computes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.corpus import PairCorpus
from structkit.core.srk.explanation import Terms
from structkit.core.structures.pair import Pair


@dataclass(frozen=True, slots=True)
class PairScores:
    """Each pair's score from each machine: one for two classes or a number, else one a class.

    `terms(pair, machine)` lists the features behind a score. `complete` is false for a pair that
    has too many to list.
    """

    corpus: PairCorpus
    values: NDArray[np.float64]  # (pairs, machines)
    terms: Callable[[int, int], list[Terms]]
    complete: NDArray[np.bool_]


class PairScorer(Protocol):
    @property
    def config(self) -> ClassifierConfig: ...

    @property
    def bias(self) -> NDArray[np.float64]:
        """The part of each machine's score that is the same for every pair."""

    @property
    def block_size(self) -> int:
        """The pairs to score in one call."""

    def score(self, pairs: Sequence[Pair]) -> PairScores: ...


def class_scores(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a score for each class. A single machine speaks for the second of two."""
    return values if values.shape[1] > 1 else np.hstack([-values, values])
