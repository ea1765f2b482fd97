"""What `train` stores and `decode` writes: nothing private, nothing stale and nothing dropped."""

import json
import zipfile
from pathlib import Path

import conllu
import pytest
from tiny_parser import TINY, settings

from structkit.core.formats.conll import read_conll
from structkit.core.formats.labels import read_labels
from structkit.core.jobs.training import train_model
from structkit.core.structures.sentence import DEPS, MISC, UPOS

PARSED = """\
# newdoc id = d
# sent_id = a
# text = Owls hunt mice
# rank = 3
# score = -7.5
# confidence = 0.123
# source = notes
1\tOwls\towl\tNOUN\t_\tNumber=Plur\t3\tdep\t3:dep\tConfidence=0.123|Gloss=birds
2\thunt\thunt\tVERB\t_\t_\t3\tdep\t3:dep\tConfidence=0.123
2.1\thunt\thunt\tVERB\t_\t_\t_\t_\t2:conj\t_
3\tmice\tmouse\tNOUN\t_\t_\t0\troot\t0:root\t_

"""
PLUS = "# global.columns = ID FORM MWE\n1\tOwls\t*\n2\thunt\t1:V\n\n1\tMice\t*\n2\thide\t*\n\n"


def train(folder, text, **changes):
    (folder / "train.tsv").write_text(text)
    overrides = TINY | {"epochs": 30, "evaluate_every": 30, "word_dropout": 0} | changes
    train_model(folder / "m.model", train=[folder / "train.tsv"], overrides=overrides)
    return folder / "m.model"


@pytest.fixture(scope="module")
def entity_model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("entities"), "Owls\tB-BIRD\nhunt\tO\n\n" * 4)


@pytest.fixture(scope="module")
def feature_model(tmp_path_factory):
    """A tagger that can only tell its label from its feature, which is a tag."""
    text = "w\tNN\tthing\n\nw\tVB\tdeed\n\n" * 4
    return train(tmp_path_factory.mktemp("features"), text, features="[column1]")


def test_a_model_names_its_files_without_their_folders(run, samples, tmp_path):
    (folder := tmp_path / "private-folder").mkdir()
    (folder / "t.conllu").write_text((samples / "parsing/dev.conllu").read_text())
    (folder / "v.txt").write_text("the" + " 0.5" * TINY["word_dim"] + "\n")
    files = ["--train", folder / "t.conllu", "--dev", "private-folder/t.conllu"]

    run("train", *files, *settings(max_steps=1, word_vectors=folder / "v.txt"), "-o", folder / "m")

    manifest = zipfile.ZipFile(folder / "m").read("manifest.json").decode()
    assert '"t.conllu"' in manifest and '"v.txt"' in manifest
    assert "private-folder" not in manifest and str(tmp_path) not in manifest


@pytest.mark.parametrize("options", [[], ["--confidence"], ["--nbest", "2", "--confidence"]])
def test_what_described_the_old_tree_goes(run, options):
    text = run("decode", "-", "--from", "conll", *options, stdin=PARSED).out

    for stale in ("rank = 3", "-7.5", "0.123", "3:dep", "0:root", "2.1\t"):
        assert stale not in text
    for kept in ("# source = notes", "Gloss=birds", "\towl\t", "Number=Plur"):
        assert kept in text


def test_the_projective_arcs_of_conllx_go_too(run):
    Path("in.conllx").write_text("1\tGo\t_\tV\tVB\t_\t0\tROOT\t0\tROOT\n")

    run("decode", "in.conllx", "-o", "out.conllu")

    (sentence,) = read_conll("out.conllu")
    assert (sentence.column(DEPS), sentence.column(MISC)) == (["_"], ["_"])


def test_a_tagger_leaves_the_tree_as_it_is(run, entity_model):
    Path("in.conllu").write_text(PARSED)

    run("decode", "--model", entity_model, "in.conllu", "-o", "out.conllu")

    (before,), (after,) = read_conll("in.conllu"), read_conll("out.conllu")
    assert [row[:MISC] for row in after.rows] == [row[:MISC] for row in before.rows]
    assert after.other_lines == before.other_lines


