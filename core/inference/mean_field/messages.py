"""Planning the messages of clauses (Xu et al., "LogicMP", arXiv 2309.15458).

The message to a literal is the chance that all the clause's other members fail, summed over the
variables that the literal lacks: one einsum. Take the rule

    1.5 Smokes(x) & Friends(x, y) -> Smokes(y)

whose clause is `~Smokes(x) | ~Friends(x, y) | Smokes(y)`. With the present probabilities s[x] and
f[x, y], its literals add these to their atoms' log-odds:

    Smokes(y)        +1.5 * einsum("x,xy->y", s, f)
    ~Smokes(x)       -1.5 * einsum("xy,y->x", f, 1 - s)
    ~Friends(x, y)   -1.5 * einsum("x,y->xy", s, 1 - s)

So if Ann smokes with probability 0.8, and is surely Bob's only friend, Smokes(Bob) gains 1.2.

Nothing is computed here. Each einsum is added to a `TensorProgram`, which `updates.py` runs. Where
a large clause has premises that only listed facts satisfy, those facts are joined first, and the
variables that they bind become one axis.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.inference.mean_field.contractions import Operand, TensorProgram, TooLarge
from structkit.core.inference.mean_field.merging import Sum, merge_products
from structkit.core.inference.mean_field.operands import (
    ByIdentity,
    TensorIndex,
    compare_numbers,
    constant,
    gather,
    look_up,
    one_over_sum,
    same_entities,
    weights_at,
)
from structkit.core.inference.mean_field.tensors import (
    Axes,
    complement,
    product_of_others,
    product_over,
)
from structkit.core.logic.arithmetic import numbers_of
from structkit.core.logic.bindings import is_guard
from structkit.core.logic.clauses import (
    Member,
    Members,
    Some,
    atoms_of,
    clause_variables,
    without_self_groundings,
)
from structkit.core.logic.formulas import Atom, Counted, Equal, Literal, Term
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Join, Rows, Table
from structkit.core.logic.vocabulary import Domains
from structkit.core.logic.weights import Weighted

_LITERALS = 200
_DENSE_FACTS = 2**20  # a table of facts up to this size is cheaper as a matrix than joined
_DENSE_GROUNDINGS = 2**36
_ROW, _LABEL = 0, 1  # the axis of joined facts, and that of a label set
_LABEL_TERM = Term("#label", True)


@dataclass(frozen=True, eq=False)
class PlanContext:
    """What a plan depends on besides its clauses.

    `targets` are the predicates that receive messages. The others are given either as `facts` or,
    when the plan runs, as tensors. `masked` fields have padding. `merge` lets two messages share
    a matrix product, at some cost in rounding.
    """

    domains: Domains
    sizes: Mapping[str, int]
    targets: Collection[str]
    facts: Mapping[str, Table] = field(default_factory=dict)
    masked: Collection[str] = ()
    mean: bool = False
    self_groundings: bool = True
    merge: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    """Adds `scale * weights[slot]` times a node to a predicate's logits at `index`.

    The node's `axes` are some of `index_axes`. Without a slot, the node includes the weights.
    """

    node: int
    axes: Axes
    predicate: str
    index: TensorIndex
    index_axes: Axes
    scale: float
    slot: int | None
    rule: Rule


def too_large(rule: Rule, needed: float, allowed: int) -> InputError:
    """Return the error for a rule that needs more bytes than are allowed."""
    return rule.source.error(
        f"this rule needs about {needed / 2**30:,.1f} GiB of memory; the limit is "
        f"{allowed / 2**30:.3g} GiB.",
        "Use fewer variables or entities, split the rule with a new predicate, or add a premise "
        "that the facts settle. In the layer, a smaller batch or a larger max_bytes also helps.",
    )


def plan_messages(
    program: TensorProgram, weighted: Weighted, context: PlanContext
) -> list[Message]:
    """Add a clause's work to the program, and return its messages. Raises TooLarge."""
    clause = weighted.clause
    atoms = atoms_of(clause.members)
    if not any(atom.predicate in context.targets for atom in atoms):
        return []
    if len(atoms) > _LITERALS:
        cause = f"a clause of this rule has {len(atoms):,} atoms; the limit is {_LITERALS}."
        raise clause.rule.source.error(cause, "Say it with 'exists', or with a new predicate.")
    cases = [clause.members]
    if not context.self_groundings:
        cases = without_self_groundings(clause.members, clause.rule.source, clause.rule.predicates)
    guards = [m for m in clause.members if isinstance(m, Atom) and is_guard(m, context.facts)]
    tables = [prod(context.facts[guard.predicate].shape) for guard in guards]
    groundings = prod(context.sizes[variable.type] for variable in clause.variables)

    def plan(rows: Rows) -> list[Message]:
        return [m for case in cases for m in _Planner(program, weighted, context, rows).plan(case)]

    if max(tables, default=0) <= _DENSE_FACTS and groundings <= _DENSE_GROUNDINGS:
        try:
            return plan(Rows())
        except TooLarge:
            pass
    try:
        return plan(_join(guards, context, min(program.largest, 2 * limits.GROUNDINGS)))
    except TooLarge:
        return plan(Rows())


