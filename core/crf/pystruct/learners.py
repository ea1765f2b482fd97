"""pystruct's learners. Options that only steer its optimisers are accepted and have no effect."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from structkit.core.base.errors import UsageError
from structkit.core.constraints.problem import NO_RULES
from structkit.core.crf.estimator import config_from
from structkit.core.crf.pystruct.models import NodeTypeEdgeFeatureGraphCRF
from structkit.core.crf.training import train
from structkit.core.structures.factor_graph import Indices

_MOST_ONE_SLACK_PASSES = 200


def _relative_gap(tol: float) -> float:
    """pystruct's tol is an absolute gap, which scripts set far above any sensible relative one."""
    return min(max(tol, 0), 0.01)


def _refuse_negativity(constraint: Any) -> None:
    if constraint is not None:
        remedy = "Leave it out: inference here does not need submodular weights."
        raise UsageError("negativity_constraint is not offered.", remedy)


class _Learner(BaseEstimator, ABC):  # type: ignore[misc]
    model: NodeTypeEdgeFeatureGraphCRF
    n_jobs: int

    def _keep(self, parameters: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, parameters[name])

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """Return the config keys that stand for this learner's parameters."""

    def fit(
        self,
        X: Sequence[Any],
        Y: Sequence[Any],
        constraints: Any = None,
        initialize: bool = True,
        warm_start: bool = False,
    ) -> Self:
        """Learn `w`. `constraints`, one list for each graph, then bind in training."""
        per_graph = [None] * len(X) if constraints is None else constraints
        if not len(X) == len(Y) == len(per_graph):
            raise UsageError(
                "X, Y and the constraints differ in length.", "Give one entry a graph."
            )
        if warm_start:
            raise UsageError("warm_start is not offered.", "Fit again, with a larger max_iter.")
        if initialize:
            self.model.initialize(X, Y)
        graphs = [
            (self.model.graph_to_solve(x, Y[i], i, per_graph[i]), NO_RULES) for i, x in enumerate(X)
        ]
        config = config_from(self.model.settings() | self._settings())
        threads = effective_n_jobs(self.n_jobs)
        self.model_ = train(graphs, config, schema=self.model.schema(), threads=threads)
        self.w = self.model.public_weights(self.model_.weights)
        self.objective_curve_ = [row["dual"] for row in self.model_.history if "dual" in row]
        if "tol" in self._get_param_names():
            self._check_convergence(config.tolerance)
        return self

    def _check_convergence(self, relative_tolerance: float) -> None:
        """Warn unless the duality gap is within this share of the objective."""
        summary = self.model_.summary
        gap = summary.get("gap", 0)
        if gap > relative_tolerance:
            capped = summary["passes"] < self.max_iter
            warnings.warn(
                f"{type(self).__name__} did not converge: after {summary['passes']} passes, the "
                f"duality gap is {gap:.2g} of the objective. Lower C, or raise max_iter"
                f"{' with FrankWolfeSSVM, which makes as many passes as that' if capped else ''}.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def predict(self, X: Sequence[Any], constraints: Any = None) -> list[Indices]:
        """Label the graphs; `constraints` holds one list of tuples for each."""
        check_is_fitted(self, "w")
        threads = effective_n_jobs(self.n_jobs)
        return self.model.batch_inference(X, self.w, constraints=constraints, threads=threads)

    def score(self, X: Sequence[Any], Y: Sequence[Any]) -> float:
        """Return one minus the loss, as a share of the greatest possible."""
        if len(X) != len(Y):
            raise UsageError("X and Y differ in length.", "Give one entry a graph.")
        greatest = sum(map(self.model.max_loss, Y))
        if not greatest:
            raise UsageError("there is nothing to score.", "Give at least one labelled node.")
        losses = [self.model.loss(y, found) for y, found in zip(Y, self.predict(X), strict=True)]
        return 1 - float(np.sum(losses) / greatest)


class FrankWolfeSSVM(_Learner):
    """A structured SVM. `max_iter` counts passes, and `tol` is the relative duality gap."""

    def __init__(
        self,
        model: NodeTypeEdgeFeatureGraphCRF,
        max_iter: int = 1000,
        C: float = 1.0,
        verbose: int = 0,
        n_jobs: int = 1,
        show_loss_every: int = 0,
        logger: Any = None,
        batch_mode: bool = False,
        line_search: bool = True,
        check_dual_every: int = 10,
        tol: float = 0.001,
        do_averaging: bool = True,
        sample_method: str = "perm",
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _settings(self) -> dict[str, Any]:
        state = self.random_state
        seed = state.randint(2**31) if isinstance(state, np.random.RandomState) else state
        limits = {"passes": self.max_iter, "tolerance": _relative_gap(self.tol)}
        return {"C": self.C, **limits, "average": self.do_averaging, "seed": seed}


class OneSlackSSVM(_Learner):
    """The same objective, by Frank-Wolfe. A pass does more than a cutting plane, so 200 at most."""

    def __init__(
        self,
        model: NodeTypeEdgeFeatureGraphCRF,
        max_iter: int = 10000,
        C: float = 1.0,
        check_constraints: bool = False,
        verbose: int = 0,
        negativity_constraint: Any = None,
        n_jobs: int = 1,
        break_on_bad: bool = False,
        show_loss_every: int = 0,
        tol: float = 0.001,
        inference_cache: int = 0,
        inactive_threshold: float = 1e-5,
        inactive_window: int = 50,
        logger: Any = None,
        cache_tol: Any = "auto",
        switch_to: Any = None,
    ) -> None:
        self._keep(locals())

    def _settings(self) -> dict[str, Any]:
        _refuse_negativity(self.negativity_constraint)
        passes = min(self.max_iter, _MOST_ONE_SLACK_PASSES)
        return {"C": self.C, "passes": passes, "tolerance": _relative_gap(self.tol)}


class NSlackSSVM(_Learner):
    """The same objective, by Frank-Wolfe."""

    def __init__(
        self,
        model: NodeTypeEdgeFeatureGraphCRF,
        max_iter: int = 100,
        C: float = 1.0,
        check_constraints: bool = True,
        verbose: int = 0,
        negativity_constraint: Any = None,
        n_jobs: int = 1,
        break_on_bad: bool = False,
        show_loss_every: int = 0,
        batch_size: int = 100,
        tol: float = 0.001,
        inactive_threshold: float = 1e-5,
        inactive_window: int = 50,
        logger: Any = None,
        switch_to: Any = None,
    ) -> None:
        self._keep(locals())

    def _settings(self) -> dict[str, Any]:
        _refuse_negativity(self.negativity_constraint)
        return {"C": self.C, "passes": self.max_iter, "tolerance": _relative_gap(self.tol)}


class SubgradientSSVM(_Learner):
    """The same objective, by Frank-Wolfe, which finds its own step sizes."""

    def __init__(
        self,
        model: NodeTypeEdgeFeatureGraphCRF,
        max_iter: int = 100,
        C: float = 1.0,
        verbose: int = 0,
        momentum: float = 0.0,
        learning_rate: Any = "auto",
        n_jobs: int = 1,
        show_loss_every: int = 0,
        decay_exponent: float = 1,
        break_on_no_constraints: bool = True,
        logger: Any = None,
        batch_size: int | None = None,
        decay_t0: float = 10,
        averaging: str | None = None,
        shuffle: bool = False,
    ) -> None:
        self._keep(locals())

    def _settings(self) -> dict[str, Any]:
        return {"C": self.C, "passes": self.max_iter}


class StructuredPerceptron(_Learner):
    def __init__(
        self,
        model: NodeTypeEdgeFeatureGraphCRF,
        max_iter: int = 100,
        verbose: int = 0,
        batch: bool = False,
        decay_exponent: float = 0,
        decay_t0: float = 10,
        average: bool | int = False,
        n_jobs: int = 1,
        logger: Any = None,
    ) -> None:
        self._keep(locals())

    def _settings(self) -> dict[str, Any]:
        return {
            "learner": "perceptron",
            "passes": self.max_iter,
            "average": self.average is not False,
        }
