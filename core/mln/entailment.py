"""The atoms that hard rules force, found by propagation so that mean field need not guess them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from structkit.core.inference.propagation import Reduced
from structkit.core.logic.bindings import TooLargeToGround
from structkit.core.logic.formulas import Atom, Literal
from structkit.core.logic.grounding import Grounder
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Table, Values, flat_index
from structkit.core.mln.network import GroundNetwork, NetworkBuilder
from structkit.core.mln.problem import InferenceProblem
from structkit.core.mln.violations import failing_rows
from structkit.core.structures.factor_graph import Indices, offsets


class Contradiction(NamedTuple):
    """No world obeys the facts and the hard rules. `rules` are among those at fault."""

    rules: Sequence[Rule]


def with_entailed_facts(problem: InferenceProblem) -> InferenceProblem | Contradiction:
    """Return the problem with the entailed atoms among its facts.

    Hard rules are grounded and propagated. One that is too large for that is applied by joins
    instead, to the groundings in which the facts leave a single literal open.
    """
    hard = [rule for rule in problem.rules.rules if rule.weight is None]
    while hard:
        network, too_large = _ground_what_fits(problem, hard)
        if network:
            reduced = Reduced(network.graph)
            if not reduced.possible:
                return Contradiction(network.conflict())
            problem = with_decided(network, reduced)
        chained = chain_forwards(problem, too_large)
        if isinstance(chained, Contradiction) or chained is problem:
            return chained
        problem = chained
    return problem


def _ground_what_fits(
    problem: InferenceProblem, rules: Sequence[Rule]
) -> tuple[GroundNetwork | None, Sequence[Rule]]:
    try:
        parts = NetworkBuilder(problem, rules)
    except TooLargeToGround:
        return None, rules
    grounder, too_large = Grounder(parts.builder, parts.world), []
    for rule in rules:
        groundings = grounder.groundings
        try:
            grounder.add(rule)
        except TooLargeToGround:
            grounder.groundings = groundings
            too_large.append(rule)
    return parts.build(grounder), too_large


def with_decided(network: GroundNetwork, reduced: Reduced) -> InferenceProblem:
    """Return the network's problem with the atoms that propagation decided among its facts."""
    problem, graph = network.problem, network.graph
    live_counts = np.diff(offsets(reduced.live)[graph.starts])
    decided = ~reduced.live | np.repeat(live_counts == 1, graph.sizes)
    for name in network.world.variables:
        table = network.world.facts[name]
        atoms = table.keys if table.closed else np.arange(prod(table.shape))
        atoms = atoms[np.isnan(table.at(atoms))]
        cells = network.cells(name, atoms)
        settled = (cells >= 0) & decided[cells]
        problem = _with_facts(problem, name, atoms[settled], reduced.live[cells[settled]] * 1.0)
    return problem


def chain_forwards(
    problem: InferenceProblem, rules: Sequence[Rule]
) -> InferenceProblem | Contradiction:
    """Apply rules until they add no fact. Clauses with `exists` or a count are passed over."""
    clauses = [clause for rule in rules for clause in rule.clauses(problem.domains)]
    clauses = [c for c in clauses if all(isinstance(member, Literal) for member in c.members)]
    before = None
    while problem is not before:
        before = problem
        for clause in clauses:
            rule = clause.rule
            with suppress(TooLargeToGround):
                if failing_rows(problem, clause).count:
                    return Contradiction([rule])
            for head in clause.members:
                if not isinstance(head, Atom) or rule.predicates[head.predicate].exclusive:
                    continue
                with suppress(TooLargeToGround):
                    rows, table = failing_rows(problem, clause, head), problem.facts[head.predicate]
                    if rows.count:
                        index = rows.index(head.terms, problem.domains)
                        atoms = np.unique(flat_index(index, table.shape))
                        atoms = atoms[~np.isin(table.at(atoms), (0, 1))]
                        values = np.full(len(atoms), float(head.positive))
                        problem = _with_facts(problem, head.predicate, atoms, values)
    return problem


def _with_facts(
    problem: InferenceProblem, name: str, atoms: Indices, values: Values
) -> InferenceProblem:
    if not len(atoms):
        return problem
    table = problem.facts[name]
    keys, first = np.unique(np.append(atoms, table.keys), return_index=True)
    updated = Table(table.shape, keys, np.append(values, table.values)[first], table.default)
    return replace(problem, facts={**problem.facts, name: updated})