def _join(guards: Sequence[Atom], context: PlanContext, limit: int) -> Rows:
    """Return the join of the largest table with whatever shares a variable with it and fits."""
    rows = Rows()
    left = sorted(guards, key=lambda g: -prod(context.facts[g.predicate].shape))

    def extends_rows(guard: Atom) -> bool:
        shares_a_variable = not rows.columns.keys().isdisjoint(guard.terms)
        return bool(rows.unbound(guard.terms)) and (shares_a_variable or not rows.columns)

    while guard := next(filter(extends_rows, left), None):
        left.remove(guard)
        join = Join(rows, guard.terms, context.facts[guard.predicate], context.domains)
        if join.count <= limit:
            rows = join.rows()
    return rows


class _Planner:
    """Plans one clause. Each variable gets an axis, unless `rows` of joined facts bind it."""

    def __init__(
        self, program: TensorProgram, weighted: Weighted, context: PlanContext, rows: Rows
    ) -> None:
        self.program, self.context, self.rows = program, context, rows
        self.clause, self.slots = weighted
        self.axes: dict[Term, int] = {_LABEL_TERM: _LABEL}
        self.sizes = {_ROW: rows.count}

    def plan(self, members: Members) -> list[Message]:
        """Return a message for each atom of a predicate that receives them."""
        common = self._common_operands(members)
        sums = []
        for place, member in enumerate(members):
            assert not isinstance(member, Counted)
            others = members[:place] + members[place + 1 :]
            parts = member.parts if isinstance(member, Some) else (member,)
            for atom in atoms_of(parts):
                if atom.predicate not in self.context.targets:
                    continue
                operands = [self._fails(other) for other in others]
                if isinstance(member, Some):
                    operands += self._sole_witness(member, atom)
                sums.append(self._sum(atom, operands + common))
        if self.context.merge:
            sums = merge_products(self.program, sums, self.sizes)
        return [self._message(*each) for each in sums]

    def _common_operands(self, members: Members) -> list[Operand]:
        """Return the factors of all the clause's messages: masks, and weights per constant."""
        terms = [term for atom in atoms_of(members) for term in atom.terms if not term.variable]
        common = self._masks([*self.clause.variables, *terms])
        for variable in self.clause.counted:
            if variable not in clause_variables(members):  # it still multiplies the groundings
                ones = (1.0,) * self.context.sizes[variable.type]
                common.append(self._add(constant, [], ones, axes=(self._axis(variable),)))
        if plus := self.clause.rule.plus:
            index, axes = self._index(plus)
            weights = self.program.source("weights", 0, varying=True)
            settings = (ByIdentity(self.slots), index)
            common.append(self._add(weights_at, [weights], *settings, axes=axes))
        return common

    def _sole_witness(self, some: Some, atom: Atom) -> list[Operand]:
        """Return the factors of the chance that an `exists` depends on this atom alone.

        It does where all other witnesses fail, and the other parts of this one hold.
        """
        misses = self._misses(some)
        n_axes = len(some.variables)
        others_fail = self._add(product_of_others, [misses.node], n_axes, axes=misses.axes)
        parts_hold = [self._chance(part, holds=True) for part in some.parts if part != atom]
        return [others_fail, *parts_hold, *self._masks(some.variables)]

    def _sum(self, atom: Atom, operands: list[Operand]) -> Sum:
        """Return the operands' product as a message to an atom, with its sign and scale."""
        context, rule = self.context, self.clause.rule
        scale, terms = self.clause.share, atom.terms
        for variable in self.clause.variables if context.mean else ():
            if variable in atom.terms:
                continue
            if variable.type in context.masked:
                operands.append(self._add(one_over_sum, [self._mask(variable.type)], axes=()))
            else:
                scale /= max(1, context.sizes[variable.type])
        if not operands:
            operands.append(self._add(constant, [], 1.0, axes=()))
        if atom.labels is not None:
            # Adding to the labels that satisfy the literal; "none" stays at 0, so it subtracts.
            inverted = not atom.positive and not rule.predicates[atom.predicate].optional
            operands.append(self._label_vector(atom, inverted))
            terms = (*terms, _LABEL_TERM)
            scale *= 1 if atom.positive or inverted else -1
        elif not atom.positive:
            scale = -scale
        index, axes = self._index(terms)
        if prod(index.shape) > self.program.largest:
            raise TooLarge(prod(index.shape))
        return Sum((atom.predicate, index), axes, operands, scale)

    def _message(
        self, target: tuple[str, TensorIndex], axes: Axes, operands: Sequence[Operand], scale: float
    ) -> Message:
        result, rule = self.program.einsum(operands, axes, self.sizes), self.clause.rule
        slot = None if rule.plus else int(self.slots)
        predicate, index = target
        return Message(result.node, result.axes, predicate, index, axes, scale, slot, rule)

    def _index(self, terms: Sequence[Term]) -> tuple[TensorIndex, Axes]:
        """Return where an atom with these terms lies in its tensor, and the axes of that part."""
        joined = any(term in self.rows.columns for term in terms)
        axes = [_ROW] if joined else []
        places: list[tuple[str, Any]] = []
        for term in terms:
            if not term.variable:
                places.append(("entity", self.context.domains[term.type][term.name]))
            elif term in self.rows.columns:
                places.append(("row", term))
            else:
                if (axis := self._axis(term)) not in axes:
                    axes.append(axis)
                places.append(("axis", axes.index(axis)))
        shape = tuple(self.sizes[axis] for axis in axes)
        return TensorIndex(tuple(places), shape, self.rows if joined else None), tuple(axes)

    def _axis(self, variable: Term) -> int:
        if variable not in self.axes:
            self.axes[variable] = len(self.axes) + 1
            self.sizes[self.axes[variable]] = self.context.sizes[variable.type]
        return self.axes[variable]

    def _add(self, operation: Any, inputs: Sequence[int], *settings: Any, axes: Axes) -> Operand:
        """Add an operation to the program, and return its result."""
        elements = prod(self.sizes[axis] for axis in axes)
        return Operand(self.program.add(operation, inputs, *settings, elements=elements), axes)

    def _read(self, node: int, terms: Sequence[Term]) -> Operand:
        index, axes = self._index(terms)
        return Operand(node, axes) if index.plain else self._add(gather, [node], index, axes=axes)

    def _mask(self, type_name: str) -> int:
        return self.program.source(("mask", type_name), self.context.sizes[type_name])

    def _masks(self, terms: Sequence[Term]) -> list[Operand]:
        masked = [term for term in dict.fromkeys(terms) if term.type in self.context.masked]
        return [self._read(self._mask(term.type), [term]) for term in masked]

    def _label_vector(self, atom: Atom, inverted: bool = False) -> Operand:
        type_name = self.clause.rule.predicates[atom.predicate].axes[-1].name
        named = {self.context.domains[type_name][label.name] for label in atom.labels or ()}
        self.sizes[_LABEL] = self.context.sizes[type_name]
        values = tuple(float((k in named) != inverted) for k in range(self.sizes[_LABEL]))
        return self._add(constant, [], values, axes=(_LABEL,))

    def _fails(self, member: Member) -> Operand:
        """Return the chance that a member of the clause is false."""
        assert not isinstance(member, Counted)  # `counts.py` handles such clauses
        if not isinstance(member, Some):
            return self._chance(member, holds=False)
        misses, count = self._misses(member), len(member.variables)
        return self._add(product_over, [misses.node], count, axes=misses.axes[:-count])

    def _misses(self, some: Some) -> Operand:
        """Return the chance that each witness fails, with the witnesses on the last axes."""
        holds = [self._chance(part, holds=True) for part in some.parts]
        holds += self._masks(some.variables)
        inner = tuple(map(self._axis, some.variables))
        outer = dict.fromkeys(a for operand in holds for a in operand.axes if a not in inner)
        joint = self.program.einsum(holds, (*outer, *inner), self.sizes)
        return self._add(complement, [joint.node], axes=joint.axes)

    def _chance(self, literal: Literal, *, holds: bool) -> Operand:
        """Return the chance that a literal holds, or that it does not."""
        if isinstance(literal, Equal) and literal.numeric:
            index, axes = self._index([term.unshifted for term in literal.terms if term.variable])
            type_name = literal.terms[0].type
            numbers = numbers_of(self.context.domains[type_name], self.context.sizes[type_name])
            true = self._add(compare_numbers, [], literal, ByIdentity(numbers), index, axes=axes)
        elif isinstance(literal, Equal):
            index, axes = self._index(literal.terms)
            true = self._add(same_entities, [], index, axes=axes)
        elif (table := self.context.facts.get(literal.predicate)) is not None:
            index, axes = self._index(literal.terms)
            true = self._add(look_up, [], table, index, axes=axes)
        else:
            name = literal.predicate
            elements = prod(self.clause.rule.predicates[name].shape(self.context.sizes))
            node = self.program.source(
                ("atoms", name), elements, varying=name in self.context.targets
            )
            if literal.labels is None:
                true = self._read(node, literal.terms)
            else:
                labels = self._label_vector(literal)
                each = self._read(node, (*literal.terms, _LABEL_TERM))
                true = self.program.einsum([each, labels], each.axes[:-1], self.sizes)
        if literal.positive == holds:
            return true
        return self._add(complement, [true.node], axes=true.axes)
