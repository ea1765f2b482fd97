"""From parsed lines to a whole rule set: its declarations, and its rules checked against them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from structkit.core.base import limits
from structkit.core.logic.checking import GLUED_NUMBER, resolve
from structkit.core.logic.formulas import (
    Atom,
    Connective,
    Formula,
    Quantified,
    Term,
    map_terms,
    terms_of,
    walk,
)
from structkit.core.logic.rules import WEIGHING, Rule
from structkit.core.logic.statements import Statement
from structkit.core.logic.syntax import ParsedRule
from structkit.core.logic.vocabulary import Field, Predicate, listed_domains


@dataclass(frozen=True)
class RuleText:
    """A rule file, parsed but not yet checked against any predicates.

    It is `fitted` if `logic-fit` or the layer wrote it.
    """

    dialect: str
    domains: Mapping[str, list[str]]
    lines: Sequence[ParsedRule]
    settings: Mapping[str, str]
    settings_line: int | None
    path: str
    files: frozenset[str]
    fitted: bool = False


@dataclass(frozen=True)
class RuleSet:
    dialect: str
    predicates: Mapping[str, Predicate]
    rules: Sequence[Rule]
    declarations: Mapping[str, Statement]
    fitted: bool = False

    @property
    def closes_by_mark(self) -> bool:
        """Whether some declaration has Tuffy's `*`, which leaves the unmarked predicates open."""
        return any(source.text.lstrip().startswith("*") for source in self.declarations.values())

    def first_use(self, name: str) -> Statement:
        """Return the first rule on a predicate, or else its declaration."""
        for rule in self.rules:
            if name in rule.predicate_names:
                return rule.source
        return self.declarations[name]


def bare_atom(line: ParsedRule) -> Atom | None:
    """Return the atom of a line that has the look of a declaration."""
    atom = line.formula
    if isinstance(atom, Connective) and atom.operator == "either":
        atom = atom.parts[0]
    if line.weight is not None or line.hard or not isinstance(atom, Atom):
        return None
    if GLUED_NUMBER.match(atom.predicate):  # `2P(x)` is a mistyped rule
        return None
    names_types = all(
        not (term.plus or term.quoted or term.variable or term.shift) and term.name[0].isalpha()
        for term in atom.terms
    )
    return atom if names_types and "(" in line.source.text else None


def check_rules(text: RuleText, given: Iterable[Predicate] = ()) -> RuleSet:
    """Return the checked rules and their predicates: the `given` ones, and those declared.

    A bare atom declares its predicate, unless that is known and the arguments are not its types.
    """
    predicates = {predicate.name: predicate for predicate in given}
    fields = {name: Field(name, dict.fromkeys(names)) for name, names in text.domains.items()}
    fields |= {a.name: a for p in predicates.values() for a in p.axes if a.entities}
    types = {*fields, *listed_domains(predicates.values())}
    lines, declarations = [], {}
    for line in text.lines:
        atom = bare_atom(line)
        known = predicates.get(atom.predicate) if atom else None
        if atom is None or (known and not all(term.name in types for term in atom.terms)):
            lines.append(line)
            continue
        declared = _declare(atom, line.source, fields, closed=atom is not line.formula)
        if known and _signature(known) != _signature(declared):
            cause = f"'{atom.predicate}' is already declared, in another way."
            raise line.source.error(cause, "Keep one declaration.", atom.at)
        predicates.setdefault(declared.name, declared)
        declarations[declared.name] = line.source
        types.update(term.name for term in atom.terms)
    rules = [rule for line in lines for rule in build_rules(line, predicates, text.dialect)]
    return RuleSet(text.dialect, predicates, fold_instances(rules), declarations, text.fitted)


def _declare(atom: Atom, source: Statement, fields: Mapping[str, Field], closed: bool) -> Predicate:
    marked = [n for n, term in enumerate(atom.terms) if term.mark]
    marks = {atom.terms[n].mark for n in marked}
    if len(marks) + (atom.labels is not None) > 1:
        remedy = "Use one of: '!' (exactly one), '?' (at most one), a list of labels."
        raise source.error(
            "the declaration mixes kinds of label.", remedy, atom.terms[marked[-1]].at
        )
    labels = atom.labels and dict.fromkeys(label.name for label in atom.labels)
    axes = [fields.get(term.name) or Field(term.name) for term in atom.terms]
    return Predicate(
        atom.predicate, axes, labels, exclusive=marked, optional="?" in marks, closed=closed
    )


def _signature(predicate: Predicate) -> object:
    """What two declarations of a predicate must share; labels may be a field or a list."""
    types = [axis.name for axis in predicate.axes]
    if predicate.takes_label_sets:
        types[-1] = ",".join(predicate.axes[-1].entities)
    return types, predicate.exclusive, predicate.optional


def build_rules(line: ParsedRule, predicates: Mapping[str, Predicate], dialect: str) -> list[Rule]:
    """Check one line, and return its rule; with `*` marks, one for each choice of signs."""
    variables, body = resolve(line.formula, line.source, predicates, dialect)
    unweighted = line.weight is None and not line.hard
    weight = 1.0 if unweighted else line.weight
    stars = sum(isinstance(node, Connective) and node.operator == "either" for node in walk(body))
    if 2**stars * len(list(walk(body))) > 10 * limits.RULE_CLAUSES and stars:
        raise line.source.error(f"{stars} '*' marks make too many rules.", "Use fewer.")
    bodies = [_signed(body, list(signs)) for signs in product((True, False), repeat=stars)]
    rule = Rule(
        variables,
        body,
        weight,
        dialect,
        "whole" if line.whole else WEIGHING[dialect],
        line.source,
        predicates,
        fixed=line.fixed,
        unweighted=unweighted,
    )
    return [replace(rule, body=each, instances={}) for each in bodies]


def require_weights(rules: Iterable[Rule], advice: str = "") -> None:
    """Refuse a rule that has neither a weight nor a full stop."""
    for rule in rules:
        if rule.unweighted:
            if rule.dialect == "logicmp" and not rule.variables:
                advice += " A variable needs a quantifier, as in 'forall x:'."
            raise rule.source.error(
                "this rule has neither a weight nor a full stop.",
                f"End it with a full stop to make it hard, or put a weight before it.{advice}",
            )


def _signed(formula: Formula, signs: list[bool]) -> Formula:
    if isinstance(formula, Quantified):
        return replace(formula, body=_signed(formula.body, signs))
    if not isinstance(formula, Connective):
        return formula
    parts = tuple([_signed(part, signs) for part in formula.parts])
    if formula.operator == "either":
        return parts[0] if signs.pop() else Connective("not", parts)
    return Connective(formula.operator, parts)


def fold_instances(rules: Sequence[Rule]) -> list[Rule]:
    """Return the rules, with each `+Constant` one moved into its earlier `+variable` rule."""
    templates: dict[Formula, Rule] = {}
    kept = []
    for rule in rules:
        marked = [term for term in terms_of(rule.body) if term.plus]
        if marked and rule.weight is not None:
            skeleton = map_terms(rule.body, lambda term: Term("+") if term.plus else term)
            if rule.plus:
                templates[skeleton] = rule
            elif template := templates.get(skeleton):
                slots = [term for term in terms_of(template.body) if term.plus]
                binding = dict(zip(slots, marked, strict=True))
                if [binding[slot] if slot.variable else slot for slot in slots] == marked:
                    template.instances[tuple(binding[v].name for v in template.plus)] = rule.weight
                    continue
        kept.append(rule)
    return kept
