"""Graphs as numbers, and batches of them.

A word that the model cannot spell becomes a placeholder: the first such word of a graph is
placeholder 0, the next is 1, and so on. The model writes the placeholder, and the word is put
back. Training hides known words in the same way, so that there is enough to learn this from.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeAlias

import torch
from torch import Tensor

from structkit.core.amr2text.codecs.word_index import WordIndex
from structkit.core.amr2text.corpus.files import Graph
from structkit.core.amr2text.graphs.meaning import Meaning
from structkit.core.amr2text.graphs.paths import PathMatrix
from structkit.core.amr2text.network.path_encoders import NumberedPaths, batch_paths
from structkit.core.amr2text.network.transformer import PAD, Sources

UNKNOWN = 2
Spelling: TypeAlias = tuple[int, ...]
"""A run of tokens that writes one word or name."""
Marks: TypeAlias = tuple[int, int, int, int]
"""A T5 source token's features: its node's kind, depth and role, and the role of its phrase."""
NO_MARKS: Marks = (0, 0, 0, 0)


@dataclass(frozen=True, slots=True)
class Example:
    """`source` and `target` end in EOS; `target` is empty for a graph to generate from."""

    source: list[int]
    target: list[int]
    copies: dict[int, str]
    """The word that each placeholder stands for."""
    literals: frozenset[int]
    """The source tokens that are names or numbers."""
    meaning: Meaning
    spellings: dict[str, str] = field(default_factory=dict)
    """The graph's own letter case for its names."""
    synonyms: dict[int, int] = field(default_factory=dict)
    """The source token that a target token stands for, as "seven" does for "7"."""
    paths: NumberedPaths | None = None
    marks: list[Marks] = field(default_factory=list)
    """For each source token, the embeddings to add to it; empty if the model has none."""

    @property
    def length(self) -> int:
        return max(len(self.source), len(self.target))


class Codec(Protocol):
    """Turns graphs and sentences into token numbers, and numbers into text."""

    is_pretrained: bool
    placeholders: Sequence[int]
    forbidden: Sequence[int]
    """Tokens that are never written, besides the placeholders that a graph does not use."""
    shortlist: Sequence[int] | None
    """The tokens that any sentence may have, in rising order; None is the whole vocabulary."""
    index: WordIndex
    """The tokens that start a word."""
    specific_tokens: Container[int]
    """The tokens that start a number, a name or AMR notation. A sentence should invent none."""

    def encode(self, graph: Graph, with_target: bool = False) -> Example:
        """Return a graph's tokens, without paths. `with_target` adds those of its sentence."""
        ...

    def paths(self, graph: Graph) -> PathMatrix:
        """Return the path between every two source tokens."""
        ...

    def decode(self, tokens: Sequence[int], example: Example) -> str:
        """Return the text of output tokens, with the example's words for its placeholders."""
        ...

    def spellings(self, text: str, example: Example) -> list[Spelling]:
        """Return the runs of tokens that write a text, if any do; first the one after a space."""
        ...

    def joins(self, previous: int, token: int) -> bool:
        """Tell whether two tokens are parts of one word."""
        ...

    def is_name(self, word: str) -> bool:
        """Tell whether a word with a capital usually has one inside a sentence too."""
        ...

    def state(self) -> dict[str, Any]:
        """Return what a model file stores."""
        ...


def hide(example: Example, hidden: set[int], placeholders: Sequence[int]) -> Example:
    """Return the example with `hidden` as placeholders too, all numbered in source order."""
    tokens = [t for t in dict.fromkeys(example.source) if t in hidden or t in example.copies]
    if len(tokens) > len(placeholders):
        return example
    new = dict(zip(tokens, placeholders, strict=False))
    new |= {synonym: new[token] for synonym, token in example.synonyms.items() if token in new}
    source = [new.get(token, token) for token in example.source]
    target = [new.get(token, token) for token in example.target]
    return replace(example, source=source, target=target)


def cut_batches(order: Iterable[int], lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Cut `order` into runs of at most `tokens` tokens with padding, or of one example."""
    batch: list[int] = []
    longest = 0
    for index in order:
        if batch and max(longest, lengths[index]) * (len(batch) + 1) > tokens:
            yield batch
            batch, longest = [], 0
        batch.append(index)
        longest = max(longest, lengths[index])
    if batch:
        yield batch


def pad(sequences: Sequence[list[int]], device: torch.device) -> Tensor:
    """Return the sequences as [sequences, longest], filled with PAD."""
    width = max(map(len, sequences))
    rows = [sequence + [PAD] * (width - len(sequence)) for sequence in sequences]
    return torch.tensor(rows, dtype=torch.long, device=device)


def batch_sources(examples: Sequence[Example], device: torch.device) -> Sources:
    """Return the examples' graphs as the encoder reads them."""
    trees = [example.paths for example in examples if example.paths is not None]
    tokens = pad([example.source for example in examples], device)
    paths = batch_paths(trees).to(device) if trees else None
    if not examples[0].marks:
        return Sources(tokens, paths)
    width = tokens.shape[1]
    marks = [example.marks + [NO_MARKS] * (width - len(example.marks)) for example in examples]
    return Sources(tokens, paths, torch.tensor(marks, device=device))
