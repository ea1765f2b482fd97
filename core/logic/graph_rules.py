"""A rule file as scores and constraints on a typed graph.

A node type is a multi-class predicate over its nodes, which are the constants 0, 1, ... A named
edge set is an observed predicate, false for every pair that it does not list:

    forall x, p: pixel(x)@(head) & inside(x, p) -> picture(p)@(snake).
    1.5 forall x, y, l: pixel(x, l) & next(x, y) -> pixel(y, l)

A hard rule becomes constraints. A weighted one adds to the score what `weighing.py` says
of its groundings. Premises on edges are joined, so the work grows with the edges
that match and not with all tuples of nodes. Declarations, which `logic-infer` needs, may stay in
the file.

    rules = GraphRules(path)                              # once; syntax errors are raised here
    grounded = rules.ground(graph, labels, variables, builder)       # once for each graph
    score = builder.build().score(best) + grounded.constant
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from structkit.core.base.files import PathArg
from structkit.core.logic.bindings import World
from structkit.core.logic.checking import check_constants
from structkit.core.logic.formulas import Atom, terms_of, walk
from structkit.core.logic.grounding import Grounder
from structkit.core.logic.rule_sets import (
    RuleText,
    bare_atom,
    build_rules,
    fold_instances,
    require_weights,
)
from structkit.core.logic.rule_text import read_rule_text
from structkit.core.logic.rules import Rule
from structkit.core.logic.settings import grounding_warnings
from structkit.core.logic.syntax import ParsedRule
from structkit.core.logic.tables import Table
from structkit.core.logic.vocabulary import Field, Predicate
from structkit.core.structures.factor_graph import FactorGraphBuilder, Indices
from structkit.core.structures.typed_graph import Label, Place, TypedGraph


@dataclass(frozen=True, slots=True)
class Grounded:
    """What grounding did besides filling the builder.

    `constant` belongs to every labelling's score. It is kept out of the factor graph, because
    vacuously true groundings can make it large enough to drown the solver's tolerances.
    `constraints` gives the builder's constraint numbers that each hard rule made, and its place.
    """

    constant: float
    constraints: Sequence[tuple[range, Place]]


class NumberedNodes(Mapping[str, int]):
    """The entities "0", "1", ... of a node type, without a string for each."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __getitem__(self, name: str) -> int:
        if not (name.isdecimal() and len(name) < 19 and int(name) < self._count):
            raise KeyError(name)
        return int(name)

    def __iter__(self) -> Iterator[str]:
        return map(str, range(self._count))

    def __len__(self) -> int:
        return self._count


