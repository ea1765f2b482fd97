"""A trained CRF, and its file."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.files import PathArg
from structkit.core.crf.config import CRFConfig
from structkit.core.crf.encoding import encode
from structkit.core.crf.problem import NO_RULES, Problem, Rules
from structkit.core.crf.schema import Block, Key, Schema
from structkit.core.structures.factor_graph import LARGEST_SCORE, Scores
from structkit.core.structures.typed_graph import Label, TypedGraph

KIND = "crf"


def describe_unknown(key: Key) -> str:
    """Word the warning for a part of a graph that `Model.problem` could not score."""
    if key.target:
        return f"the model has no weights for the edges {key}."
    return f"the model knows no feature of the type {key}: lists and maps do not mix."


@dataclass(frozen=True)
class Model:
    schema: Schema
    weights: Scores
    config: CRFConfig = field(default_factory=CRFConfig)
    summary: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)

    def problem(
        self, graph: TypedGraph, rules: Rules = NO_RULES
    ) -> tuple[Problem, tuple[Key, ...]]:
        """Score a graph. Also gives its types and edge sets that the model has no weights for."""
        problem = Problem(graph, rules, self.schema)
        encoded = encode(problem, self.schema)
        encoded.design().add_scores(self.weights, problem.factors.scores)
        if not problem.factors.scores.max(initial=0) <= LARGEST_SCORE:
            raise graph.place.error("the graph's scores overflow.", "Scale its features down.")
        return problem, encoded.unknown

    def save(self, path: PathArg) -> None:
        schema = self.schema
        manifest = {
            "config": msgspec.to_builtins(self.config),
            "summary": self.summary,
            "history": self.history,
            "types": [(kind, states.labels) for kind, states in schema.states.items()],
            "blocks": [(*block.key, block.width, list(block.names)) for block in schema.blocks],
        }
        save_model(path, KIND, manifest, {"weights": self.weights})

    @classmethod
    def load(cls, path: PathArg) -> "Model":
        archive = load_model(path, KIND)
        manifest = archive.manifest
        with reading_model(path):
            types = msgspec.convert(manifest["types"], list[tuple[str, list[Label | bool]]])
            rows = msgspec.convert(
                manifest["blocks"], list[tuple[str, str | None, str | None, int, list[str]]]
            )
            schema = Schema(dict(types), [Block(Key(*row[:3]), *row[3:]) for row in rows])
            weights = archive.arrays["weights"].astype(np.float64)
            # The kernels trust these sizes.
            if weights.shape != (schema.size,) or any(
                not 0 <= row[3] <= schema.size for row in rows
            ):
                raise ValueError("the weights do not fit the features")
            if not np.isfinite(weights).all():
                raise ValueError("a weight is not finite")
            config = msgspec.convert(manifest["config"], CRFConfig)
            return cls(schema, weights, config, manifest["summary"], manifest["history"])
