"""pystruct's model with several node types: its X and Y, and its order of weights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from structkit.core.base.errors import StructkitError, UsageError
from structkit.core.constraints.problem import GraphRules, LabellingProblem
from structkit.core.crf.encoding import encode
from structkit.core.crf.estimator import label_all
from structkit.core.crf.model import GraphModel
from structkit.core.crf.prediction import Prediction, predict
from structkit.core.crf.pystruct.arrays import as_labels, n_columns, n_rows, unpacked
from structkit.core.crf.request import SolveRequest
from structkit.core.crf.schema import GraphSchema, Key, WeightBlock
from structkit.core.formats import fields
from structkit.core.formats.graphs import parse_graph
from structkit.core.structures.factor_graph import Floats, Indices, offsets
from structkit.core.structures.typed_graph import Place, TypedGraph


class UnsolvedError(StructkitError):
    """No labelling was found that obeys a graph's constraints; `prediction` tells why."""

    def __init__(self, prediction: Prediction) -> None:
        super().__init__(prediction)
        self.prediction = prediction

    def __str__(self) -> str:
        found = self.prediction
        why = (
            f"these conflict: {'; '.join(found.conflict)}" if found.conflict else "raise time_limit"
        )
        return f"graph {found.id} is {found.status}; {why}."


class NodeTypeEdgeFeatureGraphCRF:
    """Several node types. X is `(node features per type, edges and their features per pair)`.

    Y lists type 0's nodes, then type 1's, each label raised by the earlier types' label counts.
    Whatever `inference_method` names, inference is structkit's: exact within `time_limit`.
    Only "unary" means more than a solver: it leaves the edges out.
    """

    time_limit: float | None = 10.0

    def __init__(
        self,
        n_types: int,
        l_n_states: Any,
        l_n_features: Any,
        a_n_edge_features: Any,
        inference_method: Any = "ad3",
        l_class_weight: Any = None,
    ) -> None:
        self.n_types, self.inference_method = n_types, inference_method
        self.l_n_states, self.l_n_features = list(l_n_states), list(l_n_features)
        self.a_n_edge_features, self.l_class_weight = np.asarray(a_n_edge_features), l_class_weight
        sizes = len(self.l_n_states), len(self.l_n_features), *self.a_n_edge_features.shape
        if sizes != (n_types,) * 4:
            remedy = "Give one count for each type, and one of edge features for each ordered pair."
            raise UsageError(f"the counts do not fit {n_types} types.", remedy)
        forth, back = self.a_n_edge_features, self.a_n_edge_features.T
        if ((forth != back) & (forth > 0) & (back > 0)).any():
            remedy = "Give both directions the same count, or 0 to one that is not used."
            raise UsageError("the counts of edge features are not symmetric.", remedy)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(n_states: {self.l_n_states}, n_features: {self.l_n_features}, "
            f"n_edge_features: {self.a_n_edge_features.tolist()})"
        )

    def initialize(self, X: Sequence[Any], Y: Any = None) -> None:
        """The constructor gave every size, so there is nothing to find."""

    def setInferenceMethod(self, inference_method: Any) -> None:
        self.inference_method = inference_method

    def setInferenceException(self, raising: bool) -> bool:
        """A graph without a valid labelling always raises `UnsolvedError`."""
        return raising

    def flattenY(self, lY_by_typ: Sequence[Any]) -> Indices:
        shifts = offsets(self.l_n_states)[:-1]
        return np.concatenate([as_labels(y) + k for y, k in zip(lY_by_typ, shifts, strict=True)])

    def unflattenY(self, X: Any, flatY: Any) -> list[Indices]:
        """`X` is the one graph that `flatY` labels, or just its node features."""
        only_nodes = (
            isinstance(X, list)
            and len(X) == self.n_types
            and all(getattr(a, "ndim", 0) == 2 for a in X)
        )
        nodes = X if only_nodes else self._parts(X)[0]
        cuts, flat = offsets([n_rows(each) for each in nodes]), as_labels(flatY)
        if len(flat) != cuts[-1]:
            raise UsageError(
                f"there are {len(flat)} labels for {cuts[-1]} nodes.", "Give one each."
            )
        shape = self._shaped(X, flat).shape
        if np.ndim(flatY) == len(shape) and np.shape(flatY) != shape:
            raise UsageError(f"the labels have the shape {np.shape(flatY)}.", f"Give {shape}.")
        return [
            y - k
            for y, k in zip(np.split(flat, cuts[1:-1]), offsets(self.l_n_states), strict=False)
        ]

    @property
    def size_joint_feature(self) -> int:
        return len(self.public_weights(np.zeros(self.schema().size)))

    def joint_feature(self, x: Any, y: Any) -> Floats:
        schema, graph = self.schema(), self.graph(x, y)
        problem = LabellingProblem(graph, model_names=schema.names)
        chosen, joint = np.zeros(len(problem.factors.scores)), np.zeros(schema.size)
        chosen[problem.factors.cells(np.concatenate(self.unflattenY(x, y)))] = 1
        design = encode(problem, schema).design()
        design.add_to(joint, 1, design.joint_feature(chosen))
        return self._public_feature(joint)

    def batch_joint_feature(self, X: Sequence[Any], Y: Sequence[Any], Y_true: Any = None) -> Floats:
        """Return the sum of the graphs' joint features."""
        features = (self.joint_feature(x, y) for x, y in zip(X, Y, strict=True))
        return sum(features, np.zeros(self.size_joint_feature))

    def loss(self, y: Any, y_hat: Any) -> float:
        gold, weights = as_labels(y), np.concatenate(self._class_weights())
        if ((gold < 0) | (gold >= len(weights))).any():
            remedy = "Give the constructor the number of labels, unseen ones included."
            raise UsageError(f"a label is outside 0 to {len(weights) - 1}.", remedy)
        if len(found := np.ravel(y_hat)) != len(gold):
            cause = f"there are {len(gold)} labels for {len(found)} nodes."
            raise UsageError(cause, "Give one each.")
        return float(weights[gold][gold != found].sum())

    def batch_loss(self, Y: Sequence[Any], Y_hat: Sequence[Any]) -> list[float]:
        return [self.loss(y, y_hat) for y, y_hat in zip(Y, Y_hat, strict=True)]

    def max_loss(self, y: Any) -> float:
        return self.loss(y, np.full(np.size(y), -1))

    def inference(
        self,
        x: Any,
        w: Any,
        relaxed: bool = False,
        return_energy: bool = False,
        constraints: Any = None,
    ) -> Any:
        """Return the best labelling, which is never fractional."""
        (y,) = self.batch_inference([x], w, constraints=[constraints])
        return (y, -float(self.joint_feature(x, y) @ w)) if return_energy else y

    def batch_inference(
        self,
        X: Sequence[Any],
        w: Any,
        relaxed: Any = None,
        constraints: Any = None,
        threads: int | None = 1,
    ) -> list[Indices]:
        """`constraints` holds one list of tuples for each graph."""
        per_graph = [None] * len(X) if constraints is None else list(constraints)
        if len(per_graph) != len(X):
            cause = f"there are {len(per_graph)} lists of constraints for {len(X)} graphs."
            raise UsageError(cause, "Give one list for each graph; it may be empty.")
        model = self.scorer(w)
        graphs = [
            (self.graph_to_solve(x, None, i, per_graph[i]), GraphRules()) for i, x in enumerate(X)
        ]
        predictions = label_all(model, graphs, SolveRequest(time_limit=self.time_limit), threads)
        return [self._labelling(x, found) for x, found in zip(X, predictions, strict=True)]

    def loss_augmented_inference(
        self, x: Any, y: Any, w: Any, relaxed: bool = False, return_energy: bool = False
    ) -> Any:
        """Return the labelling with the greatest sum of its score and its loss against `y`."""
        problem, _ = self.scorer(w).problem(self.graph_to_solve(x, y, 0, None))
        types = zip(self.unflattenY(x, y), self._class_weights(), strict=True)
        for node_type, (gold, weights) in enumerate(types):
            firsts = problem.factors.starts[problem.variables[str(node_type)]]
            problem.factors.scores[firsts + gold] -= weights[gold]
        found = self._labelling(x, predict(problem, SolveRequest(time_limit=self.time_limit)))
        if return_energy:
            return found, -float(self.joint_feature(x, found) @ w) - self.loss(y, found)
        return found

    def _labelling(self, x: Any, found: Prediction) -> Indices:
        if found.labels is None:
            raise UnsolvedError(found)
        return self._shaped(x, self.flattenY(list(found.labels.values())))

    def scorer(self, w: Any) -> GraphModel:
        """Return the structkit model that has these weights."""
        weights = fields.as_numbers(w, Place("w"), 1)
        if len(weights) != self.size_joint_feature:
            raise UsageError(f"w has {len(weights)} weights.", f"Give {self.size_joint_feature}.")
        return GraphModel(self.schema(), self._internal_weights(weights))

    def graph_to_solve(self, x: Any, y: Any, number: int, constraints: Any) -> TypedGraph:
        """Return the graph as inference sees it."""
        graph = self.graph(x, y, number, constraints)
        return replace(graph, edges=()) if self.inference_method == "unary" else graph

    def graph(self, x: Any, y: Any = None, number: int = 0, constraints: Any = None) -> TypedGraph:
        """Return one of pystruct's graphs as one of structkit's, whose types are "0", "1", ..."""
        place, types = Place(f"X[{number}]"), self.n_types
        nodes, edges, features = self._parts(x)
        if (len(nodes), len(edges), len(features)) != (types, types**2, types**2):
            remedy = (
                "Give node features for each type, then edges and their features for each pair."
            )
            raise place.error(f"the graph does not fit {types} types.", remedy)
        self._check_widths(nodes, edges, features, place)
        if (
            isinstance(constraints, list | tuple)
            and constraints
            and isinstance(constraints[0], str)
        ):
            cause = f"graph {number} has a constraint where a list of them belongs."
            raise UsageError(cause, "Give one list for each graph, as in [[first, second], []].")
        labels = [None] * types if y is None else self.unflattenY(x, y)
        for node_type, of_type in enumerate(labels):
            if (
                of_type is not None
                and ((of_type < 0) | (of_type >= self.l_n_states[node_type])).any()
            ):
                cause = f"a label is not one of type {node_type}'s."
                remedy = "Raise each type's labels by the label counts of the earlier types."
                if types == 1:
                    cause = f"a label is outside 0 to {self.l_n_states[0] - 1}."
                    remedy = "Number the labels from 0."
                raise Place(f"Y[{number}]").error(cause, remedy)
        graph = {
            "nodes": {
                node_type: {"features": rows if n_rows(rows) else [], "labels": labels[node_type]}
                for node_type, rows in enumerate(nodes)
            },
            "edges": [
                {
                    "from": pair // types,
                    "to": pair % types,
                    "pairs": pairs,
                    "features": features[pair],
                }
                for pair, pairs in enumerate(edges)
                if n_rows(pairs)
            ],
            # pystruct takes True to ask for a binarised graph, which needs no constraint.
            "constraints": None if isinstance(constraints, bool) else constraints,
        }
        return parse_graph(graph, place, number)

    def _check_widths(self, nodes: Any, edges: Any, features: Any, place: Place) -> None:
        """Features that the model has no weights for would otherwise count for nothing."""
        sets = [
            (f"type {k}", rows, self.l_n_features[k])
            for k, rows in enumerate(nodes)
            if n_rows(rows)
        ]
        for pair, ((a, b), count) in enumerate(np.ndenumerate(self.a_n_edge_features)):
            if n_rows(edges[pair]) and (count or features[pair] is not None):
                sets.append((f"the edges from type {a} to {b}", features[pair], count))
        for name, rows, count in sets:
            if (width := n_columns(rows)) != count:
                cause = f"there are {width} features for {name}, but the model has {count}."
                raise place.error(
                    cause, "Give the counts of the constructor, or of the first graph."
                )

    def schema(self) -> GraphSchema:
        if not any(self.l_n_states):
            remedy = "Give n_states and n_features, or call initialize(X, Y) first."
            raise UsageError("the model does not know its labels.", remedy)
        type_names = [str(node_type) for node_type in range(self.n_types)]
        blocks = [
            WeightBlock(Key(node_type), int(n))
            for node_type, n in zip(type_names, self.l_n_features, strict=True)
        ]
        for (a, b), count in np.ndenumerate(self.a_n_edge_features):
            blocks.append(WeightBlock(Key(type_names[a], type_names[b]), int(count)))
        return GraphSchema(
            {k: range(n) for k, n in zip(type_names, self.l_n_states, strict=True)}, blocks
        )

    def settings(self) -> dict[str, Any]:
        """Return the config keys that the model decides."""
        weights = {str(k): dict(enumerate(w.tolist())) for k, w in enumerate(self._class_weights())}
        weighted = {} if self.l_class_weight is None else {"class_weights": weights}
        return {"bias": False, "scale": False, **weighted}

    def public_weights(self, internal: Floats) -> Floats:
        """Reorder weights: pystruct's node blocks are `[label][feature]`."""
        public = internal.copy()
        for run, labels, features in self._node_blocks():
            public[run] = internal[run].reshape(features, labels).T.ravel()
        return public

    def _internal_weights(self, public: Floats) -> Floats:
        internal = public.copy()
        for run, labels, features in self._node_blocks():
            internal[run] = public[run].reshape(labels, features).T.ravel()
        return internal

    def _public_feature(self, internal: Floats) -> Floats:
        return self.public_weights(internal)

    def _node_blocks(self) -> Iterator[tuple[slice, int, int]]:
        cuts = offsets(np.multiply(self.l_n_states, self.l_n_features))
        return zip(map(slice, cuts, cuts[1:]), self.l_n_states, self.l_n_features, strict=True)

    def _class_weights(self) -> list[Floats]:
        given = [None] * self.n_types if self.l_class_weight is None else self.l_class_weight
        pairs = zip(given, self.l_n_states, strict=False)
        weights = [np.ones(n) if w is None else np.ravel(w).astype(float) for w, n in pairs]
        if len(given) != self.n_types or list(map(len, weights)) != self.l_n_states:
            cause = f"the class weights do not fit the label counts {self.l_n_states}."
            raise UsageError(cause, "Give one weight for each label.")
        return weights

    def _shaped(self, x: Any, y: Indices) -> Indices:
        """Return a flat labelling in the shape of the model's Y."""
        return y

    def _parts(self, x: Any) -> Any:
        return unpacked(x, "node features", "edges", "edge features")
