"""Checked rules, and whole rule files with their declarations."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from structkit.core.base import limits
from structkit.core.base.errors import InputError, UsageError, suggest
from structkit.core.base.files import PathArg, read_text, suffix
from structkit.core.logic.checking import GLUED_NUMBER, resolve
from structkit.core.logic.clauses import Members, as_formula, clause_variables, to_clauses
from structkit.core.logic.formulas import (
    ALCHEMY_SYMBOLS,
    LOGICMP_SYMBOLS,
    Atom,
    Connective,
    Formula,
    Quantified,
    Term,
    map_terms,
    show,
    terms_of,
    variables_of,
    walk,
)
from structkit.core.logic.statements import Statement, file_statements, split_statements
from structkit.core.logic.syntax import ParsedRule, parse_domain, parse_rule
from structkit.core.logic.vocabulary import Domains, Field, Predicate, listed_domains

DIALECTS = ("alchemy", "clauses", "logicmp")
SETTINGS_PREFIX = "// structkit:"


@dataclass(frozen=True, eq=False)
class Rule:
    """A typed formula that holds for all of `variables`. A hard rule's weight is None.

    `instances` gives the weights that single constants have in place of the `+` variables.
    """

    variables: tuple[Term, ...]
    body: Formula
    weight: float | None
    dialect: str
    source: Statement = field(repr=False)
    predicates: Mapping[str, Predicate] = field(repr=False)
    instances: dict[tuple[str, ...], float] = field(default_factory=dict)

    @property
    def plus(self) -> tuple[Term, ...]:
        return tuple(variable for variable in self.variables if variable.plus)

    def clauses(self, domains: Domains | None = None) -> list["Clause"]:
        """Give the clauses, over `domains` or else over the entities that the fields list."""
        if domains is None:
            listed = listed_domains(self.predicates.values())
            domains = {name: entities for name, entities in listed.items() if entities}
        found = to_clauses(self.body, self.source, self.predicates, domains)
        share = 1 / len(found) if found and self.dialect == "alchemy" else 1.0
        return [Clause(members, self, 1.0 if self.weight is None else share) for members in found]

    def apply(self) -> "Rule":
        """Give the same rule in conjunctive normal form."""
        body = Connective("and", tuple(clause.formula for clause in self.clauses()))
        return replace(self, variables=variables_of(body), body=body)

    def instance(self, constants: Sequence[str]) -> "Rule":
        """Put constants in place of the `+` variables."""
        names = {variable.name for variable in self.variables}
        binding = {
            variable: Term(name, plus=True, quoted=name in names or not name[:1].isupper())
            for variable, name in zip(self.plus, constants, strict=True)
        }
        body = map_terms(self.body, lambda term: binding.get(term, term))
        return replace(self, variables=variables_of(body), body=body, instances={})

    def __str__(self) -> str:
        """The formula, in the rule's own dialect."""
        logicmp = self.dialect == "logicmp"
        bound = tuple(v for v in self.variables if logicmp or not v.name[0].islower())
        formula = Quantified(True, bound, self.body) if bound else self.body
        return show(formula, LOGICMP_SYMBOLS if logicmp else ALCHEMY_SYMBOLS)


@dataclass(frozen=True, eq=False, repr=False)
class Clause:
    """A disjunction that bears `share` of its rule's weight."""

    members: Members
    rule: Rule
    share: float = 1.0

    @property
    def variables(self) -> tuple[Term, ...]:
        return tuple(dict.fromkeys((*clause_variables(self.members), *self.rule.plus)))

    @property
    def formula(self) -> Formula:
        return Connective("or", tuple(map(as_formula, self.members)))

    def as_rule(self) -> Rule:
        """Give a rule of this clause alone, with its share of the weight."""
        rule = self.rule
        weight = None if rule.weight is None else rule.weight * self.share
        instances = {names: each * self.share for names, each in rule.instances.items()}
        variables = tuple(dict.fromkeys((*rule.plus, *self.variables)))
        return replace(
            rule, variables=variables, body=self.formula, weight=weight, instances=instances
        )

    def __str__(self) -> str:
        return show(self.formula)

    def __repr__(self) -> str:
        return f"Clause({str(self)!r})"


@dataclass(frozen=True)
class RuleText:
    """A rule file, parsed but not yet checked against any predicates."""

    dialect: str
    domains: Mapping[str, list[str]]
    lines: Sequence[ParsedRule]
    settings: Mapping[str, str]
    settings_line: int | None
    path: str
    files: frozenset[str]


@dataclass(frozen=True)
class RuleSet:
    dialect: str
    predicates: Mapping[str, Predicate]
    rules: Sequence[Rule]
    declarations: Mapping[str, Statement]

    def first_use(self, name: str) -> Statement:
        """Give the first rule on a predicate, or else its declaration."""
        for rule in self.rules:
            if any(isinstance(node, Atom) and node.predicate == name for node in walk(rule.body)):
                return rule.source
        return self.declarations[name]


