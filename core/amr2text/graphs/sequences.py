"""An AMR graph as tokens: the bracketed baseline, and the concepts with the tree that joins them.

    baseline   want :polarity - :arg0 boy :arg1 ( go :arg0 boy )
    concepts   want - boy go boy

Both follow the written order (Konstas et al. 2017; Zhu et al. 2019).
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from structkit.core.structures.amr_tree import AmrNode, AmrTree

Splitter: TypeAlias = Callable[[str], Sequence[str]]
"""Cuts a word into its pieces, as in `bee@@ keep@@ er`."""

EOS_ROLE = ":EOS"
NO_ROLE = "None"
GRAMMAR_ROLES = frozenset({":mode", ":polarity", ":polite"})
"""Their values are never words of the sentence, even in quotes."""
_SENSE = re.compile(r"(?<=[^\W\d])-\d\d$")
_ESCAPES = {"(": "-lrb-", ")": "-rrb-"}


@dataclass(frozen=True, slots=True)
class ConceptTree:
    """Tokens in pre-order. `parents` and `roles` have one more entry, for the end of sequence."""

    tokens: list[str]
    parents: list[int]
    roles: list[str]


def whole_word(word: str) -> Sequence[str]:
    return (word,)


def node_text(node: AmrNode) -> str:
    """Return a node's value without a sense number. A name such as "IL-11" keeps its ending."""
    return _SENSE.sub("", node.value) if node.variable else node.value


def node_words(node: AmrNode) -> list[str]:
    """Return a node's lower-cased words: one, unless it is a string with spaces."""
    return text_words(node_text(node)) or ['""']


def text_words(text: str) -> list[str]:
    """Return a text's lower-cased words, with those that are only a bracket escaped."""
    return [_ESCAPES.get(word, word) for word in text.lower().split()]


def is_literal(node: AmrNode, tree: AmrTree) -> bool:
    """Tell whether a node is a name, a number or another string, as opposed to `-` or a mood."""
    if node.kind != "constant":
        return node.kind == "string" and bool(node.value.strip())
    return tree.nodes[node.parent].value == "name" or any(map(str.isdigit, node.value))


def without_wiki(tree: AmrTree) -> AmrTree:
    """Remove `:wiki` edges, with anything below them."""
    if not any(node.role.lower() == ":wiki" for node in tree.nodes):
        return tree
    nodes: list[AmrNode] = []
    kept = {-1: -1}
    for index, (kind, variable, value, parent, role) in enumerate(tree.nodes):
        if parent in kept and role.lower() != ":wiki":
            kept[index] = len(nodes)
            nodes.append(AmrNode(kind, variable, value, kept[parent], role))
    return AmrTree(nodes, tree.metadata, tree.line)


def walk(tree: AmrTree) -> Iterator[tuple[Literal["role", "(", "value", ")"], int]]:
    """Yield the parts of the baseline sequence, each with the node that it belongs to."""
    nodes = tree.nodes
    opened: list[int] = []
    yield "value", 0
    for index in range(1, len(nodes)):
        while opened and opened[-1] != nodes[index].parent:
            yield ")", opened.pop()
        yield "role", index
        if index + 1 < len(nodes) and nodes[index + 1].parent == index:
            opened.append(index)
            yield "(", index
        yield "value", index
    while opened:
        yield ")", opened.pop()


def baseline_tokens(
    tree: AmrTree, split: Splitter = whole_word, *, keep_wiki: bool = False
) -> list[str]:
    """Return the baseline sequence: concepts, roles and brackets."""
    tree = tree if keep_wiki else without_wiki(tree)
    words: list[str] = []
    for part, index in walk(tree):
        if part == "value":
            words += node_words(tree.nodes[index])
        else:
            words.append(tree.nodes[index].role.lower() if part == "role" else part)
    return [piece for word in words for piece in split(word)]


def concept_tree(tree: AmrTree, split: Splitter = whole_word) -> ConceptTree:
    """Return the concept sequence, with the tree extended over sub-words.

    A word's pieces are siblings under the word's role, and its children hang from the last piece.
    The root is the exception: its first piece keeps the children, and its other pieces too.
    """
    tokens: list[str] = []
    parents: list[int] = []
    roles: list[str] = []
    heads: list[int] = []  # for each node, the piece that its children hang from
    for node in without_wiki(tree).nodes:
        pieces = [piece for word in node_words(node) for piece in split(word)]
        tokens += pieces
        if heads:
            parents += [heads[node.parent]] * len(pieces)
            roles += [node.role] * len(pieces)
            heads.append(len(tokens) - 1)
        else:
            parents += [-1] + [0] * (len(pieces) - 1)
            roles += [NO_ROLE] * len(pieces)
            heads.append(0)
    return ConceptTree(tokens, [*parents, 0], [*roles, EOS_ROLE])
