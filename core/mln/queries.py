"""Which atoms the options and files ask about."""

import re
from collections.abc import Iterable
from dataclasses import replace

from structkit.core.base.errors import UsageError, suggest
from structkit.core.formats.facts import Database, Fact, Pattern, parse_fact
from structkit.core.logic.checking import constants_of
from structkit.core.logic.rule_sets import RuleSet
from structkit.core.logic.statements import STRING, Statement
from structkit.core.logic.vocabulary import listed_domains

_OPTION = "`query=`"
_ITEM = re.compile(rf"(?:\((?:{STRING}|[^)])*+\)|[^,])++")


def named_predicates(rules: RuleSet, names: Iterable[str]) -> list[str]:
    """Return the predicates in the values of `--query`, each of which may list several."""
    chosen = _items(names)
    for name in chosen:
        if name not in rules.predicates:
            raise UsageError(
                f"`query='{name}'`: no such predicate.", suggest(name, rules.predicates)
            )
    return chosen


def named_queries(rules: RuleSet, known: Database, names: Iterable[str]) -> Database | list[str]:
    """Return the predicates in the values of `--query`; as patterns, if there are atoms too."""
    items = _items(names)
    atoms = [item for item in items if "(" in item]
    predicates = named_predicates(rules, [item for item in items if item not in atoms])
    if not atoms:
        return predicates
    asked = Database(1)
    for name in predicates:
        asked.patterns.append(Pattern.of_all(rules.predicates[name], Statement(_OPTION, 1, name)))
    for text in atoms:
        atom = parse_fact(Statement(_OPTION, 1, text), rules.predicates)
        if atom.value != 1:
            raise UsageError(f"`query='{text}'`: this is more than an atom.", "Leave out the sign.")
        asked.facts.append(atom)
    asked = with_variables(rules, known, asked)
    # As patterns, the atoms have no gold label.
    ground = [Pattern(a.predicate, a.constants, frozenset(), a.source) for a in asked.facts]
    return Database(1, patterns=[*asked.patterns, *ground])


def _items(names: Iterable[str]) -> list[str]:
    """Return the values of `--query`, split at the commas outside brackets."""
    items = (item.strip() for each in names for item in _ITEM.findall(each))
    return list(dict.fromkeys(filter(None, items)))


def default_predicates(rules: RuleSet, known: Database, explained: Fact | None) -> list[str]:
    """Return the predicates that have no facts and are not closed, and the one to explain."""
    settled = {fact.predicate.name for fact in known.facts}
    settled.update(name for name, predicate in rules.predicates.items() if predicate.closed)
    if explained:
        settled.discard(explained.predicate.name)
    if not (unknown := [name for name in rules.predicates if name not in settled]):
        raise UsageError("every predicate has facts.", "Say what to infer: `query=` or `queries=`.")
    return unknown


def with_variables(rules: RuleSet, known: Database, asked: Database) -> Database:
    """Turn the queries that have variables into patterns.

    `?x` is a variable. So is a lower-case name, as in Alchemy and Tuffy, unless it is in quotes, or
    the query is marked false, or some entity of its type is written in lower case too.
    """
    lower_case_types = _lower_case_types(rules, known, asked)
    facts, patterns = [], list(asked.patterns)
    for query in asked.facts:
        variables = frozenset(
            name
            for axis, name in zip(query.predicate.axes, query.constants, strict=True)
            if name[:1] == "?" or (name[:1].islower() and axis.name not in lower_case_types)
            if f'"{name}"' not in query.source.text
        )
        if variables:
            patterns.append(Pattern(query.predicate, query.constants, variables, query.source))
        else:
            facts.append(query)
    return replace(asked, facts=facts, patterns=patterns)


def _lower_case_types(rules: RuleSet, known: Database, asked: Database) -> set[str]:
    listed = listed_domains(rules.predicates.values())
    if rules.dialect not in ("alchemy", "pracmln"):
        return set(listed)
    names = [(type_name, name) for type_name, domain in listed.items() for name in domain]
    names += [(type_name, name) for type_name, domain in known.domains.items() for name in domain]
    names += [(term.type, term.name) for rule in rules.rules for term in constants_of(rule.body)]
    for fact in [*known.facts, *(query for query in asked.facts if query.value != 1)]:
        names += zip((axis.name for axis in fact.predicate.axes), fact.constants, strict=True)
    # A variable needs entities to range over, so a type that has none takes the name as one.
    without_entities = listed.keys() - {type_name for type_name, _ in names}
    return {type_name for type_name, name in names if name[:1].islower()} | without_entities


def split_database(database: Database, names: Iterable[str]) -> tuple[Database, Database]:
    """Return a database's evidence, and its atoms of the queried predicates."""
    queried = set(names)
    evidence = [fact for fact in database.facts if fact.predicate.name not in queried]
    labels = [fact for fact in database.facts if fact.predicate.name in queried]
    return replace(database, facts=evidence), Database(database.line, labels)
