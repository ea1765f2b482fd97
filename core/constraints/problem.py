"""A typed graph and its constraints as a factor graph, and the way back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from structkit.core.base import limits
from structkit.core.base.errors import suggest
from structkit.core.constraints.kept_rules import KeptConstraint, KeptRules
from structkit.core.constraints.labels import States
from structkit.core.structures.factor_graph import (
    OPERATORS,
    XOROUT,
    FactorGraphBuilder,
    Flags,
    Floats,
    Indices,
)
from structkit.core.structures.typed_graph import (
    FIX,
    Constraint,
    Label,
    Literals,
    Place,
    TypedGraph,
)

if TYPE_CHECKING:
    from structkit.core.constraints.programs import RuleProgram


@dataclass(frozen=True, slots=True)
class GraphVocabulary:
    """The node types and named edge sets that rules may speak of. In a graph that lacks one,
    it is empty. `edges` gives each name's source and target types.
    """

    states: Mapping[str, States] = field(default_factory=dict)
    edges: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @classmethod
    def of_scores(cls, graphs: Iterable[TypedGraph]) -> "GraphVocabulary":
        """Return the names in some graphs that carry their own scores."""
        states: dict[str, States] = {}
        edges: dict[str, tuple[str, str]] = {}
        for graph in graphs:
            states |= {
                node_type: labels for node_type, labels in _states_of(graph).items() if labels
            }
            edges |= {e.name: (e.source, e.target) for e in graph.edges if e.name}
        return cls(states, edges)


@dataclass(frozen=True, slots=True)
class GraphRules:
    """What binds a graph beside its own constraints: listed ones, and rule files.

    `names` stands in for a model's where the graphs carry their own scores.
    """

    constraints: Sequence[Constraint] = ()
    programs: Sequence["RuleProgram"] = ()
    names: GraphVocabulary = GraphVocabulary()

    def keep(self, names: GraphVocabulary) -> KeptRules:
        """Return the part that a model with these names stores."""
        constraints = filter(None, map(KeptConstraint.of, self.constraints))
        labels = {node_type: states.names for node_type, states in names.states.items()}
        edges = [(name, *ends) for name, ends in names.edges.items()]
        programs = [program.keep(labels, edges) for program in self.programs]
        return KeptRules(tuple(constraints), tuple(each for each in programs if each.statements))


NO_RULES = GraphRules()


class LabellingProblem:
    """A typed `graph` under its rules, as the factor graph `factors` that solvers take.

    The nodes become the first variables, type by type, and the edges the first edges; rules may add
    more of both. `variables[type][node]` is a node's variable, and `states[type]` has its labels.
    `constant` is what weighted rules add to every labelling.

    Given `model_names`, the scores are left for that model to add; else they are the graph's own.
    With `fold`, hard rules about neighbours become `-inf` in the edges' tables, and so have no
    constraint numbers.
    """

    def __init__(
        self,
        graph: TypedGraph,
        rules: GraphRules = NO_RULES,
        model_names: GraphVocabulary | None = None,
        fold: bool = True,
    ) -> None:
        self.graph, self._rules, self._model_names = graph, rules, model_names
        self.states = _states_of(graph) if model_names is None else model_names.states
        names = rules.names if model_names is None else model_names
        lacking = {
            node_type: known
            for node_type, known in names.states.items()
            if not self.states.get(node_type)
        }
        self._known = {**self.states, **lacking}
        self.variables: dict[str, Indices] = {}
        self._sources: list[tuple[range, Place]] = []
        self._check_size()
        builder = FactorGraphBuilder()
        for node_type, nodes in graph.nodes.items():
            shape = nodes.count, len(self.states.get(node_type, ()))
            own_scores = nodes.scores if model_names is None else None
            scores = np.zeros(shape) if own_scores is None else own_scores
            self.variables[node_type] = builder.add_variables(scores)
        for i, edges in enumerate(graph.edges):
            if len(edges.pairs):
                sources = self.variables[edges.source][edges.pairs[:, 0]]
                targets = self.variables[edges.target][edges.pairs[:, 1]]
                builder.add_edges(np.column_stack([sources, targets]), self._tables(i))
        for constraint in (*graph.constraints, *rules.constraints):
            first = builder.n_constraints
            self._add_constraint(builder, constraint)
            self._sources.append((range(first, builder.n_constraints), constraint.place))
        self.constant = 0.0
        self._allowed: list[tuple[str, Flags]] = []
        for program in rules.programs:
            self._add_program(builder, program, names, fold)
        self.factors = builder.build()
        self._forbid_cells()

    def _add_program(
        self,
        builder: FactorGraphBuilder,
        program: "RuleProgram",
        names: GraphVocabulary,
        fold: bool,
    ) -> None:
        """Keep the tables of the rules that fold, and ground the others into the builder."""
        labels = {node_type: states.names for node_type, states in self._known.items()}
        edges = [(e.name, e.source, e.target) for e in self.graph.edges if e.name is not None]
        present = {name for name, _, _ in edges}
        absent = {name: ends for name, ends in names.edges.items() if name not in present}
        to_ground = program.rules
        if fold:
            edges += [(name, *ends) for name, ends in absent.items()]
            folded = program.fold(labels, edges)
            self._allowed += folded.allowed.items()
            if folded.rest is None:
                return
            to_ground = folded.rest
        grounded = to_ground.ground(self.graph, labels, self.variables, builder, absent)
        self.constant += grounded.constant
        self._sources += grounded.constraints

    def _forbid_cells(self) -> None:
        """Score with `-inf` the pairs of labels that folded rules forbid along their edges."""
        first = 0
        for edges in self.graph.edges:
            start, end = self.factors.tables[[first, first + len(edges.pairs)]]
            first += len(edges.pairs)
            for name, allowed in self._allowed:
                if name == edges.name and end > start:
                    tables = self.factors.scores[start:end].reshape(-1, *allowed.shape)
                    tables += np.where(allowed, 0, -np.inf)

    def unfolded(self) -> "LabellingProblem":
        """Return the problem with all hard rules as constraints, so that a conflict can name them.

        It lacks the scores that a model has added.
        """
        if not self._allowed:
            return self
        return LabellingProblem(self.graph, self._rules, self._model_names, fold=False)

    def labels(self, chosen: Indices) -> dict[str, list[Label]]:
        """Return the names of a labelling's labels, type by type."""
        return {
            node_type: [
                self.states[node_type].labels[label] for label in chosen[variables].tolist()
            ]
            for node_type, variables in self.variables.items()
        }

    def unknown_gold(self) -> list[tuple[str, Label]]:
        """List the gold labels, with their types, that no labelling can give."""
        return [
            (node_type, gold)
            for node_type, nodes in self.graph.nodes.items()
            for gold in dict.fromkeys(nodes.labels or ())
            if gold is not None and self.states[node_type].get(gold) < 0
        ]

    def by_type(self, values: Floats) -> dict[str, Floats]:
        """Cut values that are laid out like the unary scores into `[node, label]` for each type."""
        tables = {}
        for node_type, variables in self.variables.items():
            labels = np.arange(len(self.states.get(node_type, ())))
            tables[node_type] = values[self.factors.starts[variables][:, None] + labels]
        return tables

    def sources(self, constraints: Sequence[int]) -> list[Place]:
        """Return the places where some of the factor graph's constraints were written."""
        wanted = set(constraints)
        places = (
            place for numbers, place in self._sources if wanted and not wanted.isdisjoint(numbers)
        )
        return list(dict.fromkeys(places))

    def _check_size(self) -> None:
        graph, total = self.graph, 0
        for node_type, nodes in graph.nodes.items():
            if nodes.count and not self.states.get(node_type):
                known = [name for name, labels in self.states.items() if labels]
                cause = f"unknown type '{node_type}': the model was not trained on such nodes."
                raise graph.place.at(f"nodes.{node_type}").error(cause, suggest(node_type, known))
            total += nodes.count * len(self.states.get(node_type, ()))
        for edges in graph.edges:
            if len(edges.pairs):
                total += (
                    len(edges.pairs)
                    * len(self.states[edges.source])
                    * len(self.states[edges.target])
                )
        if total > limits.GRAPH_SCORES:
            cause = f"the graph needs {total:,} scores, past the limit of {limits.GRAPH_SCORES:,}."
            raise graph.place.error(cause, "Split the graph, or use fewer labels.")

    def _tables(self, number: int) -> Floats:
        edges, place = self.graph.edges[number], self.graph.place.at(f"edges[{number}]")
        shape = len(self.states[edges.source]), len(self.states[edges.target])
        is_for_rules_alone = (
            edges.name is not None and edges.scores is None and edges.features is None
        )
        if self._model_names is not None or is_for_rules_alone:
            return np.zeros(shape)
        if edges.scores is None:
            raise place.error("'scores' is missing.", "Give scores, or name a model with `model=`.")
        if edges.scores.shape[1:] != shape:
            cause = "each table is {} by {}, but the types have {} and {} labels."
            remedy = "Write scores[edge][from label][to label]."
            raise place.at("scores").error(cause.format(*edges.scores.shape[1:], *shape), remedy)
        return edges.scores

    def _add_constraint(self, builder: FactorGraphBuilder, constraint: Constraint) -> None:
        runs = [self._resolve(literals, constraint.place) for literals in constraint.literals]
        lengths = [len(variables) for variables, _ in runs]
        variables = np.concatenate([np.zeros(0, np.int64), *(variables for variables, _ in runs)])
        labels = np.array([label for _, label in runs], np.int64).repeat(lengths)
        negated = np.array([each.negated for each in constraint.literals], bool).repeat(lengths)
        if constraint.operator == FIX:
            builder.add_constraints("OR", variables[:, None], labels[:, None], negated[:, None])
        elif len(variables) or constraint.operator not in OPERATORS[XOROUT:]:
            builder.add_constraints(constraint.operator, variables, labels, negated, constraint.k)
        else:
            cause = f"{constraint.operator} has no literals in graph '{self.graph.id}'."
            raise constraint.place.error(cause, "Give at least its output.")

    def _resolve(self, literals: Literals, place: Place) -> tuple[Indices, int]:
        place = place._replace(field=literals.field)
        node_type = self._type_called(literals.type, place)
        variables = self.variables.get(node_type, np.zeros(0, np.int64))
        if literals.nodes is not None:
            if (last := max(literals.nodes, default=-1)) >= len(variables):
                raise place.error(
                    f"node {last} is out of range: type '{node_type}' has {len(variables)} nodes "
                    f"in graph '{self.graph.id}'.",
                    "Count nodes from 0 within their type.",
                )
            variables = variables[list(literals.nodes)]
        if not self._known[node_type]:
            return variables, 0
        return variables, self._known[node_type].find(
            literals.label, node_type, place, literals.by_index
        )

    def _type_called(self, name: str | int | None, place: Place) -> str:
        type_names = list(self.states or self._known)
        if name is None:
            if len(type_names) == 1:
                return type_names[0]
            cause = f"no type is named, and the graph has {len(type_names)}."
            raise place.error(cause, "Name the type, or give one list of nodes for each type.")
        if str(name) in self._known and (
            isinstance(name, str) or all(map(str.isdecimal, type_names))
        ):
            return str(name)
        if isinstance(name, int) and name < len(type_names):
            return type_names[name]
        raise place.error(f"unknown type '{name}'.", suggest(str(name), self._known))


def _states_of(graph: TypedGraph) -> dict[str, States]:
    states = {}
    for node_type, nodes in graph.nodes.items():
        place = graph.place.at(f"nodes.{node_type}")
        if nodes.count and nodes.scores is None:
            raise place.error("'scores' is missing.", "Give scores, or name a model with `model=`.")
        width = 0 if nodes.scores is None else nodes.scores.shape[1]
        if nodes.count and not 1 <= width <= limits.GRAPH_LABELS:
            remedy = f"Give each node from 1 to {limits.GRAPH_LABELS:,} scores."
            raise place.at("scores").error(f"each row has {width:,} scores.", remedy)
        states[node_type] = States(range(width) if nodes.states is None else nodes.states)
    return states
