"""The pystruct classes, reference vectors, and ten faults of pystruct 0.3.2 with ad3 2.2.1."""

import json

import numpy as np
import pytest

from structkit.core.base.errors import InputError, UsageError
from structkit.core.crf import solve_scores
from structkit.core.crf.pystruct import (
    ChainCRF,
    EdgeFeatureGraphCRF,
    FrankWolfeSSVM,
    GraphCRF,
    NodeTypeEdgeFeatureGraphCRF,
    OneSlackSSVM,
    StructuredPerceptron,
    UnsolvedError,
)

NO_EDGES = np.zeros((0, 2), int)


def vectors(corpora, name):
    return map(json.loads, (corpora / f"crf/vectors/{name}.jsonl").read_text().splitlines())


def best(unaries, constraints=None):
    """Label nodes without edges, through a typed model whose features are the scores."""
    sizes, n = [len(rows[0]) for rows in unaries], len(unaries)
    model = NodeTypeEdgeFeatureGraphCRF(n, sizes, sizes, np.zeros((n, n), int))
    x = [np.array(rows, float) for rows in unaries], [NO_EDGES] * n**2, [None] * n**2
    y = model.inference(
        x, np.concatenate([np.eye(k).ravel() for k in sizes]), constraints=constraints
    )
    return [each.tolist() for each in model.unflattenY(x, y)]


def sequences(count, labels=3):
    """Labels go round in order, and only the first node's features tell where they start."""
    Y = [(start + np.arange(4)) % labels for start in range(count)]
    return [np.eye(labels)[y] * (np.arange(4) == 0)[:, None] for y in Y], Y


