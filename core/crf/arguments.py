"""The X, y and constraints of a Python caller, as checked graphs with their rules."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from structkit.core.base.errors import UsageError, suggest
from structkit.core.base.files import PathArg
from structkit.core.constraints.rule_files import RuleFiles
from structkit.core.crf.training import Ruled
from structkit.core.formats import fields
from structkit.core.formats.graphs import parse_graph, read_graphs
from structkit.core.structures.typed_graph import Label, Place, TypedGraph

Graph: TypeAlias = Mapping[str, Any]
Graphs: TypeAlias = Iterable[Graph] | PathArg
Labelling: TypeAlias = Mapping[str, Sequence[Label]]


def as_graphs(
    graphs: Graphs, labellings: Iterable[Labelling] | None = None, name: str = "X"
) -> list[TypedGraph]:
    """Return the checked graphs of a list of dictionaries, or of a graph file."""
    if isinstance(graphs, str | os.PathLike):
        if labellings is not None:
            raise UsageError("y cannot go with a graph file.", "Put the labels in the file.")
        return list(read_graphs(graphs))
    if isinstance(graphs, Mapping):
        raise UsageError(f"{name} is one graph, not a list of them.", "Write [graph].")
    given = list(graphs)
    if labellings is not None:
        y = list(labellings)
        if len(y) != len(given):
            cause = f"y has {len(y)} entries for {len(given)} graphs."
            raise UsageError(cause, "Give one for each.")
        given = [_labelled(graph, y[i], Place(f"y[{i}]")) for i, graph in enumerate(given)]
    return [parse_graph(graph, Place(f"{name}[{i}]"), i) for i, graph in enumerate(given)]


def with_rules(graphs: Sequence[TypedGraph], rules: RuleFiles) -> list[Ruled]:
    """Return each graph with the rules that bind it."""
    rules.check_ids(graph.id for graph in graphs)
    return [(graph, rules.for_graph(graph.id)) for graph in graphs]


def _labelled(graph: Any, labelling: Any, place: Place) -> Any:
    """Put the labels into a copy of the graph. A malformed graph is left for the parser to name."""
    nodes = graph.get("nodes") if isinstance(graph, Mapping) else None
    if not isinstance(nodes, Mapping):
        return graph
    if fields.is_list(labelling) and len(nodes) == 1:
        labelling = dict.fromkeys(nodes, labelling)
    if not isinstance(labelling, Mapping):
        raise place.error("this does not map types to labels.", "Give {type: labels}.")
    labels = {str(node_type): listed for node_type, listed in labelling.items()}
    type_names = list(map(str, nodes))
    for node_type, listed in labels.items():
        is_empty = fields.is_list(listed) and not len(listed)
        if node_type not in type_names and not is_empty:
            raise place.error(f"unknown type '{node_type}'.", suggest(node_type, type_names))
    filled = {
        node_type: {**given, "labels": labels.get(str(node_type))}
        if isinstance(given, Mapping)
        else given
        for node_type, given in nodes.items()
    }
    return {**graph, "nodes": filled}
