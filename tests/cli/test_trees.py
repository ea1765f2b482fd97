from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from random_trees import dependency_trees, phrase_trees

from structkit.core.formats.brackets import format_brackets
from structkit.core.formats.conll import format_conll, read_conll
from structkit.core.structures.sentence import UPOS, Sentence

sharing_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
tasks = st.sampled_from(["single", "multi", "combined"])


def conll(tree):
    sentence = Sentence.from_words(tree.words)
    sentence.set_column(UPOS, tree.tags)
    sentence.set_arcs(tree.heads, tree.relations)
    return format_conll(sentence)


@sharing_a_folder
@given(st.lists(dependency_trees(), min_size=1, max_size=3), tasks, st.booleans())
def test_dependency_files_come_back_without_naming_the_encoding(run, trees, task, markers):
    text = "".join(map(conll, trees))
    flags = ["--task", task, "--markers" if markers else "--no-markers"]
    labels = run("encode-trees", "-", "--from", "conll", *flags, stdin=text).out
    run("decode-trees", "-", "-o", "out.conllu", stdin=labels)
    assert [sentence.tree() for sentence in read_conll("out.conllu")] == trees


@settings(sharing_a_folder, max_examples=150)
@given(
    st.lists(phrase_trees(), min_size=1, max_size=3),
    tasks,
    st.sampled_from(["", "--binarized", "--no-root-label", "--abs-top 2", "--encoding tetra"]),
    st.sampled_from(["", "--no-markers", "--split-tags", "--split-char _"]),
)
def test_bracket_files_come_back_without_naming_the_encoding(run, trees, task, mode, extra):
    text = "".join(f"{format_brackets(tree)}\n" for tree in trees)
    flags = ["--task", task, *mode.split(), *extra.split()]
    labels = run("encode-trees", "-", "--from", "brackets", *flags, stdin=text).out
    assert run("decode-trees", "-", stdin=labels).out == text


@pytest.mark.parametrize(("phrases", "arcs"), [("relative", "rel-pos"), ("tetra", "7-bit")])
def test_merged_labels_hold_both_trees(run, samples, phrases, arcs):
    data = samples / "parsing"
    run("encode-trees", data / "dev.ptb", "--encoding", phrases, "--task", "multi", "-o", "c.tsv")
    run("encode-trees", "--file_to_encode", data / "dev.conllu", "--encoding", arcs, "-o", "d.tsv")
    run(
        "merge",
        "--encoded_file_dependency",
        "d.tsv",
        "--encoded_file_constituency",
        "c.tsv",
        "--merged_output",
        "m.tsv.gz",
    )
    run(
        "decode-trees",
        "m.tsv.gz",
        "--original",
        data / "dev.conllu",
        "-o",
        "out.conllu",
        "--output-constituency",
        "out.ptb",
    )
    assert Path("out.conllu").read_text() == (data / "dev.conllu").read_text()
    assert Path("out.ptb").read_text().split() == (data / "dev.ptb").read_text().split()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (
            "a\tT\t+1@x@T\nc\tT\t-1@root@ROOT\n",
            "c.tsv:2: the words differ: 'b' here, but 'c' at d.tsv:2",
        ),
        ("a\tT\t-1@root@ROOT\n", "c.tsv:2: the words differ: 'b' here, but the sentence's end"),
        ("", "c.tsv:1: sentence 1 has no match: d.tsv ends after 0"),
    ],
)
def test_merge_refuses_files_that_do_not_match(run, second, message):
    Path("c.tsv").write_text("a\tT\t1ROOT@S\nb\tT\tNONE\n")
    Path("d.tsv").write_text(second)
    assert run("merge", "c.tsv", "d.tsv", "-o", "m.tsv", code=1).err.startswith(message)
    assert sorted(path.name for path in Path().iterdir()) == ["c.tsv", "d.tsv"]


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("merge c.tsv c.tsv", 1, "c.tsv:1: these are constituency labels, which c.tsv has too"),
        ("merge d.tsv d.tsv", 1, "d.tsv:1: these are dependency labels, which d.tsv has too"),
        ("merge d.tsv c.tsv", 1, "Swap the two files"),
        ("merge t.ptb d.tsv", 2, "t.ptb: the suffix is a treebank's"),
        ("decode-trees t.conllu", 2, "t.conllu: the suffix is a treebank's"),
        ("decode-trees c.tsv -o out.conllu", 0, "out.conllu gets constituency trees"),
        ("encode-trees t.conllu --strip", 2, "are for bracket files"),
        ("encode-trees t.conllu --split-tags", 2, "are for bracket files"),
        ("encode-trees t.ptb --tags xpos", 2, "a column of a CoNLL file"),
    ],
)
def test_a_file_of_the_wrong_kind_is_pointed_out(run, command, code, message):
    Path("c.tsv").write_text("a\tT\t1ROOT@S\nb\tT\tNONE\n")
    Path("d.tsv").write_text("a\tT\t+1@x@T\nb\tT\t-1@root@ROOT\n")
    Path("t.ptb").write_text("(S (T a) (T b))\n")
    Path("t.conllu").write_text("1\ta\t_\tT\tT\t_\t0\troot\t_\t_\n")
    assert message in run(*command.split(), code=code).err


def test_an_arc_that_is_lost_is_reported_with_its_line(run):
    Path("in.conllu").write_text(
        "".join(f"{i}\tw\t_\tT\tT\t_\t{h}\tr\t_\t_\n" for i, h in enumerate([0, 1, 1, 2], 1))
    )
    outcome = run("encode-trees", "in.conllu", "--encoding", "4-bit", "-o", "l.tsv", "--json")
    assert outcome.json["lost_arcs"] == 1
    assert "in.conllu:4: 4-bit cannot express the arc 2 -> 4" in outcome.err


def test_labels_of_no_tree_are_refused(run, samples):
    outcome = run("decode-trees", samples / "parsing/entities-dev.tsv", code=1)
    assert "do not fit any tree encoding" in outcome.err


def test_an_output_never_replaces_its_input(run):
    Path("in.ptb").write_text("(NN a)\n")
    assert "also an input" in run("encode-trees", "in.ptb", "-o", "./in.ptb", code=2).err
    assert Path("in.ptb").read_text() == "(NN a)\n"
