"""The original program's own outputs, and real treebanks through every mode."""

from pathlib import Path

import pytest

from structkit.core.formats.brackets import read_brackets
from structkit.core.formats.conll import read_conll


@pytest.fixture
def vectors(corpora):
    return corpora / "parsing" / "vectors"


@pytest.mark.parametrize(
    ("expected", "source", "flags"),
    [
        ("dep.single", "input.conllu", ""),
        ("dep.multi", "input.conllu", "--task multi"),
        ("dep.combined", "input.conllu", "--task COMBINED"),
        ("dep.treetags.combined", "input.treetags.conllx", "--task combined"),
        ("const.clean.root", "input.clean.trees", "--os --root_label --encode_unaries"),
        ("const.clean.root", "input.raw.trees", "--strip"),
        ("const.raw.root", "input.raw.trees", ""),
        ("const.clean.relative", "input.clean.trees", "--no-root-label"),
        ("const.clean.root-nounary", "input.clean.trees", "--no-unaries"),
        ("const.clean.root-nobos", "input.clean.trees", "--no-markers"),
        ("const.clean.dynamic", "input.clean.trees", "--abs-top 3 --abs-neg-gap 2"),
        ("const.clean.dynamic-neg", "input.clean.trees", "--abs_top 3 --abs_neg_gap -2"),
        ("const.clean.root.3task", "input.clean.trees", "--task multi"),
    ],
)
def test_labels_match_the_original_byte_for_byte(run, vectors, expected, source, flags):
    run("encode-trees", vectors / source, *flags.split(), "-o", "out.tsv")
    assert Path("out.tsv").read_bytes() == (vectors / f"labels/{expected}.tsv").read_bytes()


def test_merge_matches_the_original(run, vectors):
    labels = vectors / "labels"
    out = run("merge", labels / "const.clean.root.3task.tsv", labels / "dep.treetags.combined.tsv")
    assert out.out == (labels / "merged.5task.tsv").read_text()


def test_every_head_survives_a_merge_of_different_tag_sets(run, vectors):
    labels = vectors / "labels"
    run("merge", labels / "const.clean.root.3task.tsv", labels / "dep.combined.tsv", "-o", "m.tsv")
    run("decode-trees", "m.tsv", "-o", "out.conllu", "--output-constituency", "out.ptb")
    gold = [sentence.tree() for sentence in read_conll(vectors / "input.conllu")]
    assert [sentence.tree() for sentence in read_conll("out.conllu")] == gold
    assert Path("out.ptb").read_text() == (vectors / "input.clean.trees").read_text()


def test_dependency_repair_matches_the_original_but_for_stray_root_relations(run, vectors):
    run("decode-trees", vectors / "repair/dep.noisy.tsv", "-o", "out.conllu")
    expected = list(read_conll(vectors / "repair/dep.noisy.decoded.conllu"))
    stray = [row for s in expected for row in s.rows if row[7] == "root" and row[6] != "0"]
    for row in stray:
        row[7] = "dep"
    assert len(stray) == 29
    assert [s.rows for s in read_conll("out.conllu")] == [s.rows for s in expected]


def test_constituency_repair_matches_the_original(run, vectors):
    out = run("decode-trees", vectors / "repair/const.noisy.tsv").out
    assert out.split("\n") == (vectors / "repair/const.noisy.decoded.trees").read_text().split("\n")


@pytest.mark.parametrize("task", ["single", "multi", "combined"])
@pytest.mark.parametrize("name", ["gum/gum-dev.conllu", "la_circse/la_circse-ud-train.conllu"])
def test_a_dependency_treebank_comes_back_whole(run, corpora, name, task):
    source = corpora / "parsing/data" / name
    run("encode-trees", source, "--task", task, "-o", "labels.tsv")
    run("decode-trees", "labels.tsv", "-o", "bare.conllu")
    assert [s.tree() for s in read_conll("bare.conllu")] == [s.tree() for s in read_conll(source)]
    assert run("decode-trees", "labels.tsv", "--original", source).out == source.read_text()


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--task multi --no-root-label --no-markers",
        "--abs-top 3 --abs-neg-gap -2 --split-char _",
        "--binarized --split-tags",
        "--encoding tetra",
        "--encoding tetra --task combined",
    ],
)
def test_a_bracket_treebank_comes_back_whole(run, corpora, flags):
    source = corpora / "parsing/data/gum/gum-dev.ptb"
    run("encode-trees", source, *flags.split(), "-o", "labels.tsv")
    assert run("decode-trees", "labels.tsv", "-o", "out.ptb", "--json").json["repaired"] == 0
    assert list(read_brackets("out.ptb")) == list(read_brackets(source))


def test_seven_bits_express_nearly_every_latin_arc(run, corpora):
    source = corpora / "parsing/data/la_circse/la_circse-ud-train.conllu"
    summary = run("encode-trees", source, "--encoding", "7-bit", "-o", "l.tsv", "--json").json
    run("decode-trees", "l.tsv", "-o", "out.conllu")
    gold, kept = ([h for s in read_conll(f) for h in s.column(6)] for f in (source, "out.conllu"))
    assert sum(a != b for a, b in zip(gold, kept, strict=True)) == summary["lost_arcs"]
    assert summary["lost_arcs"] <= 0.005 * summary["words"]
