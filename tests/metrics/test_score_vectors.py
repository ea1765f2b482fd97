"""The reference scorers' own outputs, figure by figure."""

import re
from dataclasses import replace

import pytest

from structkit.core.formats.brackets import read_brackets
from structkit.core.formats.conll import read_conll
from structkit.core.formats.evalb_parameters import read_evalb_parameters
from structkit.core.metrics.attachment import attachment_scores
from structkit.core.metrics.brackets import bracket_counts, bracket_scores
from structkit.core.structures.bracket_rules import BracketRules

EVALB_SUMMARY = {
    "Number of sentence": "sentences",
    "Number of Error sentence": "errors",
    "Number of Skip  sentence": "skipped",
    "Bracketing Recall": "recall",
    "Bracketing Precision": "precision",
    "Bracketing FMeasure": "f1",
    "Complete match": "complete_match",
    "Average crossing": "average_crossing",
    "No crossing": "no_crossing",
    "2 or less crossing": "two_or_less_crossing",
    "Tagging accuracy": "tagging_accuracy",
}


@pytest.fixture
def vectors(corpora):
    return corpora / "parsing/vectors"


def table(path):
    rows = [[cell.strip() for cell in line.split("|")] for line in path.read_text().splitlines()]
    return {row[0].lower().replace("ufeats", "feats"): row[1:4] for row in rows[2:]}


def test_conll_2018(vectors):
    gold, system = vectors / "input.conllu", vectors / "scores/system.conllu"

    scores = attachment_scores(read_conll(gold), read_conll(system, need_trees=False))

    counts = table(vectors / "scores/conll18.counts.txt")
    assert {name: list(map(str, c.values())) for name, c in scores["counts"].items()} == counts
    for name, (_, _, f1) in table(vectors / "scores/conll18.txt").items():
        assert f"{scores.get(f'{name}_f1', scores.get(name)):.2f}" == f1


@pytest.mark.parametrize(("name", "punct"), [("withpunct", True), ("nopunct", False)])
def test_conll_x(vectors, name, punct):
    gold, system = vectors / "input.treetags.conllx", vectors / "scores/system.conllx"

    scores = attachment_scores(read_conll(gold), read_conll(system), "conllx", punct)

    text = (vectors / f"scores/conllx.{name}.txt").read_text()
    assert re.findall(r"(\d+) / (\d+) \* 100 = ([\d.]+)", text) == [
        (str(scores["counts"][key]["correct"]), str(scores["words"]), f"{scores[key]:.2f}")
        for key in ("las", "uas", "label_accuracy")
    ]


@pytest.mark.parametrize(
    ("name", "gold", "system"),
    [
        ("raw.collins", "input.raw.trees", "scores/system.raw.trees"),
        ("raw.collins-delete-root", "input.raw.trees", "scores/system.raw.trees"),
        ("noisy.collins", "input.clean.trees", "repair/const.noisy.decoded.trees"),
        ("noisy.noparam", "input.clean.trees", "repair/const.noisy.decoded.trees"),
        ("edge.collins", "scores/edge.gold.trees", "scores/edge.system.trees"),
    ],
)
def test_evalb(vectors, name, gold, system):
    rules = read_evalb_parameters(vectors / "scores/COLLINS.prm")
    if name.endswith("delete-root"):
        rules = replace(rules, deleted=rules.deleted | {"ROOT"})
    if name.endswith("noparam"):
        rules = BracketRules()
    trees = [list(read_brackets(vectors / path, allow_empty=True)) for path in (gold, system)]

    scores = bracket_scores(*trees, rules)

    text = (vectors / f"scores/evalb.{name}.txt").read_text()
    sentences, whole, short = re.split(r"-- (?:All|len<=40) --", text)
    for printed, found in ((whole, scores), (short, scores["short_sentences"])):
        for label, key in EVALB_SUMMARY.items():
            assert float(re.search(rf"{label} += +(\S+)", printed)[1]) == round(found[key], 2), key
    rows = [row for line in sentences.splitlines()[3:] if len(row := line.split()) == 12]
    keys = ("matched", "gold", "system", "crossing", "words", "right_tags")
    assert [[int(cell) for cell in (row[2], *row[5:11])] for row in rows] == [
        [counts.get("errors", 0) + 2 * counts.get("skipped", 0), *(counts.get(k, 0) for k in keys)]
        for counts in bracket_counts(*trees, rules)
    ]


def test_default_bracket_rules_are_collins_without_root(vectors):
    trees = [read_brackets(vectors / p) for p in ("input.raw.trees", "scores/system.raw.trees")]

    scores = bracket_scores(*trees)

    assert [round(scores[key], 2) for key in ("recall", "precision", "f1")] == [90.89, 91.72, 91.31]


def test_spmrl_parameters(vectors):
    rules = read_evalb_parameters(vectors / "scores/spmrl.prm")

    assert rules.deleted == {"TOP", "ROOT", "S1", "-NONE-", "VROOT"}
    assert (rules.cutoff_length, rules.max_errors, rules.equal_labels) == (70, 10000, ())
