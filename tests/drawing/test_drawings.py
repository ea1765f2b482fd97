from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from structkit.core.drawing.curves import CurveDrawing
from structkit.core.drawing.dependencies import DependencyDrawing
from structkit.core.drawing.graphs import arrange
from structkit.core.drawing.text import cells, format_table, printable
from structkit.core.drawing.trees import TreeDrawing
from structkit.core.structures.dependency_tree import DependencyTree
from structkit.core.structures.phrase_tree import PhraseTree


def test_a_dependency_tree():
    tree = DependencyTree(["The", "猫", "sat"], ["D", "N", "V"], [2, 3, 0], ["det", "obj", "root"])
    gold = DependencyTree(tree.words, ["D", "N", "X"], tree.heads, ["det", "nsubj", "root"])

    assert [line.rstrip() for line in DependencyDrawing(tree, gold).lines(color=False)] == [
        "    ╭─▸ 1  The  D  det   2",
        "  ╭─┴─▸ 2  猫   N  obj   3  ✗ gold: nsubj 3",
        "──┴───▸ 3  sat  V  root  0  ✗ gold: X",
    ]


@st.composite
def forests(draw):
    order = draw(st.permutations(range(1, draw(st.integers(2, 10)))))
    heads = {word: draw(st.sampled_from([0, *order[:i]])) for i, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@given(forests())
def test_following_the_lines_leads_to_each_words_head(heads):
    blank = ["w"] * len(heads)
    drawing = DependencyDrawing(DependencyTree(blank, blank, heads, blank))
    grid = [line.partition("▸")[0] for line in drawing.lines(color=False)]

    def head_of(row):
        column = next((i for i, shape in enumerate(grid[row]) if shape in "╭├╰"), None)
        if column is None:
            return 0 if grid[row].startswith("─") else None
        top = next(r for r in range(row, -1, -1) if grid[r][column] in "╭┬")
        return next(r for r in range(top, len(grid)) if grid[r][column] in "┬┼┴") + 1

    assert list(map(head_of, range(len(heads)))) == heads


def test_a_phrase_tree():
    tree = PhraseTree.from_nltk(Tree.fromstring("(S (NP (DT a) (NN -LRB-)) (VP (VB c)))"))

    assert list(TreeDrawing.of_phrases(tree, {2}, {0: "X"}).lines(color=False)) == [
        "S ─┬─ NP ─┬─ DT a  ✗ gold: X",
        "   │      ╰─ NN (",
        "   ╰─ ✗ VP ─── VB c",
    ]


@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (1, 12), (3, 3), (4, 7), (9, 9)])
def test_chains_and_grids_keep_their_shape(rows, columns):
    nodes = np.arange(rows * columns).reshape(rows, columns)
    sides = (nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])
    pairs = np.vstack([np.column_stack([a.ravel(), b.ravel()]) for a, b in sides])

    places = arrange(nodes.size, pairs)

    assert (abs(places[pairs[:, 0]] - places[pairs[:, 1]]).sum(axis=1) == 1).all()


@given(st.integers(1, 12), st.data())
def test_no_two_nodes_share_a_place(n_nodes, data):
    edges = data.draw(st.lists(st.tuples(*[st.integers(0, n_nodes - 1)] * 2), max_size=30))

    places = arrange(n_nodes, np.array(edges, np.int64).reshape(-1, 2))

    assert len(places) == n_nodes and places.min() == 0
    assert all(abs(a - b).max() >= 1 for a, b in combinations(places, 2))


@given(st.lists(st.floats(-1e99, 1e99), min_size=1, max_size=5))
def test_any_curve_is_drawn_with_all_its_points(values):
    curve = CurveDrawing("epoch", {"loss": list(enumerate(values, 1))})

    *plot, legend = curve.lines(color=False)

    assert "".join(plot).count("●") == len(values) and legend.endswith("● loss")
    assert "nan" not in "".join(curve.canvas().shapes)


def test_controls_are_spelt_out_and_the_rest_is_kept():
    assert printable("a\x1b[2J\r\x9b\u202e é猫\u200d") == "a\\x1b[2J\\r\\x9b\\u202e é猫\u200d"
    assert cells("e\u0301猫") == 3


def test_a_table():
    assert format_table("name", {"猫": {"n": 1, "f": 0.5}, "b": {"n": 20, "s": "x"}}).split(
        "\n"
    ) == [
        "name   n     f  s",
        "猫     1  0.50  -",
        "b     20     -  x",
    ]
