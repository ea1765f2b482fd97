"""A problem's ground Markov network: a factor graph with a variable for each unknown atom."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from structkit.core.base import limits
from structkit.core.logic.bindings import TooLargeToGround, World, check_groundings
from structkit.core.logic.formulas import Atom, Term
from structkit.core.logic.grounding import Grounder
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Table, Values, flat_index
from structkit.core.logic.vocabulary import Predicate
from structkit.core.logic.weights import check_weight_count
from structkit.core.mln.problem import InferenceProblem, check_atoms
from structkit.core.structures.factor_graph import FactorGraph, FactorGraphBuilder, Indices

_SECONDS_TO_EXPLAIN = 5.0


@dataclass(frozen=True)
class GroundNetwork:
    """The graph's score plus `constant` is the weight that a world earns.

    Soft evidence p is a score of log p. It is also in `stated`, which is laid out like the unary
    scores and NaN elsewhere. `constraints` gives each hard rule's range of constraint numbers.
    """

    problem: InferenceProblem
    world: World
    graph: FactorGraph
    stated: Values
    constant: float
    groundings: int
    constraints: Sequence[tuple[range, Rule]]

    def cells(self, name: str, atoms: Indices) -> Indices:
        """Return the unary score that makes each atom true, or -1 where it has no variable."""
        if name not in self.world.variables:
            return np.full(len(atoms), -1)
        shape = self.world.facts[name].shape
        exclusive = self.problem.rules.predicates[name].exclusive
        index = np.unravel_index(atoms, shape) if shape else ()
        group = tuple(column for axis, column in enumerate(index) if axis not in exclusive)
        variables = np.broadcast_to(self.world.variables[name][group], len(atoms))
        label = flat_index([index[axis] for axis in exclusive], [shape[axis] for axis in exclusive])
        return np.where(
            variables < 0, -1, self.graph.starts[variables] + (label if exclusive else 1)
        )

    def query_cells(self) -> Indices:
        """Return `cells` for the queries, in order; -1 for those that are certain facts."""
        cells = np.full(len(self.problem.gold), -1)
        for name, rows, atoms in self.problem.queries:
            unknown = np.isnan(self.world.facts[name].at(atoms))
            cells[rows[unknown]] = self.cells(name, atoms[unknown])
        return cells

    def conflict(self, graph: FactorGraph | None = None) -> list[Rule]:
        """Return hard rules that cannot all hold, here or in a copy with more labels forbidden."""
        from structkit.core.inference.solve import solve  # the solvers take a while to load

        solution = solve(graph or self.graph, time_limit=_SECONDS_TO_EXPLAIN)
        numbers = np.array(solution.conflict, np.int64)
        return [
            rule
            for made, rule in self.constraints
            if ((numbers >= made.start) & (numbers < made.stop)).any()
        ]


class NetworkBuilder:
    """Makes the variables that the queries and some rules need. A `Grounder` adds the rules."""

    def __init__(self, problem: InferenceProblem, rules: Iterable[Rule]) -> None:
        self.problem, self.builder = problem, FactorGraphBuilder()
        used = {queried.predicate for queried in problem.queries}
        used.update(*(rule.predicate_names for rule in rules))
        facts = {name: _certain(table) for name, table in problem.facts.items()}
        unknown = {name: t for name, t in facts.items() if name in used and not t.complete}
        self._check_size(unknown)
        self._stated = [np.zeros(0)]
        variables = {
            name: self._add_variables(problem.rules.predicates[name], problem.facts[name])
            for name in unknown
        }
        self.world = World(problem.domains, facts, variables)

    def build(self, grounder: Grounder) -> GroundNetwork:
        grounder.finish()
        graph = self.builder.build()
        stated = np.concatenate(self._stated)
        stated = np.pad(stated, (0, len(graph.unary) - len(stated)), constant_values=np.nan)
        return GroundNetwork(
            self.problem,
            self.world,
            graph,
            stated,
            grounder.constant,
            grounder.groundings,
            grounder.constraints,
        )

    def _check_size(self, unknown: Mapping[str, Table]) -> None:
        atoms, rules = 0, self.problem.rules
        for name, table in unknown.items():
            check_atoms(rules, name, self.problem.sizes)
            atoms += len(table.keys) if table.closed else prod(table.shape)
            if atoms > limits.GRAPH_NODES:
                cause = (
                    f"'{name}' takes the unknown atoms past the limit of {limits.GRAPH_NODES:,}."
                )
                raise TooLargeToGround.of(rules.first_use(name).error(cause, "Use fewer entities."))

    def _add_variables(self, predicate: Predicate, table: Table) -> Indices:
        """Add a variable for each open atom or group of exclusive atoms; the others get -1."""
        dense = table.dense()
        if predicate.exclusive:
            last = range(-len(predicate.exclusive), 0)
            dense = np.moveaxis(dense, predicate.exclusive, list(last))
            dense = dense.reshape(*dense.shape[: last[0]], prod(dense.shape[last[0] :]))
            if predicate.optional:
                dense = np.concatenate([dense, np.full_like(dense[..., :1], np.nan)], -1)
            is_open = ~(dense == 1).any(-1)
            chances = dense[is_open]
        else:
            is_open = (dense != 0) & (dense != 1)
            chances = np.stack([1 - dense[is_open], dense[is_open]], -1)
        self._stated.append(np.where(chances > 0, chances, np.nan).ravel())
        unknown = np.isnan(chances)
        left = np.clip(1 - np.nansum(chances, 1, keepdims=True), 0, None)
        shares = np.where(left < 1, left / np.maximum(1, unknown.sum(1, keepdims=True)), 1)
        variables = np.full(np.shape(is_open), -1)
        with np.errstate(divide="ignore"):
            scores = np.log(np.where(unknown, shares, chances))
        variables[is_open] = self.builder.add_variables(scores)
        return variables


def ground(problem: InferenceProblem, rules: Sequence[Rule]) -> GroundNetwork:
    """Return the network of these rules. Raises TooLargeToGround."""
    refuse_hopeless(problem, rules)
    parts = NetworkBuilder(problem, rules)
    grounder = Grounder(parts.builder, parts.world)
    for rule in rules:
        grounder.add(rule)
    return parts.build(grounder)


def refuse_hopeless(problem: InferenceProblem, rules: Sequence[Rule]) -> None:
    """Refuse rules that are plainly too large, before millions of variables are made for them.

    A clause of atoms about which there is no fact keeps all of its groundings.
    """
    sizes, tables = problem.sizes, problem.facts.items()
    without_facts = {name for name, each in tables if np.isnan(each.default) and not len(each.keys)}

    def bindings(variables: Iterable[Term]) -> int:
        return prod(sizes[variable.type] for variable in variables)

    for rule in rules:
        if rule.weight is not None:
            check_weight_count(rule, problem.domains)
        if bindings(rule.variables) <= limits.GROUNDINGS:
            continue
        for clause in rule.clauses(problem.domains):
            if all(isinstance(m, Atom) and m.predicate in without_facts for m in clause.members):
                check_groundings(rule, bindings(clause.variables))


def relevant_rules(problem: InferenceProblem) -> list[Rule]:
    """Return the hard rules, and the soft ones that unknown atoms link to a query."""
    unknown = [name for name, table in problem.facts.items() if not _certain(table).complete]
    linked = problem.linked_to_queries(unknown)
    rules = problem.rules.rules
    return [rule for rule in rules if rule.weight is None or rule.predicate_names & linked]


def _certain(table: Table) -> Table:
    """Soft evidence does not settle an atom."""
    certain = (table.values == 0) | (table.values == 1)
    return replace(table, values=np.where(certain, table.values, np.nan))
