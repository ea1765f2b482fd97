"""Where the network's pointers should point, as offsets from each word.

A dependency tree has one pointer, to the word's head or from a root to itself. A phrase tree has
two, to the first and the last word of the lowest phrase that holds both the word and the next.
"""

from collections.abc import Sequence

import numpy as np

from structkit.core.nn.grid import Indices
from structkit.core.nn.pointers import NOWHERE
from structkit.core.structures.dependency_tree import DependencyTree
from structkit.core.structures.phrase_tree import PhraseTree
from structkit.core.tagger.schema import Example, Schema

_POINTERS = {"dependency": 1, "constituency": 2}


def pointer_shares(schema: Schema) -> list[float]:
    """Give each pointer's share of the loss; those of one kind of tree add up to 1."""
    return [1 / _POINTERS[name] for name in schema.main_layers for _ in range(_POINTERS[name])]


def pointer_offsets(examples: Sequence[Example], schema: Schema) -> Indices:
    """Give `[words, pointers]` for the examples, one after another."""
    columns = []
    for name, layer in schema.main_layers.items():
        encoding, tasks, parts = layer.encoding(), layer.task_names(), []
        for example in examples:
            if tasks[0] not in example.columns:
                parts.append(np.full((len(example.words), _POINTERS[name]), NOWHERE))
                continue
            tags = example.columns.get(layer.tags or "") or ["_"] * len(example.words)
            tree, _ = encoding.decode(example.words, tags, [example.columns[t] for t in tasks])
            targets = _heads(tree) if name == "dependency" else _phrase_ends(tree)
            parts.append(targets - np.arange(len(targets))[:, None])
        columns.append(np.concatenate(parts))
    return np.concatenate(columns, 1)


def _heads(tree: DependencyTree) -> Indices:
    return np.array([[(head or word) - 1] for word, head in enumerate(tree.heads, 1)])


def _phrase_ends(tree: PhraseTree) -> Indices:
    ends = np.tile([0, len(tree.words) - 1], (len(tree.words), 1))
    for _, start, stop in tree.brackets:  # outer ones come first
        ends[start : stop - 1] = start, stop - 1
    return ends
