"""Graphs as numbers, and batches of them.

A word that the model cannot spell becomes a placeholder: the first such word of a graph is
placeholder 0, the next is 1, and so on. The model writes the placeholder, and the word is put
back. Training hides known words in the same way, so that there is enough to learn this from.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import torch
from torch import Tensor

from structkit.core.amr2text.network import PAD
from structkit.core.encodings.amr_paths import PathMatrix
from structkit.core.formats.amr_corpus import Graph
from structkit.core.nn.path_encoders import NumberedPaths, PathBatch, batch_paths

UNKNOWN = 2


@dataclass(frozen=True, slots=True)
class Example:
    """`source` and `target` end in EOS; `target` is empty for a graph to generate from."""

    source: list[int]
    target: list[int]
    copies: dict[int, str]
    """The word that each placeholder stands for."""
    literals: frozenset[int]
    """The source tokens that are names or numbers."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The graph's own letter case for its names."""
    paths: NumberedPaths | None = None

    @property
    def length(self) -> int:
        return max(len(self.source), len(self.target))


class Codec(Protocol):
    """Turns graphs and sentences into token numbers, and numbers into text."""

    placeholders: Sequence[int]
    unspeakable: Sequence[int]
    """Tokens that are never written, besides the placeholders that a graph does not use."""

    def encode(self, graph: Graph, with_target: bool = False) -> Example: ...

    def paths(self, graph: Graph) -> PathMatrix: ...

    def decode(self, tokens: Sequence[int], example: Example) -> str: ...

    def state(self) -> dict[str, Any]:
        """Give what a model file stores."""
        ...


def hide(example: Example, hidden: set[int], placeholders: Sequence[int]) -> Example:
    """Make placeholders of more tokens, and number them all again in source order."""
    tokens = [t for t in dict.fromkeys(example.source) if t in hidden or t in example.copies]
    if not hidden or len(tokens) > len(placeholders):
        return example
    new = dict(zip(tokens, placeholders, strict=False))
    source, target = ([new.get(t, t) for t in side] for side in (example.source, example.target))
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
    width = max(map(len, sequences))
    rows = [sequence + [PAD] * (width - len(sequence)) for sequence in sequences]
    return torch.tensor(rows, dtype=torch.long, device=device)


def batch_sources(
    examples: Sequence[Example], device: torch.device
) -> tuple[Tensor, PathBatch | None]:
    trees = [example.paths for example in examples if example.paths is not None]
    source = pad([example.source for example in examples], device)
    return source, batch_paths(trees).to(device) if trees else None
