"""What inference and learning work on: rules, entities, tables of facts, and queries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from structkit.core.base import limits
from structkit.core.base.errors import suggest
from structkit.core.formats.facts import Fact, format_atom
from structkit.core.logic.rule_sets import RuleSet
from structkit.core.logic.tables import Table, Values
from structkit.core.structures.factor_graph import Flags, Indices

MOST_DENSE_ATOMS = limits.RULE_BYTES // 64
MOST_QUERIES = MOST_DENSE_ATOMS // 4


class Queried(NamedTuple):
    """Some queries on one predicate: their rows in the output, and their flat indices."""

    predicate: str
    rows: Indices
    atoms: Indices


@dataclass(frozen=True)
class InferenceProblem:
    """`gold` has a label or NaN for each query. Inference never reads it."""

    rules: RuleSet
    domains: Mapping[str, Mapping[str, int]]
    facts: Mapping[str, Table]
    queries: Sequence[Queried]
    gold: Values

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(domain) for name, domain in self.domains.items()}

    def atoms(self) -> Iterator[str]:
        """Yield the text of each queried atom, in order."""
        which, flat = np.zeros((2, len(self.gold)), np.int64)
        for number, queried in enumerate(self.queries):
            which[queried.rows], flat[queried.rows] = number, queried.atoms
        predicates = [self.rules.predicates[queried.predicate] for queried in self.queries]
        entities = {name: list(domain) for name, domain in self.domains.items()}
        for number, left in zip(which.tolist(), flat.tolist(), strict=True):
            names = []
            for axis in reversed(predicates[number].axes):
                left, place = divmod(left, len(entities[axis.name]))
                names.append(entities[axis.name][place])
            yield format_atom(predicates[number], tuple(reversed(names)))

    def observed(self) -> Values:
        """Return each query's value among the facts, or NaN."""
        values = np.full(len(self.gold), np.nan)
        for name, rows, atoms in self.queries:
            values[rows] = self.facts[name].at(atoms)
        return values

    def labelled(self) -> Flags:
        """Return flags for the queries that have a gold label and are not facts."""
        return ~np.isnan(self.gold) & np.isnan(self.observed())

    def linked_to_queries(self, unknown: Iterable[str]) -> set[str]:
        """Return the queried predicates, and those of `unknown` that rules link to them."""
        passable = set(unknown)
        links = {frozenset(rule.predicate_names) for rule in self.rules.rules}
        linked, count = {queried.predicate for queried in self.queries}, 0
        while count < len(linked):
            count = len(linked)
            linked.update(*[names & passable for names in links if names & linked])
        return linked

    def closing(self, names: Sequence[str]) -> "InferenceProblem":
        """Return the problem with these predicates' unlisted atoms queried too, as gold false."""
        queries, count = list(self.queries), len(self.gold)
        for name, _, listed in (queried for queried in self.queries if queried.predicate in names):
            check_atoms(self.rules, name, self.sizes, MOST_QUERIES)
            atoms = np.setdiff1d(np.arange(prod(self.facts[name].shape)), listed)
            queries.append(Queried(name, count + np.arange(len(atoms)), atoms))
            count += len(atoms)
        return replace(self, queries=queries, gold=np.pad(self.gold, (0, count - len(self.gold))))

    def index(self, fact: Fact) -> tuple[int, ...]:
        pairs = list(zip(fact.predicate.axes, fact.constants, strict=True))
        for axis, name in pairs:
            if name not in self.domains[axis.name]:
                cause = f"'{name}' is not a known {axis.name}."
                raise fact.source.error(cause, suggest(name, self.domains[axis.name]))
        return tuple(self.domains[axis.name][name] for axis, name in pairs)


def check_atoms(
    rules: RuleSet, name: str, sizes: Mapping[str, int], limit: int = MOST_DENSE_ATOMS
) -> None:
    """Refuse a predicate with too many atoms; by default, too many to hold a number for each."""
    if (count := prod(rules.predicates[name].shape(sizes))) > limit:
        cause = f"'{name}' is too large for memory: it has {count:,} atoms; the limit is {limit:,}."
        raise rules.first_use(name).error(cause, "Use fewer entities or arguments.")
