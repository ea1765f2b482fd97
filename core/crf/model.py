"""A trained CRF, and its file."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.errors import suggest
from structkit.core.base.files import PathArg
from structkit.core.constraints.kept_rules import KeptRules
from structkit.core.constraints.problem import NO_RULES, GraphRules, LabellingProblem
from structkit.core.crf.config import CRFConfig
from structkit.core.crf.encoding import encode
from structkit.core.crf.schema import GraphSchema, Key, WeightBlock
from structkit.core.structures.factor_graph import LARGEST_SCORE, Floats
from structkit.core.structures.typed_graph import Label, TypedGraph

KIND = "crf"


def describe_unknown(key: Key) -> str:
    """Return the warning for a part of a graph that `GraphModel.problem` could not score."""
    if key.target:
        return f"the model has no weights for the edges {key}."
    return f"the model knows no feature of the type {key}: lists and maps do not mix."


@dataclass(frozen=True)
class GraphModel:
    """`rules` are those kept from training. `RuleFiles.add_kept` adds them to those of a run."""

    schema: GraphSchema
    weights: Floats
    config: CRFConfig = field(default_factory=CRFConfig)
    summary: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    rules: KeptRules = field(default_factory=KeptRules)

    def problem(
        self, graph: TypedGraph, rules: GraphRules = NO_RULES
    ) -> tuple[LabellingProblem, tuple[Key, ...]]:
        """Ground the rules on a graph, and then add the model's scores.

        Return that problem, and the graph's types and edge sets that have no weights.
        """
        problem = LabellingProblem(graph, rules, self.schema.names)
        unweighted = self._edges_for_rules(graph, rules)
        encoded = encode(problem, self.schema)
        encoded.design().add_scores(self.weights, problem.factors.scores)
        if not problem.factors.scores.max(initial=0) <= LARGEST_SCORE:
            raise graph.place.error("the graph's scores overflow.", "Scale its features down.")
        return problem, tuple(key for key in encoded.unknown if key not in unweighted)

    def _edges_for_rules(self, graph: TypedGraph, rules: GraphRules) -> set[Key]:
        """Return the edge sets that only rules use, and refuse any other name that is unknown."""
        found = set()
        for i, edges in enumerate(graph.edges):
            if not len(edges.pairs) or self.schema.edge_block(edges) is not None:
                continue
            trained, place = self.schema.edge_names(edges), graph.place.at(f"edges[{i}]")
            between = f"from '{edges.source}' to '{edges.target}'"
            if edges.name is None:
                if trained:
                    cause = f"the edges have no name, but the model has several sets {between}."
                    raise place.error(cause, suggest("", trained))
                continue
            # Where training had unnamed edges, these may be they, and would lose their weights.
            renamed = None in trained and not any(
                (other.source, other.target, other.name) == (edges.source, edges.target, None)
                for other in graph.edges
            )
            if renamed or not any(edges.name in each.predicates for each in rules.programs):
                cause = f"unknown name '{edges.name}': training had no such edges {between}."
                remedy = "Name the edges as in training, or train again with this name."
                if any(trained):
                    remedy = suggest(edges.name, filter(None, trained))
                raise place.error(cause, remedy)
            found.add(Key(edges.source, edges.target, edges.name))
        return found

    def save(self, path: PathArg) -> None:
        """Write the model file."""
        schema = self.schema
        manifest = {
            "config": msgspec.to_builtins(self.config),
            "summary": self.summary,
            "history": self.history,
            "rules": msgspec.to_builtins(self.rules),
            "types": [(node_type, states.labels) for node_type, states in schema.states.items()],
            "blocks": [(*block.key, block.width, list(block.names)) for block in schema.blocks],
        }
        save_model(path, KIND, manifest, {"weights": self.weights})

    @classmethod
    def load(cls, path: PathArg) -> "GraphModel":
        """Return the model in a file."""
        archive = load_model(path, KIND)
        manifest = archive.manifest
        with reading_model(path):
            types = msgspec.convert(manifest["types"], list[tuple[str, list[Label | bool]]])
            rows = msgspec.convert(
                manifest["blocks"], list[tuple[str, str | None, str | None, int, list[str]]]
            )
            schema = GraphSchema(
                dict(types), [WeightBlock(Key(*row[:3]), *row[3:]) for row in rows]
            )
            weights = archive.arrays["weights"].astype(np.float64)
            # The kernels trust these sizes.
            if weights.shape != (schema.size,) or any(
                not 0 <= row[3] <= schema.size for row in rows
            ):
                raise ValueError("the weights do not fit the features")
            if not np.isfinite(weights).all():
                raise ValueError("a weight is not finite")
            config = msgspec.convert(manifest["config"], CRFConfig)
            rules = msgspec.convert(manifest.get("rules", {}), KeptRules)
            return cls(schema, weights, config, manifest["summary"], manifest["history"], rules)
