"""Typed graphs as JSON Lines, one graph a line.

    {"id": "g1",
     "nodes": {"word": {"features": [{"w=otters": 1}, {"w=dive": 1}], "labels": ["noun", "verb"]}},
     "edges": [{"from": "word", "to": "word", "pairs": [[0, 1]]}]}

Python callers pass the same dictionaries, with numpy or scipy arrays wherever lists would go.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from structkit.core.base import limits
from structkit.core.base.errors import suggest
from structkit.core.base.files import PathArg, open_output
from structkit.core.formats import fields
from structkit.core.formats.constraints import parse_constraints
from structkit.core.formats.json_records import Record, read_records
from structkit.core.structures.factor_graph import LARGEST_SCORE, offsets
from structkit.core.structures.typed_graph import (
    EdgeSet,
    Features,
    Label,
    NodeSet,
    Place,
    TypedGraph,
)


class _Graph(msgspec.Struct):
    nodes: dict[Any, Any]
    id: fields.Name | fields.Number | None = None
    edges: Any = None
    constraints: Any = ()


class _Nodes(msgspec.Struct):
    features: Any = None
    scores: Any = None
    states: tuple[fields.Name, ...] | None = None
    labels: tuple[fields.Name | None, ...] | None = None


class _Edges(msgspec.Struct, rename={"source": "from", "target": "to"}):
    pairs: Any
    name: fields.Name | None = None
    source: fields.Name | None = None
    target: fields.Name | None = None
    features: Any = None
    scores: Any = None


def read_graphs(path: PathArg) -> Iterator[TypedGraph]:
    """Yield a file's graphs. One without an id gets its place in the file, from 0."""
    return map(parse_record, read_records(path))


def read_ids(path: PathArg) -> Iterator[Label | float]:
    """Yield the ids of a file's graphs, without checking the rest."""
    for record in read_records(path):
        graph = fields.as_record(record.value(), _Graph, record.place)
        yield record.number if graph.id is None else graph.id


def write_graphs(graphs: Iterable[Mapping[str, Any]], path: PathArg | None) -> None:
    """Write graphs given as dictionaries, which may hold arrays. Sparse ones become dense."""
    with open_output(path) as stream:
        for graph in graphs:
            text = json.dumps(graph, ensure_ascii=False, default=_as_lists)
            stream.write(f"{text}\n")


def _as_lists(array: Any) -> Any:
    dense = array.toarray() if hasattr(array, "toarray") else array
    return dense.tolist() if hasattr(dense, "tolist") else list(dense)


class _UnparsedNodes(msgspec.Struct):
    features: msgspec.Raw = msgspec.Raw()
    scores: msgspec.Raw = msgspec.Raw()

    def count(self) -> int:
        rows = bytes(self.features or self.scores)
        if b"{" in rows:  # a feature's name may hold a bracket
            return rows.count(b'{"') + rows.count(b"{},")
        return max(rows.count(b"[") - 1, 0)


class _Outline(msgspec.Struct):
    nodes: dict[str, _UnparsedNodes]


def _check_nodes(count: int, place: Place) -> None:
    if count > limits.GRAPH_NODES:
        cause = f"the graph has {count:,} nodes, past the limit of {limits.GRAPH_NODES:,}."
        raise place.error(cause, "Split the graph.")


def parse_record(record: Record) -> TypedGraph:
    """Return the checked graph in one record of a graph file."""
    if not record.text.startswith(("{", "[")):
        remedy = "Write one {...} on each line; or, for a label file, pass `kind='labels'`."
        raise record.place.error("this is not a graph in JSON.", remedy)
    if len(record.text) > 3 * limits.GRAPH_NODES:  # parsing too many nodes would take gigabytes
        with suppress(msgspec.DecodeError, RecursionError):  # the full parse names these faults
            outline = msgspec.json.decode(record.text, type=_Outline)
            _check_nodes(sum(nodes.count() for nodes in outline.nodes.values()), record.place)
    graph = parse_graph(record.value(), record.place, record.number)
    if _may_repeat_keys(record.text, graph):
        record.strict_value()
    return graph


