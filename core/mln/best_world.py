"""The most probable world that obeys the hard rules, through the CRF's solver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from structkit.core.inference.solve import solve
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Values
from structkit.core.mln.network import ground
from structkit.core.mln.problem import InferenceProblem


@dataclass(frozen=True)
class BestWorld:
    """`values` is 1 or 0 for each query; NaN where no world was found.

    `score` is the weight of the groundings that hold, plus the log-probability of soft evidence.
    `conflict` lists hard rules that cannot all hold with the facts.
    """

    status: str
    values: Values
    score: float | None
    groundings: int
    conflict: Sequence[Rule] = ()


def best_world(
    problem: InferenceProblem, time_limit: float | None = None, solver: str = "auto"
) -> BestWorld:
    """Return the queries' values in the best world that is found in `time_limit` seconds."""
    network = ground(problem, problem.rules.rules)
    graph = network.graph
    solution = solve(graph, time_limit=time_limit, solver=solver, explain=False)
    if solution.labels is None:
        conflict = network.conflict() if solution.status == "infeasible" else []
        unknown = np.full(len(problem.gold), np.nan)
        return BestWorld(solution.status, unknown, None, network.groundings, conflict)
    values, cells = problem.observed(), network.query_cells()
    values[cells >= 0] = np.isin(cells[cells >= 0], graph.starts[:-1] + solution.labels)
    return BestWorld(solution.status, values, solution.score + network.constant, network.groundings)
