"""A scikit-learn estimator over graphs given as dictionaries."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import msgspec
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from structkit.core.base.config import build_config, keyword_settings
from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg
from structkit.core.base.parallel import chunked, parallel_map
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.constraints.problem import LabellingProblem
from structkit.core.constraints.rule_files import as_rules
from structkit.core.crf import evaluation
from structkit.core.crf.arguments import Graph, Graphs, Labelling, as_graphs, with_rules
from structkit.core.crf.config import CRFConfig
from structkit.core.crf.model import GraphModel, describe_unknown
from structkit.core.crf.prediction import Prediction, predict
from structkit.core.crf.request import SolveRequest
from structkit.core.crf.schema import Key
from structkit.core.crf.training import Ruled, train
from structkit.core.structures.factor_graph import Floats
from structkit.core.structures.typed_graph import Label, TypedGraph

_DEFAULT = CRFConfig()


class CRF(BaseEstimator):  # type: ignore[misc]
    """A typed graph CRF. The parameters are the config keys of `crf-fit`, and four more.

    X is a graph file, or a list of dictionaries like its lines, in which arrays may stand for
    lists. y gives `{type: labels}` for each graph, and is not needed where the graphs hold their
    labels. `constraints` is a list that binds every graph, or the paths of one or more files.
    Those of `fit` that name no graph and no node stay in force, unless `model_constraints` is off.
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
        model_constraints: bool = True,
    ) -> None:
        self.learner = learner
        self.C = C
        self.passes = passes
        self.tolerance = tolerance
        self.max_minutes = max_minutes
        self.average = average
        self.iterations = iterations
        self.bias = bias
        self.scale = scale
        self.labels = labels
        self.class_weights = class_weights
        self.balanced = balanced
        self.symmetric = symmetric
        self.antisymmetric = antisymmetric
        self.dev_every = dev_every
        self.seed = seed
        self.solver = solver
        self.time_limit = time_limit
        self.threads = threads
        self.model_constraints = model_constraints

    def fit(
        self,
        X: Graphs,
        y: Iterable[Labelling] | None = None,
        *,
        dev: Graphs = (),
        constraints: Any = (),
        reporter: Reporter = SILENT,
    ) -> Self:
        """Train, and return the estimator. With `dev` graphs, keep the weights best on them."""
        config = config_from(self.get_params())
        SolveRequest(
            self.solver, self.time_limit
        )  # so that a fault shows before training, not after
        training = as_graphs(X, y)
        rules = as_rules(constraints)
        ruled = with_rules([*training, *as_graphs(dev, name="dev")], rules)
        graphs, held_out = ruled[: len(training)], ruled[len(training) :]
        self.model_ = train(
            graphs,
            config,
            dev=held_out,
            general=rules.for_graph(),
            threads=self._threads,
            reporter=reporter,
        )
        return self

    def solve(
        self,
        X: Graphs,
        constraints: Any = (),
        *,
        marginals: bool = False,
        nbest: int | None = None,
    ) -> list[Prediction]:
        """Return each graph's labels with their score and status, and more on request."""
        check_is_fitted(self)
        request = SolveRequest(self.solver, self.time_limit, marginals, nbest)
        return label_all(
            self.model_, self._ruled(as_graphs(X), constraints), request, self._threads
        )

    def predict(self, X: Graphs, constraints: Any = ()) -> list[dict[str, list[Label]] | None]:
        """Return `{type: labels}` for each graph, or None where no valid labelling was found."""
        return [found.labels for found in self.solve(X, constraints)]

    def predict_proba(self, X: Graphs, constraints: Any = ()) -> list[dict[str, Floats] | None]:
        """Return `{type: probabilities[node, label]}`, in the order of `classes_[type]`."""
        return [found.marginals for found in self.solve(X, constraints, marginals=True)]

    def score(
        self, X: Graphs, y: Iterable[Labelling] | None = None, constraints: Any = ()
    ) -> float:
        """Return the share of all nodes that get their gold label."""
        check_is_fitted(self)
        graphs = self._ruled(as_graphs(X, y), constraints)
        found = label_all(
            self.model_, graphs, SolveRequest(self.solver, self.time_limit), self._threads
        )
        pairs: evaluation.Pairs = Counter()
        for (graph, _), prediction in zip(graphs, found, strict=True):
            pairs.update(evaluation.compare(graph, prediction.labels))
        if not pairs:
            raise UsageError("no node has a gold label.", "Pass y, or graphs that hold labels.")
        return evaluation.accuracy(pairs)

    def _ruled(self, graphs: Sequence[TypedGraph], constraints: Any) -> list[Ruled]:
        rules = as_rules(constraints)
        if self.model_constraints:
            rules.add_kept(self.model_.rules)
        return with_rules(graphs, rules)

    @property
    def _threads(self) -> int | None:
        """As in scikit-learn, -1 asks for every core."""
        return self.threads and int(effective_n_jobs(self.threads))

    @property
    def classes_(self) -> dict[str, tuple[Label, ...]]:
        """The labels of each node type, in the order of their probabilities."""
        check_is_fitted(self)
        return {node_type: states.labels for node_type, states in self.model_.schema.states.items()}

    def save(self, path: PathArg) -> None:
        """Write the model file that `crf-predict` reads."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def load(cls, path: PathArg) -> Self:
        """Return a fitted estimator from a model file."""
        model = GraphModel.load(path)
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
    """Return one graph's best valid labels by the `scores` that it carries, from any model."""
    request = SolveRequest(solver, time_limit, marginals, nbest)
    [(checked, rules)] = with_rules(as_graphs([graph]), as_rules(constraints))
    return predict(LabellingProblem(checked, rules), request)


def label_all(
    model: GraphModel, graphs: Sequence[Ruled], request: SolveRequest, threads: int | None
) -> list[Prediction]:
    """Return a prediction for each graph, and warn of parts that the model cannot score."""
    unknown: set[Key] = set()

    def label(batch: Sequence[Ruled]) -> list[Prediction]:
        found = []
        for ruled in batch:
            problem, keys = model.problem(*ruled)
            unknown.update(keys)
            found.append(predict(problem, request))
        return found

    batches = chunked(graphs, 1 + len(graphs) // 32)
    done = [found for batch in parallel_map(label, batches, threads=threads) for found in batch]
    for message in sorted(map(describe_unknown, unknown)):
        warnings.warn(message, stacklevel=3)
    return done


def config_from(parameters: Mapping[str, Any]) -> CRFConfig:
    """Return the config among an estimator's parameters, checked as a config file would be."""
    keys = CRFConfig.__struct_fields__
    given = {key: value for key, value in parameters.items() if key in keys}
    return build_config(CRFConfig, keyword_settings(given))
