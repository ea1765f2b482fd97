"""`crf-fit` and `crf-predict` on label files."""

import json
import random
from pathlib import Path

import pytest

from structkit.core.base.archive import load_model, save_model
from structkit.core.jobs import crf_columns

NAMES = ["Ada Quill", "Bo", "Zoë van Dyke", "Cy Marsh"]
PLACES = ["Oslo", "New Leeds", "Cairo"]


def sentence(chooser):
    rows = []
    for kind, choices in (("PER", NAMES), (None, ["sails to", "is in"]), ("LOC", PLACES)):
        for i, word in enumerate(chooser.choice(choices).split()):
            label = f"{'I' if i else 'B'}-{kind}" if kind else "O"
            rows.append(f"{word}\t{'N' if kind else 'V'}\t{label}\n")
    return "".join(rows) + "\n"


TEXT = "".join(sentence(random.Random(seed)) for seed in range(20))
TWO_NAMES = "Bo\tN\tB-PER\nsails\tV\tO\nto\tV\tO\nOslo\tN\tB-LOC\nBo\tN\tB-PER\n\n"


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def labels(outcome):
    return [line.split("\t")[-1] for line in outcome.out.splitlines() if line]


@pytest.fixture
def predict(run):
    run("crf-fit", write("train.tsv", TEXT), "-o", "m")

    def on_text(text, *options, **keywords):
        return run("crf-predict", write("in.tsv", text), "--model", "m", *options, **keywords)

    return on_text


def test_the_same_rows_come_back_with_the_model_s_label_last(run, predict):
    bare = "".join(line.rpartition("\t")[0] + "\n" for line in TEXT.splitlines())
    assert predict(TEXT).out == predict(bare).out == predict(TEXT.replace("-LOC", "-X")).out == TEXT
    assert run("crf-predict", "-", "--model", "m", stdin=TEXT.replace("\t", " ")).out == TEXT
    assert "accuracy" not in predict(bare, "-o", "out.tsv", "--json").json
    assert predict("").out == ""


def test_span_f1_is_that_of_evaluate(run, predict):
    summary = predict(TEXT.replace("I-LOC", "B-LOC"), "-o", "out.tsv", "--json", "--confusion").json
    scores = run("evaluate", "in.tsv", "out.tsv", "--json").json
    assert summary["f1"] == scores["f1"] < 100 and summary["sentences"] == 20
    assert summary["accuracy"]["label1"] == pytest.approx(scores["accuracy"] / 100)
    assert summary["confusion"]["label1"]["B-LOC"]["I-LOC"] > 0


def test_bare_words_get_labels(run):
    write("train.txt", TEXT.replace("\tN", "").replace("\tV", ""))
    assert "--from labels" in run("crf-fit", "train.txt", "-o", "m", code=1).err
    run("crf-fit", "train.txt", "--from", "labels", "-o", "m")
    assert run("crf-predict", "-", "--model", "m", stdin="Bo\nis\n").out == "Bo\tB-PER\nis\tO\n\n"


@pytest.mark.parametrize("text", ["Bo\nsails\n", "Bo\tB-PER\nsails\tO\n", "Bo\tN\tx\tB-PER\n"])
def test_other_columns_than_in_training_are_refused(predict, text):
    assert "in.tsv:1: the columns between word and label" in predict(text, code=1).err


