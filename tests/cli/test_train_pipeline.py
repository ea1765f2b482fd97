"""One model for tags, features, lemmas, entities and trees, from whatever files there are."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tiny_parser import settings
from toy_language import sentences, write_conll, write_entities, write_text

from structkit.core.base.archive import load_model, read_manifest
from structkit.core.formats.conll import read_conll
from structkit.core.structures.sentence import DEPREL, FEATS, HEAD, LEMMA, MISC, UPOS, XPOS
from structkit.core.tagger import heads
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.heads.column import ColumnHead
from structkit.core.tagger.model import Model
from structkit.core.tagger.scorers.compiled import CompiledScorer
from structkit.core.tagger.training import teaching
from structkit.core.tagger.training.treebanks import read_treebanks

STORED = Path(__file__).parent.parent / "stored"
ANNOTATION = (LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, MISC)
GOLD = sentences(30, seed=9)


def train(run, *files, flags=(), output="m", **keys):
    paths = [part for path in files for part in ("--train", path)]
    keys = settings(**{"epochs": 10, "evaluate_every": 10, "word_dim": 32} | keys)
    return run("train", *paths, *flags, *keys, "-o", output, "--json").json


def accuracies(run, model="m"):
    """Return the share of each column that is right, on sentences that training never saw."""
    run("decode", "--model", model, write_conll("in.conllu", GOLD, ANNOTATION), "-o", "out.conllu")
    found = [row for own in read_conll("out.conllu", need_trees=False) for row in own.rows]
    gold = [row for rows in GOLD for row in rows]
    return dict(enumerate((np.array(found) == np.array(gold)).mean(0)))


def test_a_treebank_teaches_every_column_and_the_model_holds_no_path(run, tmp_path):
    summary = train(run, write_conll(tmp_path / "a.conllu", sentences(100)))
    assert min(accuracies(run).values()) > 0.9
    assert summary["sentences"] == 95  # the rest is held out
    assert {"las", "feats", "lemmas", "entity-f1"} <= summary["dev"].keys()
    assert str(tmp_path) not in json.dumps(read_manifest("m"))


def test_json_has_lemmas_features_and_entities(run):
    flags = ["--model", STORED / "v2/pipeline.model", "-", "--from", "tokens"]
    record = run("decode", *flags, "--output-json", "-", stdin="Olu Bex beldit corkun .").json
    assert record["lemma"] == ["Olu", "Bex", "beldere", "corka", "."]
    assert record["feats"] == ["_", "_", "Tense=Past", "Case=Acc|Number=Plur", "_"]
    assert record["entities"] == [{"label": "PER", "words": [0, 2]}]
    assert "entity" not in record and "label1" not in record


def test_given_lemmas_and_features_are_kept_unless_overwritten(run):
    rows = sentences(1)
    rows[0][0][LEMMA] = rows[0][0][FEATS] = "Mine=Yes"
    flags = ["decode", "--model", STORED / "v2/pipeline.model", write_conll("a.conllu", rows)]
    assert run(*flags).out.count("Mine=Yes") == 2
    assert "Mine=Yes" not in run(*flags, "--overwrite").out


def test_files_that_each_know_a_part_train_one_model(run):
    shared = sentences(60, seed=1)
    files = [
        write_conll("trees.conllu", shared, (LEMMA, UPOS, XPOS, FEATS, MISC)),
        write_conll("tags.conllu", sentences(80, seed=2), (HEAD, DEPREL, MISC)),
        write_entities("names.tsv", shared + sentences(20, seed=3, stems=["zyx"])),
    ]
    summary = train(run, *files, held_out=0)
    assert summary["sentences"] == 160 and summary["tasks"]["upos"] == "4 labels"
    assert min(accuracies(run).values()) > 0.9


def test_a_file_of_tags_trains_a_tagger(run):
    train(run, write_conll("a.conllu", sentences(100), (HEAD, DEPREL, MISC)))
    found = accuracies(run)
    assert min(found[LEMMA], found[UPOS], found[FEATS]) > 0.9 and found[HEAD] == 0
    assert run("decode", "--model", "m", "in.conllu").out == Path("out.conllu").read_text()


@pytest.mark.parametrize("keys", [{"pointer_layers": 1}, {"dependency_encoding": "7-bit"}])
def test_trees_that_all_have_gaps_train_a_parser(run, keys):
    rows, rng = sentences(150), np.random.default_rng(1)
    for own in rows:
        for column in (HEAD, DEPREL, UPOS):
            own[rng.integers(len(own))][column] = "_"
    train(run, write_conll("a.conllu", rows), **keys)
    assert min(accuracies(run).values()) > 0.9
    tasks = read_manifest("m")["schema"]["tasks"]
    labels = [label for task in tasks if "feats" not in task["name"] for label in task["labels"]]
    assert not [label for label in labels if label.endswith("_") or "unknown" in label]


def test_a_wrong_head_among_unknown_ones_is_named_with_its_line(run):
    rows = sentences(1)
    rows[0][0][HEAD], rows[0][1][HEAD] = "_", "9"
    outcome = run("train", "--train", write_conll("a.conllu", rows), "-o", "m", code=1)
    assert outcome.err.startswith("a.conllu:2: HEAD is 9")


def test_bare_words_and_encoded_trees_are_refused(run):
    bare = write_conll("bare.conllu", sentences(5), ANNOTATION)
    assert "hold no tags" in run("train", "--train", bare, "-o", "m", code=2).err
    run("encode-trees", write_conll("a.conllu", sentences(5)), "-o", "a.tsv")
    outcome = run("train", "--train", "a.conllu", "--train", "a.tsv", "-o", "m", code=1)
    assert "decode-trees" in outcome.err


def test_a_model_of_label_files_keeps_its_names_and_gains_entities(run):
    train(run, write_entities("a.tsv", sentences(60)))
    flags = ["decode", "--model", "m", "-", "--from", "tokens"]
    record = run(*flags, "--output-json", "-", stdin="Kesh Dorn beldit belgam .").json
    assert record["label1"] == ["B-PER", "I-PER", "O", "O", "O"]
    assert record["entities"] == [{"label": "PER", "words": [0, 2]}]


def test_only_the_first_vectors_serve_unseen_words(run):
    Path("v.txt").write_text("early 1 0\nmira 0 1\nlate 1 1\ntavi 1 2\n")
    train(run, write_entities("a.tsv", sentences(20)), word_vectors="v.txt", vector_words=2)
    words = read_manifest("m")["vocabulary"]["words"]
    assert {"early", "mira", "tavi"} <= set(words) and "late" not in words


@pytest.mark.parametrize("decays", [True, False])
def test_pretrained_vectors_may_be_spared_the_weight_decay(run, decays):
    Path("v.txt").write_text("mira 0 1\n")
    keys = {"learning_rate": 1e-5, "weight_decay": 1e4, "word_vectors": "v.txt"}
    train(run, write_entities("a.tsv", sentences(20)), decay_word_vectors=decays, **keys)
    row = 1 + read_manifest("m")["vocabulary"]["words"].index("mira")
    assert (load_model("m", "tagger").arrays["words.weight"][row, 1] < 0.9) == decays


def test_affixes_tell_the_features_of_unseen_words_and_survive_adapting(run):
    known = write_conll("a.conllu", sentences(100))
    unseen = write_conll("b.conllu", sentences(20, seed=4, stems=["zyx", "ñøq", "vuv"]))

    def features_score(**keys):
        train(run, known, use_char=False, **keys)
        run("decode", "--model", "m", unseen, "--overwrite", "-o", "p.conllu")
        return run("evaluate", unseen, "p.conllu", "--json").json["feats"]

    assert features_score(affix_length=0) + 5 < features_score()
    flags = ["--init", "m", "--set", "learning_rate=1e-12", "--set", "epochs=1", "--threads", 1]
    run("train", "--train", unseen, *flags, "-o", "n")
    old, new = (read_manifest(name)["vocabulary"]["affixes"] for name in "mn")
    assert new[: len(old)] == old and "<zy" in new[len(old) :]
    assert accuracies(run, "n") == accuracies(run, "m")


def test_adapting_starts_with_the_scores_of_the_model(run):
    rows = sentences(20, seed=4, stems=["zyx", "ñøq"])
    rows[0][0][DEPREL], rows[0][0][FEATS] = "vocative", "Polite=Form"
    flags = ["--init", STORED / "v2/pipeline.model", "--set", "learning_rate=1e-12"]
    run("train", "--train", write_conll("a.conllu", rows), *flags, "--set", "epochs=1", "-o", "m")
    assert accuracies(run) == accuracies(run, STORED / "v2/pipeline.model")
    manifest = read_manifest("m")
    assert {"zyxit", "beldit"} <= set(manifest["vocabulary"]["words"])
    assert {"zyxere", "beldere"} <= set(manifest["schema"]["lemmas"]["lemmas"])
    assert "l@vocative" in manifest["schema"]["tasks"][0]["labels"]
    assert manifest["config"]["init"] == "pipeline.model"


def test_adapting_learns_a_new_label_and_keeps_the_other_tasks(run):
    path = Path(write_entities("a.tsv", sentences(40)))
    path.write_text(path.read_text().replace("PER", "HERO"))
    flags = ["--init", STORED / "v2/pipeline.model", "--set", "learning_rate=0.02"]
    run("train", "--train", path, *flags, "--set", "epochs=25", "--threads", 1, "-o", "m")
    found = accuracies(run)
    assert min(found[HEAD], found[DEPREL], found[FEATS], found[LEMMA]) > 0.9
    assert "NER=B-HERO" in (text := Path("out.conllu").read_text()) and "PER" not in text


def test_english_can_be_adapted_but_not_reshaped(run):
    flags = ["train", "--init", "english", "--train", write_conll("a.conllu", sentences(5))]
    assert "layers cannot be changed" in run(*flags, "--set", "layers=1", "-o", "m", code=1).err
    summary = run(*flags, "--set", "epochs=1", "--threads", 1, "-o", "m", "--json").json
    assert summary["encodings"] == ["tetra", "hexa"]
    run("decode", "--model", "m", "-", "--from", "text", "-o", "a.ptb", stdin="She saw the owl.")
    assert "(NP (DT the) (NN owl))" in Path("a.ptb").read_text()


@pytest.mark.parametrize("n_gold", [0, 2])
def test_a_student_learns_all_that_its_teacher_knows(run, n_gold):
    gold = [write_conll("a.conllu", sentences(n_gold), (LEMMA, FEATS, MISC))] if n_gold else []
    flags = [
        "--teacher",
        STORED / "v2/pipeline.model",
        "--text",
        write_text("t.txt", sentences(150)),
    ]
    train(run, *gold, flags=flags)
    assert min(accuracies(run).values()) > 0.9


def test_a_student_learns_from_probabilities_alone_and_from_lower_case(run):
    text = write_text("t.txt", sentences(150))
    flags = ["--teacher", STORED / "v2/pipeline.model", "--text", text]
    train(run, flags=flags, soft_weight=1, lowercased_text=0.5, optimizer="muon")
    assert min(accuracies(run).values()) > 0.9


def test_text_is_labelled_once_and_read_a_few_shards_at_a_time(run, monkeypatch):
    monkeypatch.setattr(teaching, "SHARD_WORDS", 1)
    monkeypatch.setattr(CompiledScorer, "batch_words", 2048)  # each batch makes a shard
    labelled, annotate = [], Model.annotate

    def watched(model, batch, *others):
        labelled.append(batch.tokens is not None)
        return annotate(model, batch, *others)

    monkeypatch.setattr(Model, "annotate", watched)
    flags = [
        "--teacher",
        STORED / "v2/pipeline.model",
        "--text",
        write_text("t.txt", sentences(1400)),
    ]
    gold = write_conll("a.conllu", sentences(5))

    def teach(output):
        labelled.clear()
        train(run, gold, flags=flags, output=output, epochs=2, taught_folder="kept")
        return sum(labelled)

    n_shards = teach("first")
    assert n_shards > 2 and teach("second") == 0
    for name in ("index", "000001"):  # as after a kill
        next(Path("kept").glob(f"*/{name}.msgpack.gz")).unlink()
    assert teach("third") == 1
    np.testing.assert_equal(*(load_model(name, "tagger").arrays for name in ("first", "third")))
    steps = [row["step"] for row in read_manifest("first")["history"]]
    train(run, gold, flags=flags, epochs=1, taught_folder="kept")
    assert steps[-1] < 1.5 * read_manifest("m")["summary"]["steps"]  # two epochs were one pass


def test_a_tagger_that_is_adapted_on_fewer_columns_keeps_them_all(run):
    Path("a.tsv").write_text("Mira\tN\tB-PER{}x\nran\tV\tO{}y\n\n" * 9)
    Path("b.tsv").write_text("Oslo\tB-LOC\nran\tO\n\n" * 9)
    train(run, "a.tsv", crf=True)
    run("train", "--init", "m", "--train", "b.tsv", "--set", "epochs=1", "--threads", 1, "-o", "n")
    tagged = run("decode", "--model", "n", "-", "--from", "tokens", stdin="Mira ran").out
    assert tagged == "Mira\tN\tB-PER{}x\nran\tV\tO{}y\n\n"


def test_a_run_resumes_with_its_grafts_under_another_budget(run, monkeypatch):
    flags = ["train", "--train", write_conll("a.conllu", sentences(9)), "-o", "m"]
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda *_, **__: None)  # the checkpoint stays
        run(*flags, *settings(epochs=16, grafted_words=999))
    assert "Resuming" in run(*flags, *settings(epochs=24, grafted_words=999), "--resume").err
    assert read_manifest("m")["config"]["graft_copies"] == 1


def test_a_teacher_needs_text(run):
    assert "--text" in run("train", "--teacher", "english", "-o", "m", code=2).err


def test_plain_text_teaches_the_splitter_abbreviations(run):
    Path("t.txt").write_text("We met Qrt. Mira there and Mira left.\n" * 20)
    train(run, write_conll("a.conllu", sentences(5)), flags=["--text", "t.txt"], epochs=1)
    parsed = run("decode", "--model", "m", "-", "--from", "text", stdin="We met Qrt. Mira.").out
    assert "\tQrt.\t" in parsed


def label_rows(path, rows_of_sentences, cells_of):
    blocks = (
        "".join("\t".join(cells_of(row)) + "\n" for row in rows) for rows in rows_of_sentences
    )
    Path(path).write_text("\n".join(blocks))
    return path


def entity_of(row):
    return row[MISC].partition("=")[2] or "O"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("NER=", "NE="),
        ("NER=", "name="),
        ("\t_\n", "\tNER=_\n"),
        ("\t_\n", "\tner=O\n"),
        ("=[BI]-", "="),
    ],
)
def test_entities_in_misc_are_read_in_their_usual_forms(tmp_path, old, new):
    path = write_conll(tmp_path / "a.conllu", GOLD)
    path.write_text(re.sub(old, new, path.read_text()))
    examples = read_treebanks([path], [], TaggerConfig(predict=("entity",)))
    expected = [list(map(entity_of, rows)) for rows in GOLD]
    assert [example.columns["entity"] for example in examples] == expected


def test_a_name_in_misc_that_is_no_span_label_is_no_entity(tmp_path):
    path = write_conll(tmp_path / "a.conllu", GOLD)
    path.write_text(re.sub("NER=.*", "name=Ann", path.read_text()))
    assert "entity" not in read_treebanks([path], [], TaggerConfig(predict=("entity",)))[0].columns


def test_a_stray_entity_label_is_named_with_its_line(run):
    names = Path(write_entities("names.tsv", GOLD))
    line = names.read_text().splitlines().index(".\tO") + 1
    names.write_text(names.read_text().replace(".\tO", ".\t0", 1))
    for others in ([], ["--train", write_conll("a.conllu", GOLD)]):
        error = run("train", "--train", names, *others, "-o", "m", code=1).err
        assert error.startswith(f"names.tsv:{line}: '0' is no span label")
    assert train(run, names, epochs=1, span_scores=False)["tasks"] == {"label1": "4 labels"}

    Path("a.conllu").write_text(Path("a.conllu").read_text().replace("NER=I-PER", "NER=PER", 1))
    error = run("train", "--train", "a.conllu", "-o", "m", code=1).err
    assert re.match(r"a.conllu:\d+: .* has the entity label 'PER'", error)


def test_files_in_different_span_schemes_are_learnt_as_bio(run):
    def bilou(row):
        return row[1], "U-PER" if row[1] in ("Mira", "Tavi") else entity_of(row).replace("I-", "L-")

    def labels(*files):
        train(run, *files, epochs=1)
        return set(read_manifest("m")["schema"]["tasks"][0]["labels"])

    first, second = label_rows("a.tsv", GOLD, bilou), label_rows("b.tsv", sentences(20), bilou)
    assert labels(first, second) == {"O", "B-PER", "L-PER", "U-PER"}
    assert labels(first, write_entities("c.tsv", GOLD)) == {"O", "B-PER", "I-PER"}


def test_a_file_of_tags_and_one_of_entities_train_a_task_each(run):
    tags = label_rows("tags.tsv", sentences(80, seed=2), lambda row: (row[1], row[UPOS]))
    names = write_entities("names.tsv", sentences(80, seed=3))
    wider = label_rows("wider.tsv", sentences(20), lambda row: (row[1], row[UPOS], entity_of(row)))
    assert train(run, tags, names, wider)["tasks"] == {"upos": "4 labels", "entity": "3 labels"}
    found = accuracies(run)
    assert found[UPOS] > 0.9 and found[MISC] > 0.9


def test_json_is_not_taken_for_a_label_file(run):
    Path("a.jsonl").write_text('{"text":"Olu ran","entities":[[0,3,"PER"]]}\n')
    assert "Convert it to CoNLL-U" in run("train", "--train", "a.jsonl", "-o", "m", code=2).err


def test_a_new_head_is_one_class_and_one_entry(run, request):
    class GlossHead(ColumnHead):
        @classmethod
        def add_gold_column(cls, examples, path, config):
            for example in examples:
                cells = example.rows.column(MISC)
                example.columns["gloss"] = [cell.removeprefix("Gloss=") for cell in cells]

        @classmethod
        def for_schema(cls, schema):
            return next((cls(task, True) for task in schema.tasks if task.name == "gloss"), None)

        def write_conll(self, annotation, table):
            table.set_misc("Guess", annotation.columns["gloss"])

    heads.HEADS.append(GlossHead)
    request.addfinalizer(heads.HEADS.pop)
    data = [[[*row[:MISC], f"Gloss={row[UPOS].lower()}"] for row in rows] for rows in sentences(80)]
    assert train(run, write_conll("a.conllu", data))["dev"]["gloss-accuracy"] > 90
    parsed = run("decode", "--model", "m", "-", "--from", "tokens", stdin="belda beldit corkun .")
    assert re.findall(r"Guess=(\w+)", parsed.out) == ["noun", "verb", "noun", "punct"]


def test_the_validator_accepts_lemmas_features_and_entities(run, samples):
    pytest.importorskip("udtools")
    odd = (
        "Cafe\u0301it İSTANBULOS ǅam 12un 👩‍👩‍👧 a|b _ os it https://a.org/?q=1 (belda)\u00a0." * 2
    )
    Path("a.txt").write_text(f"{(samples / 'parsing/story.txt').read_text()}\r\n\r\nOlu Bex {odd}")
    run("decode", "--model", STORED / "v2/pipeline.model", "a.txt", "--offsets", "-o", "a.conllu")
    rows = [row for sentence in read_conll("a.conllu") for row in sentence.rows]
    assert any(row[LEMMA] not in ("_", row[1]) for row in rows)
    assert any("|" in row[FEATS] for row in rows) and any("NER=" in row[MISC] for row in rows)
    command = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "2", "a.conllu"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "PASSED" in done.stderr, done.stderr
