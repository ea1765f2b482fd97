"""Resolving a parsed formula: which names are variables, and the type of every term."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from structkit.core.base.errors import suggest
from structkit.core.logic.alchemy_builtins import as_comparison
from structkit.core.logic.formulas import (
    FALSE,
    TRUE,
    Atom,
    Connective,
    Counted,
    Equal,
    Formula,
    Quantified,
    Term,
    map_terms,
    terms_of,
    variables_of,
    walk,
)
from structkit.core.logic.statements import Statement
from structkit.core.logic.vocabulary import Domains, Predicate

GLUED_NUMBER = re.compile(r"-?\d[\d.]*[^\W\d]")
_SUBTRACTION = re.compile(r"(.+)-(\d{1,18})")
_TRUTH_NAMES = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


def resolve(
    formula: Formula, source: Statement, predicates: Mapping[str, Predicate], dialect: str
) -> tuple[tuple[Term, ...], Formula]:
    """Return a formula's outer variables, and its typed body without their quantifiers.

    Every quantifier gets variables of its own, renamed where a name is used again.
    """
    resolver = _Resolver(source, predicates, dialect, formula)
    body = resolver.typed(resolver.bind(formula, {}))
    while isinstance(body, Quantified) and body.universal:
        body = body.body
    outer = variables_of(body)
    for node in walk(body):
        for variable in node.variables if isinstance(node, Quantified) else ():
            if variable.plus:
                cause = f"'+{variable.name}' belongs to an inner quantifier."
                remedy = "Only a variable of the whole rule can have a weight per constant."
                raise source.error(cause, remedy, variable.at)
    for term in terms_of(body):
        if term.shift and (term.plus or not term.variable):
            cause = f"a number is added to '{term.name}', which is not a plain variable."
            raise source.error(cause, "Add only to variables without a '+' mark.", term.at)
    return outer, body


class _Resolver:
    """Resolves one formula in two passes: `bind` finds the variables, and `typed` their types."""

    def __init__(
        self, source: Statement, predicates: Mapping[str, Predicate], dialect: str, formula: Formula
    ) -> None:
        self.source, self.predicates, self.dialect = source, predicates, dialect
        self.types: dict[str, str] = {}
        self.plus: set[str] = set()
        self.equalities: list[Equal] = []
        self.taken = self._free_names(formula, frozenset())

    def _free_names(self, formula: Formula, bound: frozenset[str]) -> set[str]:
        if isinstance(formula, Quantified):
            return self._free_names(formula.body, bound | {v.name for v in formula.variables})
        if isinstance(formula, Connective):
            return set().union(*[self._free_names(part, bound) for part in formula.parts])
        return {term.name for term in formula.terms} - bound

    def bind(self, formula: Formula, scope: Mapping[str, str]) -> Formula:
        if isinstance(formula, Connective):
            return Connective(formula.operator, tuple([self.bind(p, scope) for p in formula.parts]))
        if isinstance(formula, Quantified):
            fresh = {variable.name: self._fresh(variable.name) for variable in formula.variables}
            variables = dict.fromkeys(replace(v, name=fresh[v.name]) for v in formula.variables)
            body = self.bind(formula.body, {**scope, **fresh})
            return replace(formula, variables=tuple(variables), body=body)
        if isinstance(formula, Atom) and formula.predicate not in self.predicates:
            formula = as_comparison(formula, self.source) or formula
        terms = tuple(self._term(term, scope) for term in formula.terms)
        if isinstance(formula, Equal):
            self.equalities.append(replace(formula, terms=terms))
            return self.equalities[-1]
        return self._atom(replace(formula, terms=terms))

    def _fresh(self, name: str) -> str:
        candidates = (name if n == 1 else f"{name}_{n}" for n in count(1))
        fresh = next(candidate for candidate in candidates if candidate not in self.taken)
        self.taken.add(fresh)
        return fresh

    def _term(self, term: Term, scope: Mapping[str, str]) -> Term:
        if term.mark:
            cause = f"'{term.mark}' marks an argument only where its predicate is declared."
            raise self.source.error(cause, "Remove it here.", term.at + len(term.name))
        if self.dialect == "clauses":
            term = replace(term, plus=False)
        lower_case = self.dialect != "logicmp" and term.name[:1].islower()
        # A name may hold a hyphen, so the parser leaves `i-1` in one piece.
        subtraction = _SUBTRACTION.fullmatch(term.name)
        if subtraction and not term.quoted and term.name not in scope:
            name, amount = subtraction.groups()
            if name in scope or (lower_case and name in self.taken):
                term = replace(term, name=name, shift=term.shift - int(amount))
        if term.quoted or not (term.variable or term.name in scope or lower_case):
            return term
        term = replace(term, name=scope.get(term.name, term.name), variable=True)
        if term.plus:
            self.plus.add(term.name)
        return term

    def _atom(self, atom: Atom) -> Formula:
        predicate = find_predicate(atom.predicate, self.predicates, self.source, atom.at)
        axes, labels = predicate.axes, atom.labels
        if labels is not None and not predicate.exclusive:
            return self._truth_labels(atom, labels)
        if labels is None and predicate.labels is not None and len(atom.terms) == len(axes) - 1:
            labels = (self._true_label(atom, predicate.labels),)
        if labels is not None:
            if not predicate.takes_label_sets:
                cause = f"'{predicate.name}' has no labels in its last argument."
                raise self.source.error(cause, "Name each argument instead.", labels[0].at)
            labels = tuple(Term(x.name, False, axes[-1].name, quoted=True, at=x.at) for x in labels)
            axes = axes[:-1]
        check_arity(predicate, len(axes), len(atom.terms), self.source, atom.at)
        for term, axis in zip(atom.terms, axes, strict=True):
            self._expect(term, axis.name)
        terms = [replace(t, type=axis.name) for t, axis in zip(atom.terms, axes, strict=True)]
        return replace(atom, terms=tuple(terms), labels=labels)

    def _truth_labels(self, atom: Atom, labels: tuple[Term, ...]) -> Formula:
        for label in labels:
            if label.name.lower() not in _TRUTH_NAMES:
                cause = f"'{atom.predicate}' is Boolean, so it has no label '{label.name}'."
                remedy = f"Declare its labels, as in {atom.predicate}(type)@({label.name}, other)."
                raise self.source.error(cause, remedy, label.at)
        plain = self._atom(replace(atom, labels=None))
        values = sorted({_TRUTH_NAMES[label.name.lower()] for label in labels})
        return Connective("or", tuple(plain if v else Connective("not", (plain,)) for v in values))

    def _true_label(self, atom: Atom, labels: tuple[str, ...]) -> Term:
        meanings = {_TRUTH_NAMES.get(label.lower()): label for label in labels}
        if len(labels) != 2 or set(meanings) != {False, True}:
            example = f"{atom.predicate}(...)@({', '.join(labels[-1:])})"
            cause = f"'{atom.predicate}' has labels, and none is named here."
            raise self.source.error(cause, f"Name one or more, as in {example}.", atom.at)
        return Term(meanings[True], at=atom.at)

    def _expect(self, term: Term, wanted: str) -> None:
        if term.variable and (known := self.types.setdefault(term.name, wanted)) != wanted:
            cause = f"'{term.name}' has type {wanted} here, but type {known} elsewhere in the rule."
            remedy = "Check the order of the arguments, or use two variables."
            raise self.source.error(cause, remedy, term.at)

    def typed(self, formula: Formula) -> Formula:
        """Pass types across equalities, then write them on the variables."""
        known = -1
        while known < len(self.types):
            known = len(self.types)
            for equality in self.equalities:
                for one, other in (equality.terms, equality.terms[::-1]):
                    if one.variable and one.name in self.types:
                        self._expect(other, self.types[one.name])
        return self._tidy(map_terms(formula, self._with_type))

    def _with_type(self, term: Term) -> Term:
        if not term.variable:
            return term
        return replace(term, type=self.types.get(term.name, ""), plus=term.name in self.plus)

    def _tidy(self, formula: Formula) -> Formula:
        if isinstance(formula, Connective):
            return Connective(formula.operator, tuple([self._tidy(part) for part in formula.parts]))
        if isinstance(formula, Counted):
            for variable in formula.variables:
                if not variable.type:
                    cause = f"'{formula.quantifier}' counts '{variable.name}', which no atom uses."
                    remedy = "Use it as an argument of some predicate."
                    raise self.source.error(cause, remedy, variable.at)
        if isinstance(formula, Quantified):
            used, body = tuple(v for v in formula.variables if v.type), self._tidy(formula.body)
            return replace(formula, variables=used, body=body) if used else body
        if isinstance(formula, Atom):
            return formula
        left, right = formula.terms
        if type_name := left.type or right.type:
            return replace(
                formula, terms=(replace(left, type=type_name), replace(right, type=type_name))
            )
        if left.plus and right.plus and not (left.variable or right.variable):
            return formula  # it must still look like the rule whose weight it sets
        if left.variable or right.variable or (self.dialect == "logicmp" and not left.quoted):
            name = right if right.variable and not left.variable else left
            cause = f"nothing tells the type of '{name.name}'."
            raise self.source.error(cause, "Use it as an argument of some predicate.", name.at)
        if formula.ordered:
            raise self.source.error("this compares two constants.", "Remove it.", left.at)
        return TRUE if (left.name == right.name) == formula.positive else FALSE


def find_predicate(
    name: str, predicates: Mapping[str, Predicate], source: Statement, at: int
) -> Predicate:
    if name not in predicates:
        remedy = suggest(name, predicates) if predicates else ""
        remedy = f"{remedy} A line such as {name}(type1, type2) declares a predicate.".strip()
        if not predicates and source.text.rstrip().endswith(")."):
            remedy += " It has no full stop."
        if source.text.strip() == name:
            remedy = f"A predicate without arguments is declared with brackets: {name}()."
        if GLUED_NUMBER.match(name):
            remedy = "Put a space after the number. A predicate's name cannot start with one."
        raise source.error(f"the predicate '{name}' is not declared.", remedy, at)
    return predicates[name]


def check_arity(predicate: Predicate, wanted: int, given: int, source: Statement, at: int) -> None:
    if given != wanted:
        arguments = "1 argument" if wanted == 1 else f"{wanted} arguments"
        cause = f"'{predicate.name}' takes {arguments}, not {given}."
        types = ", ".join(axis.name for axis in predicate.axes[:wanted])
        raise source.error(cause, f"Its form is {predicate.name}({types}).", at)


def constants_of(formula: Formula) -> list[Term]:
    """Return the entities that a typed formula names, labels included."""
    found: list[Term] = []
    for node in walk(formula):
        if isinstance(node, Atom) or (isinstance(node, Equal) and not node.numeric):
            found += [term for term in node.terms if term.type and not term.variable]
        if isinstance(node, Atom):
            found += node.labels or ()
    return found


def check_constants(formula: Formula, source: Statement, domains: Domains, dialect: str) -> None:
    for term in constants_of(formula):
        if term.name not in domains[term.type]:
            cause = f"'{term.name}' is not a known {term.type}."
            remedy = suggest(term.name, domains[term.type])
            if dialect == "logicmp" and not term.quoted and term.name[:1].isalpha():
                cause = f"'{term.name}' is neither a bound variable nor a known {term.type}."
                remedy = f"For a variable, start the rule with 'forall {term.name}:', "
                remedy += "or use the alchemy dialect, as a .mln file does."
            raise source.error(cause, remedy, term.at)
    _check_numbers(formula, source, domains)


def _check_numbers(formula: Formula, source: Statement, domains: Domains) -> None:
    comparisons = [node for node in walk(formula) if isinstance(node, Equal) and node.numeric]
    compared = [term for comparison in comparisons for term in comparison.terms]
    for term in dict.fromkeys([*compared, *(term for term in terms_of(formula) if term.shift)]):
        for name in domains[term.type] if term.variable else [term.name]:
            if not re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", name):
                cause = f"arithmetic and order need numbers, but '{name}' is a {term.type} here."
                remedy = "Number the entities, or link them with a predicate such as Next(x, y)."
                raise source.error(cause, remedy, term.at)