def _may_repeat_keys(text: str, graph: TypedGraph) -> bool:
    """Tell whether the text names more parts than were read. Only then is a strict parse due."""
    sets: list[NodeSet | EdgeSet] = [*graph.nodes.values(), *graph.edges]
    read = {
        "constraints": 1,
        "pairs": len(graph.edges),
        "features": sum(each.features is not None for each in sets),
        "scores": sum(each.scores is not None for each in sets),
    }
    return any(text.count(f'"{key}"') > count for key, count in read.items())


def parse_graph(value: Any, place: Place, number: int = 0) -> TypedGraph:
    """Return a graph, with its shapes and numbers checked. Constraints wait for its labels."""
    graph = fields.as_record(value, _Graph, place)
    _refuse_misplaced(value, ("rules",), place)
    nodes = {}
    for name, item in graph.nodes.items():
        node_type = str(fields.convert(name, fields.Name, place.at("nodes")))
        nodes[node_type] = _node_set(item, place.at(f"nodes.{node_type}"))
    _check_nodes(sum(each.count for each in nodes.values()), place)
    if graph.edges is None:
        _refuse_unread(value, "(?<![a-z])edge", "'edges'", place)
        edge_sets = []
    elif isinstance(graph.edges, Mapping):
        edge_sets = [graph.edges]
    else:
        edge_sets = fields.convert(graph.edges, list, place.at("edges"))
    return TypedGraph(
        number if graph.id is None else graph.id,
        nodes,
        tuple(_edge_set(item, nodes, place.at(f"edges[{i}]")) for i, item in enumerate(edge_sets)),
        parse_constraints(graph.constraints, place.at("constraints")),
        place,
    )


def _refuse_misplaced(given: Mapping[str, Any], keys: Iterable[str], place: Place) -> None:
    """Unknown keys are passed over, but not those that would take a part of the graph with them."""
    for key in keys:
        found = given.get(key)
        if _holds_data(found) or (isinstance(found, str) and "(" in found):
            home = "'edges'" if key == "edges" else "'constraints', or use `constraints=`"
            remedy = f"List them under the graph's own {home}."
            raise place.at(key).error(f"{key} are not read from here.", remedy)


def _refuse_unread(given: Mapping[str, Any], pattern: str, missing: str, place: Place) -> None:
    """Where a part is missing, data under a key that matches `pattern` was meant to be it."""
    for key, item in given.items():
        if (
            str(key).lower() != "states"
            and re.search(pattern, str(key), re.I)
            and _holds_data(item)
        ):
            raise place.error(f"unknown key '{key}'.", f"If it holds the {missing}, call it so.")


def _holds_data(value: Any) -> bool:
    is_collection = isinstance(value, Mapping) or fields.is_list(value)
    return len(value) > 0 if is_collection else hasattr(value, "tocsr")


def _node_set(value: Any, place: Place) -> NodeSet:
    if fields.is_list(value) and not len(value):
        return NodeSet(0)
    given = fields.as_record(value, _Nodes, place)
    _refuse_misplaced(value, ("constraints", "rules", "edges"), place)
    features, scores = _features_and_scores(given, place, 2)
    states, labels = given.states, given.labels
    if features is None and scores is None and labels is None:
        _refuse_unread(value, "", "'features' or 'scores'", place)
    parts = {"features": features, "scores": scores, "labels": labels}
    counts = {key: len(part) for key, part in parts.items() if part is not None}
    count = next(iter(counts.values()), 0)
    for key, length in counts.items():
        if length != count:
            cause = f"there are {length} {key} for {count} nodes."
            raise place.at(key).error(cause, "Give one for each node.")
    if states is not None:
        if len({str(state) for state in states}) < len(states):
            raise place.at("states").error("a label is repeated.", "Name each label once.")
        if scores is not None and count and scores.shape[1] != len(states):
            cause = (
                f"each row has {scores.shape[1]} scores, but 'states' names {len(states)} labels."
            )
            raise place.at("scores").error(cause, "Give one score for each label.")
    return NodeSet(count, features, scores, states, labels)