def test_batches_shards_and_the_graph_solver_agree(predict, monkeypatch):
    text = TEXT.replace("Bo", "to").replace("Oslo", "Quill")
    whole = predict(text).out
    monkeypatch.setattr(crf_columns, "_BATCH_WORDS", 12)
    assert "".join(predict(text, "--shard", f"{i}/3").out for i in (1, 2, 3)) == whole
    records = list(map(json.loads, predict(text, "--marginals", "--threads", 2).out.splitlines()))
    assert [x for record in records for x in record["labels"]["label1"]] == labels(predict(text))
    assert [record["id"] for record in records] == list(range(20))
    assert all(record["marginals_exact"] for record in records)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("c.yaml", "- {op: FIX, type: entity, nodes: [1], label: I-PER}", {1: "I-PER"}),
        ("c.yaml", "- {op: FIX, graph: 0, nodes: [3], label: O}", {3: "O"}),
        ("c.rules", 'forall x: word(x, "Oslo") | word(x, "Rome") -> entity(x)@(O).', {3: "O"}),
        ("c.rules", '99 forall x: word(x, "sails") -> label1(x)@("B-LOC")', {1: "B-LOC"}),
        ("c.rules", "forall x, y: before(x, y) -> label(y)@(O).", {0: "B-PER", 3: "O", 4: "O"}),
        ("c.rules", "forall x, y: next(x, y) -> entity(x)@(O).", {0: "O", 3: "O"}),
    ],
)
def test_constraints_and_rules_bind_sentences(predict, name, text, expected):
    free, bound = predict(TWO_NAMES), predict(TWO_NAMES, "--constraints", write(name, text))
    assert labels(free) != labels(bound)
    assert {word: labels(bound)[word] for word in expected} == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.rules", "forall x: upos(x)@(O).", "c.rules:1: 'upos' is no column"),
        ("c.rules", 'pos(a, b)\nforall x: pos(x, "N") -> label(x)@(O).', "c.rules:2: 'pos' is no"),
        ("c.rules", 'forall x, y: next(x, y) -> label1(x)@("B-ORG").', "c.rules:1: 'B-ORG' is not"),
        ("c.yaml", "- {op: OR, nodes: all, label: B-ORG}", "c.yaml:1: unknown label 'B-ORG'"),
        ("c.yaml", "- {op: OR, graph: 7, nodes: all, label: O}", "c.yaml:1: graph: unknown graph"),
    ],
)
def test_a_rule_on_what_does_not_exist_is_refused(predict, name, text, message):
    assert message in predict(TWO_NAMES, "--constraints", write(name, text), code=1).err


def test_a_model_keeps_its_rules_and_marks_a_sentence_without_valid_labels(run, predict):
    rules = write("r.rules", 'forall x: word(x, "Bo") -> entity(x)@("B-PER").')
    once = write("c.yaml", "- {op: ATMOSTONE, type: entity, label: B-PER, nodes: all}")
    run("crf-fit", "train.tsv", "-o", "m", "--constraints", rules, "--constraints", once)
    found = predict(TWO_NAMES + TEXT, code=3)
    assert labels(found)[:6] == ["_"] * 5 + ["B-PER"]
    assert "in.tsv:1: the sentence is infeasible" in found.err and "model's r.rules:1" in found.err
    assert "_" not in labels(predict(TWO_NAMES, "--no-model-constraints"))
    failed = run("crf-fit", "in.tsv", "-o", "m", "--constraints", once, code=1)
    assert "in.tsv:1: the gold labels break a constraint (c.yaml:1)" in failed.err


def test_settings_change_the_model(run):
    def weights(*settings):
        options = [part for setting in settings for part in ("--set", setting)]
        return run("crf-fit", write("t.tsv", TEXT), "-o", "m", "--json", *options).json["weights"]

    assert weights("templates=column2(0)") == 25 + 5  # transitions, and the tags' seen labels
    assert (
        weights("l1=1") < weights("min_count=8") < weights() < weights("templates=default,prefix2")
    )
    assert weights("min_count=1000") == 25
    assert labels(run("crf-predict", "t.tsv", "--model", "m"))
    for wrong, message in (("column3", "not before the label"), ("word[0]+tag", "unknown part")):
        failed = run("crf-fit", "t.tsv", "-o", "m", "--set", f"templates={wrong}", code=2)
        assert message in failed.err


def test_dev_picks_the_weights_and_equal_runs_give_equal_files(run):
    options = write("t.tsv", TEXT), "--dev", write("d.tsv", TWO_NAMES), "--confusion", "--json"
    summary = run("crf-fit", *options, "-o", "a").json
    run("crf-fit", *options, "-o", "b")
    assert summary["dev_f1"] == summary["f1"] and Path("a").read_bytes() == Path("b").read_bytes()
    assert b"Quill" not in json.dumps(load_model("a", "crf-chain").manifest).encode()
    write("d.tsv", "Bo\tB-PER\n")
    assert "d.tsv:1: the columns" in run("crf-fit", *options, "-o", "a", code=1).err


