"""What constraints cost: a count over many nodes, BIO as a rule, and the solver's time limit."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from _common import best_cpu_seconds, save
from numpy.typing import NDArray

from structkit.core.constraints.problem import LabellingProblem
from structkit.core.constraints.rule_files import RuleFiles
from structkit.core.crf.prediction import Prediction, predict
from structkit.core.crf.request import SolveRequest
from structkit.core.formats.graphs import parse_graph
from structkit.core.inference.marginals import marginals
from structkit.core.inference.solve import solve
from structkit.core.structures.factor_graph import FactorGraph, FactorGraphBuilder
from structkit.core.structures.typed_graph import Place
from timed import Run, Table

LABELS = 5
BIO_WORDS = 512
BIO_STATES = ["O", *(f"{part}{kind}" for kind in range(4) for part in "BI")]


def costs(run: Run) -> Table:
    nodes, repeats = run.size(10_000, 100), run.size(5)
    counted = chain_with_at_most_three(nodes)
    assert solve(counted).status == "optimal" and marginals(counted).exact
    as_table, as_rule = bio_solvers(run.folder)
    np.testing.assert_allclose(as_rule().marginals["w"], as_table().marginals["w"], atol=1e-9)
    contenders: dict[str, Callable[[], object]] = {
        f"At most 3 on a chain of {nodes:,} nodes: best labels": partial(solve, counted),
        "Its exact marginals": partial(marginals, counted),
        f"BIO on {BIO_WORDS} words as tables of `-inf`, with marginals": as_table,
        "The same as a rule file, already read": as_rule,
    }
    rows = [["Problem", "Milliseconds"]]
    for name, seconds in best_cpu_seconds(contenders, repeats).items():
        rows.append([name, f"{1000 * seconds:.1f}"])
    return Table(f"Scores are random; best of {repeats}.", rows, at_the_time_limit(run))


def chain_with_at_most_three(nodes: int) -> FactorGraph:
    random, builder = np.random.default_rng(0), FactorGraphBuilder()
    index = builder.add_variables(random.normal(size=(nodes, LABELS)))
    pairs = np.column_stack([index[:-1], index[1:]])
    builder.add_edges(pairs, random.normal(size=(LABELS, LABELS)))
    builder.add_constraints("ATMOST", [index], k=3)
    return builder.build()


def bio_solvers(folder: Path) -> tuple[Callable[[], Prediction], Callable[[], Prediction]]:
    """Return two ways to label one chain: with BIO in its tables, and with BIO as rules."""
    random, n_states = np.random.default_rng(0), len(BIO_STATES)
    scores = random.normal(size=(BIO_WORDS, n_states))
    transitions = random.normal(size=(n_states, n_states))
    allowed = [[b[0] != "I" or a[1:] == b[1:] for b in BIO_STATES] for a in BIO_STATES]
    rule = "forall x, y: next(x, y) & w(y)@(I{0}) -> w(x)@(B{0}, I{0}).\n"
    rule_file = save(folder / "bio.rules", "".join(map(rule.format, range(4))))

    def solver(table: NDArray[Any], files: list[Path]) -> Callable[[], Prediction]:
        pairs = np.arange(BIO_WORDS - 1)[:, None] + np.arange(2)
        edges = {"name": "next", "pairs": pairs, "scores": np.tile(table, (len(pairs), 1, 1))}
        graph = {"nodes": {"w": {"states": BIO_STATES, "scores": scores}}, "edges": [edges]}
        rules, request = RuleFiles(files).for_graph(), SolveRequest(marginals=True)
        return lambda: predict(LabellingProblem(parse_graph(graph, Place("bio")), rules), request)

    return solver(np.where(allowed, transitions, -np.inf), []), solver(transitions, [rule_file])


def at_the_time_limit(run: Run) -> str:
    side, limit = run.size(50, 3), 2
    random, builder = np.random.default_rng(0), FactorGraphBuilder()
    index = builder.add_variables(random.normal(size=(side**2, LABELS))).reshape(side, side)
    for first, second in ((index[:, :-1], index[:, 1:]), (index[:-1], index[1:])):
        pairs = np.column_stack([first.ravel(), second.ravel()])
        builder.add_edges(pairs, random.normal(size=(len(pairs), LABELS, LABELS)))
    grid = builder.build()
    start = time.perf_counter()
    found = solve(grid, time_limit=limit)
    return (
        f"Given {limit} s for a {side}×{side} grid with a random table on each edge, the solver "
        f"returns `{found.status}` after {time.perf_counter() - start:.1f} s by the clock, "
        f"{1 - found.score / found.bound:.0%} below its bound. It reads the clock between steps, "
        "so one step on a very large graph can outlast a short limit."
    )
