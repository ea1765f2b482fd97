"""Refusing exact inference early, from a sample of the groundings.

If a part of the network is too dense, so is the whole, unless the hard groundings that were left
out would decide some atoms. So the sample has each one that could, and what they decide becomes
facts for the next probe.
"""

from collections.abc import Sequence

import numpy as np

from structkit.core.base.errors import UsageError
from structkit.core.inference.propagation import Reduced
from structkit.core.logic.bindings import World
from structkit.core.logic.clauses import Member
from structkit.core.logic.disjunctions import OWNER, VARIABLE
from structkit.core.logic.formulas import Atom
from structkit.core.logic.grounding import Grounder
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Rows
from structkit.core.mln.entailment import Contradiction, chain_forwards, with_decided
from structkit.core.mln.graph_marginals import exact_tree
from structkit.core.mln.network import GroundNetwork, NetworkBuilder, ground, refuse_hopeless
from structkit.core.mln.problem import InferenceProblem
from structkit.core.structures.factor_graph import FactorGraphBuilder, Flags

_SAMPLE = 2**17  # groundings of one clause; fewer once four samples' worth have been seen
_PROBES = 3


class _SamplingGrounder(Grounder):
    """Adds only some of a large clause's groundings, and lists its rule in `sampled`."""

    def __init__(self, builder: FactorGraphBuilder, world: World) -> None:
        super().__init__(builder, world)
        self.sampled: dict[Rule, None] = {}

    def _chosen(self, rule: Rule, members: Sequence[Member], rows: Rows) -> Rows:
        size = _SAMPLE if self.groundings - rows.count < 4 * _SAMPLE else _SAMPLE // 8
        if rows.count <= size:
            return rows
        self.sampled[rule] = None
        is_kept = np.zeros(rows.count, bool)
        if rule.weight is None:
            chunks = rows.chunks(_SAMPLE)
            is_kept = np.concatenate([self._may_decide(rule, members, chunk) for chunk in chunks])
        is_kept[: size // 2] = True
        is_kept[np.random.default_rng(0).integers(size // 2, rows.count, size // 2)] = True
        return rows.take(np.flatnonzero(is_kept))

    def _may_decide(self, rule: Rule, members: Sequence[Member], rows: Rows) -> Flags:
        """Flag the groundings whose open atoms belong to at most one variable."""
        may_decide, last_variable = np.ones(rows.count, bool), np.full(rows.count, -1)
        for atom in (member for member in members if isinstance(member, Atom)):
            left = np.flatnonzero(may_decide)
            literals = self._literals(rule, atom, rows.take(left))
            owners, variables = left[literals[OWNER]], literals[VARIABLE]
            may_decide[owners] = (last_variable[owners] < 0) | (last_variable[owners] == variables)
            last_variable[owners] = variables
        return may_decide


def ground_for_exact(problem: InferenceProblem, rules: Sequence[Rule]) -> GroundNetwork:
    """Return the network of these rules, or raise UsageError if a sample is already too dense."""
    refuse_hopeless(problem, rules)
    known = problem
    for _ in range(_PROBES):
        parts = NetworkBuilder(known, rules)
        grounder = _SamplingGrounder(parts.builder, parts.world)
        for rule in rules:
            grounder.add(rule)
        network = parts.build(grounder)
        if not grounder.sampled and known is problem:
            return network
        cells = network.query_cells()
        try:
            exact_tree(network.graph, network.stated, cells[cells >= 0])
        except UsageError:
            hard = [rule for rule in grounder.sampled if rule.weight is None]
            decided = with_decided(network, Reduced(network.graph)) if hard else known
            if decided is known:
                raise
        else:
            break
        chained = chain_forwards(decided, hard)
        if isinstance(chained, Contradiction):
            break
        known = chained
    return ground(problem, rules)