def test_one_label_and_one_word_train(run):
    run("crf-fit", write("t.tsv", "Bo\tO\n"), "-o", "m")
    assert labels(run("crf-predict", write("x.tsv", "a\nb\n"), "--model", "m")) == ["O", "O"]


@pytest.mark.parametrize("array", ["cuts", "starts", "labels"])
def test_a_damaged_model_is_refused(predict, array):
    stored = load_model("m", "crf-chain")
    spoilt = stored.arrays[array].copy()
    spoilt[1] = 60_000
    save_model("m", "crf-chain", stored.manifest, {**stored.arrays, array: spoilt})
    assert "the model is damaged" in predict(TEXT, code=1).err


def test_a_model_reads_only_its_own_kind_of_file(run, predict, samples):
    failed = run("crf-predict", samples / "crf/pages-test.jsonl", "--model", "m", code=2)
    assert "trained on labels" in failed.err
    assert "--model" in run("crf-predict", "train.tsv", code=2).err


def test_a_file_of_crfsuites_attributes_is_refused(run):
    Path("a.tsv").write_text("B-NP\tw[0]=He\tpos[0]=PRP\nB-VP\tw[0]=ran\tpos[0]=VBD\n")
    assert "a.tsv:1: these are CRFsuite's" in run("crf-fit", "a.tsv", "-o", "m", code=1).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("B-NP\tw[0]=He\t__BOS__\nO\tw[0]=ran\tw[-1]=He\t__EOS__\n", "these are CRFsuite's"),
        ("O\tcap\tThen\nB-PER\tcap\tBo\n\nB-LOC\tcap\tOslo\n", "the labels are in the first"),
    ],
)
def test_labels_in_the_first_column_are_refused(run, predict, text, message):
    assert f"a.tsv:1: {message}" in run("crf-fit", write("a.tsv", text), "-o", "n", code=1).err
    assert f"in.tsv:1: {message}" in predict(text, code=1).err


def test_words_that_look_like_labels_are_words(predict):
    assert len(labels(predict("B-52\tN\tB-PER\nB-17\tN\tB-PER\n"))) == 2
    assert len(labels(predict("B-52\tN\nB-17\tN\nsails\tV\n"))) == 3


@pytest.mark.parametrize(
    ("setting", "advice"), [("c2=0.1", "C to 1 / (2 * c2)"), ("templates=U0:%x[-2,0]", "word(-2)")]
)
def test_other_tools_settings_get_their_translation(run, setting, advice):
    outcome = run("crf-fit", write("a.tsv", TEXT), "-o", "m", "--set", setting, code=None)
    assert outcome.code and advice in outcome.err


def test_comments_and_document_starts_stay_in_their_places(predict):
    one = sentence(random.Random(0))
    start = "-DOCSTART- -X- O\n\n"
    text = f"# a corpus\n\n{start}# id = 1\n# text = Bo\n{one}{one}{start}{one}# the end\n\n"
    assert predict(text).out == predict(text.replace("\n", "\r\n")).out == text
    assert "".join(predict(text, "--shard", f"{i}/2").out for i in (1, 2)) == text
    rules = write("r.rules", 'forall x: word(x, "sails") -> label(x)@(O).')
    assert predict(text, "--constraints", rules).out == text


def test_a_word_without_a_gold_label_is_not_scored(predict):
    text = TEXT.replace("\tO\n", "\t_\n", 3)
    summary = predict(text, "-o", "out.tsv", "--json").json
    assert summary["accuracy"] == predict(TEXT, "-o", "out.tsv", "--json").json["accuracy"]
    assert summary["f1"] == 100


