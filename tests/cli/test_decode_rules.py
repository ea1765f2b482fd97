"""`decode --constraints` and `Parser` under rules, with models that are already trained."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from structkit.core.base import threads
from structkit.core.base.errors import InputError
from structkit.core.formats.brackets import read_brackets
from structkit.core.formats.labels import read_labels
from structkit.core.jobs.decoding import decode_file
from structkit.core.tagger import Parser
from structkit.core.tagger.rules.solving import Solver
from structkit.core.tagger.scorers.compiled import CompiledScorer

TOY = Path(__file__).parent.parent / "stored/v2/pipeline.model"
TOKENS = "falros gimdit gimdam .\nMira falrit belgam .\n"
IMPOSSIBLE = (
    'forall x: word(x, "Mira") -> upos(x)@(NOUN).\nforall x: word(x, "Mira") -> upos(x)@(VERB).'
)


def write(name, text):
    Path(name).write_text(text)
    return name


def decode(run, rules, *options, code=0):
    arguments = [write("in.tok", TOKENS), "--constraints", write("r.rules", rules)]
    outputs = ["--output-json", "out.jsonl", "--json"]
    outcome = run("decode", "--model", TOY, *arguments, *outputs, *options, code=code)
    if code not in (0, 3):
        return outcome, None
    return outcome, list(map(json.loads, Path("out.jsonl").read_text().splitlines()))


def test_features_lemmas_and_the_tree_follow_a_changed_tag(run):
    rule = 'forall x: word(x, "gimdit") | word(x, "zorpit") -> upos(x)@(NOUN).'
    outcome, (first, second) = decode(run, rule, "-o", "out.conllu")
    assert (outcome.json["relabelled"], outcome.json["infeasible"]) == (1, 0)
    assert (first["upos"][1], second["upos"][1]) == ("NOUN", "VERB")
    assert first["feats"][1].startswith("Case=")
    parser, unseen = Parser(TOY), [["falros", "zorpit", "gimdam", "."]]
    (free,), (ruled,) = parser.parse(unseen), parser.parse(unseen, constraints="r.rules")
    assert (free.lemmas[1], ruled.lemmas[1]) == ("zorpere", "zorpit")
    assert ruled.prediction.dependencies.tags[1] == "NOUN"


def test_a_rule_on_features_keeps_them_possible_for_the_tag(run):
    rules = 'forall x: word(x, "falros") -> feats(x)@("Case=Acc|Number=Plur").\n'
    rules += 'forall x: word(x, "belgam") -> feats(x)@("Tense=Past").'
    _, (first, second) = decode(run, rules)
    assert first["feats"][:2] == ["Case=Acc|Number=Plur", "Tense=Past"]
    assert (first["upos"][0], second["upos"][2]) == ("NOUN", "VERB")


def test_entities_stay_well_formed_and_several_files_all_bind(run):
    listed = write("c.yaml", "- {op: FIX, type: xpos, nodes: [3], label: N}")
    rule = 'forall x: word(x, "gimdam") -> entity(x)@("I-PER").'
    _, (first, second) = decode(run, rule, "--constraints", listed, "-o", "out.conllu")
    assert [entity["words"] for entity in first["entities"]] == [[1, 3]]
    assert Path("out.conllu").read_text().count("NER=B-PER") == 2
    assert first["xpos"][3] == second["xpos"][3] == "N"


def test_a_sentence_without_valid_labels_is_written_marked_and_counted(run):
    rules = f"{IMPOSSIBLE}\nforall x: ~upos(x)@(PUNCT)."
    outputs = ["-o", "out.conllu", "--output-labels", "out.tsv"]
    outcome, (first, second) = decode(run, rules, *outputs, code=3)
    assert (outcome.json["sentences"], outcome.json["infeasible"]) == (2, 1)
    assert "in.tok:2: a sentence is written without rules" in outcome.err
    assert "status" not in first and "PUNCT" not in first["upos"]
    assert (second["status"], second["conflict"]) == ("infeasible", ["r.rules:1", "r.rules:2"])
    assert second["upos"] == ["PROPN", "VERB", "NOUN", "PUNCT"]
    for name in ("out.conllu", "out.tsv"):
        blocks = Path(name).read_text().strip().split("\n\n")
        assert ["# constraints = infeasible\n" in block for block in blocks] == [False, True]
    assert [s.words for s in read_labels("out.tsv")] == [first["words"], second["words"]]
    assert "# constraints" not in run("decode", "--model", TOY, "out.conllu").out


def test_brackets_take_the_changed_tags_and_the_mark(run):
    rules = 'forall x: word(x, "hoot") -> tag(x)@(SYM).\nforall x: ~word(x, "Mice").'
    arguments = [write("in.tok", "Owls hoot .\nMice hide .\n"), "-o", "out.ptb"]
    run("decode", *arguments, "--constraints", write("r.rules", rules), code=3)
    lines = Path("out.ptb").read_text().splitlines()
    assert "(SYM hoot)" in lines[0] and lines[1] == "# constraints = infeasible"
    assert len(list(read_brackets("out.ptb"))) == 2


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("forall x: upso(x)@(NOUN).", "Did you mean 'upos'?"),
        ("forall x: lemma(x)@(a).", "Rules can name its upos, xpos, entity, feats"),
        ("kind(token)@(a, b)\nforall x: kind(x)@(a).", "'kind' is no column"),
        ('forall x: word(x, "absent") -> upos(x)@(NOUM).', "Did you mean 'NOUN'?"),
        ('forall x: entity(x)@("B-LOC").', "'B-LOC' is not a known label of entity"),
        ("forall x: upos(x)@(NOUN)", "neither a weight nor a full stop"),
    ],
)
def test_a_wrong_rule_is_refused_at_its_line(run, rule, message):
    outcome, _ = decode(run, rule, code=1)
    assert f"r.rules:{len(rule.splitlines())}:" in outcome.err and message in outcome.err
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("type: upso, label: NOUN", "Did you mean 'upos'?"),
        ("type: upos, label: NOUM", "Did you mean 'NOUN'?"),
        ("type: upos, label: NOUN, graph: 1", "sentences have no ids"),
    ],
)
def test_a_wrong_constraint_is_refused_even_without_sentences(run, entry, message):
    listed = write("c.yaml", f"- {{op: OR, nodes: all, {entry}}}")
    outcome = run("decode", "--model", TOY, write("in.tok", ""), "--constraints", listed, code=1)
    assert "c.yaml:1:" in outcome.err and message in outcome.err


def test_no_output_replaces_a_rule_file(run):
    decode(run, IMPOSSIBLE, "-o", "r.rules", code=2)
    assert Path("r.rules").read_text() == IMPOSSIBLE


def test_python_callers_pass_files_or_constraints(run):
    parser, rules = Parser(TOY), write("r.rules", IMPOSSIBLE)
    texts = ["falros gimdit gimdam.", "Mira falrit belgam."]
    (first,), (second,) = parser.pipe(texts, constraints=[rules])
    assert first.prediction.unsolved is None
    assert second.prediction.unsolved.status == "infeasible"
    one_noun = [{"op": "ATMOSTONE", "type": "upos", "label": "NOUN", "nodes": "all"}]
    for constraints, nouns in ((one_noun, 1), ([], 2)):
        (parse,) = parser.parse(texts[0], constraints=constraints)
        assert [word.upos for word in parse.words].count("NOUN") == nouns
    summary = decode_file(TOY, write("in.tok", TOKENS), "out.conllu", constraints=rules)
    assert summary["infeasible"] == 1
    with pytest.raises(InputError, match="no column"):
        parser.pipe(texts, constraints=write("bad.rules", "forall x: kind(x)@(a)."))


def test_rules_and_solvers_are_imported_only_when_needed(run):
    script = f"""
