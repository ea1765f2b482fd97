"""A trained SVM: its decisions, and its model file.

The model keeps the support pairs as word numbers, not their rules. That is far smaller,
serves the closed form too, and the rules are listed again in a moment.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.files import PathArg
from structkit.core.base.parallel import chunked
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.corpus import Corpus
from structkit.core.srk.explanation import WeightedRule, heaviest_rules
from structkit.core.srk.gram import Gram
from structkit.core.srk.overlap import unigram_overlap
from structkit.core.structures.pair import Pair

KIND = "srk"
_NUMBERS = ("support", "overlap", "bias", "rarity")


@dataclass(frozen=True, slots=True)
class Decision:
    """A label and its score, which is `bias + overlap + rewriting`.

    With two classes the score is positive for the second of `sorted_classes`. With more, it is
    the winner's score against the rest. `rules` are the largest terms of `rewriting`, if asked
    for; `complete` is false if they leave out a pair that has too many rules to list.
    """

    label: str
    score: float
    bias: float
    overlap: float
    rewriting: float
    rules: list[WeightedRule]
    complete: bool


@dataclass(frozen=True, slots=True)
class Machines:
    """One SVM for two classes, or one for each of more. The last axis runs over them."""

    classes: list[str]
    support: NDArray[np.float64]  # (support pairs, machines): label times dual coefficient
    overlap: NDArray[np.float64]  # (4, machines): weights of `unigram_overlap`
    bias: NDArray[np.float64]  # (machines,)
    rarity: NDArray[np.float64]  # (words + 1,), or empty without `idf`


def winners(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """Give the class for each row of machine scores."""
    best: NDArray[np.intp] = scores.argmax(axis=1)
    return best if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(np.intp)


@dataclass(frozen=True, slots=True)
class Classifier:
    gram: Gram
    machines: Machines
    summary: Mapping[str, object]

    def decide(
        self,
        pairs: Iterable[Pair],
        n_rules: int = 0,
        threads: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Decision]:
        """Stream a decision for each pair, with the `n_rules` rules that weighed most in it."""
        work = partial(_decide_block, self.machines, n_rules)
        for block in self.gram.map(work, chunked(pairs, self.gram.block_rows), threads, scheduler):
            yield from block

    def save(self, path: PathArg) -> None:
        manifest = {
            "config": msgspec.to_builtins(self.gram.config),
            "summary": self.summary,
            "classes": self.machines.classes,
            "lengths": list(self.gram.weights.items()),
            "words": list(self.gram.vocabulary),
        }
        arrays: dict[str, NDArray[Any]] = {
            "tokens": self.gram.columns.tokens,
            "offsets": self.gram.columns.offsets,
            "support": self.machines.support,
            "overlap": self.machines.overlap,
            "bias": self.machines.bias,
            "rarity": self.machines.rarity,
        }
        save_model(path, KIND, manifest, arrays)

    @classmethod
    def load(cls, path: PathArg) -> "Classifier":
        archive = load_model(path, KIND)
        with reading_model(path):
            stored = msgspec.convert(archive.manifest, _Manifest)
            numbers = (archive.arrays[name].astype(float) for name in _NUMBERS)
            machines = Machines(stored.classes, *numbers)
            tokens = archive.arrays["tokens"].astype(np.int32)
            offsets = archive.arrays["offsets"].astype(np.int64)
            _check(machines, tokens, offsets, stored)
            # The texts are gone, but an error about a support pair should still name the file.
            places = [Pair((), (), path=str(path))] * len(machines.support)
            columns = Corpus(places, tokens, offsets, len(stored.words))
            vocabulary = {word: number for number, word in enumerate(stored.words)}
            gram = Gram(columns, vocabulary, stored.config, dict(stored.lengths))
        return cls(gram, machines, stored.summary)


class _Manifest(msgspec.Struct):
    config: ClassifierConfig
    summary: dict[str, Any]
    classes: list[str]
    lengths: list[tuple[int, float]]
    words: list[str]


def _check(
    machines: Machines, tokens: NDArray[np.int32], offsets: NDArray[np.int64], stored: _Manifest
) -> None:
    """The compiled loops trust their indices, so a stored model must earn that trust."""
    n_classes, n_pairs = len(machines.classes), len(machines.support)
    n_machines = 1 if n_classes == 2 else n_classes
    numbers = machines.support, machines.overlap, machines.bias
    if not (
        n_classes > 1
        and n_pairs > 0
        and [a.shape for a in numbers] == [(n_pairs, n_machines), (4, n_machines), (n_machines,)]
        and machines.rarity.shape == (len(stored.words) + 1 if stored.config.idf else 0,)
        and all(np.isfinite(a).all() for a in (*numbers, machines.rarity))
        and offsets.shape == (2 * n_pairs + 1,)
        and tokens.shape == (offsets[-1],)
        and offsets[0] == 0
        and (offsets[:-1] <= offsets[1:]).all()
        and ((tokens >= 0) & (tokens < len(stored.words))).all()
        and len(set(stored.words)) == len(stored.words)
        and all(k in stored.config.lengths and np.isfinite(w) for k, w in stored.lengths)
    ):
        raise ValueError("its parts do not fit together")


def _decide_block(
    machines: Machines, n_rules: int, gram: Gram, pairs: list[Pair]
) -> list[Decision]:
    rows = gram.encode(pairs)
    features = [index.features_of(rows) for index in gram.indexes()]
    # Not a BLAS product, whose rounding would depend on the block's size and on the threads.
    rewriting = np.einsum("ij,jm->im", gram.values(features, len(rows)), machines.support)
    overlap = np.einsum("ij,jm->im", unigram_overlap(rows, machines.rarity), machines.overlap)
    scores = machines.bias + overlap + rewriting
    classes = winners(scores)
    deciding = classes if scores.shape[1] > 1 else np.zeros_like(classes)
    rules: list[list[WeightedRule]] = [[] for _ in pairs]
    complete = np.ones(len(pairs), bool)
    if n_rules and features:
        rules = heaviest_rules(gram, features, machines.support.T[deciding], n_rules)
        for index, own in zip(gram.indexes(), features, strict=True):
            complete &= own.listed & index.features.listed.all()
    return [
        Decision(
            label=machines.classes[classes[i]],
            score=float(scores[i, m]),
            bias=float(machines.bias[m]),
            overlap=float(overlap[i, m]),
            rewriting=float(rewriting[i, m]),
            rules=rules[i],
            complete=bool(complete[i]),
        )
        for i, m in enumerate(deciding)
    ]
