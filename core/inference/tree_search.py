"""Exact search among the label sequences that spell a binary tree.

A sentence of n words is 2n - 1 steps: leaf, fence, leaf, ... Each label belongs to a *class*,
which says how it moves a stack: a left leaf pushes and a right fence pops. A sequence is a tree
if the stack never empties and ends one deep. So the lattice has a node per step, depth and
state of a small automaton, and is searched in time linear in the steps.

Depth counts centre-embedding, which stays near 10 in treebanks. It is capped at `MAX_DEPTH`,
which only sentences of more than twice as many words could reach.

Sides are relative: one wrong side shifts all that follows it. So a word may also have scores for
the stack's depth after its leaf, which anchor the sides at no cost to exactness.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from structkit.core.inference import _tree_search

MAX_DEPTH = 256
_CLASSES = 4
Floats: TypeAlias = NDArray[np.float32]
Labels: TypeAlias = NDArray[np.int64]


class Move(NamedTuple):
    """Reading a class moves the automaton and the stack, if the new depth is within bounds."""

    label_class: int
    source: int
    target: int
    push: int
    lowest: int = 1
    highest: int = MAX_DEPTH


@dataclass(frozen=True, slots=True)
class Grammar:
    """An automaton that starts in state 0 and must end in its last state."""

    leaves: tuple[Move, ...]
    fences: tuple[Move, ...]
    n_states: int = 1


BINARY_TREES = Grammar((Move(0, 0, 0, 1), Move(1, 0, 0, 0)), (Move(0, 0, 0, 0), Move(1, 0, 0, -1)))
"""Class 0 is a left child, and class 1 a right one."""

_BEFORE, _GATHERING, _AFTER = range(3)
ROOTED_TREES = Grammar(
    leaves=(
        *(Move(0, state, state, 1) for state in range(3)),
        *(Move(1, state, state, 0, lowest=1 + (state == _GATHERING)) for state in range(3)),
        Move(2, _BEFORE, _AFTER, 1, highest=1),
        Move(3, _GATHERING, _AFTER, 0, highest=1),
    ),
    fences=(
        *(Move(0, state, state, 0) for state in range(3)),
        *(Move(1, state, state, -1, lowest=1 + (state == _GATHERING)) for state in range(3)),
        *(Move(2, state, state, 0, lowest=1 + (state == _AFTER)) for state in range(3)),
        *(Move(3, state, state, -1) for state in range(3)),
        Move(2, _BEFORE, _GATHERING, 0, highest=1),
    ),
    n_states=3,
)
"""Headed trees in which the top's head word, and it alone, has a root label.

