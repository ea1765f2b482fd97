"""Grounding rules into a factor graph.

Only groundings that the facts leave open are made. A clause with the premise `edge(x, y)` of a
closed predicate starts from the listed edges, not from all pairs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from structkit.core.base import limits
from structkit.core.logic.clauses import Member, Some, negated
from structkit.core.logic.disjunctions import (
    NO_LITERALS,
    Disjunctions,
    failures,
    make_literals,
    penalise,
    require,
)
from structkit.core.logic.formulas import Atom, Equal, Literal, Term
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Join, Rows, Table, Values, flat_index
from structkit.core.logic.vocabulary import Domains, Predicate
from structkit.core.structures.factor_graph import FactorGraphBuilder, Indices

_CANDIDATES = 2 * limits.GROUNDINGS  # bindings held before the facts have filtered them
_PARENT = Term("#parent", True)


@dataclass(frozen=True)
class World:
    """The entities, each predicate's facts (0, 1 or unknown), and the unknown atoms' variables.

    `variables[name]` has an axis for each of a predicate's axes that is not exclusive. A Boolean
    atom's variable has the labels false and true. Otherwise a label is a flat index along the
    exclusive axes, with one more for "none" if the predicate is optional.
    """

    domains: Domains
    facts: Mapping[str, Table]
    variables: Mapping[str, Indices]


def label_count(predicate: Predicate, shape: Sequence[int]) -> int:
    if not predicate.exclusive:
        return 2
    return prod(shape[axis] for axis in predicate.exclusive) + predicate.optional


def weight_table(rule: Rule, domains: Domains, others: int = 0) -> Values:
    """Give a soft rule's weights, with an axis for each `+` variable; `others` share the limit."""
    fields = [domains[variable.type] for variable in rule.plus]
    if fields and others + prod(map(len, fields)) > limits.RULE_WEIGHTS:
        cause = f"the '+' marks make more than {limits.RULE_WEIGHTS:,} weights."
        raise rule.source.error(cause, "Mark fewer variables.", rule.plus[-1].at)
    table = np.full([len(field) for field in fields], rule.weight, float)
    for names, weight in rule.instances.items():
        if all(name in field for name, field in zip(names, fields, strict=True)):
            table[tuple(field[name] for name, field in zip(names, fields, strict=True))] = weight
    return table


def open_bindings(
    rule: Rule, world: World, members: Sequence[Member], variables: Sequence[Term], rows: Rows
) -> Rows:
    """Extend `rows` to all of `variables`, keeping bindings where no literal is known to hold."""
    pending = [member for member in members if not isinstance(member, Some)]
    while True:
        for literal in [literal for literal in pending if not rows.unbound(literal.terms)]:
            pending.remove(literal)
            rows = rows.take(np.flatnonzero(truth(literal, rows, world) != 1))
        if not (unbound := rows.unbound(variables)):
            return rows
        ties = [m for m in pending if isinstance(m, Equal) and not m.positive]
        if tie := next((m for m in ties if len(rows.unbound(m.terms)) == 1), None):
            (variable,) = rows.unbound(tie.terms)
            (value,) = rows.index([term for term in tie.terms if term != variable], world.domains)
            rows = Rows(rows.count, {**rows.columns, variable: value})
            continue
        joins = [
            Join(rows, atom.terms, world.facts[atom.predicate], world.domains)
            for atom in pending
            if isinstance(atom, Atom) and is_guard(atom, world.facts)
        ]
        join = min(joins, key=lambda join: join.count, default=None)
        size = len(world.domains[unbound[0].type])
        check_groundings(rule, join.count if join else rows.count * size, _CANDIDATES)
        rows = join.rows() if join else rows.extend(unbound[0], size)


def is_guard(atom: Atom, facts: Mapping[str, Table]) -> bool:
    """Tell whether a literal holds for every atom but the listed ones."""
    table = facts.get(atom.predicate)
    return not atom.positive and atom.labels is None and table is not None and table.closed


def truth(literal: Literal, rows: Rows, world: World) -> Values:
    """Give 1, 0 or NaN (unknown) for each row."""
    index = rows.index(literal.terms, world.domains)
    if isinstance(literal, Equal):
        value = (index[0] == index[1]).astype(float)
    elif literal.labels is None:
        value = world.facts[literal.predicate].lookup(index)
    else:
        labels = [world.domains[label.type][label.name] for label in literal.labels]
        value = np.sum([world.facts[literal.predicate].lookup([*index, k]) for k in labels], 0)
    return np.broadcast_to(value if literal.positive else 1 - value, rows.count)


def check_groundings(rule: Rule, count: int, limit: int = limits.GROUNDINGS) -> None:
    if count > limit:
        raise rule.source.error(
            f"this rule takes the groundings to {count:,}; the limit is {limits.GROUNDINGS:,}.",
            "Narrow it with a premise that the facts settle, such as an edge, or split the input.",
        )


