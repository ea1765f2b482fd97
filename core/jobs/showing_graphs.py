"""Figures of CRF graphs, from a graph file or from the labels that `crf-predict` wrote."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from structkit.core.base.files import PathArg
from structkit.core.drawing.graphs import GraphDrawing
from structkit.core.drawing.pages import Figure
from structkit.core.formats.graphs import parse_graph
from structkit.core.formats.json_records import read_records
from structkit.core.metrics.tally import MismatchError
from structkit.core.structures.typed_graph import Label, TypedGraph


@dataclass(frozen=True, slots=True)
class LabelledGraph:
    """A prediction has a `status` and no edges; an unsolved one has no nodes either."""

    graph: TypedGraph
    line: int
    status: str | None = None

    def labels(self) -> dict[str, Sequence[Label | None]]:
        return {
            kind: nodes.labels or [None] * nodes.count for kind, nodes in self.graph.nodes.items()
        }


def read_labelled_graphs(path: PathArg) -> Iterator[LabelledGraph]:
    for record in read_records(path):
        value, status = record.value(), None
        predicted = isinstance(value, dict) and "labels" in value and "nodes" not in value
        if predicted and isinstance(value["labels"], Mapping | None):
            nodes = {kind: {"labels": labels} for kind, labels in (value["labels"] or {}).items()}
            value, status = {"id": value.get("id"), "nodes": nodes}, value.get("status")
        graph = parse_graph(value, record.place, record.number)
        yield LabelledGraph(graph, record.place.line or 0, status and str(status))


def graph_figure(number: int, found: LabelledGraph, gold: LabelledGraph | None) -> Figure:
    """Draw a graph. A prediction borrows its edges from the gold graph."""
    caption = f"{number}. graph {found.graph.id}" + (f" ({found.status})" if found.status else "")
    labels, edges = found.labels(), found.graph.edges
    if gold is None:
        return Figure(caption, GraphDrawing(labels, edges))
    expected = gold.labels()
    labels = labels or {kind: [None] * len(nodes) for kind, nodes in expected.items()}
    for kind in [*expected, *labels]:
        wanted, written = (len(side.setdefault(kind, [])) for side in (expected, labels))
        if wanted != written:
            cause = f"type {kind!r} has {written} nodes, but in the gold graph it has {wanted}."
            raise MismatchError(cause, gold.line, found.line)
    if found.graph.id != gold.graph.id:
        cause = f"this graph's id is {found.graph.id!r}, but the gold one's is {gold.graph.id!r}."
        raise MismatchError(cause, gold.line, found.line)
    drawing = GraphDrawing(labels, edges or gold.graph.edges, expected)
    return Figure(caption, drawing, len(drawing.gold_labels()))
