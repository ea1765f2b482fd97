"""Warnings about rules, facts and queries that are valid, but may not say what was meant."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations, islice
from unicodedata import normalize

from structkit.core.base.errors import suggest
from structkit.core.formats.facts import Database, Fact
from structkit.core.logic.checking import constants_of
from structkit.core.logic.clauses import atoms_of
from structkit.core.logic.formulas import Atom, Term, walk
from structkit.core.logic.rule_sets import RuleSet, RuleText
from structkit.core.logic.statements import Statement
from structkit.core.logic.vocabulary import listed_domains
from structkit.core.mln.problem import InferenceProblem
from structkit.core.mln.violations import broken_hard_rules

_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SHOWN = 5  # warnings of one kind


def rule_warnings(problem: InferenceProblem) -> Iterator[str]:
    """Warn of the rules that move nothing, and the hard ones that the facts break."""
    for rule in problem.rules.rules:
        if not any(atoms_of(clause.members) for clause in rule.clauses(problem.domains)):
            empty = [v.type for v in rule.variables if not problem.domains[v.type]]
            reason = f"there is no {empty[0]}" if empty else "no atom decides it"
            yield f"{rule.source.place}: the rule moves nothing: {reason}."
    yield from broken_hard_rules(problem)


def name_warnings(rules: RuleSet, databases: Sequence[Database]) -> Iterator[str]:
    """Warn of names that look like another entity, or like the other kind of term."""
    entities: dict[str, dict[str, Statement | None]] = {
        type_name: dict.fromkeys(domain)
        for type_name, domain in listed_domains(rules.predicates.values()).items()
    }
    for database in databases:
        for type_name in database.domains.keys() & entities.keys():
            entities[type_name] |= dict.fromkeys(database.domains[type_name])
        for fact in database.facts:
            for axis, name in zip(fact.predicate.axes, fact.constants, strict=True):
                entities[axis.name].setdefault(name, fact.source)
    yield from islice(dict.fromkeys(_mistaken_terms(rules, entities)), _SHOWN)
    yield from islice(_variables_in_facts(rules, entities), _SHOWN)
    yield from islice(_twins(entities), _SHOWN)
    yield from islice(_in_two_types(rules, entities), _SHOWN)


def declaration_warnings(rules: RuleSet, text: RuleText) -> Iterator[str]:
    """Warn of lists of entities that no predicate takes, and declarations like mistyped rules."""
    types = Counter(axis.name for predicate in rules.predicates.values() for axis in predicate.axes)
    for type_name in text.domains:
        if type_name not in types:
            cause = f"no predicate has the type '{type_name}', so its list is unused."
            yield f"{text.path}: {cause} {suggest(type_name, list(types))}"
    used = {n.predicate for rule in rules.rules for n in walk(rule.body) if isinstance(n, Atom)}
    variables = {variable.name for rule in rules.rules for variable in rule.variables}
    for name, source in rules.declarations.items():
        odd = [
            a.name for a in rules.predicates[name].axes if a.name in variables and not a.entities
        ]
        if name not in used and odd and types[odd[0]] == 1:
            cause = f"this declares '{name}', with a type called '{odd[0]}', and no rule uses it."
            yield f"{source.place}: {cause} If it is meant as a rule, check the name."


def _in_two_types(
    rules: RuleSet, entities: dict[str, dict[str, Statement | None]]
) -> Iterator[str]:
    """Without lists of entities, this is the only sign of arguments in the wrong order."""
    labels = {p.axes[axis].name for p in rules.predicates.values() for axis in p.exclusive}
    for one, other in combinations(
        [type_name for type_name in entities if type_name not in labels], 2
    ):
        for name, here in entities[one].items():
            if here and (there := entities[other].get(name)) and not name.isdecimal():
                yield (
                    f"{here.place}: '{name}' has type {one} here, and type {other} at "
                    f"{there.place}. Check the order of the arguments."
                )
                break


def _mistaken_terms(
    rules: RuleSet, entities: dict[str, dict[str, Statement | None]]
) -> Iterator[str]:
    predicates = rules.predicates.values()
    labels = {p.axes[axis].name for p in predicates for axis in p.exclusive}
    named: set[Term] = set()
    for rule in (rule for rule in rules.rules if rule.dialect != "logicmp"):
        place = rule.source.place
        for term in rule.variables:
            # One letter is a variable by custom, even where entities are single letters too.
            if term.name in entities[term.type] and (term.type in labels or len(term.name) > 1):
                type_name = "label" if term.type in labels else term.type
                yield f"{place}: '{term.name}' is a variable here; in quotes it is the {type_name}."
        for term in constants_of(rule.body):
            if (
                term.type not in labels
                and term.name not in entities[term.type]
                and term not in named
            ):
                named.add(term)
                advice = "" if term.quoted else " A variable starts in lower case."
                yield f"{place}: '{term.name}' is a {term.type} that no fact or query has.{advice}"


def _variables_in_facts(
    rules: RuleSet, entities: dict[str, dict[str, Statement | None]]
) -> Iterator[str]:
    """Warn of `!Smokes(x)` among facts whose other entities are not in lower case."""
    variables = {(term.type, term.name) for rule in rules.rules for term in rule.variables}
    for type_name, names in entities.items():
        lower_case = [name for name in names if name[:1].islower()]
        if len(lower_case) == len(names) or any(
            (type_name, n) not in variables for n in lower_case
        ):
            continue
        for name in lower_case:
            source = names[name]
            if source and len(name) == 1:  # for a longer name, the rule gets the warning
                cause = f"'{name}' is one {type_name} here, and not a variable."
                yield f"{source.place}: {cause} What holds for all of them is a hard rule."
                break


def _twins(entities: dict[str, dict[str, Statement | None]]) -> Iterator[str]:
    """Warn of two entities that are spellings of one name or number."""
    for type_name, names in entities.items():
        spellings: dict[object, str] = {}
        for name, source in names.items() if any(names.values()) else ():
            is_number = _DECIMAL.fullmatch(name)
            meaning = Decimal(name) if is_number else normalize("NFKC", name).casefold()
            first = spellings.setdefault(meaning, name)
            if first != name and source is not None:
                how = "their zeros" if is_number else "letter case or Unicode form"
                cause = f"'{name}' is not the same {type_name} as '{first}': they differ in {how}."
                yield f"{source.place}: {cause}"


def query_warnings(asked: Database) -> Iterator[str]:
    """Warn of the first query with two gold labels."""
    first: dict[tuple[str, tuple[str, ...]], Fact] = {}
    for query in asked.facts:
        earlier = first.setdefault((query.predicate.name, query.constants), query)
        if abs(earlier.value - query.value) > 0:
            cause = f"line {earlier.source.line} gives this atom another gold label."
            yield f"{query.source.place}: {cause}"
            break
