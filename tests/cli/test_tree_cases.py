"""The shared inputs of kinds that other tools got wrong."""

import json
from pathlib import Path

from structkit.core.formats.conll import read_conll


def test_the_conll_and_bracket_cases(run, corpora):
    lines = (corpora / "cases/cases.jsonl").read_text().strip().split("\n")
    cases = [case for case in map(json.loads, lines) if case["kind"] in ("conll", "brackets")]
    assert cases
    for case in cases:
        for name, text in case["files"].items():
            Path(name).write_bytes(text.encode())
        last = [run(*command, code=None) for command in case["commands"]][-1]
        expect = case["expect"]
        if expect["type"] == "error":
            assert last.code == 1 and f"{expect['file']}:{expect['line']}:" in last.err, case["id"]
        elif expect["type"] == "trees":
            assert "".join(last.out.split()) == "".join("".join(expect["trees"]).split()), case[
                "id"
            ]
        else:
            Path("out").write_bytes(last.out.encode())
            trees = [sentence.tree() for sentence in read_conll("out")]
            assert [tree.words for tree in trees] == expect["words"], case["id"]
            assert [tree.heads for tree in trees] == expect["heads"], case["id"]
