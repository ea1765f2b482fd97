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


def read_graphs(path: PathArg) -> Iterator[TypedGraph]:
    """Yield a file's graphs. One without an id gets its place in the file, from 0."""
    return map(parse_record, read_records(path))


def read_ids(path: PathArg) -> Iterator[Label | float]:
    """Yield the ids of a file's graphs, without checking the rest."""
    for record in read_records(path):
        given = fields.as_object(record.value(), record.place, ("id",))
        yield _graph_id(given.get("id", record.number), record.place.at("id"))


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
    """Check one graph's shapes and numbers. Constraints are checked once its labels are known."""
    graph = fields.as_object(value, place, ("id", "nodes", "edges", "constraints"), ("nodes",))
    _refuse_misplaced(value, ("rules",), place)
    if "edges" not in graph:
        _refuse_unread(value, "(?<![a-z])edge", "'edges'", place)
    if not isinstance(graph["nodes"], Mapping):
        remedy = 'Write {"TYPE": {"features": [...]}}.'
        raise place.at("nodes").error("this does not map types to their nodes.", remedy)
    nodes = {
        str(fields.as_label(name, place.at("nodes"))): _node_set(item, place.at(f"nodes.{name}"))
        for name, item in graph["nodes"].items()
    }
    _check_nodes(sum(each.count for each in nodes.values()), place)
    listed = graph.get("edges", [])
    listed = [listed] if isinstance(listed, Mapping) else fields.as_list(listed, place.at("edges"))
    return TypedGraph(
        _graph_id(graph.get("id", number), place.at("id")),
        nodes,
        tuple(_edge_set(item, nodes, place.at(f"edges[{i}]")) for i, item in enumerate(listed)),
        parse_constraints(graph.get("constraints", []), place.at("constraints")),
        place,
    )


def _refuse_misplaced(given: Mapping[str, Any], keys: Iterable[str], place: Place) -> None:
    """Unknown keys are passed over, but not those that would take a part of the graph with them."""
    for key in keys:
        if _holds_data(found := given.get(key)) or (isinstance(found, str) and "(" in found):
            own = "'edges'" if key == "edges" else "'constraints', or use --constraints"
            remedy = f"List them under the graph's own {own}."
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


def _graph_id(value: Any, place: Place) -> Label | float:
    return (
        value if isinstance(value, float) and np.isfinite(value) else fields.as_label(value, place)
    )


def _node_set(value: Any, place: Place) -> NodeSet:
    if fields.is_list(value) and not len(value):
        return NodeSet(0)
    given = fields.as_object(value, place, ("features", "scores", "states", "labels"))
    _refuse_misplaced(value, ("constraints", "rules", "edges"), place)
    if given.keys() <= {"states"}:
        _refuse_unread(value, "", "'features' or 'scores'", place)
    features, scores = _features_and_scores(given, place, 2)
    states, labels = (_labels(given.get(key), place.at(key)) for key in ("states", "labels"))
    parts = {"features": features, "scores": scores, "labels": labels}
    counts = {key: len(part) for key, part in parts.items() if part is not None}
    count = next(iter(counts.values()), 0)
    for key, length in counts.items():
        if length != count:
            cause = f"there are {length} {key} for {count} nodes."
            raise place.at(key).error(cause, "Give one for each node.")
    if states is not None:
        if None in states or len({str(state) for state in states}) < len(states):
            raise place.at("states").error("a label is null or repeated.", "Name each label once.")
        if scores is not None and count and scores.shape[1] != len(states):
            cause = (
                f"each row has {scores.shape[1]} scores, but 'states' names {len(states)} labels."
            )
            raise place.at("scores").error(cause, "Give one score for each label.")
    return NodeSet(count, features, scores, states, labels)  # type: ignore[arg-type]


def _labels(value: Any, place: Place) -> tuple[Label | None, ...] | None:
    if value is None:
        return None
    return tuple(
        label
        if label is None or type(label) is int or (type(label) is str and label.isascii())
        else fields.as_label(label, place.at(f"[{i}]"))
        for i, label in enumerate(fields.as_list(value, place))
    )


def _edge_set(value: Any, nodes: Mapping[str, NodeSet], place: Place) -> EdgeSet:
    keys = ("name", "from", "to", "pairs", "features", "scores")
    only = dict.fromkeys(("from", "to"), *nodes) if len(nodes) == 1 else {}
    given = only | fields.as_object(value, place, keys, ("pairs",) if only else keys[1:4])
    _refuse_misplaced(value, ("constraints", "rules"), place)
    source, target = (str(fields.as_label(given[key], place.at(key))) for key in ("from", "to"))
    pairs = fields.as_numbers(given["pairs"], place.at("pairs"), 2)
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
    label = str(fields.as_label(given["name"], place.at("name"))) if "name" in given else None
    return EdgeSet(source, target, pairs.astype(np.int64).reshape(-1, 2), label, features, scores)


def _features_and_scores(
    given: Mapping[str, Any], place: Place, depth: int
) -> tuple[Features | None, Any]:
    features = scores = None
    if "features" in given:
        features = _features(given["features"], place.at("features"))
    if "scores" in given:
        scores = fields.as_numbers(given["scores"], place.at("scores"), depth, scores=True)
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
        fields.check_number(value, place)
    except ValueError:
        if not isinstance(value, str):
            raise
        remedy = f'Write a number; for a category, {{"{name}={value[:20]}": 1}}.'
        raise place.error(f"this is {fields.shown(value)}.", remedy) from None


def _named_features(rows: Iterable[Any], place: Place) -> Features:
    """A list among maps is read as a map from "0", "1", ... to its values."""
    maps = [
        row if isinstance(row, dict) else dict(enumerate(fields.as_list(row, place.at(f"[{i}]"))))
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
    fields.as_label("".join(map(str, names)), place)
    starts = offsets([len(row) for row in maps])
    return Features(starts, np.array(columns, np.int64), values, len(names), tuple(map(str, names)))