import sys
import threading
sys.modules["torch"] = None
from structkit.core.jobs.decoding import decode_file
for rules in ([], ["kept.rules"], ["broken.rules"]):
    decode_file({str(TOY)!r}, "in.tok", "out.conllu", constraints=rules)
    print(*("structkit.core." + name in sys.modules for name in ("logic", "inference.solve")))
"""
    write("in.tok", TOKENS)
    write("kept.rules", "exists x: upos(x)@(VERB).")
    write("broken.rules", "forall x: ~upos(x)@(VERB).")
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["False False", "True False", "True True"], done.stderr


def test_a_word_is_found_in_either_unicode_form_and_a_place_only_where_it_exists(run):
    parser, words = Parser(TOY), [["Mira", "."], ["Zo\xeb", "falrit", "Zoe\u0308", "belgam"]]
    Path("r.rules").write_text(
        'forall x: word(x, "Zoe\u0308") -> upos(x)@(VERB).\nupos(3)@(VERB).', encoding="utf-8"
    )
    short, long = (each.prediction for each in parser.parse(words, constraints="r.rules"))
    assert short.columns["upos"] == parser.parse(words)[0].prediction.columns["upos"]
    assert [long.columns["upos"][place] for place in (0, 2, 3)] == ["VERB"] * 3


def test_ctrl_c_ends_the_threads_in_the_middle_of_their_batches(run, monkeypatch):
    argmax, solved = Solver.argmax, []
    second_has_begun = threading.Event()

    def slow_argmax(solver, scores, sentence, rules):
        if sentence.words[0] == "falros":
            second_has_begun.wait(60)
            raise KeyboardInterrupt
        second_has_begun.set()
        threads._worker.stream_ended.wait(60)
        solved.append(argmax(solver, scores, sentence, rules))
        return solved[-1]

    monkeypatch.setattr(Solver, "argmax", slow_argmax)
    monkeypatch.setattr(CompiledScorer, "batch_words", 20)
    source = write("in.tok", TOKENS + "Mira falrit belgam .\n" * 20)
    rules = write("r.rules", "forall x: ~upos(x)@(PUNCT).")
    n_threads = threading.active_count()

    with pytest.raises(KeyboardInterrupt):
        decode_file(TOY, source, "out.conllu", constraints=rules, threads=2)

    assert not solved and threading.active_count() == n_threads