def _edge_set(value: Any, nodes: Mapping[str, NodeSet], place: Place) -> EdgeSet:
    given = fields.as_record(value, _Edges, place)
    _refuse_misplaced(value, ("constraints", "rules"), place)
    source = _end_type(given.source, "from", nodes, place)
    target = _end_type(given.target, "to", nodes, place)
    pairs = fields.as_numbers(given.pairs, place.at("pairs"), 2)
    if len(pairs) and pairs.shape[1] != 2:
        cause = f"a pair has {pairs.shape[1]} values."
        raise place.at("pairs[0]").error(cause, "Write each edge as [from node, to node].")
    for side, (key, name) in enumerate((("from", source), ("to", target)) if len(pairs) else ()):
        if name not in nodes:
            raise place.at(key).error(f"unknown type '{name}'.", suggest(name, nodes))
        ends, count = pairs[:, side], nodes[name].count
        if (wrong := (ends < 0) | (ends >= count) | (ends != np.floor(ends))).any():
            edge = wrong.argmax()
            raise place.at(f"pairs[{edge}]").error(
                f"node {ends[edge]:.15g} is out of range: type '{name}' has {count} nodes.",
                "Count nodes from 0 within their type.",
            )
    features, scores = _features_and_scores(given, place, 3)
    if features is None and scores is None:
        _refuse_unread(
            value, "feat|attr|score|weight|logit|potential", "'features' or 'scores'", place
        )
    for key, part in (("features", features), ("scores", scores)):
        if part is not None and len(part) != len(pairs):
            cause = f"there are {len(part)} entries for {len(pairs)} pairs."
            raise place.at(key).error(cause, "Give one for each edge.")
    label = None if given.name is None else str(given.name)
    return EdgeSet(source, target, pairs.astype(np.int64).reshape(-1, 2), label, features, scores)


def _end_type(given: Label | None, key: str, nodes: Mapping[str, NodeSet], place: Place) -> str:
    """Return the type at one end of an edge set. A graph of one type need not name it."""
    if given is not None:
        return str(given)
    if len(nodes) != 1:
        raise place.error(f"'{key}' is missing.", "Give from, to and pairs.")
    return next(iter(nodes))


def _features_and_scores(
    given: _Nodes | _Edges, place: Place, depth: int
) -> tuple[Features | None, Any]:
    features = scores = None
    if given.features is not None:
        features = _features(given.features, place.at("features"))
    if given.scores is not None:
        scores = fields.as_numbers(given.scores, place.at("scores"), depth, scores=True)
        if scores.min(initial=0) < -LARGEST_SCORE:  # a mask, whose sums would overflow
            scores = np.where(scores < -LARGEST_SCORE, -np.inf, scores)
    return features, scores


def _features(value: Any, place: Place) -> Features:
    if hasattr(value, "tocsr"):
        matrix = value.tocsr()
        values = fields.as_numbers(matrix.data, place.at("data"), 1)
        starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        return Features(starts, columns, values, matrix.shape[1])
    if isinstance(value, list | tuple) and any(isinstance(row, dict) for row in value):
        return _named_features(value, place)
    dense = fields.as_numbers(value, place, 2)
    filled = np.flatnonzero(dense != 0)
    starts = np.searchsorted(filled, np.arange(len(dense) + 1) * dense.shape[1])
    return Features(starts, filled % max(dense.shape[1], 1), dense.ravel()[filled], dense.shape[1])


def _check_feature(name: Any, value: Any, place: Place) -> None:
    try:
        fields.convert(value, fields.Number, place)
    except ValueError:
        if not isinstance(value, str):
            raise
        remedy = f'Write a number; for a category, {{"{name}={value[:20]}": 1}}.'
        raise place.error(f"this is {fields.shown(value)}.", remedy) from None


def _named_features(rows: Iterable[Any], place: Place) -> Features:
    """A list among maps is read as a map from "0", "1", ... to its values."""
    maps = [
        row
        if isinstance(row, dict)
        else dict(enumerate(fields.convert(row, list, place.at(f"[{i}]"))))
        for i, row in enumerate(rows)
    ]
    names: dict[Any, int] = {}
    columns = [names.setdefault(name, len(names)) for row in maps for name in row]
    try:
        values = fields.as_numbers([value for row in maps for value in row.values()], place, 1)
    except ValueError:
        for i, row in enumerate(maps):
            for name, value in row.items():
                _check_feature(name, value, place.at(f"[{i}].{name}"))
        raise
    fields.convert("".join(map(str, names)), fields.Text, place)
    starts = offsets([len(row) for row in maps])
    return Features(starts, np.array(columns, np.int64), values, len(names), tuple(map(str, names)))
