"""The messages of a clause that has a counting quantifier.

Every connective and quantifier bounds a count: `or` and `exists` ask for at least one true part,
and `and` for all of them. So one `CountTree` for each gives the chance that the clause holds, and,
on the way back down, that chance given each atom's value. Chances are logarithms throughout.

A soft clause sends the difference of those two chances, as any other clause does. That fails for a
hard one: under "at most one", n likely atoms would each push all the others to 0 at once. So a hard
clause sends the logarithm of their ratio, worked out without its own earlier messages. That is
belief propagation, and exact for a count that shares its atoms with no other.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from structkit.core.inference.cardinality import NEVER, STRONGEST, CountTree, log_chances, log_sum
from structkit.core.inference.mean_field.log_marginals import LogMarginals, finite_log
from structkit.core.inference.mean_field.messages import Message, PlanContext
from structkit.core.inference.mean_field.operands import TensorIndex
from structkit.core.inference.mean_field.tensors import Backend, Tensor
from structkit.core.logic.arithmetic import compare, numbers_of
from structkit.core.logic.formulas import (
    Atom,
    Connective,
    Counted,
    Equal,
    Formula,
    Quantified,
    Term,
    walk,
)
from structkit.core.logic.weights import Weighted
from structkit.core.structures.factor_graph import Flags


class CountingClause:
    """A clause's layout: after the batch, each of its variables has an axis in every tensor.

    Attributes:
        predicates: The names of those that its atoms are read from, tables of facts aside.
        targets: The atoms that get messages.
        elements: The size of its largest tensor.
        depth: How many times a backward pass keeps that many: the trees' levels and widths.
        repeats_atoms: Whether one atom can get several of its messages.
        interacts: Whether it repeats atoms, or its groundings share a softmax.
    """

    def __init__(self, weighted: Weighted, context: PlanContext) -> None:
        self.clause, self.slots = weighted
        self.context, self.formula = context, self.clause.formula
        inner = [v for n in walk(self.formula) if isinstance(n, Quantified) for v in n.variables]
        self.variables = tuple(dict.fromkeys([*self.clause.variables, *inner]))
        atoms = _scoped_atoms(self.formula, self.clause.variables)
        self.predicates = {atom.predicate for atom, _ in atoms} - context.facts.keys()
        targets = [(atom, scope) for atom, scope in atoms if atom.predicate in context.targets]
        self.targets = [atom for atom, _ in targets]
        self.elements = max((prod(self.shape(scope)) for _, scope in atoms), default=1)
        counts = [node for node in walk(self.formula) if isinstance(node, Counted)]
        widest = max(max(count.low, count.high or 0) for count in counts)
        self.depth = 1 + min(widest, self.elements) // 2
        self.repeats_atoms = len({atom.predicate for atom in self.targets}) < len(targets) or any(
            not set(scope) <= set(atom.terms) for atom, scope in targets
        )
        self.interacts = self.repeats_atoms or any(
            self.clause.rule.predicates[atom.predicate].exclusive and atom.labels is None
            for atom in self.targets
        )

    def shape(self, terms: Sequence[Term]) -> tuple[int, ...]:
        """Return the shape of a tensor that varies with these terms alone."""
        return tuple(self.context.sizes[v.type] if v in terms else 1 for v in self.variables)

    def index(self, terms: Sequence[Term]) -> TensorIndex:
        places = [
            ("axis", self.variables.index(term))
            if term.variable
            else ("entity", self.context.domains[term.type][term.name])
            for term in terms
        ]
        return TensorIndex(tuple(places), self.shape(terms), None)

    def axes(self, variables: Sequence[Term]) -> tuple[int, ...]:
        return tuple(1 + self.variables.index(variable) for variable in variables)

    def named_labels(self, atom: Atom) -> Flags:
        type_name = self.clause.rule.predicates[atom.predicate].axes[-1].name
        named = [self.context.domains[type_name][label.name] for label in atom.labels or ()]
        return np.isin(np.arange(self.context.sizes[type_name]), named)

    def messages(
        self, backend: Backend, sent: Sequence[Tensor]
    ) -> Iterator[tuple[Message, Tensor]]:
        """Yield what each of `targets` is `sent`, added up over its groundings."""
        rule, share = self.clause.rule, self.clause.share
        for atom, tensor in zip(self.targets, sent, strict=False):
            index = self.index(atom.terms)
            if summed := self.axes([v for v in self.variables if v not in atom.terms]):
                tensor = tensor.sum(summed, keepdims=True)
            if atom.labels is not None:
                named = self.named_labels(atom)
                places = (*index.places, ("axis", len(index.shape)))
                index = TensorIndex(places, (*index.shape, len(named)), None)
                tensor = tensor[..., None] * backend.floats(named)
            if not index.places:  # a predicate without arguments
                index, tensor = TensorIndex((), (), None), tensor.reshape(len(tensor))
            axes = tuple(range(len(index.shape)))
            yield Message(-1, axes, atom.predicate, index, axes, share, None, rule), tensor


def _scoped_atoms(formula: Formula, scope: tuple[Term, ...]) -> list[tuple[Atom, tuple[Term, ...]]]:
    if isinstance(formula, Quantified):
        return _scoped_atoms(formula.body, (*scope, *formula.variables))
    if isinstance(formula, Connective):
        return [found for part in formula.parts for found in _scoped_atoms(part, scope)]
    return [(formula, scope)] if isinstance(formula, Atom) else []


class _Value(NamedTuple):
    """A formula's log chances. `descend` takes the clause's, given that it is true and false."""

    true: Tensor
    false: Tensor
    descend: Callable[[Tensor, Tensor], None] = lambda if_true, if_false: None

    def negated(self) -> "_Value":
        return _Value(self.false, self.true, lambda true, false: self.descend(false, true))


class CountingPass:
    """One evaluation of a clause, up from its atoms and down again.

    `earlier` is what a hard clause has sent so far, as `sent` was after its previous pass.

    Attributes:
        sent: For each atom that gets messages, in order, the one from each of its groundings.
    """

    def __init__(
        self,
        counting: CountingClause,
        backend: Backend,
        marginals: Mapping[str, LogMarginals],
        masks: Mapping[str, Tensor],
        earlier: Sequence[Tensor] = (),
    ) -> None:
        self._counting, self._backend, self._marginals = counting, backend, marginals
        self._context, self._rule = counting.context, counting.clause.rule
        self._masks, self._earlier = masks, earlier
        self._zero = backend.widen(backend.floats(np.zeros((1, *counting.shape(())))))
        self.sent: list[Tensor] = []
        top = self._evaluate(counting.formula, counting.clause.variables)
        top.descend(self._zero, self._zero + NEVER)

    def weighted(self, weights: Tensor) -> Iterator[tuple[Message, Tensor]]:
        """Return a soft clause's messages."""
        backend, counting = self._backend, self._counting
        slots = counting.slots[tuple(counting.index(self._rule.plus).arrays())]
        weight = weights[backend.indices(slots)]
        scaled = []
        for atom, tensor in zip(counting.targets, self.sent, strict=True):
            averaged = [v for v in counting.clause.variables if v not in atom.terms]
            if self._context.mean and averaged:
                groundings = self._real(averaged).sum(counting.axes(averaged), keepdims=True)
                tensor = tensor / groundings.clip(min=1)
            scaled.append(backend.narrow(tensor * weight))
        return counting.messages(backend, scaled)

    def _read(self, tensor: Tensor, terms: Sequence[Term]) -> Tensor:
        if not terms:
            return tensor.reshape(len(tensor), *self._counting.shape(()), *tensor.shape[1:])
        places = map(self._backend.indices, self._counting.index(terms).arrays())
        return tensor[(slice(None), *places)]

    def _real(self, terms: Sequence[Term]) -> Tensor:
        """Return 1 for each binding of these terms, or 0 where an entity is padding."""
        real = self._zero + self._backend.floats(np.ones(self._counting.shape(terms)))
        for term in terms:
            if term.type in self._masks:
                real = real * self._read(self._masks[term.type], [term])
        return real

    def _evaluate(self, formula: Formula, scope: tuple[Term, ...]) -> _Value:
        if isinstance(formula, Quantified):
            body = self._evaluate(formula.body, (*scope, *formula.variables))
            if isinstance(formula, Counted):
                return self._over_entities(body, formula.variables, formula.low, formula.high)
            if formula.universal:
                return self._over_entities(body.negated(), formula.variables, 0, 0)
            return self._over_entities(body, formula.variables, 1, None)
        if isinstance(formula, Connective):
            return self._connective(
                formula.operator, [self._evaluate(p, scope) for p in formula.parts]
            )
        value = self._atom(formula, scope) if isinstance(formula, Atom) else self._equality(formula)
        return value if formula.positive else value.negated()

    def _connective(self, operator: str, parts: list[_Value]) -> _Value:
        if operator == "not":
            return parts[0].negated()
        if operator == "implies":
            return self._over_parts([parts[0].negated(), parts[1]], 1, None)
        if operator == "iff":
            return self._over_parts(parts, 1, 1).negated()
        if not parts:
            return self._observed(np.array(operator == "and"))
        if len(parts) == 1:
            return parts[0]
        if operator == "and":
            return self._over_parts([part.negated() for part in parts], 0, 0)
        return self._over_parts(parts, 1, None)

    def _over_parts(self, parts: Sequence[_Value], low: int, high: int | None) -> _Value:
        xp = self._backend.xp
        zeros = sum(xp.zeros_like(part.true) for part in parts)
        true = xp.stack([zeros + part.true for part in parts], -1)
        false = xp.stack([zeros + part.false for part in parts], -1)
        tree = CountTree(xp, true, false, low, high)

        def descend(if_holds: Tensor, if_fails: Tensor) -> None:
            if_true, if_false = tree.given_each(if_holds, if_fails)
            for number, part in enumerate(parts):
                part.descend(if_true[..., number], if_false[..., number])

        return _Value(tree.holds, tree.fails, descend)

    def _over_entities(
        self, body: _Value, variables: Sequence[Term], low: int, high: int | None
    ) -> _Value:
        backend, inner = self._backend, self._counting.axes(variables)
        sizes = [self._context.sizes[variable.type] for variable in variables]
        order = [axis for axis in range(self._zero.ndim) if axis not in inner] + list(inner)

        def flattened(tensor: Tensor) -> Tensor:
            tensor = backend.permute(tensor, order)
            return tensor.reshape(*tensor.shape[: -len(inner)], prod(tensor.shape[-len(inner) :]))

        def restored(tensor: Tensor, last: Sequence[int]) -> Tensor:
            return backend.permute(
                tensor.reshape(*tensor.shape[:-1], *last), np.argsort(order).tolist()
            )

        is_real = self._real(variables) > 0
        true = flattened(backend.xp.where(is_real, body.true, NEVER))
        false = flattened(backend.xp.where(is_real, body.false, 0))
        tree = CountTree(backend.xp, true, false, low, high)

        def descend(if_holds: Tensor, if_fails: Tensor) -> None:
            given = tree.given_each(flattened(if_holds)[..., 0], flattened(if_fails)[..., 0])
            body.descend(restored(given[0], sizes), restored(given[1], sizes))

        ones = [1] * len(inner)
        return _Value(
            restored(tree.holds[..., None], ones), restored(tree.fails[..., None], ones), descend
        )

    def _observed(self, chances: Tensor) -> _Value:
        chances = self._zero + self._backend.floats(chances)
        return _Value(finite_log(self._backend, chances), finite_log(self._backend, 1 - chances))

    def _equality(self, equality: Equal) -> _Value:
        if not equality.numeric:
            return self._observed(np.equal(*self._counting.index(equality.terms).arrays()))
        type_name = equality.terms[0].type
        numbers = numbers_of(self._context.domains[type_name], self._context.sizes[type_name])
        index = self._counting.index([term.unshifted for term in equality.terms if term.variable])
        return self._observed(compare(equality, numbers, index.arrays()))

    def _atom(self, atom: Atom, scope: tuple[Term, ...]) -> _Value:
        xp = self._backend.xp
        if (table := self._context.facts.get(atom.predicate)) is not None:
            return self._observed(table.lookup(self._counting.index(atom.terms).arrays()))
        odds, is_open = self._log_odds(atom)
        if atom.predicate not in self._context.targets:
            return _Value(*log_chances(xp, odds))
        number = len(self.sent)
        self.sent.append(None)
        earlier = self._earlier[number] if self._earlier else 0

        def descend(if_true: Tensor, if_false: Tensor) -> None:
            if self._rule.weight is not None:
                message = xp.exp(if_true) - xp.exp(if_false)
            else:
                message = (if_true - if_false).clip(-STRONGEST, STRONGEST) * is_open
                if self._counting.repeats_atoms:  # groundings that move together would overshoot
                    message = (message + earlier) / 2
            self.sent[number] = message * self._real((*scope, *atom.terms))

        return _Value(*log_chances(xp, odds - earlier), descend)

    def _log_odds(self, atom: Atom) -> tuple[Tensor, Tensor]:
        """Return an atom's log-odds, and whether messages can move them."""
        xp, (true, false, none, known) = self._backend.xp, self._marginals[atom.predicate]
        true = self._read(true, atom.terms)
        is_open = True if known is None else ~self._read(known, atom.terms)
        if atom.labels is None:
            return true - self._read(false, atom.terms), is_open
        named = self._backend.indices(self._counting.named_labels(atom))
        others = log_sum(xp, xp.where(named, NEVER, true))
        if none is not None:
            others = xp.logaddexp(others, self._read(none, atom.terms)[..., 0])
        is_open = True if known is None else (is_open & named).any(-1)
        return log_sum(xp, xp.where(named, true, NEVER)) - others, is_open
