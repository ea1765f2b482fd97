"""An AMR graph as rough English, which a pretrained model can read without learning a notation.

    (w / want-01 :polarity - :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))      boy not want boy go

The structure is not spelt out: each word carries its role and its depth instead.
Trained models depend on this form. To change it is to change the model format.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from structkit.core.amr2text.graphs.names import with_date_names
from structkit.core.amr2text.graphs.order import reading_order
from structkit.core.amr2text.graphs.sequences import GRAMMAR_ROLES, is_literal, node_text
from structkit.core.structures.amr_tree import AmrTree

# AMR's abstract concepts, as the words that usually express them.
_GLOSSES = {
    "-": "not",
    "+": "please",
    "amr-unknown": "what",
    "be-located-at": "is",
    "cause": "because",
    "contrast": "but",
    "date-entity": "date",
    "expressive": "!",
    "i": "I",
    "interrogative": "?",
    "multi-sentence": "",
    "obligate": "must",
    "ordinal-entity": "number",
    "possible": "can",
    "recommend": "should",
    "resemble": "like",
    "temporal-quantity": "time",
}


@dataclass(frozen=True, slots=True)
class Gloss:
    """The words of one node. `opens` is the role of the largest phrase that starts with them."""

    node: int
    text: str
    depth: int
    opens: str


def glosses(tree: AmrTree) -> Iterator[Gloss]:
    """Yield the nodes of a canonical tree that have words, in reading order."""
    depths = [0]
    for node in tree.nodes[1:]:
        depths.append(depths[node.parent] + 1)
    started = {0}
    tree = with_date_names(tree)
    for index in reading_order(tree):
        if not (text := _text(tree, index)):
            continue
        opens, phrase = "", index
        while phrase not in started:
            started.add(phrase)
            opens, phrase = tree.nodes[phrase].role, tree.nodes[phrase].parent
        yield Gloss(index, text, depths[index], opens)


def _text(tree: AmrTree, index: int) -> str:
    node = tree.nodes[index]
    text = node_text(node)
    if is_literal(node, tree) and node.role.lower() not in GRAMMAR_ROLES:
        return text
    if text == "name" and node.role.lower() == ":name":
        return ""
    return _GLOSSES.get(text, text.replace("-", " ")).strip()
