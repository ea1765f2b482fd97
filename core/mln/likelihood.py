"""The conditional likelihood of an example's labels, and their pseudo-likelihood. No torch.

The likelihood is Z with the labels fixed over Z without, so it sums over unlabelled atoms. The
pseudo-likelihood (Besag 1975) multiplies each atom's probability given all other labels. It needs
no inference, but a label for every unknown atom.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from structkit.core.base.errors import UsageError
from structkit.core.inference.elimination import Cost, JunctionTree
from structkit.core.inference.propagation import Reduced
from structkit.core.inference.sampling import single_changes
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Values
from structkit.core.logic.weights import Slots
from structkit.core.mln.features import ground_features
from structkit.core.mln.graph_marginals import InferenceOptions, chances_and_odds, graph_marginals
from structkit.core.mln.network import relevant_rules
from structkit.core.mln.problem import InferenceProblem
from structkit.core.mln.soft_evidence import held_log_marginals
from structkit.core.structures.factor_graph import FactorGraph, ranges

_SECONDS_TO_SAMPLE = 2.0


class GroundExample:
    """An example's features, and its graph with the labels fixed. Raises TooLargeToGround."""

    def __init__(self, problem: InferenceProblem, slots: Slots) -> None:
        self.slots = slots
        self.features = ground_features(problem, relevant_rules(problem), slots)
        self.network = network = self.features.network
        self.gold: Values = problem.gold[problem.labelled()]
        self.cells = network.query_cells()[problem.labelled()]
        graph, true = network.graph, self.cells[self.gold == 1]
        owners = np.searchsorted(graph.starts, true, side="right") - 1
        scores = graph.scores.copy()
        scores[ranges(graph.starts[owners], graph.sizes[owners])] = -np.inf
        scores[true] = graph.scores[true]
        scores[self.cells[self.gold == 0]] = -np.inf
        if len(np.unique(true)) > len(np.unique(owners)):
            cause = "the labels give an exclusive argument two values."
            raise UsageError(cause, "Keep one, or remove the ! or ? from its declaration.")
        self.clamped: FactorGraph = replace(graph, scores=scores)
        self.stated = network.stated.copy()
        is_soft = (self.gold > 0) & (self.gold < 1)
        self.stated[self.cells[is_soft]] = self.gold[is_soft]
        self.given_labels = Reduced(self.clamped)
        if not self.given_labels.possible:
            self.refuse_labels()

    def refuse_labels(self) -> None:
        for rule in self.network.conflict(self.clamped):
            remedy = "Correct the example, or give the rule a weight in place of its full stop."
            raise rule.source.error("an example's facts and labels break this hard rule.", remedy)
        raise UsageError("an example's labels contradict each other.", "Give each atom one label.")

    def by_rule(self, by_slot: Values) -> dict[Rule, float]:
        """Return the largest value among each rule's slots."""
        largest: dict[Rule, float] = {}
        for (rule, _), slot in self.slots.numbers.items():
            if slot < len(by_slot):
                largest[rule] = max(largest.get(rule, 0.0), float(by_slot[slot]))
        return largest


class ExactExample:
    def __init__(self, example: GroundExample, budget: Cost) -> None:
        self._example, self._budget, self.gold = example, budget, example.gold
        self.tree = JunctionTree(example.network.graph, budget)

    @cached_property
    def _clamped_tree(self) -> JunctionTree:
        return JunctionTree(self._example.clamped, self._budget)

    @property
    def affordable(self) -> bool:
        return self.tree.affordable and self._clamped_tree.affordable

    def sizes(self) -> dict[Rule, float]:
        """Return 1 for each rule with an open grounding: weights are penalised as they are."""
        return self._example.by_rule(np.sign(abs(self._example.features.counts).sum(axis=0)))

    def loss(self, weights: Values) -> tuple[float, Values]:
        example = self._example
        scores = example.features.scores(weights)
        free, log_z = held_log_marginals(self.tree, scores, example.network.stated)
        clamped, clamped_log_z = held_log_marginals(self._clamped_tree, scores, example.stated)
        if clamped_log_z == -np.inf:
            example.refuse_labels()
        slopes = (np.exp(free) - np.exp(clamped)) @ example.features.counts
        return log_z - clamped_log_z, np.pad(slopes, (0, len(weights) - len(slopes)))

    def log_odds(self, weights: Values) -> Values:
        example = self._example
        scores = example.features.scores(weights)
        log_marginals, _ = held_log_marginals(self.tree, scores, example.network.stated)
        return chances_and_odds(example.network.graph, log_marginals, example.cells)[1]


class PseudoExample:
    """Each row is a label that one variable could take while all others keep their gold ones."""

    def __init__(self, example: GroundExample) -> None:
        self._example, self.gold = example, example.gold
        reduced = Reduced(example.network.graph)
        labels = example.given_labels.original_labels(np.zeros(0, np.int64))
        changes = single_changes(reduced, reduced.reduced_labels(labels))
        n_cells = len(reduced.graph.unary)
        counts = example.features.counts[np.flatnonzero(reduced.places < n_cells)]
        rows = np.searchsorted(changes.allowed, changes.changes)
        shape = len(changes.allowed), n_cells
        picked = sparse.csr_array((changes.signs * 1.0, (rows, changes.cells)), shape)
        self._gains = picked @ counts  # [row, slot]: the change in each weight's count
        self._gains.eliminate_zeros()
        owners = np.searchsorted(reduced.graph.starts, changes.allowed, side="right") - 1
        _, self._starts, self._owners = np.unique(owners, return_index=True, return_inverse=True)

    def sizes(self) -> dict[Rule, float]:
        """Return the root mean square change in each rule's count, where there is one."""
        squares, changes = (self._gains**2).sum(axis=0), (self._gains != 0).sum(axis=0)
        return self._example.by_rule(np.sqrt(squares / np.maximum(1, changes)))

    def loss(self, weights: Values) -> tuple[float, Values]:
        if not len(self._starts):
            return 0.0, np.zeros(len(weights))
        gains = self._gains @ weights[: self._gains.shape[1]]
        totals = np.logaddexp.reduceat(gains, self._starts)
        slopes = np.exp(gains - totals[self._owners]) @ self._gains
        return float(totals.sum()), np.pad(slopes, (0, len(weights) - len(slopes)))

    def log_odds(self, weights: Values) -> Values:
        """Return the labelled atoms' log-odds given the facts alone, from a short sampling run."""
        example = self._example
        graph = replace(example.network.graph, scores=example.features.scores(weights))
        options = InferenceOptions(seconds=_SECONDS_TO_SAMPLE)
        found = graph_marginals(graph, example.network.stated, example.cells, options)
        return chances_and_odds(graph, found.log_marginals, example.cells)[1]
