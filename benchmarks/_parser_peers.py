"""spaCy and UDPipe as peers: trained once for a CPU budget, then timed on one thread.

    peer = train_spacy("gum", train, dev, seconds=600)  # or train_udpipe; kept in build/
    run = parse(peer, test, output)                     # run.output, run.parse_cpu_seconds

Run this file to train the three peers that the parser benchmarks use.
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from _common import WORK, corpora, measure, peer_python, report
from xopen import xopen

_REQUIREMENTS = ["spacy==3.8.21", "ufal.udpipe==1.4.0.1"]
_WORKERS = Path(__file__).resolve().parent / "peers"


@dataclass(frozen=True)
class Peer:
    """A trained parser. `training` has its `cpu_seconds` and its settings."""

    name: str
    model: Path
    training: dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One parse of a file. The parse times leave out loading, reading and writing."""

    output: Path
    words: int
    load_seconds: float
    load_cpu_seconds: float
    parse_seconds: float
    parse_cpu_seconds: float
    peak_megabytes: float


def train_spacy(treebank: str, train: Path, dev: Path, seconds: int) -> Peer:
    """Train spaCy's parser (efficiency config) for `seconds`; keep its best dev checkpoint."""
    return _train("spacy", treebank, train, dev, seconds)


def train_udpipe(treebank: str, train: Path, dev: Path, seconds: int) -> Peer:
    """Train UDPipe's tagger and parser for the number of passes that fits `seconds`."""
    return _train("udpipe", treebank, train, dev, seconds)


def gum_peers(seconds: int = 600) -> list[Peer]:
    folder = corpora() / "parsing/data/gum"
    files = folder / "gum-train.conllu.xz", folder / "gum-dev.conllu"
    return [train_spacy("gum", *files, seconds), train_udpipe("gum", *files, seconds)]


def latin_peer(seconds: int = 300) -> Peer:
    folder = corpora() / "parsing/data/la_circse"
    files = folder / "la_circse-ud-train.conllu", folder / "la_circse-ud-dev.conllu"
    return train_udpipe("latin", *files, seconds)


def parse(peer: Peer, source: Path, output: Path) -> Run:
    """Parse a CoNLL-U file from its words and sentence boundaries alone."""
    output.parent.mkdir(parents=True, exist_ok=True)
    cost = measure([*_worker(peer.name), "parse", peer.model, source, output])
    return Run(output, **json.loads(cost.stdout), peak_megabytes=cost.peak_megabytes)


def _worker(name: str) -> list[Path]:
    return [peer_python("parsers", _REQUIREMENTS), _WORKERS / f"{name}_parser.py"]


def _train(name: str, treebank: str, train: Path, dev: Path, seconds: int) -> Peer:
    folder = WORK / "peers" / f"{name}-{treebank}-{seconds}s"
    model, record = folder / "model", folder / "training.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        plain = [folder / "train.conllu", folder / "dev.conllu"]
        for packed, target in zip((train, dev), plain, strict=True):
            with xopen(packed, "rb") as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        record.write_text(measure([*_worker(name), "train", model, *plain, seconds]).stdout)
    return Peer(name, model, json.loads(record.read_text()))


if __name__ == "__main__":
    report({peer.model.parent.name: peer.training for peer in [*gum_peers(), latin_peer()]})
