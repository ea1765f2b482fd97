"""What a model's weights mean: node types, their labels, and a block for each set of features."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from structkit.core.base import limits
from structkit.core.base.errors import UsageError, suggest
from structkit.core.constraints.labels import States
from structkit.core.constraints.problem import GraphVocabulary
from structkit.core.crf.config import CRFConfig
from structkit.core.formats import fields
from structkit.core.structures.factor_graph import Indices, offsets
from structkit.core.structures.typed_graph import EdgeSet, Features, Label, Place, TypedGraph

CONSTANT = "(constant)"
"""The feature of edges that have none, and a node's bias."""


class Key(NamedTuple):
    """A node type, or, with a target, the edges of one name between two types."""

    source: str
    target: str | None = None
    name: str | None = None

    def __str__(self) -> str:
        if self.target is None:
            return self.source
        return f"{self.source} -> {self.target}" + (f" ({self.name})" if self.name else "")


@dataclass
class WeightBlock:
    """Weights `[feature][label]` or `[feature][source label][target label]`.

    The features are the `width` columns of listed rows, and then the named ones.
    """

    key: Key
    width: int = 0
    names: Sequence[str] = ()
    _index: dict[str, int] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._index = {name: self.width + i for i, name in enumerate(self.names)}
        if self.key.target is not None:  # a column of ones and no features are the same thing
            if self.width == 1:
                self._index.setdefault(CONSTANT, 0)
            elif self.width == 0 and CONSTANT in self._index:
                self._index.setdefault("0", self._index[CONSTANT])

    def __len__(self) -> int:
        return self.width + len(self.names)

    def find(self, name: str) -> int:
        """Return a feature's number, or -1 for one that training never saw."""
        if (found := self._index.get(name)) is not None:
            return found
        return int(name) if _is_column(name, self.width) else -1

    def columns(self, rows: Features, place: Place) -> Indices:
        """Return the feature of each stored value."""
        if rows.names is None and self.width:
            _check_width(rows, self.width, place)
            return rows.columns
        names = rows.names or map(str, range(rows.width))
        return np.array([self.find(name) for name in names], np.int64)[rows.columns]


def _is_column(name: str, width: int) -> bool:
    return name.isdecimal() and len(name) < 19 and int(name) < width and name == str(int(name))


def _check_width(rows: Features, width: int, place: Place) -> None:
    if rows.width != width:
        cause = f"the rows have {rows.width} features, but the first training rows have {width}."
        raise place.at("features").error(cause, "Give every row the same features.")


def constant_features(rows: int) -> Features:
    """Return so many rows, each with the one feature `CONSTANT`."""
    return Features(np.arange(rows + 1), np.zeros(rows, np.int64), np.ones(rows), 1, (CONSTANT,))


def edge_features(edges: EdgeSet) -> Features:
    """Return the edges' features, or the constant one if they have none."""
    if edges.features is None or (not edges.features.width and edges.features.names is None):
        return constant_features(len(edges.pairs))
    return edges.features


class GraphSchema:
    """Block b's weights start at `starts[b]`, and each of its features has `cells[b]` of them."""

    def __init__(
        self, states: Mapping[str, Sequence[Label]], blocks: Sequence[WeightBlock]
    ) -> None:
        self.states = {node_type: States(labels) for node_type, labels in states.items()}
        self.blocks = list(blocks)
        self.numbers = {block.key: b for b, block in enumerate(blocks)}
        self.cells = [
            len(states[key.source]) * (1 if key.target is None else len(states[key.target]))
            for key in self.numbers
        ]
        self.starts = offsets([len(b) * cells for b, cells in zip(blocks, self.cells, strict=True)])
        self.size = int(self.starts[-1])
        edges = {k.name: (k.source, k.target) for k in self.numbers if k.name and k.target}
        self.names = GraphVocabulary(self.states, edges)

    def edge_block(self, edges: EdgeSet) -> int | None:
        """Find the weights of an edge set. Edges without a name get those of the only set
        between their types.
        """
        found = self.numbers.get(Key(edges.source, edges.target, edges.name))
        if found is not None or edges.name is not None:
            return found
        alike = self.edge_names(edges)
        return self.numbers[Key(edges.source, edges.target, alike[0])] if len(alike) == 1 else None

    def edge_names(self, edges: EdgeSet) -> list[str | None]:
        """List the names of the sets between the same two types that have weights."""
        weighted = (block.key for block in self.blocks if len(block) or block.key.name is None)
        return [key.name for key in weighted if key[:2] == (edges.source, edges.target)]

    def symmetries(self, config: CRFConfig) -> dict[int, int]:
        """Map the first weight of each symmetric feature to 1, and of each antisymmetric to -1."""
        signs: dict[int, int] = {}
        for sign, entries in ((1, config.symmetric), (-1, config.antisymmetric)):
            for entry in map(str, entries):
                if not (firsts := list(self._edge_features_called(entry))):
                    raise UsageError(
                        f"'{entry}' is not a feature of any edges within one type.",
                        "Give a feature's name or column from 0, alone or as EDGES:FEATURE.",
                    )
                if any(signs.setdefault(first, sign) != sign for first in firsts):
                    raise UsageError(f"'{entry}' is symmetric and antisymmetric.", "Choose one.")
        return signs

    def _edge_features_called(self, entry: str) -> Iterator[int]:
        for b, block in enumerate(self.blocks):
            feature = block.find(entry.removeprefix(f"{block.key.name}:"))
            if block.key.source == block.key.target and feature >= 0:
                yield int(self.starts[b]) + feature * self.cells[b]