@pytest.mark.parametrize("solver", ["auto", "toulbar2"])
@pytest.mark.parametrize("form", ["constraints", "constraints_pystruct"])
def test_map_problems(corpora, form, solver):
    problems = list(vectors(corpora, "map_problems"))
    assert len(problems) == 60
    for case in problems:
        n, optimum = len(case["n_states"]), case["optimum"]
        nodes = {t: {"scores": scores} for t, scores in enumerate(case["unaries"])}
        edges = [
            {"from": pair // n, "to": pair % n, "pairs": pairs, "scores": case["pairwise"][pair]}
            for pair, pairs in enumerate(case["edges"])
        ]
        found = solve_scores({"nodes": nodes, "edges": edges}, case[form], solver=solver)
        if optimum["feasible"]:
            assert (found.status, list(found.labels.values())) == ("optimal", optimum["labels"])
            assert found.score == pytest.approx(optimum["score"])
        else:
            assert (found.status, found.labels) == ("infeasible", None) and found.conflict


def test_joint_feature_vectors(corpora):
    cases = list(vectors(corpora, "joint_feature"))
    assert len(cases) == 10
    for case in cases:
        sizes = case["n_states"], case["n_features"], case["n_edge_features"]
        model = NodeTypeEdgeFeatureGraphCRF(
            len(sizes[0]), *sizes, l_class_weight=case["class_weight"]
        )
        x, y = (case["node_features"], case["edges"], case["edge_features"]), case["y_flat"]
        assert model.flattenY(case["y_per_type"]).tolist() == y
        assert model.size_joint_feature == case["size_joint_feature"]
        assert model.joint_feature(x, y) == pytest.approx(case["joint_feature"], abs=1e-7)
        assert model.loss(y, case["y_other_flat"]) == pytest.approx(case["loss"])
        problem, _ = model.scorer(case["w"]).problem(model.graph(x))
        tables = [np.ravel(table) for table in case["unaries"] + case["pairwise"]]
        assert problem.factors.scores == pytest.approx(np.concatenate(tables), abs=1e-7)


def test_flatten_and_unflatten():
    model = NodeTypeEdgeFeatureGraphCRF(2, [3, 5], [1, 1], [[1, 1], [1, 1]])
    flat = model.flattenY([[2, 0, 0], [3, 3, 4]])
    assert flat.tolist() == [2, 0, 0, 6, 6, 7]
    assert np.array_equal(model.unflattenY([np.ones((3, 1))] * 2, flat), [[2, 0, 0], [3, 3, 4]])


@pytest.mark.parametrize("learner", [FrankWolfeSSVM, OneSlackSSVM, StructuredPerceptron])
def test_a_script_ports_by_its_imports(learner):
    X, Y = sequences(6)
    fitted = learner(model=ChainCRF(), max_iter=30).fit(X, Y)
    assert fitted.score(X, Y) == 1 and fitted.w.shape == (3 * 3 + 9,)
    with pytest.raises(UsageError, match="nothing to score"):
        fitted.score([], [])
    (forced,) = fitted.predict(X[:1], constraints=[[("XOR", np.arange(4), 2, True)]])
    assert (forced == 2).sum() == 3


def test_undirected_edges_keep_the_lower_triangle():
    model, x = GraphCRF(3, 1), (np.ones((3, 1)), np.array([[0, 1], [1, 2]]))
    assert model.joint_feature(x, [2, 0, 2]).tolist() == [1, 0, 2, 0, 0, 0, 2, 0, 0]
    assert model.joint_feature(x, [1, 2, 2]).tolist() == [0, 1, 2, 0, 0, 0, 0, 1, 1]
    y, energy = model.inference(x, np.array([0, 0, 1, 0, 0, 0, 5, 0, 0]), return_energy=True)
    assert (y.tolist(), energy) == ([2, 0, 2], -12)


def test_symmetries_hold_in_the_joint_feature_in_inference_and_in_training():
    model = EdgeFeatureGraphCRF(
        2, 1, 2, symmetric_edge_features=[0], antisymmetric_edge_features=[1]
    )
    x = np.zeros((2, 1)), np.array([[0, 1]]), np.ones((1, 2))
    assert model.joint_feature(x, [0, 1])[2:].tolist() == [0, 0.5, 0.5, 0, 0, 0.5, -0.5, 0]
    assert model.inference(x, [0, 0, 3, 4, 0, 0, 0, 0, 0, 0]).tolist() == [0, 0]
    same, opposite = FrankWolfeSSVM(model, 5).fit([x], [[0, 1]]).w[2:].reshape(2, 2, 2)
    assert np.allclose(same, same.T) and np.allclose(opposite, -opposite.T) and opposite[0, 1] > 0


def test_fault_1_an_output_literal_of_type_0_counts():
    implies = ("IMPLY", [[], [0]], [[], 1], [[], False], (0, 0, 1, False))
    assert best([[[1, 0]], [[0, 5]]], [implies]) == [[1], [1]]


def test_fault_2_a_fractional_answer_is_not_rounded_into_a_violation():
    assert sorted(best([[[0, 1], [0, 1]]], [("XOR", [[0, 1]], [1], [False])])[0]) == [0, 1]


def test_fault_3_failed_inference_raises():
    with pytest.raises(UnsolvedError, match=r"infeasible.*constraints\[0\].*constraints\[1\]"):
        best([[[0, 1]]], [("OR", [0], 1, False), ("OR", [0], 1, True)])


def test_fault_4_large_scores_do_not_outbid_constraints():
    ring = [("ATMOSTONE", [i, (i + 1) % 15], 1, False) for i in range(15)]
    (y,) = best([[[0, 10_000 + i] for i in range(15)]], ring)
    assert y == [0] + [0, 1] * 7


def test_fault_5_each_graph_needs_its_list_of_constraints():
    X, Y = sequences(3)
    with pytest.raises(UsageError, match="1 lists of constraints for 3 graphs"):
        FrankWolfeSSVM(ChainCRF(), 1).fit(X, Y).predict(X, constraints=[[]])
    with pytest.raises(UsageError, match="where a list of them belongs"):
        FrankWolfeSSVM(ChainCRF(), 1).fit(X, Y).predict(X, constraints=[("OR", [0], 1, False)] * 3)


@pytest.mark.parametrize(
    ("node", "label", "cause"), [(2, 0, "out of range"), (1, -1, "unknown label")]
)
def test_fault_6_an_index_cannot_reach_a_neighbour(node, label, cause):
    with pytest.raises(InputError, match=cause):
        best([[[0, 1], [0, 1]], [[0, 1]]], [("OR", [[node], []], [label, []], [False, []])])


def test_fault_7_empty_constraints_and_forbidden_labels():
    with pytest.raises(UnsolvedError):
        best([[[0, 1]], [[0, 1]]], [("XOR", [[], []], [[], []], [[], []])])
    graph = {"nodes": {"a": {"scores": [[-np.inf, -1], [0, 2]]}}}
    found = solve_scores(graph, [("XOR", [0, 1], 1, False)])
    assert (found.labels, found.score) == ({"a": [1, 0]}, -1)


def test_fault_8_small_integer_labels_do_not_overflow():
    joint = ChainCRF(20, 1).joint_feature(np.zeros((2, 1)), np.array([19, 19], np.uint8))
    assert np.flatnonzero(joint[20:]).tolist() == [399]


@pytest.mark.parametrize("nodes", [2, 3])
def test_fault_9_max_product_without_edges(nodes):
    model, w = GraphCRF(3, 3, "max-product", directed=True), np.append(np.eye(3), np.ones(9))
    assert model.inference((np.eye(3)[::-1][:nodes], NO_EDGES), w).tolist() == [2, 1, 0][:nodes]


def test_fault_10_learner_options_do_not_crash():
    x, y = (np.eye(3), np.array([[0, 1], [1, 2], [2, 0]])), np.arange(3)
    for learner in (
        FrankWolfeSSVM(GraphCRF(), 9, check_dual_every=0),
        OneSlackSSVM(GraphCRF(), inference_cache=50),
    ):
        assert learner.fit([x, x], [y, y]).score([x], [y]) == 1


@pytest.mark.parametrize("y", [[0.5, 1.5], ["a", "b"], [0, np.nan], [0, None]])
def test_labels_must_be_whole_numbers(y):
    with pytest.raises(UsageError, match="not whole numbers"):
        FrankWolfeSSVM(ChainCRF()).fit([np.eye(2)], [np.array(y)])


def test_class_weights_and_gold_labels_must_fit_the_model():
    X, Y = sequences(3)
    with pytest.raises(UsageError, match="class weights do not fit"):
        FrankWolfeSSVM(ChainCRF(class_weight=[1, 2])).fit(X, Y)
    with pytest.raises(UsageError, match="outside 0 to 2"):
        FrankWolfeSSVM(ChainCRF(), 1).fit(X, Y).score(X, [y - 1 for y in Y])


PAIR = np.eye(2), np.array([[0, 1]])


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (EdgeFeatureGraphCRF(2, 2, 2), (*PAIR, None), "1 features for the edges"),
        (
            NodeTypeEdgeFeatureGraphCRF(1, [2], [2], [[0]]),
            [[part] for part in (*PAIR, np.ones((1, 3)))],
            "3 features for the edges from type 0 to 0, but the model has 0",
        ),
        (EdgeFeatureGraphCRF(), PAIR, "has 2 parts"),
        (GraphCRF(), (*PAIR, np.ones((1, 2))), "has 3 parts"),
        (ChainCRF(), np.ones(2), "not a matrix"),
        (EdgeFeatureGraphCRF(symmetric_edge_features=[1]), (*PAIR, [[1]]), "out of range"),
    ],
)
def test_a_graph_must_fit_the_model(model, x, message):
    with pytest.raises((InputError, UsageError), match=message):
        FrankWolfeSSVM(model).fit([x], [[0, 1]])


@pytest.mark.parametrize(("Y", "message"), [([[0]], "1 labels for 2"), ([], "differ in length")])
def test_scoring_needs_a_label_for_each_node(Y, message):
    ssvm = FrankWolfeSSVM(ChainCRF(), max_iter=1).fit([np.eye(2)], [[0, 1]])
    with pytest.raises(UsageError, match=message):
        ssvm.score([np.eye(2)], Y)


def test_the_objective_curve_rises():
    fitted = FrankWolfeSSVM(ChainCRF(), 5, tol=0).fit(*sequences(6))
    assert len(fitted.objective_curve_) == 5 and (np.diff(fitted.objective_curve_) > 0).all()
    assert repr(fitted.model).startswith("ChainCRF(n_states: [3]")