Adding 2 to a class marks a root leaf, or a fence whose head is on the right. The root first
gathers its left dependents at the bottom of the stack; after it, the top stays headed leftward.
"""


class TreeSearch:
    """Search for a grammar, given the class of each leaf and fence label; -1 bars a label.

    Scores are `[words, labels]`, and results are `[2, words]`: leaf labels, then fence labels.
    The last word has no fence, so it gets a barred label. `depths` has a column for each depth
    from 1, and its last column stands for all deeper ones.
    """

    def __init__(
        self, grammar: Grammar, leaf_classes: Sequence[int], fence_classes: Sequence[int]
    ) -> None:
        self._grammar = grammar
        self._class_of = [np.array(classes, np.int32) for classes in (leaf_classes, fence_classes)]
        self._members = [
            [np.flatnonzero(of == c) for c in range(_CLASSES)] for of in self._class_of
        ]
        self._penalties = [_penalties(classes) for classes in self._class_of]
        self._no_fence = int(self._class_of[1].argmin())
        # The shorter list is padded with moves that no depth allows.
        width = max(len(grammar.leaves), len(grammar.fences))
        padding = [Move(0, 0, 0, 0, highest=-1)] * width
        rows = [[*moves, *padding][:width] for moves in (grammar.leaves, grammar.fences)]
        self._moves = np.array(rows, np.int32)

    def best(
        self, leaves: Floats, fences: Floats, lengths: Sequence[int], depths: Floats | None = None
    ) -> Labels:
        """Return the best tree of each of several sentences, whose words follow one another.

        Where the label sets can spell no tree of some length, each word gets its best labels.
        """
        if sum(lengths) != len(leaves) or min(lengths) < 1:
            raise ValueError("the lengths must be positive and add up to the rows of the scores")
        scores = self._class_maxima(leaves, fences, depths)
        classes = np.full(len(scores), -1, np.int32)
        sizes, table = np.array(lengths, np.int64), self._table(max(lengths))
        _tree_search.best_paths(scores, sizes, self._moves, self._final, table, classes)
        labels = np.empty((2, len(leaves)), np.int64)
        for parity, own in enumerate((leaves, fences)):
            class_of = self._class_of[parity]
            _tree_search.best_labels(own, class_of, parity, scores, classes, labels[parity])
        labels[1, np.cumsum(sizes) - 1] = self._no_fence
        if (stuck := classes[::2] < 0).any():
            labels[:, stuck] = leaves[stuck].argmax(1), fences[stuck].argmax(1)
        return labels

    def sample(
        self,
        leaves: Floats,
        fences: Floats,
        n_samples: int,
        rng: "np.random.Generator",
        depths: Floats | None = None,
    ) -> Labels:
        """Draw `[n_samples, 2, words]` labels, each tree in proportion to exp of its score."""
        scores = _step_scores(len(leaves), depths)
        members = self._members
        for parity, labels in enumerate((leaves, fences)):
            for c, in_class in enumerate(members[parity]):
                scores[parity::2, c] = np.logaddexp.reduce(labels[:, in_class], 1, dtype=np.float64)
        table = self._table(len(leaves))
        _tree_search.completions(scores, self._moves, self._final, True, table)
        if table[0, 0, 0] == -np.inf:
            return np.stack([self.best(leaves, fences, [len(leaves)])] * n_samples)
        classes = np.full((n_samples, len(scores)), -1, np.int32)
        _tree_search.sample_paths(scores, self._moves, table, rng.random(classes.shape), classes)
        drawn = np.full((n_samples, 2, len(leaves)), self._no_fence, np.int64)
        for parity, labels in enumerate((leaves, fences)):
            for c, in_class in enumerate(members[parity]):
                samples, words = np.nonzero(classes[:, parity::2] == c)
                if len(words):
                    drawn[samples, parity, words] = in_class[draw(labels[:, in_class], words, rng)]
        return drawn

    def ranked(
        self, leaves: Floats, fences: Floats, depths: Floats | None = None
    ) -> Iterator[tuple[float, Labels]]:
        """Yield every valid sequence of one sentence with its score, best first.

        This is A* whose estimate, the best completion, is exact. A partial path also carries the
        rank of its last label within its class, so that worse labels are tried only when due.
        """
        scores = self._class_maxima(leaves, fences, depths)
        table = self._table(len(leaves))
        _tree_search.completions(scores, self._moves, self._final, False, table)
        members, steps = self._members, len(scores) - 1
        ticket = count(0, -1)  # among equals the newest goes first, so ties end quickly
        queue: list[Any] = []

        def offer(score: float, step: int, depth: int, move: Move, rank: int, path: Any) -> None:
            in_class = members[step % 2][move.label_class]
            rest = table[step + 1, depth, move.target]
            if rank < len(in_class) and rest > -np.inf:
                row = (leaves, fences)[step % 2][step // 2, in_class]
                place = np.argsort(-row, kind="stable")[rank]
                reached = score + float(row[place])
                entry = (score, step, depth, move, rank, path, reached, in_class[place])
                heapq.heappush(queue, (-round(reached + rest, 9), next(ticket), entry))

        def extend(score: float, step: int, depth: int, state: int, path: Any) -> None:
            for move in (self._grammar.leaves, self._grammar.fences)[step % 2]:
                if move.source == state and move.lowest <= depth + move.push <= move.highest:
                    anchor = scores[step, min(_CLASSES + depth + move.push, scores.shape[1] - 1)]
                    offer(score + float(anchor), step, depth + move.push, move, 0, path)

        extend(0.0, 0, 0, 0, None)
        while queue:
            score, step, depth, move, rank, path, reached, label = heapq.heappop(queue)[2]
            offer(score, step, depth, move, rank + 1, path)
            path = (label, path)
            if step + 1 < steps:
                extend(reached, step + 1, depth, move.target, path)
                continue
            labels = [self._no_fence]
            while path:
                label, path = path
                labels.append(label)
            yield reached, np.array(labels[::-1], np.int64).reshape(-1, 2).T

    @property
    def _final(self) -> int:
        return self._grammar.n_states - 1

    def _table(self, n_words: int) -> NDArray[np.float64]:
        depths = min(n_words // 2 + 1, MAX_DEPTH) + 3
        return np.empty((2 * n_words, depths, self._grammar.n_states))

    def _class_maxima(
        self, leaves: Floats, fences: Floats, depths: Floats | None
    ) -> NDArray[np.float64]:
        scores = _step_scores(len(leaves), depths)
        for parity, labels in enumerate((leaves, fences)):
            if labels.shape != (len(leaves), len(self._class_of[parity])):
                raise ValueError("scores need one row per word and one column per label")
            by_row = labels if labels.strides[1] == labels.itemsize else labels.copy()
            _tree_search.class_maxima(by_row, self._penalties[parity], parity, scores)
        return scores


def _penalties(class_of: NDArray[np.int32]) -> Floats:
    """Return `[classes, labels]`: 0 for the labels of each class, and minus infinity for others."""
    is_member = class_of == np.arange(class_of.max(initial=-1) + 1)[:, None]
    return np.where(is_member, 0, -np.inf).astype(np.float32)


def _step_scores(n_words: int, depths: Floats | None) -> NDArray[np.float64]:
    """Return a row per step: its classes, barred so far, and then its depths from 0."""
    scores = np.zeros((2 * n_words, _CLASSES + 1 + (0 if depths is None else depths.shape[1])))
    scores[:, :_CLASSES] = -np.inf
    if depths is not None:
        scores[::2, _CLASSES + 1 :] = depths
    return scores


def draw(scores: Floats, rows: NDArray[np.int64], rng: "np.random.Generator") -> Labels:
    """Draw one column for each of the given rows, in proportion to exp of its score."""
    mass = np.exp(scores - scores.max(1, keepdims=True), dtype=np.float64).cumsum(1)[rows]
    drawn: Labels = (mass < rng.random((len(rows), 1)) * mass[:, -1:]).sum(1)
    return drawn
