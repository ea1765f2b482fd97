"""Clause form: a formula as a conjunction of disjunctions.

`exists` is not spelled out over its domain, which for `exists y: p(y) & q(y)` would take 2^n
clauses. It stays in the clause as one member, `Some`, which inference and grounding both know.
Only a `forall` inside an `exists` is spelled out. A counting quantifier is one member too, with
its body as it was written.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, count, product
from math import prod
from typing import TypeAlias

from structkit.core.base import limits
from structkit.core.logic.formulas import (
    TRUE,
    Atom,
    Connective,
    Counted,
    Equal,
    Formula,
    Literal,
    Quantified,
    Term,
    map_terms,
    terms_of,
    variables_of,
    walk,
)
from structkit.core.logic.statements import Statement
from structkit.core.logic.vocabulary import Domains, Predicate

_STEPS = 60 * limits.RULE_CLAUSES  # literals handled for one formula
_CASES = 256


@dataclass(frozen=True, slots=True)
class Some:
    """True when some binding of `variables` makes all of `parts` true."""

    variables: tuple[Term, ...]
    parts: tuple[Literal, ...]


Member: TypeAlias = Literal | Some | Counted
Members: TypeAlias = tuple[Member, ...]
_Group: TypeAlias = tuple[Member, ...]  # a disjunction in clause form, a conjunction in its dual


def as_formula(member: Member) -> Formula:
    if isinstance(member, Some):
        return Quantified(False, member.variables, Connective("and", member.parts))
    return member


def clause_variables(members: Iterable[Member]) -> tuple[Term, ...]:
    return variables_of(*map(as_formula, members))


def atoms_of(members: Iterable[Member]) -> list[Atom]:
    nodes = [node for member in members for node in walk(as_formula(member))]
    return [node for node in nodes if isinstance(node, Atom)]


def to_clauses(
    formula: Formula, source: Statement, predicates: Mapping[str, Predicate], domains: Domains
) -> list[Members]:
    """Return a typed formula's clauses. A field that `domains` lacks is taken to have entities.

    Literals on one atom are merged, and clauses that always hold or repeat are left out.
    """
    if _vacuous(variables_of(formula), domains):
        return []
    converter = _Converter(source, predicates, domains, formula)
    return converter.convert(formula, True, {}, dual=False)


def merged_clause(
    members: Iterable[Member],
    source: Statement,
    predicates: Mapping[str, Predicate],
    domains: Domains,
) -> Members | None:
    """Return a disjunction with one member for each atom, or None if it always holds."""
    return _Converter(source, predicates, domains, TRUE).merge(list(members), dual=False)


def substitute(literal: Literal, scope: Mapping[Term, Term]) -> Literal:
    """Replace variables by other terms, keeping their shifts."""
    return replace(literal, terms=tuple(_replaced(term, scope) for term in literal.terms))


def substitute_within(count: Counted, scope: Mapping[Term, Term]) -> Counted:
    """Replace the free variables of a count by other terms."""
    return replace(count, body=map_terms(count.body, lambda term: _replaced(term, scope)))


def _replaced(term: Term, scope: Mapping[Term, Term]) -> Term:
    return replace(scope.get(term.unshifted, term), shift=term.shift)


def _vacuous(variables: Iterable[Term], domains: Domains) -> bool:
    return any(v.type in domains and not domains[v.type] for v in variables)


def _constant(truth: bool, dual: bool) -> list[_Group]:
    """Return the groups of true or false. No clauses are true, and an empty clause is false."""
    return [] if truth != dual else [()]


def negated(literal: Literal) -> Literal:
    return replace(literal, positive=not literal.positive)


class _Converter:
    """Builds clause form; under `exists` it builds the dual, a disjunction of conjunctions."""

    def __init__(
        self,
        source: Statement,
        predicates: Mapping[str, Predicate],
        domains: Domains,
        whole: Formula,
    ) -> None:
        self.source, self.predicates, self.domains = source, predicates, domains
        self.steps = 0
        self.uses: dict[str, count[int]] = {}
        self.witnesses: set[Term] = set()
        self.written = {term.name for term in terms_of(whole)}

    def _spend(self, steps: int, groups: int = 0) -> None:
        """Count some work, and refuse the rule once it has taken too much."""
        self.steps += steps
        if self.steps > _STEPS or groups > limits.RULE_CLAUSES:
            raise self.source.error(
                f"the rule is too large: its clause form passes {limits.RULE_CLAUSES:,} clauses "
                f"or {_STEPS:,} literals.",
                "Name its parts with new predicates. An 'or' of 'and's, a chain of '<->' and a "
                "'forall' inside 'exists' each multiply the clauses.",
            )

    def convert(
        self, formula: Formula, sign: bool, scope: Mapping[Term, Term], dual: bool
    ) -> list[_Group]:
        """Return the groups of a formula, or if not `sign`, of its negation.

        `scope` has the terms that stand for its variables.
        """
        self._spend(3)
        if isinstance(formula, Atom | Equal):
            return self._literal(formula, sign, scope, dual)
        if isinstance(formula, Quantified):
            return self._quantified(formula, sign, scope, dual)
        if formula.operator == "not":
            return self.convert(formula.parts[0], not sign, scope, dual)
        if formula.operator == "iff":
            left, right = formula.parts
            groups = []
            for side in (False, True):  # (~a | b) & (a | ~b), or its dual (a & b) | (~a & ~b)
                first = self.convert(left, side, scope, dual)
                second = self.convert(right, (side == sign) == dual, scope, dual)
                groups.append(self._distribute([first, second], dual))
            return self._gather(groups)
        signs = [not sign, sign] if formula.operator == "implies" else [sign] * len(formula.parts)
        parts = []
        for part, part_sign in zip(formula.parts, signs, strict=True):
            parts.append(self.convert(part, part_sign, scope, dual))
        conjunction = (formula.operator == "and") == sign
        return self._gather(parts) if conjunction != dual else self._distribute(parts, dual)

    def _literal(
        self, literal: Literal, sign: bool, scope: Mapping[Term, Term], dual: bool
    ) -> list[_Group]:
        literal = substitute(literal, scope) if scope else literal
        literal = literal if sign else negated(literal)
        terms = literal.terms
        if isinstance(literal, Equal):
            if literal.numeric:
                return [(literal,)]
            left, right = terms
            if left == right or not (left.variable or right.variable):
                return _constant((left == right) == literal.positive, dual)
            ordered = sorted(terms, key=lambda term: (not term.variable, term.name))
            return [(replace(literal, terms=tuple(ordered)),)]
        labelled = self.predicates[literal.predicate].takes_label_sets
        if labelled and literal.labels is None and not terms[-1].variable:
            literal = replace(literal, terms=terms[:-1], labels=terms[-1:])
        return self._distribute([[(literal,)]], dual)

    def _quantified(
        self, formula: Quantified, sign: bool, scope: Mapping[Term, Term], dual: bool
    ) -> list[_Group]:
        if isinstance(formula, Counted):
            return self._counted(substitute_within(formula, scope), sign)
        universal = formula.universal == sign
        if _vacuous(formula.variables, self.domains):
            return _constant(universal, dual)
        if not universal and any(isinstance(node, Counted) for node in walk(formula.body)):
            # `Some` holds only literals. As a count, this keeps other counts out of the dual form.
            body = formula.body if sign else Connective("not", (formula.body,))
            return self.convert(Counted(False, formula.variables, body, 1, None), True, scope, dual)
        if universal and dual:
            return self._spell_out(formula, sign, scope)
        fresh = {variable: self._fresh(variable) for variable in formula.variables}
        if universal:
            return self.convert(formula.body, sign, {**scope, **fresh}, dual)
        self.witnesses.update(fresh.values())
        conjunctions = self.convert(formula.body, sign, {**scope, **fresh}, dual=True)
        if dual:  # an outer `exists` collects these variables too
            return conjunctions
        return self._distribute([self._witnessed(parts) for parts in conjunctions], dual)

    def _counted(self, count: Counted, sign: bool) -> list[_Group]:
        """Return the clauses of a count, or of its negation: that there are too few or too many."""
        if sign:
            return [(count,)]
        too_few = [replace(count, low=0, high=count.low - 1)] if count.low else []
        too_many = [] if count.high is None else [replace(count, low=count.high + 1, high=None)]
        return [(*too_few, *too_many)]

    def _fresh(self, variable: Term) -> Term:
        """Rename a bound variable when `<->` or a spelled-out `forall` copies its quantifier."""
        uses = self.uses.setdefault(variable.name, count())
        if not next(uses):
            return variable
        names = (f"{variable.name}'{n}" for n in uses)
        return replace(variable, name=next(name for name in names if name not in self.written))

    def _spell_out(
        self, formula: Quantified, sign: bool, scope: Mapping[Term, Term]
    ) -> list[_Group]:
        for variable in formula.variables:
            if variable.type not in self.domains:
                cause = f"a 'forall' inside 'exists' needs the entities of '{variable.type}'."
                raise self.source.error(cause, "List them in the field.", variable.at)
        fields, cases = [self.domains[variable.type] for variable in formula.variables], []
        self._spend(prod(map(len, fields)))
        for names in product(*fields):
            pairs = zip(formula.variables, names, strict=True)
            binding = {variable: Term(name, False, variable.type) for variable, name in pairs}
            cases.append(self.convert(formula.body, sign, {**scope, **binding}, dual=True))
        return self._distribute(cases, dual=True)

    def _witnessed(self, conjunction: _Group) -> list[_Group]:
        """Return the clauses of `exists: conjunction`. Parts on other witnesses stand alone."""
        blocks: list[tuple[set[Term], list[Literal]]] = []
        for part in conjunction:
            assert isinstance(part, Literal)
            witnesses = self.witnesses.intersection(term.unshifted for term in part.terms)
            touching = [block for block in blocks if block[0] & witnesses]
            blocks = [block for block in blocks if not block[0] & witnesses]
            self._spend(len(blocks))
            parts = [literal for block in touching for literal in block[1]]
            blocks.append((witnesses.union(*(block[0] for block in touching)), [*parts, part]))
        return [
            (Some(tuple(v for v in variables_of(*parts) if v in witnesses), tuple(parts)),)
            if witnesses
            else (parts[0],)
            for witnesses, parts in blocks
        ]

    def _gather(self, parts: Iterable[list[_Group]]) -> list[_Group]:
        """Return the groups of all the parts, once each: in clause form, their conjunction."""
        groups = {frozenset(group): group for part in parts for group in part}
        self._spend(len(groups), len(groups))
        return [()] if frozenset() in groups else list(groups.values())

    def _distribute(self, parts: list[list[_Group]], dual: bool) -> list[_Group]:
        """Return each way to merge one group from each part: in clause form, their disjunction."""
        total = 1 if all(parts) else 0
        for part in parts:
            total *= len(part)
            self._spend(0, total)
        choices = product(*parts) if total else ()
        merged = (self.merge([m for group in groups for m in group], dual) for groups in choices)
        return self._gather([[group for group in merged if group is not None]])

    def merge(self, members: list[Member], dual: bool) -> _Group | None:
        """Return a member per atom; None for a sure disjunction or an impossible conjunction."""
        self._spend(len(members))
        kept: dict[object, Member] = {}
        for member in members:
            if not isinstance(member, Literal):
                kept[member] = member
                continue
            name = member.predicate if isinstance(member, Atom) else member.ordered
            key = name, member.terms
            old = kept.get(key)
            if isinstance(member, Atom) and member.labels is not None:
                assert old is None or isinstance(old, Atom)
                if (union := self._unite(old or member, member, dual)) is None:
                    return None
                member = union
            elif isinstance(old, Atom | Equal) and old.positive != member.positive:
                return None
            kept[key] = member
        return tuple(kept.values())

    def _unite(self, one: Atom, other: Atom, dual: bool) -> Atom | None:
        """Merge two label sets. A conjunction is the negated disjunction of the negations."""
        named = [set(atom.labels or ()) for atom in (one, other) if atom.positive != dual]
        barred = [set(atom.labels or ()) for atom in (one, other) if atom.positive == dual]
        labels = set().union(*named)
        predicate = self.predicates[one.predicate]
        everything = self.domains.get(predicate.axes[-1].name)
        if barred:
            labels = set.intersection(*barred) - labels
            if not labels:
                return None
        elif everything and not predicate.optional and len(labels) == len(everything):
            return None
        ordered = tuple(sorted(labels, key=lambda label: label.name))
        return replace(one, labels=ordered, positive=bool(barred) == dual)


def without_self_groundings(
    members: Members, source: Statement, predicates: Mapping[str, Predicate]
) -> list[Members]:
    """Split a clause into cases that cover, once each, the groundings whose atoms all differ.

    Two atoms differ when their first arguments do, or those agree and their second ones differ,
    and so on. An added `x = y` satisfies the clause, and so silences it, where x is y.
    """
    clashes: list[tuple[Equal, ...]] = []
    for one, other in combinations([m for m in members if isinstance(m, Atom)], 2):
        if one.predicate != other.predicate:
            continue
        exclusive = predicates[one.predicate].exclusive
        pairs = enumerate(zip(one.terms, other.terms, strict=False))
        differing = [(a, b) for axis, (a, b) in pairs if axis not in exclusive and a != b]
        if all(a.variable or b.variable for a, b in differing):
            sides = [sorted(pair, key=lambda t: (not t.variable, t.name)) for pair in differing]
            clashes.append(tuple(dict.fromkeys(Equal(tuple(pair)) for pair in sides)))
    cases = [members]
    for clash in sorted(clashes, key=len):
        split = []
        for case in cases:
            if any(equal in case for equal in clash):
                split.append(case)
                continue
            undecided = [equal for equal in clash if negated(equal) not in case]
            for n, equal in enumerate(undecided):
                split.append((*case, *map(negated, undecided[:n]), equal))
        cases = split
        if len(cases) > _CASES:
            cause = f"leaving out this rule's self-groundings takes over {_CASES} cases."
            raise source.error(cause, "Keep them, or state the inequalities that matter.")
    return cases
