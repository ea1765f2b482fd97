"""`evaluate` beside the official scorer, and `encode-trees` beside libraries that only read."""

import sys
from pathlib import Path

from _common import STRUCTKIT, best_costs, corpus, save
from _environments import UDEVAL

from timed import Run, Table

READ_CONLLU = "import conllu, sys\nfor _ in conllu.parse_incr(open(sys.argv[1])): pass"
READ_BRACKETS = (
    "import nltk, sys\n"
    "for text in open(sys.argv[1]).read().strip().split('\\n\\n'): nltk.Tree.fromstring(text)"
)


def small_and_large(suffix: str, run: Run, copies: int) -> tuple[Path, Path]:
    """Write GUM test's first sentence, and copies of all its sentences."""
    text = corpus(f"parsing/data/gum/gum-test.{suffix}").read_text("utf-8")
    sentences = [f"{block}\n\n" for block in text.strip().split("\n\n")]
    many = sentences[: run.size(len(sentences), 200)] * copies
    small = save(run.folder / f"small.{suffix}", sentences[0])
    return small, save(run.folder / f"large.{suffix}", "".join(many))


def beside_peers(run: Run) -> Table:
    copies, repeats = run.size(4), run.size(3)
    arcs, phrases = (small_and_large(suffix, run, copies) for suffix in ("conllu", "ptb"))

    def compare(ours: list[object], peer: list[object], files: tuple[Path, Path], n: int) -> str:
        """Return the ratio of the times without start-up. Each command names the file n times."""
        small, large = (
            best_costs({"ours": [*ours, *[file] * n], "peer": [*peer, *[file] * n]}, repeats)
            for file in files
        )
        net = {name: large[name].cpu_seconds - small[name].cpu_seconds for name in large}
        return f"{net['peer'] / net['ours']:.1f}"

    evaluate: list[object] = [*STRUCTKIT, "evaluate"]
    encode: list[object] = [*STRUCTKIT, "encode-trees", "-o", run.folder / "labels.tsv"]
    python: list[object] = [sys.executable, "-c"]
    return Table(
        f"Commands on {copies} copies of GUM test, less their time on one sentence; best of "
        f"{repeats}. `encode-trees` reads, encodes and writes, where its peers only read.",
        [
            ["Command", "Peer", "Times as fast"],
            ["`evaluate`", "`udeval`", compare(evaluate, [*UDEVAL], arcs, 2)],
            ["`encode-trees`", "`conllu`", compare(encode, [*python, READ_CONLLU], arcs, 1)],
            ["`encode-trees`", "nltk", compare(encode, [*python, READ_BRACKETS], phrases, 1)],
        ],
    )