@pytest.mark.parametrize("forms", [("Zo\xeb", "Zoe\u0308"), ("Zoe\u0308", "Zo\xeb")])
def test_a_rule_finds_a_word_in_either_unicode_form(predict, forms):
    rules = write("r.rules", f'forall x: word(x, "{forms[0]}") -> label(x)@("I-LOC").')
    assert labels(predict(f"{forms[1]}\tN\n", "--constraints", rules)) == ["I-LOC"]


def test_a_rule_about_a_place_passes_over_shorter_sentences(predict):
    rules = write("r.rules", 'label(3)@("B-PER").')
    found = labels(predict("Bo\tN\tB-PER\n\n" + TWO_NAMES, "--constraints", rules))
    assert found[0] == found[4] == "B-PER"


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_header_stays_in_its_place(predict, gap, separator):
    text = f"# a corpus\nword\tpos\tner\n{gap}{TEXT}word\tpos\tner\n{gap}{TEXT}"
    assert predict(text.replace("\t", separator)).out == text
    assert "".join(predict(text, "--shard", f"{i}/2").out for i in (1, 2)) == text


@pytest.mark.parametrize("index_heading", ["id", ""])
def test_a_header_names_the_new_column_of_labels(predict, index_heading):
    found = predict(f"{index_heading}\tword\tpos\n1\tBo\tN\n2\tsails\tV\n3\tto\tV\n").out
    rows = "1\tBo\tN\tB-PER\n2\tsails\tV\tO\n3\tto\tV\tO\n\n"
    assert found == f"{index_heading}\tword\tpos\tlabel\n{rows}"
    assert predict(found).out == found


def test_columns_after_the_label_are_kept_before_it(run, predict):
    write("in.iob2", "Bo\tN\tB-PER\tchecked\nsails\tV\tO\t-\n\n")
    run("crf-predict", "in.iob2", "--model", "m", "-o", "out.tsv")
    assert Path("out.tsv").read_text() == "Bo\tN\tchecked\tB-PER\nsails\tV\t-\tO\n\n"
    assert run("evaluate", "in.iob2", "out.tsv", "--json").json["f1"] == 100


def test_the_weights_make_up_for_a_weighted_rule(run):
    """The data say B three times in four. Fitted without the rule, the model would say 0.13."""
    write("t.tsv", "a\tA\n\na\tB\n\na\tB\n\na\tB\n\n")
    rules = write("r.rules", "3 forall x: label(x)@(A)")
    run("crf-fit", "t.tsv", "-o", "m", "--constraints", rules, "--set", "C=1000")
    first = run("crf-predict", "t.tsv", "--model", "m", "--marginals").out.splitlines()[0]
    assert json.loads(first)["marginals"]["label1"] == [pytest.approx([0.25, 0.75], abs=0.01)]


def test_the_scores_of_training_are_those_of_prediction_under_the_rules(run):
    once = write("c.yaml", "- {op: ATMOSTONE, label: B-PER, nodes: all}")
    options = "--confusion", "--json", "-o"
    files = write("t.tsv", TEXT), "--dev", write("d.tsv", TWO_NAMES), "--constraints", once
    fitted = run("crf-fit", *files, *options, "m").json
    predicted = run("crf-predict", "d.tsv", "--model", "m", *options, "out.tsv").json
    assert fitted["dev_f1"] == fitted["f1"] == predicted["f1"] < 100
    assert fitted["confusion"] == predicted["confusion"]


def test_constraints_too_costly_to_train_under_are_refused(run):
    write("t.tsv", "".join(f"w\tL{number}\n" for number in range(30)))
    counts = (f"- {{op: ATMOSTONE, label: L{number}, nodes: all}}\n" for number in range(30))
    failed = run(
        "crf-fit", "t.tsv", "-o", "m", "--constraints", write("c.yaml", "".join(counts)), code=1
    )
    assert "t.tsv:1: the constraints tie too many" in failed.err and not Path("m").exists()


def test_an_unknown_solver_is_refused_although_viterbi_would_do(predict):
    assert "unknown solver 'toulbar'" in predict(TEXT, "--solver", "toulbar", code=2).err