def test_sentence_ids_stay_unique_when_alternatives_are_parsed_again(run):
    text = PARSED
    for _ in range(2):
        text = run("decode", "-", "--from", "conll", "--nbest", "2", stdin=text).out

    ids = [sentence.metadata["sent_id"] for sentence in conllu.parse(text)]
    assert len(set(ids)) == len(ids) == 4
    assert text.count("# newdoc") == 1 and text.count("# rank") == 4


@pytest.mark.parametrize("name", ["in.tok", "in.txt", "in.tsv"])
@pytest.mark.parametrize("is_parser", [True, False])
def test_any_input_and_any_model_give_conllu(run, entity_model, name, is_parser):
    gap = "\n" if name == "in.tsv" else " "
    Path(name).write_text(f"Owls{gap}hunt\n\nMice{gap}hide\n")

    run("decode", *([] if is_parser else ["--model", entity_model]), name, "-o", "out.conllu")

    text = Path("out.conllu").read_text()
    sentences = conllu.parse(text)
    assert [own.metadata["sent_id"] for own in sentences] == ["1", "2"]
    assert [own.metadata["text"] for own in sentences] == ["Owls hunt", "Mice hide"]
    assert {line.count("\t") for line in text.splitlines() if line[:1].isdigit()} == {9}
    assert is_parser or "B-BIRD" in sentences[0][0]["misc"].values()


def test_conllu_plus_gains_the_columns_that_are_written(run):
    Path("in.cupt").write_text(PLUS)

    run("decode", "in.cupt", "--confidence", "--nbest", "2", "-o", "out.cupt")

    text, sentences = Path("out.cupt").read_text(), list(read_conll("out.cupt"))
    assert text.startswith("# global.columns = ID FORM MWE ") and text.count("global.") == 1
    assert "\n2\thunt\t1:V\t" in text and len(sentences) == 4
    assert set(sentences[0].column(UPOS)) <= {"NOUN", "PROPN", "VERB"}
    assert all("Confidence=" in cell for cell in sentences[2].column(MISC))


def test_conllu_plus_gains_misc_and_no_tree_from_a_tagger(run, entity_model):
    Path("in.cupt").write_text(PLUS)

    run("decode", "--model", entity_model, "in.cupt", "-o", "out.cupt")

    declaration, row, *_ = Path("out.cupt").read_text().splitlines()
    assert declaration == "# global.columns = ID FORM MWE MISC"
    assert row.startswith("1\tOwls\t*\t") and "=B-BIRD" in row


def test_conllu_plus_with_heads_keeps_its_choice_of_tags(run):
    Path("in.cupt").write_text("# global.columns = ID FORM HEAD MWE\n1\tGo\t_\t*\n")

    outcome = run("decode", "in.cupt", "--confidence")

    assert outcome.out.startswith("# global.columns = ID FORM HEAD MWE DEPREL MISC\n")
    assert outcome.err.count("no place for the predicted") == 1 and "UPOS, XPOS" in outcome.err


def test_files_with_different_columns_cannot_share_a_conll_output(run):
    Path("a.cupt").write_text(PLUS)
    Path("b.conllu").write_text(PARSED)

    outcome = run("decode", "a.cupt", "b.conllu", "-o", "out.conllu", code=2)

    assert "different columns" in outcome.err and not Path("out.conllu").exists()
    run("decode", "a.cupt", "b.conllu", "-o", "out.jsonl")


