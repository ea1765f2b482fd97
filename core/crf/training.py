"""From labelled graphs to a model."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from structkit.core.base.errors import UsageError, suggest
from structkit.core.base.parallel import count_threads
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.constraints.problem import NO_RULES, GraphRules, LabellingProblem
from structkit.core.crf import evaluation
from structkit.core.crf.config import CRFConfig
from structkit.core.crf.encoding import Encoded, encode
from structkit.core.crf.examples import TrainingGraph
from structkit.core.crf.learners import LEARNERS, TrainingSet
from structkit.core.crf.model import GraphModel
from structkit.core.crf.prediction import predict
from structkit.core.crf.request import SolveRequest
from structkit.core.crf.schema import GraphSchema, learn_schema
from structkit.core.structures.factor_graph import Floats
from structkit.core.structures.typed_graph import Place, TypedGraph

Ruled: TypeAlias = tuple[TypedGraph, GraphRules]
_QUICKLY = SolveRequest(solver="relaxation", time_limit=None)
_EFFORT_WORTH_A_THREAD = 30_000


def train(
    graphs: Sequence[Ruled],
    config: CRFConfig,
    *,
    dev: Sequence[Ruled] = (),
    general: GraphRules = NO_RULES,
    schema: GraphSchema | None = None,
    threads: int | None = None,
    reporter: Reporter = SILENT,
    checkpoint: Callable[[Callable[[], GraphModel]], None] = lambda _: None,
) -> GraphModel:
    """Return a fitted model. With `dev` graphs, keep the weights that label them best.

    `general` repeats the rules that bind every graph, for the model to keep.
    """
    if not any(nodes.count for graph, _ in graphs for nodes in graph.nodes.values()):
        place = Place(graphs[0][0].place.path if graphs else "graphs")
        raise place.error("there are no nodes to learn from.", "Give labelled graphs.")
    schema = schema or learn_schema([graph for graph, _ in graphs], config)
    examples, factors = _examples(graphs, schema, config)
    model = GraphModel(schema, np.zeros(schema.size), config, rules=general.keep(schema.names))
    for graph, rules in dev:
        model.problem(graph, rules)  # so that a fault shows before training, not after
    if dev and not any(evaluation.compare(graph, None) for graph, _ in dev):
        raise Place(dev[0][0].place.path).error("no node has a label.", "Give labelled dev graphs.")
    reporter.note(f"{len(graphs):,} graphs, {schema.size:,} weights")
    workers = _useful_threads(examples, count_threads(threads))
    progress = _Progress(model, factors, dev, reporter, checkpoint)
    with ThreadPoolExecutor(workers) as pool, threadpool_limits(1):
        task = TrainingSet(examples, schema.size, config, pool, workers, progress.after_pass)
        figures = LEARNERS[config.learner](task) if schema.size else {}
    kept = progress.finish()
    summary = {
        "learner": config.learner,
        "graphs": len(graphs),
        "labels": {node_type: len(states) for node_type, states in schema.states.items()},
        "weights": schema.size,
        "passes": len(progress.history),
        **figures,
        **kept.summary,
    }
    return replace(kept, summary=summary, history=progress.history)


def _useful_threads(examples: Sequence[TrainingGraph], threads: int) -> int:
    """Threads slow down work that is mostly Python, and too many see only stale weights."""
    if np.mean([example.effort for example in examples]) < _EFFORT_WORTH_A_THREAD:
        return 1
    return min(threads, max(2, len(examples) // 20))


def evaluate(
    model: GraphModel, graphs: Sequence[Ruled], request: SolveRequest = _QUICKLY
) -> evaluation.Pairs:
    """Return the counts of gold and predicted labels over some labelled graphs."""
    pairs: evaluation.Pairs = Counter()
    for graph, rules in graphs:
        problem, _ = model.problem(graph, rules)
        pairs.update(evaluation.compare(graph, predict(problem, request).labels))
    return pairs


@dataclass
class _Progress:
    model: GraphModel
    factors: Floats | None
    dev: Sequence[Ruled]
    reporter: Reporter
    checkpoint: Callable[[Callable[[], GraphModel]], None]

    def __post_init__(self) -> None:
        self.history: list[dict[str, Any]] = []
        self._start = time.monotonic()
        self._best: tuple[float, GraphModel] | None = None

    def after_pass(self, weights: Floats, figures: dict[str, float]) -> bool:
        config, number = self.model.config, len(self.history) + 1
        self.model = replace(
            self.model, weights=weights if self.factors is None else weights * self.factors
        )
        row: dict[str, Any] = {"pass": number, **figures}
        if self.dev:
            row["dev"] = self._score_dev(number) if number % config.dev_every == 0 else None
        self.history.append(row)
        seconds = time.monotonic() - self._start
        shown = {**row, "seconds": seconds}
        if row.get("dev") is not None:
            shown["dev"] = 100 * row["dev"]
        self.reporter.row(shown)
        self.checkpoint(lambda: self._best[1] if self._best else self.model)
        return config.max_minutes is None or seconds < 60 * config.max_minutes

    def finish(self) -> GraphModel:
        if self.dev and (not self.history or self.history[-1]["dev"] is None):
            self._score_dev(len(self.history))
        return self._best[1] if self._best else self.model

    def _score_dev(self, number: int) -> float:
        pairs = evaluate(self.model, self.dev)
        score = evaluation.accuracy(pairs)
        if self._best is None or score >= self._best[0]:
            summary = {"kept_pass": number, "dev_accuracy": evaluation.accuracy_by_type(pairs)}
            self._best = score, replace(self.model, summary=summary)
        return score


def _examples(
    graphs: Sequence[Ruled], schema: GraphSchema, config: CRFConfig
) -> tuple[list[TrainingGraph], Floats | None]:
    """Return the examples, and the factors that scaled their features, laid out like weights."""
    class_weights = _class_weights(graphs, schema, config)
    symmetries = schema.symmetries(config)
    examples = []
    largest = np.zeros(schema.size)  # of each feature's values
    encodings: list[Encoded] = []
    for graph, rules in graphs:
        problem = LabellingProblem(graph, rules, schema.names)
        encoded = encode(problem, schema)
        encodings.append(encoded)
        np.maximum.at(largest, encoded.shared[encoded.features], np.abs(encoded.values))
        examples.append(TrainingGraph(problem, encoded, class_weights, symmetries))
    if not config.scale:
        return examples, None
    for start, block, cells in zip(schema.starts, schema.blocks, schema.cells, strict=False):
        table = largest[start : start + len(block) * cells].reshape(len(block), cells)
        table[:] = table[:, :1]
    factors = 1 / np.where(largest > 1e-100, largest, 1)
    for example, encoded in zip(examples, encodings, strict=True):
        example.design = encoded.design(factors)
    return examples, factors


def _class_weights(
    graphs: Sequence[Ruled], schema: GraphSchema, config: CRFConfig
) -> dict[str, Floats]:
    weights = {node_type: np.ones(len(states)) for node_type, states in schema.states.items()}
    if config.balanced:
        for node_type, states in schema.states.items():
            node_sets = (graph.nodes[node_type] for graph, _ in graphs if node_type in graph.nodes)
            gold = [states.get(label) + 1 for nodes in node_sets for label in nodes.labels or ()]
            counts = np.bincount(gold, minlength=len(states) + 1)[1:]
            weights[node_type] = counts.sum() / np.maximum(np.count_nonzero(counts) * counts, 1)
    for name, given in config.class_weights.items():
        if (node_type := str(name)) not in weights:
            raise UsageError(
                f"class_weights: unknown type '{node_type}'.", suggest(node_type, weights)
            )
        for label, weight in given.items():
            weights[node_type][
                schema.states[node_type].find(label, node_type, Place("class_weights"))
            ] *= weight
    return weights
