"""A scikit-learn estimator over graphs given as dictionaries."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import msgspec
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from structkit.core.base.config import Setting, build_config
from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg
from structkit.core.base.parallel import chunked, parallel_map
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.crf import evaluation
from structkit.core.crf.config import CRFConfig
from structkit.core.crf.model import Model
from structkit.core.crf.prediction import Prediction, Request, predict
from structkit.core.crf.problem import Problem, Rules
from structkit.core.crf.rule_files import RuleFiles
from structkit.core.crf.training import Ruled, train
from structkit.core.formats import fields
from structkit.core.formats.constraints import parse_constraints
from structkit.core.formats.graphs import parse_graph
from structkit.core.structures.factor_graph import Scores
from structkit.core.structures.typed_graph import Label, Place

Graph: TypeAlias = Mapping[str, Any]
Labelling: TypeAlias = Mapping[str, Sequence[Label]]
_DEFAULT = CRFConfig()


class CRF(BaseEstimator):  # type: ignore[misc]
    """A typed graph CRF. The parameters are the config keys of `crf-fit`, and three more.

    X is a list of graphs, each a dictionary like a line of a graph file; numpy and scipy arrays
    may stand for lists. y gives `{type: labels}` for each graph, and is not needed where the
    graphs hold their labels. `constraints` binds every graph: a list, or the path of a file.
    """

    def __init__(
        self,
        *,
        learner: str = _DEFAULT.learner,
        C: float = _DEFAULT.C,
        passes: int = _DEFAULT.passes,
        tolerance: float = _DEFAULT.tolerance,
        max_minutes: float | None = None,
        average: bool = _DEFAULT.average,
        iterations: int = _DEFAULT.iterations,
        bias: bool = _DEFAULT.bias,
        scale: bool = _DEFAULT.scale,
        labels: Labelling | None = None,
        class_weights: Mapping[str, Mapping[Label, float]] | None = None,
        balanced: bool = _DEFAULT.balanced,
        symmetric: Sequence[str | int] = (),
        antisymmetric: Sequence[str | int] = (),
        dev_every: int = _DEFAULT.dev_every,
        seed: int = _DEFAULT.seed,
        solver: str = "auto",
        time_limit: float | None = 10.0,
        threads: int | None = None,
    ) -> None:
        self.learner, self.C, self.passes, self.tolerance = learner, C, passes, tolerance
        self.max_minutes, self.average, self.iterations = max_minutes, average, iterations
        self.bias, self.scale, self.labels = bias, scale, labels
        self.class_weights, self.balanced = class_weights, balanced
        self.symmetric, self.antisymmetric = symmetric, antisymmetric
        self.dev_every, self.seed = dev_every, seed
        self.solver, self.time_limit, self.threads = solver, time_limit, threads

    def fit(
        self,
        X: Iterable[Graph],
        y: Iterable[Labelling] | None = None,
        *,
        dev: Iterable[Graph] = (),
        constraints: Any = (),
        reporter: Reporter = SILENT,
    ) -> Self:
        graphs, held_out = _ruled(X, y, constraints), _ruled(dev, None, constraints, "dev")
        config = config_from(self.get_params())
        self.model_ = train(graphs, config, dev=held_out, threads=self.threads, reporter=reporter)
        return self

    def solve(
        self,
        X: Iterable[Graph],
        constraints: Any = (),
        *,
        marginals: bool = False,
        nbest: int | None = None,
    ) -> list[Prediction]:
        """Give each graph's labels with their score and status, and more on request."""
        check_is_fitted(self)
        request = Request(self.solver, self.time_limit, marginals, nbest)
        return label_all(self.model_, _ruled(X, None, constraints), request, self.threads)

    def predict(
        self, X: Iterable[Graph], constraints: Any = ()
    ) -> list[dict[str, list[Label]] | None]:
        """Give `{type: labels}` for each graph, or None where no valid labelling was found."""
        return [found.labels for found in self.solve(X, constraints)]

    def predict_proba(
        self, X: Iterable[Graph], constraints: Any = ()
    ) -> list[dict[str, Scores] | None]:
        """Give `{type: probabilities[node, label]}`, in the order of `classes_[type]`."""
        return [found.marginals for found in self.solve(X, constraints, marginals=True)]

    def score(
        self, X: Iterable[Graph], y: Iterable[Labelling] | None = None, constraints: Any = ()
    ) -> float:
        """Give the share of all nodes that get their gold label."""
        check_is_fitted(self)
        graphs = _ruled(X, y, constraints)
        found = label_all(self.model_, graphs, Request(self.solver, self.time_limit), self.threads)
        pairs: evaluation.Pairs = Counter()
        for (graph, _), prediction in zip(graphs, found, strict=True):
            pairs.update(evaluation.compare(graph, prediction.labels))
        if not pairs:
            raise UsageError("no node has a gold label.", "Pass y, or graphs that hold labels.")
        return evaluation.accuracy(pairs)

    @property
    def classes_(self) -> dict[str, tuple[Label, ...]]:
        return {kind: states.labels for kind, states in self.model_.schema.states.items()}

    def save(self, path: PathArg) -> None:
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def load(cls, path: PathArg) -> Self:
        model = Model.load(path)
        estimator = cls(**msgspec.structs.asdict(model.config))
        estimator.model_ = model
        return estimator


