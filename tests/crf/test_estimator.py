"""What the estimator takes from a Python caller, and what it refuses."""

import numpy as np
import pytest
import scipy.sparse

from structkit.core.base.errors import InputError, UsageError
from structkit.core.crf import CRF, solve_scores, write_graphs

GRAPH = {"id": "g", "nodes": {"a": {"features": [[1, 0], [0, 1]], "labels": ["no", "yes"]}}}


@pytest.fixture(scope="module")
def crf():
    return CRF(C=10, threads=-1).fit([GRAPH])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (GRAPH, None, "X is one graph"),
        ([np.eye(2)], [[0, 1]], r"X\[0\].* not an object"),
        ([{"edges": []}], [[0]], "'nodes' is missing"),
        ([{"nodes": {"a": [[1, 2, 3]]}}], [[0]], "nodes.a.* not an object"),
        ([GRAPH], [{"a": ["no", "no"], "b": ["no"]}], r"y\[0\]: unknown type 'b'"),
        ("graphs.jsonl", [[0]], "y cannot go with a graph file"),
    ],
)
def test_malformed_arguments_are_named(crf, X, y, message):
    with pytest.raises((InputError, UsageError), match=message):
        crf.score(X, y)


def test_an_unknown_solver_is_refused_before_training():
    with pytest.raises(UsageError, match="unknown solver"):
        CRF(solver="best").fit([GRAPH])


def test_predictions_serve_as_labels_where_types_are_numbers():
    X = [{"nodes": {0: GRAPH["nodes"]["a"]}}]
    crf = CRF(C=10).fit(X)
    assert crf.score(X, crf.predict(X)) == 1


def test_graphs_and_constraints_come_from_files(crf, tmp_path):
    nodes = {"features": scipy.sparse.eye(2), "labels": range(2)}
    write_graphs([{"id": "g", "nodes": {"a": nodes}}], graphs := tmp_path / "g.jsonl")
    assert crf.predict(graphs) == [{"a": ["no", "yes"]}]
    for node, label in enumerate(["yes", "no"]):
        entry = f"- {{op: FIX, graph: g, nodes: [{node}], label: '{label}'}}"
        (tmp_path / f"{node}.yaml").write_text(entry)
    files = [tmp_path / "0.yaml", str(tmp_path / "1.yaml")]
    assert crf.predict(graphs, files) == [{"a": ["yes", "no"]}]
    with pytest.raises(InputError, match=r"0\.yaml:1: graph: unknown graph id 'g'"):
        crf.predict([GRAPH | {"id": "h"}], files[0])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (GRAPH | {"edges": [{"pairs": [[0, 1]]}]}, "no weights for the edges a -> a"),
        ({"nodes": {"a": {"features": [{"red": 1}]}}}, "lists and maps do not mix"),
    ],
)
def test_what_the_model_cannot_use_is_reported(crf, graph, message):
    with pytest.warns(UserWarning, match=message):
        crf.predict([graph])


def test_a_network_s_tensors_stand_for_lists():
    import torch

    scores = torch.tensor([[0.0, 1], [0, 2]], requires_grad=True).bfloat16()
    graph = {"nodes": {"a": {"scores": scores, "labels": torch.arange(2)}}}
    assert solve_scores(graph, [("XOR", torch.arange(2), 1, False)]).labels == {"a": [0, 1]}
    fixed = "FIX", torch.tensor(0), scores[0].argmin(), torch.tensor(False)
    assert solve_scores(graph, [fixed]).labels == {"a": [0, 1]}
