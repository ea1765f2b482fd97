"""Rules about neighbours fold into the edges' tables, and mean what their groundings do."""

from itertools import product

import numpy as np
import pytest

from structkit.core.constraints.problem import LabellingProblem
from structkit.core.constraints.rule_files import RuleFiles
from structkit.core.crf import solve_scores
from structkit.core.formats.graphs import parse_graph
from structkit.core.structures.typed_graph import Place

BIO = "forall x, y: next(x, y) & w(y)@(I) -> w(x)@(B, I)."


def words(size, pairs=None):
    scores = np.random.default_rng(size).normal(size=(size, 3))
    pairs = pairs or [[i, i + 1] for i in range(size - 1)]
    nodes = {"w": {"states": ["B", "I", "O"], "scores": scores}}
    return {"nodes": nodes, "edges": [{"name": "next", "pairs": pairs}]}


@pytest.mark.parametrize(
    ("rule", "folds"),
    [
        (BIO, True),
        ("forall x, y: next(y, x) -> (w(x, B) <-> ~w(y, O)).", True),
        ("forall x, y: ~next(x, y) | w(y)@(B, O).", True),
        ("forall x, y: next(x, y) -> w(x)@(I).\n" + BIO, True),
        ("forall x, y: next(x, y) <-> w(y)@(B).", False),
        ("forall x, y: next(x, y) & next(y, x) -> w(y)@(B).", False),
        ("forall x, y: next(x, y) & x != y -> w(y)@(B).", False),
        ("forall x, y, l: next(x, y) & w(x, l) -> ~w(y, l).", False),
        ("forall x, y: next(x, y) & w(x)@(B) -> w(0)@(B).", False),
        ("forall x, y, z: next(x, y) & w(x)@(B) -> w(z)@(B, I).", False),
        ("forall x: next(x, x) -> w(x)@(B).", False),
        ("1.5 " + BIO[:-1], False),
    ],
)
def test_a_table_allows_what_the_groundings_allow(tmp_path, rule, folds):
    (tmp_path / "r.rules").write_text(rule)
    graph = parse_graph(words(4, [[0, 1], [1, 0], [1, 2], [3, 3], [1, 2]]), Place("g"))
    folded = LabellingProblem(graph, RuleFiles([tmp_path / "r.rules"]).for_graph())
    grounded = folded.unfolded()
    assert (grounded is not folded) == folds
    assert not (folds and len(folded.factors.constraints))
    for labels in product(range(3), repeat=4):
        assert folded.factors.allows(labels) == grounded.factors.allows(labels)


@pytest.mark.parametrize("form", ["table rule", "grounded rule", "constraints"])
def test_bio_leaves_a_chain_with_exact_marginals(tmp_path, form):
    graph, constraints = words(6), tmp_path / "r.rules"
    constraints.write_text(BIO if form == "table rule" else BIO.replace("&", "& x != y &"))
    if form == "constraints":
        constraints = [("ATMOSTONE", [i, i + 1], ["O", "I"], False) for i in range(5)]
    found = solve_scores(graph, constraints, marginals=True)

    scores, expected = graph["nodes"]["w"]["scores"], np.zeros((6, 3))
    for labels in product(range(3), repeat=6):
        if "21" not in "".join(map(str, labels)):
            expected[range(6), labels] += np.exp(scores[range(6), labels].sum())
    assert found.marginals_exact
    assert found.marginals["w"] == pytest.approx(expected / expected[0].sum())
