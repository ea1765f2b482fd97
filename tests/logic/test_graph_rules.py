import random
from itertools import product

import numpy as np
import pytest
from logic_oracle import bindings, holds, random_formula, rule_set

from structkit.core.base.errors import InputError
from structkit.core.logic.graph_rules import GraphRules
from structkit.core.structures.factor_graph import OROUT, FactorGraphBuilder
from structkit.core.structures.typed_graph import EdgeSet, NodeSet, TypedGraph

LABELS = {"pixel": ["head", "tail", "none"], "picture": ["snake", "empty"]}
DECLARED = """pixel(t)@(head, tail, none)
picture(u)@(snake, empty)
next(t, t)
inside(t, u)
"""


def ground(tmp_path, text, counts, edges, name="a.rules", labels=LABELS):
    (tmp_path / name).write_text(text)
    builder = FactorGraphBuilder()
    variables = {
        kind: builder.add_variables(np.zeros((n, len(labels[kind])))) for kind, n in counts.items()
    }
    targets = {"next": "pixel", "inside": "picture"}
    sets = [
        EdgeSet("pixel", targets[k], np.array(v, int).reshape(-1, 2), k) for k, v in edges.items()
    ]
    graph = TypedGraph("g", {kind: NodeSet(n) for kind, n in counts.items()}, tuple(sets))
    grounded = GraphRules(tmp_path / name).ground(graph, labels, variables, builder)
    return builder.build(), grounded


def with_helpers(graph, nodes):
    """Extend the nodes' labels by the helper variables, each the output of an OROUT."""
    labels = np.concatenate([nodes, np.zeros(len(graph.sizes) - len(nodes))]).astype(int)
    rules = graph.constraints
    for number in np.flatnonzero(rules.operators == OROUT):
        *inputs, output = range(rules.starts[number], rules.starts[number + 1])
        truths = (labels[rules.variables[inputs]] == rules.labels[inputs]) != rules.negated[inputs]
        labels[rules.variables[output]] = truths.any()
    return labels


@pytest.mark.parametrize("seed", range(100))
def test_scores_and_constraints_equal_the_formulas(tmp_path, seed):
    rng = random.Random(seed)
    signature = {"pixel": "t", "picture": "u", "next": "tt", "inside": "tu"}
    scope = {"t": ["x", "y"], "u": ["p"]}
    body = random_formula(rng, 3 if seed % 2 else 2, scope, signature, {"t": "01", "u": ""}, LABELS)
    weight = None if seed % 3 == 0 else rng.choice([-2.0, 1.5])
    rule = f"forall x, y, p: {body}." if weight is None else f"{weight} forall x, y, p: {body}"
    pictures = rng.choice([0, 1, 2, 2])
    adjacency = {
        "next": np.random.default_rng(seed).random((3, 3)) < 0.4,
        "inside": np.random.default_rng(seed + 1).random((3, pictures)) < 0.6,
    }
    edges = {name: np.argwhere(matrix).tolist() * 2 for name, matrix in adjacency.items()}
    graph, grounded = ground(tmp_path, rule, {"pixel": 3, "picture": pictures}, edges)

    rules, domains = rule_set(DECLARED + rule)
    domains |= {"t": {"0": 0, "1": 1, "2": 2}, "u": dict.fromkeys(range(pictures))}
    for nodes in rng.sample(list(product(*[range(3)] * 3, *[range(2)] * pictures)), 20):
        world = {"pixel": np.eye(3)[list(nodes[:3])], "picture": np.eye(2)[list(nodes[3:])]}
        cases = bindings(rules.rules[0].variables, domains)
        truths = [holds(rules.rules[0].body, case, world | adjacency, domains) for case in cases]
        labels = with_helpers(graph, nodes)
        assert graph.allows(labels) == (weight is not None or all(truths)), rule
        score = graph.score(labels) + grounded.constant
        assert score == pytest.approx((weight or 0) * sum(truths)), rule


def test_work_grows_with_the_edges_not_the_pairs(tmp_path):
    n = 50_000
    text = """forall x, y, z: pixel(x)@(head) & next(x, y) & next(y, z) -> pixel(z)@(tail).
    0.5 forall x, y, l: next(x, y) & pixel(x, l) -> pixel(y, l)
    """
    chain = np.column_stack([np.arange(n - 1), np.arange(1, n)])
    graph, grounded = ground(tmp_path, text, {"pixel": n}, {"next": chain})
    assert len(graph.sizes) == n
    assert len(graph.edges) == 3 * (n - 1)
    assert [(list(made), place.line) for made, place in grounded.constraints] == [
        (list(range(n - 2)), 1)
    ]


def test_alchemy_files_declarations_and_weights_per_label(tmp_path):
    text = """part = {head, tail, none}
    pixel(node, part!)
    next(node, node)
    1 pixel(x, +l)
    4 pixel(x, +"tail")
    next(x, y) => pixel(y)@(none).
    """
    graph, grounded = ground(tmp_path, text, {"pixel": 1}, {}, "a.mln")
    assert [graph.score([k]) + grounded.constant for k in range(3)] == [1, 4, 1]
    assert len(graph.constraints) == 0


def test_integer_labels_zero_and_one_are_false_and_true(tmp_path):
    graph, _ = ground(tmp_path, "forall x: pixel(x).", {"pixel": 1}, {}, labels={"pixel": [0, 1]})
    assert [graph.allows([k]) for k in range(2)] == [False, True]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("forall x: pixle(x)@(head).", "Did you mean 'pixel'"),
        ("forall x: pixel(x)@(haed).", "Did you mean 'head'"),
        ("forall x: pixel(x).", "has labels, and none is named"),
        ("pixel(x)@(head)", "forall x:"),
        ("pixel(300)@(head).", "'300' is not a known pixel"),
        ("forall x, p: inside(p, x) -> picture(p)@(snake).", "'p' has type picture here"),
        ("forall x, y, z: pixel(x)@head | pixel(y)@tail | pixel(z)@none.", "the limit is"),
    ],
)
def test_faults_name_the_line(tmp_path, rule, message):
    with pytest.raises(InputError, match=message) as caught:
        ground(tmp_path, f"// first\n{rule}", {"pixel": 300, "picture": 1}, {"inside": [[0, 0]]})
    assert caught.value.line == 2