class GraphRules:
    """A rule file, read once and grounded over any number of graphs.

    `files` names every file read, `#include`s too, so that no output replaces one. `warnings`
    are for the user.
    """

    def __init__(self, source: PathArg | RuleText, dialect: str | None = None) -> None:
        self._text = source if isinstance(source, RuleText) else read_rule_text(source, dialect)
        self._checked: dict[object, tuple[dict[str, Predicate], list[Rule]]] = {}
        self.files = self._text.files
        self.warnings = list(grounding_warnings(self._text))
        if all(map(bare_atom, self._text.lines)):
            path = self._text.path
            self.warnings.append(f"{path} holds no rules, or only bare atoms without a weight.")

    def ground(
        self,
        graph: TypedGraph,
        labels: Mapping[str, Sequence[Label]],
        variables: Mapping[str, Indices],
        builder: FactorGraphBuilder,
        edge_types: Mapping[str, tuple[str, str]] | None = None,
    ) -> Grounded:
        """Add the rules' scores, constraints and helper variables to `builder`.

        `labels[type]` lists a node type's labels in the order of its variables' scores, and
        `variables[type][node]` is a node's variable in the builder. A type that is in `labels` but
        not in `variables` has no nodes. `edge_types` gives the source and target types of edge
        sets that this graph may lack, such as those of a model; so does a declaration in the file.

        New variables come after the nodes' ones, and each is a function of those. So n-best lists
        and marginals over the nodes stay right. Raises InputError, at the rule's line, for an
        unknown name, a wrong type, or more groundings than `limits.GROUNDINGS`.
        """
        ends = {name: {pair} for name, pair in (edge_types or {}).items()}
        for edges in graph.edges:
            if edges.name is not None:
                ends.setdefault(edges.name, set()).add((edges.source, edges.target))
        names = {type_name: tuple(map(str, states)) for type_name, states in labels.items()}
        key = (tuple(names.items()), frozenset((n, pair) for n in ends for pair in ends[n]))
        if key not in self._checked:
            self._checked = {key: self.check(names, ends)}
        predicates, rules = self._checked[key]
        world = self._world(graph, predicates, variables)
        grounder = Grounder(builder, world)
        for rule in rules:
            if not self._applies(rule, world):
                continue
            check_constants(rule.body, rule.source, world.domains, rule.dialect)
            grounder.add(rule)
        grounder.finish()
        made = [(n, Place(rule.source.path, rule.source.line)) for n, rule in grounder.constraints]
        return Grounded(grounder.constant, made)

    def check(
        self, labels: Mapping[str, tuple[str, ...]], ends: Mapping[str, set[tuple[str, str]]]
    ) -> tuple[dict[str, Predicate], list[Rule]]:
        """Return the predicates and typed rules, given each node type's labels and each edge
        name's pairs of source and target types.
        """
        predicates = self._predicates(labels, ends)
        unclear = {name for name in ends if len(ends[name]) > 1 or name in labels}
        unclear |= {
            type_name
            for type_name in labels
            if len(set(labels[type_name])) < len(labels[type_name])
        }
        lines = self._declare(predicates)
        for line in lines:
            for atom in walk(line.formula):
                if isinstance(atom, Atom) and atom.predicate in unclear:
                    cause = f"'{atom.predicate}' has several meanings in the graph."
                    remedy = "Give each node type, kind of edge and label a name of its own."
                    raise line.source.error(cause, remedy, atom.at)
        dialect = self._text.dialect
        rules = [rule for line in lines for rule in build_rules(line, predicates, dialect)]
        require_weights(rules)
        label_types = {p.axes[-1].name: p.labels for p in predicates.values() if p.labels}
        for rule in rules if dialect != "logicmp" else ():
            for term in terms_of(rule.body):
                if term.variable and term.name in label_types.get(term.type, ()):
                    cause = f"'{term.name}' is a variable here, and also the name of a label."
                    remedy = f'For the label write "{term.name}"; else rename the variable.'
                    raise rule.source.error(cause, remedy, term.at)
        return predicates, fold_instances(rules)

    def _applies(self, rule: Rule, world: World) -> bool:
        """Tell whether a rule is to be grounded on this graph."""
        return True

    def _predicates(
        self, labels: Mapping[str, tuple[str, ...]], ends: Mapping[str, set[tuple[str, str]]]
    ) -> dict[str, Predicate]:
        predicates = {
            type_name: Predicate(type_name, [Field(type_name)], dict.fromkeys(labels[type_name]))
            for type_name in labels
        }
        for name, pairs in ends.items():
            predicates.setdefault(
                name, Predicate(name, [Field(type_name) for type_name in min(pairs)])
            )
        return predicates

    def _declare(self, predicates: dict[str, Predicate]) -> list[ParsedRule]:
        """Add what the file declares and the graph lacks, as empty; return the other lines."""
        declared: dict[str, tuple[Atom, ParsedRule]] = {}
        lines = []
        for line in self._text.lines:
            atom = bare_atom(line)
            if atom and atom.predicate not in declared and self._declares(atom, predicates):
                declared[atom.predicate] = atom, line
            else:
                lines.append(line)
        node_types = {}
        for name, (atom, _) in declared.items():
            if (listed := self._declared_labels(atom)) is not None:
                node_types[atom.terms[0].name] = name
                predicates.setdefault(name, Predicate(name, [Field(name)], listed))
        for name, (atom, line) in declared.items():
            if name not in predicates and len(atom.terms) != 2:
                cause = f"'{name}' is neither a node type of the graph nor a kind of edge."
                raise line.source.error(cause, "Rules on a graph can use only those.", atom.at)
            fields = [Field(node_types.get(term.name, term.name)) for term in atom.terms]
            predicates.setdefault(name, Predicate(name, fields))
        return lines

    def _declared_labels(self, atom: Atom) -> list[str] | None:
        if atom.labels is not None and len(atom.terms) == 1:
            return list(dict.fromkeys(label.name for label in atom.labels))
        if [term.mark for term in atom.terms] == ["", "!"]:
            return list(dict.fromkeys(self._text.domains.get(atom.terms[1].name, ())))
        return None

    def _declares(self, atom: Atom, predicates: Mapping[str, Predicate]) -> bool:
        """Tell `pixel(node)@(head, none)` from `pixel(x)@(head)`, a rule that lacks its forall."""
        if (known := predicates.get(atom.predicate)) is None:
            return True
        if known.labels is None:
            return len(atom.terms) == 2
        if atom.labels is None:
            return len(atom.terms) == 1 or self._declared_labels(atom) is not None
        return set(known.labels) <= {label.name for label in atom.labels}

    def _world(
        self,
        graph: TypedGraph,
        predicates: Mapping[str, Predicate],
        variables: Mapping[str, Indices],
    ) -> World:
        """Return what rules are grounded in: the edges as facts, and the labels as unknowns."""
        domains: dict[str, Mapping[str, int]] = {}
        for predicate in predicates.values():
            for field in predicate.fields:
                domains[field.name] = NumberedNodes(len(variables.get(field.name, ())))
            if predicate.labels is not None:
                domains[predicate.axes[-1].name] = {k: n for n, k in enumerate(predicate.labels)}
        sizes = {name: len(domain) for name, domain in domains.items()}
        facts, nodes = {}, {}
        for name, predicate in predicates.items():
            if predicate.labels is None:
                listed = [edges.pairs.reshape(-1, 2) for edges in graph.edges if edges.name == name]
                pairs = np.vstack([np.zeros((0, 2), np.int64), *listed])
                facts[name] = Table.of(predicate.shape(sizes), pairs, 1.0, default=0.0)
            else:
                facts[name] = Table.of(predicate.shape(sizes), [], 1.0, default=np.nan)
                nodes[name] = np.asarray(variables.get(name, ()), np.int64)
        return World(domains, facts, nodes)