class Grounder:
    """Adds rules to a factor graph.

    The graph's score plus `constant` is the total weight of the groundings that hold.
    `constraints` gives each hard rule's range of constraint numbers.
    """

    def __init__(self, builder: FactorGraphBuilder, world: World) -> None:
        self.builder, self.world = builder, world
        self.constant = 0.0
        self.groundings = 0
        self.constraints: list[tuple[range, Rule]] = []

    def add(self, rule: Rule, *, whole: bool = False) -> None:
        """Ground a rule. Its weight goes to its clauses, or if `whole` to the entire formula."""
        clauses = rule.clauses(self.world.domains)
        if rule.weight is None:
            first = self.builder.n_constraints
            for clause in clauses:
                require(self.builder, self._ground(rule, clause.members, clause.variables)[1])
            self.constraints.append((range(first, self.builder.n_constraints), rule))
            return
        weights = weight_table(rule, self.world.domains)
        if not whole:
            for clause in clauses:
                self._add_soft(rule, clause.members, clause.variables, weights * clause.share)
        elif len(clauses) == 1 and set(clauses[0].variables) <= set(rule.variables):
            self._add_soft(rule, clauses[0].members, rule.variables, weights)
        else:
            self._add_whole(rule, [(c.members, c.variables) for c in clauses], weights)

    def _total(self, rule: Rule, variables: Sequence[Term], weights: Values) -> float:
        sizes = [len(self.world.domains[v.type]) for v in variables if v not in rule.plus]
        return float(weights.sum()) * prod(map(float, sizes))

    def _add_soft(
        self, rule: Rule, members: Sequence[Member], variables: Sequence[Term], weights: Values
    ) -> None:
        rows, ground = self._ground(rule, members, variables)
        each = np.broadcast_to(weights[tuple(rows.columns[v] for v in rule.plus)], rows.count)
        self.constant += self._total(rule, variables, weights) - penalise(
            self.builder, ground, each
        )

    def _add_whole(
        self,
        rule: Rule,
        clauses: Sequence[tuple[Sequence[Member], Sequence[Term]]],
        weights: Values,
    ) -> None:
        bindings, parts = [np.zeros((0, len(rule.variables) + 1), np.int64)], []
        for members, variables in clauses:
            rows, ground = self._ground(rule, members, (*rule.variables, *variables))
            columns = [rows.columns[variable] for variable in rule.variables]
            bindings.append(np.column_stack([*columns, np.zeros(rows.count, np.int64)]))
            parts.append(ground)
        groups, owners = np.unique(np.vstack(bindings), axis=0, return_inverse=True)
        broken = failures(self.builder, Disjunctions.concatenate(parts), owners.ravel())
        index = tuple(groups[:, rule.variables.index(variable)] for variable in rule.plus)
        each = np.broadcast_to(weights[index], len(groups))
        # These groundings earn their weight only when "some clause is broken" is false.
        sure = penalise(self.builder, Disjunctions(len(groups), broken), -each)
        self.constant += self._total(rule, rule.variables, weights) - float(each.sum()) - sure

    def _ground(
        self, rule: Rule, members: Sequence[Member], variables: Sequence[Term]
    ) -> tuple[Rows, Disjunctions]:
        rows = open_bindings(rule, self.world, members, variables, Rows())
        self._count(rule, rows.count)
        literals, undecided = [NO_LITERALS], np.ones(rows.count, bool)
        for member in members:
            if not isinstance(member, Some):
                literals.append(self._literals(rule, member, rows))
                continue
            # A witness makes `Some` true where the clause of its negated parts fails.
            denial = [negated(part) for part in member.parts]
            numbered = Rows(rows.count, {**rows.columns, _PARENT: np.arange(rows.count)})
            witnesses = open_bindings(rule, self.world, denial, member.variables, numbered)
            self._count(rule, witnesses.count)
            found = [self._literals(rule, part, witnesses) for part in denial]
            denials = Disjunctions(witnesses.count, np.hstack(found))
            parents = witnesses.columns[_PARENT]
            undecided[parents[denials.lengths == 0]] = False
            needed = undecided[parents]
            literals.append(failures(self.builder, denials.select(needed), parents[needed]))
        ground = Disjunctions(rows.count, np.hstack(literals)).select(undecided)
        return rows.take(np.flatnonzero(undecided)), ground

    def _count(self, rule: Rule, groundings: int) -> None:
        self.groundings += groundings
        check_groundings(rule, self.groundings)

    def _literals(self, rule: Rule, literal: Literal, rows: Rows) -> Indices:
        """Give the ground literals of the rows where the facts do not settle this one."""
        if isinstance(literal, Equal) or literal.predicate not in self.world.variables:
            return NO_LITERALS
        world, predicate = self.world, rule.predicates[literal.predicate]
        owners = np.flatnonzero(np.isnan(truth(literal, rows, world)))
        index = rows.take(owners).index(literal.terms, world.domains)
        shape = world.facts[predicate.name].shape
        size, exclusive = label_count(predicate, shape), predicate.exclusive
        group = tuple(column for axis, column in enumerate(index) if axis not in exclusive)
        variables = world.variables[predicate.name][group]
        if literal.labels is None:
            label = flat_index([index[a] for a in exclusive], [shape[a] for a in exclusive])
            return make_literals(
                owners, variables, label if exclusive else 1, not literal.positive, size
            )
        named = {world.domains[label.type][label.name] for label in literal.labels}
        if not literal.positive and len(named) == 1:
            return make_literals(owners, variables, named.pop(), True, size)
        holding = [k for k in range(size) if (k in named) == literal.positive]
        check_groundings(rule, len(owners) * len(holding) // 10)
        each = [make_literals(owners, variables, label, False, size) for label in holding]
        return np.hstack([NO_LITERALS, *each])
