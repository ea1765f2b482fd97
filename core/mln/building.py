"""From rules, facts and queries to a problem: gathering the entities, and numbering the atoms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from structkit.core.base.errors import suggest
from structkit.core.base.reporting import Reporter
from structkit.core.formats.facts import Database, Fact, Pattern
from structkit.core.logic.checking import check_constants, constants_of
from structkit.core.logic.rule_sets import RuleSet
from structkit.core.logic.statements import Statement
from structkit.core.logic.tables import flat_index
from structkit.core.logic.vocabulary import Predicate, listed_domains
from structkit.core.mln.fact_tables import fact_table, with_implied_labels
from structkit.core.mln.problem import (
    MOST_DENSE_ATOMS,
    MOST_QUERIES,
    InferenceProblem,
    Queried,
    check_atoms,
)

_INDEXED = 2**62  # atoms that a flat index can number


def build_problem(
    rules: RuleSet,
    facts: Database,
    queries: Database | Sequence[str],
    world: str,
    reporter: Reporter,
    queried_too: Sequence[str] = (),
) -> InferenceProblem:
    """Return the problem that these state. `queries` lists atoms or names predicates.

    The predicates in `queried_too` count as queried even where no atom of theirs is listed.
    """
    asked = queries if isinstance(queries, Database) else Database(0)
    entities = _Entities(rules, [facts, asked])
    known, wanted = entities.index(facts.facts), entities.index(asked.facts)
    for pattern in asked.patterns:
        for axis, name in zip(pattern.predicate.axes, pattern.constants, strict=True):
            if name not in pattern.variables:
                entities.add(axis.name, name, pattern.source)
    for rule in rules.rules:
        for term in constants_of(rule.body):
            if rule.dialect != "logicmp" or term.quoted:
                entities.add(term.type, term.name, rule.source, term.at)
    domains = entities.domains
    for rule in rules.rules:
        check_constants(rule.body, rule.source, domains, rule.dialect)
    for type_name, (name, source) in entities.strays.items():
        reporter.warn(
            f"{source.place}: '{name}' is not in the list for '{type_name}', so it is added."
        )
    sizes = {name: len(domain) for name, domain in domains.items()}
    for name, predicate in rules.predicates.items():
        check_atoms(rules, name, sizes, MOST_DENSE_ATOMS if predicate.exclusive else _INDEXED)
    if isinstance(queries, Database):
        groups = [_listed(rules.predicates[name], wanted[name], sizes) for name in wanted]
        none = np.zeros(0, np.int64)
        groups += [Queried(name, none, none) for name in queried_too if name not in wanted]
        gold = np.array([fact.value for fact in asked.facts])
        for pattern in asked.patterns:
            groups.append(_matching(rules, pattern, domains, len(gold)))
            gold = np.append(gold, np.full(len(groups[-1].rows), np.nan))
    else:
        groups = _every_atom(rules, queries, sizes)
        gold = np.full(sum(len(group.rows) for group in groups), np.nan)
    tables, queried = {}, {group.predicate for group in groups}
    for name, predicate in rules.predicates.items():
        listed = [(facts.facts[row], index) for row, index in known.get(name, ())]
        closed = predicate.closed or world == "closed" or (world != "open" and bool(listed))
        table = fact_table(predicate, listed, sizes, closed and name not in queried)
        if predicate.exclusive:
            table = with_implied_labels(predicate, table, listed, rules.declarations[name])
        tables[name] = table
    return InferenceProblem(rules, domains, tables, groups, gold)


class _Entities:
    """Each type's entities: those declared, then the others as they occur."""

    def __init__(self, rules: RuleSet, databases: Sequence[Database]) -> None:
        predicates = rules.predicates.values()
        self.domains = listed_domains(predicates)
        self._labels = {p.axes[-1].name for p in predicates if p.labels is not None}
        for database in databases:
            for type_name in database.domains.keys() & self.domains.keys():
                for name in database.domains[type_name]:
                    self.domains[type_name].setdefault(name, len(self.domains[type_name]))
        self._listed = {
            type_name: set(domain) for type_name, domain in self.domains.items() if domain
        }
        # A fitted file lists the labels that it saw. That does not bar their names elsewhere.
        seen_labels = {p.axes[axis].name for p in predicates for axis in p.exclusive}
        self._reserved = self._listed.keys() - (seen_labels if rules.fitted else self._labels)
        self.strays: dict[str, tuple[str, Statement]] = {}

    def add(self, type_name: str, name: str, source: Statement, at: int | None = None) -> int:
        domain = self.domains[type_name]
        if name in domain:
            return domain[name]
        at = max(0, source.text.find(name, source.text.find("("))) if at is None else at
        if type_name in self._labels:
            raise source.error(f"'{name}' is not a {type_name}.", suggest(name, domain), at)
        for other, listed in self._listed.items():
            if (
                name in listed
                and other in self._reserved
                and (type_name in self._listed or not name.isdecimal())
            ):
                cause = f"'{name}' has type {other}, but this argument needs type {type_name}."
                remedy = f"Check the order of the arguments, or list it under '{type_name}' too."
                raise source.error(cause, remedy, at)
        if type_name in self._listed:
            self.strays.setdefault(type_name, (name, source))
        return domain.setdefault(name, len(domain))

    def index(self, facts: Sequence[Fact]) -> dict[str, list[tuple[int, tuple[int, ...]]]]:
        """Return for each predicate its facts' places in the list, and their entities' numbers."""
        found = defaultdict(list)
        for row, fact in enumerate(facts):
            pairs = zip(fact.predicate.axes, fact.constants, strict=True)
            index = tuple([self.add(axis.name, name, fact.source) for axis, name in pairs])
            found[fact.predicate.name].append((row, index))
        return dict(found)


def _listed(
    predicate: Predicate, listed: Sequence[tuple[int, tuple[int, ...]]], sizes: Mapping[str, int]
) -> Queried:
    rows, indices = zip(*listed, strict=True)
    atoms = flat_index(list(np.array(indices, np.int64).T), predicate.shape(sizes))
    return Queried(predicate.name, np.array(rows), np.broadcast_to(atoms, len(rows)))


def _matching(
    rules: RuleSet, pattern: Pattern, domains: Mapping[str, Mapping[str, int]], first_row: int
) -> Queried:
    predicate, sizes = pattern.predicate, {name: len(domain) for name, domain in domains.items()}
    check_atoms(rules, predicate.name, sizes, MOST_QUERIES)
    atoms, shape = np.arange(prod(predicate.shape(sizes))), predicate.shape(sizes)
    for axis, name in enumerate(pattern.constants):
        index = np.unravel_index(atoms, shape)
        if name in pattern.variables:
            atoms = atoms[index[axis] == index[pattern.constants.index(name)]]
        else:
            atoms = atoms[index[axis] == domains[predicate.axes[axis].name][name]]
    return Queried(predicate.name, first_row + np.arange(len(atoms)), atoms)


def _every_atom(rules: RuleSet, names: Sequence[str], sizes: Mapping[str, int]) -> list[Queried]:
    groups, first = [], 0
    for name in dict.fromkeys(names):
        check_atoms(rules, name, sizes, MOST_QUERIES)
        atoms = np.arange(prod(rules.predicates[name].shape(sizes)))
        groups.append(Queried(name, first + atoms, atoms))
        first += len(atoms)
    return groups
