"""Training graphs, ready for inference again and again under changing weights."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from structkit.core.constraints.problem import LabellingProblem
from structkit.core.crf.encoding import Encoded
from structkit.core.inference._ad3 import Relaxation
from structkit.core.inference.marginals import SumProduct
from structkit.core.inference.simplify import Simplified
from structkit.core.inference.solution import Deadline
from structkit.core.inference.solve import solve
from structkit.core.structures.factor_graph import Floats, Indices


def gold_labels(problem: LabellingProblem) -> Indices:
    """Return the gold label of every variable, having checked it against the constraints."""
    graph, factors = problem.graph, problem.factors
    gold: list[int] = []
    for node_type, nodes in graph.nodes.items():
        place = graph.place.at(f"nodes.{node_type}.labels")
        if nodes.count and (nodes.labels is None or None in nodes.labels):
            raise place.error("a label is missing.", "Give every node a label for training.")
        labelled = (label for label in nodes.labels or () if label is not None)
        gold += [problem.states[node_type].find(label, node_type, place) for label in labelled]
    labels = np.array(gold, np.int64)
    if len(labels) == len(factors.sizes) and factors.allows(labels):
        return labels
    # Rules may add variables of their own, which the gold labels determine.
    scores = factors.scores.copy()
    gold_cells = factors.starts[: len(labels)] + labels
    scores[: factors.starts[len(labels)]] = -np.inf
    scores[gold_cells] = factors.unary[gold_cells]
    found = solve(replace(factors, scores=scores))
    if found.labels is None:
        if (unfolded := problem.unfolded()) is not problem:
            return gold_labels(unfolded)  # which fails too, and can name the rule
        broken = "; ".join(map(str, problem.sources(found.conflict))) or "a hard rule"
        remedy = "Correct the labels, or apply the constraint at prediction only."
        raise graph.place.error(f"the gold labels break a constraint ({broken}).", remedy)
    return found.labels


class TrainingGraph:
    """One graph. Marginals are laid out like its scores, and `design` maps weights to those.

    `costs` is what each label adds to the loss. Weighted rules add fixed scores.
    """

    def __init__(
        self,
        problem: LabellingProblem,
        encoded: Encoded,
        class_weights: Mapping[str, Floats],
        symmetries: Mapping[int, int],
    ) -> None:
        graph, gold = problem.factors, gold_labels(problem)
        self.design = encoded.design()
        self.gold = graph.cells(gold)
        self.nodes = sum(map(len, problem.variables.values()))
        wrong = np.zeros(len(gold))
        for node_type, variables in problem.variables.items():
            wrong[variables] = class_weights[node_type][gold[variables]]
        self.costs = np.repeat(wrong, graph.sizes)
        self.costs[self.gold[: len(gold)]] = 0
        self._graph = replace(graph, scores=np.zeros(0))
        self._fixed_at = np.flatnonzero(graph.scores)
        self._fixed = graph.scores[self._fixed_at]
        self._mirror = _mirror(encoded, symmetries)
        self._simple = Simplified(self._graph)
        self._relaxation: Relaxation | None = None

    @property
    def effort(self) -> int:
        """Roughly how many scores one inference reads."""
        return int(self._graph.tables[-1]) * (1 if self._simple.is_easy else 20)

    def scores(self, weights: Floats, with_costs: bool) -> Floats:
        """Return the graph's scores under the model's weights, with each label's loss if asked."""
        scores = np.zeros(self._graph.tables[-1])
        scores[self._fixed_at] = self._fixed
        if with_costs:
            scores[: len(self.costs)] += self.costs
        self.design.add_scores(weights, scores)
        return scores

    def maximise(self, scores: Floats, iterations: int) -> tuple[Floats, float]:
        """Return the best marginals minus gold's, and a bound on how far they outscore gold.

        On a loopy graph the marginals may be fractional, and AD3 resumes where it last stopped.
        """
        simple, normal = self._simple, self._simple.scores(scores)
        found = np.zeros(len(normal))
        if simple.is_easy:
            messages = simple.messages()
            messages.load(normal[: len(self.costs)], normal)
            messages.sweep(summing=False, both_ways=False)
            cells = simple.shape.cells(messages.backtrack())
            found[cells], bound = 1, normal[cells].sum()
        else:
            if (relaxation := self._relaxation) is None:
                relaxation = self._relaxation = Relaxation(simple.shape, simple.counts)
                relaxation.eta = float(self.costs.mean()) or 1  # scores grow to the size of costs
            relaxation.load(normal)
            relaxation.iterate(iterations, 1e-6)
            relaxation.marginals(found)
            bound = relaxation.bound()
            relaxation.unload()
        excess = simple.spread(found)
        excess[self.gold] -= 1
        return excess, bound - scores[self.gold].sum()

    def expect(self, scores: Floats) -> tuple[Floats, float]:
        """Return the expected marginals minus gold's, and gold's negative log likelihood."""
        found = self._sum_product.run(scores, Deadline(), sweeps=30)
        found.values[self.gold] -= 1
        return found.values, found.log_z - scores[self.gold].sum()

    @cached_property
    def _sum_product(self) -> SumProduct:
        return SumProduct(self._graph)

    def loss(self, excess: Floats) -> float:
        """Return the loss and rule scores of `excess`, which is some marginals minus gold's."""
        fixed = np.where(self._fixed > -np.inf, self._fixed, 0)
        return float(excess[: len(self.costs)] @ self.costs + excess[self._fixed_at] @ fixed)

    def joint_feature(self, marginals: Floats) -> Floats:
        """Return the sum of the features under these marginals, laid out as local weights."""
        features = self.design.joint_feature(marginals)
        for first, labels, sign in self._mirror:
            table = features[first : first + labels * labels].reshape(labels, labels)
            table[:] = (table + sign * table.T) / 2
        return features


def _mirror(encoded: Encoded, symmetries: Mapping[int, int]) -> list[tuple[int, int, int]]:
    """Return the start, side and sign of each table of local weights that has a symmetry."""
    marked = np.flatnonzero(np.isin(encoded.shared, list(symmetries)))
    return [
        (
            encoded.local[f],
            round((encoded.local[f + 1] - encoded.local[f]) ** 0.5),
            symmetries[encoded.shared[f]],
        )
        for f in marked
    ]
