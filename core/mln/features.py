"""A ground network whose scores are a linear function of the rules' weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from structkit.core.logic.bindings import World
from structkit.core.logic.disjunctions import SIZE, Disjunctions, failures
from structkit.core.logic.grounding import Grounder
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Values
from structkit.core.logic.weights import Slots
from structkit.core.mln.network import GroundNetwork, NetworkBuilder
from structkit.core.mln.problem import InferenceProblem
from structkit.core.structures.factor_graph import FactorGraphBuilder, Indices


@dataclass(frozen=True)
class RuleFeatures:
    """`network` has no soft rule's scores. `counts[unary score, slot]`, a sparse matrix, adds them.

    Each soft grounding has a variable that says whether it holds, so all scores are unary.
    """

    network: GroundNetwork
    counts: Any

    def scores(self, weights: Values) -> Values:
        """Return the graph's scores under a weight for each slot, up to a constant."""
        added: Values = self.counts @ weights[: self.counts.shape[1]]
        return self.network.graph.scores + added


def ground_features(problem: InferenceProblem, rules: Sequence[Rule], slots: Slots) -> RuleFeatures:
    """Return the features of these rules, numbered by `slots`. Raises TooLargeToGround."""
    parts = NetworkBuilder(problem, rules)
    grounder = _FeatureGrounder(parts.builder, parts.world, slots)
    for rule in rules:
        grounder.add(rule)
    network = parts.build(grounder)
    variables, labels, numbers = np.hstack(grounder.places)
    places = network.graph.starts[variables] + labels, numbers
    shape = len(network.graph.scores), len(slots.values)
    return RuleFeatures(
        network, sparse.csr_array((np.concatenate(grounder.amounts), places), shape)
    )


class _FeatureGrounder(Grounder):
    def __init__(self, builder: FactorGraphBuilder, world: World, slots: Slots) -> None:
        super().__init__(builder, world)
        self._slots = slots
        self.places = [np.zeros((3, 0), np.int64)]
        self.amounts = [np.zeros(0)]

    def penalise(
        self, rule: Rule, clauses: Disjunctions, weights: Values, instances: Indices, share: float
    ) -> None:
        slots = self._slots.of(rule, self.world.domains).ravel()[instances]
        slots = np.broadcast_to(slots, clauses.count)
        is_open = clauses.lengths > 0
        broken = failures(self.builder, clauses.select(is_open), np.flatnonzero(is_open))
        owners, variables, labels, negated = broken[:SIZE]
        self.places.append(np.stack([variables, labels, slots[owners]]))
        # To take a share off all labels but one is, up to a constant, to add it to that one.
        self.amounts.append(np.where(negated, share, -share))
