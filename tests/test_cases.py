"""Small inputs of the kinds that other tools got wrong; docs/corpora.md says where they are."""

import json
from pathlib import Path

from structkit.core.formats.conll import read_conll


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def error(outcome, file, line):
    assert outcome.code == 1 and f"{file}:{line}:" in outcome.err


def dependencies(outcome, words, heads):
    Path("parsed").write_bytes(outcome.out.encode())
    found = [sentence.tree() for sentence in read_conll("parsed")]
    assert ([tree.words for tree in found], [tree.heads for tree in found]) == (words, heads)


def trees(outcome, trees):
    assert "".join(outcome.out.split()) == "".join("".join(trees).split())


def concepts(_, file, graphs, contains):
    text = Path(file).read_text("utf-8")
    assert text.count("\n") == graphs and set(contains) <= set(text.split())


def labels(outcome, labels):
    assert [json.loads(line)["labels"] for line in outcome.out.splitlines()] == labels
    assert outcome.code == (3 if None in labels else 0)


def probabilities(outcome, between):
    found = {atom: float(probability) for atom, probability, _ in rows(outcome.out)[1:]}
    for atom, (least, most) in between.items():
        assert least <= found[atom] <= most


def matrix(outcome, values):
    assert [list(map(float, row)) for row in rows(outcome.out)] == values


CHECKS = {
    check.__name__: check
    for check in (error, dependencies, trees, concepts, labels, probabilities, matrix)
}


def test_every_case(run, corpora, tmp_path, monkeypatch):
    cases = list(map(json.loads, (corpora / "cases/cases.jsonl").read_bytes().splitlines()))
    assert {case["expect"]["type"] for case in cases} == set(CHECKS)
    for case in cases:
        print(case["id"])  # shown on failure
        (folder := tmp_path / case["id"]).mkdir()
        monkeypatch.chdir(folder)
        for name, text in case["files"].items():
            Path(name).write_bytes(text.encode())
        outcome = [run(*command, code=None) for command in case["commands"]][-1]
        kind = case["expect"].pop("type")
        assert kind in ("error", "labels") or outcome.code == 0, outcome.err
        CHECKS[kind](outcome, **case["expect"])
