"""Labelling one graph."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from structkit.core.constraints.problem import LabellingProblem
from structkit.core.crf.request import SolveRequest
from structkit.core.inference.marginals import marginals
from structkit.core.inference.nbest import next_best
from structkit.core.inference.solution import Deadline, Status
from structkit.core.inference.solve import solve
from structkit.core.structures.factor_graph import Floats
from structkit.core.structures.typed_graph import Label

_SHARE_FOR_THE_BEST = 0.6
"""Of the time limit, where marginals or further labellings must be found as well."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """`labels[type][node]` obeys every constraint; it is None if `infeasible` or `unknown`.

    No valid labelling scores above `bound`. `conflict` says where constraints that cannot hold
    together were written. `marginals[type][node, label]` follows the order of `states[type]`.
    """

    id: Any
    labels: dict[str, list[Label]] | None
    score: float | None
    status: Status
    bound: float | None
    conflict: list[str] = field(default_factory=list)
    states: dict[str, tuple[Label, ...]] = field(default_factory=dict)
    marginals: dict[str, Floats] | None = None
    marginals_exact: bool = False
    nbest: list[tuple[dict[str, list[Label]], float]] = field(default_factory=list)
    nbest_exact: bool = False

    def failure(self) -> str:
        """Return the end of a sentence that tells why there are no labels."""
        if self.status == "unknown":
            return "is unsolved; raise `time_limit=`."
        if self.conflict:
            return f"is infeasible; these conflict: {'; '.join(self.conflict[:8])}."
        return "is infeasible; its -inf scores forbid every labelling."

    def record(self, request: SolveRequest) -> dict[str, Any]:
        """Return the line that `crf-predict` writes."""
        record = {"id": self.id, "labels": self.labels, "score": self.score, "status": self.status}
        if self.status == "infeasible":
            record["conflict"] = self.conflict
        elif self.status != "optimal":
            record["bound"] = self.bound
        if request.marginals:
            lists = self.marginals and {
                node_type: p.tolist() for node_type, p in self.marginals.items()
            }
            record.update(states=self.states, marginals=lists, marginals_exact=self.marginals_exact)
        if request.nbest:
            record["nbest"] = [{"labels": labels, "score": score} for labels, score in self.nbest]
            record["nbest_exact"] = self.nbest_exact
        return record


def predict(problem: LabellingProblem, request: SolveRequest) -> Prediction:
    """Return a graph's best valid labels, and the marginals and runners-up that were asked for."""
    factors = problem.factors
    deadline = Deadline.after(request.time_limit)
    wants_several = request.nbest is not None and request.nbest > 1
    time_limit = request.time_limit
    if time_limit is not None and (request.marginals or wants_several):
        time_limit *= _SHARE_FOR_THE_BEST

    best = solve(factors, time_limit=time_limit, solver=request.solver)
    if best.status == "infeasible":
        # Rules that were folded into the scores can be named only as constraints of their own.
        unfolded = problem.unfolded()
        if unfolded is not problem:
            explained = solve(unfolded.factors, time_limit=min(deadline.left, 1e9))
            problem = unfolded
            best = replace(best, conflict=explained.conflict)

    extras: dict[str, Any] = {}
    if request.marginals and best.labels is not None:
        found = marginals(factors, deadline.share(0.5 if wants_several else 1.0))
        extras.update(marginals=problem.by_type(found.values), marginals_exact=found.exact)
    if request.nbest:
        ranked, is_exact = next_best(factors, best, request.nbest, deadline, request.solver)
        extras["nbest_exact"] = is_exact
        extras["nbest"] = [
            (problem.labels(solution.labels), solution.score + problem.constant)
            for solution in ranked
            if solution.labels is not None
        ]
        if ranked and best.status == "feasible" and ranked[0].score > best.score:
            best = replace(best, labels=ranked[0].labels, score=ranked[0].score)

    type_names = [node_type for node_type in problem.variables if node_type in problem.states]
    return Prediction(
        id=problem.graph.id,
        labels=None if best.labels is None else problem.labels(best.labels),
        score=None if best.labels is None else best.score + problem.constant,
        status=best.status,
        bound=best.bound + problem.constant if math.isfinite(best.bound) else None,
        conflict=[str(place) for place in problem.sources(best.conflict)],
        states={node_type: problem.states[node_type].labels for node_type in type_names},
        **extras,
    )