def parse_text(
    text: str, path: PathArg | None = None, dialect: str | None = None, default: str = "logicmp"
) -> RuleText:
    """Parse rules. The dialect is `dialect`, or the one that the text names, or `default`."""
    name = "<rules>" if path is None else str(path)
    header = re.search(rf"^[ \t]*{SETTINGS_PREFIX}(.*)", text, re.MULTILINE)
    settings = dict(re.findall(r"([\w-]+)\s*=\s*([^\s,]+)", header[1] if header else ""))
    line = text.count("\n", 0, header.end()) + 1 if header else None
    if dialect is not None and dialect not in DIALECTS:
        raise UsageError(f"'{dialect}' is not a dialect.", suggest(dialect, DIALECTS))
    if (written := settings.pop("dialect", default)) not in DIALECTS:
        cause = f"'{written}' is not a dialect."
        raise InputError(name, line, cause, suggest(written, DIALECTS))
    domains: dict[str, list[str]] = {}
    lines, files, listed = [], set(), 0
    for statement in split_statements(text, name) if path is None else file_statements(text, path):
        files.add(statement.path)
        if declared := parse_domain(statement, listed):
            domains.setdefault(declared[0], []).extend(declared[1])
            listed += len(declared[1])
        else:
            lines.append(parse_rule(statement))
    return RuleText(dialect or written, domains, lines, settings, line, name, frozenset(files))


def read_rule_text(path: PathArg, dialect: str | None = None, default: str = "logicmp") -> RuleText:
    return parse_text(
        read_text(path), path, dialect, "alchemy" if suffix(path) == ".mln" else default
    )


def bare_atom(line: ParsedRule) -> Atom | None:
    """Give the atom of a line that has the look of a declaration."""
    atom = line.formula
    if line.weight is not None or line.hard or not isinstance(atom, Atom):
        return None
    if GLUED_NUMBER.match(atom.predicate):  # `2P(x)` is a mistyped rule
        return None
    names_types = all(not (t.plus or t.quoted) and t.name[0].isalpha() for t in atom.terms)
    return atom if names_types and "(" in line.source.text else None


def check_rules(text: RuleText, given: Iterable[Predicate] = ()) -> RuleSet:
    """Read the declarations, which add to the `given` predicates, and check the rules.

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
        declared = _declare(atom, line.source, fields)
        if known and _signature(known) != _signature(declared):
            cause = f"'{atom.predicate}' is already declared, in another way."
            raise line.source.error(cause, "Keep one declaration.", atom.at)
        predicates.setdefault(declared.name, declared)
        declarations[declared.name] = line.source
        types.update(term.name for term in atom.terms)
    rules = [rule for line in lines for rule in build_rules(line, predicates, text.dialect)]
    return RuleSet(text.dialect, predicates, fold_instances(rules), declarations)


def _declare(atom: Atom, source: Statement, fields: Mapping[str, Field]) -> Predicate:
    marked = [n for n, term in enumerate(atom.terms) if term.mark]
    marks = {atom.terms[n].mark for n in marked}
    if len(marks) + (atom.labels is not None) > 1:
        remedy = "Use one of: '!' (exactly one), '?' (at most one), a list of labels."
        raise source.error(
            "the declaration mixes kinds of label.", remedy, atom.terms[marked[-1]].at
        )
    labels = atom.labels and dict.fromkeys(label.name for label in atom.labels)
    axes = [fields.get(term.name) or Field(term.name) for term in atom.terms]
    return Predicate(atom.predicate, axes, labels, exclusive=marked, optional="?" in marks)


def _signature(predicate: Predicate) -> object:
    """What two declarations of a predicate must share; labels may be a field or a list."""
    types = [axis.name for axis in predicate.axes]
    if predicate.takes_label_sets:
        types[-1] = ",".join(predicate.axes[-1].entities)
    return types, predicate.exclusive, predicate.optional


def build_rules(line: ParsedRule, predicates: Mapping[str, Predicate], dialect: str) -> list[Rule]:
    """Check one line. It gives several rules where it has `*` marks."""
    variables, body = resolve(line.formula, line.source, predicates, dialect)
    weight = None if line.hard else 1.0 if line.weight is None else line.weight
    stars = sum(isinstance(node, Connective) and node.kind == "either" for node in walk(body))
    if 2**stars * len(list(walk(body))) > 10 * limits.RULE_CLAUSES and stars:
        raise line.source.error(f"{stars} '*' marks make too many rules.", "Use fewer.")
    bodies = [_signed(body, list(signs)) for signs in product((True, False), repeat=stars)]
    return [Rule(variables, each, weight, dialect, line.source, predicates) for each in bodies]


def _signed(formula: Formula, signs: list[bool]) -> Formula:
    if isinstance(formula, Quantified):
        return replace(formula, body=_signed(formula.body, signs))
    if not isinstance(formula, Connective):
        return formula
    parts = tuple([_signed(part, signs) for part in formula.parts])
    if formula.kind == "either":
        return parts[0] if signs.pop() else Connective("not", parts)
    return Connective(formula.kind, parts)


def fold_instances(rules: Sequence[Rule]) -> list[Rule]:
    """Move each `+Constant` rule into the earlier `+variable` rule that it is an instance of."""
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