def feature_rows(graph: TypedGraph) -> Iterator[tuple[Key, Features, Place]]:
    """Yield the features of each type and edge set that is not empty."""
    for node_type, nodes in graph.nodes.items():
        place = graph.place.at(f"nodes.{node_type}")
        if nodes.count and nodes.features is None:
            remedy = "A model needs features; bare scores are solved without `model=`."
            raise place.error("'features' is missing.", remedy)
        if nodes.count and nodes.features is not None:
            yield Key(node_type), nodes.features, place
    for i, edges in enumerate(graph.edges):
        if len(edges.pairs):
            key = Key(edges.source, edges.target, edges.name)
            yield key, edge_features(edges), graph.place.at(f"edges[{i}]")


def learn_schema(graphs: Sequence[TypedGraph], config: CRFConfig) -> GraphSchema:
    """Collect the types, labels and features of training graphs."""
    widths: dict[Key, int] = {}
    names: dict[Key, dict[str, None]] = {}
    for graph in graphs:
        for key, rows, place in feature_rows(graph):
            names.setdefault(key, {}).update(dict.fromkeys(rows.names or ()))
            if rows.names is None:
                _check_width(rows, widths.setdefault(key, rows.width), place)
    for graph in graphs:  # a named set that was always empty is known, and has no weights
        for edges in graph.edges:
            if edges.name is not None and {edges.source, edges.target} <= graph.nodes.keys():
                names.setdefault(Key(edges.source, edges.target, edges.name), {})
    blocks = []
    for key, seen in names.items():
        width = widths.get(key, 0)
        if key.target is None and config.bias:
            seen[CONSTANT] = None
        elif key.target is not None and width == 1:
            seen.pop(CONSTANT, None)
        blocks.append(
            WeightBlock(key, width, [name for name in seen if not _is_column(name, width)])
        )
    schema = GraphSchema(_learn_states(graphs, config), blocks)
    if 8 * schema.size > limits.MODEL_BYTES:
        cause = (
            f"the weights need {8 * schema.size:,} bytes, past the limit of {limits.MODEL_BYTES:,}."
        )
        raise Place(graphs[0].place.path).error(cause, "Use fewer labels or edge features.")
    return schema


def _learn_states(graphs: Iterable[TypedGraph], config: CRFConfig) -> dict[str, list[Label]]:
    """Declared labels come first, in their order; the others are sorted."""
    declared: dict[str, dict[str, Label]] = {}
    seen: dict[str, dict[str, Label]] = {}
    configured = {str(node_type): labels for node_type, labels in config.labels.items()}
    for graph in graphs:
        for node_type, nodes in graph.nodes.items():
            if node_type not in declared:
                listed = fields.convert(
                    configured.get(node_type, ()), list[fields.Name], Place("labels")
                )
                declared[node_type], seen[node_type] = {str(label): label for label in listed}, {}
            for label in nodes.states or ():
                declared[node_type].setdefault(str(label), label)
            for gold in dict.fromkeys(nodes.labels or ()):
                if gold is not None:
                    seen[node_type].setdefault(str(gold), gold)
            if max(len(declared[node_type]), len(seen[node_type])) > limits.GRAPH_LABELS:
                cause = f"the type has more labels than the limit of {limits.GRAPH_LABELS:,}."
                raise graph.place.at(f"nodes.{node_type}").error(cause, "Use fewer labels.")
    for node_type in configured.keys() - declared.keys():
        raise UsageError(
            f"labels: no training graph has the type '{node_type}'.", suggest(node_type, declared)
        )
    states = {}
    for node_type, known in declared.items():
        known = {text: seen[node_type].get(text, label) for text, label in known.items()}
        listed_states = States(known.values())
        others = [label for label in seen[node_type].values() if listed_states.get(label) < 0]
        states[node_type] = [
            *known.values(),
            *sorted(others, key=lambda x: (isinstance(x, str), x)),
        ]
    return states
