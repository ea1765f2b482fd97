"""Exact inference on graphs of one node type, planned once for each shape and run on any scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from structkit.core.base.errors import UsageError
from structkit.core.constraints.problem import LabellingProblem
from structkit.core.constraints.rule_files import as_rules
from structkit.core.crf.chains.constrained import ALIASES
from structkit.core.crf.chains.model import COLUMN
from structkit.core.inference.elimination import JunctionTree
from structkit.core.inference.solve import solve
from structkit.core.structures.factor_graph import Floats, Indices
from structkit.core.structures.typed_graph import EdgeSet, NodeSet, Place, TypedGraph

_CACHED_SCORES = 4_000_000


class ExactPlan:
    """Exact inference on one shape of graph, under the constraints.

    Its methods take the scores of the nodes and then of the edges, flat, and add the rules' scores.
    `constant` is what weighted rules add to every labelling.
    """

    def __init__(self, problem: LabellingProblem, nodes: int, edges: int) -> None:
        self._problem = problem
        self._nodes = nodes
        self.constant = problem.constant
        factors = problem.factors
        self.size = len(factors.scores)
        # Rules may add variables and edges of their own, which come after the graph's.
        edge_cells = np.arange(factors.tables[0], factors.tables[edges])
        self._given_cells = np.append(np.arange(factors.starts[nodes]), edge_cells)
        self._tree = JunctionTree(factors)
        if not self._tree.affordable:
            raise UsageError(
                f"exact inference on this graph of {nodes} nodes and {edges} edges costs too much.",
                "Use fewer loops of edges, fewer labels, or fewer rules that join distant nodes.",
            )

    def _with_rules(self, scores: Floats) -> Floats:
        total = self._problem.factors.scores.copy()
        total[self._given_cells] += scores
        return total

    def marginals(self, scores: Floats) -> tuple[float, Floats]:
        """Return log Z and its gradient: `-inf` and zeros if no labelling is valid."""
        found = self._tree.marginals(self._with_rules(scores))
        return found.log_z, found.values[self._given_cells]

    def argmax(self, scores: Floats) -> Indices | None:
        """Return the nodes' best valid labels, or None if no labelling is valid."""
        labels = self._tree.argmax(self._with_rules(scores))
        return None if labels is None else labels[: self._nodes]

    def broken_by(self, labels: Indices, item: int) -> UsageError:
        """Explain why no valid labelling agrees with these labels; a negative one is unknown."""
        problem = self._problem.unfolded()
        factors = replace(problem.factors, scores=problem.factors.scores.copy())
        for node in np.flatnonzero(labels >= 0):
            unary = factors.scores[factors.starts[node] : factors.starts[node + 1]]
            unary[np.arange(len(unary)) != labels[node]] = -np.inf
        places = problem.sources(solve(factors, time_limit=10).conflict)
        why = "; ".join(map(str, places)) or "a score of -inf"
        if (labels >= 0).any():
            cause = f"the labels of item {item} break a constraint ({why})."
            return UsageError(cause, "Correct them, or make them negative, for unknown.")
        return UsageError(f"item {item} has no valid labelling ({why}).", "Drop a constraint.")


class Planner:
    """Makes plans under some constraints, and keeps the latest ones."""

    def __init__(self, labels: Sequence[str], constraints: Any) -> None:
        self._labels, self._rules = tuple(labels), as_rules(constraints)
        self._rules.check_ids(())
        self._rules.speak_of_sentences(ALIASES)
        self._needs_words = any("word" in program.predicates for program in self._rules.programs)
        self._plans: dict[object, ExactPlan] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}}

    def plan(self, nodes: int, pairs: Indices | None, words: tuple[str, ...] | None) -> ExactPlan:
        """Return the plan for the edges `pairs`, which rules call `edge`, or else for a chain."""
        if self._needs_words and words is None:
            raise UsageError("a rule uses word(x, ...).", "Pass each item's texts as words.")
        texts = words if self._needs_words else ("",) * nodes
        key = nodes, None if pairs is None else pairs.tobytes(), texts
        if (plan := self._plans.get(key)) is None:
            if sum(each.size for each in self._plans.values()) > _CACHED_SCORES:
                self._plans = {}
            plan = self._plans[key] = self._make(nodes, pairs, texts)
        return plan

    def _make(self, nodes: int, pairs: Indices | None, texts: tuple[str, ...] | None) -> ExactPlan:
        name = "next" if pairs is None else "edge"
        if pairs is None:
            pairs = np.arange(nodes - 1)[:, None] + np.arange(2)
        scores = np.zeros((nodes, len(self._labels)))
        node_set = NodeSet(nodes, None, scores, self._labels, None, texts)
        edges = EdgeSet(COLUMN, COLUMN, pairs, name)
        graph = TypedGraph("", {COLUMN: node_set}, (edges,), (), Place("emissions"))
        return ExactPlan(LabellingProblem(graph, self._rules.for_graph()), nodes, len(pairs))
