import contextlib
import gzip

import penman
import penman.constant
import pytest
from amr_helpers import SAMPLES, penman_texts
from hypothesis import given
from hypothesis import strategies as st

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.formats.amr import parse_amr, parse_block, read_amr, split_blocks

TWO = """# ::id 1
# ::snt Owls hoot.
(h / hoot-01
  :ARG0 (o / owl))

# ::id 2
# ::snt Rain.
(r / rain-01)
"""


def edges_by_penman(node, role=""):
    variable, ((_, concept), *branches) = node
    yield role.partition("~")[0], variable, concept.partition("~")[0]
    for role, target in branches:
        if isinstance(target, tuple):
            yield from edges_by_penman(target, role)
        elif target.startswith('"'):
            text = penman.constant.evaluate(target[: target.rindex('"') + 1])
            yield role.partition("~")[0], "", text
        else:
            yield role.partition("~")[0], "", target.partition("~")[0]


def edges(tree):
    return [
        (n.role, "", n.variable) if n.kind == "reference" else (n.role, n.variable, n.value)
        for n in tree.nodes
    ]


def outline(text):
    """Give each block's root concept, or the line of its fault; text outside graphs in a list."""
    found = []
    for block in split_blocks(enumerate(text.split("\n"), 1)):
        try:
            found.append(parse_block(block, "f").nodes[0].value)
        except InputError as error:
            found.append([error.line] if block.stray else error.line)
    return found


@given(penman_texts())
def test_reads_what_penman_reads(text):
    (tree,) = parse_amr(text)
    assert edges(tree) == list(edges_by_penman(penman.parse(text).node))


def test_reads_the_public_corpora_as_penman_does(corpora):
    for name in ("bio/dev-aligned", "little-prince/dev", "massive/dev", "qald9/test"):
        path = corpora / "amr" / "data" / f"{name}.amr"
        theirs = penman.iterparse(path.read_text(encoding="utf-8"))
        for ours, tree in zip(read_amr(path), theirs, strict=True):
            assert edges(ours) == list(edges_by_penman(tree.node))
            assert ours.sentence == tree.metadata.get("snt", tree.metadata.get("tok")).strip()


def test_a_reference_may_come_before_its_node_and_is_not_the_concept_i():
    (tree,) = parse_amr("(s / see-01 :ARG0 i :ARG1 (i / idea :poss (i2 / i)))")
    assert [(node.kind, node.value) for node in tree.nodes[1:]] == [
        ("reference", "idea"),
        ("concept", "idea"),
        ("concept", "i"),
    ]


