"""A graph's features, as the linear map from a model's weights to its scores."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from structkit.core.constraints.problem import LabellingProblem
from structkit.core.crf._design import Design
from structkit.core.crf.schema import CONSTANT, GraphSchema, Key, constant_features, feature_rows
from structkit.core.structures.factor_graph import Floats, Indices, offsets
from structkit.core.structures.typed_graph import Features, Place


@dataclass(frozen=True, slots=True)
class Encoded:
    """A graph's features as a sparse matrix, with a row for each node and edge.

    Row r has the entries `starts[r]:starts[r + 1]` of `features` and `values`, and its scores begin
    at `places[r]`. The weights of feature f begin at `shared[f]` among the model's, and at
    `local[f]` in a compact copy of those that this graph uses. `unknown` lists the node types and
    edge sets that the model has no weights for.
    """

    places: Indices
    starts: Indices
    features: Indices
    values: Floats
    shared: Indices
    local: Indices
    unknown: tuple[Key, ...]

    def design(self, factors: Floats | None = None) -> Design:
        """Return the compiled map. `factors`, laid out like the weights, rescales the features."""
        values = self.values
        if factors is not None:
            values = values * factors[self.shared][self.features]
        features = self.features.astype(np.intc)
        return Design(self.places, self.starts, features, values, self.shared, self.local)


def encode(problem: LabellingProblem, schema: GraphSchema) -> Encoded:
    """Return a graph's features, numbered as the model's schema numbers them."""
    none = np.zeros(0, np.int64)
    places, lengths, firsts = [none], [none], [none]
    values = [np.zeros(0)]
    unknown = []
    for key, block, rows, where, place in _parts(problem, schema):
        if block is None:
            unknown.append(key)
            continue
        columns = schema.blocks[block].columns(rows, place)
        known = columns >= 0
        # Unseen names are normal, but not lists where training had maps, or the reverse.
        other_form = (rows.names is None) != bool(schema.blocks[block].width)
        if other_form and len(known) and not known.any():
            unknown.append(key)
        places.append(where)
        lengths.append(np.diff(offsets(known)[rows.starts]))
        firsts.append(schema.starts[block] + columns[known] * schema.cells[block])
        values.append(rows.values[known])
    shared, features = np.unique(np.concatenate(firsts), return_inverse=True)
    widths = np.array(schema.cells, np.int64)[np.searchsorted(schema.starts, shared, "right") - 1]
    return Encoded(
        np.concatenate(places),
        offsets(np.concatenate(lengths)),
        features,
        np.concatenate(values),
        shared,
        offsets(widths),
        tuple(unknown),
    )


def _parts(
    problem: LabellingProblem, schema: GraphSchema
) -> Iterator[tuple[Key, int | None, Features, Indices, Place]]:
    """Yield each set of rows, with its block and the places of its scores."""
    edge_sets = (edges for edges in problem.graph.edges if len(edges.pairs))
    edge = 0
    for key, rows, place in feature_rows(problem.graph):
        if key.target is None:
            block = schema.numbers.get(key)
            where = problem.factors.starts[problem.variables[key.source]]
            if block is not None and schema.blocks[block].find(CONSTANT) >= 0:
                yield key, block, constant_features(len(rows)), where, place
        else:
            block = schema.edge_block(next(edge_sets))
            where = problem.factors.tables[edge : edge + len(rows)]
            edge += len(rows)
            if (
                block is not None
                and rows.names == (CONSTANT,)
                and schema.blocks[block].find(CONSTANT) < 0
            ):
                block = None
        yield key, block, rows, where, place