def solve_scores(
    graph: Graph,
    constraints: Any = (),
    *,
    solver: str = "auto",
    time_limit: float | None = 10.0,
    marginals: bool = False,
    nbest: int | None = None,
) -> Prediction:
    """Label one graph by the `scores` that it carries, from whatever model they came."""
    request = Request(solver, time_limit, marginals, nbest)
    return predict(Problem(*_ruled([graph], None, constraints)[0]), request)


def label_all(
    model: Model, graphs: Sequence[Ruled], request: Request, threads: int | None
) -> list[Prediction]:
    def label(batch: Sequence[Ruled]) -> list[Prediction]:
        return [predict(model.problem(*ruled)[0], request) for ruled in batch]

    batches = chunked(graphs, 1 + len(graphs) // 32)
    return [found for batch in parallel_map(label, batches, threads=threads) for found in batch]


def config_from(parameters: Mapping[str, Any]) -> CRFConfig:
    """Check parameters, which may hold numpy values, as a config file's would be."""
    given = {
        k: v for k, v in parameters.items() if k in CRFConfig.__struct_fields__ and v is not None
    }
    plain = msgspec.to_builtins(
        given, enc_hook=lambda v: v.tolist() if hasattr(v, "tolist") else list(v)
    )
    return build_config(
        CRFConfig, [Setting(key, value, "parameters") for key, value in plain.items()]
    )


def _ruled(
    graphs: Iterable[Graph],
    labellings: Iterable[Labelling] | None,
    constraints: Any,
    name: str = "X",
) -> list[Ruled]:
    given = list(graphs)
    if labellings is not None:
        if len(y := list(labellings)) != len(given):
            raise UsageError(
                f"y has {len(y)} entries for {len(given)} graphs.", "Give one for each."
            )
        given = [
            _labelled(*pair, Place(f"y[{i}]")) for i, pair in enumerate(zip(given, y, strict=True))
        ]
    parsed = [parse_graph(graph, Place(f"{name}[{i}]"), i) for i, graph in enumerate(given)]
    if isinstance(constraints, str | os.PathLike):
        files = RuleFiles([constraints])
        return [(graph, files.binding(graph.id)) for graph in parsed]
    rules = Rules(
        parse_constraints(() if constraints is None else constraints, Place("constraints"))
    )
    return [(graph, rules) for graph in parsed]


def _labelled(graph: Graph, labelling: Any, place: Place) -> Graph:
    nodes = graph["nodes"]
    if fields.is_list(labelling) and len(nodes) == 1:
        labelling = dict.fromkeys(nodes, labelling)
    if not isinstance(labelling, Mapping):
        raise place.error("this does not map types to labels.", "Give {type: labels}.")
    own = {kind: {**dict(given), "labels": labelling.get(kind)} for kind, given in nodes.items()}
    return {**graph, "nodes": own}