def test_a_sentence_keeps_its_double_colons():
    (tree,) = parse_amr("# ::id a ::date 2020\n# ::snt Use std ::map (twice\n(u / use-01)")
    assert tree.metadata == {"id": "a", "date": "2020", "snt": "Use std ::map (twice"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TWO,
        TWO.replace("# ::id 2", "\ufeff# ::id 2"),
        TWO.replace("\n", "\r\n"),
        TWO.rstrip(),
        TWO.replace("\n\n", "\n"),
        TWO.replace("\n", "\n\n"),
        TWO.replace("\n", " \t\n"),
        TWO.replace("\n  ", "\n"),
        TWO.replace("\n", "\n    "),
        TWO.replace(" / ", "/"),
        TWO.replace(":ARG0 ", ":ARG0\n"),
        TWO.replace("hoot-01\n", "hoot-01 # a note (\n  # another )\n"),
        TWO.replace("# ::", "#::"),
        TWO.replace("::snt", "::SNT"),
        TWO.replace("::snt", "::tok"),
        "# A corpus (v2\n\n" + TWO + "\n# the end\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    path = tmp_path / "gräphs.amr.gz"
    path.write_bytes(gzip.compress(text.encode()))
    read = [(tree.nodes, tree.sentence) for tree in read_amr(path)]
    assert read == [(tree.nodes, tree.sentence) for tree in parse_amr(TWO)]
    assert [sentence for _, sentence in read] == ["Owls hoot.", "Rain."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(a / x)\n(b / y)(c / z) (d / w)", ["x", "y", "z", "w"]),
        ("(a / x :mod (c / z)\n\n(b / y)", [1, "y"]),
        ("(a / x :mod (c / z)\n(b / y)", [1, "y"]),
        ("(a / x :mod\n# ::snt b\n(b / y)", [1, "y"]),
        ("(a / x))\n(b / y)", [1, "y"]),
        ("(a / x)\n  :mod (c / z))\n(b / y)", [2, "y"]),
        ("(a / x :mod (c / z) (d / w))\n(b / y)", [1, "y"]),
        ("(a / x\n  :mod (c / z) (d / w))\n(b / y)", [2, "y"]),
        ("(a / x\n  (c / z))\n(b / y)", [2, "y"]),
        ("(a / x)\n\n)\n\n(b / y)", ["x", [3], "y"]),
        ("(a / x)\n)\n(b / y)", ["x", [2], "y"]),
        ("(a / x)\n\n(\n\n(b / y)", ["x", [3], "y"]),
        ("(a / x)\n\n(\n# ::snt b\n(b / y)", ["x", [3], "y"]),
        ("(\n  a / x\n)\n(b / y)", ["x", "y"]),
        ("My graphs (2020)\nby me\n(a / x)", [[1], "x"]),
        ("a / x :mod (c / z))\n\n(b / y)", [1, "y"]),
        ("# ::snt a\n\n# ::snt b\n(b / y)", [1, "y"]),
        ("# ::snt a\nFAILED\n\n# ::snt b\n(b / y)", [2, "y"]),
        ("# ::snt a\n()\n\n# ::snt b\n(b / y)", [2, "y"]),
        ("(a / x)\n()\n(b / y)", ["x", 2, "y"]),
        ("(a / x)\n\n# ::snt b\n", ["x", 3]),
    ],
)
def test_a_fault_costs_only_its_own_graph(text, expected):
    assert outline(text) == expected


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("\n(a / x\n :mod (b / y)", 2, "unbalanced"),
        ("(a / x\n :mod b2)", 2, "'b2' is not defined"),
        ("(a / x\n :ARG0 boy)", 2, "'boy' is not defined"),
        ("(a / x\n :mod (a / y))", 2, "already defined on line 1"),
        ('(a / x\n :op1 ")\n :op2 "b")', 2, "does not close"),
        ("(a / x\n :quant 3/4)", 2, "found '/'"),
        ("(a / x\n :mod)", 2, "a value for :mod"),
        ("# ::snt x\r(a / x)\r", 1, "CR alone"),
        ("(a\n)", 2, "'/' after 'a'"),
        ("(a / x)\n\n)", 3, "stray ')'"),
        ("(a / x" + " :mod -" * limits.AMR_CONCEPTS + ")", 1, "limit"),
        ("".join(f"(v{i} / x :mod " for i in range(5000)), 1, "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_their_line(text, line, words):
    with pytest.raises(InputError) as caught:
        parse_amr(text)
    assert caught.value.line == line
    assert words in caught.value.cause


def test_unquoted_constants_are_not_variables():
    (tree,) = parse_amr("(n / name :op1 p53 :mode imperative :li a :polarity - :value 1e3)")
    assert {node.kind for node in tree.nodes[1:]} == {"constant"}


@given(st.data())
def test_a_mutated_file_is_read_or_refused(data):
    text = (SAMPLES / "test.amr").read_text(encoding="utf-8")
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(text)))
        insert = data.draw(st.text('()"\\/:~# \nx1', max_size=3))
        text = text[:at] + insert + text[at + data.draw(st.integers(0, 6)) :]
    outline(text)
    with contextlib.suppress(InputError):
        assert all(node.parent < i for t in parse_amr(text) for i, node in enumerate(t.nodes))
