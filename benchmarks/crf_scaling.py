"""CRF inference: growth with ten times the nodes, grids, and the time limit."""

import sys
import time

import numpy as np
from _common import ROOT, best_cpu_seconds, report

from structkit.core.inference._ad3 import Relaxation
from structkit.core.inference.simplify import to_counts
from structkit.core.inference.solve import solve
from structkit.core.structures.factor_graph import FactorGraphBuilder

sys.path.append(str(ROOT / "tests"))
from factor_graph_oracle import grid


def chain(nodes, labels=10):
    random, builder = np.random.default_rng(0), FactorGraphBuilder()
    index = builder.add_variables(random.normal(size=(nodes, labels)))
    tables = random.normal(size=(nodes - 1, labels, labels))
    builder.add_edges(np.column_stack([index[:-1], index[1:]]), tables)
    graph = builder.build()
    return lambda: solve(graph)


def iterations(side):
    """Ten iterations from the same state, on a grid where no factor comes to rest."""
    graph = grid(side, 5)
    relaxation = Relaxation(graph, to_counts(graph.constraints))
    relaxation.load(graph.scores)
    start = relaxation.snapshot()

    def run():
        relaxation.restore(*start)
        relaxation.iterate(10)

    return run


def growth(small, large):
    """Time ten copies of the small problem, so that it leaves the cache; and one, ten times."""
    contenders = {
        "small": lambda: [run() for run in small],
        "cached": lambda: [small[0]() for _ in small],
        "large": large,
    }
    seconds = best_cpu_seconds(contenders, repeats=5)
    each = {name: seconds[name] / len(small) for name in ("small", "cached")}
    return seconds | each | {f"ratio to {name}": seconds["large"] / each[name] for name in each}


def timed(graph, limit):
    start, own = time.perf_counter(), time.process_time()
    found = solve(graph, time_limit=limit)
    seconds = {"wall_s": time.perf_counter() - start, "own_cpu_s": time.process_time() - own}
    return {"status": found.status, "score": found.score, "bound": found.bound, **seconds}


results = {
    "chain, 10,000 and 100,000 nodes": growth([chain(10_000) for _ in range(10)], chain(100_000)),
    "10 AD3 iterations, 2,500 and 24,964 nodes": growth(
        [iterations(50) for _ in range(10)], iterations(158)
    ),
}
for side, labels in ((20, 11), (50, 5), (50, 11)):
    results[f"Potts {side}x{side}, {labels}"] = timed(grid(side, labels, potts=True), 10)
for side, labels, limit in ((20, 5, 0.1), (20, 11, 2), (50, 5, 2), (200, 5, 2)):
    results[f"dense {side}x{side}, {labels}, {limit} s"] = timed(grid(side, labels), limit)
report(results)
