"""Time and memory to refuse an input past each limit."""

import os
import struct
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from _common import ROOT, STRUCTKIT, Cost, measure

from structkit.core.base import limits
from timed import Run, Table

STORED = ROOT / "tests/stored/v1"
INFER = "logic-infer --facts /dev/null --query P --rules"


class Case(NamedTuple):
    """`command` ends with the file, whose text comes in pieces. `message` is in the error."""

    limit: str
    what: str
    command: str
    pieces: Iterable[str]
    message: str
    exit_code: int = 1


def times(text: str, count: int) -> Iterator[str]:
    return chain(repeat(text * 1000, count // 1000), [text * (count % 1000)])


def graph(nodes: Iterable[str], edges: Iterable[str] = ()) -> Iterator[str]:
    return chain(['{"nodes": {"n": {'], nodes, ['}}, "edges": ['], edges, ["]}\n"])


def scores(labels: int) -> str:
    return f"[{','.join('0' * labels)}]"


def text_cases() -> Iterator[Case]:
    line, row, words = limits.LINE_CHARACTERS, limits.ROW_CHARACTERS, limits.SENTENCE_WORDS
    trees, decode = "encode-trees in.", f"decode --model {STORED}/tagger.model in."
    for what, start in (("ASCII", ""), ("with an emoji", "🦉")):
        text = chain([start], times("x", 2 * line))
        yield Case("LINE_CHARACTERS", f"graph, {what}", "crf-predict in.jsonl", text, "longer than")
    yield Case("ROW_CHARACTERS", "CoNLL row", f"{trees}conllu", times("x", 2 * row), "longer than")
    text = chain(["(S"], times("\n", 2 * row))
    yield Case("ROW_CHARACTERS", "unclosed tree", f"{trees}ptb", text, "a tree of over")
    text = times("\n", 2 * limits.FILE_CHARACTERS)
    yield Case("FILE_CHARACTERS", "config", "train --config in.ini", text, "longer than")
    text = times("#\n", 10 * limits.COMMENT_LINES)
    yield Case("COMMENT_LINES", "CoNLL", f"{trees}conllu", text, "without a word")
    for what, command, text in (
        ("CoNLL", f"{trees}conllu", (f"{i + 1} x _ _ _ _ 0 _ _ _\n" for i in range(10 * words))),
        ("tree", f"{trees}ptb", chain(["(S "], times("(N x)", 10 * words), [")"])),
        ("labels", "decode-trees in.tsv", times("x\tN\tO\n", 10 * words)),
        ("tokens", f"{decode}tok", times("x ", 10 * words)),
        ("pair", "srk in.tsv", chain(["x\t"], times("x ", 10 * words))),
    ):
        yield Case("SENTENCE_WORDS", what, command, text, f"more than {words:,}")
    yield Case("NESTING", "tree", f"{trees}ptb", times("(S ", 50 * limits.NESTING), "deep")


def nested_cases() -> Iterator[Case]:
    deep = 1000 * limits.RECURSIVE_NESTING
    for what, command, text, message in (
        ("AMR", "amr-linearize -o out in.amr", (f"(x{i} / x :mod " for i in range(deep)), "levels"),
        ("formula", f"{INFER} in.mln", chain(["P(t)\n1 "], times("!", 9999), ["P(x)"]), "nested"),
        ("JSON", "crf-predict in.jsonl", chain(['{"a":'], times("[", deep), ["0"]), "nested"),
        ("YAML", "train --config in.yaml", times("[", deep), "nesting"),
        ("XML", "srk in.xml", times("<a>", deep), "nest"),
    ):
        yield Case("RECURSIVE_NESTING", what, command, text, message)
    aliases = (f"k{i + 1}: &k{i + 1} [{f'*k{i}, ' * 10}]\n" for i in range(12))
    text = chain(["k0: &k0 x\n"], aliases)
    yield Case("YAML_VALUES", "aliases for 10^12", "train --config in.yaml", text, "expands")
    text = times("- x\n", 2 * limits.YAML_VALUES)
    yield Case("YAML_VALUES", "plain list", "train --config in.yaml", text, "expands")
    entities = (f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    text = chain(['<!DOCTYPE c [<!ENTITY e0 "x">'], entities, ["]><c>&e12;</c>"])
    yield Case("no XML entities", "entities for 10^12", "srk in.xml", text, "may not be defined")
    text = chain(["(x / x"], (f" :mod (x{i} / x)" for i in range(100 * limits.AMR_CONCEPTS)), ")")
    yield Case("AMR_CONCEPTS", "AMR", "amr-linearize -o out in.amr", text, "concepts")


def graph_cases() -> Iterator[Case]:
    predict = "crf-predict in.jsonl"
    text = graph(chain(['"scores": ['], times("[0,1],", limits.GRAPH_NODES), ["[0,1]]"]))
    yield Case("GRAPH_NODES", "scores", predict, text, "nodes, past")
    text = graph(chain(['"features": ['], times('{"a":1},', limits.GRAPH_NODES), ['{"a":1}]']))
    yield Case("GRAPH_NODES", "named features", "crf-fit -o m in.jsonl", text, "nodes, past")
    text = graph([f'"scores": [{scores(limits.GRAPH_LABELS + 1)}]'])
    yield Case("GRAPH_LABELS", "scores", predict, text, "scores.")
    text = [f"word\tL{number}\n\n" for number in range(limits.CHAIN_LABELS + 1)]
    yield Case("CHAIN_LABELS", "one too many", "crf-fit -o m in.tsv", text, "the limit is")
    edges = '{"name": "e", "from": "n", "to": "n", "pairs": [[0, 1], [0, 1], [1, 0]]}'
    row = scores(limits.GRAPH_LABELS)
    text = graph([f'"scores": [{row}, {row}]'], [edges])
    yield Case("GRAPH_SCORES", "three wide edges", predict, text, "scores, past")
    text = [f"{'x ' * 5000}\t{'x ' * 5000}\n"]
    yield Case("KERNEL_RULES", "one word 5,000 times", "srk -k 8 in.tsv", text, "too long")


def rule_cases() -> Iterator[Case]:
    def rules(entities: int, text: str) -> list[str]:
        return [f"t = {{1,...,{entities}}}\nP(t)\nR(t, t)\n{text}\n"]

    infer, best = f"{INFER} in.mln", f"{INFER.replace('--facts', '--map --facts')} in.mln"
    text = rules(60, "1 " + " v ".join(f"(P({i}) ^ P({i + 30}))" for i in range(1, 31)))
    yield Case("RULE_CLAUSES", "2^30 clauses", infer, text, "clauses")
    text = rules(300, "1 R(x, y) ^ R(y, z) => R(x, z)")
    yield Case("GROUNDINGS", "transitivity on 300", best, text, "groundings")
    exact = infer.replace("--facts", "--method exact --query R --facts")
    for what, rule in (
        ("transitivity on 124", "0.1 R(x, y) ^ R(y, z) => R(x, z)\n1 P(x)"),
        ("five hard literals on 124", "R(x, y) ^ R(y, z) ^ P(x) ^ P(z) => R(x, z)."),
    ):
        yield Case("--method exact", what, exact, rules(124, rule), "cannot afford", exit_code=2)
    text = rules(3000, "1 R(x, x) => P(x)")
    yield Case("GRAPH_NODES", "unknown atoms", best, text, "unknown atoms")
    clique = " v ".join(f"R({a}, {b})" for a in "uwxyz" for b in "uwxyz" if a < b)
    yield Case("RULE_BYTES", "a clique on 2,000", infer, rules(2000, f"1 {clique} v P(x)"), "GiB")
    yield Case("RANGE_ENTITIES", "10^9", infer, rules(10**9, ""), "at most")
    yield Case("RULE_WEIGHTS", "4 million", infer, rules(2000, "1 R(+x, +y) => P(x)"), "weights")


def write_model(path: str, claimed: dict[str, int], padding: int = 0) -> None:
    """Write a model whose directory claims sizes, as a ZIP bomb's does. Blanks pad its manifest."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("manifest.json", "w") as manifest:
            manifest.write(b'{"format_version": 1, "kind": "crf"}')
            manifest.writelines(piece.encode() for piece in times(" ", padding))
        archive.writestr("arrays.safetensors", struct.pack("<Q", 0))
        for name, size in claimed.items():
            archive.getinfo(name).file_size = size


def model_cases() -> Iterator[Case]:
    command = "crf-predict --model in.model in.jsonl"
    write_model("in.model", {"arrays.safetensors": limits.MODEL_BYTES + 1})
    yield Case("MODEL_BYTES", "claimed size", command, [], "past the limit")
    write_model("in.model", {"manifest.json": limits.MANIFEST_BYTES + 1})
    yield Case("MANIFEST_BYTES", "claimed size", command, [], "past the limit")
    write_model("in.model", {}, limits.MANIFEST_BYTES // 2)
    yield Case("MODEL_PACKING", "blanks", command, [], "times the file's size")


def refuse(case: Case) -> Cost:
    command = case.command.split()
    with Path(command[-1]).open("w", encoding="utf-8") as file:
        file.writelines(case.pieces)
    cost = measure([*STRUCTKIT, *command], code=case.exit_code)
    Path(command[-1]).unlink()
    if case.message not in cost.stderr or "Traceback" in cost.stderr:
        raise RuntimeError(f"{case.limit}, {case.what}: refused for another reason:\n{cost.stderr}")
    return cost


def past_each_limit(run: Run) -> Table:
    os.chdir(run.folder)
    kinds = [model_cases, text_cases, nested_cases, graph_cases, rule_cases]
    cases = chain.from_iterable(kind() for kind in kinds[: run.size(len(kinds))])
    costs = {f"`{case.limit}` ({case.what})": refuse(case) for case in cases}
    slowest = max(costs, key=lambda name: costs[name].cpu_seconds)
    largest = max(costs, key=lambda name: costs[name].peak_megabytes)
    return Table(
        f"Whole commands get {len(costs)} inputs past the [limits](../limits.md), and each is "
        f"refused for the right reason. The slowest, {slowest}, takes "
        f"{costs[slowest].cpu_seconds:.1f} s; the largest, {largest}, takes "
        f"{costs[largest].peak_megabytes:.0f} MB."
    )
