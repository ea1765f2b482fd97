"""A trained model of sentence pairs, and its decisions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from structkit.core.base.parallel import chunked
from structkit.core.srk.calibration import Calibration
from structkit.core.srk.explanation import Change, weigh_changes
from structkit.core.srk.scores import PairScorer, PairScores, class_scores
from structkit.core.srk.workers import map_with
from structkit.core.structures.pair import Pair


@dataclass(frozen=True, slots=True)
class Explanation:
    """The three parts of a score. `rewriting` is the sum of the `changes`, heaviest first."""

    bias: float
    overlap: float
    rewriting: float
    changes: list[Change]


@dataclass(frozen=True, slots=True)
class Decision:
    """A class, or under regression a number within the range of the training labels.

    With two classes the score is positive for the second. With more, it is the winner's score
    against the rest. `probabilities` has one for each class, if the model is calibrated.
    `complete` is false if the pair has too many rules to list.
    """

    label: str | float
    score: float
    probabilities: list[float]
    explanation: Explanation | None
    complete: bool


@dataclass(frozen=True, slots=True)
class Classifier:
    """A scorer with its `classes`; or, for regression, with none and a `score_range`."""

    scorer: PairScorer
    classes: list[str]
    summary: Mapping[str, object]
    calibration: Calibration | None = None
    score_range: tuple[float, float] | None = None

    def decide(
        self,
        pairs: Iterable[Pair],
        explain: bool = False,
        threads: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Decision]:
        """Stream a decision for each pair, in order."""
        work = partial(Classifier.decide_block, explain=explain)
        blocks = chunked(pairs, self.scorer.block_size)
        for decisions in map_with(self, work, blocks, threads, scheduler):
            yield from decisions

    def decide_block(self, pairs: list[Pair], explain: bool = False) -> list[Decision]:
        """Return the decisions for a few pairs, on this thread."""
        scores = self.scorer.score(pairs)
        by_class = class_scores(scores.values)
        winners = by_class.argmax(axis=1)
        machines = winners if scores.values.shape[1] > 1 else np.zeros_like(winners)
        if self.score_range is None:
            labels = [self.classes[winner] for winner in winners]
        else:
            labels = scores.values[:, 0].clip(*self.score_range).tolist()
        probabilities = np.empty((len(pairs), 0))
        if self.calibration is not None:
            probabilities = np.exp(self.calibration.log_probabilities(by_class))
        return [
            Decision(
                label=labels[pair],
                score=float(scores.values[pair, machine]),
                probabilities=probabilities[pair].tolist(),
                explanation=self._explain(scores, pair, machine) if explain else None,
                complete=bool(scores.complete[pair]),
            )
            for pair, machine in enumerate(machines.tolist())
        ]

    def _explain(self, scores: PairScores, pair: int, machine: int) -> Explanation:
        terms = scores.terms(pair, machine)
        changes = weigh_changes(scores.corpus, pair, terms, self.scorer.config)
        bias = float(self.scorer.bias[machine])
        rewriting = sum(change.weight for change in changes)
        overlap = float(scores.values[pair, machine]) - bias - rewriting
        return Explanation(bias, overlap, rewriting, changes)