@pytest.mark.parametrize(
    ("name", "row", "options"),
    [
        ("in.tsv", "w\t{}", []),
        ("in.tsv", "w\tjunk\t{}\t_", ["--feature-columns", "column2"]),
        ("in.conllu", "1\tw\t_\tX\t{}\t_\t_\t_\t_\t_", []),
        ("in.conllu", "1\tw\t_\t{}\tNN\t_\t_\t_\t_\t_", ["--feature-columns", "upos"]),
        ("in.conllu", "1\tw\t_\t{}\tNN\t_\t_\t_\t_\t_", ["--feature-columns", "UPOS"]),
        ("in.ptb", "(S ({} w))", []),
    ],
)
def test_a_feature_comes_from_a_fixed_or_a_named_column(run, feature_model, name, row, options):
    Path(name).write_text("".join(f"{row.format(tag)}\n\n" for tag in ("NN", "VB")))

    text = run("decode", "--model", feature_model, name, *options, "--output-json", "-").out

    assert [json.loads(line)["label1"] for line in text.splitlines()] == [["thing"], ["deed"]]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("in.tsv", "w\tjunk\tNN\t_\n", [], "--feature-columns"),
        ("in.conllu", "1\tw\t_\tNN\tjunk\t_\t_\t_\t_\t_\n", [], "--feature-columns"),
        ("in.tok", "w\n", [], "which this file lacks"),
        ("in.tsv", "w\tNN\n", ["--feature-columns", "column7"], "no column 'column7'"),
        ("in.tsv", "w\tNN\n", ["--feature-columns", "a,b"], "names 2, but the model reads 1"),
    ],
)
def test_no_column_is_chosen_by_its_values(run, feature_model, name, text, options, message):
    Path(name).write_text(text)

    outcome = run("decode", "--model", feature_model, name, *options, code=None)

    assert outcome.code != 0 and message in outcome.err and not outcome.out


RELEASED = """\
id\ttoken\tner
-DOCSTART- -X- O

# sent_id = a
1\tOwls\tB-BIRD
2\thunt\tO

# sent_id = b
1\tOwls\tB-BIRD
2\thunt\tO

# the end

"""


def test_label_rows_stand_among_the_lines_of_their_file(run, entity_model):
    stale = RELEASED.replace("= b\n", "= b\n# constraints = unknown\n")
    Path("in.tsv").write_text(stale.replace("B-BIRD", "B-OLD"))
    expected = RELEASED.replace("ner\n", "ner\n\n")
    job = ["decode", "--model", entity_model, "in.tsv"]

    assert run(*job).out == expected
    assert "".join(run(*job, "--shard", f"{i}/2").out for i in (1, 2)) == expected


@pytest.mark.parametrize(
    ("name", "text", "header"),
    [
        ("in.tsv", "word ner\nOwls B-X\nhunt O\n", "word\tner"),
        ("in.tsv", "word pos ner\nOwls N B-X\nhunt V O\n", "word\tlabel"),
        ("in.bio", "word span class\nOwls B-X new\nhunt O old\n", "word\tspan"),
    ],
)
def test_the_header_fits_the_columns_that_are_written(run, entity_model, name, text, header):
    Path(name).write_text(text)
    written = run("decode", "--model", entity_model, name).out
    assert written == f"{header}\nOwls\tB-BIRD\nhunt\tO\n\n"


@pytest.mark.parametrize("is_parser", [True, False])
def test_trees_and_joined_files_keep_comments_but_no_index(run, entity_model, is_parser):
    Path("a.tsv").write_text(RELEASED)
    Path("b.tsv").write_text("word\tlabel\nOwls\tO\nhunt\tO\n")
    job = ["a.tsv"] if is_parser else ["a.tsv", "b.tsv", "--model", entity_model]

    run("decode", *job, "-o", "out.tsv")

    sentences = [sentence.words for sentence in read_labels("out.tsv")]
    assert sentences == [["Owls", "hunt"]] * (2 if is_parser else 3)
    lines = Path("out.tsv").read_text().splitlines()
    others = [line for line in lines if line and "\t" not in line]
    assert others == ["-DOCSTART- -X- O", "# sent_id = a", "# sent_id = b", "# the end"]
