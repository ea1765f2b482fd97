"""Phrases that know their head word, so that one derivation gives both kinds of tree."""

from dataclasses import dataclass
from itertools import pairwise, zip_longest


@dataclass(eq=False)
class Word:
    """A clitic forms one multiword token with the word before it."""

    form: str
    upos: str
    xpos: str
    lemma: str = ""
    clitic: bool = False
    entity: str = "O"
    governor: "Word | None" = None
    relation: str = "root"

    @property
    def head(self):
        return self

    def words(self):
        return [self]


@dataclass(eq=False)
class Phrase:
    label: str
    children: list
    head: Word
    plural: bool = False

    def words(self):
        return [word for child in self.children for word in child.words()]


def phrase(label, *parts, plural=False):
    """Join one head and its dependents, in order. Parts that are empty are left out.

    A dependent is `(relation, node)`, or `(relation, node, governor)` if it hangs elsewhere.
    """
    parts = [part for part in parts if part]
    (head,) = (part.head for part in parts if not isinstance(part, tuple))
    children = [attach(part, head) if isinstance(part, tuple) else part for part in parts]
    return Phrase(label, children, head, plural)


def attach(dependent, governor):
    relation, node, *elsewhere = dependent
    node.head.relation, node.head.governor = (
        relation,
        (elsewhere[0] if elsewhere else governor).head,
    )
    return node


def punct(mark, *governor):
    tag = {"(": "-LRB-", ")": "-RRB-", "“": "``", "”": "''", ",": ",", ";": ":"}.get(mark, ".")
    return ("punct", Word(mark, "PUNCT", tag), *governor)


def finish(tree):
    """Give lemmas, `an` and capitals, which depend on a word's neighbours."""
    words = tree.words()
    for word in words:
        word.lemma = word.lemma or word.form
    for word, following in pairwise(words):
        if word.form == "a" and following.form[0].lower() in "aeiou":
            word.form = "an"
    for word in [words[0], *(after for before, after in pairwise(words) if before.form == "“")]:
        word.form = word.form[0].upper() + word.form[1:]
    return tree


def _spaces_after(words):
    return [
        after is None or not (word.form in "(“" or after.clitic or after.form in ".,;?!)”")
        for word, after in zip_longest(words, words[1:])
    ]


def as_text(tree):
    words = tree.words()
    spaced = zip(words, _spaces_after(words), strict=True)
    return "".join(word.form + " " * space for word, space in spaced).strip()


def as_conllu(tree, name):
    words = tree.words()
    numbers = {word: number for number, word in enumerate(words, 1)}
    misc = ["_" if space else "SpaceAfter=No" for space in _spaces_after(words)]
    lines = [f"# sent_id = {name}", f"# text = {as_text(tree)}"]
    for number, (word, after) in enumerate(zip_longest(words, words[1:]), 1):
        if after and after.clitic:
            token = [f"{number}-{number + 1}", word.form + after.form, *"_______", misc[number]]
            lines.append("\t".join(token))
            misc[number - 1] = misc[number] = "_"
        arc = numbers.get(word.governor, 0), word.relation
        row = number, word.form, word.lemma, word.upos, word.xpos, "_", *arc, "_", misc[number - 1]
        lines.append("\t".join(map(str, row)))
    return "\n".join(lines) + "\n\n"


def as_brackets(node):
    if isinstance(node, Word):
        return f"({node.xpos} {node.xpos if node.form in '()' else node.form})"
    return f"({node.label} {' '.join(map(as_brackets, node.children))})"


def as_entities(tree):
    return "".join(f"{word.form}\t{word.entity}\n" for word in tree.words()) + "\n"
